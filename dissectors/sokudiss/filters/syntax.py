"""The grammar of display filters, after wireshark-filter(4)."""

from functools import cache

from lark import Lark, Token, Tree, UnexpectedInput

from sokudiss.filters.field import FilterError
from sokudiss.limits import limit

_MAX_DEPTH = limit(64, "levels", "Filters", "Nesting of a filter", "it is refused")
_GRAMMAR = r"""
?logical_or: logical_xor (("or" | "||") logical_xor)*
?logical_xor: logical_and (("xor" | "^^") logical_and)*
?logical_and: negation (("and" | "&&") negation)*
?negation: ("not" | "!") negation -> logical_not
    | test
?test: "(" logical_or ")"
    | sum relation sum -> comparison
    | sum "in" set -> membership
    | sum "not" "in" set -> exclusion
    | sum -> presence
!relation: "==" | "!=" | "===" | "!==" | "<" | "<=" | ">" | ">=" | "~"
    | "eq" | "ne" | "lt" | "le" | "gt" | "ge" | "any_eq" | "all_eq" | "any_ne" | "all_ne"
    | "contains" | "matches"
set: "{" element (","? element)* "}"
element: (WORD | STRING | CHARACTER) (".." (WORD | STRING | CHARACTER))?

?sum: masked | sum additive masked -> arithmetic
?masked: product | masked bitwise product -> arithmetic
?product: term | product multiplicative term -> arithmetic
!additive: "+" | "-"
!bitwise: "&" | "bitwise_and"
!multiplicative: "*" | "/" | "%"
?term: WORD -> word
    | (STRING | CHARACTER) -> literal
    | WORD "(" sum ")" -> call
    | term SLICE -> sliced
    | "{" sum "}"

WORD: /-?[\w:]+((\.(?!\.)|[\/-](?=\w))[\w:]*)*/
STRING.2: /[rR]?"(\\.|[^"\\])*"/
CHARACTER: /'(\\[^']+|\\'|[^'\\])'/
SLICE: /\[[^\]]*\]/
%ignore /\s+/
"""


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start="logical_or", parser="lalr", lexer="basic")


def parse(text: str) -> Tree[Token]:
    try:
        tree = _parser().parse(text)
    except UnexpectedInput as error:
        raise FilterError(f"the filter {_error_text(text, error)}") from None
    level = [tree]
    for _ in range(_MAX_DEPTH):
        level = [child for node in level for child in node.children if isinstance(child, Tree)]
    if level:
        raise FilterError(f"the filter is nested over the limit of {_MAX_DEPTH} levels")
    return tree


def _error_text(text: str, error: UnexpectedInput) -> str:
    token = getattr(error, "token", None)
    if token is not None and token.type == "$END":
        return "ends too early"
    found = str(token) if token is not None else text[error.pos_in_stream or 0]
    hints = {
        "=": "; compare with ==",
        "port": "; that is a capture filter, and here it is udp.port == 10800",
        '"': "; close the quotation marks",
        "'": "; put text in double quotation marks",
        "“": "; use plain quotation marks",
    }
    return f"has an unexpected {found!r} at column {error.column}{hints.get(found, '')}"
