"""What the release dialect's heartbeats and silences say."""

from __future__ import annotations

from collections.abc import Callable
from statistics import median_low
from typing import TYPE_CHECKING

from sokudiss.dissection.message import Message
from sokudiss.limits import SECOND, forget_oldest, limit
from sokudiss.protocols.rtype import findings
from sokudiss.sessions.context import Context
from sokudiss.sessions.link import Link
from sokudiss.sessions.moment import Mark, Moment, mark
from sokudiss.text import duration

if TYPE_CHECKING:
    from sokudiss.protocols.rtype.client import Client

_MAX_UNANSWERED = limit(128, "heartbeats", "R-Type", "Heartbeats awaiting an echo", "the oldest go")
_SPACING = SECOND / 15
_BEATS_JUDGED = 45
# The side that gives up stops sending just short of its limit.
_NEARLY = 0.85


class Heartbeats:
    def __init__(self, client: Client, up: Link, down: Link) -> None:
        self.sent = self.echoed = 0
        self._client, self._up, self._down = client, up, down
        self._unanswered: dict[int, int] = {}
        self._clock = 0
        self._spacings: list[int] = []

    def beat(self, message: Message) -> None:
        clock = message.fields["timestamp"]
        if clock == self._clock or clock in self._unanswered:
            return
        self.sent += 1
        self._up.arrived(message, packets=0)
        self._unanswered[clock] = message.time
        forget_oldest(self._unanswered, _MAX_UNANSWERED)
        if clock > self._clock > 0:
            self._spacings.append(clock - self._clock)
            if len(self._spacings) == _BEATS_JUDGED:
                self._judge_spacing(message)
        self._clock = clock

    def echo(self, message: Message) -> int | None:
        """Return the round trip."""
        sent = self._unanswered.pop(message.fields["timestamp"], None)
        if sent is None:
            return None
        self.echoed += 1
        self._down.arrived(message, packets=0)
        self._up.round_trip(message, message.time - sent)
        return message.time - sent

    def _judge_spacing(self, at: Moment) -> None:
        spacings, self._spacings = self._spacings, []
        # Lost heartbeats make some spacings longer, but a slow machine makes nearly all so.
        usual, short = median_low(spacings), sorted(spacings)[len(spacings) // 5]
        if short > 1.3 * _SPACING or usual < 0.7 * _SPACING:
            text = (
                f"{self._client.label} sent heartbeats {duration(usual)} apart by its own clock, "
                f"not {duration(_SPACING)}: that is the machine or the program, not the link"
            )
            self._client.report(findings.HEARTBEAT_RATE, text, at)


class Silence:
    """Notices one side falling silent while the other goes on, which a paused capture does not."""

    def __init__(
        self,
        context: Context,
        longest: int,
        other_heard: Callable[[], int],
        report: Callable[[Mark, int], None],
    ) -> None:
        self.last: Moment | None = None
        self._context, self._longest = context, longest
        self._other_heard, self._report = other_heard, report
        self._is_watching = False

    def heard(self, at: Moment) -> None:
        if not self._is_watching:
            self._is_watching = True
            self._context.at(at.time + self._longest, self._wake)
        elif self.last and at.time - self.last.time > self._longest:
            self.judge()
        self.last = at

    def judge(self) -> None:
        if self.last and self._is_watching:
            unanswered = self._other_heard() - self.last.time
            if unanswered >= _NEARLY * self._longest:
                self._report(mark(self.last), unanswered)

    def _wake(self) -> None:
        assert self.last
        if (due := self.last.time + self._longest) > self._context.now:
            self._context.at(due, self._wake)
        else:
            self.judge()
            self._is_watching = False
