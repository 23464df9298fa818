"""Turning a layout's `fields_desc` into a Python function, since Scapy is too slow per packet.

A run of fixed fields becomes one struct unpack. Conditions, groups, lists and most text are
inlined, and any other field is read by its own `read`.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import accumulate, count, groupby
from operator import or_
from struct import Struct, error
from typing import Any

from sokudiss.layout.binary import Bytes, IPv4
from sokudiss.layout.conditions import Flag, IfMore, When
from sokudiss.layout.field import LayoutError, Reading, WireField
from sokudiss.layout.layout import Layout, members
from sokudiss.layout.lazy import LazyDict
from sokudiss.layout.lists import MAX_ITEMS, ListOf
from sokudiss.layout.numbers import Masked, Number
from sokudiss.layout.scapy_fields import Member
from sokudiss.layout.strings import CodePage, CountedText, EndedText, Text

Decoder = Callable[[bytes, int, Reading], tuple[dict[str, Any], int]]
"""A function of data and a position, which returns the fields and where they end."""
DECODE_ERRORS = (LayoutError, error, IndexError)
"""What a decoder raises on bad bytes. `trace` then tells which field and keeps those before."""
# Python compiles no more than 20 loops within each other.
_DEEPEST_INLINED = 12
_AT_THE_START = "position = 0"


class _Source:
    """The text of one function, and the objects that it names."""

    def __init__(self, constants: dict[str, Any]) -> None:
        self.depth = 0
        self.lines: list[str] = []
        self.constants = {"LayoutError": LayoutError, **constants}
        self._numbers = count()

    def emit(self, line: str) -> None:
        self.lines.append("    " * self.depth + line)

    def fail_if(self, condition: str) -> None:
        self.emit(f"if {condition}: raise LayoutError")

    @contextmanager
    def block(self, header: str) -> Iterator[None]:
        self.emit(f"{header}:")
        self.depth += 1
        yield
        self.depth -= 1

    def variable(self) -> str:
        return f"v{next(self._numbers)}"

    def constant(self, value: Any) -> str:
        self.constants[name := self.variable()] = value
        return name


class _Compiler:
    """Writes the code for one layout's fields.

    Values stay in variables until something needs the dictionary, which is then made in one step.
    """

    def __init__(self, source: _Source, name: str = "") -> None:
        """`name` is that of the variable that is to hold the fields, if it matters."""
        self._source, self._emit, self._name = source, source.emit, name
        self._dictionary = ""
        """The variable that holds the fields, once there is one."""
        self._variables: dict[str, str] = {}
        """By name, the variable of each field that is sure to have been read."""
        self._unstored: dict[str, str] = {}
        """The variables that are not in the dictionary yet."""
        self._small: set[str] = set()
        """Variables of 8 or 16 unsigned bits, which as counts need no check against MAX_ITEMS."""

    def layout(self, layout: type[Layout]) -> str:
        """Write the code that reads the layout, and return the variable that holds its fields."""
        for _, grouped in groupby(members(layout), _condition_shared):
            run = list(grouped)
            if isinstance(run[0], WireField):
                self._fields([field for field in run if isinstance(field, WireField)])
            else:
                self._optional(run[0], [m.fld for m in run if not isinstance(m, WireField)])
        return self._stored()

    def _stored(self) -> str:
        """Bring the dictionary up to date, and return its variable."""
        if self._dictionary:
            for name, variable in self._unstored.items():
                self._emit(f"{self._dictionary}[{name!r}] = {variable}")
        else:
            self._dictionary = self._name or self._source.variable()
            self._emit(f"{self._dictionary} = {self._literal()}")
        self._unstored = {}
        return self._dictionary

    def _literal(self) -> str:
        return f"{{{', '.join(f'{name!r}: {value}' for name, value in self._unstored.items())}}}"

    def _earlier(self, name: str) -> str:
        return self._variables.get(name) or f"{self._stored()}[{name!r}]"

    def _optional(self, first: When | IfMore, fields: list[WireField]) -> None:
        """Read fields that share the condition of `first`."""
        dictionary = self._stored()
        if isinstance(first, IfMore):
            test = "position < len(data)"
        elif isinstance(flag := first.condition, Flag):
            bits = self._variables.get(flag.field) or f"{dictionary}.get({flag.field!r}, 0)"
            test = f"{bits} & {flag.mask}"
        else:
            test = f"{self._source.constant(first.condition)}({dictionary})"
        with self._source.block(f"if {test}"):
            self._fields(fields)
            self._stored()
        lists = [f"{dictionary}[{field.name!r}] = []" for field in fields if field.kind == "list"]
        if lists and isinstance(first, When):
            self._emit(f"else: {'; '.join(lists)}")
        for field in fields:
            self._variables.pop(field.name, None)

    def _fields(self, fields: list[WireField]) -> None:
        for run in _runs(fields):
            values = self._fixed(run) if _is_fixed(run[0]) else [self._value(run[0])]
            for field, variable in zip(run, values, strict=True):
                if field.listed:
                    self._variables[field.name] = self._unstored[field.name] = variable

    def _fixed(self, run: list[WireField]) -> list[str]:
        source, values = self._source, [self._source.variable() for _ in run]
        order = max(field.byte_order for field in run) or "<"
        fused = Struct(order + "".join(field.struct_code or "" for field in run))
        listed = {value: field for value, field in zip(values, run, strict=True) if field.listed}
        is_first = source.lines[-1].endswith(_AT_THE_START)
        if is_first:
            source.lines[-1] = source.lines[-1].removesuffix(_AT_THE_START).rstrip()
        place = "data" if is_first else "data, position"
        self._emit(f"[{', '.join(listed)}] = {source.constant(fused.unpack_from)}({place})")
        for value, field in listed.items():
            if field.convert:
                self._emit(f"{value} = {source.constant(field.convert)}({value})")
            elif field.struct_code in ("B", "H"):
                self._small.add(value)
        self._emit(f"position {'=' if is_first else '+='} {fused.size}")
        return values

    def _value(self, field: WireField) -> str:
        """Read one field, and return the variable that holds it."""
        source, may_nest = self._source, self._source.depth < _DEEPEST_INLINED
        if _is_fixed(field) and field.listed:
            return self._fixed([field])[0]
        if field.sole_layout and may_nest:
            return _Compiler(source).layout(field.sole_layout)
        may_inline = may_nest and type(field).read is ListOf.read
        if may_inline and isinstance(field, ListOf) and (items := self._list(field)):
            return items
        value = source.variable()
        if type(field) is Masked and not field.sign_bit:
            self._emit(f"{value} = ({self._earlier(field.of)} & {field.mask}) >> {field.shift}")
        elif isinstance(field, Bytes) and type(field).read is Bytes.read and field.size is None:
            self._emit(f"{value}, position = data[position:], len(data)")
        elif type(field) is EndedText and _has_simple_end(field) and (codec := _codec(field)):
            self._emit(f"stop = data.find({field.terminator[0]}, position)")
            source.fail_if("stop < 0")
            self._decode(value, "data[position:stop]", codec)
            self._emit("position = stop + 1")
        elif type(field) is CountedText and (codec := _codec(field)):
            size = self._value(field.prefix)
            source.fail_if(f"not 0 <= {size} <= len(data) - position")
            self._decode(value, f"data[position : position + {size}]", codec)
            self._emit(f"position += {size}")
        else:
            read, fields = source.constant(field.read), self._stored()
            self._emit(f"{value}, position = {read}(data, position, {fields}, reading)")
        return value

    def _decode(self, value: str, raw: str, codec: str) -> None:
        lenient = f"{value} = {raw}.decode({codec!r}, 'backslashreplace')"
        if codec == "utf-8":
            # Without arguments, `decode` takes half as long.
            self._emit(f"try: {value} = {raw}.decode()")
            self._emit(f"except UnicodeDecodeError: {lenient}")
        else:
            self._emit(lenient)

    def _list(self, field: ListOf) -> str | None:
        """Read a list, and return its variable. None for the rarer kinds, left to their `read`."""
        source, size = self._source, field.count
        is_counted = bool(field.prefix) or isinstance(size, int | str)
        if is_counted == bool(field.terminator) or callable(size):
            return None
        items = source.variable()
        if is_counted:
            if field.prefix:
                size = self._value(field.prefix)
            elif isinstance(size, str):
                size = self._earlier(size)
            if size not in self._small:
                source.fail_if(f"not 0 <= {size} <= {MAX_ITEMS}")
            if field.unpackers is not None:
                unpack = f"{source.constant(field.unpackers.__getitem__)}({size})"
                self._emit(f"{items} = [*{unpack}(data, position)]")
                self._emit(f"position += {size} * {field.item.sz}")
                return items
        is_plain = field.item.sole_layout or (_is_fixed(field.item) and field.item.listed)
        if not is_plain or source.depth + 1 >= _DEEPEST_INLINED:
            # The item may ask for the dictionary, which must not be made inside the loop.
            self._stored()
        self._emit(f"{items} = []")
        with source.block(f"for _ in range({size})" if is_counted else _until(field.terminator)):
            if field.item.sole_layout and is_plain:
                self._usual_forms(field.item.sole_layout, items)
            if start := _may_be_empty(field.item) and source.variable():
                self._emit(f"{start} = position")
            self._emit(f"{items}.append({self._value(field.item)})")
            if start:
                source.fail_if(f"position == {start}")
        if not is_counted:
            source.fail_if(f"len({items}) > {MAX_ITEMS}")
            self._emit(f"position += {len(field.terminator)}")
        return items

    def _usual_forms(self, layout: type[Layout], items: str) -> None:
        """Read a list's item in one step, if its flags leave it with only fixed fields."""
        offset, forms = _fixed_forms(layout)
        if forms:
            self._emit(f"flags = data[position + {offset}]")
        for flags, fields in reversed(forms.items()):
            with self._source.block(f"if flags == {flags}"):
                form = _Compiler(self._source)
                form._fields(fields)
                self._emit(f"{items}.append({form._literal()})")
                self._emit("continue")


