"""The overview of one host's game, and of LAN discovery."""

from typing import Any

from sokudiss.dissection.message import Message
from sokudiss.dissection.protocol import Protocol
from sokudiss.layout import Values
from sokudiss.protocols.retroarch.guest import Guest
from sokudiss.protocols.retroarch.handshake import core_of
from sokudiss.protocols.retroarch.players import Player
from sokudiss.protocols.retroarch.room import MAX_PEERS, Room
from sokudiss.sessions.charts import Chart
from sokudiss.sessions.context import Context
from sokudiss.sessions.moment import Moment
from sokudiss.sessions.outline import Node, field_nodes
from sokudiss.sessions.session import Session
from sokudiss.text import plural, quoted
from sokudiss.transport.addresses import Endpoint
from sokudiss.transport.path import Path

_TOTALS = ("sync_checks", "desyncs", "savestates", "resets", "pauses", "chat_lines")
_ANSWER_FIELDS = (
    *("content_name", "content_crc", "core_name", "core_version"),
    *("retroarch_version", "platform_name", "passwords"),
)


class RetroArchSession(Session):
    def __init__(self, protocol: Protocol, context: Context, path: Path, first: Moment) -> None:
        super().__init__(protocol, context, path, first)
        self.room = Room(self, Player(0))
        self.relay: Endpoint | None = None
        self.guests: list[Guest] = []

    def welcome(self, from_host: Path, client: Endpoint | None) -> Guest:
        self.guests.append(Guest(self.room, from_host, self.room.admit(Player(endpoint=client))))
        return self.guests[-1]

    def finish(self) -> None:
        for guest in self.guests:
            guest.finish(self.context.now)

    def headline(self) -> list[str]:
        host = self.room.host
        facts = [f"relay {self.relay}" if self.relay else str(host.endpoint)]
        if host.info:
            facts += [core_of(host.info), f"content {host.info['content_crc']:08x}"]
        if protocols := self._protocols():
            facts.append(f"protocol {' and '.join(map(str, protocols))}")
        return facts + ["password"] * self._needs_password()

    def peers(self) -> list[Node]:
        host = _peer_node("host", self.room.host)
        host.children = [_peer_node("client", client) for client in self.room.clients]
        return [host]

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
        return sorted({guest.handshake.protocol or 0 for guest in self.guests} - {0})[:4]

    def _needs_password(self) -> bool:
        return any(guest.handshake.needs_password for guest in self.guests)


def _peer_node(role: str, player: Player) -> Node:
    details = [str(player.endpoint)] if player.endpoint else []
    if player.ports:
        details.append(player.seat)
    elif player.has_joined:
        details.append("player" if player.inputs else "spectator")
    elif player.outcome:
        details.append(player.outcome)
    if player.release:
        details.append(f"build like {player.release}")
    if player.nickname is not None:
        role += f" {quoted(player.nickname)}"
    elif player.number:
        role += f" {player.number}"
    return Node(role, ", ".join(details))


def _input_summary(player: Player) -> str:
    presses = plural(player.presses, "press", "presses")
    buttons = f"{presses}: {' '.join(player.buttons)}" if player.buttons else "no pad buttons"
    return f"{plural(player.inputs, 'frame')}, {buttons}"


class DiscoverySession(Session):
    def __init__(self, protocol: Protocol, context: Context, path: Path, first: Moment) -> None:
        super().__init__(protocol, context, path, first)
        self._hosts: dict[Endpoint, Values] = {}

    def message(self, message: Message) -> None:
        fields, address = message.fields, message.path.source.address
        if message.name == "RANQ":
            self.timeline.add(message, f"{address} looks for hosts", key=address)
        elif "nickname" in fields:
            host = Endpoint(address, fields["tcp_port"])
            details = field_nodes(message, _ANSWER_FIELDS)
            self.timeline.add(message, f"{quoted(fields['nickname'])} answers", "", details, host)
            if len(self._hosts) < MAX_PEERS:
                self._hosts[host] = fields

    def headline(self) -> list[str]:
        return ["LAN discovery", f"{plural(len(self._hosts), 'host')} answered"]

    def peers(self) -> list[Node]:
        return [Node(f"host {quoted(f['nickname'])}", str(at)) for at, f in self._hosts.items()]

    def facts(self) -> dict[str, Any]:
        hosts = [
            {"address": str(at), **{n: fields.get(n) for n in ("nickname", *_ANSWER_FIELDS)}}
            for at, fields in self._hosts.items()
        ]
        return {"kind": "discovery", "hosts": hosts}
