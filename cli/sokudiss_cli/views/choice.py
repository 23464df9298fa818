"""Which view the flags ask for."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import click

from sokudiss.capture.taps import Clock
from sokudiss_cli.terminal import Output
from sokudiss_cli.views.printer import Printer, palette_for
from sokudiss_cli.views.times import time_format

if TYPE_CHECKING:
    from sokudiss.filters.catalog import Catalog
    from sokudiss.filters.field import FilterField

FORMATS = ("jsonl", "json", "fields", "csv", "text")


class ViewFlags(NamedTuple):
    summary: bool
    detail: bool
    with_bytes: bool
    script: str | None
    fields: Sequence[str]
    settings: Sequence[str]
    time: str | None
    events: bool = False

    @property
    def is_for_scripts(self) -> bool:
        return bool(self.fields) or self.script not in (None, "text")

    @property
    def asks_for_messages(self) -> bool:
        views = (self.summary, self.detail, self.with_bytes, self.script, self.fields, self.events)
        return any(views)


def _column(catalog: Catalog, text: str) -> FilterField:
    name, bracket, rest = text.partition("[")
    if not bracket or not rest.endswith("]"):
        return catalog.named(text)
    from sokudiss.filters.operands import SlicedField

    return SlicedField(catalog.named(name), bracket + rest)


def _script_printer(flags: ViewFlags, catalog: Callable[[], Catalog]) -> Printer:
    from sokudiss_cli.views.columns import CSV_STYLE, DEFAULT_COLUMNS, Columns, Style
    from sokudiss_cli.views.json_lines import JsonArray, JsonLines

    is_csv = flags.script == "csv"
    if flags.script == "fields" and not flags.fields:
        raise click.UsageError("-T fields needs at least one -e FIELD.")
    fields = [
        _column(catalog(), name) for name in flags.fields or (DEFAULT_COLUMNS if is_csv else ())
    ]
    style = (CSV_STYLE if is_csv else Style()).changed(flags.settings)
    if flags.script in ("json", "jsonl"):
        return (JsonArray if flags.script == "json" else JsonLines)(fields, flags.with_bytes)
    return Columns(fields, style, is_csv)


def choose_printer(
    flags: ViewFlags,
    catalog: Callable[[], Catalog],
    clock: Clock,
    output: Output,
    code_page: str | None,
) -> Printer:
    if flags.is_for_scripts:
        return _script_printer(flags, catalog)
    time_of, palette = time_format(flags.time or "r", clock), palette_for(output)
    from sokudiss_cli.views.listing import Listing, TerminalListing

    listing = TerminalListing if output.isatty() else Listing
    lines = listing(time_of, palette, flags.with_bytes and not flags.detail)
    if flags.detail:
        from sokudiss_cli.views.detail import Detail

        return Detail(
            time_of, palette, flags.with_bytes, code_page, lines if flags.summary else None
        )
    return lines
