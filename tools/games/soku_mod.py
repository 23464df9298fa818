"""The synthetic capture in docs/example_mod: a Touhou battle in which a made-up mod taunts."""

import struct

from sokudiss.protocols.soku.labels import CLIENT_GAME
from sokudiss.protocols.soku.layers.game import GameInput
from tools.synthetic import Recording

_HOST, _CLIENT = ("192.0.2.1", 10800), ("192.0.2.2", 50000)


def sample() -> Recording:
    recording = Recording()
    for frame in range(1, 181):
        recording.udp(_HOST, _CLIENT, GameInput(frame_id=frame, inputs=[0, 0]), frame / 60)
        recording.udp(_CLIENT, _HOST, GameInput(type=CLIENT_GAME, frame_id=frame, inputs=[0]))
        if frame % 4 == 0:
            taunt, target = (2, b"Marisa") if frame % 60 == 0 else (1, b"Reimu")
            recording.udp(_CLIENT, _HOST, struct.pack("<BIB8s", 0x42, frame // 4, taunt, target))
    return recording
