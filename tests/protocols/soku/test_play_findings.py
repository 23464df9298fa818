"""What goes wrong during play. Each finding has a capture that raises it and a near miss."""

import pytest

from sokudiss.protocols.soku import labels
from sokudiss.protocols.soku.labels import BATTLE, CLIENT_GAME, HOST_GAME
from sokudiss.protocols.soku.layers import game as layers
from sokudiss.protocols.soku.layers import joining, mods, rollback
from tests.protocols.soku.support import (
    facts_of,
    findings_of,
    giuroll,
    in_battle,
    named,
    names_of,
    renumbered,
    sokuroll,
    verdicts_of,
)
from tools.games.soku import CLIENT, FRAME, HOST, SPECTATOR, Game, game_input, hello


def only(game):
    (finding,) = findings_of(game).values()
    return finding


def client_alone(game, seconds):
    for _ in range(round(seconds * 60)):
        game.send(CLIENT, HOST, game_input(CLIENT_GAME, BATTLE, game.frame, (0,)))
        game.now += FRAME


@pytest.mark.parametrize("captured_at", [HOST, CLIENT])
@pytest.mark.parametrize(("frames", "expected"), [(300, {"lag"}), (40, set())])
def test_lag(captured_at, frames, expected):
    game = in_battle(180, captured_at=captured_at)
    game.round_trip = 0.18
    game.play(frames)
    game.round_trip = 0.04
    game.play(400)
    assert set(findings_of(game)) == expected


@pytest.mark.parametrize(("round_trip", "expected"), [(0.25, {"long_round_trip"}), (0.1, set())])
def test_long_round_trip(round_trip, expected):
    assert set(findings_of(in_battle(240, round_trip=round_trip))) == expected


def test_a_stall_says_who_went_quiet():
    game = in_battle()
    client_alone(game, 1)
    game.play(60)
    assert only(game).id == "soku.stall"
    assert named(only(game).peers) == [HOST, CLIENT]
    assert verdicts_of(game) == [(["frozen"], {HOST})]


def test_when_both_go_quiet_nobody_is_blamed():
    game = in_battle()
    game.now += 1
    game.play(60)
    assert findings_of(game)["stall"].severity == "note"
    assert not verdicts_of(game)


def test_a_hiccup_and_loading_are_not_stalls():
    game = in_battle()
    game.now += 0.3
    game.play(60)
    game.now += 20
    game.end_match()
    game.start_match()
    game.play(60)
    assert not findings_of(game)


@pytest.mark.parametrize(("client_steps", "suspects"), [(3, {HOST}), (2, {HOST, CLIENT})])
def test_a_slow_machine_is_told_from_a_bad_link(client_steps, suspects):
    game = Game()
    for frame in range(1, 300):
        game.send(HOST, CLIENT, game_input(HOST_GAME, BATTLE, frame, (0, 0)))
        for _ in range(1 + (client_steps == 3 and frame % 2)):
            game.now += 0.001
            game.send(CLIENT, HOST, game_input(CLIENT_GAME, BATTLE, frame, (0,)))
        game.now = frame / 40
    assert only(game).id == "soku.slow_game"
    assert verdicts_of(game) == [(["slow_machine"], suspects)]


@pytest.mark.parametrize("battle", [Game.play, giuroll])
@pytest.mark.parametrize(("rate", "is_slow"), [(45, True), (57, False)])
def test_slow_game(battle, rate, is_slow):
    game = Game()
    game.frame_time = 1 / rate
    battle(game, 260)
    assert verdicts_of(game) == [(["slow_machine"], {HOST, CLIENT})] * is_slow
    assert ("slow_game" in findings_of(game)) == is_slow


@pytest.mark.parametrize("battle", [Game.play, giuroll])
def test_a_slow_game_over_a_slow_link_blames_no_machine(battle):
    game = Game(round_trip=0.16)
    game.frame_time = 1 / 45
    battle(game, 260)
    assert verdicts_of(game) == [(["delay"], {HOST, CLIENT})]


def test_frames_that_start_again_within_a_scene():
    game = in_battle(400)
    game.enter(BATTLE)
    game.play(60)
    assert names_of(game) == {"frame_order": [HOST]}


def test_a_late_copy_of_every_packet_is_no_jump_and_no_loss():
    frames = in_battle(400, captured_at=CLIENT).recording.frames()
    copies = [frame._replace(time=frame.time + 700_000_000) for frame in frames]
    merged = renumbered(sorted(frames + copies, key=lambda frame: frame.time))
    assert not {"frame_order", "packet_loss"} & set(findings_of(merged))


def test_inputs_that_the_capture_cut_short_are_no_jump():
    frames = in_battle(600).recording.frames()
    frames[200:900] = [frame._replace(data=frame.data[:51]) for frame in frames[200:900]]
    assert set(findings_of(frames)) == {"capture.truncated"}


def test_one_wild_frame_id_changes_nothing():
    game = in_battle()
    game.send(HOST, CLIENT, game_input(HOST_GAME, BATTLE, 2**31, (0, 0)))
    game.send(CLIENT, HOST, game_input(CLIENT_GAME, BATTLE, 2**31, (0,)))
    game.play(60)
    assert not findings_of(game)
    inputs = facts_of(game)["matches"][0]["inputs"]["players"]
    assert (inputs["frames"], inputs["gaps"]) == (180, [])


