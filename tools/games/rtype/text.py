"""A game in the text dialect, played by the document's rules and captured at the server."""

import struct
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from heapq import heappop, heappush
from itertools import count
from random import Random

from sokudiss.layout import Layout
from sokudiss.protocols.rtype.layers import connected, connectionless
from sokudiss.protocols.rtype.layers import operations as op
from sokudiss.protocols.rtype.layers.common import SHUTDOWN
from tools.synthetic import Peer, Recording

SERVER = ("192.0.2.1", 27015)
SERVER_ID = 19_283_746
_TICK, _RESEND = 0.04, 0.2
_CONFIG = {0: "Bydo Empire", 1: "level1", 2: "coop", 3: "600", 4: "normal", 8: "alice", 9: "bob"}

World = dict[int, dict[str, bytes]]


def world_at(tick: int) -> World:
    """Two ships, and an enemy every second that lives for three. The data's form is made up."""
    places = {ship: (100 + tick % 200, 150 * ship + 3 * (tick % 40)) for ship in (1, 2)}
    for wave in range(max(tick // 25 - 2, 0), tick // 25 + 1):
        places[100 + wave] = (800 - 10 * (tick - 25 * wave), 60 * (wave % 9))
    return {
        entity: {
            "moving:Position": struct.pack("<ff", *place),
            "health:health": struct.pack("<i", 100 - tick // 100 if entity < 100 else 20),
        }
        for entity, place in places.items()
    }


def _entity(layout: type[Layout], number: int, data: dict[str, bytes]) -> Layout:
    parts = [op.EntityComponent(component_string_id=k, component_data=v) for k, v in data.items()]
    return layout(entity_number=number, components=parts)


def _changes(before: World, after: World) -> list[Layout]:
    items: list[Layout] = [op.EntityRemove(entity_number=n) for n in before if n not in after]
    for number, entity in after.items():
        if changed := {k: v for k, v in entity.items() if before.get(number, {}).get(k) != v}:
            items.append(_entity(op.EntityUpdate, number, changed))
    return items


@dataclass
class _End:
    """One side's counters for one connection."""

    sent: int = 0
    commands_sent: int = 0
    commands_received: int = 0
    unacknowledged: dict[int, tuple[float, Layout]] = field(default_factory=dict)

    def queue(self, layout: type[Layout], **values: object) -> None:
        self.commands_sent += 1
        command = layout(command_sequence=self.commands_sent, **values)
        self.unacknowledged[self.commands_sent] = (0, command)

    def due(self, now: float) -> list[Layout]:
        due = {
            n: (now + _RESEND - 0.001, c) for n, (at, c) in self.unacknowledged.items() if at <= now
        }
        self.unacknowledged |= due
        return [command for _, command in due.values()]

    def take(self, operations: list[Layout], acknowledged: int) -> list[op.ClientCommand]:
        """Return the commands that are new."""
        self.unacknowledged = {n: c for n, c in self.unacknowledged.items() if n > acknowledged}
        commands = [one for one in operations if isinstance(one, op.ClientCommand)]
        new = [one for one in commands if one.command_sequence > self.commands_received]
        self.commands_received = max([self.commands_received, *(c.command_sequence for c in new)])
        return new


@dataclass
class _Player:
    slot: int
    address: Peer
    client: _End = field(default_factory=_End)
    server: _End = field(default_factory=_End)
    worlds: dict[int, World] = field(default_factory=dict)
    """What the server's world was, by the sequence of the packet that described it."""
    base: int = 0
    heard: int = 0
    inputs: list[Layout] = field(default_factory=list)
    is_playing: bool = False


class TextMatch:
    def __init__(self, seconds: float, delay: float, loss: float = 0, seed: int = 1) -> None:
        """`delay` is one way. `loss` applies to each direction, once the gamestate is sent."""
        self.players = [_Player(0, ("198.51.100.7", 50_001)), _Player(1, ("203.0.113.9", 50_002))]
        self._seconds, self._delay, self._loss = seconds, delay, loss
        self._random = Random(seed)
        self._recording = Recording()
        self._now = 0.0
        self._tick = 0
        self._events: list[tuple[float, int, Callable[[], None]]] = []
        self._order = count()

    def play(self) -> Recording:
        alice, bob = self.players
        self._at(0, partial(self._join, alice))
        self._at(0.5, partial(self._join, bob))
        self._at(0, self._step)
        for share, player, command in (
            (0.25, alice, {"command": "chat", "message_text": "take the top; I have the bottom"}),
            (0.4, bob, {"command": "chat", "message_text": "on my way"}),
            (0.8, bob, {"command": "disconnect"}),
        ):
            self._at(
                share * self._seconds, partial(player.client.queue, op.ClientCommand, **command)
            )
        self._at(self._seconds, partial(self._dismiss, alice, SHUTDOWN))
        while self._events:
            self._now, _, action = heappop(self._events)
            action()
        return self._recording

    def _at(self, time: float, action: Callable[[], None]) -> None:
        heappush(self._events, (time, next(self._order), action))

    def _join(self, player: _Player) -> None:
        info = {"hostname": _CONFIG[0], "mapname": _CONFIG[1], "gametype": "coop"}
        settings = {**info, "maxplayers": 4, "protocol": 1}.items()
        challenge, name = self._random.getrandbits(32), _CONFIG[op.FIRST_PLAYER + player.slot]
        for request, reply in (
            (
                connectionless.GetInfo(),
                connectionless.InfoResponse(
                    settings=[connectionless.Setting(key=k, value=v) for k, v in settings]
                ),
            ),
            (connectionless.GetChallenge(), connectionless.ChallengeResponse(challenge=challenge)),
            (
                connectionless.Connect(challenge=challenge, player_name=name),
                connectionless.ConnectResponse(client_id=player.slot, server_id=SERVER_ID),
            ),
        ):
            self._now += 2 * self._delay
            self._recording.udp(player.address, SERVER, request, self._now)
            self._recording.udp(SERVER, player.address, reply, self._now + 0.0002)
        self._at(self._now + 0.001, partial(self._welcome, player, name))

    def _welcome(self, player: _Player, name: str) -> None:
        items = [
            *(op.GamestateConfigString(config_index=i, config_value=v) for i, v in _CONFIG.items()),
            *(_entity(op.Baseline, n, entity) for n, entity in world_at(self._tick).items()),
        ]
        gamestate = op.Gamestate(server_time=self._clock, client_number=player.slot, items=items)
        self._send(player, [gamestate])
        self._tell_all(command="print", message_text=f"Player {name} has joined")
        player.is_playing = True

    @property
    def _clock(self) -> int:
        return round(self._tick * _TICK * 1000)

    def _step(self) -> None:
        self._tick += 1
        world = world_at(self._tick)
        for player in (player for player in self.players if player.is_playing):
            sequence = player.server.sent + 1
            delta = sequence - player.base if player.base and sequence - player.base <= 32 else 0
            items = _changes(player.worlds[player.base] if delta else {}, world)
            player.worlds[sequence] = world
            snapshot = op.Snapshot(server_time=self._clock, delta_frame=delta, items=items)
            self._send(player, [snapshot, *player.server.due(self._now)])
        if self._now < self._seconds:
            self._at(self._now + _TICK, self._step)

    def _tell_all(self, **command: object) -> None:
        for player in (player for player in self.players if player.is_playing):
            player.server.queue(op.ServerCommand, **command)

    def _dismiss(self, player: _Player, reason: str) -> None:
        player.is_playing = False
        for copy in range(3):
            self._at(
                self._now + copy / 10,
                partial(self._send, player, [op.Disconnection(reason=reason)]),
            )

    def _send(self, player: _Player, operations: list[Layout]) -> None:
        server = player.server
        server.sent += 1
        packet = connected.SERVER_PACKETS[operations[0].opcode](
            sequence_number=server.sent,
            reliable_acknowledge=server.commands_received,
            operations=operations,
        )
        self._recording.udp(SERVER, player.address, packet, self._now)
        if isinstance(operations[0], op.Snapshot) and self._random.random() >= self._loss:
            self._at(self._now + self._delay, partial(self._client_receives, player, packet))

    def _client_receives(self, player: _Player, packet: Layout) -> None:
        client, sequence = player.client, packet.sequence_number
        client.take(packet.operations, packet.reliable_acknowledge)
        has_lost_track, player.heard = sequence - player.heard > 6, sequence
        bits = (sequence // 20 + player.slot) % 3 + 4 * (sequence % 10 < 3)
        sample = op.Input(server_time_delta=40, input_mask=0b10011, input_bits=bits)
        player.inputs = [sample, *player.inputs[:2]]
        client.sent += 1
        reply = connected.CliMove(
            sequence_number=client.sent,
            server_id=SERVER_ID,
            server_message_sequence=sequence,
            server_command_sequence=client.commands_received,
            operations=[
                op.Move(inputs=player.inputs),
                op.Acknowledge(snapshot_sequence=0 if has_lost_track else sequence),
                *client.due(self._now),
            ],
        )
        if self._random.random() >= self._loss:
            self._at(self._now + self._delay, partial(self._server_receives, player, reply))

    def _server_receives(self, player: _Player, packet: Layout) -> None:
        self._recording.udp(player.address, SERVER, packet, self._now)
        player.base = packet.operations[1].snapshot_sequence
        for command in player.server.take(packet.operations, packet.server_command_sequence):
            if command.getfieldval("command") == "chat":
                self._tell_all(
                    command="chat", player_id=player.slot, message_text=command.message_text
                )
            else:
                self._dismiss(player, "Disconnected")
