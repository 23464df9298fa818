"""The life of a TCP connection: its opening, its two reassembled directions, and its end."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from sokudiss.dissection.message import Message
from sokudiss.limits import MILLISECOND, SECOND
from sokudiss.pipeline.services import Services
from sokudiss.pipeline.stream_reader import StreamReader
from sokudiss.transport.path import ACK, FIN, RST, SYN, FlowEvent, FlowEventKind, Path, Segment
from sokudiss.transport.tcp import Reassembler

if TYPE_CHECKING:
    from sokudiss.dissection.dissector import StreamDissector

_CONTROL = FIN | SYN | RST | ACK
_STRAYS_FOR_A_NEW_CONNECTION = 4
_SYN_PATIENCE, _FIRST_RESEND = 2 * SECOND, 200 * MILLISECOND
# Bytes that were under way when one side reset the connection still pass the capture point.
_LINGER = 250 * MILLISECOND


class Connection:
    def __init__(self, path: Path, services: Services) -> None:
        path.conversation = path.reverse.conversation = self
        self.strays: list[Segment] = []
        """The latest segments, if none of them fitted. They may be those of a new connection."""
        self._announce = services.announce
        self._sides = {path: Reassembler(), path.reverse: Reassembler()}
        self._first, self._second = self._sides.values()
        self._reader = StreamReader(path, self._sides, services)
        self._unanswered: FlowEvent | None = None
        self._lingering: FlowEvent | None = None
        self._was_reset = self._is_reset_told = False

    @property
    def dissector(self) -> StreamDissector | None:
        return self._reader.dissector

    @property
    def first_bytes(self) -> bytes:
        return self._reader.first_bytes

    @property
    def held_bytes(self) -> int:
        return self._first.held_bytes + self._second.held_bytes + self._reader.held_bytes

    @property
    def is_waiting(self) -> bool:
        """Whether `expire` has anything to time."""
        return bool(
            self._first.held_bytes or self._second.held_bytes or self._unanswered or self._lingering
        )

    @property
    def is_closed(self) -> bool:
        return self._was_reset or (self._first.is_finished and self._second.is_finished)

    def is_replaced_by(self, segment: Segment) -> bool:
        """Whether the segment belongs to a new connection on the same ports, as `strays` do."""
        path = segment.path
        if not segment.flags & SYN:
            is_one_more = len(self.strays) >= _STRAYS_FOR_A_NEW_CONNECTION
            return is_one_more and self._sides[path].is_stray(segment)
        self.strays = []
        side, other = self._sides[path], self._sides[path.reverse]
        if not side.begins_with(segment):
            return True
        if segment.flags & ACK:
            return False
        # The same first number again is a new connection only if the old one is over.
        is_over = self._was_reset or side.is_finished or other.is_finished or path.ignored
        return is_over or (side.origin is None and other.next > 0)

    def deliver(self, segment: Segment) -> Iterable[Message]:
        side = self._sides[segment.path]
        other = self._second if side is self._first else self._first
        # Nearly every segment is simply the next one.
        if (
            segment.sequence != side.expected
            or segment.flags & _CONTROL != ACK
            or other.held_bytes
            or segment.missing
            or self.strays
            or self._unanswered
        ):
            return self._deliver_any(segment, side, other)
        other.acknowledgement = segment
        if not segment.data:
            return ()
        side.advance(segment)
        return self._reader.read(segment.path, segment)

    def rejected(self, event: FlowEvent) -> None:
        """ICMP has answered one of the connection's segments."""
        if self._unanswered and event.path is self._unanswered.path:
            is_refusal = event.kind is FlowEventKind.PORT_CLOSED
            self._fail(
                event._replace(
                    kind=FlowEventKind.REFUSED if is_refusal else FlowEventKind.UNANSWERED
                )
            )

    def expire(self, now: int) -> Iterator[Message]:
        if self._unanswered and now - self._unanswered.time > 2 * _SYN_PATIENCE:
            self._fail(self._unanswered)
        if self._lingering and abs(now - self._lingering.time) > _LINGER:
            yield from self.close(now)
        for path, side in self._sides.items():
            yield from self._reader.read_all(path, side.expire(now))

    def close(self, now: int) -> Iterator[Message]:
        # A SYN that was sent again has already timed out once.
        if (syn := self._unanswered) and (
            now - syn.time > _SYN_PATIENCE or syn.path.last_time - syn.time > _FIRST_RESEND
        ):
            self._fail(syn)
        for path, side in self._sides.items():
            yield from self._reader.read_all(path, side.flush())
        for path in self._sides:
            yield from self._reader.close(path)
        yield from self._tell_reset()
        self._lingering = None

    def _deliver_any(
        self, segment: Segment, side: Reassembler, other: Reassembler
    ) -> Iterator[Message]:
        path, flags = segment.path, segment.flags
        if flags & (SYN | RST) or self._unanswered:
            self._handshake(segment)
        if flags & RST:
            yield from self._reset(segment, side)
        elif side.is_stray(segment):
            self.strays = [*self.strays[-_STRAYS_FOR_A_NEW_CONNECTION:], segment]
        else:
            self.strays = []
            if flags & ACK:
                yield from self._reader.read_all(path.reverse, other.acknowledge(segment))
            yield from self._reader.read_all(path, side.add(segment))

    def _handshake(self, segment: Segment) -> None:
        path, waiting = segment.path, self._unanswered
        if segment.flags & SYN and path.opened is None:
            path.opened, path.reverse.opened = not segment.flags & ACK, bool(segment.flags & ACK)
            if path.opened and self._sides[path].origin is None:
                self._unanswered = FlowEvent(
                    FlowEventKind.UNANSWERED, path, segment.frame, segment.time
                )
        elif waiting and segment.flags & RST and path is not waiting.path:
            self._fail(FlowEvent(FlowEventKind.REFUSED, waiting.path, segment.frame, segment.time))
        elif segment.flags & ACK:
            self._unanswered = None

    def _fail(self, event: FlowEvent) -> None:
        self._unanswered = None
        self._announce(event)

    def _reset(self, segment: Segment, side: Reassembler) -> Iterator[Message]:
        if self.is_closed:
            return
        self._was_reset = True
        self._lingering = FlowEvent(FlowEventKind.RESET, segment.path, segment.frame, segment.time)
        # Otherwise it is told after the sender's last bytes, or after the hole that they left.
        if not side.lacks_bytes_before(segment):
            yield from self._reader.close(segment.path)
            yield from self._tell_reset()

    def _tell_reset(self) -> Iterator[Message]:
        if self._lingering and not self._is_reset_told:
            self._is_reset_told = True
            yield from self._reader.read(self._lingering.path, self._lingering)
