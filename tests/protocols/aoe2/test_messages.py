import json
import struct
from struct import pack

import pytest

from sokudiss.layout import label
from sokudiss.layout.layout import named_fields
from sokudiss.layout.summary import SUMMARIES
from sokudiss.protocols.aoe2 import PROTOCOL, labels
from tests.protocols.aoe2 import wire
from tests.protocols.aoe2.wire import decode, directplay, long, note_ids, short, wide
from tests.support.paths import shared


def settings(tail=bytes(17)):
    data = bytearray(long(0x5A, bytes(159)))
    data[24:32] = pack("<II", wire.A_ID, wire.B_ID)
    data[56] = 0x0C
    data[126:137] = bytes.fromhex("81 0b 00 32 41 09 07 00 2c01 c8")
    data[145:147] = 17, 0x1E
    data[169:171] = 2, 6
    return bytes(data) + tail


SOCKETS = bytes.fromhex("0200 08fc c0000209") + bytes(8) + bytes.fromhex("0200 092e") + bytes(12)
PACKED = pack("<12I", 88, 8, 77, 8, 0, 32, 0, 0, 76, 48, 14, 0) + wide("eve") + SOCKETS
NEW_PLAYER = pack("<5I", 0, 77, 0, 28, 0) + PACKED
EVE = {
    "new_player.player_name": "eve",
    "new_player.tcp.address": "192.0.2.9",
    "new_player.udp.port": 2350,
}
SUPER_PACKED = pack("<5I", 16, 0, 77, 0x15, 76) + wide("eve") + b"\2hi\x20" + SOCKETS

MESSAGES = [
    ("PING", short(0x31, pack("<I", 3220)), {"network_dest_id": wire.B_ID, "time_passed": 3220}),
    ("PONG", short(0x32, pack("<I", 3220)), {"network_source_id": wire.A_ID, "time_passed": 3220}),
    ("ACKNOWLEDGEMENT", short(0x41, pack("<I", 4007)), {"individual_counter": 4007}),
    ("LOBBY_KEEP_ALIVE", short(0x35, pack("<3I", 0x32D2A4, 9, 0x5016B5), destination=0),
     {"connecting1": 0x32D2A4, "unknown": 9, "connecting2": 0x5016B5}),
    ("TURN_DONE", wire.turn_done(70, 2071),
     {"sequence": 1, "communication_turn": 70, "individual_counter": 2071,
      "communication_turn_offset": 70, "worst_round_trip": 5, "frame_time": 20}),
    ("CHECKSUM", wire.checksum(70, 5),
     {"game_time": 9000, "communication_turn_check": 68, "random_value": 77,
      "checksums": [1, 2, 3, 4, 5], "local_clock": 3 * wire.A_ID}),
    ("LEAVE", long(0x51, pack("<I", 52)), {"last_synced_communication_turn": 52}),
    ("SPEED", long(0x53, pack("<3H", 4, 30, 50)),
     {"frames_per_turn": 4, "frame_length": 30, "short_turn": 50}),
    ("READY", bytes.fromhex("00100000 00000000 52 011e00 01 03 01 00 00000000 04000000"),
     {"is_ready": 1, "player_id": 3, "unknown3": 4}),
    ("CHAT", wire.chat(b"gl hf"),
     {"player": 1, "recipients": [1, 2], "text_length": 5, "lobby_flag": 0, "text": "gl hf"}),
    ("LOBBY_SETTINGS", settings(),
     {"player_network_ids": [wire.A_ID, wire.B_ID, *[0] * 6], "ready": 12, "checkboxes": 0x81,
      "game_speed": 3, "reveal_map": 2, "starting_age": 3, "starting_resources": 2, "map_size": 4,
      "difficulty": 1, "map_id": 9, "victory": 7, "victory_limit": 300, "max_population": 200,
      "player_civ_ids": [17, 30, *[0] * 6], "teams": [2, 6, *[0] * 6]}),
    ("LOBBY_SETTINGS", settings(b""), {"map_id": 9}),
    ("LOBBY_SETTINGS", settings(b"\4FORMATmaze"), {"map_description": "maze"}),
    ("DPLAY_SESSION_QUERY", wire.query(),
     {"size": 52, "token": 0xFAB, "reply_port": 2300, "application_guid": labels.CONQUERORS}),
    ("DPLAY_SESSION_QUERY", directplay(2, wire.CONQUERORS + pack("<II", 32, 1) + wide("pw")),
     {"password": "pw"}),
    ("DPLAY_SESSION_REPLY", wire.reply(),
     {"session_name": "my game", "max_players": 8, "current_players": 2}),
    ("DPLAY_ID_REQUEST", directplay(0x05, pack("<I", 9)), {"player_flags": 9}),
    ("DPLAY_ID_REPLY", directplay(0x07, pack("<I32xI", 77, 5)), {"network_id": 77, "result": 5}),
    ("DPLAY_CREATE_PLAYER", directplay(0x08, NEW_PLAYER + bytes(6)), EVE),
    ("DPLAY_CREATE_PLAYER_VERIFY", directplay(0x38, NEW_PLAYER + bytes(6)), EVE),
    ("DPLAY_ADD_FORWARD", directplay(0x2E, NEW_PLAYER), EVE),
    ("DPLAY_ADD_FORWARD_REQUEST", directplay(0x13, NEW_PLAYER + bytes(6)), EVE),
    ("DPLAY_DELETE_PLAYER", directplay(0x0B, pack("<5I", 0, 77, 0, 0, 0)), {"network_id": 77}),
    ("DPLAY_PLAYER_DATA", directplay(0x0F, pack("<4I", 0, 77, 2, 24) + b"hi"),
     {"player_data": b"hi"}),
    ("DPLAY_PING", directplay(0x16, pack("<II", 77, 5)), {"tick_count": 5}),
    ("DPLAY_PONG", directplay(0x17, pack("<II", 77, 5)), {"network_id": 77}),
    ("DPLAY_SESSION_CHANGED",
     directplay(0x1A, pack("<3I", 0, 100, 0) + wire.description() + wide("new")),
     {"session_name": "new"}),
    ("DPLAY_SUPER_PLAYERS_REPLY",
     directplay(0x29, pack("<7I", 1, 0, 120, 0, 36, 116, 0) + wire.description() + wide("g")
                + SUPER_PACKED),
     {"players.0.player_name": "eve", "players.0.player_data": b"hi", "players.0.udp.port": 2350}),
    ("DPLAY_FRAGMENT", directplay(0x30, b"abc"), {"data": b"abc"}),
    ("DPLAY_FRAGMENT_ACK", directplay(0x31), {"dialect": 14}),
    ("DPLAY_UNKNOWN", directplay(0x99), {"dplay_command": 0x99}),
    ("PING", wire.envelope(short(0x31, pack("<I", 7))), {"time_passed": 7}),
]  # fmt: skip

