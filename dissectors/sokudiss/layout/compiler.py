"""Turning a layout's `fields_desc` into a Python function, since Scapy is too slow per packet.

A run of fixed fields becomes one struct unpack, conditions and lists of numbers are inlined, and
any other field is read by its own `read`.
"""

from collections.abc import Callable
from struct import Struct, error
from typing import Any

from sokudiss.layout.conditions import Flag, IfMore, When
from sokudiss.layout.field import LayoutError, Reading, WireField
from sokudiss.layout.layout import Layout, members
from sokudiss.layout.lists import ListOf
from sokudiss.layout.numbers import Masked

Decoder = Callable[[bytes, int, Reading], tuple[dict[str, Any], int]]
"""Given data and a position, returns the fields and where they end."""
DECODE_ERRORS = (LayoutError, error)
"""What a decoder raises on bad bytes. `trace` then tells which field and keeps those before."""


class _Compiler:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.constants: dict[str, Any] = {}
        self._run: list[WireField] = []
        self._indent = "    "

    def compile(self, layout: type[Layout]) -> Decoder:
        for member in members(layout):
            if isinstance(member, WireField):
                self._field(member)
            else:
                self._optional(member)
        self._end_run()
        self._emit("return fields, position")
        source = "\n".join(["def decode(data, position, reading):", *self.lines])
        exec(compile(source, f"<decoder of {layout.__name__}>", "exec"), self.constants)
        decode: Decoder = self.constants["decode"]
        return decode

    def _emit(self, line: str) -> None:
        if not self.lines and not line.startswith("v"):
            self.lines.append("    fields = {}")
        self.lines.append(self._indent + line)

    def _constant(self, value: Any) -> str:
        name = f"c{len(self.constants)}"
        self.constants[name] = value
        return name

    def _optional(self, member: When | IfMore) -> None:
        self._end_run()
        if isinstance(member, IfMore):
            self._emit("if position < len(data):")
        elif isinstance(member.condition, Flag):
            self._emit(f"if fields.get({member.condition.field!r}, 0) & {member.condition.mask}:")
        else:
            self._emit(f"if {self._constant(member.condition)}(fields):")
        self._indent += "    "
        self._field(member.fld)
        self._end_run()
        self._indent = self._indent[:-4]
        if isinstance(member, When) and member.fld.kind == "list":
            self._emit(f"else: fields[{member.name!r}] = []")

    def _field(self, field: WireField) -> None:
        if _is_fixed(field):
            if len({f.byte_order for f in (*self._run, field)} - {""}) > 1:
                self._end_run()
            self._run.append(field)
            return
        self._end_run()
        target = f"fields[{field.name!r}]" if field.listed else "_"
        if type(field) is Masked:
            self._emit(f"{target} = (fields[{field.of!r}] & {field.mask}) >> {field.shift}")
        elif (
            type(field) is ListOf
            and field.unpackers is not None
            and isinstance(field.count, int | str)
        ):
            count = field.count if isinstance(field.count, int) else f"fields[{field.count!r}]"
            self._emit(f"count = {count}")
            self._emit(f"{target} = [*{self._constant(field.unpackers)}[count](data, position)]")
            self._emit(f"position += count * {field.item.sz}")
        else:
            read = self._constant(field.read)
            self._emit(f"{target}, position = {read}(data, position, fields, reading)")

    def _end_run(self) -> None:
        run, self._run = self._run, []
        if not run:
            return
        order = max(field.byte_order for field in run) or "<"
        fused = Struct(order + "".join(field.struct_code or "" for field in run))
        unpack = f"{self._constant(fused.unpack_from)}(data, position)"
        values = {
            field.name: f"{self._constant(field.convert)}(v{i})" if field.convert else f"v{i}"
            for i, field in enumerate(field for field in run if field.listed)
        }
        is_first = not self.lines
        targets = "".join(f"v{i}, " for i in range(len(values)))
        self._emit(f"{targets}= {unpack}" if values else unpack)
        if is_first and values:
            self._emit(f"fields = {{{', '.join(f'{k!r}: {v}' for k, v in values.items())}}}")
        else:
            for name, value in values.items():
                self._emit(f"fields[{name!r}] = {value}")
        self._emit(f"position += {fused.size}")


def _is_fixed(field: WireField) -> bool:
    """A subclass with a `read` of its own is not read as its parent is."""
    return bool(field.struct_code) and type(field).read.__module__.startswith(__package__ or "")


class _Decoders(dict[type[Layout], Decoder]):
    def __missing__(self, layout: type[Layout]) -> Decoder:
        self[layout] = _Compiler().compile(layout)
        return self[layout]


DECODERS = _Decoders()
"""By layout, compiled on first use."""
