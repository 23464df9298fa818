"""The overview as plain text in a tree. Views add colour and lines."""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from sokudiss.limits import forget_oldest, limit
from sokudiss.sessions.moment import Moment, mark
from sokudiss.text import plural

if TYPE_CHECKING:
    from sokudiss.dissection.message import Message

_MAX_ENTRIES = limit(
    160, "entries", "Sessions", "A timeline", "the first and the last are kept, the rest counted"
)
_LAST_ENTRIES = _MAX_ENTRIES // 4
_MAX_TEXT = 400


def _clipped(text: str) -> str:
    return text if len(text) <= _MAX_TEXT else text[:_MAX_TEXT] + "…"


class Node:
    """A line: `text` stands out, `detail` follows it, and a count above one shows as ×N."""

    def __init__(
        self, text: str, detail: str = "", children: Iterable[Node] = (), at: Moment | None = None
    ) -> None:
        self.text = _clipped(text)
        self.detail = _clipped(detail)
        self.children = list(children)
        self.at = at and mark(at)
        self.count = 1

    def add(self, text: str, detail: str = "") -> Node:
        self.children.append(Node(text, detail))
        return self.children[-1]


def field_nodes(message: Message, names: Sequence[str]) -> list[Node]:
    """Those of the named fields that the message has, with their labels."""
    from sokudiss.layout import label

    fields = message.fields
    return [
        Node(name, label(message.layout, name, fields[name])) for name in names if name in fields
    ]


class Timeline:
    """What happened, in order. Its length follows events, never the packet count."""

    def __init__(self) -> None:
        self._first: list[Node] = []
        self._last: deque[Node] = deque(maxlen=_LAST_ENTRIES)
        self._added = 0
        self._by_key: dict[Hashable, Node] = {}

    def add(
        self,
        at: Moment,
        text: str,
        detail: str = "",
        children: Iterable[Node] = (),
        key: Hashable = None,
    ) -> Node:
        """With a key met before, the earlier entry's count grows instead."""
        if (node := self._by_key.get(key)) is not None:
            node.count += 1
            return node
        node = Node(text, detail, children, at)
        self._added += 1
        (self._first if self._added <= _MAX_ENTRIES - _LAST_ENTRIES else self._last).append(node)
        if key is not None:
            self._by_key[key] = node
            forget_oldest(self._by_key, 2 * _MAX_ENTRIES)
        return node

    def absorb(self, other: Timeline) -> None:
        for node in (*other._first, *other._last):
            if node.at:
                self.add(node.at, node.text, node.detail, node.children).count = node.count

    def __iter__(self) -> Iterator[Node]:
        yield from sorted(self._first, key=_frame_of)
        if left_out := self._added - len(self._first) - len(self._last):
            yield Node("…", f"{plural(left_out, 'more event')}; --list shows every message")
        yield from sorted(self._last, key=_frame_of)


def _frame_of(node: Node) -> int:
    return node.at.frame if node.at else 0
