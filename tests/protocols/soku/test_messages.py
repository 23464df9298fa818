"""Each message, from bytes written out from the wire reference."""

import json
import struct
import zlib

import pytest

from sokudiss.layout import exact_fields
from sokudiss.layout.summary import SUMMARIES
from sokudiss.protocols.soku import PROTOCOL
from sokudiss.protocols.soku.layers import game, layout_of
from tests.protocols.soku.support import decoded
from tests.support.paths import shared

JUNK = "cc" * 8
A, B = f"0200 2a30 c0000201 {JUNK}", f"0200 d2ff c6336402 {JUNK}"
AT_A = {"family": 2, "port": 10800, "address": "192.0.2.1"}
AT_B = {"family": 2, "port": 54015, "address": "198.51.100.2"}
V6, AT_V6 = "20010db8" + "00" * 11 + "01 2a30", {"address": "2001:db8::1", "port": 10800}
GAME_ID = "6e7365d9ffc46e488d7ca19231347295"
PLAYER = "0f 02 01 02 6400 c800 01"
SANAE = {
    "character_id": 15,
    "skin_id": 2,
    "deck_id": 1,
    "deck_size": 2,
    "deck": [100, 200],
    "disabled_simultaneous_buttons": 1,
}
INFLATED = struct.pack("<IIBB4H", 1300, 1400, 6, 4, 0x10, 0x04, 0x20, 0x08)
DEFLATED = f"{len(zlib.compress(INFLATED)):02x}{zlib.compress(INFLATED).hex()}"


def name(text, size=32):
    return (text.encode() + b"\0").ljust(size, b"\xcc").hex()


