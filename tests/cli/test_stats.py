"""`stats`, on synthetic captures whose contents the tests choose."""

import json
import struct
from collections import Counter
from math import cos, sin
from random import Random

import pytest

from sokudiss.stats.framing import Framing, guess_framing
from sokudiss_cli.views.stats import DRAFT_HEADING
from tests.support.command import needs_tshark, refusal, sokudiss, tshark
from tests.support.mods import MODS, body, plugins_forgotten, touhou_with
from tests.support.paths import SAMPLES
from tools.synthetic import Recording

WORDS = [b"gg", b"well played", b"again", b"one more round", b"lag is bad", b"see you"]


@pytest.fixture(autouse=True)
def without_plugins():
    with plugins_forgotten():
        yield


def stats(*arguments):
    return json.loads(sokudiss("stats", "--json", *arguments).out)


def pasted(tmp_path, capture, *chosen):
    """The messages that the draft decodes."""
    out = sokudiss("stats", capture, "--bytes", *chosen).out
    (tmp_path / "draft.py").write_text(out[out.index(DRAFT_HEADING) :])
    ran = sokudiss(capture, "--plugin", tmp_path / "draft.py", "-T", "jsonl")
    assert (ran.status, ran.err) == (0, "")
    drafted = [record for record in ran.records if record["message"].startswith("TYPE_")]
    assert [record for record in drafted if record["notes"]] == []
    return drafted


def test_counts_bytes_and_rates_by_direction(tmp_path):
    capture = MODS["soku"][3]().save(tmp_path / "a.pcap")
    rows = {(m["sport"], m["message"]): m for m in stats(capture)["messages"]}
    assert [rows[port, "GAME_INPUT"]["bytes"] for port in (10800, 50000)] == [120, 100]
    keys = ("protocol", "type", "count", "bytes", "per_second", "bytes_per_second")
    assert [rows[50000, "UNKNOWN"][key] for key in keys] == ["soku", "42", 12, 204, 10, 170]
    _, flow, message = sokudiss("stats", capture, "-Y", "soku.type == 0x42").lines
    assert flow.endswith("soku, UDP 192.0.2.2:50000 -> 192.0.2.1:10800")
    assert message.split() == ["12", "204", "10.0", "170", "UNKNOWN", "0x42"]


@pytest.mark.slow
@needs_tshark
@pytest.mark.parametrize(("name", "header"), [("soku_synthetic", 8), ("retroarch_basic", 0)])
def test_the_bytes_of_each_flow_agree_with_tshark(name, header):
    capture, expected, found = SAMPLES / f"{name}.pcap", Counter(), Counter()
    fields = ("udp.srcport", "udp.length") if header else ("tcp.srcport", "tcp.len")
    wanted = f"{fields[0]} and not tcp.analysis.retransmission"
    for line in tshark("-r", capture, "-Y", wanted, "-Tfields", *(f"-e{f}" for f in fields)):
        port, size = map(int, line.split())
        expected[port] += size - header
    for flow in stats(capture)["flows"]:
        found[flow["sport"]] += flow["bytes"]
    assert found == expected


@pytest.mark.parametrize("order", "<>")
def test_what_each_offset_looks_like(order, tmp_path):
    random = Random(1)

    def message(n):
        word = random.choice(WORDS)
        numbers = struct.pack(f"{order}IB", 250 + n, random.choice([3, 200, 9]))
        length = struct.pack(f"{order}H", len(word))
        return b"\x42\xfe\xca" + numbers + random.randbytes(5) + length + word

    capture = touhou_with(map(message, range(60))).save(tmp_path / "a.pcap")
    (group,) = stats(capture, "--bytes")["groups"]
    assert [(run["offset"], run["size"], run["kind"]) for run in group["offsets"]] == [
        (0, 1, "type"),
        (1, 2, "constant"),
        (3, 4, "counter"),
        (7, 1, "few"),
        (8, 5, "random"),
        (13, 2, "length"),
        (15, None, "text"),
    ]
    assert [m["fields"]["counter_3"] for m in pasted(tmp_path, capture)] == [*range(250, 310)]


