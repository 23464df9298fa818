"""Scales with round tick marks. Places are percentages, so that a plot fits any width."""

from collections.abc import Iterable
from math import ceil, floor, isfinite, log10
from typing import NamedTuple

_TICKS = 5


class Axis(NamedTuple):
    low: float
    high: float
    step: float
    unit: str

    def place(self, value: float) -> float:
        return round(100 * (value - self.low) / (self.high - self.low), 2)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        steps = range(ceil(self.low / self.step - 1e-9), floor(self.high / self.step + 1e-9) + 1)
        return [(self.place(n * self.step), f"{n * self.step:,.8g}") for n in steps]


def axis(values: Iterable[float], unit: str, rounded: bool = True) -> Axis:
    """With `rounded`, the ends are tick marks themselves."""
    finite = [value for value in values if isfinite(value)] or [0]
    low, high = min(finite), max(finite)
    if high - low <= max(abs(high), 1) * 1e-9:
        high = low + max(abs(low) * 1e-6, 1)
    rough = high / _TICKS - low / _TICKS
    power = 10.0 ** floor(log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough * 0.999)
    if rounded:
        low, high = floor(low / step) * step, ceil(high / step) * step
    return Axis(low, high, step, unit)
