"""A client's queries and its way in, which are alike in both dialects."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from sokudiss.dissection.message import Message, Severity
from sokudiss.limits import SECOND
from sokudiss.protocols.rtype import findings
from sokudiss.protocols.rtype.layers.common import VERSION_MISMATCH
from sokudiss.protocols.rtype.layers.connectionless import INFO_FIELDS, PROTOCOL_VERSION
from sokudiss.protocols.rtype.layers.operations import SLOTS
from sokudiss.sessions.findings import Finding
from sokudiss.sessions.moment import Mark, mark
from sokudiss.text import plural, quoted
from sokudiss.transport.addresses import is_broadcast
from sokudiss.transport.path import FlowEvent, FlowEventKind

if TYPE_CHECKING:
    from sokudiss.protocols.rtype.client import Client

_PATIENCE = 2 * SECOND
_LONGEST = {"hostname": 64, "mapname": 32, "player_name": 32}
_REPEAT = "it was already connected"
_REJECTIONS = {
    FlowEventKind.PORT_CLOSED: "nothing listens on that port, says ICMP",
    FlowEventKind.HOST_UNREACHABLE: "that address cannot be reached, says ICMP",
}


@dataclass
class _Request:
    name: str
    at: Mark
    cause: str = ""
    """Why no reply is to be expected, if the capture shows that."""
    finding: Finding | None = None


class Handshake:
    def __init__(self, client: Client) -> None:
        self.has_tried = False
        self._client = client
        self._session = client.session
        self._challenge: int | None = None
        self._version: int | None = None
        self._query: _Request | None = None
        self._connect: _Request | None = None
        self._setbacks: dict[Finding, None] = {}
        """Errors that become warnings if the client gets in after all."""
        self._accepted: Mark | None = None
        self._is_waiting = False

    def message(self, message: Message) -> None:
        name, fields = message.name, message.fields
        if message.path is self._client.from_server:
            self.server_answered()
        for key in fields.keys() & _LONGEST.keys() if self._session.dialect == "text" else ():
            size = len(fields[key].encode())
            self._client.check_range(
                message, f"the length of {key}", size, range(_LONGEST[key] + 1)
            )
        if name in ("INFO_RESPONSE", "STATUS_RESPONSE"):
            self._learn_about_server(message)
        elif message.is_damaged:
            return
        elif name in ("GETINFO", "GETSTATUS", "GETCHALLENGE"):
            self._ask(message)
        elif name == "CHALLENGE_RESPONSE":
            self._challenge = fields["challenge"]
        elif name == "CONNECT":
            self._try(message)
        elif name == "CONNECT_RESPONSE":
            self._accept(message)
        elif name == "DISCONNECT":
            self._refuse(message)
        elif name == "UNKNOWN_COMMAND":
            self._session.timeline.add(message, name, quoted(fields["command"]), key=name)

    def event(self, event: FlowEvent) -> None:
        is_to_server = event.path is not self._client.from_server
        if is_to_server and (cause := _REJECTIONS.get(event.kind)):
            for request in filter(None, (self._query, self._connect)):
                request.cause = cause
                self._give_up(request, event.time)

    def server_answered(self) -> None:
        self._withdraw(self._query)
        self._query = None

    def saw_game_data(self) -> None:
        """Game data flows, so the server let the client in, whatever the capture missed."""
        self.server_answered()
        if not self._client.has_joined:
            self._admit()

    def finish(self) -> None:
        now = self._session.context.now
        for request in filter(None, (self._query, self._connect)):
            self._give_up(request, now)
        if self._accepted and now - self._accepted.time > SECOND:
            self._expect_gamestate(self._accepted)

    def _wait(self, request: _Request) -> _Request:
        if not self._is_waiting:
            self._is_waiting = True
            self._session.context.at(request.at.time + _PATIENCE, self._expire)
        return request

    def _expire(self) -> None:
        self._is_waiting, now = False, self._session.context.now
        for request in filter(None, (self._query, self._connect)):
            if now - request.at.time < _PATIENCE:
                self._wait(request)
            else:
                self._give_up(request, now)

    def _ask(self, message: Message) -> None:
        client, cause = self._client, ""
        if message.name == "GETCHALLENGE":
            self.has_tried = True
            self._challenge = None
            client.user_id = message.fields.get("user_id")
        else:
            text = f"from {client.from_server.destination}"
            self._session.timeline.add(message, message.name, text, key=(message.name, client))
            if self._session.dialect == "release":
                cause = "the release ignores it"
        # Replies to a broadcast come from other addresses, so on other flows.
        if not self._query and not is_broadcast(self._session.server.address):
            self._query = self._wait(_Request(message.name, mark(message), cause))

    def _learn_about_server(self, message: Message) -> None:
        fields = message.fields
        self._session.info |= {f.name: fields[f.name] for f in INFO_FIELDS if f.name in fields}
        if "maxplayers" in fields:
            self._client.check_range(
                message, "maxplayers", fields["maxplayers"], range(2, SLOTS + 1)
            )

    def _try(self, message: Message) -> None:
        client, fields = self._client, message.fields
        self.has_tried = True
        self.server_answered()  # or the client would have no challenge to repeat
        self._version = fields.get("protocol_version")
        if self._connect and self._connect.cause:
            self._give_up(self._connect, message.time)
            self._connect = None
        cause = ""
        if self._version not in (None, self._session.info.get("protocol", PROTOCOL_VERSION)):
            cause = "it asked for another protocol version than the server's"
        elif self._challenge not in (None, fields["challenge"]):
            cause = "its challenge is not the one that it was last given"
        elif client.is_present:
            cause = _REPEAT
        elif self._session.is_full:
            cause = f"the server was full, with {plural(len(self._session.slots), 'player')}"
        if not client.is_present:
            client.name = fields["player_name"]
        self._connect = self._connect or self._wait(_Request(message.name, mark(message), cause))

    def _accept(self, message: Message) -> None:
        client, session, fields = self._client, self._session, message.fields
        is_repeat = (client.id, client.server_id) == (fields["client_id"], fields["server_id"])
        if is_repeat and client.is_present:
            self._connect = None
            return
        if session.server_id not in (None, fields["server_id"]):
            session.timeline.add(message, "Restart", "the server has a new id")
            session.slots.clear()
        client.server_id = session.server_id = fields["server_id"]
        client.take_slot(fields["client_id"])
        session.timeline.add(message, "Joins", client.label)
        self._admit()
        if client.game:
            client.game.restart()
        if session.dialect == "text":
            client.check_range(message, "the client id", fields["client_id"], range(SLOTS))
            self._accepted = mark(message)

    def _admit(self) -> None:
        self._withdraw(self._connect)
        self._connect = None
        self._client.has_joined, self._client.departure = True, ""
        for finding in self._setbacks:
            if finding.severity == "error":
                finding.severity = "warning"
                finding.text += "; it got in later"
        self._setbacks.clear()

    def _refuse(self, message: Message) -> None:
        client, reason = self._client, message.fields["reason"]
        request, self._connect = self._connect, None
        self._withdraw(request)
        if client.is_present and not request:
            client.drop(message, reason)
            return
        evidence = [request.at, mark(message)] if request else [mark(message)]
        self._session.timeline.add(message, "Refused", f"{client.label}: {quoted(reason)}")
        if reason == VERSION_MISMATCH:
            asked = "its protocol version" if self._version is None else f"version {self._version}"
            text = f"{client.label} was refused: the server does not speak {asked}"
            self._setbacks[client.report(findings.PROTOCOL_MISMATCH, text, *evidence)] = None
        else:
            text = f"{client.label} was refused: {quoted(reason)}"
            client.report(findings.DISCONNECTED, text, *evidence, key=reason)

    def _give_up(self, request: _Request, now: int) -> None:
        if request.finding:
            return
        client, waited, cause = self._client, now - request.at.time, request.cause
        severity: Severity = "note" if cause == _REPEAT else "error"
        if not cause:
            cause = "the server is down, a firewall is in the way, or a packet was lost"
            if request is self._connect:
                cause = "a packet was lost, or the server is full or has stopped"
            if waited < _PATIENCE:
                severity, cause = "warning", f"{cause}; or the capture was stopped too soon"
        kind = findings.CONNECT_UNANSWERED
        if request is self._query:
            kind = findings.SERVER_UNREACHABLE
        text = f"{request.name} from {client.label} got no reply: {cause}"
        request.finding = client.report(
            kind, text, request.at, key=request.cause, severity=severity
        )
        if request is self._connect:
            key = (client, request.cause)
            self._session.timeline.add(request.at, "No reply", f"to {client.label}", key=key)
            if severity == "error":
                self._setbacks[request.finding] = None

    def _withdraw(self, request: _Request | None) -> None:
        if request and request.finding and not request.cause:
            self._session.withdraw(request.finding)

    def _expect_gamestate(self, accepted: Mark) -> None:
        if not (self._client.game and self._client.game.down.link.received):
            text = "the server lets clients in, but sends them no gamestate"
            self._session.report(findings.NO_GAMESTATE, text, accepted)
