"""--list: one line for each message."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

from sokudiss.dissection.message import Message
from sokudiss.text import printable
from sokudiss.transport.path import Path
from sokudiss_cli.views.hexdump import Dumper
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
        self._dumper = Dumper() if with_bytes else None
        self._paths: dict[Path, str] = {}
        self._layouts: dict[type[Layout], tuple[str, Callable[[Any], str]]] = {}

    def texts(self, messages: Iterable[Message]) -> Iterator[str]:
        paths, layouts, time_of = self._paths, self._layouts, self._time_of
        dim, with_bytes = self._palette.dim, self._dumper
        for message in messages:
            try:
                path, (name, summarise) = paths[message.path], layouts[message.layout]
            except KeyError:
                path = self._describe_path(message.path)
                name, summarise = self._describe_layout(message.layout)
            summary = summarise(message.fields)
            number = str(message.payload.raw[0]).rjust(6)
            is_plain = summary and len(summary) < _LONGEST_SUMMARY and summary.isprintable()
            if is_plain and not message.notes and not with_bytes:
                yield f"{dim}{number} {time_of(message)}{path}{name} {summary}\n"
            else:
                ending = self._ending(message, summary)
                yield f"{dim}{number} {time_of(message)}{path}{name}{ending}"

    def _ending(self, message: Message, summary: str) -> str:
        summary = printable(summary[:_LONGEST_SUMMARY]) + "…" * (len(summary) > _LONGEST_SUMMARY)
        parts = filter(None, [summary, *map(self._palette.flagged, message.notes)])
        dump = f"{self._dumper.dump(message)}\n" if self._dumper else ""
        return "".join(f" {part}" for part in parts) + f"\n{dump}"

    def _describe_layout(self, layout: type[Layout]) -> tuple[str, Callable[[Any], str]]:
        from sokudiss.layout.summary import SUMMARIES

        name = f"{self._palette.bold}{layout.message_name}{self._palette.off}"
        self._layouts[layout] = (name, SUMMARIES[layout])
        return self._layouts[layout]

    def _describe_path(self, path: Path) -> str:
        if len(self._paths) >= _CACHED_PATHS:
            self._paths.clear()
        # An arrow in ASCII: one wider character would slow down every line.
        game, off = self._palette.game, self._palette.off
        self._paths[path] = f"{off} {path.source} -> {path.destination} {game}{path.protocol}{off} "
        return self._paths[path]
