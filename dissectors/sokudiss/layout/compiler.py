"""Turning a layout's `fields_desc` into a Python function, since Scapy is too slow per packet.

A run of fixed fields becomes one struct unpack, conditions and lists of numbers are inlined, and
any other field is read by its own `read`.
"""

from collections.abc import Callable
from struct import Struct, error
from typing import Any

from sokudiss.layout.binary import Bytes, IPv4
from sokudiss.layout.conditions import Flag, IfMore, When
from sokudiss.layout.field import LayoutError, Reading, WireField
from sokudiss.layout.layout import Layout, members
from sokudiss.layout.lists import ListOf
from sokudiss.layout.numbers import Masked, Number

Decoder = Callable[[bytes, int, Reading], tuple[dict[str, Any], int]]
"""Given data and a position, returns the fields and where they end."""
DECODE_ERRORS = (LayoutError, error)
"""What a decoder raises on bad bytes. `trace` then tells which field and keeps those before."""


class _Compiler:
    def __init__(self) -> None:
        self._lines: list[str] = []
        self._constants: dict[str, Any] = {}
        self._run: list[WireField] = []
        self._indent = "    "
        self._locals: dict[str, str] | None = {}
        """Values stay in variables until something needs the dictionary, which is then made in
        one step. None from there on."""

    def compile(self, layout: type[Layout]) -> Decoder:
        for member in members(layout):
            if isinstance(member, WireField):
                self._field(member)
            else:
                self._optional(member)
        self._need_fields()
        self._emit("return fields, position")
        source = "\n".join(["def decode(data, position, reading):", *self._lines])
        exec(compile(source, f"<decoder of {layout.__name__}>", "exec"), self._constants)
        decode: Decoder = self._constants["decode"]
        return decode

    def _emit(self, line: str) -> None:
        self._lines.append(self._indent + line)

    def _constant(self, value: Any) -> str:
        name = f"c{len(self._constants)}"
        self._constants[name] = value
        return name

    def _target(self, field: WireField) -> str:
        if not field.listed:
            return "_"
        if self._locals is None:
            return f"fields[{field.name!r}]"
        return self._locals.setdefault(field.name, f"v{len(self._locals)}")

    def _value(self, name: str) -> str:
        return f"fields[{name!r}]" if self._locals is None else self._locals[name]

    def _need_fields(self) -> None:
        self._end_run()
        if self._locals is not None:
            self._emit(f"fields = {{{', '.join(f'{k!r}: {v}' for k, v in self._locals.items())}}}")
            self._locals = None

    def _optional(self, member: When | IfMore) -> None:
        self._need_fields()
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
        if type(field) is Masked and not field.sign_bit:
            whole = self._value(field.of)
            self._emit(f"{self._target(field)} = ({whole} & {field.mask}) >> {field.shift}")
        elif (
            type(field) is ListOf
            and field.unpackers is not None
            and isinstance(field.count, int | str)
        ):
            count = field.count if isinstance(field.count, int) else self._value(field.count)
            unpack = f"{self._constant(field.unpackers)}[{count}]"
            self._emit(f"{self._target(field)} = [*{unpack}(data, position)]")
            self._emit(f"position += {count} * {field.item.sz}")
        else:
            self._need_fields()
            read = self._constant(field.read)
            self._emit(f"{self._target(field)}, position = {read}(data, position, fields, reading)")

    def _end_run(self) -> None:
        run, self._run = self._run, []
        if not run:
            return
        order = max(field.byte_order for field in run) or "<"
        fused = Struct(order + "".join(field.struct_code or "" for field in run))
        listed = [field for field in run if field.listed]
        targets = ", ".join(map(self._target, listed))
        self._emit(f"[{targets}] = {self._constant(fused.unpack_from)}(data, position)")
        for field in listed:
            if field.convert:
                target = self._target(field)
                self._emit(f"{target} = {self._constant(field.convert)}({target})")
        self._emit(f"position += {fused.size}")


def _is_fixed(field: WireField) -> bool:
    """Whether struct can read the field. Not if a subclass has overridden `read`."""
    return bool(field.struct_code) and type(field).read in (Number.read, Bytes.read, IPv4.read)


class _Decoders(dict[type[Layout], Decoder]):
    def __missing__(self, layout: type[Layout]) -> Decoder:
        self[layout] = _Compiler().compile(layout)
        return self[layout]


DECODERS = _Decoders()
"""By layout, compiled on first use."""
