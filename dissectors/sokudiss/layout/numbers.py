"""Integers, floats and flags. Types are little-endian unless their name ends in BE."""

from collections.abc import Mapping
from struct import Struct
from typing import Any, Unpack

from scapy.packet import Packet

from sokudiss.layout.field import About, Reading, Span, Values, WireField
from sokudiss.layout.lazy import LazyDict

FOLLOWING = "*"
"""Every field after this one, as a value of `length_of`."""
_CACHED_LABELS = 4096


class DisplayOptions(About, total=False):
    labels: Mapping[int, str]
    flags: Mapping[int, str]
    """Names by bit mask."""
    hex: bool
    unit: str


class NumberOptions(DisplayOptions, total=False):
    """The options that say how a packet being built fills in a field that is left as None."""

    count_of: str
    length_of: str
    plus: int


class Labelled(WireField):
    """A number with names for its values or bits."""

    kind = "integer"
    digits = 0

    def __init__(self, name: str, default: Any = 0, **display: Unpack[DisplayOptions]) -> None:
        about: dict[str, Any] = {"personal": None, **display}
        labels, flags = about.pop("labels", {}), about.pop("flags", {})
        self.hex, self.unit = about.pop("hex", False), about.pop("unit", "")
        super().__init__(name, default, **about)
        self.labels, self.flags = labels, flags
        # Listings label millions of values, so each gets the cheapest callable that will do.
        if self.labels or self.flags:
            self.label = LazyDict(self._format, _CACHED_LABELS).__getitem__  # type: ignore[method-assign, assignment]
        elif self.hex or self.unit or self.kind == "float":
            self.label = self._format  # type: ignore[method-assign]
        else:
            self.label = str  # type: ignore[method-assign, assignment]

    def any2i(self, pkt: Packet | None, x: Any) -> Any:
        """Build from a label, or from flag names joined by "+", in any case."""
        if isinstance(x, list):  # Scapy makes a packet of each
            return [self.any2i(pkt, item) for item in x]
        if not isinstance(x, str) or not (self.labels or self.flags):
            return x
        names = [*self.labels.items(), *self.flags.items()]
        values = {"-": 0} | {name.casefold(): value for value, name in reversed(names)}
        result = 0
        for word in x.split("+") if self.flags and x.casefold() not in values else [x]:
            try:
                value = values.get(word.strip().casefold())
                result |= int(word, 0) if value is None else value
            except ValueError:
                known = ", ".join(name for _, name in names)
                raise ValueError(f"{self.name} has no {word!r}; choose from {known}") from None
        return result

    def _format(self, value: Any) -> str:
        if value in self.labels:
            return self.labels[value]
        if self.flags:
            names = [name for mask, name in self.flags.items() if value & mask == mask]
            known = sum(mask for mask in self.flags if value & mask == mask)
            return "+".join([*names, f"{value & ~known:#x}"] if value & ~known else names) or "-"
        if self.hex:
            return f"0x{value:0{self.digits}x}"
        number = f"{value:.7g}" if isinstance(value, float) else str(value)
        return f"{number} {self.unit}" if self.unit else number


class Number(Labelled):
    format = "<B"

    def __init__(self, name: str, default: Any = 0, **options: Unpack[NumberOptions]) -> None:
        self._count_of = options.pop("count_of", None)
        self._length_of = options.pop("length_of", None)
        self._plus = options.pop("plus", 0)
        if self._length_of:
            # It may measure a volatile field, and a stable one is compared itself.
            options.setdefault("passing", True)
        self.kind = {"f": "float", "d": "float", "?": "boolean"}.get(self.format[1], "integer")
        super().__init__(name, None if self._count_of or self._length_of else default, **options)  # type: ignore[misc]
        self.fmt, self.struct = self.format, Struct(self.format)
        self.sz = self.struct.size
        self.digits = 2 * self.struct.size
        self.struct_code = self.format[1]
        self.byte_order = self.format[0] if self.sz > 1 else ""

    def read(self, data: bytes, position: int, fields: Values, reading: Reading) -> tuple[Any, int]:
        if (end := position + self.sz) > len(data):
            raise self.too_short(data, position, end)
        return self.struct.unpack_from(data, position)[0], end

    def write(self, value: Any, fields: Values) -> bytes:
        return self.struct.pack(value or 0)

    def addfield(self, pkt: Packet, s: bytes, val: Any) -> bytes:
        if val is None and self._count_of:
            val = len(pkt.getfieldval(self._count_of)) + self._plus
        elif val is None and self._length_of:
            names = [field.name for field in pkt.fields_desc]
            following = names[names.index(self.name) + 1 :]
            val = self._plus + sum(
                len(pkt.get_field(name).addfield(pkt, b"", pkt.getfieldval(name)))
                for name in (following if self._length_of == FOLLOWING else [self._length_of])
            )
        return super().addfield(pkt, s, val)


class Masked(Labelled):
    """Some bits of an earlier field, shifted down. If `signed`, they are two's complement."""

    def __init__(
        self,
        name: str,
        of: str,
        mask: int,
        *,
        signed: bool = False,
        **display: Unpack[DisplayOptions],
    ) -> None:
        super().__init__(name, **display)
        self.of = of
        self.mask = mask
        self.shift = (mask & -mask).bit_length() - 1
        self.sign_bit = 1 << (mask >> self.shift).bit_length() - 1 if signed else 0

    def read(self, data: bytes, position: int, fields: Values, reading: Reading) -> tuple[Any, int]:
        bits = (fields[self.of] & self.mask) >> self.shift
        return (bits ^ self.sign_bit) - self.sign_bit, position

    def write(self, value: Any, fields: Values) -> bytes:
        return b""

    def trace(
        self, data: bytes, position: int, fields: Values, reading: Reading, spans: list[Span]
    ) -> int:
        whole = next(span for span in reversed(spans) if span.name == self.of)
        value, _ = self.read(data, position, fields, reading)
        spans.append(Span(self, value, whole.start, whole.end))
        return position


class Bool(Number):
    format = "<?"


class U8(Number):
    format = "<B"


class I8(Number):
    format = "<b"


class U16(Number):
    format = "<H"


class I16(Number):
    format = "<h"


class U32(Number):
    format = "<I"


class I32(Number):
    format = "<i"


class U64(Number):
    format = "<Q"


class F32(Number):
    format = "<f"


class F64(Number):
    format = "<d"


class U16BE(Number):
    format = ">H"


class I16BE(Number):
    format = ">h"


class U32BE(Number):
    format = ">I"


class I32BE(Number):
    format = ">i"


class U64BE(Number):
    format = ">Q"


class F32BE(Number):
    format = ">f"


class F64BE(Number):
    format = ">d"
