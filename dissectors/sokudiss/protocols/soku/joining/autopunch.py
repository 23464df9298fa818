"""Autopunch, which asks a relay at which port a peer behind NAT can be reached."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

from sokudiss.dissection.message import Message, Severity
from sokudiss.limits import SECOND, limit
from sokudiss.protocols.soku import findings
from sokudiss.protocols.soku.joining.attempt import JoinAttempt
from sokudiss.protocols.soku.labels import TITLE
from sokudiss.sessions.context import Context
from sokudiss.sessions.findings import Finding
from sokudiss.sessions.moment import Mark, mark
from sokudiss.text import plural
from sokudiss.transport.addresses import Endpoint

if TYPE_CHECKING:
    from sokudiss.protocols.soku.flow import FlowObserver

_MAX_LOOKUPS = limit(256, "peers", TITLE, "Autopunch lookups followed", "the rest are only listed")
_TIMEOUT = 3 * SECOND
_FEWEST_LOOKUPS = 3


class _Lookup:
    def __init__(self, flow: FlowObserver, first: Message, peer: Endpoint) -> None:
        self.flow, self.asker, self.peer = flow, first.path.source, peer
        self.first = mark(first)
        self.count = 0
        self.answer: tuple[int, Mark] | None = None
        self.finding: Finding | None = None


class AutopunchTracker:
    def __init__(self, context: Context, attempts: Mapping[Endpoint, JoinAttempt]) -> None:
        """`attempts` holds each socket's latest."""
        self._context, self._attempts = context, attempts
        self._lookups: dict[tuple[Endpoint, Endpoint], _Lookup] = {}

    def lookup(self, flow: FlowObserver, message: Message) -> None:
        key = message.path.source, _peer(message)
        if key not in self._lookups and len(self._lookups) < _MAX_LOOKUPS:
            self._lookups[key] = _Lookup(flow, message, key[1])
            self._context.at(message.time + _TIMEOUT, partial(self._judge, self._lookups[key]))
        if key in self._lookups:
            self._lookups[key].count += 1

    def answer(self, flow: FlowObserver, message: Message) -> None:
        flow.mention(message)
        if lookup := self._lookups.get((message.path.destination, _peer(message))):
            lookup.answer = message.fields["nat_port"], mark(message)

    def finish(self) -> None:
        for lookup in self._lookups.values():
            self._judge(lookup)

    def _judge(self, lookup: _Lookup) -> None:
        session, asker, peer = lookup.flow.session, lookup.asker, lookup.peer
        attempt = self._attempts.get(asker)
        is_playing = any(asker in (b.down.source, b.down.destination) for b in session.peer_links)
        if is_playing or (attempt and attempt.is_answered):
            if lookup.finding:
                session.withdraw(lookup.finding)
            return
        heard_at = {
            path.source.port
            for first in session.paths.values()
            for path in (first, first.reverse)
            if path.packets and path.destination == asker and path.source.address == peer.address
        }
        evidence = [lookup.first]
        if lookup.answer and heard_at and not heard_at & {lookup.answer[0], peer.port}:
            text = (
                f"Autopunch announced port {lookup.answer[0]} for {peer}, but its packets come "
                f"from port {min(heard_at)}: its NAT picks a new port for each destination"
            )
            evidence.append(lookup.answer[1])
        elif not lookup.answer and not heard_at and lookup.count >= _FEWEST_LOOKUPS:
            text = (
                f"Autopunch's relay did not answer {plural(lookup.count, 'lookup')} for {peer}: "
                "that side is not hosting or not running Autopunch, or the relay is down"
            )
        else:
            return
        # HELLOs that go unanswered are the error. This only says why Autopunch did not help.
        severity: Severity = "note" if attempt and not attempt.is_reached else "error"
        report = partial(session.report, findings.AUTOPUNCH_FAILED, key=peer, severity=severity)
        lookup.finding = lookup.finding or report(text, *evidence)


def _peer(message: Message) -> Endpoint:
    return Endpoint(message.fields["peer_ip"], message.fields["peer_port"])
