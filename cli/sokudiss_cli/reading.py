"""Opening a capture for a command: a progress bar for a long file, Ctrl-C for a pipe."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from queue import Empty, Queue

from sokudiss.capture.file import STDIN
from sokudiss.capture.frame import RawFrame, Source
from sokudiss.capture.merge import Files, open_files
from sokudiss.capture.taps import Batches, Tapped
from sokudiss.errors import CaptureError
from sokudiss.pipeline.report import Report

_PROGRESS_DELAY = 0.5
_IDLE_TIMEOUT = 0.25


@contextmanager
def on_interrupt(stop: Callable[[], None]) -> Iterator[None]:
    """The first Ctrl-C calls `stop`; a second one interrupts as usual."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def handle(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        stop()

    before = signal.signal(signal.SIGINT, handle)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


class _Pipe:
    """Reads in a thread, so that a quiet link and Ctrl-C are noticed while a read is waiting."""

    def __init__(self) -> None:
        self._read: Queue[list[RawFrame] | Exception | None] = Queue(maxsize=4)
        self._deadline = float("inf")

    def stop(self) -> None:
        # The writer has had the Ctrl-C too, and is sending its last packets.
        self._deadline = time.monotonic() + _IDLE_TIMEOUT

    def tap(self, batches: Batches) -> Batches:
        threading.Thread(target=self._pump, args=[batches, sys.stdin], daemon=True).start()
        while time.monotonic() < self._deadline:
            try:
                read = self._read.get(timeout=_IDLE_TIMEOUT)
            except Empty:
                read = []
            if read is None:
                return
            if isinstance(read, Exception):
                raise read
            yield read

    def _pump(self, batches: Batches, _held: object) -> None:
        """`_held` keeps sys.stdin alive, or Python would close it at exit during the read."""
        try:
            for frames in batches:
                self._read.put(frames)
            self._read.put(None)
        except Exception as error:
            self._read.put(error)


def _with_progress(capture: Files, stack: ExitStack, batches: Batches) -> Batches:
    show_at = time.monotonic() + _PROGRESS_DELAY
    for frames in batches:
        yield frames
        if time.monotonic() > show_at:
            break
    else:
        return
    from rich.console import Console
    from rich.progress import Progress

    progress = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    stack.enter_context(progress)
    task = progress.add_task("Reading", total=capture.size)
    for frames in batches:
        yield frames
        progress.update(task, completed=capture.position)
    progress.stop()


@contextmanager
def open_capture(paths: Sequence[str], is_listing: bool = False) -> Iterator[Source]:
    """Shows a progress bar for a long file, unless a listing is going to the terminal."""
    if STDIN in paths and sys.stdin.isatty():
        raise CaptureError("standard input is a terminal; pipe a capture in, or name a file")
    capture = open_files(paths)
    with ExitStack() as stack:
        # A pipe is left for the system to close: closing it would wait for the thread's read.
        if capture.is_live:
            pipe = _Pipe()
            stack.enter_context(on_interrupt(pipe.stop))
            yield Tapped(capture, pipe.tap)
            return
        stack.enter_context(capture)
        if sys.stderr.isatty() and not (is_listing and sys.stdout.isatty()):
            yield Tapped(capture, partial(_with_progress, capture, stack))
        else:
            yield capture


def refuse_to_copy_nothing(source: Source, report: Report, out: str) -> None:
    """Ctrl-C ends a pipe as usual, but an empty copy must not then replace an older capture."""
    if source.is_live and not report.census.frames and os.path.isfile(out):
        raise CaptureError(f"no packet came, so {out} is left as it was")
