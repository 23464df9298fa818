"""Synthetic Touhou 12.3 games, scripted step by step. `programs` has players that react."""

import random
from collections import deque
from functools import cache
from typing import SupportsBytes

from sokudiss.protocols.soku import labels
from sokudiss.protocols.soku.labels import BATTLE, CLIENT_GAME, HOST_GAME, SELECT
from sokudiss.protocols.soku.layers import game, joining
from sokudiss.protocols.soku.layers.common import Address
from tools.games.template import Template
from tools.network.wire import Wire
from tools.synthetic import Peer, Recording

HOST = ("192.0.2.1", 10800)
CLIENT = ("198.51.100.2", 54015)
SPECTATOR = ("203.0.113.3", 39965)
FRAME = 1 / 60
RETRY = 0.129
REPLAY_OFFSET = 61
"""A spectator's frame 1 is the host's frame 62."""
HOST_DECK = [1, 1, 13, 13, 100, 100, 101, 101, 104, 104, 107, *[200] * 4, 201, 204, 204, 208, 208]
CLIENT_DECK = [0, 0, 1, 102, 102, 103, 103, 106, 110, 110, *[200] * 3, *[203] * 4, 205, 207, 207]

_MOVES = (0, 0, 4, 4, 8, 8, 2, 1, 5, 9, 6, 10, 0x10, 0x12, 0x18, 0x20, 0x24, 0x40, 0x84, 0x88)
_PATTERN_FRAMES = 3600
_MOST_FRAMES = 30
_INPUT = Template(game.GameInput())


@cache
def _pattern(player: int) -> list[int]:
    generator = random.Random(player)
    held: list[int] = []
    while len(held) < _PATTERN_FRAMES:
        is_card = generator.random() < 0.03
        move = generator.choice((0x100, 0x200) if is_card else _MOVES)
        held += [move] * generator.randint(3, 20)
    return held


def pressed(frame: int) -> tuple[int, int]:
    """The host's and the client's input words on a battle frame, as the host counts frames."""
    return _pattern(1)[frame % _PATTERN_FRAMES], _pattern(2)[frame % _PATTERN_FRAMES]


def words(scene: int, frame: int) -> tuple[int, int]:
    """As `pressed`, in either scene."""
    return pressed(frame) if scene == BATTLE else (0, 0x10 if frame % 40 > 35 else 0)


def address(peer: Peer) -> Address:
    return Address(address=peer[0], port=peer[1])


def hello(peer: Peer, target: Peer | None = None, hint: int = 0) -> joining.Hello:
    return joining.Hello(
        peer_address=address(peer), target_address=address(target or peer), port_hint=hint
    )


def replay(match_id: int, held: int, newest: int, last: int = 0) -> bytes:
    """The frames after `held` up to `newest`, as a spectator counts them."""
    inputs = [w for f in range(newest, held, -1) for w in reversed(pressed(f + REPLAY_OFFSET))]
    data = game.ReplayData(
        frame_id=2 * newest, end_frame_id=2 * last, match_id=match_id, inputs=inputs
    )
    return bytes(data.deflated())


def game_input(sender: int, scene: int, frame: int, inputs: tuple[int, ...]) -> bytes:
    return _INPUT.fill(
        type=sender, frame_id=frame, scene_id=scene, inputs_count=len(inputs), inputs=inputs
    )


def game_match(match_id: int, client_deck: list[int]) -> game.GameMatch:
    """A spectator's if it has the client's deck, and otherwise the client's."""
    return game.GameMatch(
        host_data=game.Player(character_id=0, deck=HOST_DECK),
        client_data=game.Player(character_id=1, skin_id=2, deck=client_deck),
        stage_id=10,
        music_id=10,
        random_seed=0x5EED0000 + match_id,
        match_id=match_id if client_deck else 0,
    )


