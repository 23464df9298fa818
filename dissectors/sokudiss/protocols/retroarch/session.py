"""The overview of one host's game, and of LAN discovery."""

from typing import Any

from sokudiss.dissection.game import Game
from sokudiss.dissection.message import Message
from sokudiss.layout import Values
from sokudiss.protocols.retroarch.connection import ClientConnection
from sokudiss.protocols.retroarch.handshake import core_of
from sokudiss.protocols.retroarch.players import Player
from sokudiss.protocols.retroarch.room import MAX_PEERS, Room
from sokudiss.protocols.retroarch.searches import SearchTracker
from sokudiss.sessions.charts import Chart
from sokudiss.sessions.context import Context
from sokudiss.sessions.moment import Moment
from sokudiss.sessions.peers import Peer, peer_tree
from sokudiss.sessions.session import Session
from sokudiss.sessions.tree import Node, field_nodes
from sokudiss.text import plural, quoted
from sokudiss.transport.addresses import Endpoint
from sokudiss.transport.path import Path

_TOTALS = ("sync_checks", "desyncs", "savestates", "resets", "pauses", "chat_lines")
_ANSWER_FIELDS = (
    *("content_name", "content_crc", "core_name", "core_version"),
    *("retroarch_version", "platform_name", "passwords"),
)


class RetroArchSession(Session):
    def __init__(self, protocol: Game, context: Context, path: Path, first: Moment) -> None:
        super().__init__(protocol, context, path, first)
        self.room = Room(self, Player(0))
        self.relay: Endpoint | None = None
        self.connections: list[ClientConnection] = []

    def welcome(self, from_host: Path, endpoint: Endpoint | None) -> ClientConnection:
        client = self.room.admit(Player(endpoint=endpoint))
        self.connections.append(ClientConnection(self.room, from_host, client))
        return self.connections[-1]

    def finish(self) -> None:
        for connection in self.connections:
            connection.finish(self.context.now)
        for client in self.room.clients:
            if client.has_joined and not client.is_player:
                client.role = "spectator"

    def headline(self) -> list[str]:
        host = self.room.host
        facts = [f"relay {self.relay}" if self.relay else str(host.endpoint)]
        if host.info:
            core = core_of(host.info)
            if self.room.is_netpacket:
                core = f"{host.info['core_name']}, netpacket protocol {host.info['core_version']}"
            facts += [core, f"content {host.info['content_crc']:08x}"]
        if protocols := self._protocols():
            facts.append(f"protocol {' and '.join(map(str, protocols))}")
        return facts + ["password"] * self._needs_password()

    def summary(self) -> list[Node]:
        room = self.room
        inputs = [Node(str(p), _input_summary(p)) for p in self._everyone() if p.inputs]
        totals = [
            plural(room.totals[name], name.replace("_", " ")[:-1])
            for name in _TOTALS
            if room.totals[name]
        ]
        nodes = [Node("Input", children=inputs)] if inputs else []
        return [*nodes, Node("In all", ", ".join(totals))] if totals else nodes

    def facts(self) -> dict[str, Any]:
        room = self.room
        return {
            "kind": "game",
            "netpacket": room.is_netpacket,
            "relay": self.relay and str(self.relay),
            "netplay_protocols": self._protocols(),
            "password": self._needs_password(),
            "host": room.host.facts(),
            "clients": [client.facts() for client in room.clients],
            **{name: room.totals[name] for name in _TOTALS},
        }

    def charts(self) -> list[Chart]:
        return [p.log.chart(f"Buttons of {p}") for p in self._everyone() if p.log and p.pressed]

    def _everyone(self) -> list[Player]:
        return [self.room.host, *self.room.clients]

    def _protocols(self) -> list[int]:
        return sorted({each.handshake.protocol or 0 for each in self.connections} - {0})[:4]

    def _needs_password(self) -> bool:
        return any(each.handshake.needs_password for each in self.connections)


def _input_summary(player: Player) -> str:
    presses = plural(player.presses, "press", "presses")
    buttons = f"{presses}: {' '.join(player.buttons)}" if player.buttons else "no pad buttons"
    return f"{plural(player.inputs, 'frame')}, {buttons}"


class DiscoverySession(Session):
    def __init__(self, protocol: Game, context: Context, path: Path, first: Moment) -> None:
        super().__init__(protocol, context, path, first)
        self._hosts: dict[Endpoint, Values] = {}
        self.searches = SearchTracker()

    def message(self, message: Message) -> None:
        fields, address = message.fields, message.path.source.address
        self.searches.message(message)
        if message.name == "RANQ":
            self.timeline.add(message, f"{address} looks for hosts", key=address)
        elif "nickname" in fields:
            host = Endpoint(address, fields["tcp_port"])
            details = field_nodes(message, _ANSWER_FIELDS)
            self.timeline.add(message, f"{quoted(fields['nickname'])} answers", "", details, host)
            if len(self._hosts) < MAX_PEERS:
                if host not in self._hosts:
                    self.add_peer(Peer("host", host, fields["nickname"]))
                self._hosts[host] = fields

    def headline(self) -> list[str]:
        return ["LAN discovery", f"{plural(len(self._hosts), 'host')} answered"]

    def peers(self) -> list[Node]:
        return peer_tree(self.participants)

    def facts(self) -> dict[str, Any]:
        hosts = [
            {"address": str(at), **{n: fields.get(n) for n in ("nickname", *_ANSWER_FIELDS)}}
            for at, fields in self._hosts.items()
        ]
        return {"kind": "discovery", "hosts": hosts}
