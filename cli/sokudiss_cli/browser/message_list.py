"""The top pane: a line for each message."""

from rich.text import Text

from sokudiss.dissection.message import SEVERITIES, Message
from sokudiss.text import printable
from sokudiss_cli.browser.loader import Loader
from sokudiss_cli.browser.rows import Rows
from sokudiss_cli.browser.selection import Selection
from sokudiss_cli.views.listing import WIDE
from sokudiss_cli.views.wording import SEVERITY_STYLES

_LONGEST_SUMMARY = 400


def summary_of(message: Message) -> str:
    from sokudiss.layout.summary import SUMMARIES

    return SUMMARIES[message.layout](message.fields)


class MessageList(Rows):
    def __init__(self, loader: Loader) -> None:
        super().__init__("messages")
        self._loader = loader
        self.selection = Selection(loader)

    @property
    def index(self) -> int | None:
        """The place in the store of the message under the cursor."""
        return self.selection.indices[self.cursor] if self.count else None

    def select(self, selection: Selection) -> None:
        self.selection.cancel()
        self.selection = selection
        self.resize_to(len(selection.indices))

    def row_text(self, row: int) -> Text:
        message = self._loader.store[self.selection.indices[row]]
        path, seconds = message.path, (message.time - self._loader.clock.start) / 1e9
        if self.size.width >= WIDE:
            ends = f"{path.source!s:>21} → {path.destination!s:<21} {path.protocol:<9}"
        else:
            ends = f"{path.source.port:>5}→{path.destination.port:<5}"
        text = Text.assemble(
            (f"{message.frame:>6} {seconds:8.3f} {ends} ", "dim"), (message.name, "bold")
        )
        if message.notes:
            worst = max(message.notes, key=lambda note: SEVERITIES.index(note.severity))
            text.append(f" [{worst.id}]", SEVERITY_STYLES[worst.severity])
        return text.append(f" {printable(summary_of(message)[:_LONGEST_SUMMARY])}")
