"""Counting the messages that a game's session makes nothing of: unknown ones, and added ones."""

from collections.abc import Iterable, Iterator

from sokudiss.dissection.message import AddedMessage, Message
from sokudiss.limits import limit
from sokudiss.pipeline.analysis.overview import Overview
from sokudiss.protocols import registry
from sokudiss.sessions.session import Session
from sokudiss.sessions.tree import Node

_MAX_COUNTS = limit(
    16_384, "types", "Output", "Unknown message types, over all flows", "`stats` has the others"
)
_SHOWN = 12


def type_of(message: Message) -> str:
    """The bytes that name its type, in hex."""
    typed = registry.named(message.protocol).parts.typed(message)
    return typed.type.hex() if typed else ""


def has_unknown_type(message: Message) -> bool:
    if (is_unknown := message.is_unknown) or not message.is_damaged:
        return is_unknown
    typed = registry.named(message.protocol).parts.typed(message)
    return bool(typed and typed.is_unknown)


class UnknownMessages:
    def __init__(self) -> None:
        self._counts: dict[int, dict[tuple[bool, str], int]] = {}
        """Counts by flow, then by whether a plugin added it, and its name or type."""
        self._size = 0

    def count(self, message: Message) -> None:
        is_added = isinstance(message, AddedMessage)
        key = is_added, message.name if is_added else type_of(message)
        if key in self._counts.get(message.path.flow, ()):
            self._counts[message.path.flow][key] += 1
        elif self._size < _MAX_COUNTS:
            self._counts.setdefault(message.path.flow, {})[key] = 1
            self._size += 1

    def forget(self, flow: int) -> None:
        self._size -= len(self._counts.pop(flow, ()))

    def count_added(self, messages: Iterable[Message]) -> Iterator[Message]:
        for message in messages:
            if isinstance(message, AddedMessage):
                self.count(message)
            yield message

    def add_to(self, overview: Overview, session: Session) -> Overview:
        unknown: dict[str, int] = {}
        added: dict[str, int] = {}
        for flow in session.paths:
            for (is_added, name), count in self._counts.get(flow, {}).items():
                counts = added if is_added else unknown
                counts[name] = counts.get(name, 0) + count
        hint = "`sokudiss stats --bytes` shows what they hold"
        nodes = [
            Node("Unknown messages", hint, _nodes(unknown, "type 0x")),
            Node("Messages from plugins", "", _nodes(added, "")),
        ]
        return overview._replace(
            summary=[*overview.summary, *(node for node in nodes if node.children)],
            facts={**overview.facts, "unknown_messages": unknown},
        )


def _nodes(counts: dict[str, int], lead: str) -> list[Node]:
    commonest = sorted(counts.items(), key=lambda entry: -entry[1])
    rows = [(lead + name if name else "no type", count) for name, count in commonest[:_SHOWN]]
    if rest := commonest[_SHOWN:]:
        rows.append(("other types", sum(count for _, count in rest)))
    nodes = [Node(text) for text, _ in rows]
    for node, (_, count) in zip(nodes, rows, strict=True):
        node.count = count
    return nodes
