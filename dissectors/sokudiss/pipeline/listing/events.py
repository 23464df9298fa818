"""--events: what TCP and ICMP did on the games' flows, in the shape of messages."""

from collections.abc import Iterable, Iterator
from copy import copy
from heapq import heappop, heappush
from itertools import count
from typing import Any

from sokudiss.dissection.message import EVENT_NAMES, Message
from sokudiss.layout import Layout
from sokudiss.limits import limit
from sokudiss.pipeline.routing.detection import Detector, uses_usual_port
from sokudiss.protocols import registry
from sokudiss.sessions.trackers import BoundedDict
from sokudiss.transport.addresses import Endpoint
from sokudiss.transport.path import (
    ACK,
    FIN,
    RST,
    SYN,
    FlowEvent,
    FlowEventKind,
    IcmpError,
    Path,
    Payload,
    Segment,
)
from sokudiss.transport.tcp.connection import StreamItem
from sokudiss.transport.tcp.opening import FAILED_TO_OPEN
from sokudiss.transport.tcp.reassembly import Hole

_UNLISTED = "the rest are not listed"
_MAX_EARLY = limit(32, "events", "Output", "--events before a flow is recognised", _UNLISTED)
_MAX_FLOWS = limit(
    4096, "flows", "Output", "Unrecognised flows that keep their --events", _UNLISTED
)
_LAYOUTS: dict[str, Any] = {
    name: type(name, (Layout,), {"message_name": name, "__module__": __name__})
    for name in EVENT_NAMES
}
_FLAG_EVENTS = {SYN: "TCP_SYN", FIN: "TCP_FIN", RST: "TCP_RST"}
_FIRST_USER_PORT, _NEARBY_PORTS = 1024, 10
_AFTER_DATA = ("TCP_FIN", "TCP_RST")


class EventLog:
    """Collects events, and gives them out by frame number once their flow is a game's."""

    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self._early: BoundedDict[int, list[Message]] = BoundedDict(_MAX_FLOWS)
        self._failed: BoundedDict[int, str] = BoundedDict(_MAX_FLOWS)
        """The likely game of each connection that never opened."""
        self._ready: list[tuple[int, bool, int, Message]] = []
        self._order = count()

    def tcp(self, items: Iterable[StreamItem], segment: Segment | None) -> None:
        """Log a segment's flags, and the holes, resends and failures that reassembly found."""
        for flag, name in _FLAG_EVENTS.items():
            if segment and segment.flags & flag:
                self._add(name, segment, ack=bool(segment.flags & ACK))
        for item in items:
            if isinstance(item, Hole):
                self._add("TCP_HOLE", item.near, bytes=item.size)
            elif isinstance(item, FlowEvent) and item.kind in FAILED_TO_OPEN:
                self._failed_to_open(item.path)
            elif isinstance(item, FlowEvent) and item.kind is FlowEventKind.RESENT and segment:
                self._add("TCP_RESEND", segment, bytes=len(segment.data) + segment.missing)

    def icmp_error(self, error: IcmpError) -> None:
        reason = "port_unreachable" if error.port_closed else "host_unreachable"
        self._add("ICMP_ERROR", error, reason=reason, reporter=error.reporter)

    def release(self, path: Path) -> None:
        """Make the flow's events ready for listing, if its game is known by now."""
        protocol = path.protocol or self._failed.get(path.flow, "")
        for event in self._early.pop(path.flow, ()) if protocol else ():
            if not path.protocol:
                event.path = copy(event.path)
                event.path.protocol = protocol
            place = (event.frame, event.name in _AFTER_DATA, next(self._order))
            heappush(self._ready, (*place, event))

    def before(self, frame: float) -> Iterator[Message]:
        """Remove and yield the events that are listed before that frame's messages."""
        while self._ready and self._ready[0][:2] <= (frame, False):
            yield heappop(self._ready)[-1]

    def _add(self, name: str, packet: Payload, **fields: Any) -> None:
        path = packet.path
        early = self._early.get(path.flow, [])
        if len(early) < _MAX_EARLY:
            self._early[path.flow] = [*early, Message(packet, _LAYOUTS[name], b"", fields)]
        self.release(path)

    def _failed_to_open(self, path: Path) -> None:
        """Guess the game of a connection with no content by its port, which may be mistyped."""
        detector, (address, port) = self._detector, path.destination
        games = [detector.forced(path), detector.related(path)]
        # Port 443 is mostly HTTPS.
        if port >= _FIRST_USER_PORT:
            games += [game for game in registry.every_protocol() if uses_usual_port(game, path)]
            nearby = range(port - _NEARBY_PORTS, port + _NEARBY_PORTS + 1)
            games += [detector.spoken_at(Endpoint(address, other)) for other in nearby]
        if game := next(filter(None, games), None):
            self._failed[path.flow] = game.name
            self.release(path)
