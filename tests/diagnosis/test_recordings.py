"""Real games under known faults."""

import json
import subprocess
import sys

import pytest

from tests.support.paths import ROOT, shared
from tests.support.reading import report_of
from tests.support.verdicts import judge

RECORDINGS = ROOT / "tests/diagnosis/recordings"
TRUTHS = [json.loads(path.read_text()) for path in sorted(RECORDINGS.glob("*.truth.json"))]


@pytest.mark.parametrize("truth", TRUTHS, ids=lambda truth: truth["name"])
def test_the_labs_faults_are_named_from_every_machine(truth):
    reports = {view: report_of(RECORDINGS / file) for view, file in truth["files"].items()}
    verdicts = {view: judge(report.as_dict(), truth, view) for view, report in reports.items()}
    assert verdicts == dict.fromkeys(reports, "right")


@pytest.mark.sweep
def test_the_shared_faults_draw_no_wrong_verdict():
    command = [sys.executable, shared("captures/faults/score.py"), "--", sys.executable]
    done = subprocess.run([*command, "-m", "sokudiss_cli"], capture_output=True, check=True)
    score = json.loads(done.stdout.splitlines()[-1])
    assert (score["wrong"], score["right"]) == (0, score["captures"]), done.stdout.decode()
