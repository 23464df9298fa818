"""A steady game in the release dialect, captured at its one client."""

from functools import cache
from itertools import cycle
from math import cos, sin
from typing import Any

from sokudiss.layout import Layout
from sokudiss.protocols.rtype.layers import components, events, release
from sokudiss.protocols.rtype.layers.contents import ComponentContent, EventContent
from tools.games.template import Template
from tools.synthetic import Recording

SERVER, CLIENT = ("192.0.2.1", 4242), ("198.51.100.7", 50_001)
SHIP = 30
_ROUND_TRIP, _BEAT, _COMPONENTS_IN_A_BEAT = 0.03, 1 / 15, 10


def event(name: str, **values: object) -> Layout:
    data = events.BY_NAME[name](**values)
    packet: Layout = release.Event() / EventContent(event=name) / data
    return packet


def component(entity: int, name: str, **values: object) -> Layout:
    data = components.BY_NAME[name](**values)
    packet: Layout = release.Component() / ComponentContent(entity=entity, component=name) / data
    return packet


def join(recording: Recording, client: tuple[str, int] = CLIENT, client_id: int = 0) -> None:
    recording.udp(client, SERVER, release.ReleaseGetChallenge(user_id=101 + client_id))
    recording.udp(SERVER, client, release.ReleaseChallengeResponse(challenge=77))
    recording.udp(client, SERVER, release.ReleaseConnect(challenge=77))
    recording.udp(SERVER, client, release.ReleaseConnectResponse(client_id=client_id, server_id=9))


class FrameTemplate(Template):
    """A layout describes its frame unmasked, so the mask comes off and goes on again."""

    def __init__(self, packet: Layout) -> None:
        super().__init__(packet, release.unwrap(bytes(packet)))
        if isinstance(packet, release.Event):
            self.defaults["event"] = packet.event

    def fill(self, **fields: Any) -> bytes:
        return release.wrap(super().fill(**fields))


@cache
def updates() -> list[FrameTemplate]:
    """The mix of the recorded game: mostly positions, and the timers of bullets."""
    packets = []
    for step in range(100):
        packets += [
            component(SHIP, "moving:Position", x=0.6 * cos(step / 16), y=0.6 * sin(step / 8), z=2),
            component(42, "moving:Position", x=step / 50 - 1, y=0.25, z=2),
            component(42, "projectile:Temporal", lifetime=2, elapsed=step / 50),
            component(42, "projectile:Fragile", hits=1, delta=step / 50),
        ]
    return [FrameTemplate(packet) for packet in (*packets, event("DeleteClientEntity", entity=42))]


def load(messages: int) -> Recording:
    recording = Recording()
    join(recording)
    stream, heartbeat = cycle(updates()), FrameTemplate(release.Heartbeat())
    fire = FrameTemplate(event("FireBullet", entity=SHIP))
    sent = fired = 0
    for beat in range(1, messages // (_COMPONENTS_IN_A_BEAT + 2) + 1):
        now = beat * _BEAT
        echo = heartbeat.fill(timestamp=round(now * 1e9))
        recording.udp(CLIENT, SERVER, echo, now)
        recording.udp(SERVER, CLIENT, echo, now + _ROUND_TRIP)
        if beat % 15 == 1:
            fired += 1
            recording.udp(CLIENT, SERVER, fire.fill(sequence=fired, ack=sent), now)
        for index in range(_COMPONENTS_IN_A_BEAT):
            sent += 1
            update = next(stream).fill(sequence=sent, ack=fired)
            recording.udp(SERVER, CLIENT, update, now + _ROUND_TRIP + index / 1000)
    return recording
