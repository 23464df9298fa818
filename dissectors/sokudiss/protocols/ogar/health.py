"""How well the server and the network serve one client."""

from __future__ import annotations

from collections import deque
from statistics import median
from typing import TYPE_CHECKING

from sokudiss.dissection.message import Message
from sokudiss.limits import MILLISECOND, SECOND, limit
from sokudiss.protocols.ogar import findings
from sokudiss.sessions.link import Lag, Link
from sokudiss.sessions.moment import Mark, Moment, mark
from sokudiss.text import duration, plural

if TYPE_CHECKING:
    from sokudiss.protocols.ogar.client import Client

_MAX_PINGS = limit(256, "pings", "OgarII", "Pings that await their pong", "the oldest go")
_TICKS_PER_SAMPLE = 4
_SAMPLES_PER_WINDOW = 15
_BURST, _STALL, _LONG_STALL, _SILENCE = 20 * MILLISECOND, 500 * MILLISECOND, SECOND, 5 * SECOND


class Health:
    def __init__(self, client: Client) -> None:
        self._client, self._session = client, client.session
        self.up = Link("client", "server", rate_unit="inputs", on_lag=self._lagged)
        self.down = Link("server", "client", stall_after=_STALL, rate_unit="ticks")
        self.up.remark = "round trips start where the capture was taken; loss is TCP resends"
        self.is_ticking = False
        self._pings: deque[int] = deque(maxlen=_MAX_PINGS)
        self._tick: Mark | None = None
        self._sample_start = self._sample_ticks = 0
        self._intervals: list[int] = []
        self._resends = 0
        self._heard = self._spoke = Mark(0, 0)
        self._is_watching = False
        self._silent_since: Mark | None = None

    def carried(self, message: Message, from_client: bool, is_input: bool = False) -> None:
        frame, last = message.frame, self._spoke if from_client else self._heard
        packets = 0 if frame == last.frame else 1 + len(message.payload.earlier)
        if from_client:
            # A browser may stop sending while its tab is hidden, which is no stall of the link.
            if message.time - last.time > _STALL // 2:
                self.up.rest()
            self._spoke = Mark(frame, message.time)
            self.up.arrived(message, is_input, packets)
        else:
            self._heard = Mark(frame, message.time)
            self.down.arrived(message, 0, packets)

    def asked(self, at: Moment) -> None:
        self._pings.append(at.time)

    def answered(self, at: Moment) -> None:
        if self._pings:
            self.up.round_trip(at, at.time - self._pings.popleft())

    def resent(self, at: Moment, from_client: bool) -> None:
        (self.up if from_client else self.down).lost += 1
        self._resends += 1
        self._spoke = mark(at)

    def forget_questions(self) -> None:
        self._pings.clear()

    def rest(self) -> None:
        """No ticks are due: the client is in no world, or the capture lost them."""
        self.is_ticking, self._tick = False, None
        self.down.rest()

    def ticked(self, at: Moment, ticks: int) -> None:
        before, self._tick, self.is_ticking = self._tick, mark(at), True
        gap = self.down.arrived(at, ticks, 0)
        if not self._is_watching:
            self._watch(at.time)
        if before is None:
            self._start_sample(at)
            return
        # A server that is slow throughout is not stalling at every tick.
        is_usual = bool(self._intervals) and gap < 2 * ticks * self._intervals[-1]
        is_reported = self._silent_since and self._silent_since.frame >= before.frame
        if gap >= _LONG_STALL and not is_usual and not is_reported:
            self._stalled(before, at, self._resends)
        self._sample_ticks += ticks
        if self._sample_ticks < _TICKS_PER_SAMPLE:
            return
        if not self._resends and at.time - self._sample_start > _BURST:
            self._intervals.append((at.time - self._sample_start) // self._sample_ticks)
            if len(self._intervals) > _SAMPLES_PER_WINDOW:
                self._session.server.ticked(at, median(self._intervals))
                del self._intervals[:-1]
        self._start_sample(at)

    def _start_sample(self, at: Moment) -> None:
        self._sample_start, self._sample_ticks, self._resends = at.time, 0, 0

    def _stalled(self, start: Mark, end: Moment, resends: int) -> None:
        cause = (
            f"{plural(resends, 'packet')} had to be sent again, so the network lost them"
            if resends
            else "either the server paused or the network held its packets"
        )
        text = f"the game froze for {self._client} for {duration(end.time - start.time)}; {cause}"
        self._session.report(findings.STALL, text, start, end, key=self._client.number)

    def _lagged(self, link: Link, lag: Lag) -> None:
        cause = "the network was congested or the server was busy"
        text = f"the round trip of {self._client} {lag}; {cause}"
        self._session.report(findings.LAG, text, lag.start, lag.end, key=self._client.number)

    def _watch(self, since: int) -> None:
        self._is_watching = True
        self._session.context.at(since + _SILENCE, self._check_silence)

    def _check_silence(self) -> None:
        self._is_watching = False
        heard, now = self._heard, self._session.context.now
        if not self.is_ticking or self._client.is_closed:
            return
        if now - heard.time < _SILENCE:
            self._watch(heard.time)
        # If both ends are quiet, it may be the capture that paused.
        elif self._spoke.time - heard.time > _SILENCE // 2:
            self._silent_since = heard
            text = (
                f"{self._client} heard nothing from the server for {duration(_SILENCE)} or more; "
                "the server hung or the network failed"
            )
            key = self._client.number
            self._session.report(findings.SERVER_SILENT, text, heard, self._spoke, key=key)
