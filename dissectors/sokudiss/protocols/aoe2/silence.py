"""Noticing a player who no longer sends anything."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sokudiss.limits import SECOND
from sokudiss.protocols.aoe2 import findings
from sokudiss.protocols.aoe2.player import Player
from sokudiss.sessions.findings import Finding
from sokudiss.sessions.moment import Mark, mark
from sokudiss.text import duration

if TYPE_CHECKING:
    from sokudiss.protocols.aoe2.session import Aoe2Session

_NOT_RESPONDING = 25 * SECOND
_DROPPED, _DROPPED_EARLY, _EARLY_TURNS = 120 * SECOND, 98 * SECOND, 8
# Pings come every 8 s, so the others have given up on a player that they leave alone for longer.
_STILL_WRITING = 10 * SECOND
# A damaged id makes a player who is never heard again.
_FEWEST_MESSAGES = 3


class _Silence:
    def __init__(self, since: Mark) -> None:
        self.since = since
        self.written_at = since.time
        self.times_written = 0
        self.finding: Finding | None = None


class Silences:
    def __init__(self, game: Aoe2Session) -> None:
        self._game = game
        self._by_player: dict[Player, _Silence] = {}

    def check(self, now: int) -> None:
        written: dict[Player, int] = {}
        for channel in self._game.channels:
            if receiver := channel.receiver:
                written[receiver] = max(written.get(receiver, 0), channel.last_time)
        for player, time in written.items():
            if player.last_heard and player.messages >= _FEWEST_MESSAGES and not player.is_gone:
                self._check(player, mark(player.last_heard), time, now)

    def _check(self, player: Player, heard: Mark, written_at: int, now: int) -> None:
        silence = self._by_player.get(player)
        if silence is None or silence.since != heard:
            silence = self._by_player[player] = _Silence(heard)
        if written_at > silence.written_at:
            silence.written_at = written_at
            silence.times_written += 1
        length = min(now, written_at + _STILL_WRITING) - heard.time
        # After a hole in the capture, somebody is always the first to be heard again.
        if length < _NOT_RESPONDING or silence.times_written < 3:
            return
        text = f"{player.in_full} sent nothing for {duration(length)}: "
        if length >= (_DROPPED_EARLY if 0 <= player.turn < _EARLY_TURNS else _DROPPED):
            text += "long enough to be dropped from the game"
        else:
            text += "the game shows them as not responding"
        if silence.finding:
            silence.finding.text = text
        else:
            silence.finding = self._game.report(findings.SILENCE, text, heard, key=(player, heard))
            self._game.timeline.add(heard, "Silence", f"from {player}")
