"""Real games under known faults."""

import json
import subprocess
import sys

from tests.support.paths import shared


def test_the_shared_faults_draw_no_wrong_verdict():
    command = [sys.executable, shared("captures/faults/score.py"), "--", sys.executable]
    done = subprocess.run([*command, "-m", "sokudiss_cli"], capture_output=True, check=True)
    score = json.loads(done.stdout.splitlines()[-1])
    assert (score["wrong"], score["right"]) == (0, score["captures"]), done.stdout.decode()
