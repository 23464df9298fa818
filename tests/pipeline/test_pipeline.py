import gc
import io
import random
import weakref

import pytest

from sokudiss import analyse
from sokudiss.errors import STRICT_VARIABLE
from sokudiss.limits import SECOND
from sokudiss.pipeline.pipeline import Pipeline
from sokudiss.pipeline.routing import router
from sokudiss.pipeline.routing.detection import Detector
from sokudiss.protocols import registry
from sokudiss.protocols.soku.dissector import SokuDissector
from sokudiss.records import record
from tests.support import touhou
from tests.support.command import refusal, sokudiss
from tests.support.paths import SAMPLES
from tests.support.reading import FrameList, InBatches, frames_of, messages_of, report_of
from tools.synthetic import Recording, pcap_bytes

ELSEWHERE = ("198.51.100.1", 4000), ("198.51.100.2", 4001)
DEFAULT_PORTS = [10800, 55435, 443, 2350, 47624, 4242, 27015]


def test_datagrams_held_while_deciding_come_out_in_capture_order():
    recording = touhou.joined(frames=30)
    recording.now = 0.101
    touhou.add_battle(recording, 10, *ELSEWHERE)
    assert [message.frame for message in messages_of(recording)] == list(range(1, 85))


@pytest.mark.parametrize("flows", [1, 50, 5000])
@pytest.mark.parametrize("longest", [24, 300])
def test_random_datagrams_to_the_default_ports_are_never_claimed(flows, longest):
    generator, recording = random.Random(flows), Recording()
    for number in range(5000):
        port = DEFAULT_PORTS[number % flows % len(DEFAULT_PORTS)]
        data = generator.randbytes(generator.randint(1, longest))
        recording.udp(("192.0.2.9", 20_000 + number % flows), ("192.0.2.1", port), data)
    assert messages_of(recording) == []


@pytest.mark.sweep
def test_one_capture_of_every_protocol_and_other_traffic():
    samples = [min(SAMPLES.glob(f"{protocol.name}_*.pcap")) for protocol in registry.built_in()]
    noise, generator = Recording(), random.Random(5)
    web = noise.connect(*ELSEWHERE)
    for _ in range(300):
        noise.udp(*ELSEWHERE, generator.randbytes(80), noise.now + 0.02)
        web.send(ELSEWHERE[0], b"GET / HTTP/1.1\r\nHost: example.com\r\n\r\n")
    captures = [*map(frames_of, samples), noise.frames()]
    merged = sorted(
        (f._replace(time=f.time - c[0].time) for c in captures for f in c), key=lambda f: f.time
    )
    merged = [frame._replace(number=number) for number, frame in enumerate(merged, 1)]
    apart = sorted(s.protocol.name for sample in samples for s in report_of(sample).sessions)
    assert sorted(session.protocol.name for session in report_of(merged).sessions) == apart
    assert set(apart) == {protocol.name for protocol in registry.built_in()}
    assert len(messages_of(merged)) == sum(len(messages_of(sample)) for sample in samples)


@pytest.mark.slow
@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("*.pcap")), ids=lambda path: path.name)
def test_a_pipe_that_trickles_gives_what_a_file_gives(sample):
    source = FrameList(frames_of(sample))
    source.batches = lambda: ([frame] for frame in source.frames)
    assert [repr(record(m)) for m in Pipeline(source)] == [
        repr(record(m)) for m in messages_of(sample)
    ]


@pytest.mark.parametrize(
    "rule", ["udp.port==4001,soku", "udp.port==3990-4000,soku", "udp.port==3999:2,soku"]
)
def test_decode_as_overrides_detection(rule):
    recording = Recording()
    recording.udp(*ELSEWHERE, b"\x0b")
    assert messages_of(recording) == []
    assert [message.name for message in messages_of(recording, decode_as=[rule])] == ["QUIT"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["-d", "10800"], "udp.port==10801,soku"),
        (["-d", "udp.port==1,quake"], "choose from soku"),
        (["-d", "tcp.port==1,soku"], "does not run over TCP"),
        (["-d", "udp.port==99999,soku"], "65535"),
        (["--encoding", "klingon"], "not a text encoding"),
        (["--encoding", "hex"], "not a text encoding"),
    ],
)
def test_bad_decoding_options(arguments, said):
    assert said in refusal(SAMPLES / "soku_synthetic.pcap", *arguments)


