"""Synthetic games of Age of Empires II, scripted step by step and captured at the host.

`programs` has players that react.
"""

import random
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sokudiss.layout import Layout
from sokudiss.protocols.aoe2.layers import directplay, lobby, play, town_actions, unit_actions
from sokudiss.protocols.aoe2.layers.directplay_fields import PackedPlayer, Socket, SuperPackedPlayer
from tools.games.template import Template
from tools.network.wire import Wire
from tools.synthetic import Conversation, Peer, Recording

GAME_PORT, JOIN_PORT, SEARCH_PORT = 2350, 2300, 47624
RESEND_AFTER = 0.5
_REPLY_TIME = 0.001
_SESSION = {"instance_guid": "6B1F0C52-7A3E-4D18-9C55-2E80D4A7B391", "session_name": "Friday 2v1"}


class Seat(NamedTuple):
    number: int
    name: str
    peer: Peer
    network_id: int
    round_trip: float = 0
    """To the host, in seconds."""


ALICE = Seat(1, "alice", ("192.0.2.1", GAME_PORT), 0x0146_8C15)
BOB = Seat(2, "bob", ("198.51.100.2", GAME_PORT), 0x0146_8C13, 0.048)
CAROL = Seat(3, "carol", ("203.0.113.3", GAME_PORT), 0x0146_8C11, 0.110)
SEATS = (ALICE, BOB, CAROL)

_TURN_DONE = Template(play.TurnDone(worst_round_trip=11))
_ACKNOWLEDGEMENT = Template(play.Acknowledgement())


class Match:
    """The first seat is the host's. Tests change the public attributes as the game goes on."""

    def __init__(self, seats: Iterable[Seat] = SEATS, turn: int = 100) -> None:
        self.seats = list(seats)
        self.recording = Recording()
        self.random = random.Random(1999)
        self.now = 0.0
        self.turn = turn
        """That of the next headers."""
        self.turn_length = 0.125
        self.loss = 0.0
        """The share of long-header messages that get through only when they are sent again."""
        self.round_trips = {seat: seat.round_trip for seat in self.seats}
        self.frame_times = dict.fromkeys(self.seats, 20)
        self.out_of_sync: set[Seat] = set()
        self.serials = {seat: 2000 * seat.number + turn for seat in self.seats}
        self._sequences = dict.fromkeys(self.seats, 0)
        self._next_ping = 0.0

    def pairs(self, sender: Seat) -> list[Seat]:
        """Those to whom the capture sees the sender write."""
        return self.seats[1:] if sender == self.seats[0] else self.seats[:1]

    def put(self, sender: Seat, receiver: Seat, data: bytes, after: float = 0) -> float:
        """Record a datagram sent `after` seconds from now. Return when an answer would be sent."""
        one_way = max(self.round_trips[sender], self.round_trips[receiver]) / 2
        seen = self.now + after + (0 if sender == self.seats[0] else one_way)
        self.recording.udp(sender.peer, receiver.peer, data, seen)
        return after + one_way + _REPLY_TIME

    def send(self, sender: Seat, message: Layout | Template, **numbers: int) -> None:
        """Send a long-header message to everyone, who acknowledge it."""
        self._sequences[sender] += 1
        serial = self.serials[sender] = self.serials[sender] + 1
        header = {
            "network_source_id": sender.network_id,
            "sequence": self._sequences[sender] % 256,
            "communication_turn": self.turn,
            "individual_counter": serial,
        }
        template = Template(message) if isinstance(message, Layout) else message
        data = template.fill(**header | numbers)
        self.now += 0.0002
        for receiver in self.pairs(sender):
            is_lost = Wire(loss=self.loss).carry(self.now, self.random) is None
            if is_lost and sender == self.seats[0]:
                self.put(sender, receiver, data)
            answered = self.put(sender, receiver, data, RESEND_AFTER * is_lost)
            answer = _ACKNOWLEDGEMENT.fill(**ids(receiver, sender), individual_counter=serial)
            self.put(receiver, sender, answer, answered)

    def announce(self, sender: Seat, message: Layout) -> None:
        """Send a short-header message to everyone."""
        data = Template(message).fill(network_source_id=sender.network_id)
        for receiver in self.pairs(sender):
            self.put(sender, receiver, data)

    def chat(self, sender: Seat, text: str | bytes, to: str = "YYYNNNNN", **fields: Any) -> None:
        self.send(sender, play.Chat(player=sender.number, recipient_flags=to, text=text, **fields))

    def close_turn(self, seat: Seat) -> None:
        if self.turn % 32 == 2:
            self.send(seat, checksum(self.turn, self._clock(seat), seat in self.out_of_sync))
        timings = {"communication_turn_offset": self.turn, "frame_time": self.frame_times[seat]}
        self.send(seat, _TURN_DONE, **timings)
        self._sequences[seat] = 0

    def play(self, turns: int, seats: Iterable[Seat] | None = None) -> None:
        playing = list(seats or self.seats)
        for _ in range(turns):
            start = self.now
            for seat in playing:
                self.close_turn(seat)
            self.turn += 1
            self.wait(start + self.turn_length - self.now, playing)

    def wait(self, seconds: float, awake: Iterable[Seat] | None = None) -> None:
        """Let time pass, in which only pings flow."""
        end, awake = self.now + seconds, list(awake or self.seats)
        while self._next_ping < end:
            self.now = max(self.now, self._next_ping)
            self._next_ping = self.now + 8
            for sender in awake:
                for receiver in self.pairs(sender):
                    self._ping(sender, receiver, receiver in awake)
        self.now = end

    def _ping(self, sender: Seat, receiver: Seat, is_answered: bool) -> None:
        clock = self._clock(sender)
        ping = play.Ping(**ids(sender, receiver), time_passed=clock)
        answered = self.put(sender, receiver, bytes(ping))
        if is_answered:
            pong = play.Pong(**ids(receiver, sender), time_passed=clock)
            self.put(receiver, sender, bytes(pong), answered)

    def _clock(self, seat: Seat) -> int:
        return round(1000 * self.now) + 3220 * seat.number

    def launch(self) -> None:
        self.turn = 3
        self.serials = {seat: 2000 * seat.number for seat in self.seats}

    def sit_in_lobby(self, seconds: int, **settings: Any) -> None:
        slots = [seat.network_id for seat in self.seats] + [0] * (8 - len(self.seats))
        for second in range(0, seconds, 2):
            for seat in self.seats:
                self.announce(seat, lobby.KeepAlive(unknown=0x51A0 + seat.number))
            if second % 4 == 0:
                offer = lobby.Settings(player_network_ids=slots, rest=bytes(17), **settings)
                self.send(self.seats[0], offer)
            self.wait(2)

    def join(self, guest: Seat) -> None:
        """Search for the game and join it. DirectPlay opens a connection in each direction."""
        host, recording = self.seats[0], self.recording
        query = directplay.SessionQuery()
        recording.udp((guest.peer[0], 50_000), (host.peer[0], SEARCH_PORT), query, self.now)
        lines: dict[Seat, Conversation] = {}
        for index, message in enumerate(join_dialogue(guest, self.seats)):
            sender, receiver = (guest, host) if index % 2 else (host, guest)
            source = (sender.peer[0], 50_000 + guest.number)
            if sender not in lines:
                lines[sender] = recording.connect(source, (receiver.peer[0], JOIN_PORT))
            wait = guest.round_trip if sender == guest else _REPLY_TIME
            lines[sender].send(source, message, recording.now + wait)
        self.now = recording.now + 1


