"""Faults of the capture's clock, and times for the analysis that are free of them."""

from collections.abc import Iterable, Iterator
from enum import Enum
from itertools import groupby, pairwise
from operator import attrgetter, eq, itemgetter
from typing import NamedTuple, cast

from sokudiss.capture.frame import RawFrame
from sokudiss.limits import MILLISECOND, SECOND, limit
from sokudiss.transport.path import Path, Payload

_MAX_FAULTS = limit(
    1000, "faults", "Capture", "Faults of the clock kept", "the rest are only mended"
)
# Processor cores and interfaces can disagree by this much with nothing wrong.
_JITTER = 20 * MILLISECOND
# No capture tool holds packets back for longer before it writes them.
_LONGEST_HOLD = 5 * SECOND
_LOOK_AHEAD = 64
_FAR_TOO_EARLY = 1800 * SECOND
_COARSE, _FEWEST_TO_JUDGE = 100 * MILLISECOND, 20
_STANDSTILL_FRAMES, _STANDSTILL_JUMP = 8, 250 * MILLISECOND


class ClockFaultKind(Enum):
    STEP_BACK = "step back"
    STRAY = "stray"
    DISORDER = "disorder"
    STANDSTILL = "standstill"


class ClockFault(NamedTuple):
    kind: ClockFaultKind
    frame: int
    time: int
    size: int
    """How far off the time was, or how long the clock stood."""


class _Run(NamedTuple):
    """Frames in a row that have one time."""

    frame: int
    time: int
    length: int


