"""The text or hex search behind the / key."""

from contextlib import suppress

from sokudiss.dissection.message import Message
from sokudiss_cli.browser.message_list import summary_of
from sokudiss_cli.browser.selection import Test


def search_for(wanted: str) -> Test:
    folded = wanted.casefold()
    as_text = wanted.encode(errors="replace").lower()
    exact = None
    with suppress(ValueError):
        exact = bytes.fromhex(wanted.replace(":", " ")) if ":" in wanted else None

    def matches(message: Message) -> bool:
        notes = "".join(f" {note.id} {note.text}" for note in message.notes)
        if folded in f"{message.name} {summary_of(message)}{notes}".casefold():
            return True
        sources = (message.data, *(part.data for part in message.parts))
        return any((exact and exact in data) or as_text in data.lower() for data in sources)

    return matches
