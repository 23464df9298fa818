"""Runs one target. Its corpus and any input that fails are kept in the temporary folder."""

import gc
import os
import sys
from collections.abc import Sequence
from hashlib import sha1
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages
from random import Random
from tempfile import gettempdir
from types import FunctionType

import atheris

import sokudiss
from sokudiss.errors import STRICT_VARIABLE
from tools.fuzz import json_mutation
from tools.fuzz.target import Target
from tools.fuzz.targets import TARGETS

_REPLAY = "--as-user"
_FLAGS = [
    "-timeout=20",
    "-rss_limit_mb=2048",
    "-print_final_stats=1",
    "-len_control=0",
    "-reload=0",
]
# Otherwise the longest conversations take nearly all the time.
_FLAGS += ["-entropic_scale_per_exec_time=1"]


def _instrument(about: Sequence[str]) -> None:
    """Only these modules, since instrumented code runs several times slower."""
    prefixes = tuple(f"sokudiss.{name}." for name in about)
    for module in walk_packages(sokudiss.__path__, "sokudiss."):
        if f"{module.name}.".startswith(prefixes) and not module.name.endswith(".live"):
            import_module(module.name)
    for each in gc.get_objects():
        if type(each) is FunctionType and f"{each.__globals__.get('__name__')}.".startswith(
            prefixes
        ):
            atheris.instrument_func(each)


def _mutate_json(data: bytes, longest: int, seed: int) -> bytes:
    random = Random(seed)
    changed = json_mutation.mutated(data, random) if random.random() < 0.5 else None
    return changed if changed and len(changed) <= longest else atheris.Mutate(data, longest)


def _replay(target: Target, corpus: Path) -> None:
    for turn, file in enumerate(sorted(corpus.iterdir())):
        try:
            target.as_user(file.read_bytes(), turn)
        except Exception as error:
            error.add_note(f"The input is {file}")
            raise


def _fuzz(target: Target, corpus: Path, flags: Sequence[str]) -> None:
    _instrument(target.about)
    # The collector need not look through Scapy's and the samples' objects again and again.
    gc.freeze()
    gc.set_threshold(20_000)
    # As with libFuzzer itself, files given by name are run once each instead.
    inputs = [] if any(not flag.startswith("-") for flag in flags) else [str(corpus)]
    own = [f"-max_len={target.longest}", f"-artifact_prefix={corpus}-"]
    mutator = {"custom_mutator": _mutate_json} if target.is_json else {}
    atheris.Setup([sys.argv[0], *_FLAGS, *own, *flags, *inputs], target.run, **mutator)
    atheris.Fuzz()


def main(name: str = "", *flags: str) -> None:
    if name not in TARGETS:
        sys.exit(f"usage: python -m tools.fuzz {'|'.join(TARGETS)} [{_REPLAY} | libFuzzer flags]")
    os.environ[STRICT_VARIABLE] = "1"
    target, corpus = TARGETS[name], Path(gettempdir(), "sokudiss-fuzz", name)
    corpus.mkdir(parents=True, exist_ok=True)
    for seed in target.seeds():
        (corpus / sha1(seed).hexdigest()).write_bytes(seed)
    if _REPLAY in flags:
        _replay(target, corpus)
    else:
        _fuzz(target, corpus, flags)


main(*sys.argv[1:])
