"""The time formats of -t, as tshark has them."""

from collections.abc import Callable
from datetime import UTC
from itertools import product

from sokudiss.capture.taps import Clock
from sokudiss.dissection.message import Message
from sokudiss.limits import SECOND
from sokudiss.text import date_and_time, epoch

TIME_FORMATS = ("r", "a", "ad", "u", "ud", "d", "dd", "e")
TimeFormat = Callable[[Message], str]
DIGITS = list(map("".join, product("0123456789", repeat=3)))
"""The numbers below 1,000, in three digits."""
_BEFORE_ANY_TIME = -(1 << 100)


def _since_displayed() -> TimeFormat:
    before: int | None = None

    def since(message: Message) -> str:
        nonlocal before
        gap, before = 0 if before is None else message.time - before, message.time
        return f"{gap / SECOND:11.6f}"

    return since


class BySecond:
    """Formats times, reusing each second's text, which costs more than the rest of a line."""

    def __init__(self, origin: Callable[[], int], seconds: Callable[[int], str]) -> None:
        self._origin, self._seconds = origin, seconds
        self.start, self.lead = _BEFORE_ANY_TIME, ""
        """The latest second, and its text up to the fraction."""

    def __call__(self, message: Message) -> str:
        within = message.time - self.start
        if not 0 <= within < SECOND:
            whole, within = divmod(message.time - self._origin(), SECOND)
            if whole < 0:
                return f"{whole + within / SECOND:11.6f}"
            self.start, self.lead = message.time - within, self._seconds(whole) + "."
        return f"{self.lead}{DIGITS[within // 1_000_000]}{DIGITS[within // 1000 % 1000]}"


def time_format(name: str, clock: Clock) -> TimeFormat:
    if name == "r":
        return BySecond(lambda: clock.start, "{:4}".format)
    if name == "d":
        clock.keep_gaps()
        return lambda message: f"{clock.gap(message.frame) / SECOND:11.6f}"
    if name == "dd":
        return _since_displayed()
    if name == "e":
        return lambda message: epoch(message.payload.record.time) or "-"
    zone, start = UTC if name[0] == "u" else None, 0 if name.endswith("d") else 11
    return BySecond(lambda: 0, lambda seconds: date_and_time(seconds, zone)[start:])
