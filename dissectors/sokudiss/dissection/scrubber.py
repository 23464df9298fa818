"""Replacing what a layout declares personal, in place and at the same length."""

from collections.abc import Iterator

from sokudiss.dissection.pseudonyms import Pseudonyms
from sokudiss.layout import Layout, Personal, Reading
from sokudiss.layout.field import Span
from sokudiss.layout.trace import trace


def _leaves(spans: list[Span]) -> Iterator[Span]:
    for span in spans:
        if span.children is None:
            yield span
        else:
            yield from _leaves(span.children)


class Scrubber(Pseudonyms):
    def __init__(self, code_page: str | None = None, keep_states: bool = False) -> None:
        super().__init__(keep_states)
        self._reading = Reading(code_page)

    def clean(self, layout: type[Layout], data: bytes) -> bytes:
        """`data` with personal fields replaced, and bytes that no field covers blanked."""
        _, spans, end, _ = trace(layout, data, self._reading)
        cleaned = bytearray(data[:end] + self.binary(Personal.OPAQUE, data[end:]))
        for span in _leaves(spans):
            raw = data[span.start : span.end]
            if (replacement := span.field.clean(raw, self, self._reading)) != raw:
                cleaned[span.start : span.end] = replacement
        return bytes(cleaned)
