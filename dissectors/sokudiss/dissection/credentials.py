"""Taking credentials out of a message's fields, as its layout declares them.

The fields may be decoded ones, or JSON that a person has edited into any shape.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any

from sokudiss.layout import (
    Bytes,
    Choice,
    Group,
    Layout,
    LayoutError,
    ListOf,
    OneOf,
    Personal,
    Values,
    WireField,
)
from sokudiss.layout.layout import named_fields

HIDDEN = "(secret)"
"""The stand-in for secret text. Any other secret is left out, as no number could replace it."""
_LEFT_OUT = object()


def without_secrets(layouts: Iterable[type[Layout]], fields: dict[str, Any]) -> dict[str, Any]:
    """`fields`, less what any of the layouts holds secret. Unchanged if there is none."""
    for layout in layouts:
        shown = fields | {
            name: shown_value(field, fields[name], fields)
            for name, field in _secret_holders(layout).items()
            if name in fields
        }
        if shown != fields:
            declared = named_fields(layout)
            fields = {
                name: value
                for name, value in shown.items()
                if value is not _LEFT_OUT and not may_repeat_secret(declared.get(name))
            }
    return fields


def shown_value(field: WireField, value: Any, siblings: Values) -> Any:
    """One field's value without its secrets."""
    if isinstance(field, Choice):
        for option in _options(field, siblings):
            value = value if value is _LEFT_OUT else shown_value(option, value, siblings)
        return value
    if isinstance(field, ListOf):
        if not isinstance(value, list):
            return shown_value(field.item, value, siblings)
        items = [shown_value(field.item, item, siblings) for item in value]
        return _LEFT_OUT if _LEFT_OUT in items else items
    if isinstance(field, Group | OneOf):
        return without_secrets(field.layouts(), value) if isinstance(value, dict) else value
    if field.is_secret(value):
        return HIDDEN if field.kind == "text" else _LEFT_OUT
    return value


def may_repeat_secret(field: WireField | None) -> bool:
    """Whether it is raw bytes, which beside a secret can be what that was unpacked from."""
    return isinstance(field, Bytes) and field.personal is Personal.OPAQUE


def can_hold_secret(layout: type[Layout]) -> bool:
    return bool(_secret_holders(layout))


@cache
def _secret_holders(layout: type[Layout]) -> dict[str, WireField]:
    """The layout's fields that can be a secret, or have one within them."""
    return {
        name: field
        for name, field in named_fields(layout).items()
        if any(each.can_be_secret for each in _innermost([field], set()))
    }


def can_hold_secret_text(field: WireField) -> bool:
    return any(f.can_be_secret and f.kind == "text" for f in _innermost([field], set()))


def _innermost(fields: Iterable[WireField], seen: set[type[Layout]]) -> Iterator[WireField]:
    for field in fields:
        if isinstance(field, Group | OneOf):
            for layout in set(field.layouts()) - seen:
                seen.add(layout)
                yield from _innermost(named_fields(layout).values(), seen)
        elif isinstance(field, Choice):
            yield from _innermost(field.alternatives, seen)
        elif isinstance(field, ListOf):
            yield from _innermost([field.item], seen)
        else:
            yield field


def _options(choice: Choice, siblings: Values) -> list[WireField]:
    """The option that applies, or all if the field that picks one was deleted or mistyped."""
    with suppress(LayoutError, LookupError, AttributeError, TypeError):
        return [choice.pick(siblings)]
    return choice.alternatives
