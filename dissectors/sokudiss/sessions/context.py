"""What the analyses of one capture share."""

from __future__ import annotations

from collections.abc import Callable
from heapq import heappop, heappush
from itertools import count
from typing import TYPE_CHECKING

from sokudiss.sessions.exports import Exports
from sokudiss.sessions.findings import Findings

if TYPE_CHECKING:
    from sokudiss.sessions.session import Session


class Context:
    def __init__(self, findings: Findings, exports: Exports | None, charts: bool) -> None:
        self.findings = findings
        self.exports = exports
        self.charts = charts
        """Whether anyone will look at charts. If not, sessions can skip collecting for them."""
        self.sessions: dict[int, Session] = {}
        self.session_numbers = count(1)
        self.now = 0
        """Capture time, good to a quarter of a second; in `finish`, that of the last frame."""
        self._timers: list[tuple[int, int, Callable[[], None]]] = []
        self._order = count()

    def at(self, time: int, action: Callable[[], None]) -> None:
        """Act once the capture reaches `time`, so that silence is noticed live.

        If it never does, nothing is called: `finish` has the last word.
        """
        heappush(self._timers, (time, next(self._order), action))

    def due(self, now: int) -> list[Callable[[], None]]:
        self.now = now
        actions = []
        while self._timers and self._timers[0][0] <= now:
            actions.append(heappop(self._timers)[2])
        return actions
