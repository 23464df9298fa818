"""Bytes put together from the reference, without the layouts under test."""

import struct
import zlib

from tests.support.reading import messages_of
from tools.synthetic import Recording

SERVER, CLIENT, OTHER = ("192.0.2.1", 4242), ("198.51.100.7", 50_001), ("203.0.113.9", 50_002)
FORCED = {"decode_as": ["udp.port==4242,rtype"]}


def text(line):
    return b"gggg" + line.encode() + b"\0"


def server_packet(sequence, operations, acknowledged=0):
    return struct.pack("<II", sequence, acknowledged) + operations + b"\0"


def client_packet(sequence, operations, heard=0, command=0, server_id=9):
    return struct.pack("<IIII", sequence, server_id, heard, command) + operations + b"\0"


def entity(number, **components):
    parts = (k.encode() + b"\0" + struct.pack("<I", len(v)) + v for k, v in components.items())
    return struct.pack("<BI", 2, number) + b"".join(parts)


def removal(number):
    return struct.pack("<BI", 1, number)


def gamestate(items=b"", slot=0):
    return struct.pack("<BIB", 1, 0, slot) + items + b"\0"


def snapshot(time, delta=0, items=b""):
    return struct.pack("<BIB", 3, time, delta) + items + b"\0"


def server_command(number, line):
    return struct.pack("<BI", 2, number) + line.encode() + b"\0"


def client_command(number, line):
    return struct.pack("<BI", 1, number) + line.encode() + b"\0"


def farewell(reason):
    return bytes([4, len(reason)]) + reason.encode()


def move(count=3):
    return bytes([2, count]) + b"\x28\x01\x01" * count


def acknowledge(number):
    return struct.pack("<BI", 3, number)


def framed(body, heartbeat=False):
    plain = bytes.fromhex("93274836") + bytes([heartbeat]) + body
    return bytes(byte ^ 0x43 for byte in plain) + bytes.fromhex("4267ab01")


def string(value):
    return struct.pack(">I", len(value)) + value.encode()


def heartbeat(clock, *missing):
    return framed(struct.pack(f">QI{len(missing)}Q", clock, len(missing), *missing), True)


def piece(sequence, stream, ack=0, last=True, priority=False):
    return framed(struct.pack(">QQ??", sequence, ack, last, priority) + stream)


def data(sequence, content, ack=0):
    return piece(sequence, zlib.compress(content), ack)


def event(name, values=b""):
    return b"\1" + string(name) + values


def component(name, values=b"", entity=30):
    return struct.pack(">BQ", 2, entity) + string(name) + values


def recording_of(*packets):
    """Each is (sender, bytes) or (sender, bytes, time); the server talks to CLIENT."""
    recording = Recording()
    for sender, *rest in packets:
        recording.udp(sender, CLIENT if sender == SERVER else SERVER, *rest)
    return recording


def decoded(sender, datagram):
    (message,) = messages_of(recording_of((sender, datagram)), **FORCED)
    return message


def note_ids(message):
    return [note.id for note in message.notes]


TEXT_JOIN = [
    (CLIENT, text("getchallenge")),
    (SERVER, text("challengeResponse;77")),
    (CLIENT, text("connect;1;77;alice")),
    (SERVER, text("connectResponse;0;9")),
]
RELEASE_JOIN = [
    (CLIENT, framed(struct.pack(">Bi", 3, 101))),
    (SERVER, framed(struct.pack(">BI", 7, 77))),
    (CLIENT, framed(struct.pack(">BI", 4, 77) + string("Player"))),
    (SERVER, framed(struct.pack(">BBI", 8, 0, 9))),
]
