"""Building many messages of one layout. Scapy is too slow to run for each."""

from typing import Any

from sokudiss.layout import Layout
from sokudiss.layout.trace import trace
from tools.network.internet import Message


class Template:
    """A message built once, whose fields are then replaced. Counts and lengths do not follow."""

    def __init__(self, packet: Layout, data: bytes | None = None) -> None:
        self._kind, self._data = type(packet), data or bytes(packet)
        traced = trace(self._kind, self._data)
        self.defaults = traced.fields
        self._spans = {span.name: span for span in traced.spans}
        self._places = {name: place for place, name in enumerate(self._spans)}

    def fill(self, **fields: Any) -> bytes:
        data = bytearray(self._data)
        # From the end, since a list may change its length.
        for name in sorted(fields, key=self._places.__getitem__, reverse=True):
            span = self._spans[name]
            data[span.start : span.end] = span.field.write(fields[name], {})
        return bytes(data)

    def __call__(self, **fields: Any) -> Message:
        return Message(self._kind, self.defaults | fields, self.fill(**fields))


def message(packet: Layout) -> Message:
    """For one that is seldom sent, or never changes."""
    return Message(type(packet), packet.default_fields | packet.fields, bytes(packet))
