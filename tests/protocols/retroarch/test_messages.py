"""Every message, from bytes written out by the wire reference, and detection."""

import random
import zlib

import pytest

from sokudiss.dissection.scrubber import Scrubber
from sokudiss.layout.summary import SUMMARIES
from sokudiss.protocols.retroarch import savestates
from sokudiss.protocols.retroarch.dissector import shell_layout
from tests.support.paths import shared_files
from tests.support.reading import messages_of, report_of
from tools.games.retroarch import CLIENT, HOST, Game, joypad, load
from tools.synthetic import Recording

FORCED = ["tcp.port==55435,retroarch", "udp.port==55435,retroarch"]


def words(*values):
    return b"".join(value.to_bytes(4) for value in values)


def command(number, *pieces):
    payload = b"".join(words(p) if isinstance(p, int) else p for p in pieces)
    return words(number, len(payload)) + payload


def text(value, size=32):
    return value.encode().ljust(size, b"\0")


ANN, ID = text("Ann"), bytes(range(1, 13))
CORE = text("Core") + text("1.0 ")
INFO = {"core_name": "Core", "core_version": "1.0 ", "content_crc": 0x41424344}
HEADER_V4 = words(0x245, 0x40008, 1, 0)
CONTAINER = b"NETPLAY\1MEM \3\0\0\0abc\0\0\0\0\0ACHV\1\0\0\0\1\0\0\0\0\0\0\0END \0\0\0\0"
BARE = {0: "ACK", 1: "NAK", 2: "DISCONNECT", 0x24: "SPECTATE", 0x41: "REQUEST_SAVESTATE"}
BARE |= {0x44: "RESUME", 0x47: "CHEATS", 0x61: "CFG", 0x62: "CFG_ACK", 0x22: "INFO", 0x25: "PLAY"}
BARE |= {0x1100: "PING_REQUEST", 0x1101: "PING_RESPONSE"}
FROM_HOST = [
    *((name, command(number), {"payload_size": 0}) for number, name in BARE.items()),
    ("HEADER", b"RANP" + words(0x40008, 1, 0xABCD, 7, 0x455), {"salt": 0xABCD}),
    ("HEADER", b"FULL" + words(0, 0, 0, 6, 0), {"magic": "FULL", "protocol_version": 6}),
    ("HEADER", b"DENY" + words(0, 0, 0, 6, 0), {"magic": "DENY"}),
    ("HEADER", HEADER_V4, {"build_hash": 0x245, "compression": 1}),
    ("RATS", b"RATS" + ID, {"session_id": ID}),
    ("RATL", b"RATL" + ID, {"peer_id": ID}),
    ("RATP", b"RATP", {}),
    ("RATA", b"RATA" + ID + words(0, 0, 0xFFFF, 0xC0000202), {"peer_address": "::ffff:192.0.2.2"}),
    ("INPUT", command(3, 9, 2, 0x108), {"client_number": 2, "controller_input": 0x108}),
    ("INPUT", command(3, 9, 1, 5, 6), {"frame_number": 9, "input_words": [5, 6]}),
    (
        "INPUT",
        command(3, 9, 0x80000001, 1, 0xF83003E8, 0),
        {"is_server_data": 1, "player": 1, "analog_1_input": {"x": 1000, "y": -2000}},
    ),
    ("NOINPUT", command(4, 9), {"frame_number": 9}),
    ("NICK", command(0x20, ANN), {"nickname": "Ann"}),
    ("INFO", command(0x22, 0x41424344, CORE), INFO),
    ("INFO", command(0x22, CORE, 0x41424344), INFO),
    (
        "SYNC",
        command(0x23, 9, 0x80000002, *[1] * 16, bytes(16), *[0] * 16, ANN, b"ram"),
        {"paused": 1, "client_number": 2, "nickname": "Ann", "sram": b"ram"},
    ),
    (
        "SYNC",
        command(0x23, 9, 3, 7, *[1] * 16, ANN, b"ram"),
        {"paused": 0, "connected_players": 3, "flip_frame": 7, "sram": b"ram"},
    ),
    (
        "MODE",
        command(0x26, 9, 0x60000002, 4, bytes(16), ANN),
        {"you": 0, "playing": 1, "slave": 1, "client_number": 2, "client_ports": 4},
    ),
    ("MODE", command(0x26, 9, 0x30001), {"you": 1, "playing": 1, "slave": 0, "player_number": 1}),
    ("MODE_REFUSED", command(0x27, 2), {"reason": 2}),
    ("CRC", command(0x40, 9, 0xDEADBEEF), {"hash": 0xDEADBEEF}),
    ("LOAD_SAVESTATE", command(0x42, 9, 3, b"abc"), {"core_state": b"abc"}),
    ("LOAD_SAVESTATE", command(0x42, 9, 3, zlib.compress(b"abc")), {"state_crc": 0x352441C2}),
    ("LOAD_SAVESTATE", command(0x42, 9, 48, CONTAINER), {"core_state": b"abc"}),
    ("PAUSE", command(0x43, ANN), {"nickname": "Ann"}),
    ("STALL", command(0x45, 5), {"frames": 5}),
    ("RESET", command(0x46, 9), {"frame_number": 9}),
    ("NETPACKET", words(0x48, 2, 0xFFFF) + b"hi", {"client_id": 0xFFFF, "data": b"hi"}),
    ("FLIP_PLAYERS", command(0x60, 9), {"frame_number": 9}),
    ("PLAYER_CHAT", command(0x1000, ANN, "é".encode()), {"nickname": "Ann", "text": "é"}),
    ("SETTING_ALLOW_PAUSING", command(0x2000, 1), {"allow_pausing": 1}),
    ("SETTING_INPUT_LATENCY_FRAMES", command(0x2001, 0xFFFFFFFF, 3), {"min_latency": -1}),
]
FROM_CLIENT = [
    ("HEADER", b"RANP" + words(0x40008, 1, 7, 5, 0x455), {"highest_protocol": 7}),
    ("HEADER", b"POKE", {"magic": "POKE"}),
    ("RATA", b"RATA" + ID, {"peer_id": ID}),
    ("PASSWORD", command(0x21, b"ab" * 32), {"password_hash": "ab" * 32}),
    ("PLAY", command(0x25, 0x80240006), {"as_slave": 1, "share_mode": 0x24, "wanted_ports": 6}),
    ("PLAYER_CHAT", command(0x1000, b"x" * 40), {"text": "x" * 40}),
]
OLD_TAIL = CORE + text("Game", 256) + text("-5")
DATAGRAMS = [
    (b"RANQ", {}),
    (b"RANQ" + words(4), {"protocol_version": 4}),
    (b"RANQ" + words(5) + bytes(484), {"protocol_version": 5}),
    (b"RANS" + words(4, 9) + text("1.6.0") + ANN + OLD_TAIL, {"content_crc_text": "-5"}),
    (b"RANS" + words(5, 9) + bytes(64) + ANN + text("unix") + OLD_TAIL, {"nickname": "Ann"}),
    (
        b"RANS" + words(7, 9, 1) + ANN + text("unix") + CORE + text("1.14") + text("Game", 512),
        {"content_crc": 7, "tcp_port": 9, "retroarch_version": "1.14", "content_name": "Game"},
    ),
]


