"""Handing each packet to its flow's conversation in capture order, and running the timeouts."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from sokudiss.dissection.message import Message
from sokudiss.limits import MIB, MILLISECOND, SECOND, limit
from sokudiss.pipeline.capture_stats import CaptureStats
from sokudiss.pipeline.routing.services import Services
from sokudiss.pipeline.routing.udp_conversation import UdpConversation
from sokudiss.transport.flows import FlowTable
from sokudiss.transport.path import (
    SAMPLE_EVERY,
    SYN,
    FlowEvent,
    FlowEventKind,
    IcmpError,
    Path,
    Payload,
    Segment,
)
from sokudiss.transport.tcp.opening import Membership

if TYPE_CHECKING:
    from sokudiss.dissection.dissector import Dissector
    from sokudiss.pipeline.routing.tcp_conversation import TcpConversation

_FORGOTTEN = "it is forgotten"
_OUT_OF_ORDER = "they go on, and that flow's messages may be listed late"
MAX_FLOWS = limit(20_000, "flows", "Flows", "Flows at once", "the idlest go, other programs' first")
_MAX_CLOSING = limit(
    256, "connections", "Flows", "TCP connections kept after a FIN or RST", "the idler half goes"
)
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
_TICK = 250 * MILLISECOND
_SWEEP_TIME, _SWEEP_FRAMES = 60 * SECOND, 50_000
_THIS = Membership.THIS


def _last_time(path: Path) -> int:
    return max(path.last_time, path.reverse.last_time)


def _is_first_answer(payload: Payload) -> bool:
    """Whether it is the first packet back. A leap of the clock must not time out its request."""
    return payload.path.packets == 1 and payload.path.reverse.packets > 0


class Router:
    def __init__(
        self,
        flows: FlowTable,
        services: Services,
        stats: CaptureStats,
        on_tick: Callable[[int, int], None],
        on_end: Callable[[Path], None],
    ) -> None:
        """Route the packets of `flows`.

        `on_tick` gets the time up to which all messages are out, and the frame number.
        `on_end` gets each game's flow that is removed before the capture ends.
        """
        self._queue: deque[Payload] = deque()
        """The packets that wait while a UDP flow is being detected, to keep messages in order."""
        self._flows = flows
        self._services = services
        self._stats = stats
        self._on_tick, self._on_end = on_tick, on_end
        self._udp: dict[int, UdpConversation] = {}
        self._tcp: dict[int, TcpConversation] = {}
        self._undecided: deque[tuple[UdpConversation, Payload]] = deque()
        """The flows that hold up the queue, each with its first queued datagram."""
        self._with_timers: dict[TcpConversation, int] = {}
        """The connections that have timers, each with the time until which none is due."""
        self._closing: dict[int, Path] = {}
        self._evicted: list[Path] = []
        """Other programs' UDP flows that are removed, though the batch may have more of them."""
        self._latest_tick = self._last_tick_frame = 0
        self._ticked = self._swept = self._swept_frame = -(1 << 62)

    def route(self, payloads: Iterable[Payload], is_due: bool = False) -> Iterator[Message]:
        """The messages of a batch of packets. Every datagram meets its dissector in this loop.

        One that had to wait for detection comes back with `is_due`, which skips queue and clock.
        """
        queue = () if is_due else self._queue
        tcp_of, steady = self._tcp.get, self._services.steady
        # The early bound catches a clock that was set back, or one damaged timestamp.
        early, late = self._ticked - SECOND, self._ticked + _TICK
        for payload in payloads:
            if not (early < payload.time < late or is_due or _is_first_answer(payload)):
                yield from self.tick(payload.time, payload.frame)
                early, late = self._ticked - SECOND, self._ticked + _TICK
            path, kind = payload.path, type(payload)
            if path.protocol:
                if kind is Payload and not queue and (whole_message := path.whole_message):
                    try:
                        message = whole_message(payload)
                    except Exception as error:
                        message = self._services.faults.message(payload, error)
                    if message:
                        yield message
                    else:
                        yield from self._udp[path.flow].dissect(payload)
                    continue
            elif kind is not IcmpError:
                if timer := path.timer:
                    timer(payload)
                elif steady:
                    # Of an ignored flow, only samples come this far.
                    path.routed += SAMPLE_EVERY if path.ignored else 1
                    if path.ignored or not path.routed % SAMPLE_EVERY:
                        steady.sample(payload)
                if path.to_skip:
                    path.to_skip -= 1
                    continue
                if path.ignored and type(payload) is Segment and not payload.flags & SYN:
                    continue
            if type(payload) is Segment and not queue and (tcp := tcp_of(path.flow)):
                if not tcp.connection.add_if_next(payload):
                    yield from self._route_segment(payload)
                    continue
                # TcpConversation.receive, for a segment that needs no reassembly.
                if meter := path.meter:
                    meter.segment(payload)
                if payload.data:
                    yield from tcp.reader.read_segment(payload)
            else:
                yield from self._route_slowly(payload)

    def end_batch(self, now: int) -> Iterator[Message]:
        """Run the timeouts that no packet of the batch has set off."""
        if self._stats.last_frame - self._swept_frame > _SWEEP_FRAMES:
            yield from self._sweep(now, self._stats.last_frame)
        for path in () if self._queue else self._evicted:
            if not path.is_measured:
                # Break the pair's reference cycle, so that it is freed without the collector.
                del path.reverse.reverse, path.reverse
        self._evicted.clear()

    def dissector_of(self, path: Path) -> Dissector | None:
        if tcp := self._tcp.get(path.flow):
            return tcp.reader.dissector
        return udp.dissector if (udp := self._udp.get(path.flow)) else None

    def tick(self, now: int, frame: int) -> Iterator[Message]:
        """Run the timeouts of the queue, of TCP connections and of idle flows."""
        self._ticked = now
        if self._queue or self._with_timers:
            yield from self._run_timers(now, frame)
        elif now > self._latest_tick:
            # A segment that was set aside has no timer yet, and catches up to this time.
            self._latest_tick = now
        # A sweep looks at every flow, so a jumping clock must not set one off for each packet.
        is_due = abs(now - self._swept) > _SWEEP_TIME
        if is_due and frame - self._swept_frame >= len(self._flows) // 16:
            yield from self._sweep(now, frame)
        self._on_tick(self._queue[0].time if self._queue else now, frame)

    def _run_timers(self, now: int, frame: int) -> Iterator[Message]:
        if self._queue:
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

    def _sweep(self, now: int, frame: int) -> Iterator[Message]:
        """Evict idle flows, and then the largest if together they buffer too much."""
        self._swept, self._swept_frame = now, frame
        yield from self._evict([p for p in self._flows if self._is_idle(p, now)], now)
        held = [(c.held_bytes, p) for p in self._flows if (c := self._conversation(p))]
        excess = sum(size for size, _ in held) - _MAX_HELD
        for size, path in sorted(held, key=lambda entry: -entry[0]) if excess > 0 else ():
            yield from self._evict([path], now)
            if (excess := excess - size) <= 0:
                break

    def start_over(self, now: int) -> Iterator[Message]:
        """Forget what was counted and measured, but not how to read the flows that go on."""
        yield from self.drain_queue(None)
        yield from self._evict([c.path for c in self._with_timers if not c.path.protocol], now)
        for path in self._flows:
            for side in (path, path.reverse):
                side.packets = side.longest_gap = side.longest_own_gap = 0
                side.first_time = now
            if self._services.steady:
                self._services.steady.forget(path)
            if path.meter:
                self._tcp[path.flow].start_meters()

    def close(self, now: int) -> Iterator[Message]:
        yield from self.drain_queue(None)
        for path in self._flows:
            yield from self._close(path, now)

    def drain_queue(self, now: int | None) -> Iterator[Message]:
        """Deliver packets up to a flow whose detection still has time; with None, all of them."""
        queue, undecided = self._queue, self._undecided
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
        if self._undecided or self._queue:
            self._queue.append(payload)
            yield from self.drain_queue(payload.time)
        else:
            yield from self._deliver(payload)
        if len(self._flows) > MAX_FLOWS:
            # Two stable sorts are faster than one by pairs.
            idlest = sorted(sorted(self._flows, key=_last_time), key=lambda p: bool(p.protocol))
            self._stats.evicted_flows += MAX_FLOWS // 4
            yield from self._evict(idlest[: MAX_FLOWS // 4], payload.time)
        if len(self._closing) > _MAX_CLOSING:
            idlest = sorted(self._closing.values(), key=_last_time)
            yield from self._evict(idlest[: -_MAX_CLOSING // 2], payload.time)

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
            if self._services.log:
                self._services.log.icmp_error(payload)
            if tcp := self._tcp.get(path.flow):
                yield from tcp.receive_icmp_error(event)
            elif udp := self._udp.get(path.flow):
                udp.receive_icmp_error(event)
            if self._services.steady:
                self._services.steady.event(event)
            self._services.emit_event(event)
        elif udp := self._udp.get(path.flow):
            if udp.dissector:
                yield from self._dissect(udp, payload)
            else:
                udp.pass_over(payload)

    def _dissect(self, udp: UdpConversation, *datagrams: Payload) -> Iterable[Message]:
        """The messages of a claimed flow's datagrams, after any that detection passed over."""
        if not udp.dissector:
            return ()
        udp.path.whole_message = udp.path.reverse.whole_message = udp.dissector.whole_message
        return self.route((*udp.take_passed(), *datagrams), is_due=True)

    def _route_segment(self, segment: Segment) -> Iterable[Message]:
        conversation = self._tcp.get(segment.path.flow) or self._open_tcp(segment)
        connection = conversation.connection
        membership = connection.classify(segment)
        if membership is not _THIS:
            is_stray = membership is Membership.STRAY
            return () if is_stray else self._reopen_tcp([*connection.strays, segment])
        messages = conversation.receive(segment)
        if connection.is_closing:
            self._closing[segment.path.flow] = conversation.path
        if connection.has_timers:
            self._with_timers[conversation] = connection.nothing_due_until
        else:
            self._with_timers.pop(conversation, None)
        return messages

    def _open_tcp(self, segment: Segment) -> TcpConversation:
        # A segment that waited in the queue may have outlived its flow.
        path = segment.path = self._flows.current(segment.path)
        if path.flow not in self._tcp:
            self._start_tcp(path)
        return self._tcp[path.flow]

    def _start_tcp(self, path: Path) -> None:
        # Not at the top, so that a capture of UDP alone starts sooner.
        from sokudiss.pipeline.routing.tcp_conversation import TcpConversation

        self._tcp[path.flow] = TcpConversation(path, self._services)

    def _reopen_tcp(self, segments: list[Segment]) -> Iterator[Message]:
        """Close a connection whose ports are reused, and start the next with these segments."""
        old = segments[-1].path
        for segment in segments:
            segment.path.packets -= 1
        yield from self._close(old, segments[-1].time)
        new = self._flows.renew(old)
        if old.protocol:
            self._on_end(old)
        new.measure_gap(segments[0].time)
        self._start_tcp(new)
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
                if path.protocol:
                    self._on_end(path)
                elif path.transport == "udp":
                    self._evicted.append(path)

    def _close(self, path: Path, now: int) -> Iterator[Message]:
        if (udp := self._udp.get(path.flow)) and not path.whole_message:
            udp.retry_detection()
            yield from self._dissect(udp)
        if conversation := self._conversation(path):
            yield from conversation.close(now)
        if self._services.steady:
            self._services.steady.end(path)
        self._stats.count_flow(path, conversation.looks_like if conversation else "")
        if tcp := self._tcp.pop(path.flow, None):
            self._with_timers.pop(tcp, None)
            self._closing.pop(path.flow, None)
        elif self._udp.pop(path.flow, None):
            path.whole_message = path.reverse.whole_message = None
