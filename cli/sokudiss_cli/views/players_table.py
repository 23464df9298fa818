"""The overview's table of players."""

from collections.abc import Sequence

from rich.table import Table
from rich.text import Text

from sokudiss.text import printable
from sokudiss_cli.views.links import MAX_PAIRS
from sokudiss_cli.views.players import HEADINGS, LEAST_SCALE_MS, Row
from sokudiss_cli.views.sparkline import sparkline
from sokudiss_cli.views.wording import and_more


def players_table(rows: Sequence[Row]) -> Table:
    """The worst of the rows, without the columns that they leave empty."""
    shown, more = rows[:MAX_PAIRS], and_more(len(rows) - MAX_PAIRS, "player")
    table = Table(box=None, pad_edge=False)
    table.caption, table.caption_justify, table.caption_style = more, "left", "dim"
    table.add_column("Players, worst first", overflow="fold", style="cyan")
    used = [n for n in range(len(HEADINGS)) if any(row.figures[n] for row in shown)]
    for n in used:
        table.add_column(HEADINGS[n], justify="right", no_wrap=True)
    table.add_column(style="green", no_wrap=True)
    for player, name, figures in shown:
        spark = sparkline(player.round_trips(), LEAST_SCALE_MS)
        table.add_row(Text(printable(name)), *(figures[n] for n in used), spark)
    return table