@pytest.mark.parametrize(
    ("client_check", "severity"),
    [
        (lambda frame: 34 if frame >= 50 else 17, "error"),
        (lambda frame: 34 if frame == 50 else 17, "warning"),
        (lambda frame: 0 if frame >= 50 else 17, None),
    ],
)
def test_giuroll_desync(client_check, severity):
    game = in_battle(0)
    giuroll(game, 150, check=lambda sender, frame: 17 if sender == 1 else client_check(frame))
    assert [finding.severity for finding in findings_of(game).values()] == [severity] * bool(
        severity
    )
    assert not severity or "differ at frame 50 of match 1" in only(game).text
    assert verdicts_of(game) == [(["desync"], {HOST, CLIENT})] * bool(severity)


@pytest.mark.parametrize(("x", "expected"), [(801, {"desync"}), (800, set())])
def test_sokuroll_desync(x, expected):
    game = in_battle(0)
    sokuroll(game, 40, client_x=lambda frame: x if frame > 20 else 800)
    assert set(findings_of(game)) == expected


@pytest.mark.parametrize(
    ("client_healths", "expected"), [([900], {"desync"}), ([900, 1000], set()), ([0xFFE8], set())]
)
def test_desync_detector_ignores_unset_bits_and_states_that_are_rolled_back(
    client_healths, expected
):
    game = in_battle()
    for counter in range(995, 950, -5):
        for sender, receiver, healths in ((HOST, CLIENT, [1000]), (CLIENT, HOST, client_healths)):
            for health in healths:
                state = mods.DesyncDetectorState(
                    weather_counter_unit=counter, host_health_unit=health
                )
                game.send(sender, receiver, state)
        game.play(5)
    assert set(findings_of(game)) == expected


@pytest.mark.parametrize(
    ("client_has_it", "expected"), [(False, {"sokuroll_mismatch": [HOST, CLIENT]}), (True, {})]
)
def test_sokuroll_on_one_side(client_has_it, expected):
    game = Game()
    game.join(labels.NO_SWR_ID)
    sokuroll(game, 60, client_has_it=client_has_it)
    assert names_of(game) == expected
    assert verdicts_of(game) == [(["mismatch"], {HOST, CLIENT})] * len(expected)


@pytest.mark.parametrize("does_start", [False, True])
def test_a_match_that_does_not_start(does_start):
    game = Game()
    game.join()
    for _ in range(170):
        game.talk(HOST, CLIENT, layers.GameMatchRequest(), layers.GameMatchAck(type=CLIENT_GAME))
    if does_start:
        game.start_match()
        game.play(10)
    assert set(findings_of(game)) == (set() if does_start else {"start_frozen"})
    assert verdicts_of(game) == [(["loss", "frozen"], {HOST, CLIENT})] * (not does_start)


def test_waiting_for_the_other_player_after_a_match_is_no_freeze():
    game = in_battle()
    for _ in range(170):
        game.talk(HOST, CLIENT, layers.GameLoaded(), joining.Chain())
    game.quit()
    assert not findings_of(game)


@pytest.mark.parametrize(
    ("packet", "action"), [(joining.Quit(), "quit"), (rollback.GiurollEscape(), "pressed Escape")]
)
def test_who_left(packet, action):
    game = in_battle()
    game.send(CLIENT, HOST, packet)
    assert only(game).id == "soku.player_left"
    assert only(game).text == f'the client "bob" {action} during match 1'
    assert named(only(game).peers) == [CLIENT]
    assert "replay" not in only(game).advice


@pytest.mark.parametrize(("seconds", "expected"), [(5, {"peer_silent"}), (2, set())])
def test_silence_without_quit(seconds, expected):
    game = in_battle()
    client_alone(game, seconds)
    assert set(findings_of(game)) == expected
    assert not expected or named(only(game).peers) == [HOST, CLIENT]
    assert verdicts_of(game) == [(["frozen", "ended"], {HOST})] * len(expected)


def test_quitting_after_the_link_failed_is_not_called_a_choice():
    game = in_battle(captured_at=CLIENT)
    client_alone(game, 5)
    game.send(CLIENT, HOST, joining.Quit())
    assert names_of(game) == {"peer_silent": [HOST, CLIENT]}


def test_sending_to_a_peer_that_quit_is_not_its_silence():
    game = in_battle()
    game.send(HOST, CLIENT, joining.Quit())
    client_alone(game, 5)
    assert only(game).id == "soku.player_left"


@pytest.mark.parametrize(
    ("has_ended", "rejoins", "is_cut_off"),
    [(False, False, True), (True, True, True), (True, False, False)],
)
def test_spectator_cut_off(has_ended, rejoins, is_cut_off):
    game = in_battle(70)
    game.watch()
    game.play(40)
    if has_ended:
        game.end_match()
    game.now += 0.1
    game.talk(CLIENT, SPECTATOR, joining.Quit())
    if rejoins:
        game.talk(SPECTATOR, HOST, hello(HOST), joining.Olleh())
    assert names_of(game) == ({"spectator_cut_off": [CLIENT, SPECTATOR]} if is_cut_off else {})


@pytest.mark.parametrize(
    ("frames_a_second", "expected"), [(50, {"spectator_behind": [SPECTATOR]}), (200, {})]
)
def test_spectator_behind(frames_a_second, expected):
    game = in_battle(1400)
    for second in range(7):
        request = layers.GameReplayRequest(frame_id=2 * second * frames_a_second, match_id=1)
        game.talk(SPECTATOR, CLIENT, request, game.match())
        game.play(60)
    assert names_of(game) == expected
