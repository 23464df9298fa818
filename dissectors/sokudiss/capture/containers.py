"""From a file's bytes to frames, through whatever packs or joins its captures."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import IO

from sokudiss.capture.chunks import CHUNK, UNPACKED_CHUNK, Chunks, Damaged, Truncated, Unsupported
from sokudiss.capture.compression import CODECS, BombGuard, unpack
from sokudiss.capture.frame import Contents, RawFrame
from sokudiss.capture.pcap import read_pcap
from sokudiss.capture.pcapng import PcapngReader
from sokudiss.capture.signatures import HEAD_SIZE, SIGNATURE_SIZE, format_of
from sokudiss.limits import limit

_MAX_NESTING = limit(4, "layers", "Captures", "Compression within compression", "it is refused")
_READERS: dict[str, Callable[[Chunks, Contents], Iterable[list[RawFrame]]]]
_READERS = {"pcap": read_pcap, "pcapng": PcapngReader}


class ContainerReader:
    def __init__(self, file: IO[bytes], name: str, contents: Contents) -> None:
        self.has_found_capture = False
        self._file, self._name, self._contents = file, name, contents
        self._guard = BombGuard()
        self._is_plain = False

    def batches(self) -> Iterator[list[RawFrame]]:
        chunks = Chunks(iter(self._read_file, b""))
        if not chunks.peek(1):
            raise Unsupported("is empty; the capture tool wrote nothing")
        yield from self._read(chunks, 0)
        if not self.has_found_capture:
            raise Unsupported("is empty once it is unpacked; the capture tool wrote nothing")

    def _read_file(self) -> bytes:
        # An unbuffered file has no read1, and needs none: its read does not wait for more.
        read = getattr(self._file, "read1", self._file.read)
        # Each byte that is read raises the guard's limit, so what may be packed comes in less.
        data: bytes = read(CHUNK if self._is_plain else UNPACKED_CHUNK)
        self._guard.packed += len(data)
        return data

    def _read(self, chunks: Chunks, depth: int) -> Iterator[list[RawFrame]]:
        """The frames of every file in `chunks`, which may hold several, as after `cat`."""
        if depth > _MAX_NESTING:
            raise Unsupported(f"is packed over {_MAX_NESTING} layers deep; unpack it first")
        while head := chunks.peek(SIGNATURE_SIZE):
            kind = format_of(head)
            if len(self._contents.formats) <= _MAX_NESTING:
                self._contents.formats.append(kind)
            self._is_plain = not depth and kind in _READERS
            if kind in CODECS:
                yield from self._read(Chunks(unpack(chunks, self._guard)), depth + 1)
            elif kind == "zip":
                yield from self._read_zip(chunks, depth)
            elif kind in _READERS:
                self.has_found_capture = True
                yield from _READERS[kind](chunks, self._contents)
            elif self.has_found_capture:
                raise Truncated if len(head) < SIGNATURE_SIZE else Damaged("no capture follows")
            else:
                yield from self._read_har_or_refuse(chunks)

    def _read_har_or_refuse(self, chunks: Chunks) -> Iterator[list[RawFrame]]:
        from sokudiss.capture.other_formats import describe, is_har

        if not is_har(head := chunks.peek(HEAD_SIZE)):
            raise Unsupported(describe(head, self._name))
        from sokudiss.capture.har import read_har

        self.has_found_capture = True
        yield from read_har(chunks, self._name, self._contents)

    def _read_zip(self, chunks: Chunks, depth: int) -> Iterator[list[RawFrame]]:
        from tempfile import TemporaryFile

        from sokudiss.capture.zip_archive import capture_in_zip

        with ExitStack() as stack:
            file = self._file
            if is_in_place := not depth and not self.has_found_capture and file.seekable():
                self._guard.packed += -file.tell() + file.seek(0, os.SEEK_END)
            else:
                # A zip's index is at its end.
                file = stack.enter_context(TemporaryFile())
                file.writelines(iter(chunks.read, b""))
            is_capture = partial(self._is_capture, depth=depth + 1)
            yield from self._read(capture_in_zip(file, self._guard, is_capture), depth + 1)
            if is_in_place:
                file.seek(0, os.SEEK_END)
                chunks.read()

    def _is_capture(self, chunks: Chunks, depth: int) -> bool:
        from sokudiss.capture.other_formats import is_har

        kind = format_of(chunks.peek(SIGNATURE_SIZE))
        if kind in CODECS and depth < _MAX_NESTING:
            return self._is_capture(Chunks(unpack(chunks, self._guard)), depth + 1)
        return kind in _READERS or is_har(chunks.peek(HEAD_SIZE))
