"""What the capture tool did, or the direction it missed, is never blamed on a game."""

import pytest

from sokudiss.limits import SECOND
from sokudiss.protocols.retroarch.layers.opening import ClientHeader
from sokudiss.transport.path import SYN
from tests.support.paths import SAMPLES
from tests.support.reading import finding_ids, frames_of, messages_of, report_of
from tools.synthetic import Recording

CLIENT, SERVER = ("192.168.1.2", 40_000), ("192.168.1.9", 55435)
OTHER = ("192.168.1.7", 7), ("192.168.1.8", 8), b"other traffic"


def alarms(frames):
    return {finding.id for finding in report_of(frames).findings if finding.severity != "note"}


@pytest.mark.parametrize("direction", [slice(34, 36), slice(36, 38)], ids=["from", "to"])
@pytest.mark.parametrize("name", ["rtype_release_game", "rtype_synthetic"])
def test_one_direction_only(name, direction):
    frames = frames_of(SAMPLES / f"{name}.pcap")
    port = frames[0].data[36:38]
    one_way = [frame for frame in frames if frame.data[direction] == port]
    assert messages_of(one_way)
    assert alarms(one_way) <= alarms(frames)


def test_one_direction_of_tcp_is_named_and_its_resends_are_not_called_loss():
    frames = frames_of(SAMPLES / "ogar_ffa.pcap")
    down = [frame for frame in frames if frame.data[34:36] == frames[0].data[36:38]]
    resent = [
        f._replace(time=f.time + SECOND // 50, data=f.data[:18] + b"id" + f.data[20:])
        for f in down[50::10]
    ]
    both = sorted(down + resent, key=lambda frame: frame.time)
    report = report_of([frame._replace(number=n) for n, frame in enumerate(both, 1)])
    assert (report.incidents, [f.id for f in report.findings]) == ([], ["capture.one_direction"])


@pytest.mark.parametrize("name", ["rtype_synthetic", "aoe2_synthetic", "soku_synthetic"])
def test_a_pause_of_the_capture(name):
    frames = frames_of(SAMPLES / f"{name}.pcap")
    start = frames[len(frames) * 4 // 5].time
    assert alarms([f for f in frames if not start < f.time < start + 2 * SECOND]) <= alarms(frames)


@pytest.mark.parametrize(
    ("address", "expected"), [("192.168.1.255", set()), (SERVER[0], {"rtype.server_unreachable"})]
)
def test_a_subnet_broadcast_is_answered_from_elsewhere(address, expected):
    recording = Recording()
    recording.udp(CLIENT, (address, 27015), b"gggggetinfo\0")
    recording.udp(*OTHER, at=10)
    assert finding_ids(recording) == expected


@pytest.mark.parametrize(("tries", "expected"), [(1, set()), (2, {"retroarch.host_unreachable"})])
def test_a_syn_that_was_sent_again_has_timed_out(tries, expected):
    recording = Recording()
    for second in range(tries):
        recording.tcp(CLIENT, SERVER, 1, 0, SYN, at=second)
    assert finding_ids(recording) == expected


@pytest.mark.parametrize(
    ("waited", "expected"), [(1, set()), (30, {"retroarch.header_unanswered"})]
)
def test_a_header_that_meets_silence(waited, expected):
    recording = Recording()
    recording.connect(CLIENT, SERVER).send(CLIENT, ClientHeader())
    recording.udp(*OTHER, at=waited)
    assert finding_ids(recording) == expected
