"""Loss in the release dialect, where a receiver lists what it lacks in its heartbeats."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sokudiss.limits import SECOND
from sokudiss.protocols.rtype import findings
from sokudiss.protocols.rtype.direction import Direction, remember
from sokudiss.sessions.moment import Mark, Moment, mark
from sokudiss.text import duration

if TYPE_CHECKING:
    from sokudiss.protocols.rtype.client import Client

_PATIENCE = SECOND


class ResendingDirection(Direction):
    """Only what the receiver asks for is lost, wherever the capture was taken."""

    loss_caveat = ""

    def __init__(self, client: Client, from_server: bool) -> None:
        super().__init__(client, from_server, "heartbeats")
        self.link.measures_loss = False
        self.round_trip = 0
        self._asked: dict[int, Mark] = {}
        self._awaited: dict[int, Mark] = {}
        """Asked for, and not yet seen in the capture."""
        self._is_asking = False
        self._newest: Moment | None = None
        self._before_pause: tuple[int, Mark] | None = None

    def restart(self) -> None:
        super().restart()
        self._asked.clear()
        self._awaited.clear()
        self._newest = self._before_pause = None

    def receive(self, at: Moment, number: int) -> int | None:
        if number in self._asked and self.highest is not None and number <= self.highest:
            return number if self._awaited.pop(number, None) else None
        return super().receive(at, number)

    def advance(self, number: int, at: Moment) -> None:
        newest = self._newest
        if newest and self.highest is not None and at.time - newest.time > _PATIENCE:
            self._before_pause = (self.highest, mark(newest))
        self._newest = at
        super().advance(number, at)

    def on_gap(self, number: int, at: Moment) -> None:
        pass

    def on_late(self) -> None:
        self.link.reordered += 1

    def acknowledged(self, number: int, at: Moment) -> None:
        super().acknowledged(number, at)
        gaps, newest = self.gaps, self._newest
        while gaps and (oldest := next(iter(gaps))) <= number:
            self.missed_by_capture(gaps.pop(oldest))
        if (
            newest
            and at.time - newest.time > _PATIENCE + self.round_trip
            and number + 1 == self.highest
            and not self._is_asking
        ):
            self._unnoticed(number + 1, newest, at)

    def asked_for(self, missing: list[int], at: Moment) -> None:
        self.link.measures_loss = True
        self._is_asking = bool(missing)
        for number in missing:
            if first := self._asked.get(number):
                if at.time - first.time > _PATIENCE + self.round_trip:
                    self._still_missing(number, first, at)
                continue
            remember(self._asked, number, mark(at))
            if is_gap := bool(self.gaps.pop(number, None)):
                remember(self._awaited, number, mark(at))
            self.lose(at, was_seen=not is_gap)
            if self._before_pause and self._before_pause[0] == number:
                self._unnoticed(*self._before_pause, at)

    def finish(self) -> None:
        # A receiver that lacked them would have asked by now.
        now = self.client.session.context.now
        for gap in self.gaps.values() if self.link.measures_loss else ():
            if now - gap.time > _PATIENCE:
                self.missed_by_capture(gap)
        super().finish()

    def _still_missing(self, number: int, first: Mark, at: Moment) -> None:
        text = (
            f"{self.receiver} was still asking {self.sender} for packet {number} after "
            f"{duration(at.time - first.time)}"
        )
        finding = self.client.report(
            findings.RESEND_MISSING, text, first, at, key=self.from_server, replace=True
        )
        finding.count = 1

    def _unnoticed(self, number: int, sent: Moment, at: Moment) -> None:
        text = (
            f"packet {number} from {self.sender} did not reach {self.receiver}, and nothing "
            f"revealed that for {duration(at.time - sent.time)}"
        )
        key = (self.from_server, number)
        self.client.report(findings.LOSS_UNNOTICED, text, sent, key=key, replace=True).count = 1
