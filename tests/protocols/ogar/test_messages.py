"""Every message, with bytes written out from the reference."""

import pytest

from sokudiss.layout.summary import SUMMARIES
from sokudiss.protocols.ogar import view
from sokudiss.protocols.ogar.layers import modern
from sokudiss.protocols.ogar.shell import shell_layout
from tests.support.reading import messages_of, report_of
from tools.games.ogar import CLIENT, SERVER, Game, frame, load
from tools.synthetic import Recording

UP, DOWN = "up", "down"
FORCED = {"decode_as": ["tcp.port==443,ogar"]}
M3, M1 = "01 03000000", "01 01000000"
V4, V5, V6, V11, V22 = (f"fe {version:02x}000000" for version in (4, 5, 6, 11, 22))
ONE, TWO, END = "0000803f", "00000040", "00000000"
ONE64, TWO64 = "000000000000f03f", "0000000000000040"
RED = b"\xff\0\0"

# fmt: off
CASES = [
    (None, UP, M3, "HELLO", {"revision": 3}),
    (M3, UP, "02", "PING", {}),
    (M3, DOWN, "02", "PONG", {}),
    (M3, UP, "03 05000000 feffffff 02 01 91 6100 02 6200 6300", "INPUT",
     {"mouse_x": 5, "mouse_y": -2, "splits": 2, "minion_splits": 1, "spawn_name": "a",
      "chat_lines": ["b", "c"]}),
    (M3, DOWN, f"03 0700 {ONE}{TWO}{ONE} {ONE}{TWO}{TWO}{ONE} 02 010306", "UPDATE",
     {"camera": {"x": 1, "y": 2, "scale": 1}, "added": [], "removed": [],
      "border": {"left": 1, "right": 2, "top": 2, "bottom": 1},
      "server": {"mode": 2, "major": 1, "minor": 3, "patch": 6}}),
    (M3, DOWN, f"03 1800 6100 6200 {ONE} 09000000 6400 0200 0300 0400 0500"
               " 0100 6300 ff0000 01 6400", "UPDATE",
     {"world": {"name": "a", "gamemode": "b", "load": 1, "uptime": 9, "limit": 100, "humans": 2,
                "bots": 3, "playing": 4, "spectating": 5},
      "chat": [{"sender": "c", "color": RED, "is_server": True, "text": "d"}]}),
    (M3, DOWN, "03 2000 01 0c00 01 6100 0000", "UPDATE",
     {"leaderboard": {"type": 1, "ranking": [{"position": 12, "flags": 1, "name": "a"}],
                      "shares": [], "lines": []}}),
    (M3, DOWN, f"03 2000 02 0100 {ONE}", "UPDATE",
     {"leaderboard": {"type": 2, "ranking": [], "shares": [1], "lines": []}}),
    (M3, DOWN, "03 2000 03 0100 6100", "UPDATE",
     {"leaderboard": {"type": 3, "ranking": [], "shares": [], "lines": ["a"]}}),
    (M3, DOWN, f"03 8007 07000000 00 {ONE}{TWO} 2000 ff0000 07 6100 6200 {END}"
               f" 08000000 1f {TWO}{ONE} 2100 ff0000 6300 6400 {END}"
               f" 09000000 07000000 {END} 09000000 {END}", "UPDATE",
     {"added": [{"id": 7, "type": 0, "x": 1, "y": 2, "size": 32, "color": RED, "flags": 7,
                 "name": "a", "skin": "b"}],
      "updated": [{"id": 8, "flags": 31, "x": 2, "y": 1, "size": 33, "color": RED, "name": "c",
                   "skin": "d"}],
      "eaten": [{"victim": 9, "eater": 7}], "removed": [9]}),
    (M1, DOWN, f"03 8400 00 01010b 08000000 01 ffffffff 02000000 {END}", "UPDATE",
     {"updated": [{"id": 8, "flags": 1, "x": -1, "y": 2}]}),
    (M1, DOWN, f"03 0401 01 010203 08000000 01 ffffffff 02000000 {END}", "UPDATE",
     {"updated": [{"id": 8, "flags": 1, "x": -1, "y": 2}]}),
    (None, UP, V6, "VERSION", {"version": 6}),
    (V6, UP, "ff 01000000", "KEY", {"key": 1}),
    (V6, UP, "00 c3a900", "SPAWN", {"spawn_name": "é"}),
    (V5, UP, "00 e900 0000", "SPAWN", {"spawn_name": "é"}),
    (V6, UP, f"10 ffff 0200 {END}", "MOUSE", {"mouse_x": -1, "mouse_y": 2}),
    (V6, UP, f"10 ffffffff 02000000 {END}", "MOUSE", {"mouse_x": -1, "mouse_y": 2}),
    (V6, UP, f"10 {ONE64}{TWO64} {END}", "MOUSE", {"mouse_x": 1, "mouse_y": 2}),
    *((V6, UP, code, name, {}) for code, name in {
        "01": "SPECTATE", "11": "SPLIT", "12": "Q_DOWN", "13": "Q_UP", "15": "EJECT",
        "16": "MINIONS_SPLIT", "17": "MINIONS_EJECT", "18": "MINIONS_FREEZE",
        "19": "MINIONS_COLLECT", "fe": "STATISTICS_REQUEST"}.items()),
    (V6, UP, f"63 06 {END * 3} 6100", "CHAT", {"text": "a"}),
    (V4, UP, "63 00 6100 0000", "CHAT", {"text": "a"}),
    (V4, DOWN, f"10 0000 07000000 ffff 0200 2000 ff0000 04 626300 61000000 {END} {END}", "CELLS",
     {"cells": [{"id": 7, "x": -1, "y": 2, "size": 32, "color": RED, "flags": 4, "skin": "bc",
                 "name": "a"}]}),
    (V5, DOWN, f"10 0000 07000000 ffffffff 02000000 2000 ff0000 01 0000 {END} 01000000 09000000",
     "CELLS", {"cells": [{"id": 7, "x": -1, "y": 2, "size": 32, "color": RED, "flags": 1,
                          "name": ""}], "removed": [9]}),
    (V11, DOWN, f"10 0100 07000000 09000000 08000000 01000000 02000000 0a00 8e 01 ff0000 00 00"
                f" {END} 0100 09000000", "CELLS",
     {"eaten": [{"eater": 7, "victim": 9}], "removed": [9],
      "cells": [{"id": 8, "x": 1, "y": 2, "size": 10, "flags": 0x8E, "extra": 1, "color": RED,
                 "skin": "", "name": ""}]}),
    (V6, DOWN, f"11 {ONE}{TWO}{ONE}", "CAMERA", {"x": 1, "y": 2, "scale": 1}),
    (V6, DOWN, "12", "CLEAR", {}),
    (V6, DOWN, "20 07000000", "OWN_CELL", {"id": 7}),
    (V6, DOWN, "30 01000000 6100", "TEXT_BOARD", {"lines": ["a"]}),
    (V4, DOWN, "30 01000000 61000000", "TEXT_BOARD", {"lines": ["a"]}),
    (V6, DOWN, "31 01000000 01000000 6100", "RANKING", {"ranking": [{"value": 1, "name": "a"}]}),
    (V11, DOWN, "33 02 6100 08", "RANKING", {"ranking": [{"flags": 2, "name": "a"}, {"flags": 8}]}),
    (V22, DOWN, "35 08", "RANKING", {"ranking": [{"flags": 8}]}),
    (V6, DOWN, f"32 01000000 {ONE}", "TEAM_SHARES", {"shares": [1]}),
    (V22, DOWN, f"32 01000000 {ONE} ff0000", "TEAM_SHARES",
     {"teams": [{"share": 1, "color": RED}]}),
    (V6, DOWN, f"40 {ONE64}{ONE64}{TWO64}{TWO64}", "BORDER", {"top": 1, "right": 2}),
    (V6, DOWN, f"40 {ONE64 * 4} 02000000 6100", "BORDER", {"mode": 2, "software": "a"}),
    (V6, DOWN, "63 80 ff0000 6100 6200", "CHAT", {"flags": 128, "sender": "a", "text": "b"}),
    (V6, DOWN, "fe" + b'{"name":"a","external":2,"loadTime":1e999}\0'.hex(), "STATISTICS",
     {"world": {"name": "a", "humans": 2}}),
    (V6, DOWN, "fe" + b'{"mode":"a","update":"0.5","playersTotal":7,"uptime":"nan"}\0'.hex(),
     "STATISTICS", {"world": {"gamemode": "a", "load": 0.5, "players": 7}}),
]
# fmt: on