class Game:
    """Change `round_trip`, `loss` or `frame_time` between calls to change the conditions."""

    def __init__(
        self,
        recording: Recording | None = None,
        host: Peer = HOST,
        client: Peer = CLIENT,
        captured_at: Peer | None = None,
        round_trip: float = 0.04,
    ) -> None:
        self.recording = recording or Recording()
        self.host, self.client = host, client
        self.captured_at = captured_at or host
        self.round_trip, self.loss, self.frame_time = round_trip, 0.0, FRAME
        self.now = 0.0
        self.match_id = 0
        self.spectator: Peer | None = None
        self._random = random.Random(1)
        self._watched = (0, 0)
        self._last_frame = 0
        self.enter(BATTLE)

    def send(self, sender: Peer, receiver: Peer, data: SupportsBytes | bytes) -> float | None:
        """Record a packet as the capturing machine sees it. Return when it arrives, if it does."""
        arrival = Wire(self.round_trip / 2, loss=self.loss).carry(self.now, self._random)
        seen = arrival if receiver == self.captured_at else self.now
        if seen is not None:
            self.recording.udp(sender, receiver, data, seen)
        return arrival

    def talk(self, first: Peer, second: Peer, *turns: SupportsBytes | bytes) -> None:
        """The two peers answer each other in turn."""
        for data in turns:
            self.send(first, second, data)
            self.now += self.round_trip / 2 + 0.001
            first, second = second, first

    def greet(self, joiner: Peer, node: Peer) -> None:
        second_socket = (joiner[0], 11_000 + joiner[1] % 1000)
        for sender in (joiner, second_socket, joiner, joiner, joiner):
            began = self.now
            self.talk(sender, node, hello(node), joining.Olleh())
            self.now = began + 0.001
        self.now += RETRY

    def join(self, game_id: bytes = labels.UNMODIFIED_ID, name: str | bytes = "bob") -> None:
        self.greet(self.client, self.host)
        request = joining.InitRequest(game_id=game_id, profile_name=name)
        success = joining.InitSuccess(host_profile="alice", client_profile=name)
        self.talk(self.client, self.host, request, success)

    def watch(self, spectator: Peer = SPECTATOR) -> None:
        """A spectator joins while play goes on: first it asks to play, then to spectate."""
        began = self.now
        first_socket = (spectator[0], spectator[1] + 777)
        success = joining.InitSuccess(
            spectate_info=labels.AS_SPECTATOR, host_profile="alice", client_profile="bob"
        )
        for joiner, request, answer in (
            (first_socket, joining.InitRequest(profile_name="carol"), joining.InitError()),
            (spectator, joining.InitRequest(request_type=labels.SPECTATE), success),
        ):
            self.greet(joiner, self.host)
            redirect = joining.Redirect(target_address=address(self.client))
            self.talk(joiner, self.host, request, redirect, hello(self.host, self.client))
            self.send(self.host, self.client, joining.Punch(address=address(joiner)))
            self.talk(joiner, self.client, hello(self.client), joining.Olleh(), request, answer)
            self.now += 1
        joined, self.now = self.now, began
        self.play(round((joined - began) / self.frame_time) + 1)
        self.spectator = spectator

    def enter(self, scene: int) -> None:
        self.scene = scene
        self.frame = self._received = self._acknowledged = 0
        self._to_client: deque[tuple[float, int]] = deque()
        self._to_host: deque[tuple[float, int]] = deque()

    def load_scene(self, scene: int) -> None:
        loaded = game.GameLoaded(type=CLIENT_GAME, scene_id=scene)
        self.talk(self.client, self.host, loaded, game.GameLoadedAck(scene_id=scene))
        self.enter(scene)

    def select(self, frames: int = 60) -> None:
        self.load_scene(SELECT)
        self.play(frames)

    def start_match(self) -> None:
        self.match_id, self._last_frame = self.match_id + 1, 0
        host, client = self.host, self.client
        request, ack = game.GameMatchRequest, game.GameMatchAck
        self.talk(host, client, request(), ack(type=CLIENT_GAME), self.match(client_deck=[]))
        own_deck = game.ClientMatch(client_data=game.OnlyDeck(deck=CLIENT_DECK))
        self.talk(client, host, request(type=CLIENT_GAME), ack(), own_deck)
        self.now += 1
        self.load_scene(BATTLE)

    def match(self, client_deck: list[int] = CLIENT_DECK) -> game.GameMatch:
        return game_match(self.match_id, client_deck)

    def play(self, frames: int) -> None:
        for _ in range(frames):
            self.frame += 1
            self._host_frame()
            self.now += self.frame_time / 2
            self._client_frame()
            if self.frame % 30 == 0:
                self._chain()
            if self.frame % 4 == 0 and self.spectator and self.match_id:
                self._poll(self.spectator)
            self.now += self.frame_time / 2

    def end_match(self) -> None:
        self._last_frame = max(self.frame - REPLAY_OFFSET, 0)
        self.select()

    def quit(self) -> None:
        if self.spectator:
            self.talk(self.spectator, self.client, joining.Quit())
        self.talk(self.client, self.host, joining.Quit())

    def _host_frame(self) -> None:
        while self._to_host and self._to_host[0][0] <= self.now:
            self._acknowledged = self._to_host.popleft()[1]
        oldest = max(self._acknowledged, self.frame - _MOST_FRAMES)
        inputs = tuple(w for f in range(self.frame, oldest, -1) for w in words(self.scene, f))
        packet = game_input(HOST_GAME, self.scene, self.frame, inputs)
        if arrival := self.send(self.host, self.client, packet):
            self._to_client.append((arrival, self.frame))

    def _client_frame(self) -> None:
        while self._to_client and self._to_client[0][0] <= self.now:
            self._received = self._to_client.popleft()[1]
        word = words(self.scene, self._received + 1)[1:]
        packet = game_input(CLIENT_GAME, self.scene, self._received, word)
        if arrival := self.send(self.client, self.host, packet):
            self._to_host.append((arrival, self._received))

    def _chain(self) -> None:
        chain = bytes(joining.Chain(spectator_count=4 if self.spectator else 1))
        for peer in filter(None, (self.host, self.spectator)):
            self.send(peer, self.client, chain)
            self.send(self.client, peer, chain)

    def _poll(self, spectator: Peer) -> None:
        match_id, held = self._watched
        request = game.GameReplayRequest(frame_id=2 * held if match_id else -1, match_id=match_id)
        if match_id != self.match_id:
            answer, self._watched = bytes(self.match()), (self.match_id, 0)
        else:
            known = self._last_frame or max(self._received - REPLAY_OFFSET, 0)
            newest = min(known, held + _MOST_FRAMES)
            answer = replay(match_id, held, newest, self._last_frame)
            self._watched = (match_id, newest)
        began = self.now
        self.talk(spectator, self.client, request, answer)
        self.now = began


def sample() -> Recording:
    """Two players and a spectator, through a whole match with a few seconds of lag in it."""
    played = Game()
    played.join()
    played.select(120)
    played.start_match()
    played.play(200)
    played.watch()
    played.play(400)
    played.round_trip, played.loss = 0.19, 0.04
    played.play(270)
    played.round_trip, played.loss = 0.04, 0.0
    played.play(500)
    played.end_match()
    played.quit()
    return played.recording


def load(messages: int) -> Recording:
    """One long battle between two players."""
    played = Game()
    played.join()
    played.start_match()
    # Each frame is two packets, and every thirtieth brings two CHAINs.
    played.play(messages * 30 // 62)
    return played.recording