def join_dialogue(guest: Seat, seats: Sequence[Seat]) -> list[Layout]:
    """What host and guest say in turn, the host first."""
    present, machine = seats[: seats.index(guest)], _machine_id(guest)
    sockets = {"tcp": Socket(port=JOIN_PORT), "udp": Socket(port=GAME_PORT)}
    system = PackedPlayer(player_flags=9, network_id=machine, **sockets)
    player = PackedPlayer(
        player_flags=8,
        network_id=guest.network_id,
        system_player_id=machine,
        name_size=2 * len(guest.name) + 2,
        player_name=guest.name,
        **sockets,
    )
    session = {**_SESSION, "current_players": len(present)}
    others = [_present(seat, seat == seats[0]) for seat in present]
    roll = directplay.SuperPlayersReply(**session, players=others)
    roll.players_offset = roll.name_offset + 2 * len(roll.session_name) + 2
    return [
        directplay.SessionReply(**session),
        directplay.IdRequest(player_flags=9),
        directplay.IdReply(network_id=machine),
        directplay.AddForwardRequest(network_id=machine, new_player=system),
        roll,
        directplay.IdRequest(player_flags=8),
        directplay.IdReply(network_id=guest.network_id),
        directplay.CreatePlayer(network_id=guest.network_id, new_player=player),
    ]


def checksum(turn: int, clock: int, is_out_of_sync: bool = False) -> play.Checksum:
    """`turn` is the header's."""
    state = random.Random(2 * turn + is_out_of_sync)
    return play.Checksum(
        game_time=200 * turn,
        communication_turn_check=turn - 2,
        random_value=state.getrandbits(32),
        checksums=[state.getrandbits(24) for _ in range(5)],
        local_clock=clock,
    )


