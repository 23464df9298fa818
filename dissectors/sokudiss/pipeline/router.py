"""Handing each payload to its flow's conversation, in capture order, and retiring flows."""

from collections import deque
from collections.abc import Iterable, Iterator

from sokudiss.dissection.message import Message
from sokudiss.limits import MIB, SECOND, limit
from sokudiss.pipeline.census import Census
from sokudiss.pipeline.connection import Connection
from sokudiss.pipeline.exchange import Exchange
from sokudiss.pipeline.services import Services
from sokudiss.transport.flows import FlowTable
from sokudiss.transport.path import FlowEvent, FlowEventKind, Path, Payload, Rejection, Segment

_FORGOTTEN = "it is forgotten"
_OUT_OF_ORDER = "they go on, and that flow's messages may be listed late"
MAX_FLOWS = limit(20_000, "flows", "Flows", "Flows at once", "the idlest go, other programs' first")
_MAX_HELD = limit(512 * MIB, "bytes", "Flows", "Buffers of all flows", "the largest flows go")
_IDLE_GAME = {
    "udp": limit(600 * SECOND, "ns", "Flows", "Silence on a game's UDP flow", _FORGOTTEN),
    "tcp": limit(7200 * SECOND, "ns", "Flows", "Silence on a game's TCP connection", _FORGOTTEN),
}
_IDLE_OTHER = limit(120 * SECOND, "ns", "Flows", "Silence on a closed or foreign flow", _FORGOTTEN)
_MAX_QUEUE = limit(
    512, "packets", "Flows", "Packets that wait for a flow's detection", _OUT_OF_ORDER
)
_MAX_DELAY = limit(
    SECOND, "ns", "Flows", "Time that packets wait for a flow's detection", _OUT_OF_ORDER
)


def _last_time(path: Path) -> int:
    return max(path.last_time, path.reverse.last_time)


