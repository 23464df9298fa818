"""A connection's ordered bytes: perhaps decrypted, undecided at first, then a dissector's."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING

from sokudiss.dissection.evidence import Evidence
from sokudiss.dissection.message import Message
from sokudiss.dissection.protocol import Protocol
from sokudiss.pipeline.backlog import Backlog
from sokudiss.pipeline.encryption import HELLO_SIZE, Decryption, is_client_hello
from sokudiss.pipeline.services import Services
from sokudiss.transport.path import FlowEvent, FlowEventKind, Path, Payload
from sokudiss.transport.stream import Stream
from sokudiss.transport.tcp import Delivery, Hole, Reassembler

if TYPE_CHECKING:
    from sokudiss.dissection.dissector import StreamDissector

# Every protocol shows itself within this many bytes of a stream's start.
_OPENING = 32
# A download joined in the middle must stay cheap, yet it may be a game sending its state.
_BULK_SIZE, _BULK_PATIENCE, _BULK_STRIDE = 1000, 64, 16
# Each look starts over, so one for every tiny segment of a long opening would be quadratic.
_EAGER_LOOKS = 128


class StreamReader:
    def __init__(self, path: Path, sides: Mapping[Path, Reassembler], services: Services) -> None:
        self.dissector: StreamDissector | None = None
        self.first_bytes = b""
        self._path, self._sides, self._services = path, sides, services
        self._streams = {side: Stream(side) for side in sides}
        self._backlog = Backlog()
        self._candidates: list[Protocol] = []
        self._decryption: Decryption | None = None
        self._closed: set[Path] = set()
        self._bulk_segments = self._undecided = self._next_look = 0

    @property
    def held_bytes(self) -> int:
        encrypted = self._decryption.held_bytes if self._decryption else 0
        unread = sum(stream.held_bytes for stream in self._streams.values())
        return encrypted + self._backlog.size + unread

    def read(self, path: Path, delivery: Delivery) -> Iterable[Message]:
        if self._decryption and not isinstance(delivery, FlowEvent):
            plain = self._decryption.feed(path, delivery)
            return (message for piece in plain for message in self._read_plain(path, piece))
        return self._read_plain(path, delivery)

    def read_all(self, path: Path, deliveries: Iterable[Delivery]) -> Iterator[Message]:
        for delivery in deliveries:
            yield from self.read(path, delivery)

    def close(self, path: Path) -> Iterator[Message]:
        # Bytes can still come after a reset, so a direction may have to be closed again.
        if self.dissector and (path not in self._closed or self._streams[path]):
            self._closed.add(path)
            yield from self._guarded(self._streams[path], self.dissector.close)

    def _read_plain(self, path: Path, delivery: Delivery) -> Iterable[Message]:
        if self.dissector is None:
            return () if path.ignored else self._examine(path, delivery)
        stream = self._streams[path]
        if isinstance(delivery, Payload):
            stream.append(delivery)
            return self._guarded(stream, self.dissector.stream)
        if isinstance(delivery, Hole):
            return self._hole(self.dissector, stream, delivery)
        return self._event(delivery)

    def _hole(self, dissector: StreamDissector, stream: Stream, hole: Hole) -> Iterator[Message]:
        yield from self._guarded(stream, lambda unread: dissector.hole(unread, hole.size))
        stream.skip_hole(hole.size)
        near = hole.near
        self._services.announce(FlowEvent(FlowEventKind.HOLE, stream.path, near.frame, near.time))

    def _event(self, event: FlowEvent) -> Iterator[Message]:
        if event.kind is FlowEventKind.FINISHED:
            yield from self.close(event.path)
        self._services.announce(event)

    def _guarded(
        self, stream: Stream, step: Callable[[Stream], Iterable[Message]]
    ) -> Iterator[Message]:
        while True:
            offset = stream.offset
            try:
                for message in step(stream):
                    offset = stream.offset
                    yield message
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

    def _examine(self, path: Path, delivery: Delivery) -> Iterable[Message]:
        backlog, detector = self._backlog, self._services.detector
        backlog.add(path, delivery)
        if not isinstance(delivery, Payload) or self._passes_over(delivery):
            return ()
        recent = backlog.recent[path]
        if len(self.first_bytes) < HELLO_SIZE:
            self.first_bytes = bytes(recent[:8])
        if not self._decryption and path not in backlog.broken and is_client_hello(recent):
            return self._start_tls(path)
        if protocol := detector.forced(path):
            return self._claim(protocol)
        from_start = frozenset(
            p for p, side in self._sides.items() if side.saw_syn and p not in backlog.broken
        )
        looked_at = recent if path in from_start else recent[-len(delivery.data) - _OPENING :]
        evidence = partial(Evidence, streams=backlog.recent, from_start=from_start)
        if protocol := detector.decide(path, bytes(looked_at), self._candidates, evidence):
            return self._claim(protocol)
        is_foreign = path in from_start and len(recent) >= _OPENING and not self._candidates
        # Unless the other side spoke first, and its opening is what the capture lacks.
        if is_foreign and (self._sides[path.reverse].next == 0 or path.reverse in from_start):
            self._ignore()
        return ()

    def _passes_over(self, payload: Payload) -> bool:
        if self._candidates:
            self._undecided += 1
            if self._undecided < self._next_look:
                return True
            self._next_look = self._undecided + max(self._undecided - _EAGER_LOOKS, 0) // 4
            return False
        if len(payload.data) < _BULK_SIZE:
            return False
        self._bulk_segments += 1
        return self._bulk_segments > _BULK_PATIENCE and self._bulk_segments % _BULK_STRIDE > 0

    def _start_tls(self, client: Path) -> Iterator[Message]:
        client.encrypted = client.reverse.encrypted = True
        client.needs_history = client.reverse.needs_history = True
        held, self._backlog, self._candidates = self._backlog, Backlog(), []
        self._decryption = self._services.secrets.decryption(client)
        if self._decryption is None:
            self._ignore()
            return
        for path, delivery in held.deliveries:
            yield from self.read(path, delivery)

    def _claim(self, protocol: Protocol) -> Iterator[Message]:
        self.dissector = self._services.detector.claim(protocol, self._path)
        held, self._backlog = self._backlog, Backlog()
        for path, stream in self._streams.items():
            stream.offset = held.dropped[path]
            stream.from_start = self._sides[path].saw_syn
        for path, delivery in held.deliveries:
            yield from self._read_plain(path, delivery)

    def _ignore(self) -> None:
        self._path.ignored = self._path.reverse.ignored = True
        self._backlog = Backlog()
        for side in self._sides.values():
            side.flush()
