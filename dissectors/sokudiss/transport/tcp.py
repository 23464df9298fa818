"""TCP reassembly for one direction: each byte once and in order, and holes announced."""

from heapq import heappop, heappush
from typing import NamedTuple

from sokudiss.limits import MIB, MILLISECOND, SECOND, limit
from sokudiss.transport.path import FIN, SYN, FlowEvent, Happening, Payload, Segment

_A_HOLE = "the gap is announced as a hole"
_MAX_HELD = limit(16 * MIB, "bytes", "TCP", "Segments held behind a gap, each way", _A_HOLE)
_WAIT_ACKNOWLEDGED = limit(
    250 * MILLISECOND, "ns", "TCP", "Wait for bytes that the peer has acknowledged", _A_HOLE
)
_WAIT_ONE_WAY = limit(5 * SECOND, "ns", "TCP", "Wait for a gap when no ACKs are seen", _A_HOLE)
_WAIT = limit(120 * SECOND, "ns", "TCP", "Wait for a gap that the peer also lacks", _A_HOLE)
_WINDOW = limit(
    64 * MIB,
    "bytes",
    "TCP",
    "Jump in sequence numbers",
    "the segment is ignored; several in a row start a new connection",
)
_OVERHEAD = 512
_SETTLE = 50 * MILLISECOND
# Wireshark's line between a segment that was overtaken and one that was sent again.
_OVERTAKEN = 3 * MILLISECOND


class Hole(NamedTuple):
    size: int
    near: Payload
    """A packet beside the hole, for its frame number and time."""


Delivery = Payload | Hole | FlowEvent


class Reassembler:
    def __init__(self) -> None:
        self.origin: int | None = None
        """The sequence number of stream offset 0."""
        self.saw_syn = False
        self.next = 0
        self.held_bytes = 0
        self._held: list[tuple[int, int, Segment]] = []
        self._settled = False
        self._waiting_since = 0
        self._acknowledged: int | None = None
        self._acknowledged_gap_at: int | None = None
        self._finished = False

    def offset(self, sequence: int) -> int:
        """The stream offset nearest to where we are, so that sequence numbers can wrap."""
        assert self.origin is not None
        return self.next + (sequence - self.origin - self.next + (1 << 31)) % (1 << 32) - (1 << 31)

    def is_stray(self, segment: Segment) -> bool:
        return self.origin is not None and abs(self.offset(segment.sequence) - self.next) > _WINDOW

    def add(self, segment: Segment) -> list[Delivery]:
        sequence = segment.sequence
        if segment.flags & SYN:
            sequence += 1
            if self.origin is None:
                self.origin, self.saw_syn, self._settled = sequence, True, True
        size = len(segment.data) + segment.missing
        if not size and not segment.flags & FIN:
            return []
        if self.origin is None:
            self.origin = sequence
        start = self.offset(sequence)
        deliveries: list[Delivery] = []
        if start > self.next or not self._settled:
            self._hold(start, segment)
            while self.held_bytes > _MAX_HELD:
                deliveries += self._skip_gap()
            return deliveries
        # A keep-alive repeats the last byte.
        if size and start < self.next and (size, start) != (1, self.next - 1):
            deliveries.append(_event(Happening.RESENT, segment))
        elif size and self._held and start == self.next:
            late = segment.time - self._held[0][2].time > _OVERTAKEN
            deliveries.append(_event(Happening.RESENT if late else Happening.REORDERED, segment))
        self._deliver(start, segment, deliveries)
        if self._held and start + size >= self.next:
            self._release(deliveries, segment.time)
        return deliveries

    def acknowledge(self, number: int, time: int) -> list[Delivery]:
        """Take note of the peer's ACK."""
        if self.origin is None:
            return []
        deliveries = [] if self._settled else self._skip_gap()
        self._acknowledged = self.offset(number)
        if self._held and self._acknowledged > self.next and self._acknowledged_gap_at is None:
            self._acknowledged_gap_at = time
        return deliveries

    def expire(self, now: int) -> list[Delivery]:
        """Give up on gaps that have had their time."""
        deliveries: list[Delivery] = []
        while self._held and self._overdue(now):
            deliveries += self._skip_gap()
        return deliveries

    def flush(self) -> list[Delivery]:
        deliveries: list[Delivery] = []
        while self._held:
            deliveries += self._skip_gap()
        return deliveries

    def _overdue(self, now: int) -> bool:
        waited = now - self._waiting_since
        if not self._settled:
            return waited > _SETTLE
        if self._acknowledged_gap_at is not None:
            # Not at once: a capture can record an ACK ahead of the bytes it covers.
            return now - self._acknowledged_gap_at > _WAIT_ACKNOWLEDGED
        return waited > (_WAIT_ONE_WAY if self._acknowledged is None else _WAIT)

    def _hold(self, start: int, segment: Segment) -> None:
        if not self._held:
            self._waiting_since = segment.time
        heappush(self._held, (start, segment.frame, segment))
        self.held_bytes += len(segment.data) + _OVERHEAD

    def _skip_gap(self) -> list[Delivery]:
        start, _, segment = self._held[0]
        deliveries: list[Delivery] = []
        if not self._settled:
            # Without a SYN, the stream starts at the lowest of the first few segments.
            assert self.origin is not None
            self.origin += start
            self._held = [(offset - start, *rest) for offset, *rest in self._held]  # type: ignore[misc]
            self._settled = True
        else:
            deliveries.append(Hole(start - self.next, segment))
            self.next = start
        self._release(deliveries, segment.time)
        return deliveries

    def _release(self, deliveries: list[Delivery], time: int) -> None:
        while self._held and self._held[0][0] <= self.next:
            start, _, segment = heappop(self._held)
            self.held_bytes -= len(segment.data) + _OVERHEAD
            self._deliver(start, segment, deliveries)
        self._waiting_since = max(time, self._held[0][2].time) if self._held else time
        still_acknowledged = self._held and (self._acknowledged or 0) > self.next
        self._acknowledged_gap_at = self._waiting_since if still_acknowledged else None

    def _deliver(self, start: int, segment: Segment, deliveries: list[Delivery]) -> None:
        kept_end = start + len(segment.data)
        if kept_end > self.next:
            fresh = segment if start == self.next else segment.slice(self.next - start)
            fresh.start = self.next
            deliveries.append(fresh)
            self.next = kept_end
        if (end := kept_end + segment.missing) > self.next:
            deliveries.append(Hole(end - self.next, segment))
            self.next = end
        if segment.flags & FIN and not self._finished and end == self.next:
            self._finished = True
            deliveries.append(_event(Happening.FINISHED, segment))


def _event(kind: Happening, segment: Segment) -> FlowEvent:
    return FlowEvent(kind, segment.path, segment.frame, segment.time)
