"""The games' layers in a Scapy shell."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from scapy.config import conf
from scapy.layers.inet import TCP, UDP
from scapy.packet import Packet, bind_bottom_up, bind_top_down

from sokudiss.dissection.protocol import Protocol
from sokudiss.protocols import registry


def _dispatcher(protocol: Protocol, transport: str, port: int) -> type[Packet]:
    choose: Callable[..., Any] = protocol.parts.shell_layout or (lambda *_: None)

    class _Dispatch(Packet):
        @classmethod
        def dispatch_hook(cls, _pkt: bytes = b"", *_: Any, **options: Any) -> Any:
            under = options.get("_underlayer")
            is_to_port = getattr(under, "dport", port) == port
            layout = choose(_pkt, transport, is_to_port)
            if not layout and is_to_port and getattr(under, "sport", None) == port:
                layout = choose(_pkt, transport, False)
            return layout or conf.raw_layer

    return _Dispatch


def bind_layers(ports: Mapping[str, Sequence[int]]) -> None:
    for name in ports:
        registry.named(name)  # Raises for an unknown game.
    for protocol in registry.load_all().protocols:
        for layer, transport, usual, dissector in (
            (UDP, "udp", protocol.udp_ports, protocol.parts.datagrams),
            (TCP, "tcp", protocol.tcp_ports, protocol.parts.streams),
        ):
            bound = (*usual, *ports.get(protocol.name, ())) if dissector else ()
            for layout in protocol.parts.layouts if bound else ():
                # Both ports: Scapy's own default for the source would make the packet DNS.
                port = layout.usual_port or bound[0]
                bind_top_down(layer, layout, sport=port, dport=port)
            for port in bound:
                dispatcher = _dispatcher(protocol, transport, port)
                bind_bottom_up(layer, dispatcher, sport=port)
                bind_bottom_up(layer, dispatcher, dport=port)
