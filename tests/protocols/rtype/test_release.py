import zlib
from itertools import permutations
from random import Random
from struct import pack

import pytest

from sokudiss.protocols.rtype.layers import components, events, release, shell_layout
from tests.protocols.rtype import wire
from tests.protocols.rtype.wire import CLIENT, SERVER, decoded, note_ids, recording_of, string
from tests.support.reading import messages_of
from tools.games.rtype.release import component


@pytest.mark.parametrize(
    ("datagram", "name", "fields"),
    [
        (wire.framed(b"\1"), "GETINFO", {}),
        (wire.framed(b"\2"), "GETSTATUS", {}),
        (wire.framed(b"\3\xff\xff\xff\xff"), "GETCHALLENGE", {"user_id": -1}),
        (wire.framed(b"\4\0\0\1\0\0\0\0\2Al"), "CONNECT", {"challenge": 256, "player_name": "Al"}),
        (wire.framed(b"\5x"), "INFO_RESPONSE", {"data": b"x"}),
        (wire.framed(b"\6"), "STATUS_RESPONSE", {}),
        (wire.framed(b"\7\0\0\1\0"), "CHALLENGE_RESPONSE", {"challenge": 256}),
        (wire.framed(b"\x08\2\0\0\0\5"), "CONNECT_RESPONSE", {"client_id": 2, "server_id": 5}),
        (wire.framed(b"\x09bye"), "DISCONNECT", {"reason": "bye"}),
        (wire.framed(b"\x09bye\0"), "DISCONNECT", {"reason": "bye"}),
        (wire.heartbeat(5, 7, 9), "HEARTBEAT", {"timestamp": 5, "missing": [7, 9]}),
        (
            wire.data(3, b"\4" + pack(">Q", 90), 2),
            "RESET",
            {"sequence": 3, "ack": 2, "skip_to": 90},
        ),
        (wire.data(1, b"\3ab"), "DATA", {"opcode": 3, "data": b"ab"}),
        (wire.piece(1, b"\x78\x9cab", last=False), "FRAGMENT", {"last": False}),
        (b"\0", "WAKEUP", {}),
    ],
)
def test_frames(datagram, name, fields):
    message = decoded(SERVER, datagram)
    assert (message.name, message.notes) == (name, ())
    assert fields.items() <= message.fields.items()


@pytest.mark.parametrize(("content", "key"), [(wire.event, "event"), (wire.component, "component")])
def test_a_name_of_unknown_layout_keeps_its_bytes(content, key):
    message = decoded(SERVER, wire.data(1, content("Novel", b"ab")))
    found = message.name, message.fields[key], message.fields["data"]
    assert found == (key.upper(), "Novel", b"ab")
    assert [note.id for note in message.notes] == ["unknown"]


# The reference's tables, a letter for each type. Capitals are struct's, but S is a string, V a
# vector, C a colour, J json, and brackets a list.
EVENTS = {
    "NewConnection": "Qi",
    "PlayerCreation": "QQ",
    "PlayerCreated": "QQ",
    "PlayerReady": "Q",
    "DisconnectClient": "Q",
    "SceneChangeEvent": "SS??",
    "DeleteClientEntity": "Q",
    "UpdateDirection": "Qdd",
    "FireBullet": "Q",
    "Disconnection": "",
    "StartChargeWeapon": "Q",
    "ReleaseChargeWeapon": "Q",
    "SetDirectionEvent": "QV",
    "UseItem": "QBQ",
    "DropItem": "QBQ",
}
COMPONENTS = {
    "scene": "S",
    "life:Team": "S",
    "moving:Position": "Vi",
    "moving:Direction": "V",
    "moving:Speed": "V",
    "moving:Facing": "V?",
    "moving:IdStorage": "QS",
    "life:Health": "dddd",
    "life:Damage": "i",
    "collision:Collidable": "VB?[S]",
    "weapon:BasicWeapon": "SiiddVS",
    "projectile:Temporal": "dd",
    "projectile:Fragile": "iid",
    "mob:Spawner": "Sddii?",
    "ai:MovementBehavior": "SddJ",
    "wave:Formation": "d?",
    "wave:Wave": "QSiBVJ[SJ]??[S]",
    "inventory:Inventory": "[SQ[J]S]Q?",
    "ui:Drawable": "??V",
    "ui:Text": "SVSSCC?d",
    "ui:Background": "[S]B?Vd",
    "ui:AnimatedSprite": "[SSVVVVdii????]SS",
    "ath:Bar": "VddVCS?",
    "ath:Button": "???",
    "ath:Clickable": "[SJ]",
    "sound:MusicManager": "[SSdd????]",
    "moving:Offset": "V",
    "life:Heal": "i",
    "score:ScoreManager": "ii",
    "target:Follower": "Q?",
    "ui:Sprite": "SV",
    "ui:Input": "?S",
    "wave:WaveTag": "QV",
    "mob:Parasite": "?QS",
    "ai:AttackBehavior": "Sdd?J",
    "collision:InteractionZone": "d?",
    "collision:InteractionBorders": "?d[Q]",
    "inventory:Pickable": "SS[J]",
    "weapon:DelayedWeapon": "SiiddVdS",
    "weapon:ScaleModifier": "d??",
    "sound:SoundManager": "[SSdd????]",
    "sound:MasterVolume": "d",
    "sound:SFXVolume": "d",
    "sound:MusicVolume": "d",
}