@pytest.mark.slow
@pytest.mark.parametrize("mod", MODS)
def test_the_draft_decodes_each_games_new_message(mod, tmp_path):
    capture = MODS[mod][3]().save(tmp_path / "a.pcap")
    chosen = ("-Y", 'rtype.event == "Taunt"') if mod == "rtype release" else ()
    last_two = [[*m["fields"].values()][-2:] for m in pasted(tmp_path, capture, *chosen)]
    assert (len(last_two), last_two[1]) == (12, [2, "Wotan"])


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["soku_synthetic", "retroarch_basic", "ogar_ffa", "aoe2_synthetic", "rtype_synthetic"]
)
def test_the_draft_fits_every_message_that_it_was_made_from(name, tmp_path):
    capture, chosen = SAMPLES / f"{name}.pcap", ("-Y", "frame")
    studied = sum(group["count"] for group in stats(capture, "--bytes", *chosen)["groups"])
    assert len(pasted(tmp_path, capture, *chosen)) >= studied > 0


@pytest.mark.parametrize("seed", range(8))
def test_the_draft_fits_any_bytes(seed, tmp_path):
    random = Random(seed)
    alphabet = random.choice([b'ab "\\\0', b"\0\0\0\1", b"word ", bytes(range(256))])
    sizes = random.sample([0, 1, 2, 5, 9, 30, 300, 700], random.randint(1, 6))
    sent = [
        bytes([random.choice(b"BC"), *random.choices(alphabet, k=random.choice(sizes))])
        for _ in range(random.choice([1, 3, 40]))
    ]
    assert len(pasted(tmp_path, touhou_with(sent).save(tmp_path / "a.pcap"))) == len(sent)


def test_an_unknown_game_gets_a_whole_plugin(tmp_path):
    recording, client, server = Recording(), ("192.0.2.7", 40000), ("192.0.2.8", 7777)
    for n in range(20):
        recording.udp(client, server, b"TUG\1" + body(n))
        recording.udp(server, client, b"TUG\2" + struct.pack("<H", 500 + n))
    recording.udp(("192.0.2.7", 40001), ("192.0.2.9", 9999), b"other")
    capture = recording.save(tmp_path / "a.pcap")
    assert [(f["protocol"], f["count"]) for f in stats(capture)["flows"]] == [
        (None, 20),
        (None, 20),
        (None, 1),
    ]
    assert "UDP port 9999" in sokudiss("stats", capture, "--bytes", "-Y", "udp.port==9999").out
    names = Counter(record["message"] for record in pasted(tmp_path, capture))
    assert names == {"TYPE_54554701": 20, "TYPE_54554702": 20}


def test_nothing_to_show_is_said():
    capture = SAMPLES / "retroarch_discovery.pcap"
    assert "choose some with -Y" in sokudiss("stats", capture, "--bytes").err
    assert "no message matches" in sokudiss("stats", capture, "-Y", "soku").err
    assert "soku.frame_id" in refusal("stats", capture, "-Y", "soku.frame_di")


def test_traffic_that_needs_a_key_log_says_so():
    assert "--keylog" in sokudiss("stats", SAMPLES / "ogar_tls13.pcap").err


@pytest.mark.parametrize("order", "<>")
def test_floats_are_told_from_integers(order, tmp_path):
    sent = [(n, 400 + 1.5 * n, sin(n), 1000.1 * cos(n)) for n in range(1, 61)]
    messages = (b"\x42" + struct.pack(f"{order}Iffd", *values) for values in sent)
    capture = touhou_with(messages).save(tmp_path / "a.pcap")
    (group,) = stats(capture, "--bytes")["groups"]
    kinds = [(run["size"], run["kind"]) for run in group["offsets"]]
    assert kinds == [(1, "type"), (4, "counter"), (4, "float"), (4, "float"), (8, "float")]
    decoded = [[*record["fields"].values()][1:] for record in pasted(tmp_path, capture)]
    assert decoded == [pytest.approx(values, rel=1e-6) for values in sent]