class ClockMonitor:
    def __init__(self) -> None:
        self.faults: list[ClockFault] = []
        self.offset = 0
        """What is being added to recorded times, to undo the steps back so far."""
        self.has_mended = False
        self.may_reorder = False
        """Whether packets that were written late go back to their places. Listings forbid it."""
        self._origin: int | None = None
        self._latest: int | None = None
        self._is_on_grid = True
        self._frames = self._ties = 0
        self._run = _Run(0, 0, 0)

    @property
    def is_coarse(self) -> bool:
        """Whether it ticks too seldom, or not at all, for any timing to be measured."""
        is_tied = self._frames >= _FEWEST_TO_JUDGE and 2 * self._ties >= self._frames
        return self._is_on_grid and is_tied

    def mend(self, frames: list[RawFrame], payloads: Iterable[Payload]) -> Iterable[Payload]:
        """The batch's payloads, with mended times. A sound batch passes untouched."""
        recorded = list(map(itemgetter(1), frames))
        # `all` is much the faster test, but 0 is a time too.
        if not all(recorded) and None in recorded:
            return self._shifted(payloads) if self.offset else payloads
        times, before = cast("list[int]", recorded), self._latest
        self._look_for_standstills(frames, times)
        starts_early = before is None and len(times) > 1 and times[1] - times[0] > _FAR_TOO_EARLY
        is_in_order = times == sorted(times) and (
            before is None or times[0] + self.offset >= before
        )
        if is_in_order and not starts_early:
            self._latest = times[-1] + self.offset
            return self._shifted(payloads) if self.offset else payloads
        batch = list(payloads)
        if starts_early:
            self._restamp_first(batch)
        self._restamp(batch)
        if self.may_reorder:
            batch.sort(key=attrgetter("time"))
        for payload in batch:
            payload.path.last_time = payload.time
        self._latest = max((each.time for each in batch), default=times[-1] + self.offset)
        return batch

    def _shifted(self, payloads: Iterable[Payload]) -> Iterator[Payload]:
        for payload in payloads:
            payload.time = payload.path.last_time = payload.time + self.offset
            yield payload

    def _restamp_first(self, batch: list[Payload]) -> None:
        """Mend the capture's first time, if it is far too early for a flow that goes on."""
        rest = batch[1:_LOOK_AHEAD]
        if any(each.path.flow == batch[0].path.flow for each in rest):
            first, time = batch[0], rest[0].time
            if time - first.time > _FAR_TOO_EARLY:
                self._record(ClockFaultKind.STRAY, first.frame, time, time - first.time)
                first.time, self.has_mended = time, True

    def _restamp(self, batch: list[Payload]) -> None:
        """Mend stray times and steps back. Time that runs back within one direction is the clock's
        fault; between directions or flows, it may only be the order of writing."""
        latest, last_on_path = self._latest, dict[Path, int]()
        recorded = [payload.time for payload in batch]
        for index, payload in enumerate(batch):
            time = payload.time + self.offset
            # A step forwards that no later packet takes back is only a pause.
            is_far = latest is not None and (
                latest - time > _JITTER
                or (
                    time - latest > _JITTER
                    and min(recorded[index : index + _LOOK_AHEAD]) < payload.time
                )
            )
            ahead = batch[index + 1 : index + _LOOK_AHEAD] if is_far else []
            following = [(each, each.time + self.offset) for each in ahead]
            if latest and is_far and _is_stray(latest, time, following, payload.path, last_on_path):
                self._record(ClockFaultKind.STRAY, payload.frame, latest, abs(time - latest))
                time = latest
            elif latest and is_far and time < latest:
                ahead = [payload, *ahead]
                if latest - time > _LONGEST_HOLD or self._runs_back(ahead, last_on_path, index):
                    self._record(ClockFaultKind.STEP_BACK, payload.frame, latest, latest - time)
                    self.offset, time = self.offset + latest - time, latest
                elif not index or batch[index - 1].time - time > _JITTER:
                    self._record(ClockFaultKind.DISORDER, payload.frame, time, latest - time)
            # Within a direction, the order of writing is the true one.
            time = max(time, last_on_path.get(payload.path, time))
            self.has_mended |= time != payload.time
            payload.time = last_on_path[payload.path] = time
            latest = time if latest is None else max(latest, time)

    def _runs_back(self, ahead: list[Payload], last_on_path: dict[Path, int], index: int) -> bool:
        """Whether time runs back within a direction. At a batch's start, that is assumed."""
        return not index or any(
            last_on_path[each.path] - (each.time + self.offset) > _JITTER // 2
            for each in ahead
            if each.path in last_on_path
        )

    def _look_for_standstills(self, frames: list[RawFrame], times: list[int]) -> None:
        origin = self._origin = times[0] if self._origin is None else self._origin
        self._is_on_grid = self._is_on_grid and all((t - origin) % _COARSE == 0 for t in times)
        if self._is_on_grid:
            self._frames += len(times)
            self._ties += sum(map(eq, times, times[1:]))
        stride = _STANDSTILL_FRAMES // 2
        has_runs = any(map(eq, times[::stride], times[stride::stride]))
        if self._is_on_grid or not (has_runs or self._run.length >= stride):
            return
        runs, index = [self._run], 0
        for time, equal in groupby(times):
            length = len(list(equal))
            if time == runs[-1].time:
                runs[-1] = runs[-1]._replace(length=runs[-1].length + length)
            else:
                runs.append(_Run(frames[index][0], time, length))
            index += length
        self._run = runs[-1]
        # Under a clock that ticks every few milliseconds, any burst of packets has one time.
        has_fine_ticks = sum(0 < b.time - a.time < MILLISECOND for a, b in pairwise(runs)) > 1
        shortest = _STANDSTILL_FRAMES * (1 if has_fine_ticks else 3)
        for run, following in pairwise(runs):
            if run.length >= shortest and (jump := following.time - run.time) >= _STANDSTILL_JUMP:
                self._record(ClockFaultKind.STANDSTILL, run.frame, run.time + self.offset, jump)

    def _record(self, kind: ClockFaultKind, frame: int, time: int, size: int) -> None:
        if len(self.faults) < _MAX_FAULTS:
            self.faults.append(ClockFault(kind, frame, time, size))


def _is_stray(
    latest: int,
    time: int,
    following: list[tuple[Payload, int]],
    path: Path,
    last_on_path: dict[Path, int],
) -> bool:
    """Whether a packet is far from the times before it, to which later ones jump back."""
    times, half = [each for _, each in following], abs(time - latest) // 2
    if time < latest:
        is_early = last_on_path.get(path, latest - _LONGEST_HOLD) - time > _JITTER
        # After a step back the clock reaches `latest` again too, but without a jump.
        return is_early and any(b >= latest and b - a > half for a, b in pairwise([time, *times]))
    if not any(latest - _JITTER <= each < latest + half for each in times):
        return False
    on_path = (each for payload, each in following if payload.path is path)
    return time - latest > _LONGEST_HOLD or any(time - each > _JITTER for each in on_path)
