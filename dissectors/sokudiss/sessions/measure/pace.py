"""How steadily one peer moves the game on: its rate, its stalls and its slow stretches."""

from collections import deque

from sokudiss.limits import MILLISECOND, SECOND
from sokudiss.sessions.evidence import Slowdown, Stall
from sokudiss.sessions.moment import Mark, Moment, keep_recent, mark
from sokudiss.sessions.rules import LinkRules
from sokudiss.sessions.series import MAX_POINTS, Point, Series, median_low
from sokudiss.tolerances import QUIET_SPELL, REPEATED

_SHORTEST_SLOWDOWN = 3 * SECOND
# Less time than this, in one second, says little about the sender's own pace.
_ENOUGH_TIME = 300 * MILLISECOND
# Frames that were held up come in a burst, which belongs with the stall and not after it.
_CATCH_UP = 500 * MILLISECOND
# The first seconds may be a burst that makes up for a stall before the capture.
_FEWEST_SECONDS = 3
_CLEARLY_FASTER = 1.2


def _is_notable(slowdown: Slowdown) -> bool:
    """Whether it lasted, and is more than a stall with a slow moment on either side."""
    return min(slowdown.length, 2 * slowdown.time) >= _SHORTEST_SLOWDOWN


class Pace:
    __slots__ = (
        "_counted", "_excused", "_first", "_idled_at", "_own_rates", "_prompt", "_rules",
        "_second_end", "_slow", "_slowdown", "_slowdowns", "_stall_after", "_steady_for", "_time",
        "_timed_to", "_usual_rate", "frames", "is_waiting", "latest", "longest_stall", "other_end",
        "own_stall_count", "series", "stall_count", "stalls", "steady_until",
    )  # fmt: skip

    def __init__(self, rules: LinkRules) -> None:
        self.frames = self.stall_count = self.longest_stall = 0
        self.own_stall_count = 0
        """The notable stalls in which the sender was not waiting for another peer."""
        self.is_waiting = False
        self.series = Series()
        self.stalls: list[Stall] = []
        """The recent ones of `notable_stall` or longer."""
        self.set_rules(rules)
        self.latest: Moment | None = None
        self.steady_until = 0
        """Frames that come before this time end no wait, and need only be added to `frames` and
        set as `latest`. That spares nearly every packet a call of `advance`."""
        self._timed_to = self._idled_at = 0
        self._prompt = REPEATED
        """How many frames in a row have come promptly since an unread sender stalled."""
        self._first = Mark(0, 0)
        self._time = self._second_end = 0
        self._counted = self._excused = self._slow = (0, 0)
        self._slowdowns: list[Slowdown] = []
        self._slowdown: Slowdown | None = None
        self._own_rates: deque[float] = deque(maxlen=QUIET_SPELL // SECOND)
        self._usual_rate = 0.0
        self.other_end = self

    @property
    def is_running(self) -> bool:
        """Whether another frame is due."""
        return self.latest is not None

    @property
    def rate(self) -> float | None:
        time = self._time + (self.latest.time - self._timed_to if self.latest else 0)
        return self.frames * SECOND / time if time else None

    @property
    def slowdowns(self) -> list[Slowdown]:
        """The recent slowdowns, including one that is still going on."""
        latest = self._slowdown
        return [*self._slowdowns, latest] if latest and _is_notable(latest) else self._slowdowns

    @property
    def has_run_faster(self) -> bool:
        """Whether it spent a second or more outside its slow seconds, at a clearly higher rate."""
        slow_frames, slow_time = self._slow
        frames, time = self._counted[0] - slow_frames, self._counted[1] - slow_time
        return time >= SECOND and frames * slow_time >= _CLEARLY_FASTER * slow_frames * time

    def rates(self) -> list[Point]:
        """The rate over time, without the frames that only made up for a stall.

        They can come seconds later, when a queue drains, and would look like a spurt of speed.
        """
        points = self.series.means()
        if not points or not self.stall_count or self._rules.may_idle:
            return points
        usual, width = sorted(rate for _, rate in points)[len(points) // 2], self.series.width
        rates, shortfall = [], 0.0
        for time, rate in points:
            stalled = sum(s.length for s in self.stalls if s.start.time // width == time // width)
            shortfall += max(usual - rate, usual * stalled / width)
            made_up = min(max(rate - usual, 0), shortfall)
            shortfall -= made_up
            rates.append((time, rate - made_up))
        return rates

    def advance(self, at: Moment, frames: int) -> int:
        """Return the stall that these frames ended, or 0."""
        before, time = self.latest, at.time
        if self._prompt < REPEATED:
            self._prompt = self._prompt + 1 if time - self._idled_at < self._stall_after else 0
            self._idled_at = time
            return 0
        if time >= self._second_end:
            self.flush()
            self._first, self._second_end = mark(before or at), time - time % SECOND + SECOND
        until = time + self._steady_for
        self.steady_until = until if until < self._second_end else self._second_end
        if before is None or (gap := time - before.time) < 0:
            if before:
                self._add_steady_time()
            self.latest, self._timed_to, self.is_waiting = at, time, False
            return 0
        self.latest = at
        self.frames += frames
        if gap <= self._stall_after and not self.is_waiting:
            return 0
        return self._after_wait(before, at, frames)

    def set_rules(self, rules: LinkRules) -> None:
        self._rules, self._stall_after, self.steady_until = rules, rules.stall_after, 0
        self._steady_for = min(rules.stall_after, rules.notable_stall // 2)

    def rest(self) -> None:
        if self.latest:
            self._add_steady_time()
        self.latest, self.steady_until = None, 0

    def flush(self) -> None:
        """Take the frames of the current second into the series, and judge their pace."""
        self._add_steady_time()
        frames, time = self.frames - self._counted[0], self._time - self._counted[1]
        own_frames, own_time = frames - self._excused[0], time - self._excused[1]
        self._counted, self._excused = (self.frames, self._time), (0, 0)
        if time < _ENOUGH_TIME:
            return
        seconds = time / SECOND
        self.series.add(self._second_end - 1, frames, seconds)
        # A stall can make this "second" last several.
        for earlier in range(1, min(round(seconds), MAX_POINTS)) if seconds > 1.5 else ():
            self.series.add(self._second_end - 1 - earlier * SECOND, frames, seconds)
        has_pace = self._rules.slow_rate or self._rules.slow_share
        if has_pace and own_time >= _ENOUGH_TIME and self.latest:
            is_slow = self._is_slow(own_frames * SECOND / own_time)
            if is_slow or self._slowdown:
                self._judge(Slowdown(self._first, mark(self.latest), own_frames, own_time), is_slow)

    def _is_slow(self, rate: float) -> bool:
        if self._rules.slow_share and not self._slowdown:
            self._own_rates.append(rate)
            if len(self._own_rates) >= _FEWEST_SECONDS:
                self._usual_rate = median_low(self._own_rates)
        usual = min(max(self._usual_rate, self.other_end._usual_rate), self._rules.full_rate)
        return rate < max(self._rules.slow_rate, self._rules.slow_share * usual)

    def _add_steady_time(self) -> None:
        if self.latest:
            self._time += self.latest.time - self._timed_to
            self._timed_to = self.latest.time

    def _after_wait(self, before: Moment, at: Moment, frames: int) -> int:
        gap, was_waiting, self.is_waiting = at.time - before.time, self.is_waiting, False
        is_notable = gap >= self._rules.notable_stall
        if was_waiting or is_notable:
            self._excused = self._excused[0] + frames, self._excused[1] + gap
        if is_notable:
            keep_recent(self.stalls, Stall(mark(before), mark(at), was_waiting))
            self.own_stall_count += not was_waiting
        if gap <= self._stall_after:
            return 0
        self.stall_count += 1
        self.longest_stall = max(self.longest_stall, gap)
        if self._second_end - self._first.time < gap + 2 * SECOND:
            self._second_end = max(self._second_end, at.time + _CATCH_UP)
        if self._rules.is_unread:
            # A program that idles sends only now and then, which is one pause and not many.
            self.rest()
            self._prompt, self._idled_at = 0, at.time
        return gap

    def _judge(self, second: Slowdown, is_slow: bool) -> None:
        run = self._slowdown
        if run and (not is_slow or second.start.time - run.end.time > _SHORTEST_SLOWDOWN):
            if _is_notable(run):
                keep_recent(self._slowdowns, run)
            run = self._slowdown = None
        if is_slow:
            self._slow = self._slow[0] + second.frames, self._slow[1] + second.time
            self._slowdown = second
        if run:
            frames, time = run.frames + second.frames, run.time + second.time
            self._slowdown = Slowdown(run.start, second.end, frames, time)
