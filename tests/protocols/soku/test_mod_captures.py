"""Captures made with Autopunch's and Giuroll's own code. Expected values are from truth files."""

import hashlib
import json
import re
import struct

import pytest

from tests.protocols.soku.support import facts_of, findings_of, incidents_of
from tests.support.paths import shared
from tests.support.reading import exports_of, messages_of


def capture(name):
    return shared(f"captures/programs/soku_{name}.pcap.gz")


def truth(name):
    return json.loads(shared(f"captures/programs/soku_{name}.truth.json").read_text())


def test_a_join_through_autopunch_is_no_fault():
    mapping = truth("autopunch_client")["relay_log"][0]
    address, nat_port = re.fullmatch(r".*: (\S+):\d+ \(nat=(\d+)\)", mapping).groups()
    (join,) = facts_of(capture("autopunch_client"))["joins"]
    assert (join["to"], join["answer"]) == (f"{address}:{nat_port}", "INIT_SUCCESS")
    assert not findings_of(capture("autopunch_client"))


def test_a_host_without_autopunch_is_one_incident():
    host = truth("autopunch_no_host")["relay_log"][-1].split("unknown target: ")[1]
    found = findings_of(capture("autopunch_no_host"))
    assert [name for name in found if found[name].severity != "note"] == ["host_unreachable"]
    (incident,) = incidents_of(capture("autopunch_no_host"))
    assert (incident.causes, len(incident.findings)) == (("unreachable",), len(found))
    assert [str(peer.endpoint) for peer in incident.suspects] == ["192.168.2.2:54015", host]
    assert "Autopunch" in incident.text


def test_a_lossy_giuroll_link_shows_its_loss_and_its_outage():
    incidents = {each.causes: each for each in incidents_of(capture("giuroll_lossy"))}
    # The rise in round trip is where the loopback handshake meets the battle.
    assert set(incidents) - {("delay",)} == {("loss",), ("outage",)}
    assert [peer.role for peer in incidents["loss",].direction] == ["client", "host"]


def test_a_game_match_in_a_whole_send_buffer_is_no_fault():
    listed = re.search(r"frames (\d+), (\d+), (\d+)", truth("giuroll_padded_match")["link"])
    messages = messages_of(capture("giuroll_padded_match"))
    padded = [(m.frame, m.name) for m in messages if len(m.data) == 400]
    assert padded == [(int(frame), "GAME_MATCH") for frame in listed.groups()]
    assert not any(message.notes for message in messages)


@pytest.mark.parametrize("name", ["giuroll_clean", "giuroll_lossy", "giuroll_padded_match"])
def test_after_escape_extract_gives_what_the_advice_promises(name):
    advice, exports = findings_of(capture(name))["player_left"].advice, exports_of(capture(name))
    assert "decks and inputs" in advice
    assert not re.search(r"replay|\.rep", advice)
    assert sum(row["copies"] for row in exports.rows["soku1-decks.csv"]) == 40
    for peer in truth(name)["peers"]:
        # Giuroll forces frame 0's input to zero, and the table starts at frame 1.
        words = [0, *(row[peer["role"]] for row in exports.rows["soku1-inputs.csv"])]
        sent = struct.pack(f"<{peer['frames']}H", *words[: peer["frames"]])
        assert hashlib.sha256(sent).hexdigest() == peer["sha256_of_input_words_u16le_from_frame_0"]
