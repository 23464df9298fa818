"""Why a connection ended."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sokudiss.dissection.message import Message
from sokudiss.protocols.ogar import findings
from sokudiss.protocols.ogar.labels import CloseCause, close_cause
from sokudiss.protocols.ogar.layers.websocket import Close
from sokudiss.transport.path import FlowEvent, FlowEventKind

if TYPE_CHECKING:
    from sokudiss.protocols.ogar.client import Client

_NORMAL = 1000
_FINDINGS = {
    CloseCause.VERSION: (findings.VERSION_REFUSED, "turned away"),
    CloseCause.MESSAGE: (findings.MESSAGE_REFUSED, "dropped"),
    CloseCause.IDLE: (findings.IDLE_TIMEOUT, "timed out"),
    CloseCause.BANNED: (findings.BANNED, "banned"),
    CloseCause.KICKED: (findings.KICKED, "disconnected"),
    CloseCause.FULL: (findings.SERVER_FULL, "had no room for"),
}


def closed_by_server(client: Client, close: Message) -> None:
    cause = close_cause(close.fields.get("reason", ""))
    if cause is None and close.fields.get("code", _NORMAL) == _NORMAL:
        return
    kind, verb = _FINDINGS[cause or CloseCause.KICKED]
    text, evidence = f"the server {verb} {client}", []
    if cause is CloseCause.VERSION and client.greeting:
        text += f", who spoke {client.greeting}"
    elif cause is CloseCause.MESSAGE and client.offence:
        offence = client.offence
        text, evidence = f"{text} after {offence.what}", [offence.at]
        kind = kind._replace(advice=offence.advice)
    text += f": {Close.line(close.fields)}"
    client.session.report(kind, text, *evidence, close, key=(client.address.address, cause))


def refused(client: Client, refusal: Message) -> None:
    status = refusal.fields.get("status", "")[:3]
    text = f"{client} was refused with HTTP status {status}"
    client.session.report(findings.UPGRADE_REFUSED, text, refusal, key=client.address.address)


def lost(client: Client, event: FlowEvent, by_client: bool) -> None:
    how = "reset" if event.kind is FlowEventKind.RESET else "ended"
    side = "client" if by_client else "server"
    text = f"the connection of {client} was {how} from the {side}'s side without a goodbye"
    client.session.report(
        findings.CONNECTION_LOST,
        text,
        event,
        key=by_client,
        severity="note" if by_client else "warning",
    )
