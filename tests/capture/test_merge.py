"""Several files as one capture."""

import json
import shutil
import subprocess

import pytest

from sokudiss.capture.merge import MergedFiles
from sokudiss.capture.writer import PcapngWriter
from tests.support.command import in_subprocess, needs_tshark, refusal, sokudiss
from tests.support.paths import SAMPLES
from tests.support.reading import frames_of
from tools.containers import PACKERS
from tools.synthetic import pcap_bytes

SAMPLE = SAMPLES / "retroarch_basic.pcap"
FRAMES = frames_of(SAMPLE)


def saved(folder, *parts):
    paths = [folder / f"part{number}.pcap" for number in range(len(parts))]
    for path, frames in zip(paths, parts, strict=True):
        path.write_bytes(pcap_bytes(frames, FRAMES[0].link_type))
    return paths


def merged(paths):
    with MergedFiles([str(path) for path in paths]) as capture:
        return [frame for frames in capture.batches() for frame in frames]


@pytest.fixture
def ring(tmp_path):
    """Named out of order, and one of them compressed."""
    first, second, third = saved(tmp_path, FRAMES[:30], FRAMES[30:90], FRAMES[90:])
    second.write_bytes(PACKERS["zstd"](second.read_bytes()))
    return third, first, second


@pytest.mark.parametrize("command", [[], ["-T", "jsonl"], ["report", "--json"]])
def test_a_ring_buffer_reads_as_the_whole(ring, command):
    assert sokudiss(*command, *ring) == sokudiss(*command, SAMPLE)


def test_one_of_the_files_may_be_a_pipe(ring):
    ran = in_subprocess(ring[0], "-", ring[2], "--list", input=ring[1].read_bytes())
    assert ran == sokudiss(SAMPLE, "--list")


@pytest.mark.parametrize("command", [["-w"], ["anonymize", "-o"], ["report", "-o"]])
def test_commands_write_from_several_files_but_over_none(ring, tmp_path, command):
    assert sokudiss(*command, tmp_path / "out", *ring).status == 0
    before = ring[2].read_bytes()
    assert str(ring[2]) in refusal(*command, ring[2], *ring)
    assert ring[2].read_bytes() == before


def test_extract_and_check_take_the_same_files(ring, tmp_path):
    assert ".state" in sokudiss("extract", *ring, "-o", tmp_path / "out").out
    (folder := tmp_path / "captures").mkdir()
    (folder / "game.pcap.xz").write_bytes(PACKERS["xz"](SAMPLE.read_bytes()))
    shutil.copy(SAMPLE.with_suffix(".expected.jsonl"), folder / "game.expected.jsonl")
    assert "1 good" in sokudiss("check", folder).out


@needs_tshark
def test_overlapping_files_interleave_as_with_mergecap(tmp_path):
    frames = [frame._replace(time=frame.number * 1000) for frame in FRAMES]
    paths = saved(tmp_path, frames[::3], frames[1::3], frames[2::3])
    subprocess.run(["mergecap", "-w", tmp_path / "all", *paths], check=True)
    assert merged(paths) == frames_of(tmp_path / "all") == frames


@pytest.mark.parametrize("index", [0, 5])
def test_a_stray_time_does_not_hold_back_its_file(tmp_path, index):
    frames = FRAMES[:40]
    frames[index] = frames[index]._replace(time=frames[index].time + 3600 * 10**9)
    assert merged(saved(tmp_path, frames[:20], frames[20:])) == frames


def test_more_files_than_can_be_open_at_once(tmp_path):
    resource = pytest.importorskip("resource")
    frames = [FRAMES[0]._replace(number=n, time=n * 1000) for n in range(1, 601)]
    paths = saved(tmp_path, *([frame] for frame in frames))
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (200, limits[1]))
    try:
        assert merged(paths) == frames
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_each_files_trouble_is_told_under_its_name(ring, tmp_path):
    (empty := tmp_path / "empty").touch()
    ring[0].write_bytes(ring[0].read_bytes() + b"cut")
    report = json.loads(sokudiss("report", "--json", *ring, empty, ring[1]).out)
    assert report["frames"] == len(FRAMES)
    starts = [f"{empty} is empty", f"{ring[1]} is named twice", f"{ring[0]} is cut off"]
    for warning, start in zip(report["capture"]["warnings"], starts, strict=True):
        assert warning.startswith(start)
    empty.write_text("it lagged all evening")
    assert f"{empty} is text" in refusal(*ring, empty)


def test_drops_and_secrets_are_gathered(tmp_path):
    paths = [str(tmp_path / name) for name in "ab"]
    for path, frame in zip(paths, FRAMES, strict=False):
        with open(path, "wb") as file:
            writer = PcapngWriter(file)
            writer.write_secrets(path.encode())
            writer.write([frame])
            writer.write_drops(4, frame.time, frame.link_type)
    with MergedFiles(paths) as capture:
        list(capture.batches())
        assert (capture.declared_drops, capture.secrets) == (8, [path.encode() for path in paths])
