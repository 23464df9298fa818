"""Running whole processes, with their output read from a pipe. Linux only."""

import compileall
import os
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from benchmarks.captures import FOLDER

Command = Sequence[str | Path]
RELEASE = "d62a42a"
_CHECKOUT = Path(__file__).parents[1]
_NOBODY = 65534


class Cost(NamedTuple):
    megabytes: float
    processor_seconds: float


def sokudiss(*arguments: str | Path) -> Command:
    return [Path(sys.executable).with_name("sokudiss"), *arguments]


def released(*arguments: str | Path) -> Command:
    """The release that speed is held against, from git's history."""
    tree = FOLDER / RELEASE
    if not tree.exists():
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=_CHECKOUT)
        tree.mkdir()
        subprocess.run(["tar", "-x", "-C", tree], input=archive, check=True)
    compileall.compile_dir(tree, quiet=1)
    return _from_tree(tree, arguments)


def checked_out(*arguments: str | Path) -> Command:
    """This checkout, started as `released` is. A longer search path slows every import."""
    return _from_tree(_CHECKOUT, arguments)


def _from_tree(tree: Path, arguments: Command) -> Command:
    path = f"PYTHONPATH={tree / 'dissectors'}:{tree / 'cli'}"
    return ["env", path, *sokudiss(*arguments)]


def tshark(*arguments: str | Path, with_baseline: bool = True) -> Command:
    script = shutil.copy(Path(__file__).with_name("baseline.lua"), FOLDER)
    return ["tshark", "-n", *(["-X", f"lua_script:{script}"] if with_baseline else []), *arguments]


def run_options(command: Command) -> dict[str, object]:
    """tshark loads no Lua as root."""
    if "tshark" in command and os.geteuid() == 0:
        return {
            "user": _NOBODY,
            "group": _NOBODY,
            "env": {"PATH": os.environ["PATH"], "HOME": str(FOLDER)},
        }
    return {}


def output_of(command: Command) -> str:
    done = subprocess.run(command, capture_output=True, check=True, **run_options(command))  # type: ignore[call-overload]
    return str(done.stdout.decode())


def cost_of(command: Command) -> Cost:
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(command, **pipes, **run_options(command))  # type: ignore[call-overload]
    with process.stdout as output:
        while output.read1():
            pass
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    if status:
        raise SystemExit(f"failed: {' '.join(map(str, command))}")
    return Cost(usage.ru_maxrss * 1024 / 1e6, usage.ru_utime + usage.ru_stime)


def median_seconds_in_turn(commands: Sequence[Command], runs: int) -> list[float]:
    """Each command's processor time, run alone. For programs of unlike speed: on a shared core,
    only the quicker one would never have the processor's caches to itself."""
    return _medians(map(cost_of, commands) for _ in range(runs))


def median_seconds(commands: Sequence[Command], runs: int) -> list[float]:
    """Each command's processor time. They share one core at once, so that a machine's changing
    speed hits them alike: taking turns cannot show a difference of a few percent."""
    core = str(min(os.sched_getaffinity(0)))
    pinned = [["taskset", "-c", core, *command] for command in commands]
    with ThreadPoolExecutor(len(commands)) as threads:
        return _medians(threads.map(cost_of, pinned) for _ in range(runs))


def _medians(rounds: Iterable[Iterable[Cost]]) -> list[float]:
    """Each command's median processor time. A round ends before the next begins."""
    seconds = [[cost.processor_seconds for cost in costs] for costs in rounds]
    return [statistics.median(each) for each in zip(*seconds, strict=True)]
