"""Touhou 12.3 Hisoutensoku."""

from collections.abc import Container
from itertools import product

from sokudiss.dissection.protocol import Parts, Protocol, imported_on_use

_ANY_LENGTH = range(2, 1024)
# The lengths that go with a datagram's first two bytes.
_LENGTHS: dict[bytes, Container[int]] = {
    bytes(start): lengths
    for firsts, seconds, lengths in (
        (b"\x01", b"\x02", (37,)),
        (b"\x02", b"\x02", (21,)),
        (b"\x04", range(1, 256, 3), (5,)),
        (b"\x05", range(256), (65,)),
        (b"\x06", b"\x00", (13, 81, 145)),
        (b"\x07", b"\x00\x01", (5,)),
        (b"\x08", range(1, 5), (69,)),
        (b"\x0d\x0e", b"\x01\x02\x03\x04\x05\x08\x09\x0b", _ANY_LENGTH),
        (b"\x10\x11", range(256), (9,)),  # Sokuroll
        (b"\x12", range(256), (25,)),
        (b"\x69\x6b", b"\x01\x02", _ANY_LENGTH),  # Giuroll
        (b"\x2a", b"\x30", (2, 8)),  # Autopunch, for port 10800
        (b"\xcc", b"\x01\x0d\x0e\x6b", _ANY_LENGTH),  # Proxypunch
    )
    for start in product(firsts, seconds)
} | {b"\x03": (1,)}
_AUTOPUNCH_LOOKUP_END = (10800).to_bytes(2)


class Soku(Protocol):
    name = "soku"
    title = "Touhou 12.3"
    note_ids = ("torn",)
    udp_ports = (10800,)

    def suspects_datagram(self, data: bytes) -> bool:
        return len(data) in _LENGTHS.get(data[:2], ()) or data[6:9] == _AUTOPUNCH_LOOKUP_END

    def load(self) -> Parts:
        from sokudiss.protocols.soku import dissector, findings, layers
        from sokudiss.sessions.findings import findings_in
        from sokudiss.sessions.link_findings import kinds_of

        return Parts(
            layouts=layers.LAYOUTS,
            datagrams=dissector.SokuDissector,
            analysis=imported_on_use(f"{__name__}.analysis", "SokuAnalysis"),
            findings=findings_in(findings) + kinds_of(self.name),
            typed=dissector.typed,
            shell_layout=lambda data, *_: layers.layout_of(data),
        )


PROTOCOL = Soku()
