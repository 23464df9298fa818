"""Flows of one packet that no game suspects. A server sees very many, so they are only counted.

If a second packet comes, `NetworkDecoder` takes the first back and `Router` replays it.
"""

from collections import deque
from collections.abc import Callable
from itertools import islice
from operator import itemgetter
from struct import Struct

from sokudiss.capture.frame import RawFrame
from sokudiss.health.clock import ClockMonitor
from sokudiss.limits import limit
from sokudiss.pipeline.capture_stats import CaptureStats, guess_by_port, tls_or_nothing
from sokudiss.pipeline.routing.detection import Detector
from sokudiss.transport.flows import FlowTable, reversed_key
from sokudiss.transport.packets.tunnels import has_tunnel_port, is_teredo
from sokudiss.transport.packets.wireguard import is_wireguard_message
from sokudiss.transport.path import ACK, RST, SYN, Transport
from sokudiss.transport.tcp.opening import SYN_TIMEOUT, SYN_TIMEOUT_AT_END
from sokudiss.transport.tls import is_client_hello

_MAX_KEPT = limit(
    20_000,
    "packets",
    "Flows",
    "First packets of flows that no game suspects",
    "the oldest go, and a second packet starts a new flow",
)
_OPENING_FLAGS = SYN | ACK | RST
_ports = Struct("!HH").unpack_from


class LonePackets:
    """The first packets that are set aside, and the timeouts of the SYNs among them."""

    def __init__(
        self,
        flows: FlowTable,
        detector: Detector,
        stats: CaptureStats,
        clock: ClockMonitor,
        on_unanswered: Callable[[bytes, int, int, int], None],
    ) -> None:
        """Start empty. `on_unanswered` gets a SYN's flow key, flow number, frame and time."""
        self._flows, self._detector, self._counts = flows, detector, stats.other_packets
        self._clock, self._on_unanswered = clock, on_unanswered
        self._syns: deque[tuple[int, bytes, int]] = deque(maxlen=_MAX_KEPT)
        """Each SYN's corrected time, flow key and flow number, answered or not."""
        self._kept: dict[Transport, dict[bytes, tuple[int, RawFrame, int, str]]]
        self._kept = {"udp": {}, "tcp": {}}
        """Each packet's flow number, frame, time and kind of traffic, by flow key."""

    def set_aside(
        self, transport: Transport, key: bytes, frame: RawFrame, time: int, body: bytes
    ) -> bool:
        if transport == "udp":
            data, kind, is_syn = body[8:], "", False
            if has_tunnel_port(key) or is_teredo(data) or is_wireguard_message(data, len(data)):
                return False
        elif len(body) >= 20 and 20 <= (header_size := body[12] >> 4 << 2) <= len(body):
            data = body[header_size:]
            kind, is_syn = tls_or_nothing(data), body[13] & _OPENING_FLAGS == SYN
            if data and (is_syn or is_client_hello(data)):
                return False
        else:
            return False
        kept, ports = self._kept[transport], _ports(body)
        if key in kept or reversed_key(key) in kept:
            return False
        if (data or transport == "udp") and self._detector.may_claim(transport, ports, data):
            return False
        kind = kind or guess_by_port(transport, *ports)[0]
        self._counts[kind] += 1
        flow = self._flows.next_number()
        kept[key] = flow, frame, time, kind
        if is_syn:
            self._syns.append((time + self._clock.offset, key, flow))
        if len(kept) > _MAX_KEPT:
            if transport == "tcp":
                self.expire(time + self._clock.offset, is_last=True)
            self._kept[transport] = dict(islice(kept.items(), _MAX_KEPT // 2, None))
        return True

    def clear(self) -> None:
        self._syns.clear()
        self._kept = {"udp": {}, "tcp": {}}

    def has_overdue(self, now: int) -> bool:
        return bool(self._syns) and now - self._syns[0][0] > SYN_TIMEOUT

    def expire(self, now: int, is_last: bool = False) -> None:
        """Report and forget the SYNs that got no answer. `is_last`: they cannot wait any longer."""
        if not self._syns:
            return
        if is_last:
            # One time that is far too late would hold up all that follow it.
            self._syns = deque(sorted(self._syns, key=itemgetter(0)), _MAX_KEPT)
        syns, kept = self._syns, self._kept["tcp"]
        sent_before = now - (SYN_TIMEOUT_AT_END if is_last else SYN_TIMEOUT)
        while syns and syns[0][0] < sent_before:
            time, key, flow = syns.popleft()
            if (entry := kept.get(key)) and entry[0] == flow:
                del kept[key]
                self._on_unanswered(key, flow, entry[1][0], time)

    def take(self, transport: Transport, key: bytes) -> tuple[bytes, int, RawFrame, int] | None:
        for first_key in (key, reversed_key(key)):
            if entry := self._kept[transport].pop(first_key, None):
                flow, frame, time, kind = entry
                self._counts[kind] -= 1
                return first_key, flow, frame, time
        return None
