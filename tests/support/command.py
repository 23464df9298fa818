"""Running the command, in this process or as a user would."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from typing import NamedTuple

import pytest

from sokudiss_cli.main import run

COMMAND = [sys.executable, "-m", "sokudiss_cli"]
needs_tshark = pytest.mark.skipif(not shutil.which("tshark"), reason="tshark is not installed")
OWN_CONSOLE = getattr(subprocess, "CREATE_NO_WINDOW", 0)
"""The `creationflags` of a process that gets Ctrl-C, which Windows sends to a whole console."""
_CTRL_C = """
import ctypes, sys
kernel = ctypes.windll.kernel32
kernel.FreeConsole()
assert kernel.AttachConsole(int(sys.argv[1]))
kernel.SetConsoleCtrlHandler(None, True)
assert kernel.GenerateConsoleCtrlEvent(0, 0)
"""


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return self.out.splitlines()

    @property
    def records(self):
        return [json.loads(line) for line in self.lines]


def sokudiss(*arguments):
    out, err = StringIO(), StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        status = run([str(argument) for argument in arguments])
    return Ran(status, out.getvalue(), err.getvalue())


def in_subprocess(*arguments, input=b"", **environment):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        input=input,
        capture_output=True,
        env=os.environ | environment,
        timeout=120,
    )
    out, err = (text.decode().replace(os.linesep, "\n") for text in (done.stdout, done.stderr))
    return Ran(done.returncode, out, err)


def press_ctrl_c(process):
    if sys.platform == "win32":
        subprocess.run([sys.executable, "-c", _CTRL_C, str(process.pid)], check=True)
    else:
        process.send_signal(signal.SIGINT)


def refusal(*arguments):
    """The one line with which the command exits 2."""
    ran = sokudiss(*arguments)
    assert (ran.status, ran.out, ran.err.count("\n")) == (2, "", 1), ran
    return ran.err


def tshark(*arguments):
    done = subprocess.run(
        ["tshark", "-n", *map(str, arguments)], capture_output=True, text=True, check=True
    )
    return done.stdout.splitlines()
