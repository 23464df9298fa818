"""The values that a field can have, by which a test that nothing can pass is noticed."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import NamedTuple

from sokudiss.dissection.message import EVENT_NAMES


class Names(NamedTuple):
    """Text from a fixed list."""

    noun: str
    every: Callable[[], Iterable[str | None]]
    """Lazy, since it may load games. None stands for names that a plugin has not declared."""

    def include(self, passes: Callable[[str], object]) -> bool:
        return any(name is None or passes(name) for name in self.every())

    def complaint(self, text: str) -> str:
        if "message" in self.noun and text.upper() in EVENT_NAMES:
            return f"{text.upper()} is listed only with --events"
        names = {name.casefold(): name for name in self.every() if name}
        nearest = get_close_matches(text.casefold(), names, n=1, cutoff=0)
        return f"there is no {self.noun} {text!r}; did you mean {names[nearest[0]]}?"


class Bounds(NamedTuple):
    """Whole numbers, both ends included."""

    low: int
    high: int

    @classmethod
    def of_bits(cls, bits: int, is_signed: bool = False) -> "Bounds":
        low = -(1 << bits - 1) if is_signed else 0
        return cls(low, low + (1 << bits) - 1)

    def include(self, number: float) -> bool:
        return self.low <= number <= self.high and number == int(number)

    def complaint(self, text: str) -> str:
        return f"{text} does not fit the field, which holds {self.low} to {self.high}"


Domain = Names | Bounds
