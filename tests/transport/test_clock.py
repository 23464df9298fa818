"""Faults of the clock in real recordings, at the places where they once drew a false verdict."""

import pytest

from sokudiss.limits import SECOND
from tests.support.paths import SAMPLES
from tests.support.reading import frames_of, report_of


def moved(frames, numbers, seconds):
    return [f._replace(time=f.time + seconds * SECOND * (f.number in numbers)) for f in frames]


@pytest.mark.parametrize("seconds", [-3600, -2, 2, 3600])
@pytest.mark.parametrize("count", [1, 5, 30])
def test_a_run_of_stray_times_is_set_aside(count, seconds):
    frames = frames_of(SAMPLES / "ogar_ffa.pcap")
    report = report_of(moved(frames, range(500, 500 + count), seconds))
    (finding,) = report.findings
    assert (report.incidents, finding.id, finding.count) == ([], "capture.clock", count)


def test_a_step_between_a_syn_and_its_answer_is_no_failure_to_connect():
    frames = frames_of(SAMPLES / "ogar_ffa.pcap")
    assert report_of(moved(frames, range(2, len(frames) + 1), 10)).findings == []


def test_a_first_packet_from_1970_is_set_aside():
    first, *rest = frames_of(SAMPLES / "ogar_ffa.pcap")
    (finding,) = report_of([first._replace(time=0), *rest]).findings
    assert (finding.id, finding.frames) == ("capture.clock", [1])


def test_a_step_shortly_before_a_freeze_is_no_second_freeze():
    frames = frames_of(SAMPLES / "retroarch_refusals.pcap")
    report = report_of(moved(frames, range(50, len(frames) + 1), 3))
    (freeze,) = [each for each in report.incidents if each.causes == ("frozen",)]
    assert freeze.frames[0] == 238
