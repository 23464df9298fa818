"""One direction of a client's link: its sequence numbers, and what they say of loss."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sokudiss.dissection.message import Severity
from sokudiss.limits import MILLISECOND, forget_oldest, limit
from sokudiss.protocols.rtype import findings
from sokudiss.sessions.findings import Finding
from sokudiss.sessions.link import Lag, Link
from sokudiss.sessions.moment import Mark, Moment, mark
from sokudiss.text import plural

if TYPE_CHECKING:
    from sokudiss.protocols.rtype.client import Client

WINDOW = limit(
    512, "packets", "R-Type", "Sequence numbers remembered as missing", "a longer jump is a restart"
)
_HALF = 1 << 31
_GRADE_EVERY, _FEWEST_TO_GRADE = 256, 30
_GRADES: list[tuple[float, str, Severity]] = [
    (0.2, "high", "error"),
    (0.1, "medium", "warning"),
    (0, "low", "note"),
]
# Two interfaces of one capture may disagree by this much on what came first.
_CLOCK_SLACK = 5 * MILLISECOND


def remember(recent: dict[int, Mark], number: int, at: Mark) -> None:
    recent[number] = at
    forget_oldest(recent, WINDOW)


class Counted:
    """The highest number sent, against which the peer's acknowledgements are held."""

    def __init__(self, client: Client, from_server: bool, noun: str) -> None:
        self.client = client
        self.from_server = from_server
        self.highest: int | None = None
        self._noun = noun
        self._claim: tuple[int, Mark] | None = None

    @property
    def sender(self) -> str:
        return "the server" if self.from_server else self.client.label

    @property
    def receiver(self) -> str:
        return self.client.label if self.from_server else "the server"

    def restart(self) -> None:
        self.highest = self._claim = None

    def unwrap(self, number: int) -> int:
        """The number nearest to the highest that has these low 32 bits."""
        if self.highest is None:
            return number
        return self.highest + (number - self.highest + _HALF) % (2 * _HALF) - _HALF

    def acknowledged(self, number: int, at: Moment) -> None:
        """The capture may have missed what this is for, so it counts once that is seen later."""
        highest = self.highest
        if highest is not None and number > highest and not self._claim:
            self._claim = (number, mark(at))

    def advance(self, number: int, at: Moment) -> None:
        self.highest = number
        if self._claim:
            (claimed, claimed_at), self._claim = self._claim, None
            if self.unwrap(claimed) >= number and at.time - claimed_at.time > _CLOCK_SLACK:
                text = f"{self.receiver} acknowledged {self._noun} {claimed} before it was sent"
                key = (self.from_server, self._noun)
                self.client.report(findings.ACK_AHEAD, text, claimed_at, at, key=key)


class Direction(Counted):
    """As it stands, every gap counts as loss until the packet turns up."""

    loss_caveat = " or not captured"

    def __init__(self, client: Client, from_server: bool, rate_unit: str) -> None:
        super().__init__(client, from_server, "packet")
        self.link = Link("", "", 500 * MILLISECOND, rate_unit, self._lagged)
        self.gaps: dict[int, Mark] = {}
        self.skipped = 0
        """How many numbers were passed over, ever."""
        self.uncaptured = 0
        self.last_time = 0
        self._delivered: dict[int, Mark] = {}
        self._loss_seen: list[Mark] = []
        self._loss: Finding | None = None
        client.session.links.append(self.link)

    def restart(self) -> None:
        super().restart()
        self.gaps.clear()
        self._delivered.clear()
        self.link.rest()

    def receive(self, at: Moment, number: int) -> int | None:
        """Return the number unwrapped, or None if the packet was seen before."""
        highest = self.highest
        if highest is None or number == highest + 1:
            self.advance(number, at)
        elif abs((number := self.unwrap(number)) - highest) > WINDOW:
            self.restart()
            self.advance(number := number % (2 * _HALF), at)
        elif number > highest:
            for absent in range(highest + 1, number):
                remember(self.gaps, absent, mark(at))
                self.on_gap(absent, at)
            self.skipped += number - highest - 1
            self.advance(number, at)
        elif self.gaps.pop(number, None):
            self.on_late()
        else:
            self.on_repeat(number, at)
            return None
        self.last_time = at.time
        self.link.arrived(at, frames=0)
        if not self.link.received % _GRADE_EVERY:
            self.grade()
        return number

    def delivered(self, number: int, at: Moment) -> None:
        """The receiver names this packet, so it got it, even if the capture did not."""
        if gap := self.gaps.pop(number, None):
            self.link.lost -= 1
            self.missed_by_capture(gap)
        elif self.highest is not None and number > self.highest:
            self.acknowledged(number, at)
            remember(self._delivered, number, mark(at))

    def on_gap(self, number: int, at: Moment) -> None:
        if self._delivered.pop(number, None) or self.last_time < self.client.blackout_end:
            self.missed_by_capture(at)
        else:
            self.lose(at)

    def on_late(self) -> None:
        self.link.lost -= 1
        self.link.reordered += 1

    def on_repeat(self, number: int, at: Moment) -> None:
        text = f"packets from {self.sender} to {self.receiver} came twice"
        self.client.report(findings.DUPLICATES, text, at, key=self.from_server)

    def lose(self, at: Moment, was_seen: bool = False) -> None:
        """`was_seen`: it passed the capture and was lost further on."""
        self.link.lost += 1
        self.link.received -= was_seen and self.link.received > 0
        if len(self._loss_seen) < _FEWEST_TO_GRADE:
            self._loss_seen.append(mark(at))

    def missed_by_capture(self, at: Moment) -> None:
        self.uncaptured += 1
        self.link.received += 1
        text = f"the capture lacks packets that {self.receiver} got from {self.sender}"
        self.client.report(findings.CAPTURE_GAP, text, at, key=self.from_server)

    def grade(self) -> None:
        """Bring the finding on loss up to date with the whole link so far."""
        link = self.link
        if not link.loss:
            if self._loss:
                self.client.session.withdraw(self._loss)
            self._loss = None
            return
        total = link.lost + link.received
        text = f"{link.lost:,} of {plural(total, 'packet')} from {self.sender} to {self.receiver} "
        text += f"{'was' if link.lost == 1 else 'were'} lost{self.loss_caveat}"
        severity: Severity = "note"
        if total >= _FEWEST_TO_GRADE:
            _, grade, severity = next(row for row in _GRADES if link.loss > row[0])
            text += f" ({link.loss:.1%}, graded {grade})"
        self._loss = self.client.report(
            findings.PACKET_LOSS,
            text,
            *self._loss_seen,
            key=self.from_server,
            severity=severity,
            replace=True,
        )
        self._loss.severity, self._loss.count = severity, 1

    def finish(self) -> None:
        self.link.sender = self.sender.removeprefix("the ")
        self.link.receiver = self.receiver.removeprefix("the ")
        self.grade()

    def _lagged(self, link: Link, lag: Lag) -> None:
        text = f"the round trip of {self.client.label} {lag}"
        self.client.report(findings.LAG, text, lag.start, lag.end)
