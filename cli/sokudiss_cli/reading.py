"""Opening a capture for a command: a progress bar for a long file, Ctrl-C for a pipe."""

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from sokudiss.capture.file import STDIN, CaptureFile
from sokudiss.capture.frame import Source
from sokudiss.capture.taps import Batches, Tapped
from sokudiss.errors import CaptureError
from sokudiss.pipeline.report import Report
from sokudiss_cli.terminal import complain

_PATIENCE = 0.5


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


class _Interruptible:
    """Makes Ctrl-C the end of a pipe's input, without cutting a batch short."""

    def __init__(self) -> None:
        self._is_waiting = self._is_stopped = False

    def stop(self) -> None:
        self._is_stopped = True
        if self._is_waiting:
            raise KeyboardInterrupt

    def tap(self, batches: Batches) -> Batches:
        while not self._is_stopped:
            try:
                self._is_waiting = True
                frames = next(batches)
                self._is_waiting = False
            except (KeyboardInterrupt, StopIteration):
                return
            yield frames


def _with_progress(capture: CaptureFile, stack: ExitStack, batches: Batches) -> Batches:
    patience_ends = time.monotonic() + _PATIENCE
    for frames in batches:
        yield frames
        if time.monotonic() > patience_ends:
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
def open_capture(path: str, is_listing: bool = False) -> Iterator[Source]:
    """A listing on a terminal is its own sign of progress, and gets no bar."""
    if path == STDIN and sys.stdin.isatty():
        raise CaptureError("standard input is a terminal; pipe a capture in, or name a file")
    with CaptureFile(path) as capture, ExitStack() as stack:
        if capture.size is None:
            pipe = _Interruptible()
            stack.enter_context(on_interrupt(pipe.stop))
            yield Tapped(capture, pipe.tap)
        elif sys.stderr.isatty() and not (is_listing and sys.stdout.isatty()):
            yield Tapped(capture, partial(_with_progress, capture, stack))
        else:
            yield capture


def warn(report: Report) -> None:
    for warning in report.warnings:
        complain(f"warning: {warning}")