# fmt: off
CASES = [
    ("HELLO", f"01 {A} {B} 21000000",
     {"peer_address": AT_A, "target_address": AT_B, "port_hint": 33}),
    ("PUNCH", f"02 {B} 00000000", {"address": AT_B}),
    ("OLLEH", "03", {}),
    ("CHAIN", "04 07000000", {"spectator_count": 7}),
    ("CHAIN", "04 cccccccc", {"spectator_count": 0xCCCCCCCC}),
    ("INIT_REQUEST", f"05 {GAME_ID} cccccccc 2800 cccc 01 03 {name('bob', 38)}",
     {"game_id": bytes.fromhex(GAME_ID), "request_type": 1, "profile_name": "bob"}),
    ("INIT_REQUEST", f"05 {GAME_ID} cccccccc 2800 cccc 00 {'cc' * 39}", {"request_type": 0}),
    ("INIT_SUCCESS", f"06 0000cccc 11000000 4400 cccc {name('alice')} {name('bob')} 01000000",
     {"spectate_info": 17, "host_profile": "alice", "client_profile": "bob", "swr_disabled": 1}),
    ("INIT_SUCCESS", "06 0000cccc 10000000 0000 cccc", {"spectate_info": 16, "data_size": 0}),
    ("INIT_ERROR", "07 01000000", {"reason": 1}),
    ("REDIRECT", f"08 01000000 {B} {JUNK * 6}", {"child_id": 1, "target_address": AT_B}),
    ("QUIT", "0b", {}),
    ("GAME_LOADED", "0e01 03", {"type": 14, "game_type": 1, "scene_id": 3}),
    ("GAME_LOADED_ACK", "0d02 05", {"scene_id": 5}),
    ("GAME_INPUT", "0d03 8f020000 05 04 8800 0002 0000 0100",
     {"frame_id": 655, "scene_id": 5, "inputs_count": 4, "inputs": [0x88, 0x200, 0, 1]}),
    ("GAME_INPUT", "0e03 00000000 03 01 1000", {"frame_id": 0, "scene_id": 3, "inputs": [16]}),
    ("GAME_MATCH", f"0d04 {PLAYER} {PLAYER} 0c 2a 01020304 06",
     {"host_data": SANAE, "stage_id": 12, "music_id": 42, "random_seed": 0x04030201,
      "match_id": 6}),
    ("GAME_MATCH", f"0e04 cccccc00cc {PLAYER} {'cc' * 7}", {"client_data": SANAE}),
    ("GAME_MATCH_ACK", "0e05", {}),
    ("GAME_MATCH_REQUEST", "0d08", {}),
    ("GAME_REPLAY", f"0d09 {DEFLATED}",
     {"frame_id": 1300, "end_frame_id": 1400, "match_id": 6, "inputs": [16, 4, 32, 8]}),
    ("GAME_REPLAY_REQUEST", "0e0b ffffffff 00", {"frame_id": -1, "match_id": 0}),
    ("SOKUROLL_TIME", "10 02000000 e8030000", {"sequence_id": 2, "time_stamp": 1000}),
    ("SOKUROLL_TIME_ACK", "11 02000000 e8030000", {"sequence_id": 2, "time_stamp": 1000}),
    ("SOKUROLL_STATE", "12 05000000 e0010000 00000000 20030000 ffffffff cccccccc",
     {"frame_id": 5, "host_x": 480, "host_y": 0, "client_x": 800, "client_y": -1}),
    ("SOKUROLL_SETTINGS", "13 03 01", {"maximum_rollback": 3, "input_delay": 1}),
    ("SOKUROLL_SETTINGS_ACK", "14", {}),
    ("GIUROLL_INPUT", "6b 02 0000 79000000 11 02 06 02 1000 0400 77000000 ffffff7f",
     {"sender": 2, "frame_id": 121, "desync_check": 17, "input_delay": 2, "maximum_rollback": 6,
      "inputs": [16, 4], "ack_frame_id": 119, "timing": 0x7FFFFFFF}),
    ("GIUROLL_INPUT", "6b 01 0000 01000000 00 02 06 01 0000 00000000 f6ffffff 08",
     {"timing": -10, "preferred_rollback": 8}),
    ("GIUROLL_INPUT", "69 01 0000 09000000 00 02 06 02 1000 0400 01 00 0a000000",
     {"inputs": [16, 4], "ack_flags": [1, 0], "timing": 10}),
    ("GIUROLL_PROBE", "6c cccc", {}),
    ("GIUROLL_PROBE_REPLY", "6d 61", {}),
    ("GIUROLL_ESCAPE", "6e 00", {}),
    ("PRACTICE_REQUEST", "15", {}),
    ("PRACTICE_RESPONSE", "16 01", {"accepted": True}),
    ("PRACTICE_UPDATE", f"17 {name('Weather', 64)} 03000000",
     {"element": "Weather", "value": b"\3\0\0\0"}),
    ("DESYNC_DETECTOR_PRESENT", "20", {}),
    ("DESYNC_DETECTOR_STATE", "21 e0f9 0000 2003 0a00 e803 f401 e703 e4cccccc cc",
     {"host_x": 480, "client_x": 800, "client_y": 10, "host_health": 1000, "client_health": 500,
      "weather_counter": 999, "weather": 4}),
    ("SOKU2_VERSION", "d3 02 1e 66", {"major": 2, "minor": 30, "letter": "f"}),
    ("FOUR_PLAYER_JOIN", f"09 {name('carol')} 02", {"profile_name": "carol", "slot": 2}),
    ("FOUR_PLAYER_JOIN_ACK", "0a 02", {"slot": 2}),
    ("FOUR_PLAYER_UNLOCK", "0c", {}),
    ("FOUR_PLAYER_READY", "0f 0f 0c 2a 02 01 00 02 6400 c800",
     {"character_id": 15, "stage_id": 12, "music_id": 42, "skin_id": 2, "deck": [100, 200]}),
    ("INIT_SUCCESS",
     f"06 00000000 10000000 8400 0000 {name('a')} {name('b')} 00000000 {name('c')} {name('d')}",
     {"host_profile": "a", "third_profile": "c", "fourth_profile": "d"}),
    ("GAME_MATCH", f"0d04 {PLAYER * 4} 0c 2a 01020304 01",
     {"players": [SANAE] * 4, "stage_id": 12}),
    ("IPV6MAP_PING", "36 00", {}),
    ("IPV6MAP_PONG", "36 01", {}),
    ("IPV6MAP_PUNCH_TO_RELAY", f"36 02 00 {V6}", {"is_response": False, "address": AT_V6}),
    ("IPV6MAP_PUNCH_FROM_RELAY", f"36 03 01 {V6}", {"is_response": True, "address": AT_V6}),
    ("IPV6MAP_HELLO", f"36 04 {V6} {V6} 00000000", {"target_address": AT_V6}),
    ("IPV6MAP_REDIRECT", f"36 05 01000000 {V6} {JUNK * 6}", {"target_address": AT_V6}),
    ("AUTOPUNCH_PUNCH", "00", {}),
    ("PROXYPUNCH_KEEPALIVE", "cd", {}),
    ("GAME_INPUT", "cc 0e03 98000000 05 01 8500", {"frame_id": 152, "inputs": [0x85]}),
]
# fmt: on
RELAY = ("203.0.113.50", 14763)


