"""--list: one line for each message."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

from sokudiss.dissection.message import Message
from sokudiss.text import printable
from sokudiss.transport.path import Path
from sokudiss_cli.views.hexdump import dump_message
from sokudiss_cli.views.printer import Palette, Printer
from sokudiss_cli.views.times import TimeFormat

if TYPE_CHECKING:
    from sokudiss.layout import Layout

_CACHED_PATHS = 4096
_LONGEST_SUMMARY = 1000


class Listing(Printer):
    def __init__(self, time_of: TimeFormat, palette: Palette, with_bytes: bool = False) -> None:
        self._time_of = time_of
        self._palette = palette
        self._with_bytes = with_bytes
        self._paths: dict[Path, str] = {}
        self._layouts: dict[type[Layout], tuple[str, Callable[[Any], str]]] = {}

    def texts(self, messages: Iterable[Message]) -> Iterator[str]:
        paths, layouts, time_of = self._paths, self._layouts, self._time_of
        dim, with_bytes = self._palette.dim, self._with_bytes
        for message in messages:
            name, summarise = layouts.get(message.layout) or self._describe_layout(message.layout)
            summary = summarise(message.fields)
            if not summary.isprintable() or len(summary) > _LONGEST_SUMMARY:
                summary = printable(summary[:_LONGEST_SUMMARY]) + "…" * (
                    len(summary) > _LONGEST_SUMMARY
                )
            if message.notes:
                summary = " ".join([summary, *map(self._palette.flagged, message.notes)]).lstrip()
            path = paths.get(message.path) or self._describe_path(message.path)
            number = str(message.payload.record[0]).rjust(6)
            line = (
                f"{dim}{number} {time_of(message)}{path}{name}{' ' if summary else ''}{summary}\n"
            )
            yield f"{line}{dump_message(message)}\n" if with_bytes else line

    def _describe_layout(self, layout: type[Layout]) -> tuple[str, Callable[[Any], str]]:
        from sokudiss.layout.summary import SUMMARIES

        name = f"{self._palette.bold}{layout.message_name}{self._palette.off}"
        self._layouts[layout] = (name, SUMMARIES[layout])
        return self._layouts[layout]

    def _describe_path(self, path: Path) -> str:
        if len(self._paths) >= _CACHED_PATHS:
            self._paths.clear()
        game, off = self._palette.game, self._palette.off
        self._paths[path] = f"{off} {path} {game}{path.protocol}{off} "
        return self._paths[path]
