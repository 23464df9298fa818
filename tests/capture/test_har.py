"""Synthetic HAR exports, made from one connection of a sample capture."""

import gzip
import json

import pytest

import sokudiss as library
from tests.support.command import in_subprocess, needs_tshark, refusal, sokudiss, tshark
from tests.support.paths import SAMPLES
from tests.support.reading import messages_of
from tools.containers import har, har_records, socket_entry, zipped

RECORDS = har_records(messages_of(SAMPLES / "ogar_ffa.pcap"))
URL = "ws://192.0.2.1:443/"
HAR = har(socket_entry(URL, RECORDS))
MIDDLE = RECORDS[len(RECORDS) // 2]["time"]


@pytest.fixture
def saved(tmp_path):
    def save(data):
        (tmp_path / "export").write_bytes(data)
        return tmp_path / "export"

    return save


def delayed(records, seconds, after=0):
    return [{**r, "time": r["time"] + seconds * (r["time"] > after)} for r in records]


def troubles(report):
    return [finding.id for finding in report.findings if finding.severity != "note"]


@pytest.mark.parametrize(
    "save",
    [
        bytes,
        gzip.compress,
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.decode().encode("utf-16"),
        lambda data: json.dumps(json.loads(data), indent=2, sort_keys=True).encode(),
        lambda data: zipped({"game.har": data}),
    ],
)
def test_every_message_is_read_however_the_file_was_saved(saved, save):
    messages = messages_of(saved(save(HAR)))
    assert [{**r, "time": 0} for r in har_records(messages)] == [{**r, "time": 0} for r in RECORDS]
    assert [m.time / 1e9 for m in messages] == pytest.approx([r["time"] for r in RECORDS], abs=1e-5)
    assert not any(message.notes for message in messages)


def test_a_pipe_says_what_a_har_cannot_show():
    ran = in_subprocess("-", "--list", input=HAR)
    assert (ran.status, len(ran.lines)) == (0, len(RECORDS))
    assert "cannot show loss" in ran.err


@pytest.mark.parametrize("copy", [[], ["-w"], ["anonymize", "-o"]])
def test_no_loss_or_round_trip_is_given_even_for_a_copy(saved, tmp_path, copy):
    path = saved(HAR)
    if copy:
        assert sokudiss(*copy, tmp_path / "copy", path).status == 0
        path = tmp_path / "copy"
    report = library.analyse(path)
    links = report.as_dict()["sessions"][0]["links"]
    figures = ["loss", "lost", "round_trip_ms", "whole_round_trip_ms", "jitter_ms"]
    assert {link[name] for link in links for name in figures} == {None}
    assert links[1]["rate"] == pytest.approx(25, abs=1)
    assert not troubles(report)


def test_a_socket_that_ends_before_the_next_is_not_a_silent_server(saved):
    url = "wss://user:secret@play.example/?token=secret"
    entries = socket_entry(url, delayed(RECORDS, 100)), socket_entry(url, RECORDS)
    report = library.analyse(saved(har(*entries)))
    (session,) = report.sessions
    assert [peer.role for peer in session.participants] == ["server", "client", "client"]
    assert not troubles(report)
    assert '0.0.0.1 stands for "play.example"' in report.warnings[1]
    assert "secret" not in json.dumps(report.warnings)


def test_a_silence_is_told_without_choosing_a_cause(saved):
    received = delayed([r for r in RECORDS if r["type"] == "receive"], 3, after=MIDDLE)
    sent = [r for r in RECORDS if r["type"] == "send"]
    records = sorted(sent + received, key=lambda record: record["time"])
    incident = library.analyse(saved(har(socket_entry(URL, records)))).incidents[0]
    assert {"frozen", "outage", "delay", "loss"} == {cause.value for cause in incident.causes}
    assert len(incident.suspects) == 2


def test_a_slow_rate_is_not_blamed_on_the_server(saved):
    records = [{**r, "time": r["time"] + 2 * max(r["time"] - MIDDLE, 0)} for r in RECORDS]
    (incident,) = library.analyse(saved(har(socket_entry(URL, records)))).incidents
    assert (len(incident.causes), len(incident.suspects)) == (3, 2)
    assert "no fault seen" not in incident.text


@needs_tshark
def test_text_large_and_unreadable_messages_beside_the_game(saved, tmp_path):
    text = {"type": "send", "time": MIDDLE, "opcode": 1, "data": "霊夢" * 30_000}
    broken = [{**text, "opcode": 2}, {**text, "time": float("nan")}, {"type": []}, None]
    path = saved(
        har(socket_entry("ws://[2001:db8::1]", [text, *broken]), socket_entry(URL, RECORDS))
    )
    ran = sokudiss(path, "-w", tmp_path / "copy")
    assert "4 WebSocket messages could not be read" in ran.err
    assert library.analyse(path).census.frames == len(RECORDS) + 4
    assert len(tshark("-r", tmp_path / "copy", "-Y", "tcp && !tcp.analysis.flags")) == len(RECORDS)


FAILURE = {"type": "error", "time": 1, "opcode": -1, "data": "net::ERR_CONNECTION_REFUSED\x1b"}
REFUSED = {
    "reload the page": har({"request": {"url": "https://a.example/"}}),
    "no WebSocket messages": har(),
    "refused the WebSocket upgrade with HTTP 403": har(socket_entry(URL, [], 403)),
    "ERR_CONNECTION_REFUSED\\x1b": har(socket_entry(URL, [FAILURE], 0)),
    "cut off or damaged": HAR[:5000],
    "no list of entries": b'{"log": {"entries": 5}}',
}


@pytest.mark.parametrize("said", REFUSED)
def test_a_har_without_messages_says_why(saved, said):
    assert said in refusal(saved(REFUSED[said]))
