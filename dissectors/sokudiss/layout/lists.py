"""Repeated fields."""

import struct
from collections.abc import Callable
from typing import Any

from scapy.packet import Packet

from sokudiss.layout.field import LayoutError, Reading, Size, Span, Values, WireField, measure
from sokudiss.layout.numbers import Number
from sokudiss.limits import limit

MAX_ITEMS = limit(65_536, "items", "Layouts", "One list in a message", "the message is malformed")
_SHOWN_ITEMS = 20
_CACHED_COUNTS = 256


class _Unpackers(dict[int, Callable[[bytes, int], tuple[Any, ...]]]):
    """Unpack functions by item count. struct checks the size before it allocates anything."""

    def __init__(self, item: Number) -> None:
        self._order, self._code = item.format[0], item.format[1]

    def __missing__(self, count: int) -> Callable[[bytes, int], tuple[Any, ...]]:
        unpack = struct.Struct(f"{self._order}{count}{self._code}").unpack_from
        if count < _CACHED_COUNTS:
            self[count] = unpack
        return unpack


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
        self.unpackers = _Unpackers(item) if is_plain_number(item) else None  # type: ignore[arg-type]

    def _begin(self, data: bytes, position: int, fields: Values) -> tuple[int | None, int]:
        """The count, if it is known beforehand, and where the first item starts."""
        if self.prefix:
            return self.prefix.read(data, position, fields, Reading())
        return None if self.count is None else measure(self.count, fields), position

    def _walk(self, data: bytes, position: int, fields: Values, step: Callable[[int], int]) -> int:
        count, position = self._begin(data, position, fields)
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
        span = Span(self, [], position, position)
        children: list[Span] = []
        span.children = children
        spans.append(span)
        try:
            span.end = self._walk(
                data,
                position,
                fields,
                lambda at: self.item.trace(data, at, fields, reading, children),
            )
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
        if len(value) > _SHOWN_ITEMS:
            return (
                f"[{' '.join(map(self.item.label, value[:_SHOWN_ITEMS]))} … {len(value):,} in all]"
            )
        return f"[{' '.join(map(self.item.label, value))}]"


def is_plain_number(field: WireField) -> bool:
    return type(field).read is Number.read
