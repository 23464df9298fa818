"""The progress of turns: who holds the game up, and when it is paused."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sokudiss.dissection.message import Message
from sokudiss.limits import MILLISECOND, SECOND
from sokudiss.protocols.aoe2 import findings
from sokudiss.protocols.aoe2.player import Player
from sokudiss.sessions.moment import Mark, Moment
from sokudiss.sessions.series import Series
from sokudiss.text import duration, plural

if TYPE_CHECKING:
    from sokudiss.protocols.aoe2.session import Aoe2Session

# Peers keep within a turn or two of each other, so one further behind has been dropped.
_LEFT_BEHIND = 8
_LONGEST_JUMP = 64
_PING_PERIOD = 8 * SECOND
_SLOW_FRAME_MS = 100
_SHOWN_STALL = 5 * SECOND


class Lockstep:
    def __init__(self, game: Aoe2Session) -> None:
        self._game = game
        self.first_turn = self.turn = -1
        """The highest that anyone has closed."""
        self.turns = self.playing_time = 0
        """How many turns were timed and what they took, pauses and stalls left out."""
        self.patience = SECOND
        self.is_paused = False
        """A probable PAUSE message came, and no turn has been closed since the wait."""
        self.turn_lengths = Series()
        self._turn_time = 0
        self._moved_frame = self._moved_time = self._resent = 0

    def absorb(self, other: Lockstep) -> None:
        if other.turn > self.turn:
            self.first_turn = other.first_turn if self.turn < 0 else self.first_turn
            self.turn, self._turn_time = other.turn, other._turn_time
            self._moved_frame, self._moved_time = other._moved_frame, other._moved_time

    def set_turn_length(self, length: int) -> None:
        self.patience = max(SECOND, 3 * length)

    def advance(self, player: Player, message: Message, turn: int) -> None:
        """A TURN_DONE for another turn than the player's latest."""
        step, time = turn - player.turn, message.time
        if player.turn < 0:
            if self.first_turn < 0:
                self.first_turn = turn
                self._game.launched(message, turn)
        elif abs(step) > _LONGEST_JUMP:
            # A hole in the capture, a restart or a damaged number: the next message will tell.
            doubted, player.doubted_turn = player.doubted_turn, turn
            if doubted is None or turn <= doubted:
                return
            self.turn = turn
        elif step < 0:
            return
        # Turns that the capture missed account for their share of the wait.
        elif time - self._moved_time > self.patience * step:
            self._halted(message, is_over=True)
        if turn > self.turn:
            self._reach(turn, time)
        player.turn, player.turn_time, player.doubted_turn = turn, time, None
        self._moved_frame, self._moved_time, self._resent = message.frame, time, self._game.resent

    def finish(self, end: Mark) -> None:
        players = self._game.players.values()
        is_halted = self.turn >= 0 and end.time - self._moved_time > self.patience
        # Once somebody has left, the game may simply be over.
        if is_halted and not any(player.is_gone for player in players):
            self._halted(end, is_over=False)

    def _reach(self, turn: int, time: int) -> None:
        turns, length = turn - self.turn, time - self._turn_time
        is_first, self.turn, self._turn_time = self.turn < 0, turn, time
        if not is_first and 0 < length <= self.patience * turns:
            self.turns += turns
            self.playing_time += length
            if self._game.context.charts:
                self.turn_lengths.add(time, length / MILLISECOND, turns)

    def _halted(self, end: Moment, is_over: bool) -> None:
        game, start = self._game, Mark(self._moved_frame, self._moved_time)
        length = end.time - start.time
        playing = [
            player
            for player in game.players.values()
            if player.turn >= max(0, self.turn - _LEFT_BEHIND) and not player.is_gone
        ]
        lowest = min((player.turn for player in playing), default=self.turn)
        behind = [player for player in playing if player.turn == lowest < self.turn]
        was_resending = game.resent > self._resent
        is_answering = all(player.last_pinged > start.time for player in playing)
        only_pings = not was_resending and (not behind or (is_answering and length > _PING_PERIOD))
        if self.is_paused or only_pings:
            self._paused(start, end, is_over)
        elif behind:
            for player in behind:
                self._stalled(player, start, end, was_resending)
        else:
            text = f"the game waited {duration(length)} for lost messages to be sent again"
            game.report(findings.STALL, text, start, end)
        self.is_paused = False

    def _paused(self, start: Mark, end: Moment, is_over: bool) -> None:
        game, length = self._game, duration(end.time - start.time)
        text = f"the game stood still for {length} at turn {self.turn} with nobody behind: a pause"
        game.report(findings.PAUSE, text if is_over else f"{text}, or its end", start, end)
        game.timeline.add(start, "Pause" if is_over else "Pause or end", f"for {length}")
        for channel in game.channels:
            channel.link.rest()

    def _stalled(self, player: Player, start: Mark, end: Moment, was_resending: bool) -> None:
        length = end.time - start.time
        count, total, longest = player.stalls
        player.stalls = count, total, longest = count + 1, total + length, max(longest, length)
        if player.frame_time >= _SLOW_FRAME_MS:
            cause = f"their machine is slow, at {player.frame_time} ms a frame"
        elif was_resending:
            cause = "messages had to be sent again, so a bad link or a frozen machine"
        else:
            cause = "their machine or their link may be the cause"
        how_long = f"for {duration(length)} at turn {self.turn}"
        if count > 1:
            how_long = f"{plural(count, 'time')}, {duration(total)} in all"
        text = f"{player} held the game up {how_long}; {cause}"
        self._game.report(findings.STALL, text, start, end, key=player, replace=True)
        if length >= _SHOWN_STALL:
            self._game.timeline.add(start, "Stall", f"{duration(length)} waiting for {player}")
