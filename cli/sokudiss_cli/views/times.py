"""The time formats of -t, as tshark has them."""

from collections.abc import Callable
from datetime import UTC, datetime, tzinfo
from functools import lru_cache

from sokudiss.capture.taps import Clock
from sokudiss.dissection.message import Message
from sokudiss.limits import SECOND
from sokudiss.text import epoch

TIME_FORMATS = ("r", "a", "ad", "u", "ud", "d", "dd", "e")
TimeFormat = Callable[[Message], str]


@lru_cache(maxsize=4)
def _date_and_time(seconds: int, zone: tzinfo | None) -> str:
    try:
        return datetime.fromtimestamp(seconds, zone).strftime("%Y-%m-%d %H:%M:%S")
    except (OverflowError, OSError, ValueError):
        return "(no date) (no time)".rjust(19)


def calendar(nanoseconds: int, zone: tzinfo | None = UTC) -> str:
    """A zone of None is the local one."""
    seconds, fraction = divmod(nanoseconds, SECOND)
    return f"{_date_and_time(seconds, zone)}.{fraction // 1000:06d}"


def _since_displayed() -> TimeFormat:
    before: int | None = None

    def since(message: Message) -> str:
        nonlocal before
        gap, before = 0 if before is None else message.time - before, message.time
        return f"{gap / 1e9:11.6f}"

    return since


def time_format(name: str, clock: Clock) -> TimeFormat:
    if name == "r":
        return lambda message: f"{(message.time - clock.start) / 1e9:11.6f}"
    if name == "d":
        clock.keep_gaps()
        return lambda message: f"{clock.gap(message.frame) / 1e9:11.6f}"
    if name == "dd":
        return _since_displayed()
    if name == "e":
        return lambda message: epoch(message.payload.record.time) or "-"
    zone, start = UTC if name[0] == "u" else None, 0 if name.endswith("d") else 11
    return lambda message: calendar(message.time, zone)[start:]
