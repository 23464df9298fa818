"""The peers of a synthetic game of Age of Empires II: a mesh, in lockstep.

Most of what is known of resends, waiting and timeouts comes from Age of Empires I's source.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from math import ceil
from random import Random
from typing import Any

from sokudiss.protocols.aoe2.layers import directplay, lobby, play, town_actions
from tools.games import aoe2 as script
from tools.games.aoe2 import JOIN_PORT, RESEND_AFTER, SEARCH_PORT, Seat
from tools.games.template import Template, message
from tools.network.internet import Machine, Message
from tools.network.program import Program
from tools.network.tcp import TcpStream
from tools.synthetic import Peer

_PING_PERIOD, _SPEED_PERIOD, _KEEP_ALIVE_PERIOD, _SETTINGS_PERIOD = 8, 3, 2, 4
_EARLY_RESEND_AFTER, _MAX_RESENDS = 2, 240
_DROP_AFTER, _EARLY_DROP_AFTER = 120, 98
_CHECKSUM_TURNS = 64
_TURN_MS, _FRAME_MS, _FRAME_TIME_MS = 120, 30, 20
_SEARCH_PERIOD, _MAX_SEARCHES = 1.5, 10
"""Assumption: how a guest repeats its session query."""
_SEARCHING_PORT = 50_000

_PING, _PONG = Template(play.Ping()), Template(play.Pong())
_ACKNOWLEDGEMENT, _TURN_DONE = Template(play.Acknowledgement()), Template(play.TurnDone())
_SPEED, _LEAVE = Template(play.Speed()), Template(play.Leave())
_KEEP_ALIVE = Template(lobby.KeepAlive())


@cache
def _clicks(seat: Seat) -> list[Template]:
    dice = Random(seat.number)
    return [Template(script.routine_action(seat, dice)) for _ in range(20)]


@cache
def _join_dialogue(guest: Seat, seats: tuple[Seat, ...]) -> list[bytes]:
    return [bytes(packet) for packet in script.join_dialogue(guest, seats)]


@dataclass
class _Other:
    """What a player knows of another."""

    seat: Seat
    heard_at: float = 0
    round_trip: float = 0
    done_turn: int = 2
    reported: tuple[int, int] = (0, 0)
    """Its worst round trip and its frame time, both in ms."""
    unacknowledged: set[int] = field(default_factory=set)
    early: dict[int, Message] = field(default_factory=dict)
    handled: int = 0
    """How many of its messages since the launch, in order."""


class _Player(Program):
    frame_length = _FRAME_MS / 1000

    def __init__(self, machine: Machine, seat: Seat, seats: Sequence[Seat], port: int) -> None:
        super().__init__(machine, seat.peer[1], port)
        self.seat, self._seats = seat, tuple(seats)
        self._others: dict[Peer, _Other] = {}
        self._resigned: dict[Peer, _Other] = {}
        self._turn = 0
        """0 in the lobby. Headers carry 2 more."""
        self._serial, self._sequence = 2000 * seat.number, 0
        self._frames_per_turn, self._frames_done = _TURN_MS // _FRAME_MS, 0
        self._has_closed_turn = self._is_leaving = False

    def start(self) -> None:
        self.every(_KEEP_ALIVE_PERIOD, self._keep_alive)

    def frame(self) -> None:
        if not self._turn or self._is_leaving:
            return
        self._drop_the_silent()
        if not self._has_closed_turn:
            self._frames_done += 1
            if self.dice.random() < 0.03:
                self._broadcast(self.dice.choice(_clicks(self.seat)))
            if self._frames_done >= self._frames_per_turn:
                self._close_turn()
        # Assumption: a TURN_DONE is for the turn in its header.
        if self._has_closed_turn and all(o.done_turn >= self._turn for o in self._others.values()):
            self._turn += 1
            self._has_closed_turn, self._frames_done = False, 0

    def receive(self, source: Peer, packet: Message) -> None:
        # Assumption: the order to launch is unknown, so any message with a turn stands in for it.
        if packet.fields.get("communication_turn") and not self._turn and self.has_joined:
            self._launch()
        other = self._others.get(source) or self._resigned.get(source)
        if not other:
            return
        other.heard_at, fields = self.now, packet.fields
        ids = script.ids(self.seat, other.seat)
        if packet.kind is play.Ping:
            self.send(source, _PONG(**ids, time_passed=fields["time_passed"]))
        elif packet.kind is play.Pong:
            other.round_trip = (self._clock - fields["time_passed"]) / 1000
        elif packet.kind is play.Acknowledgement:
            other.unacknowledged.discard(fields["individual_counter"])
        elif "communication_turn" in fields:
            serial = fields["individual_counter"]
            self.send(source, _ACKNOWLEDGEMENT(**ids, individual_counter=serial))
            place = serial - 2000 * other.seat.number
            if packet.kind is not lobby.Settings and place > other.handled:
                other.early[place] = packet
            while self._turn and other.handled + 1 in other.early:
                other.handled += 1
                self._handle(other, other.early.pop(other.handled))

    def quit(self) -> None:
        if self._turn:
            number, turn = self.seat.number, self._turn + 2
            self._broadcast(Template(town_actions.Resign(player_number=number, player_id=number)))
            self._broadcast(_LEAVE, last_synced_communication_turn=turn)
            for ahead in (1, 2, 3):
                self._broadcast(_TURN_DONE, communication_turn_offset=turn + ahead)
        # Assumption: it stays for a second, to acknowledge and resend.
        self._is_leaving = True
        self.after(1, self.stop)

    @property
    def _clock(self) -> int:
        return round(1000 * self.now) + 3220 * self.seat.number

    @property
    def _worst_round_trip(self) -> float:
        return max((other.round_trip for other in self._others.values()), default=0)

    @property
    def _frame_time(self) -> int:
        return min(max(_FRAME_TIME_MS, round(1000 * self.slowness)), 255)

    def _keep_alive(self) -> None:
        for peer in () if self._turn else self._others:
            own = {"network_source_id": self.seat.network_id, "unknown": 0x51A0 + self.seat.number}
            self.send(peer, _KEEP_ALIVE(**own))

    def _launch(self) -> None:
        self._others = {s.peer: _Other(s, self.now) for s in self._seats if s != self.seat}
        self._turn, self._serial, self._sequence = 1, 2000 * self.seat.number, 0
        self.after(self.dice.uniform(0.5, 1), self.every, _PING_PERIOD, self._ping)

    def _ping(self) -> None:
        for peer, other in self._others.items():
            self.send(peer, _PING(**script.ids(self.seat, other.seat), time_passed=self._clock))

    def _handle(self, other: _Other, packet: Message) -> None:
        fields = packet.fields
        if packet.kind is play.TurnDone:
            other.done_turn = fields["communication_turn"]
            other.reported = (10 * fields["worst_round_trip"], fields["frame_time"])
        elif packet.kind is play.Speed:
            self._set_speed(fields["frames_per_turn"], fields["frame_length"])
        elif packet.kind is town_actions.Resign and other.seat.peer in self._others:
            self._resigned[other.seat.peer] = self._others.pop(other.seat.peer)

    def _set_speed(self, frames: int, frame_ms: int) -> None:
        self._frames_per_turn, self.frame_length = frames, frame_ms / 1000

    def _close_turn(self) -> None:
        turn = self._turn + 2
        if self._turn % _CHECKSUM_TURNS == 0:
            self._broadcast(Template(script.checksum(turn, self._clock)))
        round_trip = min(max(round(100 * self._worst_round_trip), 1), 255)
        timings = {"worst_round_trip": round_trip, "frame_time": self._frame_time}
        self._broadcast(
            _TURN_DONE, communication_turn_offset=turn, **timings if self._turn > 6 else {}
        )
        self._has_closed_turn, self._sequence = True, 0

    def _drop_the_silent(self) -> None:
        timeout = _EARLY_DROP_AFTER if self._turn < 8 else _DROP_AFTER
        for other in [o for o in self._others.values() if self.now - o.heard_at > timeout]:
            del self._others[other.seat.peer]
            self.give_up(f"silence of {other.seat.name}")
            self._broadcast(_LEAVE, last_synced_communication_turn=self._turn + 2)

    def _broadcast(self, template: Template, **fields: Any) -> None:
        self._serial += 1
        self._sequence += 1
        packet = template(
            network_source_id=self.seat.network_id,
            sequence=self._sequence % 256,
            communication_turn=self._turn and self._turn + 2,
            individual_counter=self._serial,
            **fields,
        )
        for other in self._others.values():
            other.unacknowledged.add(self._serial)
            self._send_until_acknowledged(other, packet, _MAX_RESENDS)

    def _send_until_acknowledged(self, other: _Other, packet: Message, resends: int) -> None:
        is_awaited = packet.fields["individual_counter"] in other.unacknowledged
        if is_awaited and self._others.get(other.seat.peer) is other:
            self.send(other.seat.peer, packet)
            wait = max(RESEND_AFTER, 2 * self._worst_round_trip)
            if resends:
                wait = _EARLY_RESEND_AFTER if self._turn < 7 else wait
                self.after(wait, self._send_until_acknowledged, other, packet, resends - 1)

    def _admit(self, seat: Seat) -> None:
        self._others[seat.peer] = _Other(seat, self.now)


class Host(_Player):
    def __init__(self, machine: Machine, seats: Sequence[Seat]) -> None:
        super().__init__(machine, seats[0], seats, SEARCH_PORT)
        self.guests: dict[str, Guest] = {}
        """Those who have not searched yet, by address."""
        self.has_joined = True

    def receive(self, source: Peer, packet: Message) -> None:
        if packet.kind is not directplay.SessionQuery:
            super().receive(source, packet)
        elif guest := self.guests.pop(source[0], None):
            _Join(self, guest, _join_dialogue(guest.seat, self._seats)).take_turn(0)

    def welcome(self, guest: Seat) -> None:
        self._admit(guest)
        if len(self._others) == len(self._seats) - 1:
            self.every(_SETTINGS_PERIOD, self._offer_settings)
            self.after(1, self._launch_when_agreed)

    def _offer_settings(self) -> None:
        if not self._turn:
            slots = [seat.network_id for seat in self._seats] + [0] * (8 - len(self._seats))
            self._broadcast(Template(lobby.Settings(player_network_ids=slots, rest=bytes(17))))

    def _launch_when_agreed(self) -> None:
        if any(other.unacknowledged for other in self._others.values()):
            self.after(1, self._launch_when_agreed)
        else:
            self._launch()
            self.after(_SPEED_PERIOD, self.every, _SPEED_PERIOD, self._adapt_speed)

    def _adapt_speed(self) -> None:
        """Assumption: a frame suits the slowest machine, and a turn covers the worst round trip."""
        own = (round(1000 * self._worst_round_trip), self._frame_time)
        reports = [own, *(other.reported for other in self._others.values())]
        frame_ms = max(_FRAME_MS, *(frame_time for _, frame_time in reports))
        frames = ceil(max(_TURN_MS, *(round_trip for round_trip, _ in reports)) / frame_ms)
        short_turn = (self._turn + 2) % 0x10000
        self._broadcast(
            _SPEED, frames_per_turn=frames, frame_length=frame_ms, short_turn=short_turn
        )
        self._set_speed(frames, frame_ms)


class Guest(_Player):
    def __init__(self, machine: Machine, seat: Seat, seats: Sequence[Seat]) -> None:
        super().__init__(machine, seat, seats, _SEARCHING_PORT)
        self.has_found_host = False

    def start(self) -> None:
        super().start()
        self._search(_MAX_SEARCHES)

    def enter_lobby(self) -> None:
        self.joined()
        host = self._seats[0]
        self._admit(host)
        ready = Template(script.ready(self.seat))(network_source_id=self.seat.network_id)
        self.after(0.5, self.send, host.peer, ready)

    def _search(self, tries: int) -> None:
        if self.has_found_host:
            return
        if tries:
            host = (self._seats[0].peer[0], SEARCH_PORT)
            self.send(host, message(directplay.SessionQuery()), _SEARCHING_PORT)
            self.after(_SEARCH_PERIOD, self._search, tries - 1)
        else:
            self.give_up("no answer")
            self.stop()


class _Join:
    """DirectPlay's dialogue, over a connection in each direction. Assumption: both then close."""

    def __init__(self, host: Host, guest: Guest, dialogue: list[bytes]) -> None:
        self._host, self._guest, self._dialogue = host, guest, dialogue
        self._streams: dict[_Player, TcpStream] = {}

    def take_turn(self, index: int) -> None:
        host, guest = self._host, self._guest
        sender, receiver = (guest, host) if index % 2 else (host, guest)
        guest.has_found_host |= sender is guest
        if index == len(self._dialogue):
            host.welcome(guest.seat)
            return
        if sender not in self._streams:
            ports = (_SEARCHING_PORT + guest.seat.number, JOIN_PORT)
            self._streams[sender] = TcpStream(sender.machine, receiver.machine, ports)
        stream = self._streams[sender]
        stream.write(self._dialogue[index], partial(receiver.deliver, self.take_turn, index + 1))
        if index >= len(self._dialogue) - 2:
            stream.close()
            if sender is guest:
                guest.enter_lobby()


def programs(machines: Sequence[Machine], names: Sequence[str]) -> list[Program]:
    seats = [
        seat._replace(name=name, peer=(machine.address, script.GAME_PORT))
        for seat, name, machine in zip(script.SEATS, names, machines, strict=False)
    ]
    host = Host(machines[0], seats)
    for machine, seat in zip(machines[1:], seats[1:], strict=True):
        host.guests[machine.address] = Guest(machine, seat, seats)
    return [host, *host.guests.values()]
