"""Links and verdicts for flows that no decoder claims. All the traffic is synthetic."""

import io
import json
import random
from ipaddress import ip_address

import pytest

from sokudiss import analyse
from sokudiss.limits import SECOND
from sokudiss.pipeline.pipeline import Pipeline
from sokudiss.pipeline.routing import steady_flows
from sokudiss.sessions.routes import routers_passed
from sokudiss.transport.path import ACK
from tests.comparison.disguises import without_ids
from tests.support.command import refusal, sokudiss
from tests.support.paths import shared
from tests.support.reading import FrameList, frames_of, report_of
from tools.games.retroarch import Game
from tools.synthetic import Recording, pcap_bytes

HOME, SERVER = ("192.168.1.20", 50_000), ("203.0.113.5", 7777)


def noise(size, dice=random.Random(1)):  # noqa: B008
    return b"\xee" + dice.randbytes(size - 1)


def udp(recording=None, client=HOME, server=SERVER, rate=30, size=60, back=True, pause=(), end=21):
    recording = recording or Recording()
    for tick in range((end - 1) * rate):
        time = 1 + tick / rate
        recording.udp(client, server, noise(60), time)
        if back and not (pause and pause[0] < time < pause[1]):
            recording.udp(server, client, noise(size), time + 0.01)
    return recording


def tcp(recording, client, round_trip):
    talk = recording.connect(client, SERVER)
    for tick in range(250):
        time, wait = 1 + tick / 25, round_trip(1 + tick / 25)
        talk.send(SERVER, noise(200), time)
        numbers = talk.next_of(client), talk.next_of(SERVER)
        recording.tcp(client, SERVER, *numbers, ACK, at=time + wait)


def test_a_steady_flow_is_a_link_with_figures_each_way():
    (session,) = report_of(udp(pause=(8, 10))).sessions
    assert (session.protocol.name, [peer.role for peer in session.participants]) == (
        "udp",
        ["server", "client"],
    )
    up, down = session.links
    assert (round(up.rate), up.stalls, down.stalls, up.loss) == (30, 0, 1, None)
    assert down.longest_stall == pytest.approx(2 * SECOND, rel=0.05)


def test_the_routers_that_its_packets_passed_are_known_as_a_decoded_games_are():
    frames = [
        each._replace(data=each.data[:22] + b"\x39" + each.data[23:]) if number % 2 else each
        for number, each in enumerate(udp().frames())
    ]
    (session,) = analyse(io.BytesIO(pcap_bytes(frames))).sessions
    assert routers_passed(session.links) == {HOME[0]: 0, SERVER[0]: 64 - 0x39}


def test_a_program_that_sends_only_now_and_then_has_one_stall():
    recording = udp(pause=(8, 14))
    for time in range(9, 14):
        recording.udp(SERVER, HOME, noise(60), time)
    (session,) = report_of(recording).sessions
    assert [link.stalls for link in session.links] == [0, 1]


def test_a_pause_may_be_loading():
    (incident,) = report_of(udp(pause=(8, 10))).incidents
    assert (incident.severity, "loading" in incident.text) == ("note", True)


def test_a_servers_flows_are_one_session():
    recording = udp(udp(), client=("198.51.100.9", 40_000))
    assert [len(session.links) for session in report_of(recording).sessions] == [4]


@pytest.mark.parametrize(
    "traffic",
    [
        {"size": 1300},
        {"back": False},
        {"rate": 1},
        {"server": ("203.0.113.5", 53)},
        {"server": ("203.0.113.5", 1194)},
    ],
    ids=["video", "one way", "a keep-alive", "DNS", "a VPN"],
)
def test_other_traffic_is_no_game(traffic):
    report = report_of(udp(**traffic))
    assert (report.sessions, report.incidents) == ([], [])


def test_bursts_of_requests_are_no_game():
    recording = Recording()
    talk = recording.connect(HOME, ("203.0.113.5", 443))
    for page in range(6):
        for request in range(40):
            talk.send(HOME, noise(150), 1 + 4 * page + request / 200)
            talk.send(("203.0.113.5", 443), noise(400))
    assert report_of(recording).sessions == []


def test_tcp_alone_names_the_one_player_whose_line_lags():
    recording, lagging = Recording(), ("198.51.100.1", 40_001)
    tcp(recording, lagging, lambda time: 0.4 if time > 6 else 0.03)
    tcp(recording, ("198.51.100.2", 40_002), lambda _: 0.03)
    (incident,) = report_of(recording).incidents
    assert (incident.causes, [peer.endpoint for peer in incident.suspects]) == (
        ("delay",),
        [lagging],
    )


