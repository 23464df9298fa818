"""Opening a capture for a command: a progress bar for a long file, Ctrl-C for a pipe."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial

from sokudiss.capture.file import STDIN
from sokudiss.capture.frame import Source
from sokudiss.capture.merge import Files, open_files
from sokudiss.capture.taps import Batches, Tapped
from sokudiss.errors import CaptureError
from sokudiss_cli.signals import GentleEnd

_PROGRESS_DELAY = 0.5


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
def open_capture(
    paths: Sequence[str], is_listing: bool = False, end: GentleEnd | None = None
) -> Iterator[Source]:
    """Open the capture, with a progress bar if it is long and no listing goes to the terminal.

    A pipe ends as if it had run out at Ctrl-C, or at the signals of `end`.
    """
    if STDIN in paths and sys.stdin.isatty():
        raise CaptureError("standard input is a terminal; pipe a capture in, or name a file")
    capture = open_files(paths)
    with ExitStack() as stack:
        # A pipe is left for the system to close: closing it would wait for the thread's read.
        if capture.is_live:
            from sokudiss_cli.pipe import Pipe

            pipe = Pipe()
            stack.enter_context((end or GentleEnd(only_ctrl_c=True)).calling(pipe.stop))
            yield Tapped(capture, pipe.tap)
            return
        stack.enter_context(capture)
        if sys.stderr.isatty() and not (is_listing and sys.stdout.isatty()):
            yield Tapped(capture, partial(_with_progress, capture, stack))
        else:
            yield capture