def _until(terminator: bytes) -> str:
    """The head of a loop up to the terminator. One byte mostly decides, which spares a call."""
    differs = f"data[position] != {terminator[0]}" if terminator[0] else "data[position]"
    return f"while {differs} or data[position : position + {len(terminator)}] != {terminator!r}"


def _fixed_forms(layout: type[Layout]) -> tuple[int, dict[int, list[WireField]]]:
    """The offset of a layout's byte of flags, and its fields for each usual value of that byte.

    The byte must end a run of fixed fields, and be followed only by what its flags call for. A
    usual value calls for the first few of those, which must be fixed too.
    """
    head = [member for member in members(layout) if isinstance(member, WireField)]
    tail = members(layout)[len(head) :]
    flagged = [(m.condition, m.fld) for m in tail if isinstance(m, When) and m.fld.kind != "list"]
    if not head or len(flagged) < len(tail) or not all(map(_is_fixed, head)):
        return 0, {}
    byte, masks = head[-1], [flag.mask for flag, _ in flagged if isinstance(flag, Flag)]
    is_plain = byte.struct_code == "B" and byte.listed and not byte.convert
    if not is_plain or [flag for flag, _ in flagged] != [Flag(byte.name, m) for m in masks]:
        return 0, {}
    forms = {
        flags: head
        + [field for mask, (_, field) in zip(masks, flagged, strict=True) if mask & flags]
        for flags in accumulate(masks, or_)
    }
    offset = Struct("<" + "".join(field.struct_code or "" for field in head[:-1])).size
    return offset, {flags: form for flags, form in forms.items() if all(map(_is_fixed, form))}