def sent(data, sender=HOST, handshake=True, size=1400, **options):
    recording = Recording()
    recording.connect(CLIENT, HOST, handshake).send(sender, data, size=size)
    return messages_of(recording, **options)


def notes(messages):
    return [(m.name, *(note.id for note in m.notes)) for m in messages]


@pytest.mark.parametrize("handshake", [True, False])
@pytest.mark.parametrize(
    ("sender", "name", "data", "expected"),
    [(HOST, *case) for case in FROM_HOST] + [(CLIENT, *case) for case in FROM_CLIENT],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_message_alone(sender, name, data, expected, handshake):
    (message,) = sent(data, sender, handshake, decode_as=FORCED)
    assert (message.name, message.notes) == (name, ())
    assert {key: message.fields[key] for key in expected} == expected
    assert "=" not in SUMMARIES[message.layout](message.fields)
    assert shell_layout(data, "tcp", sender == CLIENT) is message.layout


@pytest.mark.parametrize(("data", "expected"), DATAGRAMS, ids=lambda value: len(value))
def test_discovery_on_any_port(data, expected):
    recording = Recording()
    recording.udp(CLIENT, ("192.0.2.1", 999), data)
    (message,) = messages_of(recording)
    assert (message.name, message.notes) == (data[:4].decode(), ())
    assert {key: message.fields[key] for key in expected} == expected


def test_a_whole_game_of_protocol_4_on_another_port():
    recording, host = Recording(), ("192.0.2.1", 999)
    talk = recording.connect(CLIENT, host)
    for sender in (host, CLIENT):
        talk.send(sender, HEADER_V4 + command(0x20, ANN) + command(0x22, CORE, 1))
    talk.send(host, command(0x23, 9, 1, 0, *[1] * 16, text("Ann (2)"), bytes(500)))
    talk.send(CLIENT, command(0x25, 1))
    talk.send(host, command(3, 9, 0x80000000, 1, 0, 0) + command(0x26, 10, 0x30001))
    talk.send(CLIENT, command(3, 10, 1, 0x100, 0, 0))
    assert [m.fields["as_slave"] for m in messages_of(recording) if m.name == "PLAY"] == [1]
    report = report_of(recording)
    facts = report.sessions[0].facts()
    peers = [facts["host"], *facts["clients"]]
    assert [(p["nickname"], p["player_numbers"], p["buttons_pressed"]) for p in peers] == [
        ("Ann", [1], ["B"]),
        ("Ann (2)", [2], ["A"]),
    ]
    assert (facts["netplay_protocols"], report.findings) == ([4], [])


def test_release_1_4_1_has_cheats_where_reset_is():
    assert sent(words(0x25D, 0x40008, 1, 0) + command(0x46))[1].name == "CHEATS"


def test_words_are_split_by_the_devices_of_sync():
    devices, owners = [2, 0x104, 3, 5, *[1] * 12], [1, 1, 1, 1, *[0] * 12]
    sync = command(0x23, 9, 1, *devices, bytes(16), *owners, ANN)
    held = command(3, 9, 0, 0x0C, 0xFFFF0002, 4, 0, 0, 0x8000, 0, 0, 0, 0x100, 1, 0)
    message = sent(sync + held, decode_as=FORCED)[1]
    assert SUMMARIES[message.layout](message.fields) == (
        "frame 9 client 0 P1 mouse left+right (2, -1), P2 light gun trigger (0, 0), "
        "P3 keyboard b, P4 analog pad A (1, 0) (0, 0)"
    )


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (command(0x77, b"new"), ("UNKNOWN", "unknown")),
        (command(0x40, 9), ("CRC", "malformed")),
        (words(0x42, 0xFFFFFFFF), ("LOAD_SAVESTATE", "malformed")),
        (command(0x42, 9, 4, zlib.compress(b"abc")), ("LOAD_SAVESTATE", "malformed")),
        (command(0x42, 9, 4, zlib.compress(b"abcd")[:-5]), ("LOAD_SAVESTATE", "malformed")),
    ],
)
def test_a_bad_command_costs_only_itself(data, expected):
    messages = sent(joypad(1, 0) + data + joypad(2, 0), decode_as=FORCED)
    assert notes(messages) == [("INPUT",), expected, ("INPUT",)]