@pytest.mark.parametrize(("message_name", "data", "expected"), CASES, ids=[c[0] for c in CASES])
def test_message(message_name, data, expected):
    message = decoded(data)
    assert (message.name, message.notes) == (message_name, ())
    assert {name: message.fields[name] for name in expected} == expected


def test_autopunch_is_told_by_its_relays_port():
    register = decoded("2a30", destination=RELAY)
    lookup = decoded("d2ff c0000201 2a30", destination=RELAY)
    answer = decoded("2a30 9c40 c0000201", source=RELAY)
    peer = {"peer_ip": "192.0.2.1", "peer_port": 10800}
    assert (register.name, register.fields) == ("AUTOPUNCH_REGISTER", {"own_port": 10800})
    assert (lookup.name, lookup.fields) == ("AUTOPUNCH_LOOKUP", {"own_port": 54015, **peer})
    assert (answer.name, answer.fields) == ("AUTOPUNCH_ANSWER", {"nat_port": 40000, **peer})


def test_sokurolls_host_puts_its_delay_before_the_inputs():
    fields = decoded("13 03 01", "0d03 07000000 05 04 0100 0100 1000 0400").fields
    assert (fields["sokuroll_inputs"], fields["inputs"]) == ([1, 1], [16, 4])


@pytest.mark.parametrize("layout", PROTOCOL.parts.layouts, ids=lambda layout: layout.__name__)
def test_defaults_build_a_valid_message(layout):
    assert exact_fields(layout, bytes(layout())) is not None


@pytest.mark.parametrize(
    ("data", "line"),
    [
        ("0d03 8f020000 05 02 8800 0002", "battle frame 655  P1 right+dash  P2 card"),
        ("0e03 98000000 05 01 8500", "battle ack 152  P2 up+left+dash"),
        ("0e03 01000000 03 01 1000", "character select frame 1 [Z]"),
        (f"0d09 {DEFLATED}", "match 6 frames 649-650 of 700"),
        (f"01 {A} {B} 21000000", "punch request for 198.51.100.2:54015, port hint 33"),
        ("04 1c343302", "count not set yet"),
        ("04 07000000", "2 spectators"),
    ],
)
def test_line(data, line):
    message = decoded(data)
    assert SUMMARIES[message.layout](message.fields) == line


@pytest.mark.parametrize(("encoding", "option"), [("cp932", None), ("gbk", "gbk")])
def test_names_are_cp932_unless_told_otherwise(encoding, option):
    raw = "妖夢".encode(encoding)
    data = f"05 {GAME_ID} 00000000 2800 0000 01 04 {raw.ljust(38, bytes(1)).hex()}"
    assert decoded(data, encoding=option).fields["profile_name"] == "妖夢"


@pytest.mark.parametrize("posing_as", ["0d03", "0d01"])
def test_a_replay_with_a_torn_sub_type_is_recovered(posing_as):
    message = decoded(posing_as + DEFLATED)
    assert (message.name, [note.id for note in message.notes]) == ("GAME_REPLAY", ["torn"])
    assert message.fields["inputs"] == [16, 4, 32, 8]


