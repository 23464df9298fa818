"""Compiling a display filter into a function of a message.

It is checked once against all layouts, then compiled for each layout that turns up. So a label
means what it means in that message, and a field that the message cannot have costs nothing.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from sokudiss.dissection.message import Message
from sokudiss.filters import operands, relations
from sokudiss.filters.catalog import Catalog
from sokudiss.filters.field import FilterError, Operand, absent
from sokudiss.filters.literals import Literal, Range, literal_of, meanings, ordered
from sokudiss.filters.relations import Test
from sokudiss.filters.syntax import parse

if TYPE_CHECKING:
    from sokudiss.layout import Layout

_EXPECTED = {
    "integer": "a number",
    "float": "a number",
    "time": "a number of seconds",
    "boolean": "true or false",
    "address": "an IP address",
    "bytes": 'bytes such as 0d:03, or "text"',
}


class DisplayFilter:
    def __init__(self, text: str, catalog: Catalog) -> None:
        """Raises FilterError, which says what is wrong."""
        self._tree = parse(text)
        self._catalog = catalog
        self._tests: dict[type[Layout], Test] = {}
        _Compiler(catalog, None).test(self._tree)

    def __call__(self, message: Message) -> bool:
        return (self._tests.get(message.layout) or self._compile(message.layout))(message)

    def select(self, messages: Iterable[Message]) -> Iterator[Message]:
        tests = self._tests
        return (m for m in messages if (tests.get(m.layout) or self._compile(m.layout))(m))

    def _compile(self, layout: type[Layout]) -> Test:
        self._tests[layout] = test = _Compiler(self._catalog, layout).test(self._tree)
        return test


class _Compiler:
    def __init__(self, catalog: Catalog, layout: type[Layout] | None) -> None:
        self._catalog = catalog
        self._layout = layout

    def test(self, node: Any) -> Test:
        if node.data in ("either", "both", "one_of", "negated"):
            return _combined(node.data, [self.test(child) for child in node.children])
        try:
            test: Test = getattr(self, f"_{node.data}")(*node.children)
        except FilterError:
            if self._layout is None:
                raise
            # The field has another type in this layout, so the test cannot match here.
            return lambda _: False
        return test

    def _presence(self, node: Any) -> Test:
        values = self._field(self._operand(node)).values
        if node.data == "arithmetic":
            return lambda m: any(any(v) if isinstance(v, bytes) else v for v in values(m))
        return lambda message: bool(values(message))

    def _comparison(self, left_node: Any, relation_node: Any, right_node: Any) -> Test:
        left, right = self._operand(left_node), self._operand(right_node)
        relation = relations.canonical(relation_node.children[0])
        is_search = relation in ("contains", "matches")
        if isinstance(left, Literal) and isinstance(right, Operand) and not is_search:
            left, right, relation = right, left, relations.MIRRORED.get(relation, relation)
        field = relations.searchable(relation, self._field(left))
        # Compared with text, a bare word such as soku is a string, not the field of that name.
        if (
            right_node.data == "word"
            and "text" in field.kinds
            and "." not in right_node.children[0]
        ):
            right = literal_of(right_node.children[0])
        if relation == "matches":
            if isinstance(right, Operand):
                raise FilterError("matches needs a regular expression in quotation marks")
            return relations.matching(field, right)
        if isinstance(right, Operand):
            return relations.related_fields(field, relation, right)
        return relations.related(field, relation, self._meanings(right, field))

    def _membership(self, node: Any, members: Any, relation: str = "==") -> Test:
        field = self._field(self._operand(node))
        constants: list[Any] = []
        for element in members.children:
            ends = [self._meanings(literal_of(token), field) for token in element.children]
            if len(ends) == 1:
                constants += ends[0]
            elif all(ends):
                constants.append(Range(_end(ends[0][0], 0, field), _end(ends[1][0], 1, field)))
        return relations.related(field, relation, constants)

    def _exclusion(self, node: Any, members: Any) -> Test:
        return _combined("negated", [self._membership(node, members)])

    def _operand(self, node: Any) -> Operand | Literal:
        first = node.children[0]
        if node.data == "word" and (known := self._catalog.find(str(first))):
            return known.bind(self._layout)
        if node.data in ("word", "literal"):
            return literal_of(str(first))
        if node.data == "call":
            return operands.called(first, self._field(self._operand(node.children[1])))
        if node.data == "sliced":
            return operands.sliced(self._field(self._operand(first)), node.children[1])
        left, right = self._operand(first), self._operand(node.children[2])
        field = (
            right if isinstance(left, Literal) and isinstance(right, Operand) else self._field(left)
        )
        symbol = node.children[1].children[0]
        return operands.calculated(
            self._constant(left, field), symbol, self._constant(right, field)
        )

    def _field(self, operand: Operand | Literal) -> Operand:
        if isinstance(operand, Operand):
            return operand
        if operand.is_quoted or not operand.text[:1].isalpha():
            raise FilterError(f"{operand.text!r} stands where a field should")
        return self._catalog.named(operand.text).bind(self._layout)

    def _constant(self, operand: Operand | Literal, beside: Operand) -> Operand:
        if isinstance(operand, Operand):
            return operand
        values = self._meanings(operand, beside)[:1]
        return Operand((lambda _: values) if values else absent, beside.kinds, beside.definitions)

    def _meanings(self, literal: Literal, field: Operand) -> list[Any]:
        found = meanings(literal, field)
        if not found and self._layout is None:
            if not literal.is_quoted and literal.text[0].isalpha() and "." in literal.text:
                self._catalog.named(literal.text)
            raise FilterError(_complaint(literal, field))
        return found


def _end(constant: Any, index: int, field: Operand) -> Any:
    is_range = isinstance(constant, Range)
    return constant[index] if is_range else ordered(constant, "address" in field.kinds)


def _complaint(literal: Literal, field: Operand) -> str:
    expected = sorted({_EXPECTED[kind] for kind in field.kinds if kind in _EXPECTED})
    if not expected:
        return "a group of fields cannot be compared; name a field within it"
    tables = (table for d in field.definitions for table in (d.labels, d.flags))
    if labels := list(dict.fromkeys(label for table in tables for label in table.values())):
        from difflib import get_close_matches

        close = get_close_matches(literal.text, labels, cutoff=0)
        expected.append("a label such as " + ", ".join(f'"{label}"' for label in close))
    return f"{literal.text!r} does not suit the field; use {' or '.join(expected)}"


def _combined(kind: str, tests: list[Test]) -> Test:
    if kind == "negated":
        return lambda message: not tests[0](message)
    if kind == "one_of":
        return lambda message: sum(test(message) for test in tests) % 2 == 1
    decisive = kind == "either"

    def combined(message: Message) -> bool:
        for test in tests:
            if test(message) == decisive:
                return decisive
        return not decisive

    return combined
