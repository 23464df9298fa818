"""What the message views have in common. They write plain or pre-styled text, since rich is
too slow for a long listing."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from sokudiss.dissection.message import Message, Note
from sokudiss.text import printable
from sokudiss_cli.terminal import Output


class Palette(NamedTuple):
    dim: str = ""
    bold: str = ""
    game: str = ""
    note: str = ""
    warning: str = ""
    error: str = ""
    off: str = ""

    def flagged(self, note: Note) -> str:
        return f"{getattr(self, note.severity)}[{note.id}: {printable(note.text)}]{self.off}"


PLAIN = Palette()
_COLOURED = Palette("\x1b[2m", "\x1b[1m", "\x1b[36m", "\x1b[34m", "\x1b[33m", "\x1b[31m", "\x1b[0m")


def palette_for(output: Output) -> Palette:
    return _COLOURED if output.takes_ansi else PLAIN


class Printer:
    opening = closing = ""

    def texts(self, messages: Iterable[Message]) -> Iterator[str]:
        """The text of each message, with its line end."""
        raise NotImplementedError

    def print(self, messages: Iterable[Message], output: Output) -> None:
        texts = self.texts(messages)
        while text := "".join(islice(texts, 256)):
            output.write(self.opening + text)
            self.opening = ""

    def finish(self, output: Output) -> None:
        output.write(self.opening + self.closing)