def test_an_overwritten_replay_is_torn_not_malformed():
    message = decoded(f"0d03 {DEFLATED[:2]} 030000 05 01 0000 {DEFLATED[16:]}")
    assert (message.name, [note.id for note in message.notes]) == ("GAME_REPLAY", ["torn"])
    assert "inputs" not in message.fields


def test_an_input_whose_frame_equals_its_size_is_not_torn():
    message = decoded("0e0b 00000000 01", "0d03 0d000000 05 04" + "0000" * 4)
    assert (message.name, message.notes) == ("GAME_INPUT", ())


@pytest.mark.parametrize(("chain", "notes"), [("04 04000000", ["torn"]), ("04 01000000", [])])
def test_a_jumping_acknowledgement_is_torn_only_with_a_spectator(chain, notes):
    message = decoded(chain, "0e03 fc030000 05 01 0000", "0e03 14030000 05 01 0000")
    assert [note.id for note in message.notes] == notes


@pytest.mark.parametrize(
    ("data", "kept"),
    [
        ("0d03 8f020000 05 04 8800", {"frame_id": 655}),
        (f"0d09 {DEFLATED[:-2]}00", {"game_type": 9}),
        (f"05 {GAME_ID} 00000000 2800 0000 01 ff {'61' * 38}", {"profile_name_length": 255}),
        ("0b 00", {"type": 11}),
        ("", {}),
    ],
)
def test_a_damaged_message_keeps_what_was_read(data, kept):
    message = decoded(data)
    assert [note.id for note in message.notes] == ["malformed"]
    assert kept.items() <= message.fields.items()


def test_a_zlib_bomb_stops_at_the_limit():
    bomb = zlib.compress(bytes(200_000))
    (note,) = decoded(bytes([13, 9, len(bomb)]) + bomb).notes
    assert "over the limit" in note.text


@pytest.mark.parametrize("data", ["0d07 0102", "7f 0102"])
def test_an_unknown_is_shown_as_bytes(data):
    message = decoded(data)
    assert (message.name, message.fields["data"]) == ("UNKNOWN", b"\1\2")
    assert not message.is_damaged


def test_scapy_shows_the_inflated_fields():
    data = bytes.fromhex(f"0d09 {DEFLATED}")
    assert layout_of(data) is game.GameReplay
    assert "frame_id=1300 end_frame_id=1400" in game.GameReplay(data).show(dump=True)


_VECTOR_NAMES = {
    "peer": "peer_address",
    "target": "target_address",
    "request": "request_type",
    "value": "spectator_count",
    "count": "child_id",
    "tail": "stuff",
    "scene": "scene_id",
    "stage": "stage_id",
    "music": "music_id",
    "seed": "random_seed",
    "host": "host_data",
    "client": "client_data",
}


def _as_in_vectors(name, value):
    if name in ("host", "client"):
        names = ("character", "palette", "deck_slot", "deck", "simultaneous_disabled")
        return dict(zip(names, (v for k, v in value.items() if k != "deck_size"), strict=True))
    if isinstance(value, dict):
        return f"{value['address']}:{value['port']}"
    if isinstance(value, bytes):
        return int.from_bytes(value, "little") if name == "tail" else value.hex()
    return ("spectate", "play")[value] if name == "request" else value


def test_vectors_cut_from_real_traffic():
    for vector in json.loads(shared("vectors/soku.json").read_text("utf-8")):
        expected, message = dict(vector["expected"]), decoded(vector["hex"])
        names = [expected.pop(key, None) for key in ("intended_subtype", "subtype", "type")]
        assert message.name == next(filter(None, names))
        assert len(message.data) == expected.pop("length")
        assert [note.id for note in message.notes] == ["torn"] * expected.pop("torn", False)
        assert expected.pop("recoverable", bool(message.parts)) == bool(message.parts)
        fields = {key: message.fields[_VECTOR_NAMES.get(key, key)] for key in expected}
        assert {key: _as_in_vectors(key, value) for key, value in fields.items()} == expected
