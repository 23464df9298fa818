"""Random bytes that fit a layout, made by walking its declaration."""

import struct

from sokudiss.layout import (
    Bytes,
    Choice,
    Group,
    IfMore,
    IPv4,
    ListOf,
    Masked,
    OneOf,
    Reading,
    Text,
    When,
)
from sokudiss.layout.field import measure
from sokudiss.layout.layout import members
from sokudiss.layout.numbers import Number

_READING = Reading()


def specimen(layout, random, depth=0):
    """Raises LayoutError when its random choices contradict each other."""
    data, fields = b"", {}
    for member in members(layout):
        if isinstance(member, When) and not member.condition(fields):
            continue
        if isinstance(member, IfMore) and random.random() < 0.3:
            break
        field = member.fld if isinstance(member, When | IfMore) else member
        piece = _bytes_for(field, fields, random, depth)
        fields[field.name], _ = field.read(piece, 0, fields, _READING)
        data += piece
    return data


def _size(size, fields, random):
    return random.randrange(6) if size is None else min(measure(size, fields), 2000)


def _is_own(field, base):
    return isinstance(field, base) and type(field).read.__module__.startswith("sokudiss.layout")


def _bytes_for(field, fields, random, depth):
    if _is_own(field, Number):
        return _number(field, random)
    if isinstance(field, Masked):
        return b""
    if _is_own(field, Bytes | IPv4):
        return random.randbytes(_size(field.size, fields, random))
    if _is_own(field, Text):
        size = _size(field.size, fields, random)
        text = "".join(random.choices("abXY01 ", k=size)).encode(field.encoding)
        return field.frame(text if field.size is None else text[:size])
    if isinstance(field, Choice):
        return _bytes_for(field.pick(fields), fields, random, depth)
    if isinstance(field, Group):
        return specimen(field.layouts()[0], random, depth + 1)
    if isinstance(field, OneOf):
        tag = random.choice(list(field.options))
        return bytes([tag]) + specimen(field.options[tag], random, depth + 1)[1:]
    if isinstance(field, ListOf):
        count = 0 if depth > 4 and field.count is None else _size(field.count, fields, random)
        items = [_bytes_for(field.item, fields, random, depth + 1) for _ in range(count)]
        prefix = field.prefix.write(count, fields) if field.prefix else b""
        return prefix + b"".join(items) + field.terminator
    # A protocol's own field type is tried with its default.
    return field.write(field.default, fields)


def _number(field, random):
    if field.kind == "float":
        return field.struct.pack(random.uniform(-1e4, 1e4))
    if field.kind == "boolean":
        return field.struct.pack(random.random() < 0.5)
    # Counts and tags must mostly be small, or little would fit.
    choices = [random.randrange(6)] * 4 + [field.default or 0, random.randrange(128)]
    if field.labels:
        choices += random.choices(list(field.labels), k=4)
    try:
        if random.random() < (0.8 if field.flags else 0.1):
            return random.randbytes(field.sz)
        return field.struct.pack(random.choice(choices))
    except struct.error:
        return bytes(field.sz)
