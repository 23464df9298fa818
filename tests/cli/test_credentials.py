"""No credential reaches a file that people commit or post."""

import re
import shutil
from pathlib import Path

import pytest

from sokudiss.protocols.retroarch.layers import commands, opening
from tests.support import touhou as touhou_game
from tests.support.command import needs_tshark, sokudiss, tshark
from tests.support.credentials import HASH, RELAY_ID, REQUEST, SALT, USER, leaks, with_credentials
from tests.support.mods import plugins_forgotten
from tests.support.paths import shared
from tests.support.reading import frames_of, messages_of
from tools.games import ogar, retroarch
from tools.synthetic import Recording, pcap_bytes

FORMATS = pytest.mark.parametrize("flags", [[], ["--loose"]], ids=["exact", "loose"])


@pytest.fixture
def game(tmp_path):
    return with_credentials().save(tmp_path / "game.pcap")


def expectation(game):
    return game.with_name("game.expected.jsonl")


def released(game, flags):
    """As 0.1.0 wrote it. The stored files stand for users' own, and are never made again."""
    stored = Path(__file__).with_name(f"credentials_{len(flags) + 1}.expected.jsonl")
    shutil.copy(stored, expectation(game))
    assert leaks(expectation(game).read_text())


def written(capture, *options):
    """Everything that `check --update` and `wireshark` write."""
    script, text = capture.with_suffix(".lua"), ""
    for flags in ([], ["--loose"]):
        assert sokudiss("check", capture, "--update", *flags, *options).status == 0
        assert sokudiss("check", capture, *options).status == 0
        text += expectation(capture).read_text()
        expectation(capture).unlink()
    assert sokudiss("wireshark", capture, "-o", script, *options).status == 0
    return text + script.read_text(encoding="utf-8")


def test_the_capture_holds_them_all_and_the_files_none(game):
    assert len(leaks(sokudiss(game, "-T", "jsonl", "-x").out)) >= 13
    text = written(game)
    assert leaks(text) == []
    assert [
        word for word in ("hello all", "ogar.example", "Cookie", "Mia") if word not in text
    ] == []


def test_a_real_clients_upgrade(tmp_path):
    source = shared("captures/reports/upgrade_with_secrets.pcap.gz")
    game = Path(shutil.copy(source, tmp_path / "game.pcap"))
    assert leaks(written(game)) == []
    sokudiss("anonymize", game, "-o", tmp_path / "copy.pcapng")
    assert b"SECRET" not in (tmp_path / "copy.pcapng").read_bytes()


@pytest.mark.parametrize("snap", [80, 100, 140])
def test_credentials_that_the_capture_cut(game, snap):
    game.write_bytes(pcap_bytes(f._replace(data=f.data[:snap]) for f in frames_of(game)))
    assert leaks(written(game, "-d", "tcp.port==443,ogar")) == []


@FORMATS
def test_a_stored_file_that_has_them_passes_and_update_takes_them_out(game, flags):
    released(game, flags)
    assert sokudiss("check", game).status == 0
    assert sokudiss("check", game, "--update").status == sokudiss("check", game).status == 0
    assert leaks(expectation(game).read_text()) == []


@FORMATS
@pytest.mark.parametrize("is_released", [True, False])
def test_a_failure_shows_none(game, flags, is_released):
    released(game, flags) if is_released else sokudiss("check", game, "--update", *flags)
    # Every later header moves up by one.
    request = REQUEST.replace("Host: ogar.example\r\n", "").replace("token=", "other=")
    with_credentials(request, HASH[:-1] + "0").save(game)
    junit = game.with_name("junit.xml")
    ran = sokudiss("check", game, "--junit", junit)
    assert (ran.status, "WS_UPGRADE" in ran.out) == (1, True)
    assert leaks(ran.out + ran.err + junit.read_text(encoding="utf-8")) == []


def test_diff_neither_counts_nor_shows_a_new_token(game, tmp_path):
    other = with_credentials(REQUEST.replace("token=", "other=")).save(tmp_path / "other.pcap")
    assert sokudiss("diff", game, other).status == 0


