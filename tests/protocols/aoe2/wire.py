"""Bytes written out from the wire reference, without the project's layouts."""

import struct

from tests.support.reading import messages_of
from tools.synthetic import Recording

A, B, C = ("192.0.2.1", 2350), ("192.0.2.2", 2350), ("192.0.2.3", 2350)
A_ID, B_ID, C_ID = 0x1000, 0x0FFE, 0x0FFC
CONQUERORS = bytes.fromhex("3f3fe95d90fce14eae5a63dafa055950")
OTHER_GAME = bytes.fromhex("0ba552a0e0ff11cf9c4e00a0c905425e")


def short(command, body, source=A_ID, destination=B_ID):
    return struct.pack("<IIB3x", source, destination, command) + body


def long(command, body=b"", source=A_ID, turn=50, serial=2050):
    return struct.pack("<IIBB2sII", source, 0, command, 1, b"\x7b\0", turn, serial) + body


def turn_done(turn, serial, source=A_ID, closed=None):
    body = struct.pack("<B3sIBB2s", 0x44, b"\x96\x98\xf7", closed or turn, 5, 20, b"\x4c\xf7")
    return long(0x44, body, source, turn, serial)


def checksum(turn, state=1, source=A_ID, checked=None, serial=2050):
    body = struct.pack("<9I", 9000, checked or turn - 2, 77, 1, 2, 3, 4, state, source * 3)
    return long(0x4D, body, source, turn, serial)


def chat(text, length=None, lobby=0, **header):
    length = len(text) if length is None else length
    body = b"\1\0YYNNNNNN\x32\0" + struct.pack("<IB", length, lobby) + text + b"\0JUNK"
    return long(0x43, body, **header)


def envelope(inner):
    return struct.pack("<IH", 0xFAB00014 + len(inner), 2) + b"\x08\xfc" + bytes(12) + inner


def directplay(command, body=b""):
    return envelope(b"play" + struct.pack("<HH", command, 14) + body)


def query(guid=CONQUERORS):
    return directplay(0x02, guid + struct.pack("<II", 0, 1))


def description(guid=CONQUERORS):
    return struct.pack("<II16s16sII32x", 80, 0x44, bytes(range(16)), guid, 8, 2)


def wide(text):
    return f"{text}\0".encode("utf-16-le")


def reply(guid=CONQUERORS):
    return directplay(0x01, description(guid) + struct.pack("<I", 92) + wide("my game"))


def recording_of(*datagrams):
    """Each is (source, destination, bytes), and may add a time."""
    recording = Recording()
    for datagram in datagrams:
        recording.udp(*datagram)
    return recording


def decode(data, **options):
    (message,) = messages_of(
        recording_of((A, B, data)), decode_as=["udp.port==2350,aoe2"], **options
    )
    return message


def note_ids(message):
    return [note.id for note in message.notes]