def last_message(greeting, side, data, upgrade=True, **options):
    game = Game(upgrade=upgrade)
    if greeting:
        game.up(bytes.fromhex(greeting))
    getattr(game, side)(bytes.fromhex(data))
    assert len(report_of(game.recording, **options).sessions) == 1
    return messages_of(game.recording, **options)[-1]


@pytest.mark.parametrize("alone", [False, True])
@pytest.mark.parametrize(("greeting", "side", "data", "name", "fields"), CASES)
def test_a_message_decodes_after_its_greeting_and_alone(greeting, side, data, name, fields, alone):
    message = last_message(None if alone else greeting, side, data, not alone, **FORCED)
    assert (message.name, message.notes) == (name, ())
    assert {key: message.fields[key] for key in fields} == fields
    assert isinstance(SUMMARIES[message.layout](message.fields), str)


@pytest.mark.parametrize(
    ("greeting", "side", "data", "kept"),
    [
        (M3, UP, "03 05000000 06", {"mouse_x": 5}),
        (M3, UP, "7f 01", {"opcode": 127}),
        (M3, UP, "", {}),
        (M3, DOWN, "03 0004 09000000", {"removed": [9]}),
        (V6, DOWN, "31 ffffffff", {"ranking": []}),
        (V6, DOWN, "fe" + "5b" * 5000 + "00", {"opcode": 254}),
    ],
)
def test_a_damaged_message_keeps_what_was_read(greeting, side, data, kept):
    message = last_message(greeting, side, data)
    assert [note.id for note in message.notes] == ["malformed"]
    assert kept.items() <= message.fields.items()


