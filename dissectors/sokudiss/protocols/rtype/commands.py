"""The text dialect's reliable commands, which are resent until they are acknowledged."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from sokudiss.limits import MILLISECOND, forget_oldest, limit
from sokudiss.protocols.rtype import findings
from sokudiss.protocols.rtype.direction import Counted, Direction
from sokudiss.sessions.moment import Mark, Moment, mark
from sokudiss.text import duration

if TYPE_CHECKING:
    from sokudiss.protocols.rtype.client import Client

_MAX_COMMANDS = limit(
    64, "commands", "R-Type", "Commands tracked in one direction", "the oldest go"
)
_INTERVAL = 200 * MILLISECOND
_SERVER_RETRIES, _CLIENT_RETRIES = 5, 10


@dataclass
class _Command:
    first: Mark
    latest: Mark
    skipped: int
    """The direction's count of absent packets at the latest copy. A resend may be among them."""
    is_open: bool = True


class Commands(Counted):
    def __init__(self, client: Client, direction: Direction) -> None:
        super().__init__(client, direction.from_server, "command")
        self._direction = direction
        self._retries = _SERVER_RETRIES if self.from_server else _CLIENT_RETRIES
        self._recent: dict[int, _Command] = {}
        self._has_open = False
        self.restart()

    def restart(self) -> None:
        super().restart()
        self._recent.clear()
        if self.client.server_id is not None:
            self.highest = 0

    def sent(self, number: int, at: Moment) -> bool:
        """Return whether the command is new."""
        if command := self._recent.get(number):
            if command.is_open:
                self._resent(number, command, at)
            return False
        self._recent[number] = _Command(mark(at), mark(at), self._direction.skipped)
        self._has_open = True
        forget_oldest(self._recent, _MAX_COMMANDS)
        if self._direction.skipped:
            # This may be a resend that crossed the acknowledgement of a copy that was not seen.
            self._claim = None
        if self.highest is None or number > self.highest:
            self.advance(number, at)
        return True

    def acknowledged(self, number: int, at: Moment) -> None:
        super().acknowledged(number, at)
        if not self._has_open:
            return
        for sequence, command in self._recent.items():
            if not command.is_open:
                continue
            if sequence <= number:
                command.is_open = False
            elif at.time - command.latest.time > 3 * _INTERVAL and self._is_unbroken(command):
                self._mistimed(f"did not resend command {sequence}", command.latest, at)
                command.is_open = False
        self._has_open = any(command.is_open for command in self._recent.values())

    def _is_unbroken(self, command: _Command) -> bool:
        """Whether the sender has gone on since, with no packet absent."""
        direction = self._direction
        went_on = direction.last_time - command.latest.time > 2 * _INTERVAL
        return went_on and direction.skipped == command.skipped

    def _resent(self, number: int, command: _Command, at: Moment) -> None:
        interval, waited = at.time - command.latest.time, at.time - command.first.time
        if interval < _INTERVAL // 4 or self._is_unbroken(command):
            self._mistimed(
                f"resent command {number} after {duration(interval)}", command.latest, at
            )
        command.latest, command.skipped = mark(at), self._direction.skipped
        if waited > (self._retries - 0.5) * _INTERVAL:
            command.is_open = False
            text = (
                f"{self.sender} resent command {number} for {duration(waited)} with no "
                f"acknowledgement, so {self.receiver} counts as gone"
            )
            self.client.report(
                findings.COMMAND_UNACKNOWLEDGED, text, command.first, at, key=self.from_server
            )

    def _mistimed(self, what: str, *evidence: Moment) -> None:
        text = f"{self.sender} {what}; a resend is due every {duration(_INTERVAL)}"
        self.client.report(findings.RESEND_TIMING, text, *evidence, key=self.from_server)
