"""Several files read as one capture, in time order."""

import heapq
import os
import re
from bisect import bisect_left, bisect_right, insort
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import chain, islice
from operator import itemgetter

from sokudiss.capture.excerpt import Excerpt
from sokudiss.capture.file import STDIN, CaptureFile
from sokudiss.capture.frame import RawFrame, in_batches
from sokudiss.errors import CaptureError

_Timed = tuple[int, RawFrame | None]
"""A frame, after the time to sort it by."""
# As dumpcap, editcap and -b name files that follow each other: with a number and a date.
_IN_A_RING = r"_(\d{5,}_\d{14}|\d{14}_\d{5,})(?=\.|$)"


class MergedFiles(ExitStack):
    """Several files as one source. Frames are numbered afresh, and each file keeps its order."""

    is_live = False

    def __init__(self, paths: Sequence[str]) -> None:
        super().__init__()
        self.name = name_of(paths)
        self.warnings: list[str] = []
        self.secrets: list[bytes] = []
        self.excerpt = Excerpt()
        self.adapters: set[str] = set()
        self.size = 0
        self._ring_starts: dict[str, list[int]] = {}
        """When each file begins, by its name less what a ring adds."""
        self._started: list[CaptureFile] = []
        self._shown_from: list[tuple[int, bool]] = []
        """When each file's own span begins, and whether it has a lead-in."""
        with ExitStack() as stack:
            files = (stack.enter_context(closing(self._read(p))) for p in self._to_read(paths))
            # Each is opened at once, so that a bad one is refused before anything is listed.
            self._files = [chain([next(file)], file) for file in files]
            self.push(stack.pop_all())
        if not self._files:
            raise CaptureError(f"{self.name} are empty; the capture tool wrote nothing")
        if any(has_lead_in for _, has_lead_in in self._shown_from):
            # The earliest, so that one file's lead-in hides nothing of another.
            self.excerpt.start = min(self._shown_from)[0]

    @property
    def position(self) -> int:
        return sum(file.position for file in self._started)

    @property
    def declared_drops(self) -> int:
        return sum(file.declared_drops for file in self._started)

    def batches(self) -> Iterator[list[RawFrame]]:
        frames = filter(None, map(itemgetter(1), heapq.merge(*self._files, key=itemgetter(0))))
        numbered = ((n, f[1], f[2], f[3], f[4]) for n, f in enumerate(frames, 1))
        # The first frame settles the span, by which files are then passed over.
        return chain(in_batches(islice(numbered, 1)), in_batches(numbered))

    def _to_read(self, paths: Sequence[str]) -> Iterator[str]:
        seen: set[object] = set()
        for path in paths:
            status = os.stat(path) if path != STDIN and os.path.isfile(path) else None
            identity = (status.st_dev, status.st_ino) if status and status.st_ino else path
            if identity in seen:
                self.warnings.append(f"{path} is named twice, and read once")
            elif status and not status.st_size:
                self.warnings.append(f"{path} is empty")
            else:
                yield path
            seen.add(identity)

    def _read(self, path: str) -> Generator[_Timed, None, None]:
        """A file's first time with no frame, and then its frames.

        It is closed until they are due, as a ring buffer can have thousands of files.
        """
        with CaptureFile(path) as file:
            frames = self._timed(file)
            first = list(islice(frames, 1))
            start = first[0][0] if first else 0
            if first:
                cut_at = file.excerpt.start
                self._shown_from.append((start, False) if cut_at is None else (cut_at, True))
            if file.size is None:
                yield start, None
                self._started.append(file)
                yield from chain(first, frames)
        if file.size is not None:
            self.size += file.size
            ring = self._ring_starts.setdefault(re.sub(_IN_A_RING, "*", path), [])
            if first:
                insort(ring, start)
            del first, frames
            yield start, None
            if self._is_outside(start, ring):
                # A blank frame tells how long the capture runs.
                yield start, (0, start, b"", 0, 1)
                return
            with CaptureFile(path) as file:
                self._started.append(file)
                frames = self._timed(file)
                yield from islice(frames, 1)
                if self._is_outside(start, ring):
                    self._started.remove(file)
                    return
                yield from frames
        self.warnings += file.warnings

    def _is_outside(self, first: int, ring: list[int]) -> bool:
        """Whether a file begins after the span, or the next of its ring begins before it."""
        start, end = self.excerpt.start, self.excerpt.end
        if end is not None and first >= end:
            return True
        if start is None or self.excerpt.needs_whole_lead_in:
            return False
        return bisect_right(ring, first) < bisect_left(ring, start)

    def _timed(self, file: CaptureFile) -> Iterator[_Timed]:
        """Each frame with the time to sort it by: its own, or the next one's if that is earlier,
        so that one stray time does not hold back the rest of its file."""
        held: RawFrame | None = None
        time = 0
        for frames in file.batches():
            self.secrets += [each for each in file.secrets if each not in self.secrets]
            file.secrets.clear()
            self.excerpt.is_selection |= file.excerpt.is_selection
            self.excerpt.add_names(file.excerpt.names)
            file.excerpt.names.clear()
            self.adapters |= file.adapters
            for frame in frames:
                before, time = time, time if frame[1] is None else frame[1]
                if held:
                    yield min(before, time), held
                held = frame
        if held:
            yield time, held


Files = CaptureFile | MergedFiles


def name_of(paths: Sequence[str]) -> str:
    first = "standard input" if paths[0] == STDIN else paths[0]
    return f"{first} and {len(paths) - 1:,} more" if len(paths) > 1 else first


def open_files(paths: Sequence[str]) -> Files:
    return CaptureFile(paths[0]) if len(paths) == 1 else MergedFiles(paths)