def written(signature):
    """Bytes for a signature, with one item in each list, and the values in wire order."""
    data, values = b"", []
    for code in signature.replace("V", "dd").replace("C", "BBBB").replace("J", "[S0i]"):
        n = len(values) + 2
        if code in "[]":
            data += pack(">I", 1) * (code == "[")
            continue
        values.append({"S": f"s{n}", "?": True, "d": n + 0.5, "i": -n, "0": 0}.get(code, n))
        data += (
            string(values[-1]) if code == "S" else pack(">" + code.replace("0", "B"), values[-1])
        )
    return data, values


def leaves(value):
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [leaf for item in items for leaf in leaves(item)]
    return [value]


def own_fields(message):
    names = list(message.fields)
    return {name: message.fields[name] for name in names[names.index("data") + 1 :]}


@pytest.mark.parametrize(("name", "signature"), [*EVENTS.items(), *COMPONENTS.items()])
def test_every_tabulated_event_and_component(name, signature):
    data, values = written(signature)
    content = wire.event(name, data) if name in EVENTS else wire.component(name, data)
    message = decoded(SERVER, wire.data(1, content))
    assert (message.notes, leaves(own_fields(message))) == ((), values)


def test_nothing_is_declared_beyond_the_tables():
    assert (events.BY_NAME.keys(), components.BY_NAME.keys()) == (EVENTS.keys(), COMPONENTS.keys())


def test_an_absent_optional():
    message = decoded(SERVER, wire.data(1, wire.component("mob:Parasite", b"\0" + string("x"))))
    assert own_fields(message) == {"has_host": False, "behaviour": "x"}


def behaviour(value):
    data = string("t") + bytes(16) + pack(">I", 1) + string("k") + value
    return decoded(SERVER, wire.data(1, wire.component("ai:MovementBehavior", data)))


def test_every_kind_of_json_value():
    members = pack(">BI", 4, 1) + string("on") + b"\3\1"
    items = pack(">BIBiBd", 5, 4, 0, -1, 1, 0.5) + b"\2" + string("x") + members
    assert leaves(behaviour(items).fields["params"]) == [
        *("k", 5, 0, -1, 1, 0.5, 2, "x", 4, "on", 3, True)
    ]


@pytest.mark.parametrize(("depth", "notes"), [(30, []), (3000, ["malformed"])])
def test_json_nests_up_to_the_limit(depth, notes):
    message = behaviour(pack(">BI", 5, 1) * depth + b"\3\1")
    assert (note_ids(message), message.fields["type"]) == (notes, "t")


@pytest.mark.parametrize(
    ("datagram", "kept"),
    [
        (wire.data(1, bytes(5_000_000)), {"sequence": 1}),
        (wire.piece(5, b"\x78\x9c\xff\xff"), {"sequence": 5}),
        (wire.data(1, b"\x09"), {"opcode": 9}),
        (wire.data(1, wire.component("moving:Position", pack(">d", 2))), {"x": 2}),
        (wire.data(1, wire.component("ath:Clickable", b"\xff" * 4)), {"entity": 30}),
        (wire.framed(pack(">QI", 6, 2**32 - 1), heartbeat=True), {"timestamp": 6}),
        (wire.heartbeat(6)[:-4], {"timestamp": 6}),
        (wire.framed(b"\x63"), {}),
    ],
    ids=["bomb", "zlib", "opcode", "short", "count", "missing", "trailer", "code"],
)
def test_damage_keeps_what_was_read(datagram, kept):
    message = decoded(SERVER, datagram)
    assert note_ids(message) == ["malformed"]
    assert kept.items() <= message.fields.items()


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_pieces_join_in_any_order(order):
    noise = Random(1).randbytes(19_000)
    stream = zlib.compress(wire.component("raycasting:BasicMap", noise))
    pieces = [wire.piece(7 + n, stream[n * 6400 :][:6400], last=n == 2) for n in range(3)]
    messages = messages_of(recording_of(*((SERVER, pieces[n]) for n in order)))
    assert [m.name for m in messages if not m.is_damaged] == ["FRAGMENT", "FRAGMENT", "COMPONENT"]
    assert (messages[-1].fields["data"], messages[-1].frames) == (noise, [1, 2, 3])


def test_a_missing_piece_costs_only_its_own_message():
    stream = zlib.compress(wire.event("Novel", b"abc"))
    recording = recording_of(
        (CLIENT, wire.piece(1, stream[:5], last=False)),
        (CLIENT, wire.piece(3, stream[10:])),
        (CLIENT, wire.piece(4, stream)),
    )
    assert [message.name for message in messages_of(recording)] == ["FRAGMENT"] * 2 + ["EVENT"]


def test_scapy_reads_and_builds_the_wire_bytes():
    datagram = wire.data(1, wire.component("moving:Position", pack(">ddi", 0.5, -1, 2)))
    assert bytes(component(30, "moving:Position", x=0.5, y=-1, z=2)) == datagram
    packet = shell_layout(datagram, "udp", False)(datagram)
    assert (packet.component, packet.y, bytes(packet)) == ("moving:Position", -1, datagram)
    assert bytes(release.Heartbeat(wire.heartbeat(5, 7))) == wire.heartbeat(5, 7)
