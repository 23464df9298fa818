"""Measurements over time, in bounded memory."""

from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from itertools import accumulate
from math import exp, log1p
from typing import TypeVar

from sokudiss.limits import SECOND, limit

MAX_POINTS = limit(240, "points", "Sessions", "A series over time", "neighbours are merged")
_BINNED_AT_ONCE = 64
Point = tuple[float, float]
_Number = TypeVar("_Number", int, float)


def median_low(values: Iterable[_Number]) -> _Number:
    """The lower median. Importing `statistics` for it would add 1% to a short run."""
    ordered = sorted(values)
    return ordered[(len(ordered) - 1) // 2]


class Series:
    """Amounts in time slots that double in width as time goes on."""

    __slots__ = ("_slots", "width")

    def __init__(self, width: int = SECOND) -> None:
        self.width = width
        self._slots: dict[int, list[float]] = {}

    def __bool__(self) -> bool:
        return bool(self._slots)

    def add(self, time: int, amount: float, weight: float = 1, peak: float = 0) -> None:
        if slot := self._slots.get(index := time // self.width):
            slot[0] += amount
            slot[1] += weight
            if peak > slot[2]:
                slot[2] = peak
            return
        self._slots[index] = [amount, weight, peak]
        if len(self._slots) > MAX_POINTS:
            narrow, self._slots, width = self._slots, {}, self.width
            self.width *= 2
            for index, slot in narrow.items():
                self.add(index * width, *slot)

    def peaks(self, scale: float = 1) -> list[Point]:
        """The middle of each slot, and the highest `peak` that it was given."""
        slots = sorted(self._slots.items())
        return [((index + 0.5) * self.width, scale * peak) for index, (_, _, peak) in slots]

    def means(self, scale: float = 1) -> list[Point]:
        """The middle of each slot in nanoseconds, and its amount divided by its weight."""
        return [
            ((index + 0.5) * self.width, scale * amount / weight)
            for index, (amount, weight, _) in sorted(self._slots.items())
            if weight
        ]

    def rates(self, per: int = SECOND) -> list[Point]:
        """The middle of each slot, and its amount for every `per` nanoseconds."""
        return [
            ((index + 0.5) * self.width, amount * per / self.width)
            for index, (amount, _, _) in sorted(self._slots.items())
        ]


class Track:
    """Points in order, of which every second one is dropped whenever there are too many."""

    def __init__(self) -> None:
        self.points: list[Point] = []
        self._stride = 1
        self._seen = 0

    def add(self, x: float, y: float) -> None:
        if self._seen % self._stride == 0:
            self.points.append((x, y))
            if len(self.points) > 4 * MAX_POINTS:
                self.points = self.points[::2]
                self._stride *= 2
        self._seen += 1


class Distribution:
    """Quantiles to within 1%, from a histogram on a logarithmic scale."""

    __slots__ = ("_bins", "_cumulative", "_unbinned", "count", "largest")

    def __init__(self) -> None:
        self._bins: Counter[int] = Counter()
        self._unbinned = array("d")
        self.count = 0
        self.largest = 0
        self._cumulative: tuple[list[int], list[int]] | None = None

    def extend(self, values: list[int]) -> None:
        """Add values that are in rising order."""
        self._unbinned.fromlist(values)  # type: ignore[arg-type]
        self._cumulative = None
        self.count += len(values)
        if values[-1] > self.largest:
            self.largest = values[-1]
        if len(self._unbinned) >= _BINNED_AT_ONCE:
            self._bin()

    def _bin(self) -> None:
        self._bins.update([round(100 * log1p(value)) for value in self._unbinned])
        del self._unbinned[:]

    def quantile(self, share: float) -> float:
        if not self._cumulative:
            self._bin()
            bins = sorted(self._bins)
            self._cumulative = bins, list(accumulate(map(self._bins.__getitem__, bins)))
        bins, counts = self._cumulative
        place = bisect_left(counts, share * self.count)
        return min(exp(bins[place] / 100) - 1, self.largest) if place < len(bins) else self.largest
