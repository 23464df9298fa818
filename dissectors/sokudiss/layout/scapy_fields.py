"""Scapy's own field types in a layout, as a plugin may use them."""

import struct
from types import SimpleNamespace
from typing import Any

from scapy.fields import ConditionalField, Field, FlagValue
from scapy.packet import Packet

from sokudiss.layout.conditions import IfMore, When
from sokudiss.layout.field import LayoutError, Personal, Reading, Values, WireField
from sokudiss.layout.numbers import Number

Member = WireField | When | IfMore


class _ByGetfield(WireField):
    """Fields read by their own `getfield`. Bit fields come as a run, since they share bytes."""

    def __init__(self, run: list[Any], index: int) -> None:
        field = run[index]
        super().__init__(field.name, field.default)
        self._run, self._index = run, index
        is_number = isinstance(field.default, int | FlagValue)
        self.kind = (
            "integer" if is_number else "text" if isinstance(field.default, str) else "bytes"
        )
        # A Scapy field does not declare what is personal, so all but numbers are blanked.
        self.personal = None if is_number else Personal.OPAQUE

    def read(self, data: bytes, position: int, fields: Values, reading: Reading) -> tuple[Any, int]:
        rest: Any = data[position:]
        earlier = SimpleNamespace(**fields)
        try:
            for field in self._run[: self._index + 1]:
                rest, value = field.getfield(earlier, rest)
        except (struct.error, ValueError, IndexError) as error:
            raise LayoutError(f"{self.name} cannot be read ({error})") from None
        return plain(value), position if isinstance(rest, tuple) else len(data) - len(rest)

    def label(self, value: Any) -> str:
        return value.hex() if isinstance(value, bytes) else str(value)


def plain(value: Any) -> Any:
    """Convert a value that Scapy dissected to the compiled decoder's form."""
    if isinstance(value, Packet):
        fields = {}
        for field in value.fields_desc:
            item = value.fields.get(field.name)
            if item is None and isinstance(field, When) and field.fld.kind == "list":
                item = []
            if item is not None and getattr(field, "listed", True):
                fields[field.name] = plain(item)
        return fields
    if isinstance(value, list):
        return [plain(item) for item in value]
    return int(value) if isinstance(value, FlagValue) else value


def _adopt(field: Any, bits: list[Any]) -> Member:
    if isinstance(field, WireField | When | IfMore):
        return field
    if isinstance(field, ConditionalField):
        inner = _adopt(field.fld, bits)
        assert isinstance(inner, WireField)
        condition: Any = field.cond
        return When(lambda fields: condition(SimpleNamespace(**fields)), inner)
    if hasattr(field, "rev"):
        bits.append(field)
        adopted = _ByGetfield(bits.copy(), len(bits) - 1)
        if sum(abs(member.size) for member in bits) % 8 == 0:
            bits.clear()
        return adopted
    reads_plainly = all(
        getattr(type(field), m, None) is getattr(Field, m) for m in ("getfield", "m2i")
    )
    if reads_plainly and len(field.fmt) == 2 and field.fmt[0] in "<>!" and field.fmt[1] != "s":
        number = type("Stock", (Number,), {"format": field.fmt.replace("!", ">")})
        adopted_number: Number = number(field.name, labels=getattr(field, "i2s", None) or {})
        return adopted_number
    return _ByGetfield([field], 0)


def adopt(fields: list[Any]) -> list[Member]:
    bits: list[Any] = []
    return [_adopt(field, bits) for field in fields]
