"""Reading a capture from a pipe, which may fall quiet or be ended by a signal."""

import sys
import threading
import time
from queue import Empty, Queue

from sokudiss.capture.frame import RawFrame
from sokudiss.capture.taps import Batches
from sokudiss.limits import MIB

_IDLE_TIMEOUT = 0.25
# After a signal a pipe is read until it has kept us waiting this long, or has given more than
# it can have held. Its writer may be sending its last packets, or may not have had the signal.
_LAST_WAIT, _LAST_BYTES = 0.5, 4 * MIB


class Pipe:
    """A pipe that is read in a thread, so that a quiet link and Ctrl-C are noticed meanwhile."""

    def __init__(self) -> None:
        self._read: Queue[list[RawFrame] | Exception | None] = Queue(maxsize=4)
        self._is_ending = False

    def stop(self) -> None:
        self._is_ending = True

    def tap(self, batches: Batches) -> Batches:
        threading.Thread(target=self._pump, args=[batches, sys.stdin], daemon=True).start()
        waited = size = 0.0
        while waited < _LAST_WAIT and size < _LAST_BYTES:
            is_ending, began = self._is_ending, time.monotonic()
            try:
                read = self._read.get(timeout=_IDLE_TIMEOUT)
            except Empty:
                read = []
            if read is None:
                return
            if isinstance(read, Exception):
                raise read
            if is_ending:
                waited += time.monotonic() - began
                size += sum(len(frame[2]) for frame in read)
            yield read

    def _pump(self, batches: Batches, _held: object) -> None:
        """Pass batches to the main thread. `_held` keeps Python from closing stdin at exit."""
        try:
            for frames in batches:
                self._read.put(frames)
            self._read.put(None)
        except Exception as error:
            self._read.put(error)
