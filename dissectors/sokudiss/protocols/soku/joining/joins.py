"""Following each attempt to join, across flows, and saying why one failed."""

from __future__ import annotations

from collections import Counter
from functools import partial
from typing import TYPE_CHECKING

from sokudiss.dissection.message import Message, Severity
from sokudiss.limits import MILLISECOND, SECOND
from sokudiss.protocols.soku import findings, labels
from sokudiss.protocols.soku.joining.attempt import JoinAttempt
from sokudiss.protocols.soku.joining.autopunch import AutopunchTracker
from sokudiss.protocols.soku.joining.punches import HolePunchTracker, endpoint
from sokudiss.protocols.soku.layers import joining
from sokudiss.sessions.context import Context
from sokudiss.sessions.findings import Finding, FindingType
from sokudiss.sessions.moment import Moment, mark
from sokudiss.text import plural
from sokudiss.transport.addresses import Endpoint
from sokudiss.transport.path import FlowEvent, FlowEventKind, Path

if TYPE_CHECKING:
    from sokudiss.protocols.soku.flow import FlowObserver
    from sokudiss.protocols.soku.links.spectator import SpectatorLink

_TIMEOUT, _SHORTEST_WAIT = 3 * SECOND, SECOND
_SAME_BURST = 500 * MILLISECOND
_NEW_ATTEMPT_AFTER = 5 * SECOND
_BURST, _FEWEST_REQUESTS = 5, 3
_RELAY_PINGS = 3


