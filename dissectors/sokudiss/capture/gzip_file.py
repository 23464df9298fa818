"""Reading a gzip-compressed capture, with a guard against decompression bombs."""

from gzip import GzipFile
from io import BufferedIOBase

from sokudiss.capture.chunks import Damaged
from sokudiss.limits import MIB, limit

_ALWAYS_READ = 8 * MIB
_MAX_RATIO = limit(
    200,
    "times its size",
    "Captures",
    f"Growth of a gzip file past its first {_ALWAYS_READ // MIB} MiB",
    "reading stops there with a warning",
)


class _CountingReader:
    """Counts the bytes read, since a pipe has no `tell`."""

    def __init__(self, file: BufferedIOBase) -> None:
        self.size = 0
        self.seek = file.seek
        self._file = file

    def read(self, size: int, /) -> bytes:
        data = self._file.read(size)
        self.size += len(data)
        return data


class LimitedGzipFile(GzipFile):
    def __init__(self, file: BufferedIOBase) -> None:
        self._packed = _CountingReader(file)
        self._unpacked = 0
        super().__init__(fileobj=self._packed, mode="rb")

    def read1(self, size: int = -1) -> bytes:
        if self._unpacked > _ALWAYS_READ + _MAX_RATIO * self._packed.size:
            raise Damaged(
                f"it unpacks to over {_MAX_RATIO} times its size; if that is right, unpack it first"
            )
        data = super().read1(size)
        self._unpacked += len(data)
        return data
