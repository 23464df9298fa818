"""The real programs' traffic, against what they logged and against the vectors."""

import json
from collections import Counter
from pathlib import Path
from random import Random

import pytest

from tests.protocols.rtype.wire import CLIENT, SERVER, decoded
from tests.support.paths import SAMPLES, shared
from tests.support.reading import exports_of, frames_of, messages_of, report_of
from tools.games.rtype import sample

TEXT, RELEASE = SAMPLES / "rtype_text_handshake.pcap", SAMPLES / "rtype_release_game.pcap"


def truth(name):
    return json.loads((Path(__file__).parent / "truth" / f"{name}.json").read_text())


def words(fields):
    """A connectionless message's fields as the strings that they were on the wire."""
    if "settings" in fields:
        groups = (*fields["settings"], *fields.get("players", ()))
        return [fields["command"], *(str(value) for group in groups for value in group.values())]
    return [str(value) for name, value in fields.items() if name != "magic"]


def test_text_messages():
    read = [
        {
            "frame": message.frame,
            "direction": "server_to_client" if message.layout.from_server else "client_to_server",
            "text": ";".join(words(message.fields)),
        }
        for message in messages_of(TEXT)
        if not message.notes
    ]
    assert read == truth("text_handshake")["messages"]


def test_text_session_and_refusals():
    expected, report = truth("text_handshake"), report_of(TEXT)
    (session,) = report.as_dict()["sessions"]
    assert (session["server"], session["server_id"]) == (expected["server"], expected["server_id"])
    players = {(c["name"], c["client_id"]) for c in session["clients"] if c["joined"]}
    assert players == {(p["name"], p["client_id"]) for p in expected["players"]}
    found = {f.frames[0]: f for f in report.findings if f.id != "rtype.no_gamestate"}
    assert sorted(found) == [refusal["frame"] for refusal in expected["refused"]]
    assert found[15].id == "rtype.protocol_mismatch"
    for frame, why, severity in (
        (17, "challenge", "warning"),
        (20, "already connected", "note"),
        (27, "full", "error"),
    ):
        assert (found[frame].id, found[frame].severity) == ("rtype.connect_unanswered", severity)
        assert why in found[frame].text
    names = {frame: [peer.name for peer in finding.peers] for frame, finding in found.items()}
    assert names == {15: ["Carol"], 17: ["Carol"], 20: ["Carol"], 27: ["Erin"]}
    assert [(each.causes, each.suspects[0].name, each.severity) for each in report.incidents] == [
        (("refused",), "Erin", "error"),
        (("mismatch",), "Carol", "warning"),
        (("refused",), "Carol", "warning"),
    ]


def test_release_messages():
    expected, messages = truth("release_game"), messages_of(RELEASE)
    assert [m.frame for m in messages if not m.notes] == list(range(1, expected["packets"] + 1))
    assert [m.frame for m in messages if m.name == "WAKEUP"] == expected["wakeup_frames"]
    for client in expected["clients"]:
        sent = [m.fields for m in messages if m.path.source.port == client["port"]]
        got = [m.fields for m in messages if m.path.destination.port == client["port"]]
        assert sent[1]["challenge"] == got[0]["challenge"] == client["challenge"]
        for side, logged in ((sent, client["events_sent"]), (got, client["events_received"])):
            events = [{"name": f["event"], "data": f["data"].hex()} for f in side if "event" in f]
            assert events[: len(logged)] == logged
        names = [f["component"] for f in got if "component" in f][: client["components_received"]]
        assert Counter(names) == client["components_received_by_name"]


def test_release_session():
    expected, report = truth("release_game"), report_of(RELEASE)
    (session,) = report.as_dict()["sessions"]
    keys = ("name", "client_id", "user_id")
    assert [[c[k] for k in keys] for c in session["clients"]] == [
        [c[k] for k in keys] for c in expected["clients"]
    ]
    assert session["scenes"][:4] == ["loby", "ready", "game", "level_1"]
    assert (report.findings, {link["lost"] for link in session["links"]}) == ([], {0})
    ports = {peer["id"]: peer["port"] for peer in session["participants"]}
    first, second = (client["port"] for client in expected["clients"])
    assert [(ports[link["from_peer"]], ports[link["to_peer"]]) for link in session["links"]] == [
        *((first, 4242), (4242, first), (second, 4242), (4242, second))
    ]
    assert [peer["role"] for peer in session["participants"]] == ["server", "client", "client"]
    assert report.incidents == []
    assert "Paths of the ships" in [chart.title for chart in report.sessions[0].charts()]


@pytest.mark.parametrize("capture", [RELEASE, SAMPLES / "rtype_synthetic.pcap"])
def test_what_the_capture_drops_or_doubles_is_no_fault_of_the_game(capture):
    random, frames = Random(1), frames_of(capture)
    flawed = [f for f in frames for _ in range(random.choice([0, 2] + [1] * 10))]
    assert {finding.severity for finding in report_of(flawed).findings} == {"note"}


def test_a_player_whose_goodbye_was_not_captured_left_all_the_same():
    report = report_of(shared("captures/awkward/missed_tenth_rtype.pcap.gz"))
    bob = report.as_dict()["sessions"][0]["clients"][1]
    assert (bob["name"], bob["departure"], report.incidents) == ("bob", "says goodbye", [])


def test_release_exports():
    rows = exports_of(RELEASE).rows
    fired = [row["value"] for row in rows["rtype1-events.csv"] if row["event"] == "FireBullet"]
    assert fired == ['{"entity": 30}', '{"entity": 31}']
    first = rows["rtype1-entities.csv"][0]
    assert (first["frame"], json.loads(first["value"])) == (10, {"x": 1, "y": 0, "plane": True})


def test_the_synthetic_sample_is_what_its_generator_makes():
    saved = SAMPLES / "rtype_synthetic.pcap"
    assert [f.data for f in frames_of(saved)] == [f.data for f in sample().frames()]
    chat = [(row["sender"], row["text"]) for row in exports_of(saved).rows["rtype1-chat.csv"]]
    assert chat == [
        ("server", "Player bob has joined"),
        ("alice", "take the top; I have the bottom"),
        ("bob", "on my way"),
    ]


def flattened(value):
    """The vectors leave out json tags, and group values in their own way."""
    if isinstance(value, dict):
        value = [item for name, item in value.items() if name != "tag"]
    if isinstance(value, list):
        return [leaf for item in value for leaf in flattened(item)]
    return [value]


def test_vectors():
    for vector in json.loads(shared("vectors/rtype.json").read_text()):
        sender = SERVER if vector["direction"] == "server_to_client" else CLIENT
        message, expected = decoded(sender, bytes.fromhex(vector["hex"])), vector["expected"]
        fields = message.fields
        assert message.notes == (), vector["source"]
        if vector["dialect"] == "text":
            assert words(fields) == [expected["command"], *expected["args"]]
            continue
        assert message.name.replace("_", "") == expected.pop("type").upper()
        if "data" in expected:
            names = list(fields)
            own = flattened([fields[name] for name in names[names.index("data") + 1 :]])
            if "fields" in expected:
                assert own == pytest.approx(flattened(expected.pop("fields"))), vector["source"]
            expected["data"] = bytes.fromhex(expected["data"])
        if "name" in expected:
            named = {"EVENT": "event", "COMPONENT": "component", "CONNECT": "player_name"}
            expected[named[message.name]] = expected.pop("name")
        assert expected.items() <= fields.items(), vector["source"]
