"""Telling the formats that are read by their first bytes."""

SIGNATURE_SIZE = 12
HEAD_SIZE = 4096
"""How many bytes it takes to tell a format that has no signature."""
_PCAP = (b"\xa1\xb2\xc3\xd4", b"\xa1\xb2\x3c\x4d", b"\xa1\xb2\xcd\x34")
_SKIPPABLE_FRAMES = tuple(b"%c\x2a\x4d\x18" % first for first in range(0x50, 0x60))
_SIGNATURES = {
    "pcap": (*_PCAP, *(each[::-1] for each in _PCAP)),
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
