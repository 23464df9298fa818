"""Synthetic captures in which a mod sends a message of its own, and plugins for one test only."""

import struct
import zlib
from contextlib import contextmanager

from sokudiss.protocols import registry
from sokudiss.protocols.ogar.layers import legacy_client
from sokudiss.protocols.rtype.layers import release
from tests.support import touhou
from tests.support.paths import SAMPLES
from tests.support.reading import frames_of, messages_of
from tools.synthetic import Recording

NAMES = [b"Brunhilde", b"Siegfried", b"Wotan"]


@contextmanager
def plugins_forgotten():
    parts = [(game, game.parts) for game in registry.built_in()]
    try:
        yield
    finally:
        for game, original in parts:
            game.parts = original
        for table in (registry.FILES, registry.FROM_FILES, registry.EXTENDED):
            table.clear()
        registry.plugins.cache_clear()


def body(number, order="<"):
    """A counter, and a name in twelve bytes."""
    return struct.pack(f"{order}I12s", number, NAMES[number % 3])


def touhou_with(datagrams):
    """One every tenth of a second, during a battle."""
    recording = touhou.joined()
    for data in datagrams:
        recording.udp(touhou.CLIENT, touhou.HOST, data, recording.now + 0.1)
    return recording


def _after_sample(name, datagram):
    """The sample, and then datagrams along the path of its last message."""
    recording, frames = Recording(), frames_of(SAMPLES / name)
    for frame in frames:
        recording.add(frame[2], (frame[1] - frames[0][1]) / 1e9)
    last = messages_of(SAMPLES / name)[-1]
    for number in range(1, 13):
        recording.udp(last.path.source, last.path.destination, datagram(number, last))
    return recording


def _over_tcp(port, greeting, answer, message):
    recording, client, server = Recording(), ("192.0.2.2", 50000), ("192.0.2.1", port)
    connection = recording.connect(client, server)
    connection.send(client, greeting[0])
    connection.send(server, answer)
    for data in (*greeting[1:], *map(message, range(1, 13))):
        connection.send(client, data, size=17)
    return recording


def _masked(data):
    return bytes([0x82, 0x80 | len(data), 1, 2, 3, 4]) + bytes(
        byte ^ (1 + at % 4) for at, byte in enumerate(data)
    )


def _retroarch():
    first, second = [
        m.data for m in messages_of(SAMPLES / "retroarch_basic.pcap") if m.name == "HEADER"
    ][:2]
    return _over_tcp(
        55435, [first], second, lambda n: struct.pack(">II", 0x4242, 16) + body(n, ">")
    )


def _ogar():
    request, answer = [m.data for m in messages_of(SAMPLES / "ogar_ffa.pcap")][:2]
    greeting = [request, _masked(bytes(legacy_client.Version(version=6))), _masked(b"\xff\0\0\0\0")]
    return _over_tcp(443, greeting, answer, lambda n: _masked(b"\x47" + body(n)))


def _release_event(number, _):
    content = b"\1" + struct.pack(">I", 5) + b"Taunt" + body(number, ">")
    return bytes(release.Data(sequence=90_000 + number, piece=zlib.compress(content)))


def rtype_release_with(content):
    def datagram(number, _):
        return bytes(release.Data(sequence=90_000 + number, piece=zlib.compress(content)))

    return _after_sample("rtype_release_game.pcap", datagram)


def _aoe2(head):
    ids = next(m for m in messages_of(SAMPLES / "aoe2_synthetic.pcap") if m.name == "CHAT").data[:8]
    return _after_sample("aoe2_synthetic.pcap", lambda n, _: ids + head + body(n))


def _rtype_text(number, last):
    return last.data[: 8 if last.layout.from_server else 16] + b"\x42" + body(number)


# For each way to carry a message: the game, the prefix, the bytes before `body`, and the capture.
MODS = {
    "soku": ("soku", b"\x42", 1, lambda: touhou_with(b"\x42" + body(n) for n in range(1, 13))),
    "retroarch": ("retroarch", b"\0\0\x42\x42", 8, _retroarch),
    "ogar": ("ogar", b"\x47", 1, _ogar),
    "aoe2": ("aoe2", b"\x7e", 12, lambda: _aoe2(b"\x7e\0\0\0")),
    "aoe2 action": ("aoe2", b"\x3e\xee", 21, lambda: _aoe2(b"\x3e" + bytes(11) + b"\xee")),
    "rtype text": (
        "rtype",
        b"\x42",
        9,
        lambda: _after_sample("rtype_synthetic.pcap", _rtype_text),
    ),
    "rtype release": (
        "rtype",
        b"Taunt",
        10,
        lambda: _after_sample("rtype_release_game.pcap", _release_event),
    ),
}
