"""Sorting connections into one session for each host, whether or not a relay is between."""

from collections import defaultdict, deque
from collections.abc import Hashable

from sokudiss.dissection.message import Message
from sokudiss.dissection.protocol import Protocol
from sokudiss.limits import SECOND, forget_oldest, limit
from sokudiss.protocols.retroarch import findings
from sokudiss.protocols.retroarch.dialect import is_from_listener
from sokudiss.protocols.retroarch.guest import HOST_ONLY, Guest
from sokudiss.protocols.retroarch.layers import commands, opening
from sokudiss.protocols.retroarch.session import DiscoverySession, RetroArchSession
from sokudiss.sessions.analysis import Analysis, Observer
from sokudiss.sessions.context import Context
from sokudiss.transport.path import FlowEvent, FlowEventKind, Path

_MAX_UNSORTED = limit(
    64, "messages", "RetroArch", "Held until one end shows that it is the host", "the ports decide"
)
_MAX_LINKS = limit(
    1024, "ids", "RetroArch", "Links that relays have announced", "the oldest are forgotten"
)
_NEARBY_PORTS = 10
_HOSTS = (opening.HostHeader, opening.RefusalHeader, commands.HostChat, commands.Crc)
_CLIENTS = (opening.ClientHeader, opening.ProbeHeader, commands.ClientChat, commands.Password)


def _from_host(message: Message) -> Path | None:
    """The direction in which the host sends, if the message shows it."""
    fields = message.fields
    is_hosts_input = fields.get("client_number") == 0 or fields.get("is_server_data")
    if message.layout in _HOSTS or message.name in HOST_ONLY or is_hosts_input:
        return message.path
    return message.path.reverse if message.layout in _CLIENTS else None


class _Sorter:
    """Holds a connection's first messages until it is known what the connection is."""

    def __init__(self, analysis: "RetroArchAnalysis", path: Path) -> None:
        self._analysis, self._path = analysis, path
        self._held: list[Message | FlowEvent] = []
        self._observer: Observer | None = None

    def message(self, message: Message) -> None:
        if self._observer:
            self._observer.message(message)
        elif message.name.startswith("RAT") and not message.is_damaged:
            self._hand_over(self._analysis.relayed(message))
        else:
            self._held.append(message)
            from_host = _from_host(message)
            if from_host or len(self._held) >= _MAX_UNSORTED:
                self.settle(from_host)

    def event(self, event: FlowEvent) -> None:
        if self._observer:
            self._observer.event(event)
        else:
            self._held.append(event)
            if len(self._held) >= _MAX_UNSORTED:
                self.settle()

    def settle(self, from_host: Path | None = None) -> None:
        if not self._observer:
            path = self._path
            from_host = from_host or (path if is_from_listener(path) else path.reverse)
            self._hand_over(self._analysis.direct(from_host, self._held[0]))

    def _hand_over(self, observer: Observer) -> None:
        self._observer, held, self._held = observer, self._held, []
        self._path.observe = self._path.reverse.observe = observer.message
        for item in held:
            if isinstance(item, FlowEvent):
                observer.event(item)
            else:
                observer.message(item)


class _Control:
    """A host's standing connection to a relay."""

    def __init__(self, analysis: "RetroArchAnalysis", session: RetroArchSession) -> None:
        self._analysis, self._session = analysis, session

    def message(self, message: Message) -> None:
        if message.is_damaged:
            return
        if message.layout is opening.RelaySession and any(message.fields["session_id"]):
            self._analysis.announce(message.fields["session_id"], self._session)
            self._session.timeline.add(message, "The relay opens a session", key=self)
        elif message.layout is opening.RelayLink:
            self._analysis.announce(message.fields["peer_id"], self._session)

    def event(self, event: FlowEvent) -> None:
        pass


class _SecondLeg:
    """At a relay, the host's half of a connection whose client half is analysed already."""

    def __init__(self, guest: Guest, from_host: Path) -> None:
        self._guest, self._from_host = guest, from_host

    def message(self, message: Message) -> None:
        pass

    def event(self, event: FlowEvent) -> None:
        if event.kind is FlowEventKind.RESENT:
            down = self._guest.from_host
            self._guest.resent(down if event.path is self._from_host else down.reverse, event)


