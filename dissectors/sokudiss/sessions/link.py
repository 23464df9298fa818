"""The quality of one direction of a link."""

from collections.abc import Callable
from operator import sub
from typing import Any, NamedTuple

from sokudiss.limits import MILLISECOND, SECOND
from sokudiss.sessions.moment import Mark, Moment, mark
from sokudiss.sessions.series import Distribution, Series
from sokudiss.text import duration

_LAG_MARGIN = 50 * MILLISECOND
_SHORTEST_LAG, _LONGEST_LAG = 2 * SECOND, 30 * SECOND
_MAX_SAMPLES = 1024
# A counter that jumps further has restarted or is damaged: that is no measure of loss.
_LONGEST_GAP = 256


class Lag(NamedTuple):
    """Two seconds or more of round trips above the link's best by half, and by 50 ms."""

    start: Mark
    end: Mark
    usual: int
    worst: int

    def __str__(self) -> str:
        """Its ends are the starts of its first and last seconds."""
        lasted = duration(self.end.time - self.start.time + SECOND)
        return f"rose from {duration(self.usual)} to {duration(self.worst)} for about {lasted}"


class Link:
    """What `sender` sent to `receiver`. A round trip belongs to the direction that began it."""

    def __init__(
        self,
        sender: str,
        receiver: str,
        stall_after: int = 250 * MILLISECOND,
        rate_unit: str = "frames",
        on_lag: Callable[["Link", Lag], None] | None = None,
    ) -> None:
        self.sender, self.receiver = sender, receiver
        self.rate_unit = rate_unit
        self.remark = ""
        """What limits the figures, such as where the capture was taken."""
        self.measures_loss = True
        """Clear it if the protocol has nothing by which to tell that a packet is missing."""
        self.received = self.lost = self.reordered = self.frames = 0
        self.stalls = self.longest_stall = 0
        self.round_trips = Distribution()
        self.round_trip_series, self.loss_series, self.rate_series = Series(), Series(), Series()
        self._stall_after, self._on_lag = stall_after, on_lag
        self._active = self._jitter_total = 0
        self._progress_at: int | None = None
        self._samples: list[int] = []
        self._last_sample: int | None = None
        self._second: Mark | None = None
        self._second_end = 0
        self._counted = (0, 0, 0, 0)
        self._best: int | None = None
        self._lag: Lag | None = None
        self._highest: int | None = None
        self._missing: set[int] = set()

    def arrived(self, at: Moment, frames: int = 1, packets: int = 1) -> int:
        """Count packets that moved the game on by `frames`. Return the stall they ended, or 0."""
        time = at.time
        if time >= self._second_end:
            self._next_second(at)
        self.received += packets
        if not frames:
            return 0
        before, self._progress_at = self._progress_at, time
        if before is None or time < before:
            return 0
        self.frames += frames
        self._active += (gap := time - before)
        if gap <= self._stall_after:
            return 0
        self.stalls += 1
        self.longest_stall = max(self.longest_stall, gap)
        return gap

    def rest(self) -> None:
        """The silence that follows is expected, as in a pause or while loading."""
        self._progress_at = None

    def sequence(self, number: int) -> bool:
        """Count loss and reordering by a counter that rises by one. False for a repeat."""
        highest = self._highest
        if highest is None or abs(number - highest) > _LONGEST_GAP:
            self.restart_sequence()
        elif number <= highest:
            if number not in self._missing:
                return False
            self._missing.remove(number)
            self.lost -= 1
            self.reordered += 1
            return True
        elif number > highest + 1:
            self.lost += number - highest - 1
            self._missing = {n for n in self._missing if n > number - _LONGEST_GAP}
            self._missing.update(range(highest + 1, number))
        self._highest = number
        return True

    def restart_sequence(self) -> None:
        self._highest = None
        self._missing.clear()

    def round_trip(self, at: Moment, nanoseconds: int) -> None:
        if at.time >= self._second_end or len(self._samples) >= _MAX_SAMPLES:
            self._next_second(at)
        if nanoseconds >= 0:
            self._samples.append(nanoseconds)

    def finish(self) -> None:
        """Bring the figures up to date. The session does this at the end of the capture."""
        self._close_second()
        self._end_lag()

    @property
    def loss(self) -> float | None:
        total = self.received + self.lost
        return self.lost / total if total and self.measures_loss else None

    @property
    def rate(self) -> float | None:
        return self.frames * SECOND / self._active if self._active else None

    @property
    def jitter(self) -> float | None:
        """The mean difference between one round trip and the next."""
        steps = self.round_trips.count - 1
        return self._jitter_total / steps if steps > 0 else None

    def facts(self) -> dict[str, Any]:
        def milliseconds(value: float | None) -> float | None:
            return None if value is None else round(value / MILLISECOND, 3)

        trips = self.round_trips
        round_trip = {
            "median": milliseconds(trips.quantile(0.5)),
            "p95": milliseconds(trips.quantile(0.95)),
            "worst": milliseconds(trips.largest),
            "samples": trips.count,
        }
        return {
            "from": self.sender,
            "to": self.receiver,
            "round_trip_ms": round_trip if trips.count else None,
            "jitter_ms": milliseconds(self.jitter),
            "received": self.received,
            "lost": self.lost if self.measures_loss else None,
            "loss": self.loss,
            "reordered": self.reordered,
            "stalls": self.stalls,
            "longest_stall_ms": milliseconds(self.longest_stall),
            "rate": self.rate and round(self.rate, 2),
            "rate_unit": f"{self.rate_unit}/s",
            "remark": self.remark,
        }

    def _next_second(self, at: Moment) -> None:
        self._close_second()
        self._second = mark(at)
        self._second_end = at.time - at.time % SECOND + SECOND

    def _close_second(self) -> None:
        if self._second is None:
            return
        time = self._second.time
        totals = (self.received, self.lost, self.frames, self._active)
        received, lost, frames, active = map(sub, totals, self._counted)
        self._counted = totals
        if self.measures_loss:
            self.loss_series.add(time, max(lost, 0), received + max(lost, 0))
        if active:
            self.rate_series.add(time, frames, active / SECOND)
        if samples := self._samples:
            self._samples = []
            self.round_trips.extend(samples)
            self.round_trip_series.add(time, sum(samples), len(samples))
            before = samples[0] if self._last_sample is None else self._last_sample
            self._jitter_total += sum(map(abs, map(sub, samples, [before, *samples])))
            self._last_sample = samples[-1]
            self._watch_lag(self._second, sorted(samples)[len(samples) // 2])

    def _watch_lag(self, second: Mark, median: int) -> None:
        best = self._best = median if self._best is None else min(self._best, median)
        if median <= best + max(_LAG_MARGIN, best // 2):
            self._end_lag()
            return
        lag = self._lag or Lag(second, second, best, median)
        self._lag = lag._replace(end=second, worst=max(lag.worst, median))
        # A live user should not have to wait for the end of a long one.
        if second.time - lag.start.time >= _LONGEST_LAG:
            self._end_lag()

    def _end_lag(self) -> None:
        lag, self._lag = self._lag, None
        if lag and self._on_lag and lag.end.time - lag.start.time >= _SHORTEST_LAG:
            self._on_lag(self, lag)
