"""Small synthetic Touhou captures, for tests that are about something else."""

from sokudiss.protocols.soku.labels import CLIENT_GAME
from sokudiss.protocols.soku.layers import game, joining
from sokudiss.protocols.soku.layers.common import Address
from tools.synthetic import Recording

HOST, CLIENT = ("192.0.2.1", 10800), ("192.0.2.2", 50000)
GAME_ID = bytes.fromhex("6e7365d9ffc46e488d7ca19231347295")


def hello(to=HOST):
    address = Address(address=to[0], port=to[1])
    return bytes(joining.Hello(peer_address=address, target_address=address))


def play_request(name):
    """Written out from the wire reference."""
    name = name if isinstance(name, bytes) else name.encode("cp932")
    return (b"\5" + GAME_ID + b"\0\0\0\0\x28\0\0\0\1" + bytes([len(name)]) + name).ljust(65, b"\0")


def play_accepted(host_name, client_name):
    names = b"".join(name.encode("cp932").ljust(32, b"\0") for name in (host_name, client_name))
    return b"\6\0\0\0\0\x10\0\0\0\x44\0\0\0" + names + bytes(4)


def add_battle(recording, frames, host=HOST, client=CLIENT):
    """The host holds A on odd frames; the client holds up on every third."""
    for frame in range(1, frames + 1):
        words = [0x10 * (frame % 2), int(frame % 3 == 0)]
        recording.udp(
            host, client, game.GameInput(frame_id=frame, inputs=words), recording.now + 0.012
        )
        reply = game.GameInput(type=CLIENT_GAME, frame_id=frame, inputs=words[1:])
        recording.udp(client, host, reply, recording.now + 0.004)
    return recording


def joined(name="bob", frames=10):
    """Four packets of handshake, then two for each frame."""
    recording = Recording()
    recording.udp(CLIENT, HOST, hello())
    recording.udp(HOST, CLIENT, b"\3")
    recording.udp(CLIENT, HOST, play_request(name))
    recording.udp(HOST, CLIENT, play_accepted("alice", name))
    return add_battle(recording, frames)