@pytest.mark.parametrize("data", ["01 03", "fe 06"])
def test_a_short_greeting_settles_nothing(data):
    assert [note.id for note in last_message(None, UP, data, **FORCED).notes] == ["malformed"]


def test_a_view_that_only_grows_is_capped(monkeypatch):
    monkeypatch.setattr(view, "_MAX_CELLS", 10)
    game = Game().join()
    for id in range(100, 140):
        game.down(modern.Update(flags=0x80, added=[modern.AddedCell(id=id)]))
    (client,) = report_of(game.recording).sessions[0].clients
    assert len(client.view.cells) <= 11


@pytest.mark.parametrize("greeting", [M3, V4, V22])
def test_a_greeting_is_enough_on_any_port(greeting):
    game = Game(server=("192.0.2.1", 8765))
    game.up(bytes.fromhex(greeting))
    assert [m.name for m in messages_of(game.recording)][:2] == ["WS_UPGRADE", "WS_ACCEPT"]


@pytest.mark.parametrize("first", [b'{"op":1}', bytes.fromhex(M1), b"\x02"])
def test_another_programs_websocket_is_not_claimed(first):
    game = Game()
    game.up(first)
    for _ in range(20):
        game.down(b'{"op":2}')
        game.up(b"\x02")
    assert messages_of(game.recording) == []


def test_a_game_cut_into_single_bytes_gives_the_same_messages():
    whole = messages_of(Game().join().recording)
    recording = Recording()
    tcp = recording.connect(CLIENT, SERVER)
    for message in whole:
        tcp.send(tuple(message.path.source), message.payload.data, size=1)
    assert [m.fields for m in messages_of(recording)] == [m.fields for m in whole]


def test_the_benchmarks_game_is_sound():
    recording = load(400)
    assert len(messages_of(recording)) == pytest.approx(400, rel=0.05)
    assert report_of(recording).findings == []


def test_a_scapy_shell_sees_through_the_mask():
    data = frame(modern.Input(mouse_x=7), from_client=True)
    packet = shell_layout(data, "tcp", True)(data)
    assert packet[modern.Input].mouse_x == 7
    packet[modern.Input].mouse_x = 8
    assert type(packet)(bytes(packet))[modern.Input].mouse_x == 8
    assert shell_layout(b"\x17\x03\x03\x00\x01x", "tcp", True) is None
