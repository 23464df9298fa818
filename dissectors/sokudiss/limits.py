"""Caps on the memory and time that a capture can cost. Each is declared where it applies.

The table in docs/limits.md is made from these declarations.
"""

from typing import Any, NamedTuple

KIB = 1 << 10
MIB = 1 << 20
MILLISECOND = 1_000_000
SECOND = 1_000_000_000


class Limit(NamedTuple):
    area: str
    what: str
    value: int
    unit: str
    beyond: str


DECLARED: list[Limit] = []


def limit(value: int, unit: str, area: str, what: str, beyond: str) -> int:
    """Declare a cap and return its value. `unit` is "bytes", "ns" or a plural noun."""
    DECLARED.append(Limit(area, what, value, unit, beyond))
    return value


def forget_oldest(table: dict[Any, Any], size: int) -> None:
    """Call it after each insertion to hold a table at `size` entries."""
    if len(table) > size:
        del table[next(iter(table))]
