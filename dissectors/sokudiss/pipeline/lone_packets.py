"""Flows of one packet that no game suspects. A server sees very many, so they are only counted.

If a second packet comes, `NetworkDecoder` takes the first back and `Router` replays it.
"""

from itertools import islice
from struct import Struct

from sokudiss.capture.frame import RawFrame
from sokudiss.limits import limit
from sokudiss.pipeline.capture_stats import CaptureStats, guess_by_port, tls_or_nothing
from sokudiss.pipeline.detection import Detector
from sokudiss.pipeline.encryption import is_client_hello
from sokudiss.transport.flows import FlowTable, reversed_key
from sokudiss.transport.network import FirstPacket
from sokudiss.transport.path import SYN, Transport
from sokudiss.transport.tunnels import has_tunnel_port, is_teredo
from sokudiss.transport.wireguard import is_wireguard_message

_MAX_KEPT = limit(
    20_000,
    "packets",
    "Flows",
    "First packets of flows that no game suspects",
    "the oldest go, and a second packet starts a new flow",
)
_ports = Struct("!HH").unpack_from


class LonePackets:
    """The pipeline's `LonePacketStore`."""

    def __init__(self, flows: FlowTable, detector: Detector, stats: CaptureStats) -> None:
        self._flows, self._detector, self._counts = flows, detector, stats.other_packets
        self._kept: dict[Transport, dict[bytes, tuple[int, RawFrame, int, str]]]
        self._kept = {"udp": {}, "tcp": {}}
        """By flow key: the flow's number, the frame, its time, and what it was counted as."""

    def set_aside(
        self, transport: Transport, key: bytes, frame: RawFrame, time: int, body: bytes
    ) -> bool:
        if transport == "udp":
            data, kind = body[8:], ""
            if has_tunnel_port(key) or is_teredo(data) or is_wireguard_message(data, len(data)):
                return False
        elif len(body) >= 20 and 20 <= (header_size := body[12] >> 4 << 2) <= len(body):
            data = body[header_size:]
            kind = tls_or_nothing(data)
            if body[13] & SYN or is_client_hello(data):
                return False
        else:
            return False
        kept, ports = self._kept[transport], _ports(body)
        if key in kept or reversed_key(key) in kept:
            return False
        if self._detector.may_claim(transport, ports, data):
            return False
        kind = kind or guess_by_port(transport, *ports)[0]
        self._counts[kind] += 1
        kept[key] = self._flows.next_number(), frame, time, kind
        if len(kept) > _MAX_KEPT:
            self._kept[transport] = dict(islice(kept.items(), _MAX_KEPT // 2, None))
        return True

    def take(self, transport: Transport, key: bytes) -> FirstPacket | None:
        for first_key in (key, reversed_key(key)):
            if entry := self._kept[transport].pop(first_key, None):
                flow, frame, time, kind = entry
                self._counts[kind] -= 1
                return FirstPacket(first_key, flow, frame, time)
        return None
