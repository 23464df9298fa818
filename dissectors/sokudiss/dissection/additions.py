"""Messages that `extend` adds to a game.

They are read after the game's dissector and its session have had the bytes. So framing is the
game's, and a session never meets a layout that it does not know.
"""

from collections.abc import Mapping, Sequence

from sokudiss.dissection.dissector import Dissector
from sokudiss.dissection.message import FAULT, AddedMessage, Message
from sokudiss.dissection.protocol import Protocol
from sokudiss.errors import describe_fault
from sokudiss.layout import Layout


def read_added(games: Mapping[str, Protocol], code_page: str | None, message: Message) -> Message:
    """The message read again with an added layout whose prefix it has. Unchanged if none has."""
    game = games.get(message.protocol)
    if not game or not (typed := game.parts.typed(message)):
        return message
    key = typed.lead + typed.body[typed.start :]
    layouts = [layout for prefix, layout in game.parts.added if key.startswith(prefix)]
    try:
        read = _best_reading(layouts, message, typed.body, code_page)
    except Exception as error:
        read = Message(message.payload, layouts[0], typed.body, {})
        read.note(FAULT, "error", f"the added layout failed ({describe_fault(error)})")
    return AddedMessage(read, message) if read else message


def _best_reading(
    layouts: Sequence[type[Layout]], message: Message, body: bytes, code_page: str | None
) -> Message | None:
    """The message under the first layout that fits exactly.

    If none fits, one that the game could not decode is malformed under the first. Otherwise None.
    """
    if not layouts:
        return None
    reader = Dissector(message.path, code_page, lambda _: None)
    readings = [reader.read(layout, message.payload, body) for layout in layouts]
    misfit = readings[0] if message.is_unknown or message.is_damaged else None
    return next((read for read in readings if not read.notes), misfit)
