"""Handing each packet to its flow's conversation, in capture order, and expiring flows."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from sokudiss.dissection.message import Message
from sokudiss.limits import MIB, SECOND, limit
from sokudiss.pipeline.capture_stats import CaptureStats
from sokudiss.pipeline.services import Services
from sokudiss.pipeline.tcp_conversation import TcpConversation
from sokudiss.pipeline.udp_conversation import UdpConversation
from sokudiss.transport.flows import FlowTable
from sokudiss.transport.path import FlowEvent, FlowEventKind, IcmpError, Path, Payload, Segment
from sokudiss.transport.tcp_connection import Membership

if TYPE_CHECKING:
    from sokudiss.dissection.dissector import Dissector
    from sokudiss.pipeline.events import EventLog

_FORGOTTEN = "it is forgotten"
_OUT_OF_ORDER = "they go on, and that flow's messages may be listed late"
MAX_FLOWS = limit(20_000, "flows", "Flows", "Flows at once", "the idlest go, other programs' first")
_MAX_HELD = limit(512 * MIB, "bytes", "Flows", "Buffers of all flows", "the largest flows go")
_GAME_IDLE_TIMEOUT = {
    "udp": limit(600 * SECOND, "ns", "Flows", "Silence on a game's UDP flow", _FORGOTTEN),
    "tcp": limit(7200 * SECOND, "ns", "Flows", "Silence on a game's TCP connection", _FORGOTTEN),
}
_OTHER_IDLE_TIMEOUT = limit(
    120 * SECOND, "ns", "Flows", "Silence on a closed or foreign flow", _FORGOTTEN
)
_MAX_QUEUE = limit(
    512, "packets", "Flows", "Packets that wait for a flow's detection", _OUT_OF_ORDER
)
_MAX_DELAY = limit(
    SECOND, "ns", "Flows", "Time that packets wait for a flow's detection", _OUT_OF_ORDER
)
_THIS = Membership.THIS


def _last_time(path: Path) -> int:
    return max(path.last_time, path.reverse.last_time)


class Router:
    def __init__(
        self,
        flows: FlowTable,
        services: Services,
        stats: CaptureStats,
        events: EventLog | None = None,
    ) -> None:
        self.queue: deque[Payload] = deque()
        """All packets wait here while a UDP flow is being detected, to keep messages in order."""
        self.fast_path: dict[Path, Callable[[Payload], Message | None]] = {}
        """`whole_message` of each claimed UDP flow. While the queue is empty, try it first."""
        self._flows = flows
        self._services = services
        self._stats = stats
        self._events = events
        self._new_tcp = events.conversation if events else TcpConversation
        self._udp: dict[int, UdpConversation] = {}
        self._tcp: dict[int, TcpConversation] = {}
        self._undecided: deque[tuple[UdpConversation, Payload]] = deque()
        """The flows that hold up the queue, each with its first queued datagram."""
        self._with_timers: dict[TcpConversation, int] = {}
        """In the order that their timers started, each with the time until which none is due."""
        self._latest_tick = self._last_tick_frame = 0

    def route(self, payload: Payload) -> Iterable[Message]:
        # The fast path: nearly every packet belongs to a known flow, and nothing is queued.
        if not self.queue:
            flow = payload.path.flow
            if type(payload) is Segment:
                if tcp := self._tcp.get(flow):
                    if tcp.connection.add_if_next(payload):
                        return tcp.receive_next(payload)
                    return self._route_segment(payload)
            elif type(payload) is Payload and (udp := self._udp.get(flow)):
                if payload.path in self.fast_path:
                    return udp.dissect(payload)
                if udp.skip_datagram():
                    return ()
        return self._route_slowly(payload)

    def dissector_of(self, path: Path) -> Dissector | None:
        if tcp := self._tcp.get(path.flow):
            return tcp.reader.dissector
        return udp.dissector if (udp := self._udp.get(path.flow)) else None

    def tick(self, now: int, frame: int) -> Iterable[Message]:
        """Run the timeouts of the queue and of TCP connections."""
        if self.queue or self._with_timers:
            return self._run_timers(now, frame)
        # A segment that was set aside has no timer yet, and catches up to this time.
        if now > self._latest_tick:
            self._latest_tick = now
        return ()

    def _run_timers(self, now: int, frame: int) -> Iterator[Message]:
        if self.queue:
            yield from self.drain_queue(now)
        # A clock that jumps back and forth must not cost a visit to every connection per packet.
        is_too_soon = frame - self._last_tick_frame < len(self._with_timers) // 16
        if now <= self._latest_tick and is_too_soon:
            return
        self._latest_tick, self._last_tick_frame = max(now, self._latest_tick), frame
        for conversation in [each for each, time in self._with_timers.items() if time <= now]:
            yield from conversation.expire(now)
            if not conversation.connection.has_timers:
                del self._with_timers[conversation]

    def sweep(self, now: int) -> Iterator[Message]:
        """Evict idle flows, and then the largest if together they buffer too much."""
        yield from self._evict([p for p in self._flows if self._is_idle(p, now)], now)
        held = [(c.held_bytes, p) for p in self._flows if (c := self._conversation(p))]
        excess = sum(size for size, _ in held) - _MAX_HELD
        for size, path in sorted(held, key=lambda entry: -entry[0]) if excess > 0 else ():
            yield from self._evict([path], now)
            if (excess := excess - size) <= 0:
                break

    def close(self, now: int) -> Iterator[Message]:
        yield from self.drain_queue(None)
        for path in self._flows:
            yield from self._close(path, now)

    def drain_queue(self, now: int | None) -> Iterator[Message]:
        """Deliver packets up to a flow whose detection still has time; with None, all of them."""
        queue, undecided = self.queue, self._undecided
        while queue:
            if undecided and undecided[0][1] is queue[0]:
                conversation, first = undecided[0]
                has_time = now is not None and abs(now - first.time) <= _MAX_DELAY
                if conversation.has_candidates and has_time and len(queue) <= _MAX_QUEUE:
                    return
                # Meanwhile another flow may have shown that one of its ends is a game's.
                conversation.retry_detection()
                undecided.popleft()
            yield from self._deliver(queue.popleft())

    def _route_slowly(self, payload: Payload) -> Iterator[Message]:
        if first := payload.path.first_packet:
            yield from self._replay_first(first, payload)
        if type(payload) is Payload and not payload.path.protocol:
            self._detect(payload)
        if self._undecided or self.queue:
            self.queue.append(payload)
            yield from self.drain_queue(payload.time)
        else:
            yield from self._deliver(payload)
        if len(self._flows) > MAX_FLOWS:
            idlest = sorted(self._flows, key=lambda p: (bool(p.protocol), _last_time(p)))
            self._stats.evicted_flows += MAX_FLOWS // 4
            yield from self._evict(idlest[: MAX_FLOWS // 4], payload.time)

    def _replay_first(self, first: Payload, second: Payload) -> Iterator[Message]:
        """Replay a flow's first packet, which `LonePackets` had set aside until the second came."""
        path = first.path
        if path not in self._flows:
            return
        path.first_packet = path.reverse.first_packet = None
        if not isinstance(first, Segment):
            self._udp[path.flow] = UdpConversation(path, self._services)
            self._udp[path.flow].count_unsuspected()
            return
        # The clock's monitor never saw the first packet, so it gets the second's correction.
        if correction := second.time - (second.raw[1] or second.time):
            first.time = min(first.time + correction, second.time)
        if second.time - first.time <= _OTHER_IDLE_TIMEOUT:
            yield from self._route_segment(first)
            yield from self._tcp[path.flow].expire(min(self._latest_tick, second.time))

    def _detect(self, datagram: Payload) -> None:
        conversation = self._udp.get(datagram.path.flow)
        if conversation is None:
            path = datagram.path = self._flows.current(datagram.path)
            conversation = self._udp[path.flow] = UdpConversation(path, self._services)
        had_candidates = conversation.has_candidates
        if not conversation.dissector:
            conversation.detect(datagram)
        if conversation.has_candidates and not had_candidates:
            self._undecided.append((conversation, datagram))

    def _deliver(self, payload: Payload) -> Iterator[Message]:
        path = payload.path
        if isinstance(payload, Segment):
            yield from self._route_segment(payload)
        elif isinstance(payload, IcmpError):
            event = FlowEvent.at(payload, payload.kind)
            if self._events:
                self._events.icmp_error(payload)
            if tcp := self._tcp.get(path.flow):
                yield from tcp.receive_icmp_error(event)
            elif udp := self._udp.get(path.flow):
                udp.receive_icmp_error(event)
            self._services.emit_event(event)
        elif udp := self._udp.get(path.flow):
            yield from udp.receive(payload)
            if udp.dissector:
                self.fast_path[path] = udp.dissector.whole_message

    def _route_segment(self, segment: Segment) -> Iterable[Message]:
        conversation = self._tcp.get(segment.path.flow) or self._open_tcp(segment)
        connection = conversation.connection
        membership = connection.classify(segment)
        if membership is not _THIS:
            is_stray = membership is Membership.STRAY
            return () if is_stray else self._reopen_tcp([*connection.strays, segment])
        messages = conversation.receive(segment)
        if connection.has_timers:
            self._with_timers[conversation] = connection.nothing_due_until
        else:
            self._with_timers.pop(conversation, None)
        return messages

    def _open_tcp(self, segment: Segment) -> TcpConversation:
        # A segment that waited in the queue may have outlived its flow.
        path = segment.path = self._flows.current(segment.path)
        if path.flow not in self._tcp:
            self._tcp[path.flow] = self._new_tcp(path, self._services)
        return self._tcp[path.flow]

    def _reopen_tcp(self, segments: list[Segment]) -> Iterator[Message]:
        """Close a connection whose ports are reused, and start the next with these segments."""
        old = segments[-1].path
        for segment in segments:
            segment.path.packets -= 1
        yield from self._close(old, segments[-1].time)
        new = self._flows.renew(old)
        new.measure_gap(segments[0].time)
        self._tcp[new.flow] = self._new_tcp(new, self._services)
        for segment in segments:
            segment.path = new if segment.path is old else new.reverse
            segment.path.packets += 1
            segment.path.last_time = segment.time
        for segment in segments:
            yield from self._route_segment(segment)

    def _conversation(self, path: Path) -> UdpConversation | TcpConversation | None:
        return self._udp.get(path.flow) or self._tcp.get(path.flow)

    def _is_idle(self, path: Path, now: int) -> bool:
        tcp = self._tcp.get(path.flow)
        is_open_game = path.protocol and not (tcp and tcp.connection.is_closed)
        timeout = _GAME_IDLE_TIMEOUT[path.transport] if is_open_game else _OTHER_IDLE_TIMEOUT
        return now - _last_time(path) > timeout

    def _evict(self, paths: list[Path], now: int) -> Iterator[Message]:
        if paths:
            yield from self.drain_queue(None)
        for path in paths:
            if path in self._flows:
                yield from self._close(path, now)
                expiry = FlowEvent(FlowEventKind.EXPIRED, path, self._stats.last_frame, now)
                self._services.emit_event(expiry)
                self._flows.remove(path)
                # Break the pair's reference cycle, so that it is freed without the collector.
                if path.transport == "udp" and not path.protocol:
                    del path.reverse.reverse, path.reverse

    def _close(self, path: Path, now: int) -> Iterator[Message]:
        if conversation := self._conversation(path):
            yield from conversation.close(now)
        self._stats.count_flow(path, conversation.looks_like if conversation else "")
        if tcp := self._tcp.pop(path.flow, None):
            self._with_timers.pop(tcp, None)
        elif self._udp.pop(path.flow, None):
            self.fast_path.pop(path, None)
            self.fast_path.pop(path.reverse, None)
