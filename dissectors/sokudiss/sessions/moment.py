"""A place in the capture."""

from typing import NamedTuple, Protocol


class Moment(Protocol):
    """A message, a payload, a flow event or a Mark."""

    @property
    def frame(self) -> int: ...

    @property
    def time(self) -> int: ...


class Mark(NamedTuple):
    """A moment to keep, without the bytes that a message holds on to."""

    frame: int
    time: int


def mark(moment: Moment) -> Mark:
    return Mark(moment.frame, moment.time)
