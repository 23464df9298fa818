"""Each finding on a synthetic game, beside a near miss."""

import pytest

from sokudiss.protocols.retroarch import PROTOCOL
from sokudiss.protocols.retroarch.layers import commands as c
from sokudiss.protocols.retroarch.layers import opening
from sokudiss.transport.path import ACK, RST, SYN
from tests.support.reading import exports_of, report_of
from tools.games.retroarch import CLIENT, HOST, INFO, STATE, Game, joypad, savestate
from tools.synthetic import Recording

CASES = {}


def case(finding, severity, names="client"):
    """`names` is the role of the peer that the finding names first."""

    def register(function):
        CASES[function.__name__] = (function, f"retroarch.{finding}", severity, names)
        return function

    return register


def resend(game):
    """The host's next frame is lost beyond the capture point, and sent again."""
    game.host(data := joypad(game.frame, 0))
    game.talk.resend(HOST, data)
    game.client(joypad(game.frame, 1))
    game.frame += 1


def answered_with(game, header):
    game.client(opening.ClientHeader())
    game.host(header)


@case("host_unreachable", "error")
def a_port_beside_the_hosts(game, bad):
    game.join().play(5)
    target = (HOST[0], 55436 if bad else 443)
    game.recording.tcp(CLIENT, target, 9, 0, SYN)
    game.recording.tcp(target, CLIENT, 0, 10, RST | ACK)


@case("host_full", "error")
def full(game, bad):
    answered_with(game, opening.RefusalHeader() if bad else opening.HostHeader())


@case("banned", "error")
def banned(game, bad):
    answered_with(game, opening.RefusalHeader(magic="DENY") if bad else opening.HostHeader())


@case("incompatible_version", "error")
def no_common_protocol(game, bad):
    answered_with(game, opening.HostHeader(protocol_version=0 if bad else 5))


@case("incompatible_version", "error")
def old_header(game, bad):
    answered_with(game, opening.HeaderV4() if bad else opening.HostHeader(build_hash=0x245))


@case("incompatible_version", "error")
def closed_after_headers(game, bad):
    answered_with(game, opening.HostHeader(salt=0 if bad else 999))
    game.talk.finish(CLIENT)


@case("header_unanswered", "error")
def no_header_back(game, bad):
    game.client(opening.ClientHeader() if bad else opening.ProbeHeader())
    game.talk.finish(HOST)


@case("wrong_password", "error")
def password(game, bad):
    game.greet(salt=999).client(c.Password())
    if not bad:
        game.host(INFO)
    game.talk.finish(HOST)


@case("core_mismatch", "error")
def left_on_info(game, bad):
    game.greet().host(INFO)
    if not bad:
        game.client(INFO)
    game.talk.finish(CLIENT)


@case("core_mismatch", "error")
def core_names(game, bad):
    game.join(c.Info(core_name="Other" if bad else "EXAMPLE", core_version="1.0"))


@case("info_order", "error")
def old_client(game, bad):
    game.client(opening.ClientHeader(highest_protocol=0), c.Nick())
    game.host(opening.HostHeader(), c.Nick(), INFO)
    game.talk.finish(CLIENT if bad else HOST)


@case("content_mismatch", "warning")
def content(game, bad):
    game.join(c.Info(core_name="Example", core_version="1.0", content_crc=int(bad)))


@case("core_version_mismatch", "warning")
def core_version(game, bad):
    game.join(c.Info(core_name="Example", core_version="1.1" if bad else "1.0"))


@case("play_refused", "warning")
def no_slot(game, bad):
    game.join().host(c.ModeRefused(reason=2) if bad else c.Mode(mode_flags=0x8000, client_number=1))


def check(game, is_failed):
    game.play(60).host(c.Crc(frame_number=game.frame))
    if is_failed:
        game.client(c.RequestSavestate())
        game.host(savestate(game.frame))


@case("desync", "warning")
def every_other_check(game, bad):
    game.join()
    for number in range(7):
        check(game, bad and number % 2 == 0)


@case("desync", "error")
def every_check(game, bad):
    game.join()
    for _ in range(3):
        check(game, bad)
        game.host(savestate(game.frame))


@case("state_rejected", "error")
def first_state(game, bad):
    game.join().wait(0 if bad else 2)
    game.talk.finish(CLIENT)


@case("state_rejected", "error")
def state_size(game, bad):
    game.join().play(5).host(savestate(game.frame, STATE[bad:]))
    game.talk.finish(CLIENT)


@case("command_rejected", "error")
def late_reset(game, bad):
    game.join().play(5).host(c.Reset(frame_number=game.frame - bad))
    game.talk.finish(CLIENT)


@case("command_rejected", "error")
def echo_to_a_spectator(game, bad):
    game.join().play(5).host(joypad(game.frame, int(bad)))
    game.client(c.Spectate())
    game.talk.finish(CLIENT)


@case("core_refused", "error")
def hung_up_on_play(game, bad):
    game.greet().host(INFO)
    game.client(INFO)
    game.host(c.Sync(nickname="Bob", client_number=1))
    game.client(c.Play())
    if not bad:
        game.host(c.Mode(mode_flags=0xC000, client_number=1))
    game.talk.finish(HOST)


@case("command_rejected", "error", "host")
def nak(game, bad):
    game.join().host(c.Nak() if bad else c.Ack())


def silence(game, frames):
    """The client's program sends nothing, while its system acknowledges the host's frames."""
    for _ in range(frames):
        game.play(1, behind=None).talk.acknowledge(CLIENT)


