"""Live capture. A thread of its own drains the kernel, so a slow terminal loses nothing."""

import pickle
import threading
import time
from bisect import bisect_right
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing
from itertools import chain
from operator import itemgetter
from tempfile import TemporaryFile
from typing import Any, Self

from sokudiss.capture.frame import RawFrame
from sokudiss.capture.interfaces import open_interface
from sokudiss.capture.ring import LiveFiles
from sokudiss.errors import SokudissError
from sokudiss.limits import MIB, limit

_MAX_BACKLOG = limit(
    2048 * MIB,
    "bytes",
    "Live capture",
    "Packets waiting on disk for a stalled reader",
    "they are still saved by -w, but not shown, and are counted",
)
_POLL_INTERVAL = 0.01
_IDLE_TIMEOUT = 0.2
# Packets stay in the kernel for up to its delivery delay, so the end waits a little for them.
_LINGER = 0.1
_BATCH = 1024
# libpcap's DLT numbers differ from the link types of files for raw IP.
_LINK_TYPES = {12: 101, 14: 101}
_Packet = tuple[int, bytes, int, int]
"""A frame that has no number yet."""


class _Backlog:
    """A queue of batches in a temporary file, which is emptied whenever the reader catches up."""

    def __init__(self) -> None:
        self._file = TemporaryFile()  # noqa: SIM115
        self._offsets: deque[int] = deque()
        self._end = 0
        self._changed = threading.Condition()

    def put(self, frames: list[Any]) -> bool:
        with self._changed:
            if self._end > _MAX_BACKLOG:
                return False
            self._file.seek(self._end)
            pickle.dump(frames, self._file)
            self._offsets.append(self._end)
            self._end = self._file.tell()
            self._changed.notify()
        return True

    def get(self, timeout: float) -> list[RawFrame]:
        with self._changed:
            if not self._changed.wait_for(lambda: self._offsets, timeout):
                return []
            self._file.seek(self._offsets.popleft())
            frames: list[RawFrame] = pickle.load(self._file)
            if not self._offsets:
                self._end = 0
        return frames

    def close(self) -> None:
        self._file.close()


class LiveCapture:
    is_live = True

    def __init__(
        self,
        interface: str | Mapping[str, str | None],
        capture_filter: str | None = None,
        duration: float | None = None,
        count: int | None = None,
    ) -> None:
        """For several interfaces, give a mapping from each to its capture filter."""
        interfaces = {interface: capture_filter} if isinstance(interface, str) else interface
        self.warnings: list[str] = []
        self.secrets: list[bytes] = []
        self.writer: LiveFiles | None = None
        """Set it before reading to save every frame."""
        self.captured = 0
        self.declared_drops = 0
        """Packets dropped by the kernel or the interface so far."""
        with ExitStack() as stack:
            self._handles = [
                stack.enter_context(closing(open_interface(*pair))) for pair in interfaces.items()
            ]
            self._opened = stack.pop_all()
        self._unsorted: list[_Packet] = []
        self._deadline = time.monotonic() + duration if duration else float("inf")
        self._count = count
        self._not_shown = 0
        self._backlog = _Backlog()
        self._thread = threading.Thread(target=self._capture, name="capture", daemon=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        if self._thread.is_alive():
            self._thread.join()
        self._opened.close()
        self._backlog.close()

    def stop(self) -> None:
        """Safe in a signal handler. What has been captured is still delivered."""
        self._deadline = min(self._deadline, time.monotonic())

    def batches(self) -> Iterator[list[RawFrame]]:
        self._thread.start()
        while self._thread.is_alive():
            yield self._backlog.get(_IDLE_TIMEOUT)
        while frames := self._backlog.get(0):
            yield frames
        if self._not_shown:
            self.warnings.append(
                f"{self._not_shown:,} packets were not shown: the output was stalled"
            )

    def _capture(self) -> None:
        from cypcap import Error

        try:
            while time.monotonic() < self._deadline + _LINGER and not self._has_enough():
                is_behind = self._read()
                if not is_behind:
                    time.sleep(_POLL_INTERVAL)
            self._keep(self._unsorted)
            self._count_drops(is_last=True)
        except (Error, OSError, SokudissError) as error:
            self.warnings.append(f"the capture stopped: {getattr(error, 'msg', error)}")

    def _has_enough(self) -> bool:
        return self.captured == self._count or bool(self.writer and self.writer.is_finished)

    def _count_drops(self, is_last: bool = False) -> None:
        """Drops are saved as they happen, so that a killed capture declares them too."""
        counts = [handle.stats() for handle in self._handles]
        before, self.declared_drops = self.declared_drops, sum(c.drop + c.ifdrop for c in counts)
        if self.writer and (is_last or self.declared_drops != before):
            link_type = _link_type(self._handles[0])
            self.writer.write_drops(self.declared_drops, time.time_ns(), link_type)

    def _read(self) -> bool:
        """Take a batch from each interface. True if more may be waiting."""
        settled = time.time_ns() - int(_LINGER * 1e9)
        batches = [_packets_of(handle) for handle in self._handles]
        unfinished = [batch[-1][0] for batch in batches if len(batch) == _BATCH]
        packets = batches[0]
        if len(batches) > 1:
            # Interfaces deliver at different times, so the latest packets wait for the others'.
            packets = sorted(chain(self._unsorted, *batches), key=itemgetter(0))
            end = bisect_right(packets, min([settled, *unfinished]), key=itemgetter(0))
            packets, self._unsorted = packets[:end], packets[end:]
        if packets:
            self._count_drops()
            self._keep(packets)
        return bool(unfinished)

    def _keep(self, packets: list[_Packet]) -> None:
        wanted = packets[: self._count - self.captured] if self._count else packets
        frames: list[RawFrame] = [(n, *p) for n, p in enumerate(wanted, self.captured + 1)]
        if self.writer:
            frames = self.writer.write(frames)
        self.captured += len(frames)
        if frames and not self._backlog.put(frames):
            self._not_shown += len(frames)


def _link_type(handle: Any) -> int:
    link_type = int(handle.datalink())
    return _LINK_TYPES.get(link_type, link_type)


def _packets_of(handle: Any) -> list[_Packet]:
    packets: list[_Packet] = []
    link_type = _link_type(handle)

    def take(header: Any, data: bytes) -> None:
        packets.append((round(header.ts * 1e6) * 1000, data, header.len, link_type))

    handle.dispatch(_BATCH, take)
    return packets