def test_a_call_beside_a_decoded_game_gets_no_verdict():
    game = Game().join()
    report = report_of(udp(game.recording, pause=(8, 30)))
    assert [session.protocol.name for session in report.sessions] == ["retroarch"]
    assert [incident for incident in report.incidents if incident.severity != "note"] == []


def test_calls_that_have_ended_beside_a_game_are_let_go(monkeypatch):
    monkeypatch.setattr(steady_flows, "_MAX_ENDED", 0)
    recording = udp(Game().join().recording, pause=(8, 10))
    for second in (200, 201):
        recording.udp(HOME, ("203.0.113.53", 53), noise(30), second)
    pipeline = Pipeline(FrameList(recording))
    pipeline.run()
    assert not pipeline._analyser._of_undecoded.departed


def upload(recording, seconds, queue):
    """From 6 s on. `queue` gives a packet's wait by its time."""
    sender, cloud, acknowledged = (HOME[0], 50_001), ("198.51.100.80", 443), 0
    recording.now = 6
    talk = recording.connect(sender, cloud)
    for packet in range(50 * seconds):
        time = 6.1 + packet / 50
        talk.send(sender, noise(1400), time)
        numbers = talk.next_of(cloud), talk.next_of(sender)
        acknowledged = max(time + 0.001 + queue(time), acknowledged + 0.001)
        recording.tcp(cloud, sender, *numbers, ACK, at=acknowledged)
    return recording


@pytest.mark.parametrize(("queue", "causes"), [(0, []), (0.8, [("congestion",)])])
def test_an_upload_is_named_if_it_waits_in_a_queue(queue, causes):
    recording = upload(udp(), 8, lambda _: queue)
    assert [incident.causes for incident in report_of(recording).incidents] == causes


def test_two_hiccups_of_an_upload_are_no_queue_for_all_the_time_between():
    recording = upload(udp(end=60), 50, lambda time: 0.8 * (int(time) in (10, 50)))
    assert report_of(recording).incidents == []


def test_an_upload_troubles_a_game_only_while_that_runs():
    recording = upload(udp(), 60, lambda _: 0.8)
    report = report_of(recording)
    assert [each.end for each in report.incidents] == [
        pytest.approx(report.sessions[0].end, abs=SECOND)
    ]


@pytest.mark.parametrize("end", [21, 200])
def test_that_delay_cannot_be_seen_is_said_however_long_the_game(end):
    assert set(report_of(udp(rate=10, end=end)).blind_spots) == {"loss", "delay"}


def test_a_join_that_nobody_answers():
    recording = Recording()
    for attempt in range(6):
        recording.udp(HOME, SERVER, noise(40), attempt)
    (incident,) = report_of(recording).incidents
    assert (incident.causes, "tried 6 times" in incident.text) == (("unreachable",), True)


def test_with_no_game_the_flows_with_the_longest_gaps_are_listed_too():
    recording = Recording()
    for port in range(5):
        udp(recording, (HOME[0], 40_000 + port), size=1300)
    udp(recording, size=1300, rate=10, pause=(8, 11))
    (worst,) = report_of(recording).as_dict()["capture"]["worst_other_flows"]
    assert worst["longest_gaps_ms"] == pytest.approx((100, 3000), rel=0.05)


def test_a_span_judges_nothing_from_before_it(tmp_path):
    path = udp(pause=(5, 7)).save(tmp_path / "game.pcap")
    reports = [
        json.loads(sokudiss("report", path, "--json", *cut).out) for cut in ([], ["--from", "10"])
    ]
    assert [(len(r["sessions"]), len(r["incidents"])) for r in reports] == [(1, 1), (1, 0)]


@pytest.mark.parametrize(("is_late", "cause"), [(True, "jitter"), (False, "outage")])
def test_short_waits_that_come_every_second_are_told(is_late, cause):
    recording = udp(rate=60, back=False)
    for tick in range(20 * 60):
        second, within = divmod(1 + tick / 60, 1)
        if within < 0.68:
            recording.udp(SERVER, HOME, noise(60), second + within)
        elif is_late:
            recording.udp(SERVER, HOME, noise(60), second + 0.99 + within / 200)
    assert cause in report_of(recording).incidents[0].causes


