"""Diagnosing again and again while a capture is live."""

from itertools import groupby

import pytest

from sokudiss.diagnosis import consequences
from sokudiss.limits import SECOND
from sokudiss.pipeline import verdicts
from sokudiss.pipeline.options import Options
from sokudiss.pipeline.pipeline import Pipeline
from tests.support.paths import ROOT
from tests.support.reading import FrameList, frames_of

RECORDINGS = ROOT / "tests/diagnosis/recordings"


class LiveFrames(FrameList):
    is_live = True

    def batches(self):
        for _, frames in groupby(self.frames, lambda frame: frame[1] * 10 // SECOND):
            yield list(frames)


def run(frames, **listeners):
    return Pipeline(LiveFrames(frames), Options(), **listeners).run()


@pytest.mark.parametrize("name", ["lab_loss_25", "lab_spike_down", "lab_two_carl_freeze_8"])
def test_drafts_leave_the_final_report_as_it_is(name, monkeypatch):
    monkeypatch.setattr(verdicts, "_LIVE_INTERVAL", 0)
    frames, told = frames_of(RECORDINGS / f"{name}.host.pcap.gz"), []
    assert run(frames, on_incident=told.append).as_dict() == run(frames).as_dict()
    assert told


def test_a_game_that_is_long_over_is_not_diagnosed_again(monkeypatch):
    frames, links = frames_of(RECORDINGS / "lab_outage_1200.host.pcap.gz"), []
    last = frames[-1]
    other = last.data[:26] + bytes([10, 0, 0, 1]) + last.data[30:]
    idle = [last._replace(time=last.time + s * SECOND, data=other) for s in range(1, 1000)]
    fold = consequences.add_consequences
    monkeypatch.setattr(
        consequences, "add_consequences", lambda *args: links.append(len(args[1])) or fold(*args)
    )
    run(frames + idle, on_incident=lambda _: None)
    assert 0 < links.count(2) < links.count(0) / 4
