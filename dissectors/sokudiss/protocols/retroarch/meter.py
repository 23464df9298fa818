"""The quality of one direction of a connection."""

from sokudiss.dissection.message import Message
from sokudiss.limits import MILLISECOND
from sokudiss.sessions.link import Link
from sokudiss.sessions.moment import Mark, Moment, mark

_SLOW_PING = 400 * MILLISECOND
_MAX_PINGS = 64


class Meter:
    def __init__(self, link: Link) -> None:
        self.link = link
        link.remark = "loss is resent segments; pings are timed from the capture point"
        self.round_trip = 0
        self.trouble: Mark | None = None
        """The latest resent segment or slow ping."""
        self._pings: list[int] = []
        self._newest: Moment = Mark(0, 0)

    def count(self, message: Message, frames: int) -> None:
        payload = message.payload
        if payload.frame > self._newest.frame:
            self._newest = payload
            self.link.arrived(payload, frames, 1 + len(payload.earlier))
        else:
            # It shared a segment, or waited behind a lost one: the game got it no sooner.
            is_shared = payload.frame == self._newest.frame
            self.link.arrived(self._newest, frames, 0 if is_shared else 1)

    def resent(self, at: Moment) -> None:
        self.link.lost += 1
        self.trouble = mark(at)

    def ping(self, at: Moment) -> None:
        self._pings = [*self._pings[-_MAX_PINGS:], at.time]

    def pong(self, at: Moment) -> None:
        if self._pings:
            self.round_trip = max(at.time - self._pings.pop(0), 0)
            self.link.round_trip(at, self.round_trip)
            if self.round_trip >= _SLOW_PING:
                self.trouble = mark(at)

    def lose_track(self) -> None:
        """After a hole, an answer may belong to any question."""
        self._pings.clear()
        self.link.rest()