IDS = pack("<2i", 11, 12)
CLICK = {"target_id": 7, "x": 1.5, "y": 2.5, "ids": [11, 12]}
ACTIONS = [
    ("interact", pack("<BB2xiB3xff", 0, 2, 7, 2, 1.5, 2.5) + IDS, {"player": 2, **CLICK}),
    ("stop", b"\1\2" + IDS, {"ids": [11, 12]}),
    ("AI interact", pack("<B3xiB3xff", 2, 7, 2, 1.5, 2.5) + IDS, CLICK),
    ("move", pack("<BB2xiB3xff", 3, 2, -1, 255, 1.5, 2.5), {"count": 255, "ids": [], "y": 2.5}),
    ("AI order", pack("<4BiHBxiB3x4fBB2x", 10, 2, 3, 4, 5, 705, 1, 7, 255, 1.5, 2.5, -1, 9, 1, 0)
     + IDS, {"issuer": 4, "unit_id": 5, "order_type": 705, "range": 9, "immediate": 1, **CLICK}),
    ("resign", b"\x0b\2\3\1", {"player_number": 2, "player_id": 3, "disconnected": 1}),
    ("waypoint", b"\x10\1\2\x34\x16" + IDS, {"x": 52, "y": 22, "ids": [11, 12]}),
    ("stance", b"\x12\2\3" + IDS, {"stance": 3}),
    ("guard", pack("<BB2xi", 0x13, 2, 7) + IDS, {"target_id": 7}),
    ("follow", pack("<BB2xi", 0x14, 2, 7) + IDS, {"target_id": 7}),
    ("patrol", pack("<3Bx20f", 0x15, 2, 3, *range(20)) + IDS,
     {"waypoint_count": 3, "xs.2": 2, "ys.2": 12}),
    ("formation", pack("<3BxB3x", 0x17, 2, 1, 7) + IDS, {"formation": 7}),
    ("save", pack("<3B261sI", 0x1B, 1, 2, b"a.msx\0junk", 44),
     {"exit": 1, "filename": "a.msx", "save_checksum": 44}),
    ("AI waypoints", b"\x1f\2\2" + IDS + b"\1\2\3\4", {"xs": [1, 2], "ys": [3, 4]}),
    ("AI train", pack("<B3xiHHi", 0x64, 7, 3, 39, -1), {"player": 3, "unit_type": 39}),
    ("research", pack("<B3xiBxHi", 0x65, 7, 1, 22, -1), {"building_id": 7, "technology": 22}),
    ("build", pack("<3BxffH2xiB3x", 0x66, 2, 1, 1.5, 2.5, 70, -1, 2) + IDS,
     {"building_type": 70, "sprite": 2}),
    ("game", pack("<3BxB3xfB3x", 0x67, 0, 1, 2, 3, 3),
     {"subtype": 0, "option": 2, "value": 3, "diplomatic_stance": 3}),
    ("wall", pack("<7BxH2xi", 0x69, 2, 1, 4, 5, 6, 7, 72, -1) + IDS,
     {"x1": 4, "y1": 5, "x2": 6, "y2": 7, "building_type": 72}),
    ("delete", pack("<B3xiB3x", 0x6A, 7, 2), {"object_id": 7, "player": 2}),
    ("attack ground", pack("<BB2xff", 0x6B, 2, 1.5, 2.5) + IDS, {"x": 1.5}),
    ("tribute", pack("<4Bff", 0x6C, 3, 1, 2, 100, 0.25),
     {"from_player": 3, "to_player": 1, "resource": 2, "amount": 100, "fee": 0.25}),
    ("repair", pack("<BB2xi", 0x6E, 2, 7) + IDS, {"target_id": 7}),
    ("ungarrison", pack("<BB2xffB3xi", 0x6F, 2, -1, -1, 6, 7) + IDS, {"mode": 6, "release_id": 7}),
    ("toggle gate", pack("<B3xi", 0x72, 7), {"gate_id": 7}),
    ("flare", pack("<B3xi9s3xffBB2x", 0x73, -1, b"\0\1\0\1", 1.5, 2.5, 3, 4),
     {"recipients": [1, 3], "player_number": 3, "player_id": 4}),
    ("unit order", pack("<BB2xiBB2xffi", 0x75, 2, 7, 4, 3, 1.5, 2.5, -1) + IDS,
     {"order": 4, "queue_slot": 3, **CLICK}),
    ("train", pack("<B3xiHH", 0x77, 7, 83, 5), {"unit_type": 83, "amount": 5}),
    ("rally point", pack("<BB2xiH2xff", 0x78, 2, 7, 102, 1.5, 2.5) + IDS,
     {"target_type": 102, **CLICK}),
    ("sell", pack("<4Bi", 0x7A, 1, 2, 5, 7), {"resource": 2, "hundreds": 5, "market_id": 7}),
    ("buy", pack("<4Bi", 0x7B, 1, 0, 1, 7), {"resource": 0, "hundreds": 1}),
    ("drop relic", pack("<B3xi", 0x7E, 7), {"monk_id": 7}),
    ("town bell", pack("<B3xiB3x", 0x7F, 7, 1), {"active": 1}),
    ("back to work", pack("<B3xi", 0x80, 7), {"building_id": 7}),
]  # fmt: skip

