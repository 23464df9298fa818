"""A protocol's filter fields, from its layouts."""

from collections.abc import Iterator, Sequence
from struct import calcsize
from typing import Any

from sokudiss.dissection.message import Message
from sokudiss.dissection.protocol import Protocol
from sokudiss.dissection.undecoded import Undecoded
from sokudiss.filters.domains import Bounds, Names
from sokudiss.filters.field import FilterField, Getter, Operand, absent
from sokudiss.layout import Choice, Group, Layout, ListOf, OneOf, WireField
from sokudiss.layout.layout import members, named_fields


def _flattened(value: Any) -> Sequence[Any]:
    if isinstance(value, list):
        return [leaf for item in value for leaf in _flattened(item)]
    return () if value is None else (value,)


def _getter(steps: Sequence[str]) -> Getter:
    first, *rest = steps

    def top_level(message: Message) -> Sequence[Any]:
        value = message.fields.get(first)
        return (value,) if type(value) is int else _flattened(value)

    def nested(message: Message) -> Sequence[Any]:
        found = top_level(message)
        for step in rest:
            found = [
                v for group in found if isinstance(group, dict) for v in _flattened(group.get(step))
            ]
        return found

    return nested if rest else top_level


class GameField(FilterField):
    def __init__(self, name: str, first: WireField) -> None:
        super().__init__(name, first.kind, first.doc, _getter(name.split(".")[1:]))
        self._definitions: dict[type[Layout], list[WireField]] = {}

    @property
    def messages(self) -> list[str]:
        return sorted({layout.message_name for layout in self._definitions})

    def add(self, layout: type[Layout], definition: WireField, doc: str) -> None:
        self._definitions.setdefault(layout, []).append(definition)
        self.kinds.add(definition.kind)
        self.doc = self.doc or doc

    def bind(self, layout: type[Layout] | None) -> Operand:
        found = [
            d for key, some in self._definitions.items() if layout in (key, None) for d in some
        ]
        if not found:
            return Operand(absent, frozenset(self.kinds))
        key = self.name.partition(".")[2]
        own = named_fields(layout).get(key) if layout else None
        number_at = key if own and own.kind == "integer" else None
        bounds = None if layout else self._bounds()
        return Operand(self._values, frozenset(d.kind for d in found), found, number_at, bounds)

    def _bounds(self) -> Bounds | None:
        """Known only for plain integers on the wire: what a dissector works out can be larger."""
        ends: list[int] = []
        for layout, definitions in self._definitions.items():
            on_wire = [getattr(member, "fld", member) for member in members(layout)]
            for field in definitions:
                code = getattr(field, "code", None)
                if field.kind != "integer" or not code or all(field is not f for f in on_wire):
                    return None
                ends += Bounds.of_bits(8 * calcsize(f"<{code}"), code.islower())
        return Bounds(min(ends), max(ends))


def _forms(field: WireField) -> Iterator[WireField]:
    """The field types that one value can have, looking inside lists and choices."""
    if isinstance(field, ListOf):
        yield from _forms(field.item)
    elif isinstance(field, Choice):
        for alternative in field.alternatives:
            yield from _forms(alternative)
    else:
        yield field


def _walk(
    layout: type[Layout], prefix: str, ancestors: tuple[type[Layout], ...]
) -> Iterator[tuple[str, WireField, str]]:
    for name, field in named_fields(layout).items():
        for form in _forms(field) if field.listed else ():
            yield f"{prefix}.{name}", form, field.doc or form.doc
            for inner in form.layouts() if isinstance(form, Group | OneOf) else ():
                # A layout that holds itself would give names without end.
                if inner not in ancestors:
                    yield from _walk(inner, f"{prefix}.{name}", (*ancestors, inner))


def message_names(protocol: Protocol) -> list[str]:
    layouts: list[type[Layout]] = [*protocol.parts.layouts, Undecoded]
    return [layout.message_name for layout in layouts if layout.message_name]


def game_fields(protocol: Protocol, event_names: Sequence[str] = ()) -> dict[str, FilterField]:
    game = protocol.name

    def data(message: Message) -> Sequence[bytes]:
        return (message.data,) if message.path.protocol == game else ()

    def name(message: Message) -> Sequence[str]:
        return (message.layout.message_name,) if message.path.protocol == game else ()

    names = Names(f"{game} message", lambda: [*message_names(protocol), *event_names])
    found: dict[str, GameField] = {}
    for layout in protocol.parts.layouts:
        for path, definition, doc in _walk(layout, game, ()) if layout.message_name else ():
            if path not in found:
                found[path] = GameField(path, definition)
            found[path].add(layout, definition, doc)
    return {
        game: FilterField(game, "bytes", f"A message of {protocol.title}", data),
        f"{game}.message": FilterField(
            f"{game}.message", "text", "The message's name", name, names
        ),
        **dict(sorted(found.items())),
    }
