"""A place in the capture, and a stretch of it."""

from typing import NamedTuple, Protocol, TypeVar

from sokudiss.limits import SECOND, limit
from sokudiss.sessions.read_only import ReadOnly

KEPT = limit(
    600 * SECOND, "ns", "Sessions", "A link's losses, lags and gaps", "they are only in the totals"
)


class Moment(Protocol):
    """A message, a payload, a flow event or a Mark."""

    @property
    def frame(self) -> int: ...

    @property
    def time(self) -> int: ...


class Mark(NamedTuple):
    """A moment to keep, without the bytes that a message holds on to."""

    frame: int
    time: int


NEVER = Mark(0, 0)
ALL_TIME = range(-1 << 127, 1 << 127)


def mark(moment: Moment) -> Mark:
    # The named tuple's own constructor takes twice as long.
    return tuple.__new__(Mark, (moment.frame, moment.time))


class Span(ReadOnly):
    """A stretch of the capture, from one frame to another."""

    start: Mark
    end: Mark

    @property
    def length(self) -> int:
        return self.end.time - self.start.time

    def overlap(self, other: "Span") -> int:
        """The time that the two share. If none, minus the time between them."""
        return min(self.end.time, other.end.time) - max(self.start.time, other.start.time)

    def covers(self, other: "Span") -> bool:
        """Whether it takes in most of the other."""
        return 2 * self.overlap(other) > other.length

    def holds(self, time: int, slack: int = 0) -> bool:
        return self.start.time - slack <= time <= self.end.time + slack


_AnySpan = TypeVar("_AnySpan", bound=Span)


def keep_recent(spans: list[_AnySpan], span: _AnySpan) -> None:
    """Append the span, and drop those that the diagnosis has long been done with."""
    spans.append(span)
    while abs(span.end.time - spans[0].end.time) > KEPT:
        del spans[0]