PROBABLE = [
    ("PAUSE", long(0x50), {"communication_turn": 50}),
    ("RESUME", long(0x55), {}),
    ("PAUSE_REQUEST", long(0x57), {}),
    ("RESUME_REQUEST", long(0x2B, b"more"), {"data": b"more"}),
    ("KICK", long(0x4B, pack("<3I", 2, 9, 60)), {"kicked_player": 2, "kick_turn": 60}),
    ("RESEND_REQUEST", short(0x58, pack("<I", 2051)), {"individual_counter": 2051}),
    ("NO_SUCH_SERIAL", short(0x59, pack("<I", 2051)), {"individual_counter": 2051}),
    ("MISSING_PLAYER", short(0x3F, pack("<I", 3)), {"missing_player": 3}),
    ("DEBUG_PING", short(0x33, b"x"), {}),
    ("DEBUG_PONG", short(0x34, b""), {}),
    ("KICKED", short(0x49, b""), {}),
    ("RECREATE_PLAYER", short(0x4E, b""), {}),
    ("UNKNOWN", long(0x4B, b"short"), {"command": 0x4B}),
]


def picked(message, expected):
    def value_at(path):
        value = message.fields
        for step in path.split("."):
            value = value[int(step) if step.isdigit() else step]
        return value

    return {path: value_at(path) for path in expected}


def line(message):
    return SUMMARIES[message.layout](message.fields)


@pytest.mark.parametrize(("name", "data", "expected"), MESSAGES, ids=[m[0] for m in MESSAGES])
def test_message(name, data, expected):
    message = decode(data)
    assert (message.name, picked(message, expected), message.notes) == (name, expected, ())
    assert "network_source_id=" not in line(message)


@pytest.mark.parametrize(("name", "body", "expected"), ACTIONS, ids=[a[0] for a in ACTIONS])
def test_action(name, body, expected):
    message = decode(long(0x3E, body))
    assert (message.name, picked(message, expected), message.notes) == ("ACTION", expected, ())
    assert line(message).startswith(f"turn 50 {name}")
    assert note_ids(decode(long(0x3E, body[:-1]))) == ["malformed"]


