"""--events: what TCP and ICMP did on the games' flows, in the shape of messages."""

from collections.abc import Iterable, Iterator
from copy import copy
from heapq import heappop, heappush
from itertools import count
from typing import Any

from sokudiss.dissection.message import EVENT_NAMES, Message
from sokudiss.layout import Layout
from sokudiss.limits import limit
from sokudiss.pipeline.detection import Detector, uses_usual_port
from sokudiss.pipeline.services import Services
from sokudiss.pipeline.stream_reader import StreamReader
from sokudiss.pipeline.tcp_conversation import TcpConversation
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
from sokudiss.transport.tcp import Hole
from sokudiss.transport.tcp_connection import FAILED_TO_OPEN, StreamItem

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

    def conversation(self, path: Path, services: Services) -> TcpConversation:
        return _Conversation(path, services, self)

    def add(self, name: str, packet: Payload, **fields: Any) -> None:
        path = packet.path
        early = self._early.get(path.flow, [])
        if len(early) < _MAX_EARLY:
            self._early[path.flow] = [*early, Message(packet, _LAYOUTS[name], b"", fields)]
        self.release(path)

    def icmp_error(self, error: IcmpError) -> None:
        reason = "port_unreachable" if error.port_closed else "host_unreachable"
        self.add("ICMP_ERROR", error, reason=reason, reporter=error.reporter)

    def failed_to_open(self, path: Path) -> None:
        """It has no content, so guess its game by the port, which may be slightly mistyped."""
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

    def release(self, path: Path) -> None:
        """Let out the flow's events, if its game is known by now."""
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


class _Reader(StreamReader):
    segment: Segment
    """The latest to arrive."""
    log: EventLog

    def read(self, items: Iterable[StreamItem]) -> Iterator[Message]:
        items = list(items)
        for item in items:
            if isinstance(item, Hole):
                self.log.add("TCP_HOLE", item.near, bytes=item.size)
            elif isinstance(item, FlowEvent) and item.kind is FlowEventKind.RESENT:
                size = len(self.segment.data) + self.segment.missing
                self.log.add("TCP_RESEND", self.segment, bytes=size)
            elif isinstance(item, FlowEvent) and item.kind in FAILED_TO_OPEN:
                self.log.failed_to_open(item.path)
        return super().read(items)


class _Conversation(TcpConversation):
    reader: _Reader

    def __init__(self, path: Path, services: Services, log: EventLog) -> None:
        super().__init__(path, services)
        self.reader = _Reader(path, services)
        self.reader.log = log

    def receive(self, segment: Segment) -> Iterable[Message]:
        self.reader.segment = segment
        for flag, name in _FLAG_EVENTS.items():
            if segment.flags & flag:
                self.reader.log.add(name, segment, ack=bool(segment.flags & ACK))
        return super().receive(segment)
