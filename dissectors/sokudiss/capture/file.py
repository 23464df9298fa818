"""A capture file or pipe, recognised by its content whatever its name."""

import os
import stat
import sys
from collections.abc import Iterator
from io import BufferedIOBase, BufferedReader
from typing import Self, cast

from sokudiss.capture import pcap, pcapng
from sokudiss.capture.chunks import Damaged, Truncated, refill
from sokudiss.capture.frame import RawFrame
from sokudiss.capture.gzip_file import LimitedGzipFile
from sokudiss.errors import CaptureError
from sokudiss.text import plural

STDIN = "-"
_UNPACK_IT = "unpack it first (only gzip is read directly)"
_OTHER_FORMATS = {
    b"PK\x03\x04": f"is a zip archive; {_UNPACK_IT}",
    b"7z\xbc\xaf": f"is a 7z archive; {_UNPACK_IT}",
    b"Rar!": f"is a RAR archive; {_UNPACK_IT}",
    b"\xfd7zX": f"is compressed with xz; {_UNPACK_IT}",
    b"BZh": f"is compressed with bzip2; {_UNPACK_IT}",
    b"\x28\xb5\x2f\xfd": f"is compressed with Zstandard; {_UNPACK_IT}",
    b"\x04\x22\x4d\x18": f"is compressed with LZ4; {_UNPACK_IT}",
    b"GMBU": "is a Network Monitor capture; open it in Wireshark and save it as pcapng",
    b"\xff\xfe": "is UTF-16 text, which is what PowerShell's > makes of a capture; "
    "let the capture tool write the file itself (-w FILE)",
}


class CaptureFile:
    """pcap or pcapng, gzip-compressed or not. The path "-" is standard input."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = os.fspath(path)
        self.name = "standard input" if self.path == STDIN else self.path
        self.warnings: list[str] = []
        self.secrets: list[bytes] = []
        self._pcapng = pcapng.PcapngReader(self.secrets)
        self._file = self._open()
        self.is_live = self.size is None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.path != STDIN:
            self._file.close()

    @property
    def size(self) -> int | None:
        """None for a pipe, which has no size and cannot be read twice."""
        if self.path == STDIN:
            return None
        status = os.fstat(self._file.fileno())
        return status.st_size if stat.S_ISREG(status.st_mode) else None

    @property
    def position(self) -> int:
        return self._file.tell()

    @property
    def declared_drops(self) -> int:
        return self._pcapng.declared_drops

    def batches(self) -> Iterator[list[RawFrame]]:
        count = 0
        try:
            for frames in self._reader():
                count += len(frames)
                yield frames
        except Truncated:
            self.warnings.append(
                f"{self.name} is cut off at its end, after {plural(count, 'whole packet')}; "
                "the capture was killed or is still being written"
            )
        except (Damaged, OSError) as error:
            if not count:
                raise CaptureError(f"{self.name} cannot be read: {error}") from None
            self.warnings.append(
                f"{self.name} is damaged after {plural(count, 'packet')} ({error}); "
                "the rest cannot be read"
            )

    def _open(self) -> BufferedReader:
        if self.path == STDIN:
            return cast(BufferedReader, sys.stdin.buffer)
        if os.path.isdir(self.path):
            raise CaptureError(f"{self.name} is a folder; name a capture file in it")
        try:
            return open(self.path, "rb")
        except OSError as error:
            raise CaptureError(f"cannot open {self.name}: {error.strerror}") from None

    def _reader(self) -> Iterator[list[RawFrame]]:
        first = self._file.peek(1)[:1]
        if not first:
            raise CaptureError(f"{self.name} is empty; the capture tool wrote nothing")
        stream: BufferedIOBase = self._file
        if first == b"\x1f":
            stream = LimitedGzipFile(self._file)
        try:
            data = refill(stream, b"", 24)
        except Truncated:
            raise CaptureError(f"{self.name} is too short to be a pcap or pcapng capture") from None
        if data[:4] in pcap.MAGICS:
            return pcap.read_pcap(stream, data)
        if data[:4] == pcapng.MAGIC:
            return self._pcapng.read(stream, data)
        raise CaptureError(f"{self.name} {self._what_it_is(data)}")

    def _what_it_is(self, data: bytes) -> str:
        # An event trace log has no magic number.
        if self.path.lower().endswith(".etl"):
            return "is a Windows event trace; convert it with `pktmon etl2pcap FILE.etl`"
        for magic, description in _OTHER_FORMATS.items():
            if data.startswith(magic):
                return description
        return "is not a pcap or pcapng capture; save it from Wireshark with File > Save As"