@pytest.mark.parametrize(("name", "data", "expected"), PROBABLE, ids=[m[0] for m in PROBABLE])
def test_a_command_of_the_first_game_is_probable_and_never_an_error(name, data, expected):
    message = decode(data)
    assert (message.name, picked(message, expected)) == (name, expected)
    assert [note[:2] for note in message.notes] == [("probable", "note")]
    assert "(probable)" in line(message)


def test_every_layout_is_reached_by_some_bytes():
    datagrams = [data for _, data, _ in MESSAGES + PROBABLE]
    datagrams += [long(0x3E, body) for _, body, _ in [*ACTIONS, ("", b"\x70", {})]]
    datagrams += [directplay(command) for command in labels.DPLAY_COMMANDS]
    messages = {layout for layout in PROTOCOL.parts.layouts if layout.message_name}
    assert {decode(data).layout for data in datagrams} == messages


def test_every_layout_builds_bytes_that_are_read_as_it_and_documents_its_fields():
    for layout in PROTOCOL.parts.layouts:
        assert all(field.doc for field in named_fields(layout).values() if field.listed), layout
        if layout.message_name:
            message = decode(bytes(layout()))
            assert (message.layout, message.is_damaged) == (layout, False)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b"\x12\0\2", "stand ground"),
        (pack("<3BxB3x", 0x17, 0, 1, 4), "box"),
        (pack("<4Bff", 0x6C, 3, 1, 3, 100, 0.25), "100 gold from player 3 to 1"),
        (pack("<B3xiBxHi", 0x65, 7, 1, 450, -1), "Elite War Wagon"),
        (pack("<3BxB3xfB3x", 0x67, 1, 1, 0, 1.5, 0), "speed 1.5"),
        (pack("<3BxB3xfB3x", 0x67, 0, 1, 2, 3, 3), "enemy to player 2"),
        (pack("<3BxB3xfB3x", 0x67, 13, 1, 5, 0, 0), "add farm reseed 5"),
        (b"\x10\1\xff\1\2", "[no new selection]"),
        (b"\x70\xab", "multi-queue ab"),
    ],
)
def test_labels(body, words):
    assert words in line(decode(long(0x3E, body)))


def test_what_is_not_documented_is_kept_as_bytes():
    for data in (long(0x3E, b"\xee\1"), short(0x7A, b"\1")):
        message = decode(data)
        assert (message.fields["data"], note_ids(message)) == (b"\1", ["unknown"])


def test_text_is_read_in_the_users_code_page():
    assert decode(wire.chat(b"\xe9t\xe9")).fields["text"] == "été"
    message = decode(wire.chat("你好".encode("gbk")), encoding="gbk")
    assert (message.fields["text"], message.notes) == ("你好", ())


def test_a_damaged_message_keeps_what_was_read():
    message = decode(wire.checksum(70)[:30])
    assert (message.fields["communication_turn_check"], note_ids(message)) == (68, ["malformed"])
    assert note_ids(decode(wire.query() + b"\0")) == ["malformed"]


def test_every_cut_of_every_message_decodes():
    cuts = [data[:size] for _, data, _ in MESSAGES + PROBABLE for size in range(1, len(data))]
    recording = wire.recording_of(*((wire.A, wire.B, data) for data in cuts))
    messages = wire.messages_of(recording, decode_as=["udp.port==2350,aoe2"])
    assert len([line(message) for message in messages]) == len(cuts)


VECTOR_NAMES = {
    "source_id": "network_source_id", "dest_id": "network_dest_id", "turn": "communication_turn",
    "serial": "individual_counter", "length_field": "text_length", "guid": "application_guid",
    "flags": "query_flags", "receivers": "recipients", "tail": "save_checksum",
}  # fmt: skip
VECTOR_ACTIONS = {
    "primary_action": "interact", "ai_primary_action": "ai interact", "gate": "toggle gate",
}  # fmt: skip


def test_the_vectors_from_real_bytes():
    vectors = json.loads(shared("vectors/aoe2.json").read_text())
    assert len(vectors) > 80
    for vector in vectors:
        data, expected = bytes.fromhex(vector["hex"]), vector["expected"]
        message = decode(long(0x3E, data) if "action" in expected else data)
        assert message.is_damaged == (vector["kind"] == "fragment:header")
        found = dict(message.fields, padding=struct.unpack_from("<H", message.data, 10)[0])
        if "action" in expected:
            name = expected.pop("name")
            said = label(message.layout, "action", found["action"]).lower()
            assert said == VECTOR_ACTIONS.get(name, name.replace("_", " "))
            found.setdefault("stance", found.get("diplomatic_stance"))
            for axis in {"xs", "ys"} & found.keys():
                found[axis] = found[axis][: found["waypoint_count"]]
        assert {key: found[VECTOR_NAMES.get(key, key)] for key in expected} == expected
