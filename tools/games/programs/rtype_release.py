"""The server and clients of a synthetic R-Type game in the release dialect."""

from collections.abc import Sequence
from functools import cache
from itertools import cycle, islice
from random import Random
from string import ascii_letters
from typing import Any

from sokudiss.protocols.rtype.layers import release
from tools.games.rtype import release as script
from tools.games.rtype.release import FrameTemplate
from tools.games.template import message
from tools.network.internet import Machine, Message
from tools.network.program import Program
from tools.synthetic import Peer

_HEARTBEAT_PERIOD, _RESEND_SPACING = 1 / 15, 0.001
_CLIENT_TIMEOUT, _SERVER_TIMEOUT = 1.5, 5
_MAX_MISSING = 128
"""Assumption: a heartbeat lists no more than this, which keeps it within one packet."""
_LARGE_PERIOD = 6
"""Assumption: this often a message fills a packet. The largest recorded one has 307 bytes, which
no MTU black hole would touch."""
_HEARTBEAT = FrameTemplate(release.Heartbeat())


@cache
def _event(name: str, **values: Any) -> FrameTemplate:
    return FrameTemplate(script.event(name, **values))


@cache
def _large_update() -> FrameTemplate:
    text = "".join(Random(1).choices(ascii_letters, k=1750))
    return FrameTemplate(script.component(7, "ui:Text", text=text))


class _Channel:
    """One end's sequenced data. A datagram is resent only when the other end lists it."""

    def __init__(self, program: Program, peer: Peer) -> None:
        self._program, self._peer = program, peer
        self.heard_at = program.now
        self._sent: list[FrameTemplate] = []
        self._early: dict[int, Message] = {}
        self._in_order = self._highest = 0

    def send(self, content: FrameTemplate) -> None:
        self._sent.append(content)
        self._transmit(len(self._sent))

    def send_heartbeat(self, timestamp: int) -> None:
        gaps = (n for n in range(self._in_order + 1, self._highest) if n not in self._early)
        missing = list(islice(gaps, _MAX_MISSING))
        self._program.send(self._peer, _HEARTBEAT(timestamp=timestamp, missing=missing))

    def receive(self, packet: Message) -> list[str]:
        """Return the names of the events that are now in order."""
        self.heard_at = self._program.now
        for place, sequence in enumerate(packet.fields.get("missing", ())):
            self._program.after(place * _RESEND_SPACING, self._transmit, sequence)
        sequence = packet.fields.get("sequence", 0)
        if sequence > self._in_order:
            self._early[sequence] = packet
            self._highest = max(self._highest, sequence)
        events = []
        while ready := self._early.pop(self._in_order + 1, None):
            self._in_order += 1
            if ready.kind is release.Event:
                events.append(ready.fields["event"])
        return events

    def _transmit(self, sequence: int) -> None:
        packet = self._sent[sequence - 1](sequence=sequence, ack=self._in_order)
        self._program.send(self._peer, packet)