def ready(seat: Seat) -> lobby.Ready:
    return lobby.Ready(is_ready=1, option2=0x1E, player_id=seat.number, unknown2=1, unknown3=4)


def ids(sender: Seat, receiver: Seat) -> dict[str, Any]:
    return {"network_source_id": sender.network_id, "network_dest_id": receiver.network_id}


def _machine_id(seat: Seat) -> int:
    return seat.network_id + 1


def _present(seat: Seat, is_host: bool) -> SuperPackedPlayer:
    address = "0.0.0.0" if is_host else seat.peer[0]
    return SuperPackedPlayer(
        network_id=seat.network_id,
        present=0b0101,
        dialect_or_system_id=_machine_id(seat),
        player_name=seat.name,
        provider_size=32,
        tcp=Socket(address=address, port=JOIN_PORT),
        udp=Socket(address=address, port=GAME_PORT),
    )


def routine_action(seat: Seat, dice: random.Random) -> Layout:
    """The clicks that make up most of a game."""
    town = 1800 + 100 * seat.number
    units = dice.sample(range(town + 1, town + 12), dice.randint(1, 3))
    where = {axis: 30 * seat.number + dice.randrange(80) / 4 for axis in "xy"}
    order = {"player": seat.number, "ids": units, **where}
    kind = dice.random()
    if kind < 0.4:
        return unit_actions.Move(**order)
    if kind < 0.7:
        return unit_actions.Interact(target_id=dice.randrange(400, 900), **order)
    if kind < 0.85:
        return town_actions.Train(building_id=town, unit_type=83)
    return town_actions.Build(building_type=70, **order)


def _busy(match: Match, turns: int) -> None:
    for _ in range(turns):
        for seat in match.seats:
            if match.random.random() < 0.2 - 0.04 * seat.number:
                match.send(seat, routine_action(seat, match.random))
        match.play(1)


def _set_pace(match: Match, frames: int, frame_length: int) -> None:
    speed = play.Speed(frames_per_turn=frames, frame_length=frame_length, short_turn=match.turn)
    match.send(ALICE, speed)
    match.turn_length = frames * frame_length / 1000


def sample() -> Recording:
    """Two guests join, and all three play until one resigns."""
    match = Match(turn=0)
    settings = {
        "map_id": 9,
        "size_and_level": 0x13,
        "checkboxes": 0x08,
        "victory": 1,
        "player_civ_ids": [1, 17, 16, *[0x1E] * 5],
        "teams": [2, 2, 3, *[1] * 5],
    }
    match.join(BOB)
    match.join(CAROL)
    match.sit_in_lobby(4, **settings)
    match.chat(CAROL, "two on one? très bien", lobby_flag=1)
    for seat in (BOB, CAROL):
        match.wait(0.7)
        match.announce(seat, ready(seat))
    match.sit_in_lobby(4, **settings)
    match.launch()
    match.play(4)
    _set_pace(match, 8, 40)
    match.chat(BOB, "gl hf")
    _busy(match, 110)
    match.send(BOB, town_actions.Research(building_id=2000, player=2, technology=22))
    match.send(ALICE, town_actions.Game(subtype=1, player=1, value=2.0))
    _set_pace(match, 8, 30)
    _busy(match, 120)
    match.chat(ALICE, "she is on the east side", to="YYNNNNNN")
    seen_by = [1, 1, *[0] * 6]
    match.send(ALICE, town_actions.Flare(visible=seen_by, x=97, y=94, player_number=1, player_id=1))
    match.send(BOB, town_actions.Tribute(from_player=2, to_player=1, amount=100, fee=0.3))
    _busy(match, 60)
    match.send(ALICE, town_actions.Research(building_id=1900, player=1, technology=101))
    _busy(match, 150)
    match.send(CAROL, town_actions.TownBell(building_id=2100, active=1))
    _busy(match, 20)
    match.chat(CAROL, "gg")
    match.play(6)
    match.send(CAROL, town_actions.Resign(player_number=3, player_id=3))
    match.send(CAROL, play.Leave(last_synced_communication_turn=match.turn))
    match.play(3)
    return match.recording


def load(messages: int) -> Recording:
    match = Match()
    clicks = [(seat, Template(routine_action(seat, match.random))) for seat in match.seats * 20]
    for turn in range(messages * 10 // 90):
        if turn % 4 == 0:
            match.send(*clicks[turn // 4 % len(clicks)])
        match.play(1)
    return match.recording
