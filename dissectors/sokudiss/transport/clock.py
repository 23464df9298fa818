"""Faults of the capture's clock, and times for the analysis that are free of them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from enum import Enum
from itertools import groupby, pairwise
from operator import attrgetter, eq
from typing import NamedTuple, cast

from sokudiss.capture.frame import RawFrame
from sokudiss.limits import MILLISECOND, SECOND, limit
from sokudiss.transport.path import Path, Payload

_MAX_FAULTS = limit(1000, "faults", "Capture", "Faults of the clock kept", "the rest are counted")
# Processor cores and interfaces can disagree by this much with nothing wrong.
_JITTER = 20 * MILLISECOND
# No capture tool holds packets back for longer before it writes them.
_LONGEST_HOLD = 5 * SECOND
_LONGEST_STRAY, _LOOK_AHEAD = 3, 64
_COARSE, _FEWEST_TO_JUDGE = 100 * MILLISECOND, 20
_STANDSTILL_FRAMES, _STANDSTILL_JUMP = 32, 250 * MILLISECOND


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


class ClockMonitor:
    """Times that it mends are never earlier than those before them."""

    def __init__(self) -> None:
        self.faults: list[ClockFault] = []
        self.counts: Counter[ClockFaultKind] = Counter()
        self.offset = 0
        """What is being added to recorded times, to undo the steps back so far."""
        self.has_mended = False
        self._origin: int | None = None
        self._latest: int | None = None
        self._is_on_grid = True
        self._frames = self._ties = 0

    @property
    def is_coarse(self) -> bool:
        """Whether it ticks too seldom, or not at all, for any timing to be measured."""
        is_tied = self._frames >= _FEWEST_TO_JUDGE and 2 * self._ties >= self._frames
        return self._is_on_grid and is_tied

    def mend(self, frames: list[RawFrame], payloads: Iterable[Payload]) -> Iterable[Payload]:
        """The batch's payloads, in order of time. A sound batch passes untouched."""
        recorded = [frame[1] for frame in frames]
        if None in recorded:
            return self._shifted(payloads) if self.offset else payloads
        times, before = cast("list[int]", recorded), self._latest
        self._look_for_standstills(frames, times)
        if times == sorted(times) and (before is None or times[0] + self.offset >= before):
            self._latest = times[-1] + self.offset
            return self._shifted(payloads) if self.offset else payloads
        batch = list(payloads)
        self._restamp(batch)
        # A stable sort: packets that were written late go back to their places.
        batch.sort(key=attrgetter("time"))
        for payload in batch:
            payload.path.last_time = payload.time
        self._latest = batch[-1].time if batch else times[-1] + self.offset
        return batch

    def _shifted(self, payloads: Iterable[Payload]) -> Iterator[Payload]:
        for payload in payloads:
            payload.time = payload.path.last_time = payload.time + self.offset
            yield payload

    def _restamp(self, batch: list[Payload]) -> None:
        """Time that runs back within one direction of a flow is the clock's fault. Between
        directions or flows, it may only be the order of writing."""
        times = [payload.time for payload in batch]
        latest, last_on_path = self._latest, dict[Path, int]()
        for index, payload in enumerate(batch):
            time = times[index] + self.offset
            following = [each + self.offset for each in times[index + 1 :][:_LONGEST_STRAY]]
            if latest is not None and _is_stray(time, latest, following, payload, last_on_path):
                self._record(ClockFaultKind.STRAY, payload, latest, abs(time - latest))
                time = latest
            elif latest is not None and latest - time > _JITTER:
                ahead = batch[index : index + _LOOK_AHEAD]
                if latest - time > _LONGEST_HOLD or self._runs_back(ahead, last_on_path, index):
                    self._record(ClockFaultKind.STEP_BACK, payload, latest, latest - time)
                    self.offset, time = self.offset + latest - time, latest
                elif not index or batch[index - 1].time - time > _JITTER:
                    self._record(ClockFaultKind.DISORDER, payload, time, latest - time)
            # Within a direction, the order of writing is the true one.
            time = max(time, last_on_path.get(payload.path, time))
            self.has_mended |= time != payload.time
            payload.time = last_on_path[payload.path] = time
            latest = time if latest is None else max(latest, time)

    def _runs_back(self, ahead: list[Payload], last_on_path: dict[Path, int], index: int) -> bool:
        """At the start of a batch there is nothing to compare with, and a step is likelier."""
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
        if self._is_on_grid or not any(map(eq, times[::stride], times[stride::stride])):
            return
        runs = [list(run) for _, run in groupby(range(len(times)), times.__getitem__)]
        for run, following in pairwise(runs):
            time, jump = times[run[0]], times[following[0]] - times[run[0]]
            if len(run) >= _STANDSTILL_FRAMES and jump >= _STANDSTILL_JUMP:
                fault = ClockFaultKind.STANDSTILL, frames[run[0]][0], time + self.offset, jump
                self._keep(ClockFault(*fault))

    def _record(self, kind: ClockFaultKind, payload: Payload, time: int, size: int) -> None:
        self._keep(ClockFault(kind, payload.frame, time, size))

    def _keep(self, fault: ClockFault) -> None:
        self.counts[fault.kind] += 1
        if len(self.faults) < _MAX_FAULTS:
            self.faults.append(fault)


def _is_stray(
    time: int, latest: int, following: list[int], payload: Payload, last_on_path: dict[Path, int]
) -> bool:
    """Whether the packet is far from the times around it, which agree with each other."""
    if time - latest > _JITTER:
        return any(
            latest - _JITTER <= each < (latest + time) // 2 < time - _JITTER for each in following
        )
    is_early = last_on_path.get(payload.path, latest - _LONGEST_HOLD) - time > _JITTER
    return is_early and any(each >= latest for each in following)
