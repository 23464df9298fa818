"""Sorting flows by their server. All clients of one server form one session."""

from sokudiss.dissection.message import Message
from sokudiss.dissection.protocol import Protocol
from sokudiss.limits import limit
from sokudiss.protocols.rtype.client import Client
from sokudiss.protocols.rtype.detection import is_likely_from_server
from sokudiss.protocols.rtype.layers import events, release
from sokudiss.protocols.rtype.session import RTypeSession
from sokudiss.sessions.analysis import Analysis, Observer
from sokudiss.sessions.context import Context
from sokudiss.transport.addresses import Endpoint
from sokudiss.transport.path import FlowEvent, Path

_MAX_HELD = limit(
    8, "messages", "R-Type", "Held until a flow shows which end is the server", "the ports decide"
)


class RTypeAnalysis(Analysis):
    def __init__(self, protocol: Protocol, context: Context) -> None:
        super().__init__(protocol, context)
        self._sessions: dict[Endpoint, RTypeSession] = {}
        self._undecided: list[_Undecided] = []

    def observer(self, first: Message) -> Observer:
        if first.layout is release.Wakeup and first.path.source.port == first.path.destination.port:
            return _Wakeups(self._sessions)
        if from_server := self.server_side(first):
            return self.admit(from_server, first)
        self._undecided.append(_Undecided(self))
        return self._undecided[-1]

    def finish(self) -> None:
        for flow in self._undecided:
            flow.guess()

    def server_side(self, message: Message) -> Path | None:
        """The direction of the message's flow that comes from the server, if that can be told."""
        path = message.path
        for side in (path, path.reverse):
            if side.source in self._sessions:
                return side
        from_server = getattr(message.layout, "from_server", None)
        if message.fields.get("event") in events.BY_NAME:
            from_server = message.fields["event"] in events.FROM_SERVER
        if from_server is None:
            return None
        return path if from_server else path.reverse

    def admit(self, from_server: Path, first: Message) -> Client:
        server = from_server.source
        if server not in self._sessions:
            self._sessions[server] = RTypeSession(
                self.protocol, self.context, from_server.reverse, first
            )
        return self._sessions[server].admit(from_server)


class _Undecided:
    """A flow that began with messages that either side may send."""

    def __init__(self, analysis: RTypeAnalysis) -> None:
        self._analysis = analysis
        self._held: list[Message] = []
        self._client: Client | None = None

    def message(self, message: Message) -> None:
        if self._client:
            self._client.message(message)
            return
        from_server = message.path if self._is_echo(message) else None
        self._held.append(message)
        if from_server := from_server or self._analysis.server_side(message):
            self._settle(from_server)
        elif len(self._held) >= _MAX_HELD:
            self.guess()

    def event(self, event: FlowEvent) -> None:
        if self._client:
            self._client.event(event)

    def guess(self) -> None:
        if self._held:
            path = self._held[0].path
            self._settle(path if is_likely_from_server(path) else path.reverse)

    def _is_echo(self, message: Message) -> bool:
        return "timestamp" in message.fields and any(
            earlier.path is not message.path
            and earlier.fields.get("timestamp") == message.fields["timestamp"]
            for earlier in self._held
        )

    def _settle(self, from_server: Path) -> None:
        held, self._held = self._held, []
        self._client = self._analysis.admit(from_server, held[0])
        for message in held:
            self._client.message(message)


class _Wakeups:
    """A program's flow to itself."""

    def __init__(self, sessions: dict[Endpoint, RTypeSession]) -> None:
        self._sessions = sessions

    def message(self, message: Message) -> None:
        if session := self._sessions.get(message.path.source):
            session.include(message.path)
            session.counts[message.name] += 1
            session.timeline.add(message, message.name, "the server shuts down", key=message.name)

    def event(self, event: FlowEvent) -> None:
        pass