def test_a_flood_of_flows_is_capped_and_does_not_evict_the_game(monkeypatch):
    monkeypatch.setattr(router, "MAX_FLOWS", 200)
    recording = touhou.joined()
    for port in range(20_000, 22_000):
        recording.udp(("192.0.2.9", port), ELSEWHERE[1], b"noise")
    recording.udp(touhou.HOST, touhou.CLIENT, b"\x0b")
    pipeline = Pipeline(FrameList(recording))
    assert [message.path.flow for message in pipeline] == [1] * 25
    assert len(pipeline.network.flows) <= 200
    assert pipeline.report().census.other_packets.total() == 2000
    assert "were forgotten" in pipeline.report().warnings[0]


@pytest.mark.parametrize("seed", range(10))
def test_a_flow_may_be_evicted_while_a_batch_with_a_faulty_clock_has_more_of_it(seed, monkeypatch):
    monkeypatch.setattr(router, "MAX_FLOWS", 8)
    generator, recording = random.Random(seed), Recording()
    for _ in range(400):
        ends = generator.sample([("192.0.2.9", 20_000 + generator.randrange(30)), ELSEWHERE[1]], 2)
        recording.udp(*ends, b"noise", recording.now + generator.choice([0.001, 0.01, 0.3]))
    frames = [f._replace(time=f.time - f.number // 50 * 30 * SECOND) for f in recording.frames()]
    report = analyse(io.BytesIO(pcap_bytes(frames)))
    assert report.census.evicted_flows and report.census.other_packets.total() == 400


@pytest.mark.parametrize("noise", [20, 2001, 40_000])
def test_a_game_is_found_on_a_flow_that_was_another_programs(noise):
    recording = Recording()
    for number in range(noise):
        recording.udp(*(touhou.HOST, touhou.CLIENT)[:: (-1) ** number], b"noise")
    touhou.add_battle(recording, 400)
    frames = [message.frame for message in messages_of(recording)]
    assert frames == list(range(frames[0], noise + 801))
    assert noise < frames[0] <= noise + 2 * 257


def test_detection_backs_off_from_a_flow_of_which_one_direction_may_be_a_games(monkeypatch):
    recording, attempts, decide = Recording(), [], Detector.decide
    for _ in range(2000):
        recording.udp(*ELSEWHERE, b"\x03")
        recording.udp(*ELSEWHERE[::-1], b"noise")
    monkeypatch.setattr(Detector, "decide", lambda *given: attempts.append(1) or decide(*given))
    assert messages_of(recording) == []
    assert len(attempts) < 2000


def test_evicted_flows_are_freed_while_others_wait_for_detection(monkeypatch):
    monkeypatch.setattr(router, "MAX_FLOWS", 40)
    recording = Recording()
    for port in range(20_000, 21_000):
        recording.udp(("192.0.2.9", port), ELSEWHERE[1], b"\x03", recording.now + 0.1)
    pipeline, first = Pipeline(InBatches(recording)), None
    for number, batch in enumerate(pipeline.batches()):
        assert list(batch) == []
        first = first or weakref.ref(next(iter(pipeline.network.flows)))
        if number == 50:
            gc.collect()
            assert first() is None
    assert number > 50


def test_idle_flows_are_forgotten():
    recording = touhou.joined()
    recording.udp(*ELSEWHERE, b"noise", at=3600)
    pipeline = Pipeline(FrameList(recording))
    assert len(pipeline.run().sessions) == 1
    assert len(pipeline.network.flows) == 1


def test_an_exception_costs_one_message_and_is_reported(monkeypatch, tmp_path):
    whole_message = SokuDissector.whole_message

    def faulty(self, payload):
        return 1 / 0 if payload.frame in (1, 9) else whole_message(self, payload)

    monkeypatch.setattr(SokuDissector, "whole_message", faulty)
    path = touhou.joined().save(tmp_path / "game.pcap")
    with pytest.raises(ZeroDivisionError):
        messages_of(path)
    monkeypatch.delenv(STRICT_VARIABLE)
    ran = sokudiss(path, "-T", "jsonl")
    assert (ran.status, len(ran.records)) == (0, 24)
    assert [r["frame"] for r in ran.records if r["notes"]] == [1, 9]
    assert "ZeroDivisionError" in ran.err
    assert "capture.dissector_error" in sokudiss(path).out