@pytest.mark.parametrize(("rate", "sessions"), [(8, 0), (25, 1)])
def test_a_flow_to_a_web_port_must_outpace_a_pages_requests(rate, sessions):
    assert len(report_of(udp(server=(SERVER[0], 443), rate=rate)).sessions) == sessions


def anonymised(recording, tmp_path):
    copy = tmp_path / "copy.pcapng"
    assert sokudiss("anonymize", recording.save(tmp_path / "game.pcap"), "-o", copy).status == 0
    return copy


def uploading():
    return upload(udp(), 8, lambda _: 0.8)


def lagging_over_tcp():
    tcp(recording := Recording(), HOME, lambda time: 0.4 if time > 6 else 0.03)
    return recording


@pytest.mark.slow
@pytest.mark.parametrize("make", [lambda: udp(pause=(8, 10)), lagging_over_tcp, uploading])
def test_an_anonymised_copy_has_the_verdict_and_no_payload(make, tmp_path):
    copy = anonymised(recording := make(), tmp_path)
    before, after = ([i.causes for i in report_of(each).incidents] for each in (recording, copy))
    assert after == before != []
    data = copy.read_bytes()
    hidden = [frame.data[-12:] for frame in recording.frames() if len(frame.data) > 100]
    hidden += [ip_address(end[0]).packed for end in (HOME, SERVER)]
    assert [each for each in hidden if each in data] == []


def test_tls_beside_a_udp_game_is_dropped_as_tls(tmp_path):
    recording = udp(end=11)
    record = b"\x17\x03\x03\x00\x01x"
    recording.tcp((HOME[0], 50_001), ("203.0.113.9", 443), 1, 1, ACK, record, at=11)
    said = sokudiss("anonymize", recording.save(tmp_path / "a.pcap"), "-o", tmp_path / "b.pcapng")
    assert "TLS connections, which cannot be cleaned: 1\n" in said.out
    assert "packets of other programs" not in said.out


@pytest.mark.parametrize("has_ids", [True, False])
def test_the_copies_of_two_ends_compare(has_ids, tmp_path):
    ends = [shared(f"captures/games/doom_loss_up.{end}.pcap.gz") for end in ("host", "client2")]
    copies = [tmp_path / f"{n}.pcapng" for n in range(len(ends))]
    for original, copy in zip(ends, copies, strict=True):
        frames = frames_of(original)
        if not has_ids:
            frames = without_ids(frames)
        (source := tmp_path / "source.pcap").write_bytes(pcap_bytes(frames))
        sokudiss("anonymize", source, "-o", copy)
    if not has_ids:
        assert "no IP ids" in refusal("compare", *copies)
        return
    before, after = (json.loads(sokudiss("compare", *f, "--json").out) for f in (ends, copies))
    lost = [sorted(path["lost"] for path in each["paths"]) for each in (before, after)]
    assert lost[0] == lost[1] != [0, 0]


def test_a_lesser_flow_whose_copies_cannot_be_matched_is_named(tmp_path):
    frames = without_ids(udp(client=(HOME[0], 50_001), rate=20).frames()) + udp().frames()
    copies, home = [tmp_path / "home.pcapng", tmp_path / "server.pcapng"], ip_address(HOME[0])
    for delay, copy in zip((0, SECOND // 50), copies, strict=True):
        timed = [
            f._replace(time=f.time + (delay if f.data[26:30] == home.packed else -delay))
            for f in frames
        ]
        timed.sort(key=lambda frame: frame.time)
        (source := tmp_path / "source.pcap").write_bytes(pcap_bytes(timed))
        sokudiss("anonymize", source, "-o", copy)
    warnings = json.loads(sokudiss("compare", *copies, "--json").out)["warnings"]
    assert len([each for each in warnings if ":50001" in each and "left out" in each]) == 1


def test_a_copy_does_not_depend_on_the_payloads(tmp_path):
    one, other = (anonymised(udp(end=6), tmp_path).read_bytes() for _ in range(2))
    assert len(one) > 10_000
    assert one == other


def test_a_copy_of_a_copy_keeps_its_filler(tmp_path):
    copy = anonymised(udp(end=6), tmp_path)
    sokudiss("anonymize", copy, "-o", again := tmp_path / "again.pcapng")
    first, second = ([frame.data[42:] for frame in frames_of(each)] for each in (copy, again))
    assert first == second
    assert len(set(first)) > 100