def test_a_secret_that_was_edited_to_null_is_no_difference(game):
    released(game, [])
    stored, count = re.subn(
        r'"session_id": "\w+"', '"session_id": null', expectation(game).read_text()
    )
    expectation(game).write_text(stored)
    assert count and sokudiss("check", game).status == 0


def test_a_salt_of_zero_is_no_secret_and_still_counts(tmp_path):
    def hosted(salt):
        game = retroarch.Game(recording := Recording())
        game.client(opening.ClientHeader())
        game.host(opening.HostHeader(salt=salt))
        game.client(commands.Nick(nickname="Mia"))
        return recording.save(tmp_path / "game.pcap")

    sokudiss("check", hosted(0), "--update")
    ran = sokudiss("check", hosted(SALT))
    assert ("retroarch.salt: expected 0" in ran.out, leaks(ran.out)) == (True, [])


def test_a_plugins_secret_goes_even_if_it_counts(tmp_path):
    plugin = tmp_path / "login.py"
    plugin.write_text(
        "from sokudiss import extend\n"
        "from sokudiss.layout import U8, EndedText, Layout, Personal\n"
        "@extend('ogar', prefix=b'\\x47')\n"
        "class Login(Layout):\n"
        "    message_name, routine_by = 'LOGIN', 'token'\n"
        "    fields_desc = [U8('op'),\n"
        "        EndedText('token', personal=Personal.SECRET, passing=False)]\n"
    )
    game = ogar.Game().join()
    game.up(b"\x47SECRETtoken\0")
    with plugins_forgotten():
        text = written(game.recording.save(tmp_path / "game.pcap"), "--plugin", plugin)
    assert ("LOGIN" in text, leaks(text)) == (True, [])


@needs_tshark
def test_wireshark_reads_them_from_the_frame(game):
    script = game.with_suffix(".lua")
    sokudiss("wireshark", game, "-o", script)
    names = ["retroarch.salt", "retroarch.password_hash", "retroarch.session_id", "_ws.lua.error"]
    command = ["-X", f"lua_script:{script}", "-r", game]
    values = " ".join(tshark(*command, "-T", "fields", *(f"-e{name}" for name in names))).split()
    assert values == [RELAY_ID.hex(), str(SALT), HASH]
    tree = "\n".join(tshark(*command, "-V"))
    assert "value: s=SECRETjar" in tree
    assert "target: (secret)" in tree


def test_the_anonymised_copy_has_none_and_still_agrees_on_deflate(game):
    copy = game.with_name("copy.pcapng")
    assert sokudiss("anonymize", game, "-o", copy).status == 0
    assert leaks(sokudiss(copy, "-T", "jsonl", "-x").out) == []
    before, after = ([(m.name, m.notes) for m in messages_of(each)] for each in (game, copy))
    assert before == after
    assert b", permessage-deflate; server_no_context_takeover\r\n" in copy.read_bytes()


def test_the_page_lacks_rtypes_user_id(game, tmp_path):
    assert f'"user_id": {USER}' in sokudiss("report", game, "--json").out
    assert sokudiss("report", game, "-o", tmp_path / "page.html").status == 0
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert ("R-Type" in page, str(USER) in page) == (True, False)


def test_a_mods_unknown_message_may_be_a_login(tmp_path):
    web = ogar.Game().join()
    web.up(b"\x47SECRETtoken\0")
    game = retroarch.Game(web.recording, ("192.0.2.4", 50_002)).join()
    game.client(commands.UnknownCommand(data=b"SECRETtoken"))
    touhou = touhou_game.joined()
    touhou.udp(touhou_game.CLIENT, touhou_game.HOST, b"\x42SECRETtoken")
    for recording in (web.recording, touhou):
        text = written(recording.save(tmp_path / "game.pcap"))
        assert ("UNKNOWN" in text, leaks(text)) == (True, [])