class Server(Program):
    """It sends about 140 updates a second to each client, as in the recorded game.

    Assumptions: it echoes only the heartbeats of connected clients; it says nothing to one that
    times out; the level starts for each client when that one is ready.
    """

    frame_length = 0.025

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine, script.SERVER[1])
        self.has_joined = True
        self._users: dict[Peer, int] = {}
        self._channels: dict[Peer, _Channel] = {}
        self._playing: list[Peer] = []
        self._updates = cycle(script.updates())

    def start(self) -> None:
        self.every(_LARGE_PERIOD, lambda: self._broadcast(_large_update()))

    def frame(self) -> None:
        for peer, channel in list(self._channels.items()):
            if self.now - channel.heard_at > _SERVER_TIMEOUT:
                self.give_up(f"silence of {peer[0]}")
                del self._channels[peer]
        for update in islice(self._updates, self.dice.randint(2, 5)):
            self._broadcast(update)

    def receive(self, source: Peer, packet: Message) -> None:
        if packet.kind is release.ReleaseGetChallenge:
            self._users[source] = packet.fields["user_id"]
            challenge = self.dice.getrandbits(32)
            self.send(source, message(release.ReleaseChallengeResponse(challenge=challenge)))
        elif packet.kind is release.ReleaseConnect:
            self._admit(source, list(self._users).index(source))
        elif channel := self._channels.get(source):
            events = channel.receive(packet)
            if packet.kind is release.Heartbeat:
                channel.send_heartbeat(packet.fields["timestamp"])
            if "PlayerCreated" in events:
                channel.send(_event("SceneChangeEvent", scene="loby", force=True))
            if "PlayerReady" in events:
                for scene in ("ready", "game", "level_1"):
                    channel.send(_event("SceneChangeEvent", scene=scene, force=scene == "game"))
                self._playing.append(source)
            if "DisconnectClient" in events:
                del self._channels[source]

    def quit(self) -> None:
        self._broadcast(_event("Disconnection"))
        self.stop()

    def _admit(self, peer: Peer, client: int) -> None:
        self.send(peer, message(release.ReleaseConnectResponse(client_id=client, server_id=9)))
        channel = self._channels[peer] = _Channel(self, peer)
        channel.send(_event("NewConnection", client=client, user_id=self._users[peer]))
        channel.send(_event("PlayerCreation", entity=script.SHIP + client, client=client))

    def _broadcast(self, content: FrameTemplate) -> None:
        for peer in self._playing:
            if channel := self._channels.get(peer):
                channel.send(content)


class Client(Program):
    """Assumptions: as in the text dialect, it never repeats a step of the handshake; when it gives
    up it says nothing."""

    def __init__(self, machine: Machine, server: Peer, user_id: int) -> None:
        super().__init__(machine, script.CLIENT[1])
        self._server, self._user_id = server, user_id
        self._channel = _Channel(self, server)
        self._id = 0
        self._is_playing = False

    def start(self) -> None:
        self._channel.heard_at = self.now
        self.send(self._server, message(release.ReleaseGetChallenge(user_id=self._user_id)))
        self.after(_HEARTBEAT_PERIOD, self.every, _HEARTBEAT_PERIOD, self._beat)

    def frame(self) -> None:
        if self.now - self._channel.heard_at > _CLIENT_TIMEOUT:
            self.give_up("silence")
            self.stop()
        elif self._is_playing and self.dice.random() < 0.04:
            ship, dx = script.SHIP + self._id, self.dice.choice((-1, 0, 1))
            self._channel.send(
                _event("UpdateDirection", entity=ship, dx=dx)
                if dx
                else _event("FireBullet", entity=ship)
            )

    def receive(self, source: Peer, packet: Message) -> None:
        if packet.kind is release.ReleaseChallengeResponse:
            self.send(source, message(release.ReleaseConnect(challenge=packet.fields["challenge"])))
        elif packet.kind is release.ReleaseConnectResponse:
            self._id = packet.fields["client_id"]
            self.joined()
        elif not self.has_joined:
            return
        events = self._channel.receive(packet)
        if "PlayerCreation" in events:
            own = {"entity": script.SHIP + self._id, "client": self._id}
            self._channel.send(_event("PlayerCreated", **own))
            self.after(1, self._get_ready)
        if "Disconnection" in events:
            self.stop()

    def quit(self) -> None:
        if self.has_joined:
            self._channel.send(_event("DisconnectClient", client=self._id))
        self.stop()

    def _get_ready(self) -> None:
        self._channel.send(_event("PlayerReady", client=self._id))
        self._is_playing = True

    def _beat(self) -> None:
        self._channel.send_heartbeat(round((1500 + self._user_id + self.now) * 1e9))


def programs(machines: Sequence[Machine], names: Sequence[str]) -> list[Program]:
    """The names go unused: every client of the release is called "Player"."""
    server = Server(machines[0])
    return [server, *(Client(m, server.address, 101 + n) for n, m in enumerate(machines[1:]))]