def test_a_hole_inside_a_message_keeps_the_place_and_a_larger_one_is_searched_past():
    game, nick = Game().greet(), command(0x20, ANN)
    game.host(nick[:12])
    game.talk.lose(HOST, 20)
    game.host(nick[32:], joypad(1, 0))
    game.talk.lose(HOST, 25)
    game.host(joypad(3, 0)[5:], joypad(4, 0), nick[:10])
    messages = messages_of(game.recording)[4:]
    assert notes(messages) == [
        ("NICK", "truncated"),
        ("INPUT",),
        ("INPUT", "skipped"),
        ("NICK", "truncated"),
    ]
    assert messages[2].notes[0].text.startswith("25 bytes missing from the capture and 15 bytes")


@pytest.mark.parametrize("cut", range(1, 20))
def test_joined_at_any_byte(cut):
    data = b"".join(joypad(frame, frame % 2) for frame in range(2, 4))
    data += b"".join(joypad(frame, 1) for frame in range(4, 12))
    messages = sent(data[cut:], handshake=False, size=7)
    assert [m.fields["frame_number"] for m in messages] == list(range(3, 12))


@pytest.mark.parametrize("size", range(300, 305))
def test_a_blanked_state_keeps_its_sizes_and_container(size):
    state = b"NETPLAY\1MEM " + (304).to_bytes(4, "little")
    state += random.Random(size).randbytes(size).ljust(304, b"\1") + b"END \0\0\0\0"
    packed = zlib.compress(state)
    (message,) = sent(command(0x42, 9, len(state), packed), decode_as=FORCED)
    blank = savestates.blanked(message, Scrubber())
    assert len(blank) == len(message.data)
    assert zlib.decompress(blank[16:]) == state[:16] + bytes(304) + state[-8:]


def test_random_bytes_are_not_claimed_but_decode_when_forced():
    generator, recording = random.Random(1), Recording()
    talk = recording.connect(CLIENT, HOST, handshake=False)
    for _ in range(5000):
        recording.udp(CLIENT, HOST, generator.randbytes(generator.randrange(100)))
    talk.send(HOST, generator.randbytes(50_000))
    assert messages_of(recording) == []
    assert len(messages_of(recording, decode_as=FORCED)) > 4900


@pytest.mark.parametrize(
    "data", [b"FULL SYNC 0123456789 follows\r\n", b"POKE 53280,0\r\n" * 3, command(3, 7, 0, 0) * 9]
)
def test_look_alikes_are_not_claimed(data):
    recording = Recording()
    recording.connect(CLIENT, ("192.0.2.1", 999)).send(CLIENT, data)
    assert messages_of(recording) == []


@pytest.mark.parametrize("path", shared_files("captures/third_party/formats/*cap*"))
def test_other_programs_are_not_claimed(path):
    assert not [m for m in messages_of(path) if m.protocol == "retroarch"]


def test_the_benchmarks_game_is_sound():
    recording = load(2000)
    assert len(messages_of(recording)) == pytest.approx(2000, rel=0.05)
    assert report_of(recording).findings == []
