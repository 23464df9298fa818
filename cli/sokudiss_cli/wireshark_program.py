"""Finding Wireshark and running it."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress

from sokudiss.errors import SokudissError

_APP_PATH = r"SOFTWARE\Microsoft\Windows\CurrentVersion\App Paths\Wireshark.exe"
_IN_BUNDLE = "Wireshark.app/Contents/MacOS/Wireshark"


def _places() -> Iterator[str]:
    """The installers of Windows and macOS leave it off the PATH."""
    yield "wireshark"
    if sys.platform == "win32":
        import winreg

        with suppress(OSError):
            yield winreg.QueryValue(winreg.HKEY_LOCAL_MACHINE, _APP_PATH).strip('"')
    for variable in ("ProgramW6432", "ProgramFiles", "ProgramFiles(x86)"):
        if folder := os.environ.get(variable):
            yield os.path.join(folder, "Wireshark", "Wireshark.exe")
    for folder in ("/Applications", os.path.expanduser("~/Applications")):
        yield os.path.join(folder, _IN_BUNDLE)


def find_wireshark() -> str:
    if program := next(filter(None, map(shutil.which, _places())), None):
        return program
    raise SokudissError(
        "Wireshark was not found; install it from wireshark.org or put it on the PATH, "
        "or write the script with -o OUT.lua"
    )


def run_wireshark(
    program: str, script: str, capture: str, keylog: str | os.PathLike[str] | None
) -> None:
    """Waits until it is closed, since it reads its files again on every reload."""
    command = [program, "-X", f"lua_script:{script}", "-r", os.path.abspath(capture)]
    if keylog:
        command += ["-o", f"tls.keylog_file:{os.path.abspath(keylog)}"]
    if status := subprocess.call(command):
        raise SokudissError(
            f"Wireshark ended with status {status}; without a display, use -o OUT.lua and tshark"
        )
