"""Hole punching, by which a redirected spectator tries to reach the node it was sent to."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sokudiss.dissection.message import Message
from sokudiss.layout import Values
from sokudiss.limits import MILLISECOND, SECOND, forget_oldest, limit
from sokudiss.protocols.soku import findings
from sokudiss.protocols.soku.labels import TITLE
from sokudiss.sessions.findings import Finding
from sokudiss.sessions.moment import mark
from sokudiss.text import duration
from sokudiss.transport.addresses import Endpoint, reach

if TYPE_CHECKING:
    from sokudiss.protocols.soku.flow import FlowObserver

_MAX_PUNCHES = limit(1000, "punches", TITLE, "Hole punches followed", "the oldest are forgotten")
# The game retries every 129 ms, and a punch that works takes one round trip or two.
_PAUSE, _TIMEOUT = 600 * MILLISECOND, 2 * SECOND
_FEWEST_HELLOS = 3
_WIDTH = {"special": 0, "loopback": 0, "private": 1, "public": 2}


def endpoint(address: Values) -> Endpoint:
    return Endpoint(address["address"], address["port"])


class HolePunch:
    def __init__(
        self, flow: FlowObserver, first: Message, joiner: Endpoint, target: Endpoint, via: Endpoint
    ) -> None:
        self.flow, self.joiner, self.target, self.via = flow, joiner, target, via
        self.first = self.last = mark(first)
        self.requests = self.hellos = 0
        self.has_succeeded = False
        self._finding: Finding | None = None

    def retried(self, message: Message) -> None:
        self.last = mark(message)
        if self.last.time - self.first.time >= _TIMEOUT:
            self.fail()

    def succeed(self) -> None:
        self.has_succeeded = True
        if self._finding:
            self.flow.session.withdraw(self._finding)

    def fail(self) -> None:
        if self.has_succeeded:
            return
        text = (
            f"{self.via} sent {self.joiner} on to {self.target}, and it could not get through in "
            f"{duration(self.last.time - self.first.time)} of hole punching"
        )
        if self._finding:
            self._finding.text = text
        else:
            report, key = self.flow.session.report, (self.joiner.address, self.target.address)
            self._finding = report(findings.PUNCH_FAILED, text, self.first, self.last, key=key)


class HolePunchTracker:
    """Keyed by the two machines, since the ports are what a punch keeps changing."""

    def __init__(self) -> None:
        self._punches: dict[tuple[str, str], HolePunch] = {}

    def redirected(self, flow: FlowObserver, message: Message) -> None:
        via, joiner = message.path.source, message.path.destination
        target = endpoint(message.fields["target_address"])
        self._begin(HolePunch(flow, message, joiner, target, via))
        kind = reach(target.address)
        if _WIDTH[kind] < max(_WIDTH[reach(end.address)] for end in (via, joiner)):
            text = f"{via} sent {joiner} on to {target}, a {kind} address that it cannot reach"
            flow.session.report(findings.USELESS_REDIRECT, text, message, key=target)

    def requested(self, flow: FlowObserver, message: Message) -> None:
        path, target = message.path, endpoint(message.fields["target_address"])
        punch = self._retried(
            HolePunch(flow, message, path.source, target, path.destination), message
        )
        punch.requests += punch.flow is flow

    def relayed(self, flow: FlowObserver, message: Message) -> None:
        path, joiner = message.path, endpoint(message.fields["address"])
        self._retried(HolePunch(flow, message, joiner, path.destination, path.source), message)

    def tried(self, message: Message) -> HolePunch | None:
        """The punch that a direct HELLO belongs to, if any."""
        punch = self._under_way(message.path.source, message.path.destination, message)
        if punch is None or punch.target != message.path.destination:
            return None
        punch.hellos += 1
        punch.retried(message)
        return punch

    def joined(self, message: Message) -> None:
        path = message.path
        punch = self._under_way(path.source, path.destination, message)
        if punch and path.destination != punch.via:
            punch.succeed()

    def finish(self) -> None:
        for punch in self._punches.values():
            if punch.hellos >= _FEWEST_HELLOS:
                punch.fail()

    def _under_way(self, joiner: Endpoint, target: Endpoint, message: Message) -> HolePunch | None:
        punch = self._punches.get((joiner.address, target.address))
        is_first_try = punch is not None and punch.last == punch.first
        pause = _TIMEOUT if is_first_try else _PAUSE
        return punch if punch and message.time - punch.last.time < pause else None

    def _retried(self, new: HolePunch, message: Message) -> HolePunch:
        punch = self._under_way(new.joiner, new.target, message) or self._begin(new)
        punch.retried(message)
        return punch

    def _begin(self, punch: HolePunch) -> HolePunch:
        forget_oldest(self._punches, _MAX_PUNCHES - 1)
        self._punches[punch.joiner.address, punch.target.address] = punch
        return punch
