"""Measuring Sokuroll and Giuroll, where each player numbers its own frames."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sokudiss.dissection.message import Message
from sokudiss.limits import SECOND
from sokudiss.protocols.soku import findings
from sokudiss.protocols.soku.links import quality
from sokudiss.protocols.soku.links.quality import LONG_STALL, MAX_AWAITED, MAX_FRAME_STEP, SLOW_RATE
from sokudiss.sessions.findings import Finding
from sokudiss.sessions.moment import Mark, mark
from sokudiss.text import duration
from sokudiss.transport.path import Path

if TYPE_CHECKING:
    from sokudiss.protocols.soku.links.host_client import HostClientLink
    from sokudiss.protocols.soku.matches.match import Match

_WINDOW = 180
_FEWEST_UNANSWERED, _SURELY_UNANSWERED = 5, 30


def _await(times: dict[int, int], number: int, time: int) -> None:
    if len(times) >= MAX_AWAITED:
        times.clear()
    times.setdefault(number, time)


class _Side:
    def __init__(self) -> None:
        self.frame: int | None = None
        self.stray = self.ack = self.repeats = 0
        self.frame_times: dict[int, int] = {}
        self.window: tuple[Mark, int, int] | None = None


class RollbackMeter:
    def __init__(self, players: HostClientLink, match: Match) -> None:
        self._players, self._match = players, match
        self._sides = {path: _Side() for path in players.links}
        self._last_time = 0

    def sokuroll_input(self, message: Message) -> None:
        if step := self._step(message):
            self._advance(message, step, packets=0)

    def giuroll_input(self, message: Message) -> None:
        fields, path, links = message.fields, message.path, self._players.links
        if (step := self._step(message)) is None:
            return
        frame, side, peer = fields["frame_id"], self._sides[path], self._sides[path.reverse]
        if links[path].sequence(frame):
            self._advance(message, step, packets=1)
            _await(side.frame_times, frame, message.time)
            if step > 1:
                self._players.note_loss(message)
        else:
            side.repeats += 1
        ack = fields.get("ack_frame_id", 0)
        if ack > side.ack and peer.frame is not None and abs(ack - peer.frame) < MAX_FRAME_STEP:
            side.ack = ack
            if (sent := peer.frame_times.pop(ack, None)) is not None:
                links[path.reverse].round_trip(message, message.time - sent)
            else:
                quality.count_as_delivered(links[path.reverse], ack)
        self._match.settings[path is not self._players.down] = fields
        if fields["desync_check"]:
            self._players.compare("Giuroll", message, frame, fields["desync_check"])

    def _step(self, message: Message) -> int | None:
        """How far the sender's frame moved. None if the packet is not to be believed."""
        self._players.input_packets += 1
        frame, side = message.fields["frame_id"], self._sides[message.path]
        silence, self._last_time = message.time - self._last_time, message.time
        step = 1 if side.frame is None else frame - side.frame
        is_new_run = abs(step) >= MAX_FRAME_STEP and frame == side.stray + 1
        if is_new_run or quality.is_capture_gap(step, silence):
            self._players.rest()
            self._sides = {path: _Side() for path in self._sides}
            return 1
        if abs(step) >= MAX_FRAME_STEP:
            side.stray = frame
            return None
        return step

    def _advance(self, message: Message, step: int, packets: int) -> None:
        path, frame, words = message.path, message.fields["frame_id"], message.fields["inputs"]
        index = path is not self._players.down
        self._match.own[index].add(frame, words)
        side, link = self._sides[path], self._players.links[path]
        stall = link.arrived(message, max(step, 0), packets)
        if step <= 0:
            return
        if self._match.buttons and words:
            self._match.buttons[index].add(message.time, words[0])
        if stall >= LONG_STALL:
            self._stalled(message, stall, was_waiting=side.repeats > 1)
        side.frame, side.repeats = frame, 0
        if side.window is None or frame >= side.window[1] + _WINDOW:
            self._review(message, side.window)
            side.window = mark(message), frame, link.stalls

    def _stalled(self, message: Message, stall: int, was_waiting: bool) -> None:
        sender, receiver = map(self._players.who, (message.path.source, message.path.destination))
        if was_waiting:
            cause = f"{sender} kept repeating its last frame, waiting for {receiver}"
        else:
            cause = f"nothing new came from {sender}"
        text = f"the battle stood still for {duration(stall)}; {cause}"
        self._players.report(findings.STALL, text, message)

    def _review(self, message: Message, window: tuple[Mark, int, int] | None) -> None:
        if window is None:
            return
        start, frame, stalls = window
        frames, seconds = message.fields["frame_id"] - frame, (message.time - start.time) / SECOND
        if frames < SLOW_RATE * seconds and stalls == self._players.links[message.path].stalls:
            text = (
                f"the battle slowed to {frames / seconds:.0f} frames a second; under a rollback "
                "mod each side waits for the other, so either machine or the link can be the cause"
            )
            self._players.report(findings.SLOW_GAME, text, start, message)


class SokurollPings:
    """Sokuroll's numbered pings, which give round trip and loss in every scene."""

    def __init__(self, players: HostClientLink) -> None:
        self._players = players
        self._awaited: dict[Path, dict[int, int]] = {path: {} for path in players.links}
        self._first: dict[Path, Mark] = {}
        self._packets = 0
        self._mismatch: Finding | None = None

    def heard(self, message: Message) -> None:
        """Any of Sokuroll's own packets."""
        self._first.setdefault(message.path, mark(message))
        self._packets += 1
        if self._mismatch and len(self._first) > 1:
            self._players.flow.session.withdraw(self._mismatch)
            self._mismatch = None
        if self._packets == _SURELY_UNANSWERED:
            self._check_both_have_it()

    def time(self, message: Message) -> None:
        link, number = self._players.links[message.path], message.fields["sequence_id"]
        lost = link.lost
        if link.sequence(number):
            link.arrived(message, frames=0)
            _await(self._awaited[message.path], number, message.time)
        if link.lost > lost:
            self._players.note_loss(message)

    def time_ack(self, message: Message) -> None:
        path, number = message.path.reverse, message.fields["sequence_id"]
        link = self._players.links[path]
        if (sent := self._awaited[path].pop(number, None)) is not None:
            link.round_trip(message, message.time - sent)
        else:
            quality.count_as_delivered(link, number)

    def finish(self) -> None:
        if _FEWEST_UNANSWERED <= self._packets < _SURELY_UNANSWERED:
            self._check_both_have_it()

    def _check_both_have_it(self) -> None:
        (path, first), *others = self._first.items()
        has_pinged = bool(self._awaited[path])
        if has_pinged and not others and path.reverse.packets:
            with_it, without = map(self._players.who, (path.source, path.destination))
            text = f"{with_it} runs Sokuroll, but {without} sends none of its packets"
            self._mismatch = self._players.report(findings.SOKUROLL_MISMATCH, text, first)