@case("froze", "warning")
def silence_or_pause(game, bad):
    game.join().play(70)
    if bad:
        silence(game, 50)
        game.client(*(joypad(frame, 1) for frame in range(game.frame - 50, game.frame)))
    else:
        game.host(c.Pause(nickname="Alice"))
        game.talk.acknowledge(CLIENT)
        game.wait(9)
        game.host(c.Resume())
    game.play(10)


@case("froze", "error")
def dropped(game, bad):
    silence(game.join().play(10), 60) if bad else game.join().play(70)
    game.wait(5 if bad else 1)
    game.talk.finish(HOST)


def play_slowly(game, frames, behind=0, stall=False):
    for frame in range(frames):
        game.wait(1 / 60)
        if stall and frame % 15 == 0:
            game.host(c.Stall(frames=15))
        game.play(1, behind)


@case("slow_peer", "warning")
def trailing_slowly_or_at_full_pace(game, bad):
    game.join().play(180)
    for frame in range(game.frame, game.frame + 55):
        game.play(2, behind=None).client(joypad(frame, 1))
    play_slowly(game, 150, behind=55) if bad else game.play(300, behind=55)


@case("slow_peer", "warning", "host")
def stalls(game, bad):
    game.join().play(180)
    if bad:
        play_slowly(game, 150, stall=True)
    for _ in range(3):
        game.play(100).host(c.Stall(frames=20))


@case("bad_link", "warning", "host")
def resends(game, bad):
    game.join()
    for _ in range(12 if bad else 2):
        resend(game.play(20))


@case("bad_link", "warning", "host")
def slow_pings(game, bad):
    game.join()
    for delay in (0.02, 0.02, 0.3 if bad else 0.04, 0.3 if bad else 0.04):
        game.wait(3)
        game.host(c.PingRequest())
        game.client(c.PingResponse(), at=game.recording.now + delay)


@case("stuck_after_resume", "warning")
def resume(game, bad):
    game.join().play(10).host(c.Pause(), c.Resume())
    game.play(40, behind=None if bad else 0)


@case("out_of_order", "warning", "host")
def skipped_frames(game, bad):
    game.join().play(10).frame += 8
    if not bad:
        game.host(savestate(game.frame))
    game.play(10)


@case("out_of_order", "warning")
def info_before_nick(game, bad):
    game.client(opening.ClientHeader(), *[c.Nick(), INFO][:: -1 if bad else 1])


@case("out_of_order", "warning")
def a_hosts_command(game, bad):
    (game.join().client if bad else game.join().host)(c.Stall(frames=1))


@pytest.mark.parametrize("name", CASES)
def test_a_finding_and_its_near_miss(name):
    play, finding, severity, names = CASES[name]
    for bad in (True, False):
        play(game := Game(), bad)
        report = report_of(game.recording)
        found = {(f.id, f.severity, f.peers[0].role) for f in report.findings}
        assert found == ({(finding, severity, names)} if bad else set())
        assert len(report.incidents) == bad
        assert all(names in [peer.role for peer in i.suspects] for i in report.incidents)


def test_every_finding_has_a_case():
    in_test_searches = {"retroarch.search_unanswered"}
    covered = {finding for _, finding, *_ in CASES.values()} | in_test_searches
    assert covered == {f.id for f in PROTOCOL.parts.findings}


def test_round_trip_to_2_percent_and_loss_to_a_tenth():
    game = Game().join()
    for _ in range(20):
        game.play(46)
        resend(game)
        game.host(c.PingRequest())
        game.client(c.PingResponse(), at=game.recording.now + 0.080)
    down, up = (link.facts() for link in report_of(game.recording).sessions[0].links)
    assert down["round_trip_ms"]["median"] == pytest.approx(80, rel=0.02)
    assert (down["from"], down["to"]) == ('"Alice"', '"Bob"') == (up["to"], up["from"])
    assert (down["loss"], up["loss"]) == (pytest.approx(1 / 49, rel=0.1), 0)


def test_what_the_host_sends_to_two_clients_counts_once():
    recording = Recording()
    games = [Game(recording, ("192.0.2.2", port)).greet() for port in (50000, 50001)]
    games[0].client(c.ClientChat(text="gg"))
    for message in (c.HostChat(nickname="Bob", text="gg"), c.HostChat(nickname="Alice", text="gg")):
        for game in games:
            game.host(message, joypad(7, 0), savestate(8))
    exports = exports_of(recording)
    assert [row["sender"] for row in exports.rows["retroarch1-chat.csv"]] == ["Bob", "Alice"]
    assert (len(exports.rows["retroarch1-inputs.csv"]), len(exports.files)) == (1, 1)


@pytest.mark.parametrize(
    ("sender", "header"), [(HOST, opening.ClientHeader()), (CLIENT, opening.RefusalHeader())]
)
def test_a_header_from_the_wrong_end_shows_nothing(sender, header):
    """The request for a relay session has settled which end is the client."""
    game = Game()
    game.client(opening.RelaySession(session_id=b"an id of 12b"))
    game.talk.send(sender, header)
    report = report_of(game.recording, decode_as=[f"tcp.port=={HOST[1]},retroarch"])
    assert (len(report.sessions), report.findings) == (1, [])


def test_a_mode_that_is_cut_before_its_ports_does_not_make_a_netpacket_game():
    game = Game().join().play(5)
    mode = bytes(c.Mode(frame_number=game.frame, mode_flags=c.PLAYING, client_number=2))
    game.host(mode[:16])
    game.talk.lose(HOST, len(mode) - 16)
    (session,) = report_of(game.play(5).recording).sessions
    assert session.facts()["netpacket"] is False
