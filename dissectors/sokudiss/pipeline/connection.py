"""A TCP connection: reassembled, perhaps decrypted, undecided at first, then a dissector's."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from sokudiss.dissection.evidence import Evidence
from sokudiss.dissection.message import Message
from sokudiss.dissection.protocol import Protocol
from sokudiss.pipeline.backlog import Backlog
from sokudiss.pipeline.encryption import HELLO_SIZE, Decryption, is_client_hello
from sokudiss.pipeline.services import Services
from sokudiss.transport.path import ACK, RST, SYN, FlowEvent, Happening, Path, Payload, Segment
from sokudiss.transport.stream import Stream
from sokudiss.transport.tcp import Delivery, Hole, Reassembler

if TYPE_CHECKING:
    from sokudiss.dissection.dissector import StreamDissector

# Every protocol shows itself within this many bytes of a stream's start.
_OPENING = 32
_STRAYS_FOR_A_NEW_CONNECTION = 4
_SYN_PATIENCE = 2_000_000_000


class Connection:
    def __init__(self, path: Path, services: Services) -> None:
        path.conversation = path.reverse.conversation = self
        self.path = path
        self.dissector: StreamDissector | None = None
        self.first_bytes = b""
        self.strays: list[Segment] = []
        self._services = services
        self._sides = {path: Reassembler(), path.reverse: Reassembler()}
        self._streams = {side: Stream(side) for side in self._sides}
        self._backlog = Backlog()
        self._candidates: list[Protocol] = []
        self._decryption: Decryption | None = None
        self._unanswered: FlowEvent | None = None
        self._closed: set[Path] = set()

    @property
    def held_bytes(self) -> int:
        waiting = sum(side.held_bytes for side in self._sides.values())
        encrypted = self._decryption.held_bytes if self._decryption else 0
        return waiting + encrypted + self._backlog.size + sum(map(len, self._streams.values()))

    @property
    def is_waiting(self) -> bool:
        """Whether `expire` has anything to time."""
        return bool(self._unanswered) or any(side.held_bytes for side in self._sides.values())

    @property
    def is_closed(self) -> bool:
        return len(self._closed) == 2

    def is_replaced_by(self, segment: Segment) -> bool:
        """Whether the segment belongs to a new connection on the same ports."""
        side = self._sides[segment.path]
        if segment.flags & SYN:
            is_same = side.origin is None or side.offset(segment.sequence + 1) == 0
            return not is_same and not segment.flags & ACK
        return len(self.strays) >= _STRAYS_FOR_A_NEW_CONNECTION and side.is_stray(segment)

    def deliver(self, segment: Segment) -> Iterator[Message]:
        path, flags = segment.path, segment.flags
        side = self._sides[path]
        if flags & (SYN | RST) or self._unanswered:
            self._handshake(segment)
        if flags & RST:
            yield from self._reset(segment)
            return
        if side.is_stray(segment):
            self.strays = [*self.strays[-_STRAYS_FOR_A_NEW_CONNECTION:], segment]
            return
        if self.strays:
            self.strays = []
        if flags & ACK:
            released = self._sides[path.reverse].acknowledge(segment.acknowledgement, segment.time)
            if released:
                yield from self._pass_on(path.reverse, released)
        if deliveries := side.add(segment):
            yield from self._pass_on(path, deliveries)

    def expire(self, now: int) -> Iterator[Message]:
        if self._unanswered and now - self._unanswered.time > 2 * _SYN_PATIENCE:
            self._fail(self._unanswered)
        for path, side in self._sides.items():
            yield from self._pass_on(path, side.expire(now))

    def close(self, now: int) -> Iterator[Message]:
        if self._unanswered and now - self._unanswered.time > _SYN_PATIENCE:
            self._fail(self._unanswered)
        for path, side in self._sides.items():
            yield from self._pass_on(path, side.flush())
        for path in self._sides:
            yield from self._close_stream(path)

    def _handshake(self, segment: Segment) -> None:
        path, waiting = segment.path, self._unanswered
        if segment.flags & SYN and path.opened is None:
            path.opened, path.reverse.opened = not segment.flags & ACK, bool(segment.flags & ACK)
            if path.opened:
                self._unanswered = FlowEvent(
                    Happening.UNANSWERED, path, segment.frame, segment.time
                )
        elif waiting and segment.flags & RST and path is not waiting.path:
            self._fail(FlowEvent(Happening.REFUSED, waiting.path, segment.frame, segment.time))
        elif segment.flags & ACK:
            self._unanswered = None

    def _fail(self, event: FlowEvent) -> None:
        self._unanswered = None
        self._services.announce(event)

    def _reset(self, segment: Segment) -> Iterator[Message]:
        if not self.is_closed:
            yield from self.close(segment.time)
            self._closed.update(self._sides)
            event = FlowEvent(Happening.RESET, segment.path, segment.frame, segment.time)
            yield from self._receive(segment.path, event)

    def _pass_on(self, path: Path, deliveries: Iterable[Delivery]) -> Iterator[Message]:
        for delivery in deliveries:
            if self._decryption and not isinstance(delivery, FlowEvent):
                for plain in self._decryption.feed(path, delivery):
                    yield from self._receive(path, plain)
            else:
                yield from self._receive(path, delivery)

    def _receive(self, path: Path, delivery: Delivery) -> Iterator[Message]:
        dissector, stream = self.dissector, self._streams[path]
        if dissector is None:
            yield from self._examine(path, delivery)
        elif isinstance(delivery, Payload):
            stream.append(delivery)
            yield from self._guarded(stream, dissector.stream)
        elif isinstance(delivery, Hole):
            yield from self._guarded(stream, lambda unread: dissector.hole(unread, delivery.size))
            stream.skip_hole(delivery.size)
            near = delivery.near
            self._services.announce(FlowEvent(Happening.HOLE, path, near.frame, near.time))
        else:
            if delivery.kind is Happening.FINISHED:
                yield from self._close_stream(path)
            self._services.announce(delivery)

    def _close_stream(self, path: Path) -> Iterator[Message]:
        if self.dissector and path not in self._closed:
            self._closed.add(path)
            yield from self._guarded(self._streams[path], self.dissector.close)

    def _guarded(
        self, stream: Stream, step: Callable[[Stream], Iterable[Message]]
    ) -> Iterator[Message]:
        while True:
            offset = stream.offset
            try:
                yield from step(stream)
                return
            except Exception as error:
                # If the dissector had taken the message, the stream is still in step.
                lost = stream.last_taken if stream.offset > offset else None
                if lost is None and not stream:
                    self._services.faults.record(stream.path.protocol, error)
                    return
                yield self._services.faults.message(lost or stream.take(len(stream)), error)
                if not stream:
                    return

    def _examine(self, path: Path, delivery: Delivery) -> Iterator[Message]:
        if path.ignored:
            return
        backlog = self._backlog
        backlog.add(path, delivery)
        if not isinstance(delivery, Payload):
            return
        if not self._sides[path].saw_syn and len(backlog.recent[path]) > 4096:
            backlog.broken.add(path)
        recent = backlog.recent[path]
        from_start = frozenset(
            p for p, s in self._sides.items() if s.saw_syn and p not in backlog.broken
        )
        if len(self.first_bytes) < HELLO_SIZE:
            self.first_bytes = bytes(recent[:8])
        if not self._decryption and path not in backlog.broken and is_client_hello(recent):
            yield from self._start_tls(path)
            return
        detector = self._services.detector
        protocol = detector.forced(path)
        if protocol is None:
            looked_at = recent if path in from_start else recent[-len(delivery.data) - _OPENING :]
            evidence = partial(Evidence, streams=backlog.recent, from_start=from_start)
            protocol = detector.decide(path, bytes(looked_at), self._candidates, evidence)
        if protocol:
            yield from self._claim(protocol)
        elif path in from_start and len(recent) >= _OPENING and not self._candidates:
            self._ignore_unless_opening_was_lost(path.reverse, from_start)

    def _ignore_unless_opening_was_lost(self, other: Path, from_start: frozenset[Path]) -> None:
        if self._sides[other].next == 0 or other in from_start:
            self._ignore()

    def _start_tls(self, client: Path) -> Iterator[Message]:
        client.encrypted = client.reverse.encrypted = True
        held, self._backlog, self._candidates = self._backlog, Backlog(), []
        self._decryption = self._services.secrets.decryption(client)
        if self._decryption is None:
            self._ignore()
            return
        for path, delivery in held.deliveries:
            yield from self._pass_on(path, [delivery])

    def _claim(self, protocol: Protocol) -> Iterator[Message]:
        self.dissector = self._services.detector.claim(protocol, self.path)
        held, self._backlog = self._backlog, Backlog()
        for path, stream in self._streams.items():
            stream.offset = held.dropped[path]
            stream.from_start = self._sides[path].saw_syn
        for path, delivery in held.deliveries:
            yield from self._receive(path, delivery)

    def _ignore(self) -> None:
        self.path.ignored = self.path.reverse.ignored = True
        self._backlog = Backlog()
        for side in self._sides.values():
            side.flush()
