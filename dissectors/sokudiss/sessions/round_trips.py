"""Round trips over time, and the stretches in which they were high."""

from dataclasses import dataclass
from itertools import takewhile
from typing import Any, TypeVar

from sokudiss.limits import MILLISECOND, SECOND, limit
from sokudiss.sessions.moment import Mark, Moment, Span, mark
from sokudiss.sessions.series import Distribution, Series
from sokudiss.text import duration

MAX_EPISODES = limit(
    500, "of each", "Sessions", "Lags, stalls and silences kept for one link", "the shortest go"
)
_LAG_MARGIN = 50 * MILLISECOND
_SHORTEST_LAG = 2 * SECOND
_MAX_SAMPLES, _OPENING_SECONDS = 1024, 60
_Episode = TypeVar("_Episode", bound=Span)


@dataclass(eq=False)
class Lag(Span):
    """Two seconds or more of round trips above the link's best by half, and by 50 ms."""

    usual: int
    level: int
    """The highest median of a second."""
    worst: int

    def __str__(self) -> str:
        rise = f"from {duration(self.usual)} to {duration(self.worst)}"
        return f"rose {rise} for about {duration(self.length)}"


def milliseconds(nanoseconds: float | None) -> float | None:
    return None if nanoseconds is None else round(nanoseconds / MILLISECOND, 3)


def _is_high(round_trip: int, usual: int) -> bool:
    return round_trip > usual + max(_LAG_MARGIN, usual // 2)


def append_bounded(episodes: list[_Episode], episode: _Episode) -> None:
    """If the list is then too long, its shorter half is dropped."""
    episodes.append(episode)
    if len(episodes) > MAX_EPISODES:
        longest = set(sorted(episodes, key=lambda each: -each.length)[: MAX_EPISODES // 2])
        episodes[:] = [each for each in episodes if each in longest]


class RoundTrips(Distribution):
    """Each is timed from the capture point to the peer that answers, and back."""

    def __init__(self) -> None:
        super().__init__()
        self.series = Series()
        self._lags: list[Lag] = []
        self._lag: Lag | None = None
        self._opening: list[Lag] = []
        self._samples: list[int] = []
        self._first = Mark(0, 0)
        self._latest: Moment = self._first
        self._second_end = self._jitter_total = self._high_for = 0
        self._last_sample: int | None = None
        self._best: int | None = None

    def add(self, at: Moment, nanoseconds: int) -> None:
        time = at.time
        if not self._first.time <= time < self._second_end or len(self._samples) >= _MAX_SAMPLES:
            self.flush()
            self._first, self._second_end = mark(at), time - time % SECOND + SECOND
        if nanoseconds >= 0:
            self._samples.append(nanoseconds)
            self._latest = at

    def flush(self) -> None:
        """Take the samples of the current second into the figures."""
        if not (samples := self._samples):
            return
        self._samples = []
        self.extend(samples)
        before = samples[0] if self._last_sample is None else self._last_sample
        for sample in samples:
            self._jitter_total += abs(sample - before)
            before = sample
        self._last_sample = before
        samples.sort()
        self.series.add(self._first.time, sum(samples), len(samples), samples[-1])
        self._watch_lag(samples[len(samples) // 2], samples[-1])

    @property
    def median(self) -> float:
        return self.quantile(0.5)

    @property
    def jitter(self) -> float | None:
        """The mean difference between one round trip and the next."""
        return self._jitter_total / (self.count - 1) if self.count > 1 else None

    @property
    def lags(self) -> list[Lag]:
        """Including one that is still going on."""
        is_long = self._lag and self._high_for >= _SHORTEST_LAG
        return [*self._lags, self._lag] if self._lag and is_long else self._lags

    @property
    def opening_lag(self) -> Lag | None:
        """A lag that was under way when the capture began, as lower round trips later show."""
        usual = round(self.median)
        high = list(takewhile(lambda second: _is_high(second.level, usual), self._opening))
        # A round trip is dated by its answer, so the first one began that much earlier.
        if not high or high[-1].end.time - high[0].start.time + high[0].level < _SHORTEST_LAG:
            return None
        level, worst = max(each.level for each in high), max(each.worst for each in high)
        return Lag(high[0].start, high[-1].end, usual, level, worst)

    def facts(self, plus: float = 0) -> dict[str, Any] | None:
        figures = {"median": self.median, "p95": self.quantile(0.95), "worst": self.largest}
        in_ms = {name: milliseconds(value + plus) for name, value in figures.items()}
        return {**in_ms, "samples": self.count} if self.count else None

    def _watch_lag(self, median: int, worst: int) -> None:
        if not median:
            # Only a clock that stands still gives that.
            return
        if self._best is None or median < self._best:
            self._best = median
        best = self._best
        if len(self._opening) < _OPENING_SECONDS:
            self._opening.append(Lag(self._first, mark(self._latest), best, median, worst))
        lag = self._lag
        if _is_high(median, best):
            lag = self._lag = lag or Lag(self._first, self._first, best, median, worst)
            lag.end = mark(self._latest)
            lag.level, lag.worst = max(lag.level, median), max(lag.worst, worst)
            self._high_for = (self._first.time // SECOND - lag.start.time // SECOND) * SECOND
        elif lag:
            if self._high_for >= _SHORTEST_LAG:
                append_bounded(self._lags, lag)
            self._lag = None
