"""Several files read as one capture, in time order."""

import heapq
import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import chain, islice
from typing import Self

from sokudiss.capture.file import STDIN, CaptureFile
from sokudiss.capture.frame import RawFrame, in_batches
from sokudiss.errors import CaptureError

_Timed = tuple[int, RawFrame]


class _Part:
    """One file. It is open only while its packets are due, as a ring buffer can have thousands."""

    def __init__(self, path: str, secrets: list[bytes]) -> None:
        self.file = CaptureFile(path)
        self.size = self.file.size
        self._secrets = secrets
        self._has_begun = self._is_finished = False
        self._frames = self._read()
        self._peeked = list(islice(self._frames, 1))
        self.start = self._peeked[0][0] if self._peeked else 0
        if self.size is not None:
            self.close()

    @property
    def position(self) -> int:
        if self.size is None or not self._has_begun:
            return 0
        return self.size if self._is_finished else self.file.position

    def frames(self) -> Iterator[_Timed]:
        if self.size is not None:
            self.file = CaptureFile(self.file.path)
            self._frames = self._read()
        self._has_begun = True
        yield from chain(self._peeked, self._frames)
        self._is_finished = True

    def close(self) -> None:
        self._frames.close()
        self._peeked = []

    def _read(self) -> Generator[_Timed, None, None]:
        """Each frame with the time to sort it by: its own, or the next one's if that is earlier,
        so that one stray time does not hold back the rest of its file."""
        held: RawFrame | None = None
        time = 0
        with self.file as file:
            for frames in file.batches():
                self._secrets += [each for each in file.secrets if each not in self._secrets]
                file.secrets.clear()
                for frame in frames:
                    before, time = time, time if frame[1] is None else frame[1]
                    if held:
                        yield min(before, time), held
                    held = frame
        if held:
            yield time, held


class MergedFiles:
    """Frames are numbered afresh. Each file keeps its own order."""

    is_live = False

    def __init__(self, paths: Sequence[str]) -> None:
        self.name = name_of(paths)
        self.warnings: list[str] = []
        self.secrets: list[bytes] = []
        self._parts: list[_Part] = []
        with ExitStack() as stack:
            for path in self._worth_reading(paths):
                self._parts.append(stack.enter_context(closing(_Part(path, self.secrets))))
            if not self._parts:
                raise CaptureError(f"{self.name} are empty; the capture tool wrote nothing")
            self._open_parts = stack.pop_all()
        self.size = sum(part.size or 0 for part in self._parts)
        self._started: list[_Part] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._open_parts.close()

    @property
    def position(self) -> int:
        return sum(part.position for part in self._started)

    @property
    def declared_drops(self) -> int:
        return sum(part.file.declared_drops for part in self._started)

    def batches(self) -> Iterator[list[RawFrame]]:
        return in_batches(self._in_time_order())

    def _worth_reading(self, paths: Sequence[str]) -> Iterator[str]:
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

    def _in_time_order(self) -> Iterator[RawFrame]:
        # A file that is not open yet waits under its first time, with no frame.
        heap: list[tuple[int, int, RawFrame | None, Iterator[_Timed]]] = [
            (part.start, index, None, part.frames()) for index, part in enumerate(self._parts)
        ]
        heapq.heapify(heap)
        number = 0
        while heap:
            _, index, frame, rest = heap[0]
            if frame:
                number += 1
                yield number, frame[1], frame[2], frame[3], frame[4]
            else:
                self._started.append(self._parts[index])
            if following := next(rest, None):
                heapq.heapreplace(heap, (following[0], index, following[1], rest))
            else:
                heapq.heappop(heap)
                self.warnings += self._parts[index].file.warnings


Files = CaptureFile | MergedFiles


def name_of(paths: Sequence[str]) -> str:
    first = "standard input" if paths[0] == STDIN else paths[0]
    return f"{first} and {len(paths) - 1:,} more" if len(paths) > 1 else first


def open_files(paths: Sequence[str]) -> Files:
    return CaptureFile(paths[0]) if len(paths) == 1 else MergedFiles(paths)
