"""Telling the formats that are read by their first bytes."""

from struct import pack

SIGNATURE_SIZE = 12
HEAD_SIZE = 4096
"""How many bytes it takes to tell a format that has no signature."""
# By magic number: nanoseconds per tick, and record header size. The last is Kuznetzov's format.
_PCAP_FLAVOURS = {0xA1B2C3D4: (1000, 16), 0xA1B23C4D: (1, 16), 0xA1B2CD34: (1000, 24)}
PCAP_MAGICS = {
    pack(f"{order}I", magic): (order, *flavour)
    for magic, flavour in _PCAP_FLAVOURS.items()
    for order in "<>"
}
"""A pcap file's byte order and flavour, by its first four bytes."""
_SKIPPABLE_FRAMES = tuple(b"%c\x2a\x4d\x18" % first for first in range(0x50, 0x60))
_SIGNATURES = {
    "pcap": tuple(PCAP_MAGICS),
    "pcapng": (b"\n\r\r\n",),
    "gzip": (b"\x1f\x8b",),
    "zstd": (b"\x28\xb5\x2f\xfd", *_SKIPPABLE_FRAMES),
    "lz4": (b"\x04\x22\x4d\x18",),
    "xz": (b"\xfd7zXZ\x00",),
    "bzip2": tuple(b"BZh%d" % level for level in range(1, 10)),
    "zip": (b"PK\x03\x04", b"PK\x05\x06"),
}


def format_of(head: bytes) -> str | None:
    return next((name for name, starts in _SIGNATURES.items() if head.startswith(starts)), None)
