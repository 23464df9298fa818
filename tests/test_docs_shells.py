"""Every example works as typed in bash, cmd and Windows PowerShell 5, or has a Windows form.

A block marked `sh` is for POSIX shells alone, and one marked `bat` for both of Windows' shells.
"""

import json
import re
import shlex
import subprocess
import sys

import pytest

from tests.support.docs import PAGES, blocks, commands, inline_commands, text_of
from tests.support.paths import ROOT

UNQUOTED = {
    r"'": "cmd has no single quotes; use double ones, and none around a filter's word",
    r"&|\|\||;": "PowerShell 5 has no && and cmd no ;, so give each command a line",
    r"[<>|]": "PowerShell 5 re-encodes what it redirects or pipes; use -o or -w",
    r"(^|\s)#": "cmd has no # comments",
    r"[$`(){}@,~^%]": "a shell reads this character; put the argument in double quotes",
    r"\s-\w+\.": "PowerShell parts an option at a dot; put a space before the value",
    r'"': "a quotation mark is not closed",
}
QUOTED = {
    r"[$`]": "bash and PowerShell expand $ and ` within double quotes",
    r"%\w+%": "cmd expands %NAME% within double quotes",
    r"![^\s=]": "bash expands ! within double quotes; write `not`",
    r"^$|\\$": "PowerShell 5 passes on neither an empty argument nor a quote within one",
}
POSIX_ONLY = {r"^(python3|sudo|\.venv/|\w+=)": "Windows lacks this; mark the block `sh`"}
WINDOWS_ONLY = {r"\\": "bash drops a backslash; write /, or mark the block `bat`"}


def faults(command, unquoted=UNQUOTED | POSIX_ONLY | WINDOWS_ONLY):
    quoted, rest = re.findall(r'"([^"]*)"', command), re.sub(r'"[^"]*"', "X", command)
    return [why for pattern, why in unquoted.items() if re.search(pattern, rest)] + [
        why for pattern, why in QUOTED.items() for text in quoted if re.search(pattern, text)
    ]


@pytest.mark.parametrize(
    "command",
    [
        "sokudiss a -Y 'soku'",
        "pip install . && sokudiss a",
        "sokudiss a -T jsonl > out.jsonl",
        "sokudiss a -w - | sokudiss -",
        "sokudiss a  # the overview",
        r'sokudiss a -Y "soku.message == \"HELLO\""',
        'sokudiss a -Y "!soku"',
        'sokudiss "$FILE"',
        r"sokudiss folder\a.pcap",
        "python3 -m venv .venv",
    ],
    ids=range(10),
)
def test_what_fails_in_some_shell_is_noticed(command):
    assert faults(command)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_the_examples_suit_every_shell(page):
    found = {command: faults(command) for command in commands(page) + inline_commands(page)}
    for line in "".join(blocks(page, "bat")).splitlines():
        found[line] = faults(line, UNQUOTED | POSIX_ONLY)
    assert {command: why for command, why in found.items() if why} == {}
    for section in re.split(r"^##+ ", text_of(page), flags=re.M):
        if re.search(r"^```(sh|bash|shell)$", section, re.M):
            assert "On Windows" in section, "an `sh` block needs a Windows form beside it"


def test_this_systems_shell_passes_on_the_quoted_arguments(tmp_path):
    """That is cmd on Windows."""
    (tmp_path / "arguments.py").write_text("import json, sys; print(json.dumps(sys.argv[1:]))")
    for command in (line for page in PAGES for line in commands(page) if '"' in line):
        line = f'"{sys.executable}" arguments.py {command}'
        done = subprocess.run(line, shell=True, cwd=tmp_path, capture_output=True, check=True)
        assert json.loads(done.stdout) == shlex.split(command)
