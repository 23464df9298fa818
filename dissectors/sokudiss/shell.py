"""The games' layers in a Scapy shell."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from scapy.config import conf
from scapy.layers.inet import TCP, UDP
from scapy.packet import Packet, bind_bottom_up

from sokudiss.dissection.protocol import Protocol
from sokudiss.protocols import registry


def _dispatcher(protocol: Protocol, transport: str, port: int) -> type[Packet]:
    choose: Callable[..., Any] = protocol.parts.shell_layout or (lambda *_: None)

    class _Dispatch(Packet):
        @classmethod
        def dispatch_hook(cls, _pkt: bytes = b"", *_: Any, **options: Any) -> Any:
            is_to_port = getattr(options.get("_underlayer"), "dport", port) == port
            return choose(_pkt, transport, is_to_port) or conf.raw_layer

    return _Dispatch


def bind_layers(ports: Mapping[str, Sequence[int]]) -> None:
    for name in ports:
        registry.named(name)
    for protocol in registry.load_all().protocols:
        for layer, transport, usual, dissector in (
            (UDP, "udp", protocol.udp_ports, protocol.parts.datagrams),
            (TCP, "tcp", protocol.tcp_ports, protocol.parts.streams),
        ):
            for port in (*usual, *ports.get(protocol.name, ())) if dissector else ():
                dispatcher = _dispatcher(protocol, transport, port)
                bind_bottom_up(layer, dispatcher, sport=port)
                bind_bottom_up(layer, dispatcher, dport=port)
