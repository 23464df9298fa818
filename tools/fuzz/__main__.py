"""Runs one target. Its corpus and any input that fails are kept in the temporary folder."""

import importlib
import os
import pkgutil
import sys
from hashlib import sha1
from pathlib import Path
from tempfile import gettempdir

import atheris

_PACKAGES = ["sokudiss", "sokudiss_cli"]
_NOT_FUZZED = (".__main__", ".browser", ".live", ".interfaces")
_DEFAULT_FLAGS = ["-max_len=16384", "-timeout=10", "-rss_limit_mb=2048", "-print_final_stats=1"]


def _import_instrumented() -> None:
    """Everything now, since sokudiss puts most imports off until they are needed."""
    with atheris.instrument_imports(include=_PACKAGES):
        for name in _PACKAGES:
            for module in pkgutil.walk_packages(importlib.import_module(name).__path__, f"{name}."):
                if not any(part in module.name for part in _NOT_FUZZED):
                    importlib.import_module(module.name)


def main(name: str = "", *flags: str) -> None:
    _import_instrumented()
    from sokudiss.errors import STRICT_VARIABLE
    from tools.fuzz.targets import TARGETS

    if name not in TARGETS:
        sys.exit(f"usage: python -m tools.fuzz {'|'.join(TARGETS)} [libFuzzer flags]")
    os.environ[STRICT_VARIABLE] = "1"
    corpus = Path(gettempdir(), "sokudiss-fuzz", name)
    corpus.mkdir(parents=True, exist_ok=True)
    for seed in TARGETS[name].seeds():
        (corpus / sha1(seed).hexdigest()).write_bytes(seed)
    # As with libFuzzer itself, files given by name are run once each instead.
    inputs = [] if any(not flag.startswith("-") for flag in flags) else [str(corpus)]
    arguments = [sys.argv[0], *_DEFAULT_FLAGS, f"-artifact_prefix={corpus}-", *flags, *inputs]
    atheris.Setup(arguments, TARGETS[name].run)
    atheris.Fuzz()


main(*sys.argv[1:])
