"""Breaking text into lines: between figures, and where it has no spaces, at which rich cannot."""

import re
from collections.abc import Sequence

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

_WIDE = "\u3000-\u9fff\uff00-\uff60"
# A line neither ends with the first kind nor begins with the second, which has the units too.
_OPENING, _CLOSING = "「（", "」）、。，：；？！・ーっゃゅょァィゥェォッャュョ秒回次"
# Not compiled here, since that is slow and only wide text needs it.
_UNBREAKABLE = rf"[{_OPENING}]*(?:[ァ-ー]{{1,10}}|[{_WIDE}]|[^{_WIDE} ]+)[{_CLOSING}]* *| +"


class Figures:
    """A line that breaks between its figures rather than inside one."""

    def __init__(self, name: Text, figures: Sequence[Text]) -> None:
        self._name, self._figures = name, figures

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        line, separator = self._name, Text("  ")
        for figure in self._figures:
            if (longer := line + separator + figure).cell_len > options.max_width:
                yield line
                longer = Text("  ") + figure
            line, separator = longer, Text(" · ", "dim")
        yield line


def wrapped(text: Text, console: Console, width: int) -> list[Text]:
    breaks, used = [], 0
    for piece in re.finditer(_UNBREAKABLE, text.plain) if text.cell_len > len(text) else ():
        if used and used + cell_len(piece[0].rstrip()) > width:
            breaks.append(piece.start())
            used = 0
        used += cell_len(piece[0])
    return [line for part in text.divide(breaks) for line in part.wrap(console, width)]