class RetroArchAnalysis(Analysis):
    def __init__(self, protocol: Protocol, context: Context) -> None:
        super().__init__(protocol, context)
        self._games: dict[Hashable, RetroArchSession] = {}
        self._announced: dict[bytes, RetroArchSession] = {}
        self._unlinked: defaultdict[RetroArchSession, deque[Guest]] = defaultdict(deque)
        self._sorters: list[_Sorter] = []
        self._discovery: DiscoverySession | None = None

    def observer(self, first: Message) -> Observer:
        if first.path.transport == "udp":
            self._discovery = self._discovery or DiscoverySession(
                self.protocol, self.context, first.path, first
            )
            self._discovery.include(first.path)
            return self._discovery
        self._sorters.append(sorter := _Sorter(self, first.path))
        self.context.at(first.time + 2 * SECOND, sorter.settle)
        return sorter

    def failed_connection(self, event: FlowEvent) -> None:
        source, target = event.path.source, event.path.destination
        ports = range(target.port - _NEARBY_PORTS, target.port + _NEARBY_PORTS + 1)
        port = next((port for port in ports if (target.address, port) in self._games), None)
        if port is None and target.port not in self.protocol.tcp_ports:
            return
        if event.kind is FlowEventKind.REFUSED:
            text = f"{source.address} was refused at {target}: nothing listens on that port"
        else:
            text = (
                f"{source.address} got no answer from {target}: the address is wrong, the port is "
                "not forwarded, or a firewall drops it"
            )
        if port not in (None, target.port):
            text += f". The host uses port {port}"
        game = self._games.get((target.address, port))
        self.context.findings.report(
            findings.HOST_UNREACHABLE,
            text,
            event,
            key=(source.address, target),
            session=game.number if game else None,
        )

    def finish(self) -> None:
        for sorter in self._sorters:
            sorter.settle()

    def announce(self, relay_id: bytes, session: RetroArchSession) -> None:
        self._announced[relay_id] = session
        forget_oldest(self._announced, _MAX_LINKS)

    def direct(self, from_host: Path, first: Message | FlowEvent) -> Observer:
        if (
            not is_from_listener(from_host)
            and from_host.destination.port in self.protocol.tcp_ports
        ):
            # The host made the connection, so this is a relay link whose opening was missed.
            return self._hosts_game(from_host, first).welcome(from_host, None)
        game = self._game(from_host.source, from_host, first)
        game.room.host.endpoint = from_host.source
        return game.welcome(from_host, from_host.destination)

    def relayed(self, first: Message) -> Observer:
        path, fields = first.path, first.fields
        if first.layout is opening.RelayLink and not is_from_listener(path):
            game = self._announced.get(fields["peer_id"]) or self._hosts_game(path, first)
            game.include(path)
            waiting = self._unlinked[game]
            while waiting:
                if (guest := waiting.popleft()).is_open:
                    return _SecondLeg(guest, path)
            return game.welcome(path, None)
        if any(session_id := fields.get("session_id", b"")) and not is_from_listener(path):
            game = self._announced.get(session_id) or self._game(session_id, path, first)
            game.include(path)
            game.relay = path.destination
            self._unlinked[game].append(guest := game.welcome(path.reverse, path.source))
            return guest
        to_relay = path.reverse if is_from_listener(path) else path
        control = _Control(self, self._hosts_game(to_relay, first))
        control.message(first)
        return control

    def _hosts_game(self, to_relay: Path, first: Message | FlowEvent) -> RetroArchSession:
        game = self._game((to_relay.source.address, to_relay.destination), to_relay, first)
        game.relay = to_relay.destination
        game.room.host.endpoint = game.room.host.endpoint or to_relay.source
        return game

    def _game(self, key: Hashable, path: Path, first: Message | FlowEvent) -> RetroArchSession:
        if key not in self._games:
            self._games[key] = RetroArchSession(self.protocol, self.context, path, first)
        self._games[key].include(path)
        return self._games[key]
