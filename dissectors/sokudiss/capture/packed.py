"""Reading a gzip-compressed capture, short of a bomb."""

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


class _Counting:
    """A pipe cannot tell how much of it has been read."""

    def __init__(self, file: BufferedIOBase) -> None:
        self.size = 0
        self.seek = file.seek
        self._file = file

    def read(self, size: int, /) -> bytes:
        data = self._file.read(size)
        self.size += len(data)
        return data


class Unpacking(GzipFile):
    def __init__(self, file: BufferedIOBase) -> None:
        self._packed = _Counting(file)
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
