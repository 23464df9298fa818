"""Each short path gives what the long way gives, on the samples and on spoiled copies of them."""

from collections import Counter
from importlib import import_module
from math import inf
from random import Random

import pytest
from websockets.frames import Frame, Opcode

from sokudiss.dissection.readers import READERS
from sokudiss.health.duplicates.screen import Screen
from sokudiss.layout.compiler import DECODERS
from sokudiss.limits import MILLISECOND, SECOND
from sokudiss.protocols.aoe2.dissector import Aoe2Dissector
from sokudiss.protocols.ogar.connection import ClientConnection
from sokudiss.protocols.retroarch import dissector as retroarch
from sokudiss.protocols.rtype.dissector import RTypeDissector
from sokudiss.protocols.soku.dissector import SokuDissector
from sokudiss.sessions.link import Link, LinkRules
from sokudiss.sessions.measure import tcp_meter
from sokudiss.sessions.moment import Mark
from sokudiss.transport.packets import network
from sokudiss.transport.tcp.connection import TcpConnection
from sokudiss.transport.websocket.frames import binary_frame_start
from tests.support.paths import SAMPLES, shared_files
from tests.support.reading import frames_of, messages_of, report_of
from tests.support.spoiling import SPOILERS

TCP_SAMPLES = ["retroarch_basic", "retroarch_refusals", "retroarch_relay", "ogar_ffa"]
SAMPLE_FILES = [pytest.param(SAMPLES / f"{name}.pcap", id=name) for name in TCP_SAMPLES]
TCP_FLAGS, TCP_DATA = 47, 66


def changed(frames, random, place_in):
    frames = list(frames)
    for index in random.sample(range(len(frames)), 12):
        data = bytearray(frames[index].data)
        data[place_in(data)] ^= 1 << random.randrange(8)
        frames[index] = frames[index]._replace(data=bytes(data))
    return frames


def wrong_flags(frames, random):
    return changed(frames, random, lambda _: TCP_FLAGS)


def wrong_framing(frames, random):
    return changed(frames, random, lambda data: min(TCP_DATA + random.randrange(8), len(data) - 1))


def results(frames):
    messages = [(m.time, m.payload.start, m.as_dict()) for m in messages_of(frames)]
    return messages, report_of(frames).as_dict()


@pytest.mark.sweep
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("spoil", [wrong_flags, wrong_framing, *SPOILERS])
@pytest.mark.parametrize("name", TCP_SAMPLES)
def test_tcp_reads_the_same_the_long_way(name, spoil, seed, monkeypatch):
    frames = spoil(frames_of(SAMPLES / f"{name}.pcap")[:400], Random(seed))
    short = results(frames)
    monkeypatch.setattr(TcpConnection, "add_if_next", lambda *_: False)
    monkeypatch.setattr(TcpConnection, "nothing_due_until", 0)
    monkeypatch.setattr(retroarch, "_JOYPAD_HEAD", None)
    monkeypatch.setattr(ClientConnection, "message", ClientConnection._any_message)
    monkeypatch.setattr(tcp_meter.TcpDirection, "_is_superseded", lambda *_: False)
    assert short == results(frames)


@pytest.mark.sweep
@pytest.mark.parametrize("spoil", SPOILERS)
@pytest.mark.parametrize("name", ["soku_synthetic", "aoe2_synthetic", "rtype_release_game"])
def test_udp_reads_the_same_the_long_way(name, spoil, monkeypatch):
    frames = spoil(frames_of(SAMPLES / f"{name}.pcap")[:600], Random(2))
    short = results(frames)
    for dissector in (SokuDissector, Aoe2Dissector, RTypeDissector):
        monkeypatch.setattr(dissector, "whole_message", lambda *_: None)
    assert short == results(frames)


@pytest.mark.parametrize("path", [*SAMPLE_FILES, *shared_files("captures/awkward/*.pcap*.gz")])
def test_the_screen_finds_the_duplicates_that_a_full_search_finds(path, monkeypatch):
    screened = report_of(path).as_dict()
    monkeypatch.setattr(Screen, "look", lambda *_: (True, True))
    assert screened == report_of(path).as_dict()


def scrambled(frames, random):
    return [
        f._replace(data=f.data[:TCP_DATA] + random.randbytes(len(f.data[TCP_DATA:])))
        for f in frames
    ]