def _condition_shared(member: Member) -> object:
    """A key that is equal for neighbours that are present or absent together."""
    if isinstance(member, WireField):
        return None
    is_flagged = isinstance(member, When) and isinstance(member.condition, Flag)
    return member.condition if is_flagged else id(member)


def _runs(fields: list[WireField]) -> list[list[WireField]]:
    """The fields in runs: fixed ones of one byte order together, and every other alone."""
    runs: list[list[WireField]] = []
    for field in fields:
        joined = [*runs[-1], field] if runs else []
        orders = {each.byte_order for each in joined} - {""}
        if joined and all(map(_is_fixed, joined)) and len(orders) < 2:
            runs[-1] = joined
        else:
            runs.append([field])
    return runs


def _may_be_empty(field: Member) -> bool:
    if not isinstance(field, WireField):
        return True
    if field.sole_layout:
        return all(map(_may_be_empty, members(field.sole_layout)))
    return not (_is_fixed(field) and Struct(f"<{field.struct_code}").size)


def _has_simple_end(text: EndedText) -> bool:
    """Whether it must end in a terminator of one byte."""
    return len(text.terminator) == 1 and not text.may_run_out


def _codec(text: Text) -> str | None:
    """Its encoding. None if --encoding has a say in it."""
    return None if isinstance(text.encoding, CodePage) else text.encoding


def _is_fixed(field: WireField) -> bool:
    """Whether struct can read the field. Not if a subclass has overridden `read`."""
    return bool(field.struct_code) and type(field).read in (Number.read, Bytes.read, IPv4.read)


def compile_function(layout: type[Layout], template: str, **constants: Any) -> Any:
    """The function `decode` of a template, in which a line `fields = ...` stands for the layout.

    There, `data`, `position` and `reading` must be set. `position` ends up after the fields.
    """
    source = _Source(constants)
    before, after = template.split("fields = ...")
    source.lines, source.depth = [before.rstrip()], (len(before) - len(before.rstrip(" "))) // 4
    _Compiler(source, "fields").layout(layout)
    code = compile("\n".join(source.lines) + after, f"<decoder of {layout.__name__}>", "exec")
    exec(code, source.constants)
    return source.constants["decode"]


_DECODER = """
def decode(data, position, reading):
    fields = ...
    return fields, position
"""


DECODERS = LazyDict[type[Layout], Decoder](lambda layout: compile_function(layout, _DECODER))
"""Each layout's decoder, compiled on first use."""
