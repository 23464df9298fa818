"""The hex dump, with the chosen field highlighted. Each source of bytes is a tab in the border."""

from rich.text import Text
from textual.content import Content
from textual.style import Style

from sokudiss_cli.browser.rows import Rows
from sokudiss_cli.views.hexdump import AS_TEXT

_WIDTH_FOR_16 = 72


class BytePane(Rows, can_focus=False):
    def __init__(self) -> None:
        super().__init__("bytes")
        self.tab = 0
        self.highlighted = range(0)
        self._sources: list[tuple[str, bytes]] = [("Bytes", b"")]

    @property
    def data(self) -> bytes:
        return self._sources[self.tab][1]

    @property
    def _columns(self) -> int:
        return 16 if self.size.width >= _WIDTH_FOR_16 else 8

    def show(self, sources: list[tuple[str, bytes]]) -> None:
        self._sources = sources or [("Bytes", b"")]
        self.highlight(0, 0, 0)

    def highlight(self, tab: int, start: int, end: int) -> None:
        self.tab, self.highlighted = tab % len(self._sources), range(start, end)
        tabs = (
            Content.assemble(
                (f" {title} ", "bold reverse" if number == self.tab else ""),
            ).stylize(Style.from_meta({"@click": f"app.show_tab({number})"}))
            for number, (title, _) in enumerate(self._sources)
        )
        self.border_title = Content("").join(tabs)
        self.on_resize()

    def on_resize(self) -> None:
        self.resize_to(-(-len(self.data) // self._columns))
        self.call_after_refresh(self.reveal, self.highlighted.start // self._columns)

    def row_text(self, row: int) -> Text:
        columns = self._columns
        offset = row * columns
        data = self.data[offset : offset + columns]
        lead = f"{offset:04x} "
        text = Text.assemble(
            (lead, "dim"), f"{data.hex(' '):{3 * columns}}", data.translate(AS_TEXT).decode()
        )
        start, end = (
            max(self.highlighted.start - offset, 0),
            min(self.highlighted.stop - offset, len(data)),
        )
        if start < end:
            text.stylize("reverse", len(lead) + 3 * start, len(lead) + 3 * end - 1)
            text.stylize("reverse", len(lead) + 3 * columns + start, len(lead) + 3 * columns + end)
        return text
