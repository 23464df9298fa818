"""What `--update` takes over from the stored expectation, and when it must not replace that."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import zip_longest

from sokudiss.dissection.credentials import can_hold_secret, without_secrets
from sokudiss.dissection.message import Message
from sokudiss.errors import SokudissError
from sokudiss.layout import Layout
from sokudiss.records import record
from sokudiss.regression.conversation import Conversation, Notable, Sent, by_kind
from sokudiss.regression.differences import differing_values, record_differences
from sokudiss.regression.expectation import Record
from sokudiss.regression.redaction import redacted_record
from sokudiss.regression.vocabulary import layouts_named

_Name = tuple[str, str]
"""The names of a protocol and of one of its messages."""


class Update:
    """Makes the new expectation. A line that still holds is kept, so deleted keys stay deleted."""

    def __init__(self) -> None:
        self._stored: dict[_Name, None] = {}
        self._found: set[_Name] = set()

    def records(self, stored: Iterable[Record], messages: Iterable[Message]) -> Iterator[Record]:
        # Not for longer than this run, since a plugin may yet add a layout.
        with_secrets = cache(_layouts_with_secrets)
        for old, message in zip_longest(stored, messages):
            if old and "protocol" in old and "message" in old:
                self._stored[str(old["protocol"]), str(old["message"])] = None
            if message:
                self._found.add((message.protocol, message.name))
                new = record(message)
                if layouts := with_secrets(message.protocol, message.layout):
                    new["fields"] = without_secrets(layouts, message.fields)
                if not old or any(record_differences(old, new)):
                    yield new
                else:
                    yield redacted_record(old, new) if layouts else old

    def conversation(self, stored: Conversation, found: Conversation) -> Conversation:
        self._stored.update(dict.fromkeys(_names(stored)))
        self._found.update(_names(found))
        return {
            direction: Sent(_kept(stored.get(direction, Sent()), sent), sent.routine)
            for direction, sent in found.items()
        }

    def refuse_to_forget(self, capture: object) -> None:
        """Raise if the stored expectation has a game or a message that this run could not see."""
        games = {protocol for protocol, _ in self._found}
        for protocol, name in self._stored:
            if (protocol, name) not in self._found and not layouts_named(protocol, name):
                raise SokudissError(
                    f"the expectation of {capture} has {protocol} {name}, which is not known; "
                    "give its --plugin, mend the name, or delete the file"
                )
            if protocol not in games:
                raise SokudissError(
                    f"the expectation of {capture} has {protocol}, which was not recognised; "
                    "give its -d or --keylog, or delete the file"
                )


def _layouts_with_secrets(protocol: str, layout: type[Layout]) -> list[type[Layout]]:
    """The layout and its namesakes, as far as they can hold a secret."""
    namesakes = layouts_named(protocol, layout.message_name)
    return list(filter(can_hold_secret, dict.fromkeys((layout, *namesakes))))


def _names(conversation: Conversation) -> Iterator[_Name]:
    for direction, sent in conversation.items():
        for kind in (*(message.name for message in sent.notable), *sorted(sent.routine)):
            yield direction.protocol, kind.partition(" ")[0]


def _kept(stored: Sent, found: Sent) -> list[Notable]:
    """The found messages, each as it was stored if that still holds. Kinds pair up in order."""
    waiting = {name: iter(messages) for name, messages in by_kind(stored.notable).items()}
    kept = []
    for new in found.notable:
        old = next(waiting.get(new.name, iter(())), new)
        has_changed = any(differing_values("", old.fields, new.fields, is_first_partial=True))
        kept.append(new if has_changed else old)
    return kept
