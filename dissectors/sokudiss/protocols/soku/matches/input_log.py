"""Reassembling a match's inputs from packets that repeat, overtake each other or go missing."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

from sokudiss.limits import limit
from sokudiss.protocols.soku.labels import TITLE
from sokudiss.text import plural

MAX_KEPT = limit(216_000, "frames", TITLE, "Inputs extracted from one match", "the rest are cut")
_MAX_RUNS = limit(1000, "gaps", TITLE, "Gaps tracked in one match", "later ones are only counted")
_SHOWN_GAPS, _LISTED_GAPS = 3, 100


def _span(first: int, last: int) -> str:
    return f"{first:,}" if first == last else f"{first:,}-{last:,}"


class InputLog:
    """The frames whose inputs are known. The inputs themselves are kept only for export."""

    def __init__(self, keeps_words: bool, width: int = 2) -> None:
        self.words: dict[int, Sequence[int]] = {}
        self.last_frame: int | None = None
        """The match's last frame, once a packet has told it."""
        self._keeps_words = keeps_words
        self._width = width
        self._runs: list[list[int]] = []
        self._untracked_frames = self._untracked_gaps = 0

    def add(self, newest: int, words: Sequence[int]) -> None:
        """Add a packet's `words`, which go back from frame `newest`, the host's first in each."""
        before = newest - len(words) // self._width
        if self._runs and (run := self._runs[-1])[0] <= before <= run[1] < newest:
            run[1] = newest
        elif (oldest := max(before + 1, 1)) <= newest:
            self._insert(oldest, newest)
        if self._keeps_words and len(self.words) < MAX_KEPT:
            for frame in range(max(before + 1, 1), newest + 1):
                start = (newest - frame) * self._width
                self.words.setdefault(frame, words[start : start + self._width])

    def clear(self) -> None:
        self.words, self._runs = {}, []

    def _insert(self, first: int, last: int) -> None:
        runs = self._runs
        start = stop = bisect_left(runs, first - 1, key=lambda run: run[1])
        while stop < len(runs) and runs[stop][0] <= last + 1:
            first, last = min(first, runs[stop][0]), max(last, runs[stop][1])
            stop += 1
        runs[start:stop] = [[first, last]]
        if len(runs) > _MAX_RUNS:
            first, last = runs.pop(_LISTED_GAPS + 1)
            self._untracked_frames += last - first + 1
            self._untracked_gaps += 1

    def __bool__(self) -> bool:
        return bool(self._runs)

    def __len__(self) -> int:
        return self._untracked_frames + sum(last - first + 1 for first, last in self._runs)

    @property
    def newest(self) -> int:
        return self._runs[-1][1] if self._runs else 0

    @property
    def is_complete(self) -> bool:
        return self.last_frame is not None and not self._gaps()

    def unbroken_from(self, frame: int) -> int:
        """How many frames there are from this one up to the next gap."""
        return next((last - frame + 1 for first, last in self._runs if first <= frame <= last), 0)

    def _gaps(self) -> list[tuple[int, int]]:
        ends = [0, *(last for _, last in self._runs)]
        starts = [*(first for first, _ in self._runs), (self.last_frame or 0) + 1]
        return [(a + 1, b - 1) for a, b in zip(ends, starts, strict=True) if b > a + 1]

    def describe(self) -> str:
        text, gaps = f"{plural(len(self), 'frame')} reassembled", self._gaps()
        if self._runs and self._runs[0][0] > 1:
            text += f" from frame {gaps.pop(0)[1] + 1:,} on"
        if not gaps:
            return f"{text}, {'complete' if self.is_complete else 'no gaps'}"
        shown = ", ".join(_span(*gap) for gap in gaps[:_SHOWN_GAPS])
        more = len(gaps) + self._untracked_gaps - _SHOWN_GAPS
        return f"{text}; missing {shown}" + (f" and {plural(more, 'more gap')}" if more > 0 else "")

    def facts(self) -> dict[str, Any]:
        gaps = self._gaps()
        return {
            "frames": len(self),
            "newest_frame": self.newest,
            "complete": self.is_complete,
            "gap_count": len(gaps) + self._untracked_gaps,
            "gaps": [list(gap) for gap in gaps[:_LISTED_GAPS]],
        }
