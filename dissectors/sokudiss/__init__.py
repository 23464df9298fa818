"""Dissect game netplay captures. docs/library.md describes this interface."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar

from sokudiss.capture.file import CaptureFile
from sokudiss.dissection.message import Message, Note
from sokudiss.errors import CaptureError, SokudissError
from sokudiss.pipeline.options import Options
from sokudiss.pipeline.pipeline import Pipeline
from sokudiss.pipeline.report import Report

if TYPE_CHECKING:
    from sokudiss.layout import Layout

__version__ = "0.1.0"
__all__ = [
    "CaptureError",
    "Message",
    "Note",
    "Report",
    "SokudissError",
    "analyse",
    "bind_layers",
    "extend",
    "read",
]

_Layout = TypeVar("_Layout", bound="Layout")
_Path = str | os.PathLike[str]


def read(
    path: _Path,
    *,
    decode_as: Sequence[str] = (),
    encoding: str | None = None,
    keylog: _Path | None = None,
) -> Iterator[Message]:
    """Yield the game messages of a capture. A file that is cut off ends with a warning."""
    with CaptureFile(path) as capture:
        pipeline = Pipeline(capture, Options(decode_as, encoding, keylog), analyse=False)
        yield from pipeline
    for warning in pipeline.report().warnings:
        warnings.warn(warning, stacklevel=2)


def analyse(
    path: _Path,
    *,
    decode_as: Sequence[str] = (),
    encoding: str | None = None,
    keylog: _Path | None = None,
) -> Report:
    """The sessions and findings of a capture."""
    with CaptureFile(path) as capture:
        return Pipeline(capture, Options(decode_as, encoding, keylog)).run()


def bind_layers(**ports: Sequence[int]) -> None:
    """Have Scapy dissect each game on its usual ports, and on others given as `soku=[10801]`."""
    from sokudiss import shell

    shell.bind_layers(ports)


def extend(game: str, *, prefix: bytes) -> Callable[[type[_Layout]], type[_Layout]]:
    """A class decorator: the game's messages whose type begins with `prefix` get this layout."""
    from sokudiss.plugin_files import add_message

    def add(layout: type[_Layout]) -> type[_Layout]:
        add_message(game, prefix, layout)
        return layout

    return add