@pytest.mark.parametrize(
    "framed",
    [
        lambda kind, body: struct.pack(">HB", 1 + len(body), kind) + body,
        lambda kind, body: struct.pack("<BI", kind, len(body)) + body,
        lambda kind, body: struct.pack("<2sHB", b"GM", 5 + len(body), kind) + body,
    ],
    ids=["size first", "type first", "magic first"],
)
def test_an_unknown_tcp_game_gets_a_whole_plugin(framed, tmp_path):
    recording, client, server = Recording(), ("192.0.2.7", 40000), ("192.0.2.8", 7777)
    tcp = recording.connect(client, server)
    for n in range(40):
        move = framed(1, body(n))
        tcp.send(client, move, size=7 if n % 10 == 5 else 1400)
        tcp.send(server, answers := framed(2, struct.pack("<H", 500 + n)) * 2)
        if n == 20:
            tcp.resend(server, answers)
    capture = recording.save(tmp_path / "a.pcap")
    assert "TCP port 7777" in sokudiss("stats", capture, "--bytes").out
    assert sorted(Counter(m["message"] for m in pasted(tmp_path, capture)).values()) == [40, 80]


@pytest.mark.parametrize("message", [bytes(8), b"\x90\x91\x92\x93\x94\x00\x95\x96"])
def test_a_byte_that_is_always_zero_is_no_length(message):
    assert guess_framing([(None, [message] * 40)]) is None


def test_a_length_is_found_though_most_messages_are_empty():
    messages = [b"\x00\x90"] * 37 + [b"\x03\x91abc"] * 3
    assert guess_framing([(None, messages)]) == Framing(0, 1, "little", 2)


@pytest.mark.slow
def test_the_search_for_a_length_reads_little_of_a_long_stream(monkeypatch):
    ends = Framing.ends

    def near_the_start(framing, data):
        for end in ends(framing, data):
            assert end < 100_000
            yield end

    monkeypatch.setattr(Framing, "ends", near_the_start)
    guess_framing([(None, [bytes(64_000)] * 200)] * 4)


@pytest.mark.slow
@pytest.mark.parametrize(("longest", "in_a_segment"), [(40, 2500), (60_000, 1)])
def test_a_length_is_found_in_offloaded_segments(longest, in_a_segment):
    random = Random(1)

    def message():
        size = random.randrange(longest)
        return size.to_bytes(2) + random.randbytes(size)

    segments = [b"".join(message() for _ in range(in_a_segment)) for _ in range(20)]
    assert guess_framing([(None, segments)]) == Framing(0, 2, "big", 2)


def test_the_messages_cut_from_a_stream_count_towards_what_is_kept(monkeypatch, tmp_path):
    monkeypatch.setattr("sokudiss.stats.samples._MAX_KEPT", 20_000)
    recording, client = Recording(), ("192.0.2.7", 40000)
    tcp = recording.connect(client, ("192.0.2.8", 7777))
    for _ in range(5):
        tcp.send(client, b"\3\1\7" * 67)
    result = sokudiss("stats", recording.save(tmp_path / "a.pcap"), "--bytes")
    assert "101 messages" in result.out and "234 messages went unused" in result.err


def test_a_stream_without_lengths_is_cut_at_its_segments(tmp_path):
    recording, client, server = Recording(), ("192.0.2.7", 40000), ("192.0.2.8", 7777)
    tcp = recording.connect(client, server)
    for word in WORDS * 5:
        tcp.send(client, b"SAY " + word + b"\n")
    capture = recording.save(tmp_path / "a.pcap")
    assert "No length was found" in sokudiss("stats", capture, "--bytes").out
    assert len(pasted(tmp_path, capture)) == 30
