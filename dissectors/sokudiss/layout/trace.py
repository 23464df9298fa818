"""Decoding one field at a time: for byte ranges, damaged messages, and layouts that are rare."""

from collections import Counter
from typing import Any, NamedTuple

from sokudiss.layout.compiler import DECODE_ERRORS, DECODERS
from sokudiss.layout.conditions import When
from sokudiss.layout.field import LayoutError, Reading, Span, WireField
from sokudiss.layout.layout import Layout, members

_DEFAULT = Reading()
# Compiling takes about as long as tracing this many bytes, of which each message adds a few.
_WORTH_COMPILING, _FOR_EACH_MESSAGE = 512, 16
_bytes_seen: Counter[type[Layout]] = Counter()


class Trace(NamedTuple):
    fields: dict[str, Any]
    spans: list[Span]
    end: int
    problem: str | None


def trace_into(
    layout: type[Layout],
    data: bytes,
    position: int,
    reading: Reading,
    fields: dict[str, Any],
    spans: list[Span],
) -> int:
    """Fill `fields` and `spans`, which keep what was read if LayoutError is raised."""
    for member in members(layout):
        if not isinstance(member, WireField):
            if not (member.condition(fields) if isinstance(member, When) else position < len(data)):
                if isinstance(member, When) and member.fld.kind == "list":
                    fields[member.name] = []
                continue
            member = member.fld
        known = len(spans)
        try:
            position = member.trace(data, position, fields, reading, spans)
        finally:
            if len(spans) > known and member.listed:
                fields[member.name] = spans[-1].value
    return position


def trace(layout: type[Layout], data: bytes, reading: Reading = _DEFAULT) -> Trace:
    fields: dict[str, Any] = {}
    spans: list[Span] = []
    try:
        return Trace(fields, spans, trace_into(layout, data, 0, reading, fields, spans), None)
    except LayoutError as error:
        return Trace(fields, spans, max((span.end for span in spans), default=0), str(error))


def count_as_rare(layout: type[Layout], data: bytes) -> bool:
    """Count the layout's bytes. Return whether they are still so few that tracing beats compiling.

    Only built-in layouts, given `bytes`, are tested to read the same both ways, and so can be rare.
    """
    _bytes_seen[layout] += len(data) + _FOR_EACH_MESSAGE
    is_built_in = layout.__module__.startswith("sokudiss.") and type(data) is bytes
    return is_built_in and _bytes_seen[layout] <= _WORTH_COMPILING


def exact_fields(
    layout: type[Layout], data: bytes, reading: Reading = _DEFAULT
) -> dict[str, Any] | None:
    """The fields if the bytes fit the layout exactly, or else None."""
    if layout not in DECODERS and count_as_rare(layout, data):
        fields, _, end, problem = trace(layout, data, reading)
        return fields if end == len(data) and not problem else None
    try:
        fields, end = DECODERS[layout](data, 0, reading)
    except DECODE_ERRORS:
        return None
    return fields if end == len(data) else None
