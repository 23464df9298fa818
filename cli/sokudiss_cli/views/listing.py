"""--list: one line for each message."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

from sokudiss.dissection.message import Message
from sokudiss.protocols import registry
from sokudiss.text import printable
from sokudiss.transport.path import Path
from sokudiss_cli.views.hexdump import Dumper
from sokudiss_cli.views.printer import Palette, Printer
from sokudiss_cli.views.times import TimeFormat

if TYPE_CHECKING:
    from sokudiss.layout import Layout

_CACHED_PATHS = 4096
_LONGEST_SUMMARY = 1000
_Kind = tuple[str, Callable[[Any], str], bool]
"""What stands between the time and the summary, the summariser, and whether wire text can get
into the summary."""


class Listing(Printer):
    def __init__(self, time_of: TimeFormat, palette: Palette, with_bytes: bool = False) -> None:
        self._time_of = time_of
        self._palette = palette
        self._dumper = Dumper() if with_bytes else None
        self._kinds: dict[Path, dict[type[Layout], _Kind]] = {}

    def texts(self, messages: Iterable[Message]) -> Iterator[str]:
        kinds, time_of, dim, dumper = self._kinds, self._time_of, self._palette.dim, self._dumper
        for message in messages:
            try:
                middle, summarise, has_text = kinds[message.path][message.layout]
            except KeyError:
                middle, summarise, has_text = self._describe(message.path, message.layout)
            summary = summarise(message.fields)
            if has_text and (len(summary) > _LONGEST_SUMMARY or not summary.isprintable()):
                summary = printable(summary[:_LONGEST_SUMMARY]) + "…" * (
                    len(summary) > _LONGEST_SUMMARY
                )
            number = f"{message.payload.raw[0]}".rjust(6)
            line = f"{dim}{number} {time_of(message)}{middle}{summary}\n"
            yield (
                line
                if summary and not message.notes and not dumper
                else self._extended(line, message)
            )

    def _extended(self, line: str, message: Message) -> str:
        line = " ".join([line.rstrip(), *map(self._palette.flagged, message.notes)])
        return f"{line}\n{self._dumper.dump(message)}\n" if self._dumper else f"{line}\n"

    def _describe(self, path: Path, layout: type[Layout]) -> _Kind:
        from sokudiss.layout.summary import SUMMARIES, holds_only_numbers

        if len(self._kinds) >= _CACHED_PATHS:
            self._kinds.clear()
        _, bold, game, *_, off = self._palette
        # An arrow in ASCII: one wider character would slow down every line.
        ends = f"{path.source} -> {path.destination}"
        middle = f"{off} {ends} {game}{path.protocol}{off} {bold}{layout.message_name}{off} "
        # A plugin's dissector may add text that its layout does not declare.
        is_safe = registry.is_built_in(path.protocol) and holds_only_numbers(layout)
        kind = (middle, SUMMARIES[layout], not is_safe)
        self._kinds.setdefault(path, {})[layout] = kind
        return kind
