"""From a TCP connection's ordered bytes to messages: decrypt, detect the protocol, dissect."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from sokudiss.dissection.evidence import Evidence
from sokudiss.dissection.message import Message
from sokudiss.dissection.protocol import Protocol
from sokudiss.pipeline.routing.backlog import Backlog
from sokudiss.pipeline.routing.proxy_filter import ProxyFilter
from sokudiss.pipeline.routing.services import Services
from sokudiss.transport.packets.checksums import check_suspect
from sokudiss.transport.path import FlowEvent, FlowEventKind, Path, Payload, Segment, SnapLengthHole
from sokudiss.transport.stream import Stream
from sokudiss.transport.tcp.connection import StreamEnd, StreamItem, StreamStart
from sokudiss.transport.tcp.opening import FAILED_TO_OPEN
from sokudiss.transport.tcp.reassembly import Delivery, Hole
from sokudiss.transport.tls import HELLO_SIZE, is_client_hello
from sokudiss.transport.tls.keylog import NO_KEYS
from sokudiss.transport.websocket.upgrade import refusal_status

if TYPE_CHECKING:
    from sokudiss.dissection.dissector import StreamDissector
    from sokudiss.transport.tls.connection import TlsConnection

# Every protocol can be recognised within this many bytes of a stream's start.
_SIGNATURE_SIZE = 32
# A download joined in the middle must stay cheap, yet it may be a game sending its state.
# So after the first few large segments, detection sees only a sample of them.
_BULK_SIZE, _BULK_SAMPLED_AFTER, _BULK_SAMPLE_EVERY = 1000, 64, 16
# Each attempt at detection rereads the backlog, so after this many they are spaced out.
_ATTEMPTS_BEFORE_BACKOFF = 128
# A client sends little before the server's hello. After more, the capture lacks that direction.
_MAX_BEFORE_TLS_ANSWER = 8
_HANG_UPS = (FlowEventKind.FINISHED, FlowEventKind.RESET)


class StreamReader:
    __slots__ = (
        "_backlog", "_before_tls_answer", "_bulk_segments", "_candidates", "_closed", "_decryption",
        "_has_sent", "_is_refused", "_next_attempt", "_path", "_plain", "_plain_back", "_proxy",
        "_services", "_streams", "_tls_server", "_undecided_segments", "dissector", "first_bytes",
    )  # fmt: skip

    def __init__(self, path: Path, services: Services) -> None:
        self.dissector: StreamDissector | None = None
        self.first_bytes = b""
        self._path, self._services = path, services
        self._streams = {side: Stream(side) for side in (path, path.reverse)}
        self._plain: Stream | None = None
        """The stream of `path`, once its segments go to the dissector as they are."""
        self._plain_back: Stream | None = None
        self._proxy = ProxyFilter(path)
        self._backlog = Backlog()
        self._candidates: list[Protocol] = []
        self._decryption: TlsConnection | None = None
        self._tls_server: Path | None = None
        """The server's direction, from a TLS hello until the answer shows whether it speaks TLS."""
        self._before_tls_answer = 0
        self._is_refused = False
        self._has_sent: set[Path] = set()
        self._closed: set[Path] = set()
        self._bulk_segments = self._undecided_segments = self._next_attempt = 0

    @property
    def held_bytes(self) -> int:
        encrypted = self._decryption.held_bytes if self._decryption else 0
        unread = sum(stream.held_bytes for stream in self._streams.values())
        return encrypted + self._proxy.held_bytes + self._backlog.size + unread

    def read(self, items: Iterable[StreamItem]) -> Iterator[Message]:
        return self._read(self._proxy.strip(items) if self._proxy.undecided else items)

    def read_segment(self, segment: Segment) -> Iterable[Message]:
        """The fast path of `read`, for one segment that is next in its stream."""
        is_forward, dissector = segment.path is self._path, self.dissector
        stream = self._plain if is_forward else self._plain_back
        if stream is None or dissector is None:
            if not dissector or self._decryption or segment.path in self._proxy.undecided:
                return self.read((segment,))
            if is_forward:
                stream = self._plain = self._streams[segment.path]
            else:
                stream = self._plain_back = self._streams[segment.path]
        if not stream.data and segment.start == stream.offset:
            try:
                message = dissector.whole_message(segment)
            except Exception as error:
                message = self._services.faults.message(segment, error)
            if message:
                stream.offset += len(segment.data)
                return (message,)
        return self._add(stream, dissector, segment)

    def _add(
        self, stream: Stream, dissector: StreamDissector, payload: Payload
    ) -> Iterator[Message]:
        is_small_start = not stream and len(payload.data) < _BULK_SIZE
        stream.append(payload)
        yield from self._dissect(stream, dissector.stream)
        # A small segment that ends within a message may have a flipped bit in a length.
        if is_small_start and stream:
            check_suspect(payload)

    def _read(self, items: Iterable[StreamItem]) -> Iterator[Message]:
        for item in items:
            if isinstance(item, (Payload, Hole)):
                self._has_sent.add(item.path)
                if self._tls_server:
                    self._await_tls_answer(item)
                if self._decryption:
                    for plain in self._decryption.feed(item.path, item):
                        yield from self._read_plain(plain)
                else:
                    yield from self._read_plain(item)
            elif isinstance(item, StreamStart):
                self._streams[item.path].from_start = True
            elif isinstance(item, StreamEnd):
                yield from self._close(item.path)
            elif item.kind in FAILED_TO_OPEN:
                # No protocol will claim this flow, so the event must not wait in the backlog.
                self._services.emit_event(item)
            else:
                if self._tls_server and item.kind in _HANG_UPS:
                    self._await_tls_answer(item)
                yield from self._read_plain(item)

    def _await_tls_answer(self, delivery: Delivery) -> None:
        if delivery.path is not self._tls_server:
            self._before_tls_answer += 1
            # Once the client has hung up, the server's doing so says nothing.
            has_left = isinstance(delivery, FlowEvent)
            if self._before_tls_answer < _MAX_BEFORE_TLS_ANSWER and not has_left:
                return
        elif self._services.failures.check_tls_answer(delivery):
            if not self._decryption:
                self._services.secrets.problems -= Counter([NO_KEYS])
            self._path.encrypted = self._path.reverse.encrypted = False
            self._decryption = None
        self._tls_server = None
        if not self._decryption:
            self._ignore()

    def _read_plain(self, delivery: Delivery) -> Iterable[Message]:
        if self.dissector is None:
            is_unreadable = self._tls_server and not self._decryption
            return () if delivery.path.ignored or is_unreadable else self._detect(delivery)
        stream = self._streams[delivery.path]
        if isinstance(delivery, Payload):
            return self._add(stream, self.dissector, delivery)
        if isinstance(delivery, Hole):
            return self._hole(self.dissector, stream, delivery)
        return self._event(delivery)

    def _hole(self, dissector: StreamDissector, stream: Stream, hole: Hole) -> Iterator[Message]:
        yield from self._dissect(stream, lambda unread: dissector.hole(unread, hole.size))
        stream.skip_hole(hole.size)
        event_type = SnapLengthHole if hole.is_cut else FlowEvent
        self._services.emit_event(event_type.at(hole.near, FlowEventKind.HOLE))

    def _event(self, event: FlowEvent) -> Iterator[Message]:
        if event.kind is FlowEventKind.FINISHED:
            yield from self._close(event.path)
        self._services.emit_event(event)

    def _close(self, path: Path) -> Iterator[Message]:
        # Bytes can still come after a reset, so a direction may have to be closed again.
        if self.dissector and (path not in self._closed or self._streams[path]):
            self._closed.add(path)
            yield from self._dissect(self._streams[path], self.dissector.close)

    def _dissect(
        self, stream: Stream, step: Callable[[Stream], Iterable[Message]]
    ) -> Iterator[Message]:
        """Run one of the dissector's methods. An exception in it costs one message."""
        while True:
            offset = stream.offset
            try:
                for message in step(stream):
                    offset = stream.offset
                    yield message
                return
            except Exception as error:
                # If the dissector had taken the message, the stream is still at a boundary.
                lost = stream.last_taken if stream.offset > offset else None
                if lost is None and not stream:
                    self._services.faults.record(stream.path.protocol, error)
                    return
                yield self._services.faults.message(lost or stream.take(len(stream)), error)
                if not stream:
                    return

    def _detect(self, delivery: Delivery) -> Iterable[Message]:
        path, backlog, detector = delivery.path, self._backlog, self._services.detector
        backlog.add(delivery)
        if not isinstance(delivery, Payload) or self._skips_detection(delivery):
            return ()
        recent = backlog.recent[path]
        if len(self.first_bytes) < HELLO_SIZE:
            self.first_bytes = bytes(recent[:8])
        if not self._decryption and path not in backlog.broken and is_client_hello(recent):
            return self._start_tls(path)
        if protocol := detector.forced(path):
            return self._claim(protocol)
        from_start = frozenset(
            p
            for p, stream in self._streams.items()
            if stream.from_start and p not in backlog.broken
        )
        sample = recent if path in from_start else recent[-len(delivery.data) - _SIGNATURE_SIZE :]
        evidence = partial(Evidence, streams=backlog.recent, from_start=from_start)
        if protocol := detector.decide(path, bytes(sample), self._candidates, evidence):
            return self._claim(protocol)
        request = None if self._is_refused else backlog.recent.get(path.reverse)
        if request and (status := refusal_status(request, recent)):
            self._is_refused = True
            self._services.failures.upgrade_refused(delivery, status)
        is_foreign = path in from_start and len(recent) >= _SIGNATURE_SIZE and not self._candidates
        # The signature may also have been in bytes of the other side that the capture lacks.
        if is_foreign and (path.reverse not in self._has_sent or path.reverse in from_start):
            self._ignore()
        return ()

    def _skips_detection(self, payload: Payload) -> bool:
        """Whether to buffer this payload without an attempt at detection, to save time."""
        if self._candidates:
            count = self._undecided_segments = self._undecided_segments + 1
            if count < self._next_attempt:
                return True
            self._next_attempt = count + max(count - _ATTEMPTS_BEFORE_BACKOFF, 0) // 4
            return False
        if len(payload.data) < _BULK_SIZE:
            return False
        count = self._bulk_segments = self._bulk_segments + 1
        return count > _BULK_SAMPLED_AFTER and count % _BULK_SAMPLE_EVERY > 0

    def _start_tls(self, client: Path) -> Iterator[Message]:
        client.encrypted = client.reverse.encrypted = True
        client.needs_history = client.reverse.needs_history = True
        held, self._backlog, self._candidates = self._backlog, Backlog(), []
        if client.reverse not in self._has_sent:
            self._tls_server = client.reverse
        if secrets := self._services.secrets:
            from sokudiss.transport.tls.connection import TlsConnection

            self._decryption = TlsConnection(client, secrets)
            yield from self._read(held.deliveries)
            return
        secrets.problems[NO_KEYS] += 1
        if not self._tls_server:
            self._ignore()

    def _claim(self, protocol: Protocol) -> Iterator[Message]:
        self.dissector = self._services.detector.claim(protocol, self._path)
        held, self._backlog = self._backlog, Backlog()
        for path, stream in self._streams.items():
            stream.offset = held.dropped[path]
        for delivery in held.deliveries:
            yield from self._read_plain(delivery)

    def _ignore(self) -> None:
        self._path.ignored = self._path.reverse.ignored = True
        self._backlog = Backlog()
