"""One TCP connection as a state machine: segments in; ordered bytes, holes and events out."""

from collections.abc import Sequence
from typing import NamedTuple

from sokudiss.limits import MILLISECOND
from sokudiss.transport.path import ACK, FIN, RST, SYN, FlowEvent, FlowEventKind, Path, Segment
from sokudiss.transport.tcp.opening import SYN_TIMEOUT, SYN_TIMEOUT_AT_END, Membership
from sokudiss.transport.tcp.reassembly import Delivery, Reassembler

_CONTROL_FLAGS = FIN | SYN | RST | ACK
_THIS = Membership.THIS
_MAX_STRAYS = 4
_MIN_RETRANSMISSION_TIMEOUT = 200 * MILLISECOND
# Bytes that were in flight when one side reset the connection still pass the capture point.
_RESET_LINGER = 250 * MILLISECOND


class StreamStart(NamedTuple):
    """The start of a direction whose SYN was captured, so offset 0 is its first byte."""

    path: Path


class StreamEnd(NamedTuple):
    """The end of a direction: it was reset, or the flow is being closed."""

    path: Path


StreamItem = Delivery | StreamStart | StreamEnd


class TcpConnection:
    __slots__ = (
        "_first", "_is_reset_reported", "_lingering_reset", "_path", "_second", "_sides",
        "_unanswered_syn", "_was_reset", "strays",
    )  # fmt: skip

    def __init__(self, path: Path) -> None:
        self.strays: tuple[Segment, ...] = ()
        """The current run of stray segments. If a new connection follows, they are its first."""
        self._sides = {path: Reassembler(), path.reverse: Reassembler()}
        self._path = path
        self._first, self._second = self._sides.values()
        self._unanswered_syn: FlowEvent | None = None
        self._lingering_reset: FlowEvent | None = None
        self._was_reset = self._is_reset_reported = False

    @property
    def held_bytes(self) -> int:
        return self._first.held_bytes + self._second.held_bytes

    @property
    def has_timers(self) -> bool:
        """Whether `expire` needs to be called as time passes."""
        return bool(self._unanswered_syn or self._lingering_reset or self.held_bytes)

    @property
    def nothing_due_until(self) -> int:
        """The time until which `expire` has nothing to do, unless another segment comes."""
        syn, holds = self._unanswered_syn, self.held_bytes or self._lingering_reset
        return syn.time + SYN_TIMEOUT if syn and not holds else 0

    @property
    def is_closed(self) -> bool:
        return self._was_reset or (self._first.is_finished and self._second.is_finished)

    @property
    def is_closing(self) -> bool:
        """Whether either side has sent FIN or RST."""
        return self._was_reset or self._first.is_finished or self._second.is_finished

    def add_if_next(self, segment: Segment) -> bool:
        """The fast path of `classify` and `add`, for a segment that is simply the next one.

        If this returns True, the caller delivers the segment as it is.
        """
        if segment.path is self._path:
            side, other = self._first, self._second
        else:
            side, other = self._second, self._first
        if (
            segment.sequence != side.expected
            or segment.flags & _CONTROL_FLAGS != ACK
            or other.held_bytes
            or segment.missing
            or self._unanswered_syn
            or self.strays
        ):
            return False
        other.acknowledgement = segment
        if segment.data:
            side.advance(segment)
        return True

    def classify(self, segment: Segment) -> Membership:
        """Which connection it belongs to. Ask once if `add_if_next` refused; if THIS, `add` it."""
        side, flags = self._sides[segment.path], segment.flags
        if flags & SYN:
            self.strays = ()
            return Membership.NEXT if self._is_new_syn(segment, side) else _THIS
        if segment.sequence == side.expected or not side.is_stray(segment):
            if self.strays and not flags & RST:
                self.strays = ()
            return _THIS
        if len(self.strays) >= _MAX_STRAYS:
            return Membership.NEXT
        if flags & RST:
            return _THIS
        if flags & ACK:
            self._unanswered_syn = None
        self.strays += (segment,)
        return Membership.STRAY

    def add(self, segment: Segment) -> Sequence[StreamItem]:
        """What the segment makes deliverable, in either direction."""
        side = self._sides[segment.path]
        other = self._second if side is self._first else self._first
        flags = segment.flags
        items = self._follow_handshake(segment) if flags & SYN or self._unanswered_syn else []
        if flags & RST:
            return items + self._reset(segment, side)
        if flags & ACK:
            items += other.acknowledge(segment)
        if flags & SYN:
            items.append(StreamStart(segment.path))
        items += side.add(segment)
        return items

    def add_icmp_error(self, error: FlowEvent) -> list[StreamItem]:
        """The failure to connect, if the error answers the SYN."""
        if not self._unanswered_syn or error.path is not self._unanswered_syn.path:
            return []
        is_refusal = error.kind is FlowEventKind.PORT_CLOSED
        kind = FlowEventKind.REFUSED if is_refusal else FlowEventKind.UNANSWERED
        return self._fail_to_open(error._replace(kind=kind))

    def expire(self, now: int) -> list[StreamItem]:
        """Give up on whatever has timed out: the handshake, bytes behind a reset, gaps."""
        items: list[StreamItem] = []
        if self._unanswered_syn and now - self._unanswered_syn.time > SYN_TIMEOUT:
            items += self._fail_to_open(self._unanswered_syn)
        if self._lingering_reset and abs(now - self._lingering_reset.time) > _RESET_LINGER:
            items += self.close(now)
        for path, side in self._sides.items():
            # No more segments come on an ignored path, so its gaps will never be filled.
            items += side.flush() if path.ignored else side.expire(now)
        return items

    def close(self, now: int) -> list[StreamItem]:
        """Deliver everything that is still held, and end both directions."""
        items: list[StreamItem] = []
        if syn := self._unanswered_syn:
            was_resent = syn.path.last_time - syn.time > _MIN_RETRANSMISSION_TIMEOUT
            if was_resent or now - syn.time > SYN_TIMEOUT_AT_END:
                items += self._fail_to_open(syn)
        for side in self._sides.values():
            items += side.flush()
        items += [*map(StreamEnd, self._sides), *self._report_reset()]
        self._lingering_reset = None
        return items

    def _is_new_syn(self, syn: Segment, side: Reassembler) -> bool:
        if not side.begins_with(syn):
            return True
        if syn.flags & ACK:
            return False
        # The same initial sequence number opens a new connection only if the old one is over.
        other = self._sides[syn.path.reverse]
        is_over = self._was_reset or side.is_finished or other.is_finished or syn.path.ignored
        return is_over or (side.origin is None and other.next > 0)

    def _follow_handshake(self, segment: Segment) -> list[StreamItem]:
        path, syn = segment.path, self._unanswered_syn
        if segment.flags & SYN and path.opened is None:
            path.opened, path.reverse.opened = not segment.flags & ACK, bool(segment.flags & ACK)
            if path.opened and self._sides[path].origin is None:
                self._unanswered_syn = FlowEvent.at(segment, FlowEventKind.UNANSWERED)
        elif syn and segment.flags & RST and path is not syn.path:
            refusal = FlowEvent(FlowEventKind.REFUSED, syn.path, segment.frame, segment.time)
            return self._fail_to_open(refusal)
        elif segment.flags & ACK:
            if syn and segment.flags & SYN:
                path.handshake_time = path.reverse.handshake_time = segment.time - syn.time
            self._unanswered_syn = None
        return []

    def _fail_to_open(self, event: FlowEvent) -> list[StreamItem]:
        self._unanswered_syn = None
        return [event]

    def _reset(self, segment: Segment, side: Reassembler) -> list[StreamItem]:
        if self.is_closed:
            return []
        self._was_reset = True
        self._lingering_reset = FlowEvent.at(segment, FlowEventKind.RESET)
        if side.lacks_bytes_before(segment):
            # The RST overtook data. `close` reports it after that data, or after its hole.
            return []
        return [StreamEnd(segment.path), *self._report_reset()]

    def _report_reset(self) -> list[StreamItem]:
        if not self._lingering_reset or self._is_reset_reported:
            return []
        self._is_reset_reported = True
        return [self._lingering_reset]
