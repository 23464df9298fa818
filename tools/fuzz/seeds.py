"""Small starting inputs, cut from the sample captures."""

import gzip
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import TypeVar

from sokudiss.capture.file import CaptureFile
from sokudiss.capture.frame import Frame
from sokudiss.capture.writer import PcapngWriter
from sokudiss.dissection.message import Message
from sokudiss.pipeline.pipeline import Pipeline
from sokudiss.transport.network import NetworkDecoder
from sokudiss.transport.path import SYN, Payload, Segment
from tools.containers import PACKERS, har, har_records, socket_entry, zipped
from tools.fuzz.script import ADDRESSES, Mishap, Step, script_of
from tools.synthetic import pcap_bytes

SAMPLES = Path(__file__).parents[2] / "sample_captures"
_RUN = 40
_Item = TypeVar("_Item")

Unwrap = Callable[[Message], bytes | None]
"""The plain bytes that a `Wrap` turns back into the message. None if it has no wrapping."""


def samples(prefix: str) -> list[Path]:
    return sorted(SAMPLES.glob(f"{prefix}*.pcap"))


@cache
def sample_frames(sample: Path) -> list[Frame]:
    with CaptureFile(sample) as capture:
        return [Frame(*frame) for frames in capture.batches() for frame in frames]


@cache
def sample_messages(sample: Path) -> list[Message]:
    with CaptureFile(sample) as capture:
        return list(Pipeline(capture, analyse=False))


def _runs(items: Sequence[_Item]) -> list[Sequence[_Item]]:
    middle = len(items) // 2
    return [items[:_RUN], items[middle : middle + _RUN // 2], items[-_RUN // 2 :]]


def capture_files() -> Iterator[bytes]:
    for sample in samples("")[::3]:
        frames, pcapng = sample_frames(sample)[:8], BytesIO()
        PcapngWriter(pcapng).write(frames)
        yield from (
            pcap_bytes(frames),
            pcapng.getvalue(),
            gzip.compress(pcapng.getvalue(), mtime=0),
        )


def container_files() -> Iterator[bytes]:
    pcap, pcapng = list(capture_files())[:2]
    yield from (pack(pcap) for pack in PACKERS.values())
    yield from (pcap + pcapng + pcap, gzip.compress(pcapng, mtime=0) + PACKERS["xz"](pcap) + pcap)
    yield zipped({"notes.txt": b"lag", "game.pcap.zst": PACKERS["zstd"](pcap)})
    yield from har_files()
    yield b"12:00:00.1 IP 192.0.2.1.1 > 192.0.2.2.2: UDP\n\t0x0000:  4500 001c\n"


def har_files() -> Iterator[bytes]:
    records = har_records(sample_messages(samples("ogar_ffa")[0]))[:12]
    yield har(socket_entry("ws://192.0.2.1:443/", records))
    failure = {"type": "error", "time": 1.5, "opcode": -1, "data": "Invalid frame header"}
    text = {"type": "send", "time": 1, "opcode": 1, "data": "hello"}
    yield har(
        socket_entry("wss://a.example/", [text, failure]), socket_entry("ws://[::1]", [], 403)
    )


def _steps(carried: Iterable[tuple[Payload, bytes | None]], port: int) -> Iterator[Step]:
    indexes: dict[object, int] = {}
    for payload, plain in carried:
        path = payload.path
        for end in sorted((path.source, path.destination), key=lambda end: end.port != port):
            indexes.setdefault(end, len(indexes) % len(ADDRESSES))
        is_syn = isinstance(payload, Segment) and payload.flags & SYN
        yield Step(
            indexes[path.source],
            indexes[path.destination],
            path.transport == "tcp",
            payload.data if plain is None else plain,
            plain is not None,
            Mishap.OPENED if is_syn else Mishap.NONE,
        )


def packet_scripts(captures: Iterable[Path], port: int) -> Iterator[bytes]:
    for capture in captures:
        for run in _runs(list(NetworkDecoder().payloads(sample_frames(capture)))):
            yield script_of(_steps(((payload, None) for payload in run), port))


def message_scripts(captures: Iterable[Path], port: int, unwrap: Unwrap) -> Iterator[bytes]:
    """Runs of messages, and each capture in outline: its first two of each kind."""
    for messages in map(sample_messages, captures):
        outline: dict[object, Message] = {}
        for message in messages:
            kind = (message.layout, message.path, tuple(part.layout for part in message.parts))
            outline.setdefault((kind, (kind, False) in outline), message)
        for run in (*_runs(messages), list(outline.values())):
            yield script_of(_steps(((m.payload, unwrap(m)) for m in run), port))
