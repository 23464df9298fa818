"""Gathering connections into one session for each server."""

from collections import deque

from sokudiss.dissection.message import Message
from sokudiss.dissection.protocol import Protocol
from sokudiss.limits import limit
from sokudiss.protocols.ogar import findings
from sokudiss.protocols.ogar.client import Client
from sokudiss.protocols.ogar.session import OgarSession
from sokudiss.sessions.analysis import Analysis, Observer
from sokudiss.sessions.context import Context
from sokudiss.transport.addresses import Endpoint
from sokudiss.transport.path import FlowEvent, FlowEventKind, Path
from sokudiss.transport.websocket import client_of

_MAX_FAILURES = limit(
    256, "connections", "OgarII", "Failed connections to servers not yet known", "the oldest go"
)


class OgarAnalysis(Analysis):
    def __init__(self, protocol: Protocol, context: Context) -> None:
        super().__init__(protocol, context)
        self._sessions: dict[Endpoint, OgarSession] = {}
        self._failures: deque[FlowEvent] = deque(maxlen=_MAX_FAILURES)

    def observer(self, first: Message) -> Observer:
        return _Connection(self)

    def admit(self, path: Path, first: Message) -> Client:
        if path.destination not in self._sessions:
            self._sessions[path.destination] = OgarSession(self.protocol, self.context, path, first)
        return self._sessions[path.destination].admit(path)

    def failed_connection(self, event: FlowEvent) -> None:
        """Port 443 is mostly HTTPS, so only a server that the capture shows to be OgarII counts."""
        if not self._report(event):
            self._failures.append(event)

    def finish(self) -> None:
        for event in self._failures:
            self._report(event)

    def _report(self, event: FlowEvent) -> bool:
        if session := self._sessions.get(event.path.destination):
            source = event.path.source.address
            how = "was refused" if event.kind is FlowEventKind.REFUSED else "got no answer"
            text = f"a connection from {source} {how}"
            session.report(findings.CONNECT_FAILED, text, event, key=source)
        return session is not None


class _Connection:
    """Bytes outside any frame do not show which side is the client, so it waits for some."""

    def __init__(self, analysis: OgarAnalysis) -> None:
        self._analysis = analysis
        self._client: Client | None = None

    def message(self, message: Message) -> None:
        if self._client is None:
            if message.name == "UNDECODED" and message.data == message.payload.data:
                return
            self._client = self._analysis.admit(client_of(message.payload), message)
        self._client.message(message)

    def event(self, event: FlowEvent) -> None:
        if self._client:
            self._client.event(event)