class Router:
    def __init__(self, flows: FlowTable, services: Services, census: Census) -> None:
        self.queue: deque[Payload] = deque()
        """Payloads wait here while a flow is under suspicion, so that messages stay in order."""
        self._suspects: deque[tuple[Exchange, Payload]] = deque()
        self._flows = flows
        self._services = services
        self._census = census
        self._waiting: dict[Connection, None] = {}
        self._latest = self._expired_at_frame = 0

    def route(self, payload: Payload) -> Iterable[Message]:
        path = payload.path
        # Nearly every packet belongs to a known flow, and nothing is waiting.
        if path.conversation and not self.queue:
            if type(payload) is Segment:
                return self._segment(payload)
            if type(payload) is Payload and path.conversation.passes_over():
                return ()
        return self._admit(payload)

    def _admit(self, payload: Payload) -> Iterator[Message]:
        path = payload.path
        if type(payload) is Payload and not path.protocol:
            exchange = path.conversation or Exchange(path, self._services)
            was_suspected = exchange.is_suspected
            if not exchange.dissector:
                exchange.examine(payload)
            if exchange.is_suspected and not was_suspected:
                self._suspects.append((exchange, payload))
        if self._suspects or self.queue:
            self.queue.append(payload)
            yield from self.release(payload.time)
        else:
            yield from self._deliver(payload)
        if len(self._flows) > MAX_FLOWS:
            idlest = sorted(self._flows, key=lambda p: (bool(p.protocol), _last_time(p)))
            self._census.crowded_out += MAX_FLOWS // 4
            yield from self._retire(idlest[: MAX_FLOWS // 4], payload.time)

    def tick(self, now: int, frame: int) -> Iterator[Message]:
        if self.queue:
            yield from self.release(now)
        # A clock that jumps back and forth must not cost a look at each of them for each packet.
        if now <= self._latest and frame - self._expired_at_frame < len(self._waiting) // 16:
            return
        self._latest, self._expired_at_frame = max(now, self._latest), frame
        for connection in list(self._waiting):
            yield from connection.expire(now)
            if not connection.is_waiting:
                del self._waiting[connection]

    def sweep(self, now: int) -> Iterator[Message]:
        yield from self._retire([p for p in self._flows if self._is_idle(p, now)], now)
        held = [(p.conversation.held_bytes, p) for p in self._flows if p.conversation]
        excess = sum(size for size, _ in held) - _MAX_HELD
        for size, path in sorted(held, key=lambda entry: -entry[0]) if excess > 0 else ():
            yield from self._retire([path], now)
            if (excess := excess - size) <= 0:
                break

    def close(self, now: int) -> Iterator[Message]:
        yield from self.release(None)
        for path in self._flows:
            yield from self._close(path, now)

    def _is_idle(self, path: Path, now: int) -> bool:
        is_live_game = path.protocol and not getattr(path.conversation, "is_closed", False)
        return now - _last_time(path) > (
            _IDLE_GAME[path.transport] if is_live_game else _IDLE_OTHER
        )

    def _retire(self, paths: list[Path], now: int) -> Iterator[Message]:
        if paths:
            yield from self.release(None)
        for path in paths:
            if path in self._flows:
                yield from self._close(path, now)
                self._services.announce(
                    FlowEvent(FlowEventKind.EXPIRED, path, self._census.last_frame, now)
                )
                self._flows.remove(path)
                # Nothing refers to these any more; unlinked, they go without the cycle collector.
                if path.transport == "udp" and not path.protocol:
                    del path.reverse.reverse, path.reverse

    def _close(self, path: Path, now: int) -> Iterator[Message]:
        if path.conversation:
            yield from path.conversation.close(now)
            self._waiting.pop(path.conversation, None)
        self._census.count_flow(path)
        for side in (path, path.reverse):
            side.conversation = side.dissect = None

    def release(self, now: int | None) -> Iterator[Message]:
        """Let the queue go as far as the suspects allow, or with None all the way."""
        queue, suspects = self.queue, self._suspects
        while queue:
            if suspects and suspects[0][1] is queue[0]:
                exchange, first = suspects[0]
                is_in_time = now is not None and abs(now - first.time) <= _MAX_DELAY
                if exchange.is_suspected and is_in_time and len(queue) <= _MAX_QUEUE:
                    return
                # Meanwhile another flow may have shown that one of its ends is a game's.
                exchange.reconsider()
                suspects.popleft()
            yield from self._deliver(queue.popleft())

    def _deliver(self, payload: Payload) -> Iterator[Message]:
        if isinstance(payload, Segment):
            yield from self._segment(payload)
        elif isinstance(payload, Rejection):
            kind = (
                FlowEventKind.PORT_CLOSED if payload.port_closed else FlowEventKind.HOST_UNREACHABLE
            )
            event = FlowEvent(kind, payload.path, payload.frame, payload.time)
            if isinstance(payload.path.conversation, Connection):
                payload.path.conversation.rejected(event)
            self._services.announce(event)
        elif payload.path.conversation:
            yield from payload.path.conversation.deliver(payload)

    def _segment(self, segment: Segment) -> Iterator[Message]:
        # A segment that waited in the queue may have outlived its connection.
        path = segment.path
        if not path.conversation:
            segment.path = path = self._flows.current(path)
        connection = path.conversation or Connection(path, self._services)
        segments = [segment]
        if connection.is_replaced_by(segment):
            yield from self._close(path, segment.time)
            renewed = self._flows.renew(path)
            segments = [*connection.strays, segment]
            for moved in segments:
                moved.path = renewed if moved.path is path else renewed.reverse
                moved.path.packets += 1
                moved.path.last_time = moved.time
            connection = Connection(renewed, self._services)
        for next_segment in segments:
            yield from connection.deliver(next_segment)
        if connection not in self._waiting and connection.is_waiting:
            self._waiting[connection] = None