class JoinTracker:
    """Its tables are keyed by flows and their endpoints, so the limit on flows bounds them."""

    def __init__(self, context: Context) -> None:
        self.orphans: dict[Endpoint, SpectatorLink] = {}
        """Spectators whose link has ended."""
        self._context = context
        self._attempts: dict[Path, JoinAttempt] = {}
        self._by_machine: dict[tuple[str, Endpoint], JoinAttempt] = {}
        self._by_socket: dict[Endpoint, JoinAttempt] = {}
        self._pings: Counter[Endpoint] = Counter()
        self._last_heard: dict[str, int] = {}
        self._punches = HolePunchTracker()
        self._autopunch = AutopunchTracker(context, self._by_socket)
        self._handlers = {
            "HELLO": self._hello,
            "IPV6MAP_HELLO": self._hello,
            "OLLEH": self._olleh,
            "PUNCH": self._punches.relayed,
            "INIT_REQUEST": self._request,
            "INIT_SUCCESS": self._answer,
            "INIT_ERROR": self._answer,
            "REDIRECT": self._redirect,
            "IPV6MAP_REDIRECT": self._redirect,
            "AUTOPUNCH_LOOKUP": self._autopunch.lookup,
            "AUTOPUNCH_ANSWER": self._autopunch.answer,
        }

    def message(self, flow: FlowObserver, message: Message) -> None:
        self._last_heard[message.path.source.address] = message.time
        if handler := self._handlers.get(message.name):
            handler(flow, message)

    def rejected(self, event: FlowEvent) -> None:
        if (attempt := self._attempts.get(event.path)) and attempt.path is event.path:
            attempt.rejection = attempt.rejection or event

    def in_session(self, path: Path, message: Message) -> None:
        """The sender on `path` is behaving as one that has joined."""
        attempt = self._attempts.get(path)
        if attempt is None or (attempt.is_answered and not attempt.is_turned_away):
            return
        if attempt.answer and attempt.is_turned_away:
            text = f"{path.source} is in a game with {path.destination}, which had turned it away"
            report = attempt.flow.session.report
            report(findings.HANDSHAKE_ORDER, text, attempt.answer, message, key=path)
            del self._attempts[path]
        else:
            self._mark_answered(attempt)

    def damaged_answer(self, message: Message) -> None:
        if attempt := self._attempts.get(message.path.reverse):
            self._mark_answered(attempt)

    def is_keepalive(self, attempt: JoinAttempt) -> bool:
        """A relay pings every port that ever used it, and most of them are closed by now."""
        is_relay = self._pings[attempt.path.source] >= _RELAY_PINGS
        return attempt.is_ping and not attempt.requests and is_relay

    def finish(self) -> None:
        for attempt in self._attempts.values():
            self._judge(attempt)
        self._punches.finish()
        self._autopunch.finish()

    def _attempt(self, flow: FlowObserver, message: Message) -> JoinAttempt:
        path, time = message.path, message.time
        attempt = self._attempts.get(path)
        pause = _SAME_BURST if attempt and attempt.is_answered else _NEW_ATTEMPT_AFTER
        if attempt is None or time - attempt.last.time > pause:
            if attempt:
                self._judge(attempt)
            self._attempts[path] = attempt = JoinAttempt(flow, message)
            flow.session.note_attempt(attempt)
            other = self._by_machine.get((path.source.address, path.destination))
            if other and other.path is not path and time - other.last.time < _SAME_BURST:
                attempt.main = other
            else:
                attempt.earlier_failure = (
                    (other.finding or other.earlier_failure) if other else None
                )
                self._by_machine[path.source.address, path.destination] = attempt
            self._by_socket[path.source] = attempt
            self._context.at(time + _TIMEOUT, partial(self._judge, attempt))
            if orphan := self.orphans.pop(path.source, None):
                orphan.rejoins(message)
        attempt.last = mark(message)
        return attempt

    def _hello(self, flow: FlowObserver, message: Message) -> None:
        fields = message.fields
        if fields["peer_address"] != fields["target_address"]:
            self._punches.requested(flow, message)
            return
        is_new_flow = message.path not in self._attempts
        dialled = endpoint(fields["peer_address"])
        if is_new_flow:
            self._follow_port_change(message, dialled)
        attempt = self._attempt(flow, message)
        attempt.dialled = dialled
        attempt.hellos += 1
        if attempt.main:
            attempt.main.extra_hellos += 1
        attempt.is_ping = fields["port_hint"] == labels.PING_HINT
        if attempt.is_ping and is_new_flow:
            self._pings[message.path.source] += 1
        attempt.punch = self._punches.tried(message) or attempt.punch

    def _follow_port_change(self, hello: Message, dialled: Endpoint) -> None:
        """Autopunch sends to the host's own port until it learns the NAT's. It is one attempt."""
        path, attempt = hello.path, self._by_socket.get(hello.path.source)
        if (
            attempt
            and not attempt.requests
            and attempt.dialled == dialled
            and attempt.path.destination.address == path.destination.address
            and hello.time - attempt.last.time < _NEW_ATTEMPT_AFTER
        ):
            attempt.path, attempt.rejection = path, None
            self._attempts[path] = attempt
            self._by_machine[path.source.address, path.destination] = attempt.main or attempt

    def _olleh(self, flow: FlowObserver, message: Message) -> None:
        path = message.path
        if attempt := self._attempts.get(path.reverse):
            if attempt.is_ping:
                self._pings[path.destination] = _RELAY_PINGS
            self._mark_reached(attempt)
        elif (
            (attempt := self._by_socket.get(path.destination))
            and not (attempt.is_reached or attempt.punch or attempt.is_ping)
            and message.time - attempt.last.time < _NEW_ATTEMPT_AFTER
        ):
            self._mark_reached(attempt)
            if (greeted := attempt.path.destination).address != path.source.address:
                text = f"{path.destination} sent HELLO to {greeted}, but {path.source} answered"
                key = path.source
                flow.session.report(findings.WRONG_HOST, text, attempt.first, message, key=key)

    def _request(self, flow: FlowObserver, message: Message) -> None:
        attempt = self._attempt(flow, message)
        self._mark_reached(attempt)
        self._punches.joined(message)
        if attempt.main and not attempt.requests:
            attempt.main.extra_hellos -= attempt.hellos
        attempt.requests += 1
        attempt.request = message.fields
        if attempt.first_request is None:
            attempt.first_request = mark(message)
            self._context.at(message.time + _TIMEOUT, partial(self._judge, attempt))

    def _answer(self, flow: FlowObserver, message: Message) -> None:
        attempt, fields = self._attempts.get(message.path.reverse), message.fields
        if attempt is None:
            flow.mention(message)
            return
        if attempt.answer and attempt.answer.name == message.name and not fields.get("data_size"):
            return
        attempt.answer = message
        self._mark_answered(attempt)
        joiner, node = attempt.path.source, attempt.path.destination
        report = partial(flow.session.report, key=(joiner.address, node))
        if message.layout is joining.InitSuccess and not fields["data_size"]:
            if attempt.requests:
                text = (
                    f"the INIT_SUCCESS with the profile names was lost, so {joiner} shows blank "
                    "names, unless it was only the capture that lost it"
                )
                attempt.finding = report(findings.BLANK_NAMES, text, message)
        elif "reason" in fields and attempt.asks_to_spectate:
            if fields["reason"] == labels.SPECTATING_OFF:
                report(findings.SPECTATING_OFF, f"{node} does not let {joiner} spectate", message)
            elif fields["reason"] == labels.WRONG_MOMENT:
                text = f"{joiner} asked to spectate before anyone had joined {node}"
                report(findings.NOTHING_TO_WATCH, text, message)

    def _redirect(self, flow: FlowObserver, message: Message) -> None:
        self._answer(flow, message)
        self._punches.redirected(flow, message)

    def _mark_reached(self, attempt: JoinAttempt) -> None:
        for reached in filter(None, (attempt, attempt.main)):
            if not reached.is_reached:
                reached.is_reached = True
                self._withdraw(reached)
                self._soften(reached.earlier_failure)
                if reached.punch:
                    reached.punch.succeed()

    def _mark_answered(self, attempt: JoinAttempt) -> None:
        self._mark_reached(attempt)
        attempt.is_answered = True
        self._withdraw(attempt)

    def _soften(self, failure: Finding | None) -> None:
        if failure and failure.id == findings.HOST_UNREACHABLE.id and failure.severity == "error":
            failure.severity = "warning"
            failure.text += "; a later try got through"

    def _withdraw(self, attempt: JoinAttempt) -> None:
        if attempt.finding:
            attempt.flow.session.withdraw(attempt.finding)
            attempt.finding = None

    def _judge(self, attempt: JoinAttempt) -> None:
        if attempt.is_answered or attempt.is_second_socket:
            return
        if first := attempt.first_request:
            waited = self._context.now - first.time
            # The game asks until it is answered. If it asked once and is still heard from, it was.
            moved_on = (
                attempt.requests == 1
                and self._last_heard.get(attempt.path.source.address, 0) > attempt.last.time
            )
            if attempt.requests >= _FEWEST_REQUESTS or (waited >= _SHORTEST_WAIT and not moved_on):
                self._init_unanswered(attempt)
        elif not (attempt.is_reached or attempt.punch or self.is_keepalive(attempt)):
            self._unreachable(attempt)

    def _init_unanswered(self, attempt: JoinAttempt) -> None:
        path = attempt.path
        text = (
            f"{path.destination} did not answer {plural(attempt.requests, 'request')} to "
            f"{attempt.purpose} from {path.source}, whose game is "
            f"{labels.build_name(attempt.request['game_id'])}. It ignores a build that differs "
            "from its own; a relay with no game behind it looks the same"
        )
        self._raise(attempt, findings.INIT_UNANSWERED, text, attempt.last, "error")

    def _unreachable(self, attempt: JoinAttempt) -> None:
        path, rejection, session = attempt.path, attempt.rejection, attempt.flow.session
        hellos = attempt.hellos + attempt.extra_hellos
        has_waited = self._context.now - attempt.first.time >= _SHORTEST_WAIT
        is_sure = has_waited or rejection is not None
        if not is_sure and session.peer_links:
            return
        if rejection and rejection.kind is FlowEventKind.PORT_CLOSED:
            cause = "ICMP says that nothing listens on that port"
        elif rejection:
            cause = "ICMP says that the address cannot be reached"
        elif has_waited or hellos >= _BURST:
            cause = "it is not hosting, or a firewall or NAT drops the packets"
        else:
            cause = "the capture ends soon after, so an answer may yet have come"
        text = f"{path.destination} did not answer {plural(hellos, 'HELLO')} from {path.source}"
        severity: Severity = "error" if is_sure or hellos >= _BURST else "warning"
        last = rejection or attempt.last
        self._raise(attempt, findings.HOST_UNREACHABLE, f"{text}; {cause}", last, severity)

    def _raise(
        self, attempt: JoinAttempt, kind: FindingType, text: str, last: Moment, severity: Severity
    ) -> None:
        """An attempt is judged again at its end, when its counts are final."""
        if attempt.finding:
            if attempt.finding.severity == severity:
                attempt.finding.text = text
            return
        path, first = attempt.path, attempt.first_request or attempt.first
        key = path.source.address, path.destination
        report = attempt.flow.session.report
        attempt.finding = report(kind, text, first, last, key=key, severity=severity)
