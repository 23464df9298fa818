"""A route as probes saw it: its hops, and what became of each probe. Times are in nanoseconds."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

LOST = -1
"""In place of the round trip of a probe that got no answer."""


class Slot(NamedTuple):
    """The probes of a short stretch of time."""

    start: int
    sent: int
    lost: int
    worst: int | None


class Samples(NamedTuple):
    """One kind of probe to one hop. A router may answer echoes freely and ration its errors."""

    sent: Sequence[int]
    round_trips: Sequence[int]

    def between(self, start: int, end: int) -> "Samples":
        first, last = bisect_left(self.sent, start), bisect_left(self.sent, end)
        return Samples(self.sent[first:last], self.round_trips[first:last])

    def slots(self, starts: range) -> Iterator[Slot]:
        for start in starts:
            part = self.between(start, start + starts.step)
            lost = part.round_trips.count(LOST)
            yield Slot(start, len(part.sent), lost, max(part.answered, default=None))

    @property
    def answered(self) -> list[int]:
        return [each for each in self.round_trips if each != LOST]


class Hop(NamedTuple):
    number: int
    """The TTL that reaches it. If it was only pinged, that is told by its answers' TTL."""
    address: str | None = None
    """None if it never answered."""
    samples: tuple[Samples, ...] = ()
    fastest: int | None = None
    """Its shortest round trip in all of the capture."""

    @property
    def best_answered(self) -> Samples:
        """The samples that its figures are of."""
        return max(self.samples, key=lambda each: len(each.answered), default=Samples((), ()))

    @property
    def latest(self) -> int | None:
        return next(reversed(self.best_answered.answered), None)

    @property
    def median(self) -> int | None:
        from statistics import median_low

        return median_low(answered) if (answered := self.best_answered.answered) else None

    @property
    def worst(self) -> int | None:
        return max(self.best_answered.answered, default=None)

    @property
    def loss(self) -> float | None:
        """The share of its probes that got no answer. None if it never answered."""
        trips = self.best_answered.round_trips
        return trips.count(LOST) / len(trips) if trips and self.address else None


class Route(NamedTuple):
    source: str
    target: str
    hops: tuple[Hop, ...]
    """Every hop from the first to the last that answered."""
    routers_back: int | None = None
    """How many routers the target's answers passed. None unless it is the last of `hops`."""

    @property
    def is_probed(self) -> bool:
        return any(each.sent for hop in self.hops for each in hop.samples)

    def with_samples(self, change: Callable[[Samples], Samples]) -> "Route":
        hops = (hop._replace(samples=tuple(map(change, hop.samples))) for hop in self.hops)
        return self._replace(hops=tuple(hops))


def with_pings_folded(routes: Iterable[Route]) -> list[Route]:
    """The routes to show: one that only ends at a hop of another is added to that hop."""
    shown: list[Route] = []
    by_ends: dict[tuple[str, str | None], list[tuple[int, int]]] = defaultdict(list)
    """By a source and a hop's address, the indexes of each shown route and of that hop in it."""
    for route in sorted(routes, key=lambda each: -len(each.hops)):
        places = by_ends[route.source, route.target] if route.routers_back is not None else []
        for index, at in places:
            hops, end = list(shown[index].hops), route.hops[-1]
            hops[at] = hops[at]._replace(samples=hops[at].samples + end.samples)
            shown[index] = shown[index]._replace(hops=tuple(hops))
        if not places:
            for at, hop in enumerate(route.hops):
                by_ends[route.source, hop.address].append((len(shown), at))
            shown.append(route)
    return shown
