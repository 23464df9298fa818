"""Repeated fields."""

import struct
from collections.abc import Callable
from typing import Any

from scapy.packet import Packet

from sokudiss.layout.field import LayoutError, Reading, Size, Span, Values, WireField, measure
from sokudiss.layout.lazy import LazyDict
from sokudiss.layout.numbers import Number
from sokudiss.limits import limit

MAX_ITEMS = limit(65_536, "items", "Layouts", "One list in a message", "the message is malformed")
_SHOWN_ITEMS = 20
_CACHED_COUNTS = 256


class ListOf(WireField):
    """A list of `item`, named after it. It runs to the end of the data unless told otherwise.

    count:      how many there are
    prefix:     the number type of a count that comes first
    terminator: bytes that stand in place of an item to end the list
    more:       given the data and a position, whether another item starts there
    """

    kind = "list"
    islist = 1

    def __init__(
        self,
        item: WireField,
        *,
        count: Size = None,
        prefix: type[Number] | None = None,
        terminator: bytes = b"",
        more: Callable[[bytes, int], bool] | None = None,
    ) -> None:
        self.item = item
        super().__init__(item.name, [item.default] * count if isinstance(count, int) else [])
        self.doc = item.doc
        self.holds_packets = item.holds_packets and not item.islist
        self.count = count
        self.prefix = prefix(f"the count of {item.name}") if prefix else None
        self.terminator = terminator
        self.more = more
        self.unpackers = LazyDict(self._unpacker, _CACHED_COUNTS) if is_plain_number(item) else None

    def _unpacker(self, count: int) -> Callable[[bytes, int], tuple[Any, ...]]:
        """A function that unpacks so many numbers. struct checks the size before it allocates."""
        return struct.Struct(f"{self.item.fmt[0]}{count}{self.item.fmt[1]}").unpack_from

    def _walk(self, data: bytes, position: int, fields: Values, step: Callable[[int], int]) -> int:
        """Where the list ends. `step` reads the item at a position, and returns its end."""
        if self.prefix:
            count, position = self.prefix.read(data, position, fields, Reading())
        else:
            count = None if self.count is None else measure(self.count, fields)
        terminator, more, taken = self.terminator, self.more, 0
        while taken != count:
            if terminator:
                if data.startswith(terminator, position):
                    return position + len(terminator)
            elif count is None and (position == len(data) or (more and not more(data, position))):
                break
            if taken == MAX_ITEMS:
                raise LayoutError(f"{self.name} has over the limit of {MAX_ITEMS:,} items")
            end = step(position)
            # An item of no bytes would let a count from the wire make the list any length.
            if end == position:
                raise LayoutError(f"{self.name} ends after {taken:,} items")
            position = end
            taken += 1
        return position

    def read(self, data: bytes, position: int, fields: Values, reading: Reading) -> tuple[Any, int]:
        items: list[Any] = []

        def step(position: int) -> int:
            item, end = self.item.read(data, position, fields, reading)
            items.append(item)
            return end

        return items, self._walk(data, position, fields, step)

    def trace(
        self, data: bytes, position: int, fields: Values, reading: Reading, spans: list[Span]
    ) -> int:
        children: list[Span] = []
        spans.append(span := Span(self, [], position, position, children))

        def step(position: int) -> int:
            return self.item.trace(data, position, fields, reading, children)

        try:
            span.end = self._walk(data, position, fields, step)
        finally:
            span.value = [child.value for child in children]
            span.end = max(span.end, children[-1].end if children else 0)
        return span.end

    def dissect_value(self, data: bytes, fields: Values, depth: int) -> tuple[bytes, Any]:
        items: list[Any] = []

        def step(position: int) -> int:
            rest, item = self.item.dissect_value(data[position:], fields, depth)
            items.append(item)
            return len(data) - len(rest)

        return data[self._walk(data, 0, fields, step) :], items

    def any2i(self, pkt: Packet | None, x: Any) -> Any:
        if isinstance(x, str):
            x = [x]
        return [self.item.any2i(pkt, item) for item in x] if isinstance(x, list | tuple) else x

    def write(self, value: Any, fields: Values) -> bytes:
        count = self.prefix.write(len(value), fields) if self.prefix else b""
        return count + b"".join(self.item.write(item, fields) for item in value) + self.terminator

    def label(self, value: Any) -> str:
        rest = f" … {len(value):,} in all" if len(value) > _SHOWN_ITEMS else ""
        return f"[{' '.join(map(self.item.label, value[:_SHOWN_ITEMS]))}{rest}]"


def is_plain_number(field: WireField) -> bool:
    return type(field).read is Number.read
