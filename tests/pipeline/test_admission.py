"""Many short visits do not hide the game that follows. All captures are synthetic."""

import pytest

from sokudiss.pipeline import admission
from sokudiss.protocols.retroarch.layers import opening
from sokudiss.protocols.soku.layers import joining
from tests.support import touhou
from tests.support.command import sokudiss
from tests.support.reading import report_of
from tools.games.retroarch import HOST, Game
from tools.synthetic import Recording

HELLO, OLLEH = touhou.hello(), bytes(joining.Olleh())


@pytest.fixture(autouse=True)
def small_caps(monkeypatch):
    for name, flows in (("_UNCONDITIONAL", 60), ("_CROWDED", 120), ("_MAX_FLOWS", 160)):
        monkeypatch.setattr(admission, name, flows)


def visits(count, seconds_apart, greetings=1):
    recording = Recording()
    for number in range(count):
        visitor = (f"10.0.{number // 250}.{number % 250 + 1}", 20000)
        recording.now += seconds_apart
        for _ in range(greetings):
            recording.udp(visitor, touhou.HOST, HELLO)
            recording.udp(touhou.HOST, visitor, OLLEH)
    return recording


def with_match(recording):
    recording.udp(touhou.CLIENT, touhou.HOST, HELLO)
    recording.udp(touhou.HOST, touhou.CLIENT, OLLEH)
    recording.udp(touhou.CLIENT, touhou.HOST, touhou.play_request("Mia"))
    recording.udp(touhou.HOST, touhou.CLIENT, touhou.play_accepted("Leo", "Mia"))
    touhou.add_battle(recording, 300)
    return recording


@pytest.mark.parametrize("seconds_apart", [0, 3, 700])
def test_the_match_is_analysed_and_the_visits_are_one_line(tmp_path, seconds_apart):
    recording = with_match(visits(400, seconds_apart))
    report = report_of(recording)
    (session,), (counted,) = report.sessions, report.findings
    assert [peer.name for peer in session.participants] == ["Leo", "Mia"]
    assert (counted.id, counted.count + len(session.paths)) == ("capture.repeated_visits", 401)
    assert sokudiss(recording.save(tmp_path / "a.pcap")).out.count("Greeted") == 1


def test_a_visit_that_goes_wrong_is_still_judged():
    recording = visits(400, 1)
    recording.udp(touhou.CLIENT, touhou.HOST, HELLO)
    recording.udp(("192.0.2.7", 7), ("192.0.2.8", 8), b"other", at=recording.now + 10)
    (incident,) = report_of(recording).incidents
    assert incident.suspects[0].endpoint == touhou.CLIENT


def test_longer_visits_leave_room_for_a_match():
    report = report_of(with_match(visits(200, 1, greetings=20)))
    (session,) = report.sessions
    assert [peer.name for peer in session.participants] == ["Leo", "Mia"]
    assert len(session.paths) <= 160
    assert [finding.id for finding in report.findings] == ["capture.too_many_flows"]


def test_what_is_held_back_is_bounded(monkeypatch):
    monkeypatch.setattr(admission, "_MAX_HELD", 50_000)
    monkeypatch.setattr(admission.Admission, "finish", lambda _: None)
    (counted,) = report_of(visits(400, 0)).findings
    assert counted.count > 250


def test_a_game_is_shown_after_visits_to_many_other_hosts(tmp_path):
    recording, header = Recording(), bytes(opening.ClientHeader())
    for number in range(1, 250):
        client = ("198.51.100.2", 20000 + number)
        talk = recording.connect(client, (f"10.0.0.{number}", HOST[1]))
        talk.send(client, header)
        talk.finish(client)
    Game(recording).join().play(120)
    assert '"Alice"' in sokudiss(recording.save(tmp_path / "a.pcap")).out


def test_a_player_is_drawn_before_nameless_visitors():
    recording = Recording()
    for port in range(20000, 20200):
        visit = Game(recording, ("198.51.100.2", port))
        visit.client(opening.ProbeHeader())
        visit.talk.finish(visit.client_end)
    report = report_of(Game(recording).join().play(120).recording)
    (host,) = report.overviews[1].peers
    assert '"Bob"' in host.children[0].text
