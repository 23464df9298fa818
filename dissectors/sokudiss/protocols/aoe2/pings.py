"""Matching one channel's pings with their pongs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sokudiss.dissection.message import Message
from sokudiss.limits import SECOND, forget_oldest, limit
from sokudiss.protocols.aoe2 import findings
from sokudiss.protocols.aoe2.player import AREA
from sokudiss.sessions.moment import Mark, mark

if TYPE_CHECKING:
    from sokudiss.protocols.aoe2.channel import Channel

_MAX_PINGS = limit(32, "pings", AREA, "Pings remembered for each link", "the oldest are forgotten")
_PATIENCE = 5 * SECOND


class Pings:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._sent: dict[int, None] = {}
        self._waiting: dict[int, Mark] = {}
        self._overdue: dict[int, Mark] = {}
        """Those since the last that was answered."""

    def ping(self, message: Message) -> None:
        if (clock := message.fields["time_passed"]) not in self._sent:
            self._sent[clock] = None
            self._waiting[clock] = mark(message)
            forget_oldest(self._sent, _MAX_PINGS)
            forget_oldest(self._waiting, _MAX_PINGS)

    def pong(self, message: Message) -> None:
        channel, clock = self._channel, message.fields["time_passed"]
        if ping := self._waiting.pop(clock, None) or self._overdue.get(clock):
            channel.link.round_trip(message, message.time - ping.time)
            self._overdue.clear()
        # With no ping before it, the pong answers one from before the capture.
        elif self._sent and clock not in self._sent:
            text = f"a pong from {channel.receiver_name} matches no ping from {channel.sender}"
            if self._waiting:
                ping = self._waiting.popitem()[1]
                channel.game.report(findings.STRAY_PONG, text, ping, message, key=channel)
            else:
                text += "; the capture may have missed the ping"
                channel.game.suspect(findings.STRAY_PONG, text, message, (channel, "unasked"))

    def expire(self, now: int) -> None:
        for clock, ping in list(self._waiting.items()):
            if now - ping.time > _PATIENCE:
                self._overdue[clock] = self._waiting.pop(clock)
                forget_oldest(self._overdue, _MAX_PINGS)
                self._report()

    def _report(self) -> None:
        channel, game = self._channel, self._channel.game
        if channel.receiver and channel.receiver.is_gone:
            return
        pings = list(self._overdue.values())
        # Turns go on only if the peer is heard, so it is the capture that lacks that direction.
        if not channel.back and channel.sender.turn_time > pings[-1].time + _PATIENCE // 2:
            return
        if game.capture_drops and channel.back and channel.back.last_time > pings[-1].time:
            return
        if len(pings) > 1:
            text = f"pings in a row {channel} got no answer"
            if not channel.back:
                text += (
                    ", and nothing else came back: a firewall or router blocks it, or the capture"
                    " holds one direction only"
                )
            game.report(findings.PING_UNANSWERED, text, *pings, key=channel, severity="warning")
        elif channel.back:
            text = f"a ping {channel} got no answer, or the capture missed it"
            game.suspect(findings.PING_UNANSWERED, text, pings[0], channel)
