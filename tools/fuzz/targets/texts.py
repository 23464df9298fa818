"""The input is what a user writes: a display filter, or an expectation file."""

import atexit
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import cycle
from pathlib import Path
from shutil import rmtree
from tempfile import mkdtemp
from zlib import crc32

from sokudiss.dissection.message import Message
from sokudiss.errors import SokudissError
from sokudiss.filters.catalog import Catalog
from sokudiss.filters.display_filter import DisplayFilter
from sokudiss.filters.field import FilterError
from sokudiss.pipeline.options import Options, check_encoding, parse_decode_as
from sokudiss.pipeline.pipeline import Pipeline
from sokudiss.records import record
from sokudiss.regression.conversation import Conversation
from sokudiss.regression.differences import differences
from sokudiss.regression.divergence import divergences
from sokudiss.regression.expectation import Record, read_expectation, read_records
from sokudiss.regression.loose import read_conversation
from sokudiss.regression.run import read_run
from tools.fuzz import seeds
from tools.fuzz.commands import Refused, on_disk, sokudiss
from tools.fuzz.in_memory import Frames
from tools.fuzz.target import Target

_SHARES = 8
"""Each filter is tried on one share of the kinds of message."""
_FILTERS = [
    "soku.frame_id >= 5 && !(soku.inputs & 0x10) or soku.type in {1, 2..5}",
    'ip.src == 192.0.2.0/24 xor retroarch.nickname matches "(?i)a.*" ^^ frame.time_relative < 1.5',
    'udp.payload[0:2,-1] == 0d:03:00 || lower(retroarch.nickname) contains "\\x41\\u00e9"',
    "{frame.len + 2} * count(ogar.added.id) % 3 != len(ip.src) / 'a'",
    'ogar.added.x > ogar.added.y and rtype.entity not in {0x1f 017} and aoe2.message ~ r"\\d"',
]


class _WithoutHints(Catalog):
    """The search for a similar name takes fifty times as long as the rest."""

    def nearest(self, name: str) -> None:
        return None


@cache
def _filtered() -> tuple[Catalog, list[Message]]:
    kinds = {m.layout: m for sample in seeds.samples("") for m in seeds.sample_messages(sample)}
    return _WithoutHints(), list(kinds.values())


def _filter(data: bytes) -> None:
    catalog, messages = _filtered()
    try:
        display_filter = DisplayFilter(data.decode(errors="surrogateescape"), catalog)
    except FilterError:
        return
    messages = messages[crc32(data) % _SHARES :: _SHARES]
    assert list(display_filter.select(messages)) == list(filter(display_filter, messages))


def _filter_seeds() -> Iterator[bytes]:
    yield from map(str.encode, _FILTERS)
    for field, example in zip(list(_filtered()[0])[::10], cycle(["== 1", '> "a"', "[1] & 01"])):
        yield f"{field.name} {example}".encode()


def _filter_as_user(data: bytes, turn: int) -> None:
    text = data.decode(errors="surrogateescape")
    with on_disk(bytes(_small_capture())) as capture, suppress(Refused):
        sokudiss(capture, f"-Y{text or ' '}")


def _small_capture(packets: int = 8) -> Frames:
    return Frames(seeds.sample_frames(seeds.samples("retroarch")[0])[:packets])


@cache
def _actual() -> tuple[list[Record], Conversation]:
    records = [record(message) for message in Pipeline(_small_capture(), analyse=False)]
    return records, read_run("capture", _small_capture(), Options()).conversation


@cache
def _scratch_file() -> Path:
    folder = mkdtemp()
    atexit.register(rmtree, folder)
    return Path(folder, "capture.expected.jsonl")


def _expectation(data: bytes) -> None:
    """As `check` does, but against a capture that was read once."""
    path, (records, conversation) = _scratch_file(), _actual()
    path.write_bytes(data)
    with suppress(SokudissError):
        stored = read_expectation(path)
        check_encoding(stored.options.encoding)
        for rule in stored.options.decode_as:
            parse_decode_as(rule)
        if not stored.is_loose:
            list(differences(read_records(path, stored.lines), records))
            return
        expected = read_conversation(path, stored.lines)
        for each in divergences(expected, conversation, stored.ignored, is_first_partial=True):
            list(each.lines(("the expectation", "the capture"), ("line", "frame")))


def _expectation_as_user(data: bytes, turn: int) -> None:
    with on_disk(bytes(_small_capture())) as capture, suppress(Refused):
        capture.with_suffix(".expected.jsonl").write_bytes(data)
        flags = ["--update"] if turn % 4 == 0 else ["--junit", capture.with_suffix(".xml")]
        sokudiss("check", capture, *flags, may_fail=True)


def _expectation_seeds(*flags: str) -> Iterator[bytes]:
    with on_disk(bytes(_small_capture())) as capture:
        for options in ([], ["-dtcp.port==55435,retroarch", "--encoding=cp932"]):
            sokudiss("check", capture, "--update", *flags, *options)
            yield capture.with_suffix(".expected.jsonl").read_bytes()


def _expectations(*flags: str) -> Target:
    stored = partial(_expectation_seeds, *flags)
    return Target(["regression"], 2048, stored, _expectation, _expectation_as_user, is_json=True)


TARGETS = {
    "filter": Target(["filters"], 256, _filter_seeds, _filter, _filter_as_user),
    "expectation": _expectations(),
    "loose": _expectations("--loose"),
}
