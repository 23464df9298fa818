"""Round trips over time, and the stretches in which they were high."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import Any

from sokudiss.limits import MILLISECOND, SECOND
from sokudiss.sessions.evidence import Lag, Leg, TimedSecond, Timing
from sokudiss.sessions.moment import KEPT, Mark, Moment, keep_recent, mark
from sokudiss.sessions.series import Distribution, Series
from sokudiss.tolerances import FELT_ROUND_TRIP, LAG_MARGIN, LASTING, QUIET_SPELL

_MAX_SAMPLES, _COLUMNS = 1024, len(TimedSecond._fields)
_BASELINE, _MOST_KEPT = _COLUMNS * QUIET_SPELL // SECOND, _COLUMNS * KEPT // SECOND
_TIME, _MEDIAN, _TOO_LARGE = 1, 2, 1 << 63


def milliseconds(nanoseconds: float | None) -> float | None:
    return None if nanoseconds is None else round(nanoseconds / MILLISECOND, 3)


def timed_seconds(*columns: Iterable[int]) -> tuple[TimedSecond, ...]:
    """The seconds whose fields are these columns."""
    # The named tuple's own constructor takes twice as long.
    return tuple(map(partial(tuple.__new__, TimedSecond), zip(*columns, strict=True)))


def _is_high(round_trip: int, usual: int) -> bool:
    return round_trip > usual + max(LAG_MARGIN, usual // 2)


class RoundTrips(Distribution):
    """The times from the capture point to the peer that answers, and back."""

    __slots__ = (
        "_first", "_high_for", "_jitter_total", "_keeps_all", "_lag", "_last_sample", "_latest",
        "_least_median", "_samples", "_second_end", "_seconds", "ended_lags", "series",
    )  # fmt: skip

    def __init__(self, keeps_all: bool = False) -> None:
        super().__init__()
        self.series = Series()
        self._keeps_all = keeps_all
        self._seconds = array("q")
        """The fields of each recent TimedSecond in turn. As objects they take six times as much."""
        self.ended_lags: list[Lag] = []
        self._lag: Lag | None = None
        self._samples: list[int] = []
        self._first = Mark(0, 0)
        self._latest: Moment = self._first
        self._second_end = self._jitter_total = self._high_for = 0
        self._last_sample: int | None = None
        self._least_median = _TOO_LARGE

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
        before = samples[0] if self._last_sample is None else self._last_sample
        jitter = 0
        for sample in samples:
            jitter += sample - before if sample > before else before - sample
            before = sample
        self._jitter_total += jitter
        self._last_sample = before
        samples.sort()
        self.extend(samples)
        time, median, worst = self._first.time, samples[len(samples) // 2], samples[-1]
        self.series.add(time, sum(samples), len(samples), worst)
        # Only a clock that stands still gives 0, and only a damaged one centuries.
        if median and worst < _TOO_LARGE and -_TOO_LARGE < time < _TOO_LARGE:
            if median < self._least_median:
                self._least_median = median
            if median > self._least_median + LAG_MARGIN or self._lag:
                self._watch_lag(median, worst)
            self._seconds.fromlist([*self._first, median, worst])
            if len(self._seconds) > _MOST_KEPT + _BASELINE and not self._keeps_all:
                # A minute's at once, since each deletion moves all the rest.
                del self._seconds[:_BASELINE]

    @property
    def median(self) -> float:
        return self.quantile(0.5)

    @property
    def jitter(self) -> float | None:
        """The mean difference between one round trip and the next."""
        return self._jitter_total / (self.count - 1) if self.count > 1 else None

    @property
    def lags(self) -> list[Lag]:
        """The recent lags, including one that is still going on."""
        lags = self.ended_lags
        return [*lags, self._lag] if self._lag and self._high_for >= LASTING else lags

    def timing(self, leg: Leg, since: int, rest: int = 0, until: int = _TOO_LARGE) -> Timing:
        """Its evidence between those times."""
        times = self._seconds[_TIME::_COLUMNS]
        first, last = (_COLUMNS * bisect_left(times, time) for time in (since, until))
        columns = (self._seconds[first + column : last : _COLUMNS] for column in range(_COLUMNS))
        seconds = timed_seconds(*columns)
        lags = [lag for lag in self.lags if lag.end.time >= since]
        # A game may be slow to answer at first because it is loading. A kernel never is.
        if leg is Leg.LINK and not first and (opening := _opening_lag(seconds, self.median)):
            lags = [opening, *(lag for lag in lags if lag.end.time > opening.end.time)]
        return Timing(leg, seconds, tuple(lags), rest)

    def facts(self, plus: float = 0) -> dict[str, Any] | None:
        figures = {"median": self.median, "p95": self.quantile(0.95), "worst": self.largest}
        in_ms = {name: milliseconds(value + plus) for name, value in figures.items()}
        return {**in_ms, "samples": self.count} if self.count else None

    def _watch_lag(self, median: int, worst: int) -> None:
        lag, usual = self._lag, median
        if lag and median >= FELT_ROUND_TRIP:
            # What players feel never becomes the usual, however long it lasts.
            usual = lag.usual
        elif median > LAG_MARGIN:
            usual = min(self._seconds[-_BASELINE:][_MEDIAN::_COLUMNS], default=median)
        if _is_high(median, usual):
            lag = lag or Lag(self._first, self._first, usual, median, worst)
            level, worst = max(lag.level, median), max(lag.worst, worst)
            self._lag = replace(lag, end=mark(self._latest), level=level, worst=worst)
            self._high_for = (self._first.time // SECOND - lag.start.time // SECOND) * SECOND
        elif lag:
            if self._high_for >= LASTING:
                (list.append if self._keeps_all else keep_recent)(self.ended_lags, lag)
            self._lag = None


def _opening_lag(seconds: tuple[TimedSecond, ...], median: float) -> Lag | None:
    """A lag that was under way when the capture began, as lower round trips later show."""
    usual = round(median)
    high = list(takewhile(lambda second: _is_high(second.median, usual), seconds))
    if not high or len(high) == len(seconds):
        return None
    start, end = Mark(*high[0][:2]), Mark(*seconds[len(high)][:2])
    # A round trip is dated by its answer, so the first one began that much earlier.
    if min(end.time, high[-1].time + SECOND) - start.time + high[0].median < LASTING:
        return None
    return Lag(start, end, usual, max(s.median for s in high), max(s.worst for s in high))
