"""A Game Boy program that adds up the direction keys, so that its state depends on the input."""

_ENTRY, _TITLE, _CARTRIDGE, _CHECKSUM, _START = 0x100, 0x134, 0x147, 0x14D, 0x150
_PROGRAM = [
    "f3",  # di
    "3e 01 e0 ff",  # let the vertical blank end a halt
    "21 00 c0",  # ld hl, $c000
    "af e0 0f",  # loop: clear pending interrupts
    "76 00",  # halt until the next frame
    "3e 20 e0 00",  # select the direction keys
    "f0 00 86 77",  # add them to [hl]
    "18 f1",  # jr loop
]


def build_rom() -> bytes:
    """Gambatte does not check for the Nintendo logo, so there is none."""
    rom = bytearray(0x8000)
    for offset, data in {
        _ENTRY: b"\x00\xc3" + _START.to_bytes(2, "little"),
        _TITLE: b"LAB",
        # MBC1 with 8 kB of save RAM, which a join sends uncompressed, in full-size segments.
        _CARTRIDGE: b"\x03\x00\x02",
        _START: bytes.fromhex(" ".join(_PROGRAM)),
    }.items():
        rom[offset : offset + len(data)] = data
    rom[_CHECKSUM] = -sum(byte + 1 for byte in rom[_TITLE:_CHECKSUM]) % 256
    return bytes(rom)
