"""Which game flows the analysis keeps: the open ones, and the longest of those that have ended."""

import gc
import sys
from collections.abc import Callable
from heapq import heappop, heappush

from sokudiss.dissection.message import Message
from sokudiss.limits import KIB, SECOND, limit
from sokudiss.pipeline.analysis import capture_findings
from sokudiss.sessions.findings import Finding, Findings
from sokudiss.sessions.moment import Mark, mark
from sokudiss.sessions.trackers import BoundedDict
from sokudiss.transport.path import FlowEvent, Path

_AREA = "Sessions"
_MAX_ENDED = limit(
    300, "flows", _AREA, "Ended game flows reported in full", "the shortest are summed up"
)
_MAX_OPEN = limit(
    500,
    "flows",
    _AREA,
    "Open game flows analysed however short",
    "those silent for 5 s count as ended, and a new one is analysed once it has 32 packets",
)
_QUIET, _LASTING, _LARGE = 5 * SECOND, 32, 4 * KIB
# Sessions are full of reference cycles, and a long run seldom reaches a full collection by itself.
_COLLECT_EVERY = 500
# One takes as long as the heap is large, so it waits until that has grown by this factor.
_GROWTH = 1.25

History = list[Message | FlowEvent]


def _packets(path: Path) -> int:
    return path.packets + path.reverse.packets


class Retention:
    def __init__(
        self, findings: Findings, analyse: Callable[[History], None], forget: Callable[[Path], None]
    ) -> None:
        """`analyse` gets all that a flow has had so far, which starts with a message."""
        self._findings, self._analyse, self._forget = findings, analyse, forget
        self._open: dict[int, tuple[Path, Mark]] = {}
        """The open flows, each with the frame and time of its first message."""
        self._ended: list[tuple[int, int, Mark, Path]] = []
        """The ended flows, as a heap by packets and then by flow number."""
        self._waiting: BoundedDict[int, History] = BoundedDict(_MAX_OPEN)
        """The start of each flow that found no room, to be analysed if the flow lasts."""
        self._warning: Finding | None = None
        self._next_search = self._forgotten = self._heap_size = 0

    def message(self, message: Message) -> None:
        """Take a message of a flow that has no observer."""
        path = message.path
        if history := self._waiting.get(path.flow):
            history.append(message)
        elif self._has_room(message.time):
            self._open[path.flow] = path, mark(message)
            self._analyse([message])
            return
        else:
            history = self._waiting[path.flow] = [message]
            if self._warning:
                self._warning.count += 1
                self._warning.end = message.time
            else:
                self._warning = self._findings.find(capture_findings.TOO_MANY_FLOWS, message)
        is_large = len(message.data) > _LARGE or len(message.payload.raw[2]) > _LARGE
        if is_large or len(history) >= _LASTING or _packets(path) >= _LASTING:
            self._open[path.flow] = path, mark(history[0])
            self._analyse(self._waiting.pop(path.flow))

    def event(self, event: FlowEvent) -> None:
        """Take an event of a flow that has no observer."""
        if (history := self._waiting.get(event.path.flow)) and len(history) < _LASTING:
            history.append(event)

    def end(self, path: Path) -> None:
        """Count a flow as ended, and forget the shortest such flow if there are too many."""
        if self._waiting.pop(path.flow, None) or path.flow not in self._open:
            return
        heappush(self._ended, (_packets(path), path.flow, self._open.pop(path.flow)[1], path))
        if len(self._ended) <= _MAX_ENDED:
            return
        packets, flow, first, path = heappop(self._ended)
        if _packets(path) > packets:
            # It was only silent.
            self._open[flow] = path, first
            return
        self._forget(path)
        self._forgotten += 1
        kind = capture_findings.REPEATED_VISITS
        self._findings.find(kind, first, replace=True, count=self._forgotten)
        is_due = self._forgotten % _COLLECT_EVERY == 0
        if is_due and sys.getallocatedblocks() >= _GROWTH * self._heap_size:
            gc.collect()
            self._heap_size = sys.getallocatedblocks()

    def _has_room(self, now: int) -> bool:
        if len(self._open) >= _MAX_OPEN and now >= self._next_search:
            self._next_search = now + SECOND
            for path, _ in list(self._open.values()):
                if now - max(path.last_time, path.reverse.last_time) > _QUIET:
                    self.end(path)
        return len(self._open) < _MAX_OPEN
