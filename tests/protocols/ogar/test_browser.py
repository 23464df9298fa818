"""The Cigar2 client in Chromium, against the browser's own log and the keys that were pressed."""

import hashlib
import json
from collections import Counter
from pathlib import Path

import pytest

from sokudiss.layout.summary import SUMMARIES
from tests.support.paths import SAMPLES
from tests.support.reading import exports_of, frames_of, messages_of, report_of

FOLDER = Path(__file__).parent / "browser"
MULTIOGAR, WSS = "ogar_browser_multiogar", "ogar_browser_wss"


def read(reader, name):
    keylog = FOLDER / f"{name}.keylog"
    return reader(FOLDER / f"{name}.pcap.gz", keylog=keylog if keylog.exists() else None)


def truth_of(name):
    return json.loads((FOLDER / f"{name}.truth.json").read_text("utf-8"))


def done(name, action):
    """The times at which the browser's driver did this."""
    steps = truth_of(name)["what_was_done"]
    return [step["unix_time"] for step in steps if action in step["did"]]


@pytest.mark.parametrize("name", [MULTIOGAR, WSS])
def test_every_message_in_the_browsers_log_is_decoded(name):
    messages = [m for m in read(messages_of, name) if not m.name.startswith("WS_")]
    assert [m for m in messages if m.notes] == []
    client = next(m.path for m in messages if m.name == "VERSION")
    logged = truth_of(name)["connections_per_browser_cdp_events"][0]
    for path, expected in ((client, logged["c2s"]), (client.reverse, logged["s2c"])):
        wire = [m.data for m in messages if m.path is path][: expected["messages"]]
        if len(wire) < expected["messages"]:
            # The browser logged one more send after the server had closed.
            assert (name, path, len(wire) + 1) == (WSS, client, expected["messages"])
            continue
        digest = hashlib.sha256(b"".join(wire)).hexdigest()
        assert digest == expected["sha256_of_concatenated_payloads"]


@pytest.mark.parametrize("name", [MULTIOGAR, WSS])
def test_spawns_and_deaths_follow_the_clicks_on_play(name):
    events = Counter(row["event"] for row in read(exports_of, name).rows["ogar1-events.csv"])
    del events["eat"]
    assert events == {"spawn": len(done(name, "clicked Play")), "death": len(done(name, "died"))}


def test_multiogar_is_named_and_its_game_is_sound():
    truth, report = truth_of(MULTIOGAR), read(report_of, MULTIOGAR)
    (session,) = report.sessions
    server = session.facts()["server"]
    assert f"{server['software']} {server['version']}" == truth["server"]["name"]
    assert truth["server"]["name"] in session.headline()
    assert server["players"] == 1 + truth["server"]["settings_changed"]["serverBots"]
    world = {node.text: node.detail for node in session.summary()[-1].children}
    assert world["population"] == "7 players of 500 allowed"
    _, down = session.links
    assert (down.rate, down.stalls, down.lost) == (pytest.approx(25, rel=0.02), 0, 0)
    assert report.findings == report.incidents == []


def test_multiogar_is_not_misread_when_the_capture_begins_mid_game():
    frames = frames_of(FOLDER / f"{MULTIOGAR}.pcap.gz")[600:]
    events = {row["event"] for row in exports_of(frames).rows["ogar1-events.csv"]}
    assert "spawn" in events
    assert events.isdisjoint({"spectate", "leave", "join"})
    assert report_of(frames).findings == []


def test_statistics_show_only_what_the_server_sent():
    first = next(m for m in read(messages_of, MULTIOGAR) if m.name == "STATISTICS")
    line = SUMMARIES[first.layout](first.fields)
    assert line == '"MultiOgarII #1" "Free For All", 7 players, load 0.682'


def test_the_load_is_listed_with_seven_digits_like_any_other_float():
    first = next(m for m in messages_of(SAMPLES / "ogar_legacy_old.pcap") if m.name == "STATISTICS")
    assert SUMMARIES[first.layout](first.fields).endswith("load 4.243791")


def test_the_p_key_is_named_as_the_reason_for_the_drop():
    report = read(report_of, WSS)
    (finding,), (incident,) = report.findings, report.incidents
    assert [peer.name for peer in incident.suspects] == [truth_of(WSS)["nickname"]]
    assert finding.id == "ogar.message_refused"
    assert f'"{truth_of(WSS)["nickname"]}" after the P key' in finding.text
    assert finding.advice.startswith("Do not press P")
    assert [finding.time / 1e9] == pytest.approx(done(WSS, "key p"), abs=0.5)