def wrong_header_sizes(frames, random):
    return changed(frames, random, lambda _: TCP_FLAGS - 1)


@pytest.mark.sweep
@pytest.mark.parametrize("spoil", [scrambled, wrong_header_sizes, wrong_flags])
@pytest.mark.parametrize("name", ["ogar_ffa", "retroarch_basic", "soku_synthetic"])
def test_headers_read_the_same_the_long_way(name, spoil, monkeypatch):
    frames = frames_of(SAMPLES / f"{name}.pcap")
    frames = spoil([frame for frame in frames if len(frame.data) > TCP_FLAGS], Random(2))
    short, never_matching = results(frames), network._fused_header(-1)
    monkeypatch.setattr(network, "_fused_header", lambda _: never_matching)
    assert short == results(frames)


@pytest.mark.parametrize("is_masked", [False, True])
@pytest.mark.parametrize("length", [0, 1, 119, 124, 125, 126, 127, 65_535, 65_536])
def test_a_frame_starts_as_websockets_writes_it(length, is_masked):
    frame = Frame(Opcode.BINARY, bytes(length)).serialize(mask=is_masked)
    header = frame[: len(frame) - length - 4 * is_masked]
    assert binary_frame_start(len(frame), is_masked) == (header if 0 < length < 65_536 else b"")


def verdicts(frames):
    report = report_of(frames).as_dict()
    named = [(each["causes"], each["severity"], each["suspects"]) for each in report["incidents"]]
    return named, {finding["id"] for finding in report["findings"]}


@pytest.mark.parametrize("path", [*SAMPLE_FILES, *shared_files("captures/faults/*.client.pcap.gz")])
def test_skipped_acks_change_no_verdict(path, monkeypatch):
    frames = frames_of(path)
    sampled = verdicts(frames)
    monkeypatch.setattr(tcp_meter, "_FAST_PATH_TIME", -3600 * SECOND)
    assert sampled == verdicts(frames)


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(SAMPLES.glob("*.pcap")), ids=lambda path: path.stem)
def test_traced_layouts_read_as_compiled_ones_do(path, monkeypatch):
    frames, tracer = frames_of(path)[:600], import_module("sokudiss.layout.trace")
    monkeypatch.setattr(tracer, "_bytes_seen", Counter())
    monkeypatch.setattr(tracer, "_WORTH_COMPILING", 0)
    compiled = results(frames)
    monkeypatch.setattr(tracer, "_WORTH_COMPILING", inf)
    for table in (READERS, DECODERS):
        for layout in list(table):
            monkeypatch.delitem(table, layout)
    assert repr(compiled) == repr(results(frames))


def uneven_play(random):
    """Who sent each packet, when, and with how many frames. Each end pauses now and then."""
    packets = []
    for side in (0, 1):
        time = SECOND
        while time < 60 * SECOND:
            wait = random.randrange(1500) if random.random() < 0.03 else random.randrange(40)
            time += wait * MILLISECOND
            packets.append((time, side, random.choice((0, 1, 1, 1, 2))))
    return sorted(packets)


def measured(packets, rules, is_short):
    links = Link("host", "guest", rules=rules[0]), Link("guest", "host", rules=rules[1])
    links[0].join(links[1])
    for frame, (time, side, frames) in enumerate(packets, 1):
        links[side].pace.steady_until *= is_short
        links[side].arrived(Mark(frame, time), frames)
    for link in links:
        link.finish()
    end = Mark(frame, time)
    return [
        (k.facts(), repr((k.silences(end), k.pace.stalls, k.pace.slowdowns, k.rhythm.holds)))
        for k in links
    ]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("is_steady", [False, True])
@pytest.mark.parametrize("stalls", [(500, 500), (1000, 300), (3000, 300)])
def test_steady_packets_measure_a_link_as_the_long_way_does(stalls, is_steady, seed):
    rules = [
        LinkRules("frames", 800 * MILLISECOND, ms * MILLISECOND, slow_rate=40, is_steady=is_steady)
        for ms in stalls
    ]
    packets = uneven_play(Random(seed))
    short = measured(packets, rules, is_short=True)
    assert "Silence" in short[1][1]
    assert short == measured(packets, rules, is_short=False)
