"""Touhou 12.3 Hisoutensoku."""

from sokudiss.dissection.protocol import Parts, Protocol


class Soku(Protocol):
    name = "soku"
    title = "Touhou 12.3"
    udp_ports = (10800,)

    def suspects_datagram(self, data: bytes) -> bool:
        return data[:1] in (b"\x01", b"\x0d", b"\x0e")

    def load(self) -> Parts:
        from sokudiss.layout import layouts_in
        from sokudiss.protocols.soku import dissector, layers

        return Parts(
            layouts=layouts_in(layers),
            datagrams=dissector.SokuDissector,
            shell_layout=lambda data, *_: layers.layout_of(data),
        )


PROTOCOL = Soku()
