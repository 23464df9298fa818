"""Headless Chromium, for testing the page and taking pictures."""

import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --hide-scrollbars"
)


def run_chromium(page: Path, *arguments: str) -> str:
    # Chromium does not start as root with its sandbox on.
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    with TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND"
        options = [*_FLAGS.split(), *as_root, offline, f"--user-data-dir={profile}", *arguments]
        command = ["chromium", *options, page.absolute().as_uri()]
        done = subprocess.run(
            command, capture_output=True, encoding="utf-8", check=True, timeout=120
        )
    return done.stdout
