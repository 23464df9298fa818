"""The release dialect's heartbeats: their round trips, and their spacing by the client's clock."""

from math import remainder

from sokudiss.dissection.message import Message
from sokudiss.limits import MILLISECOND, SECOND
from sokudiss.protocols.rtype import findings
from sokudiss.sessions.link import Link
from sokudiss.sessions.moment import Mark, Moment, mark
from sokudiss.sessions.series import median_low
from sokudiss.sessions.session import Session
from sokudiss.sessions.trackers import RequestTracker

_SPACING = SECOND // 15
_WINDOW, _FEWEST_BEATS, _MOST_BEATS = 3 * SECOND, 10, 45
_TIMER_ERROR = 2 * MILLISECOND


class HeartbeatTracker:
    def __init__(self, session: Session, up: Link, down: Link) -> None:
        self.sent = self.echoed = 0
        self._session, self._up, self._down = session, up, down
        self._requests = RequestTracker()
        self._clock = 0
        self._spacings: list[int] = []
        self._spacings_start = Mark(0, 0)

    def beat(self, message: Message) -> None:
        clock = message.fields["timestamp"]
        is_new = clock != self._clock and clock not in self._requests.waiting
        if self._up.arrived(message, is_new, 0):
            # The server had no heartbeat to echo, so its own pause is no stall.
            self._down.rest()
        if self._down.first_heard is None:
            # Until the server answers there is no game, and a gap only lies between two tries.
            self._up.was_resting(message.time - 1)
        if not is_new:
            return
        self.sent += 1
        self._requests.ask(clock, mark(message))
        if clock > self._clock > 0:
            self._judge_spacing(clock - self._clock, message)
        self._clock = clock

    def echo(self, message: Message) -> int | None:
        """Take the server's echo. Return the round trip, if the capture has the heartbeat."""
        beat = self._requests.answer(message.fields["timestamp"])
        self._down.arrived(message, 1 if beat else 0, 0)
        if not beat:
            return None
        self.echoed += 1
        self._up.answered(message, beat)
        return message.time - beat.time

    def _judge_spacing(self, spacing: int, at: Moment) -> None:
        if not self._spacings:
            self._spacings_start = mark(at)
        self._spacings.append(spacing)
        if sum(self._spacings) < _WINDOW and len(self._spacings) < _MOST_BEATS:
            return
        spacings, self._spacings = sorted(self._spacings), []
        if len(spacings) < _FEWEST_BEATS:
            return
        usual, short = median_low(spacings), spacings[len(spacings) // 5]
        # Lost heartbeats make some spacings longer, by whole beats. A slow machine makes nearly
        # all longer, by any amount.
        is_slow = short > 1.3 * _SPACING and abs(remainder(short, _SPACING)) > _TIMER_ERROR
        if is_slow or usual < 0.7 * _SPACING:
            kind = findings.SLOW_HEARTBEATS if is_slow else findings.FAST_HEARTBEATS
            client, start = self._up.from_peer, self._spacings_start
            self._session.find(kind, start, at, peers=(client,), key=is_slow, spacing=usual)
