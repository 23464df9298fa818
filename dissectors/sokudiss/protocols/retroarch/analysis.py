"""Sorting connections into one session for each host, whether or not a relay is between."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

from sokudiss.dissection.direction import is_from_listener
from sokudiss.dissection.game import Game
from sokudiss.dissection.message import Message
from sokudiss.limits import limit
from sokudiss.protocols.retroarch import findings
from sokudiss.protocols.retroarch.connection import HOST_ONLY, ClientConnection
from sokudiss.protocols.retroarch.layers import commands, opening
from sokudiss.protocols.retroarch.session import RetroArchSession
from sokudiss.protocols.retroarch.signatures import TCP_PORTS
from sokudiss.sessions.analysis import Analysis, Observer, exclude_from
from sokudiss.sessions.attempts import report_failed_connection
from sokudiss.sessions.context import Context
from sokudiss.sessions.sides import SideFinder
from sokudiss.sessions.trackers import BoundedDict
from sokudiss.transport.path import FlowEvent, FlowEventKind, Path

if TYPE_CHECKING:
    from sokudiss.protocols.retroarch.discovery import DiscoverySession

_MAX_RELAY_IDS = limit(
    1024, "ids", "RetroArch", "Links that relays have announced", "the oldest are forgotten"
)
_NEARBY_PORTS = 10
_FROM_HOST = (opening.HostHeader, opening.RefusalHeader, commands.HostChat, commands.Crc)
_FROM_CLIENT = (opening.ClientHeader, opening.ProbeHeader, commands.ClientChat, commands.Password)


def _from_host(message: Message) -> Path | None:
    """The direction in which the host sends, if the message shows it."""
    fields = message.fields
    is_hosts_input = fields.get("client_number") == 0 or fields.get("is_server_data")
    if message.layout in _FROM_HOST or message.name in HOST_ONLY or is_hosts_input:
        return message.path
    return message.path.reverse if message.layout in _FROM_CLIENT else None


class _RelayControl:
    """The connection on which a relay tells a host of its session and of waiting clients."""

    def __init__(self, announced: dict[bytes, RetroArchSession], session: RetroArchSession) -> None:
        self._announced, self._session = announced, session

    def message(self, message: Message) -> None:
        if message.is_damaged:
            return
        if message.layout is opening.RelaySession and any(message.fields["session_id"]):
            self._announced[message.fields["session_id"]] = self._session
            self._session.timeline.add(message, "The relay opens a session", key=self)
        elif message.layout is opening.RelayLink:
            self._announced[message.fields["peer_id"]] = self._session

    def event(self, event: FlowEvent) -> None:
        pass


class _RelayHostLeg:
    """At a relay, the host's half of a connection whose client half is analysed already."""

    def __init__(self, connection: ClientConnection, from_host: Path) -> None:
        self._links = {from_host: connection.down, from_host.reverse: connection.up}

    def message(self, message: Message) -> None:
        pass

    def event(self, event: FlowEvent) -> None:
        if event.kind is FlowEventKind.RESENT:
            self._links[event.path].lose(event)


class RetroArchAnalysis(Analysis):
    def __init__(self, protocol: Game, context: Context) -> None:
        super().__init__(protocol, context)
        self._games: dict[Hashable, RetroArchSession] = {}
        self._announced: BoundedDict[bytes, RetroArchSession] = BoundedDict(_MAX_RELAY_IDS)
        self._discovery: DiscoverySession | None = None

    def observer(self, first: Message) -> Observer:
        if first.path.transport == "udp":
            from sokudiss.protocols.retroarch.discovery import DiscoverySession

            self._discovery = self._discovery or DiscoverySession(
                self.protocol, self.context, first.path, first
            )
            self._discovery.include(first.path)
            return self._discovery
        return SideFinder(self.context, self._identify, self._guess)

    def forget(self, path: Path) -> None:
        if self._discovery and path.flow in self._discovery.paths:
            if len(self._discovery.paths) == 1:
                self.finish()
            self._discovery.exclude(path)
            self._discovery = self._discovery if self._discovery.paths else None
        exclude_from(self._games, path)
        for id in [id for id, game in self._announced.items() if not game.paths]:
            del self._announced[id]

    def failed_connection(self, event: FlowEvent) -> None:
        target = event.path.destination
        ports = range(target.port - _NEARBY_PORTS, target.port + _NEARBY_PORTS + 1)
        port = next((port for port in ports if (target.address, port) in self._games), None)
        if port is None and target.port not in TCP_PORTS:
            return
        game = self._games.get((target.address, port))
        report_failed_connection(
            self.context,
            findings.HOST_UNREACHABLE if port in (None, target.port) else findings.WRONG_PORT,
            event,
            game.number if game else None,
            game.room.host if game else None,
            port=port,
        )

    def finish(self) -> None:
        if self._discovery and not self._games:
            self._discovery.report_unanswered()

    def _identify(self, messages: list[Message]) -> Observer | None:
        latest = messages[-1]
        if latest.name.startswith("RAT") and not latest.is_damaged:
            return self._relayed(latest)
        from_host = _from_host(latest)
        return self._direct(from_host, messages[0]) if from_host else None

    def _guess(self, messages: list[Message]) -> Observer:
        path = messages[0].path
        from_host = path if is_from_listener(path, TCP_PORTS) else path.reverse
        return self._direct(from_host, messages[0])

    def _direct(self, from_host: Path, first: Message) -> Observer:
        if not is_from_listener(from_host, TCP_PORTS) and from_host.destination.port in TCP_PORTS:
            # The host made the connection, so this is a relay link whose opening was missed.
            return self._relayed_game(from_host, first).add_client(from_host, None)
        game = self._game(from_host.source, from_host, first)
        game.room.host.endpoint = from_host.source
        return game.add_client(from_host, from_host.reverse.true_source)

    def _relayed(self, first: Message) -> Observer:
        path, fields = first.path, first.fields
        is_to_relay = not is_from_listener(path, TCP_PORTS)
        if first.layout is opening.RelayLink and is_to_relay:
            game = self._announced.get(fields["peer_id"]) or self._relayed_game(path, first)
            game.include(path)
            while game.unlinked:
                if (connection := game.unlinked.popleft()).is_open:
                    return _RelayHostLeg(connection, path)
            return game.add_client(path, None)
        if any(session_id := fields.get("session_id", b"")) and is_to_relay:
            game = self._announced.get(session_id) or self._game(session_id, path, first)
            game.include(path)
            game.relay = path.destination
            game.unlinked.append(connection := game.add_client(path.reverse, path.source))
            return connection
        to_relay = path if is_to_relay else path.reverse
        return _RelayControl(self._announced, self._relayed_game(to_relay, first))

    def _relayed_game(self, to_relay: Path, first: Message) -> RetroArchSession:
        game = self._game((to_relay.source.address, to_relay.destination), to_relay, first)
        game.relay = to_relay.destination
        game.room.host.endpoint = game.room.host.endpoint or to_relay.source
        return game

    def _game(self, key: Hashable, path: Path, first: Message) -> RetroArchSession:
        if key not in self._games:
            self._games[key] = RetroArchSession(self.protocol, self.context, path, first)
        self._games[key].include(path)
        return self._games[key]
