"""Among very many flows, a first packet is only set aside. Nothing may show that it was."""

import pytest

from benchmarks.crowds import busy_server, foreign_flows
from sokudiss.limits import SECOND
from sokudiss.transport import network
from tests.support.paths import SAMPLES
from tests.support.reading import frames_of, messages_of, report_of

CROWD = 1200


def numbered(frames):
    return [frame._replace(number=number) for number, frame in enumerate(frames, 1)]


def after_a_crowd(frames):
    crowd = foreign_flows(CROWD)
    shift = frames[0].time - crowd[-1].time - SECOND
    return numbered([*(frame._replace(time=frame.time + shift) for frame in crowd), *frames])


def results(frames):
    messages = [(m.path.flow, m.time, m.as_dict()) for m in messages_of(frames)]
    return messages, report_of(frames).as_dict()


@pytest.mark.parametrize("start", [0, 5, 41])
@pytest.mark.parametrize(
    "name", ["retroarch_basic", "retroarch_refusals", "ogar_ffa", "soku_synthetic"]
)
def test_a_game_reads_the_same(name, start, monkeypatch):
    frames = after_a_crowd(frames_of(SAMPLES / f"{name}.pcap")[start : start + 150])
    sifted = results(frames)
    monkeypatch.setattr(network, "_FLOWS_BEFORE_CROWD", 1 << 30)
    assert sifted[0] and sifted == results(frames)


def test_flows_that_go_on_are_counted_once():
    frames = foreign_flows(CROWD)
    again = [frame._replace(time=frame.time + 2 * SECOND) for frame in frames[::-7]][::-1]
    stats = report_of(numbered([*frames, *again])).census
    assert sum(stats.other_packets.values()) == len(frames) + len(again)


def test_a_packet_that_many_flows_share_is_no_twin():
    report = report_of(numbered(busy_server(8)[:1500])).as_dict()
    assert report["capture"]["recorded_twice"] == 0
    assert len(report["sessions"][0]["participants"]) == 9
