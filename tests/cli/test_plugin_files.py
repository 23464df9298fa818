"""--plugin and `extend`, on synthetic captures."""

import inspect
import json
import re
import shlex
import struct
from importlib import import_module

import pytest

from sokudiss.errors import STRICT_VARIABLE
from sokudiss_cli.main import cli
from tests.support.command import in_subprocess, refusal, sokudiss
from tests.support.mods import MODS, NAMES, body, plugins_forgotten, rtype_release_with, touhou_with
from tests.support.paths import ROOT
from tools.games import soku_mod

EXAMPLE = ROOT / "docs" / "example_mod"
MOD, TAUNT = EXAMPLE / "mod.pcap", (EXAMPLE / "taunt.py").read_text()
TUG = (ROOT / "docs" / "example_plugin" / "sokudiss_tug.py").read_text()
PAGE = (ROOT / "docs" / "plugins.md").read_text(encoding="utf-8")
TEMPLATE = """
from sokudiss import extend
from sokudiss.layout import *

@extend({game!r}, prefix={prefix!r})
class Taunt(Layout):
    message_name = "TAUNT"
    fields_desc = [
        Bytes("head", {head}, personal=None),
        {number}("taunt_id"),
        PaddedText("target", 12, personal=Personal.NAME),
    ]
"""


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with plugins_forgotten():
        yield


@pytest.fixture
def plugin(tmp_path):
    def write(source, name="mod.py"):
        (tmp_path / name).write_bytes(source if isinstance(source, bytes) else source.encode())
        return "--plugin", name

    return write


def report(*arguments):
    return json.loads(sokudiss("report", "--json", *arguments).out)


@pytest.mark.slow
@pytest.mark.parametrize("mod", MODS)
def test_a_message_added_to_each_game(mod, plugin, tmp_path):
    game, prefix, head, record = MODS[mod]
    capture, number = record().save(tmp_path / "a.pcap"), "U32"
    before, verdicts = sokudiss(capture, "-T", "jsonl").records, report(capture)["incidents"]
    if mod in ("retroarch", "rtype release"):
        number = "U32BE"
    loaded = plugin(TEMPLATE.format(game=game, prefix=prefix, head=head, number=number))

    after = sokudiss(capture, *loaded, "-T", "jsonl").records
    assert after[:-12] == before[:-12]
    assert [(m["message"], m["fields"]["taunt_id"], m["notes"]) for m in after[-12:]] == [
        ("TAUNT", n, []) for n in range(1, 13)
    ]
    chosen = ("-Y", f"{game}.taunt_id == 2")
    assert 'target: "Wotan"' in sokudiss(capture, *loaded, *chosen, "-V", "-x").out
    assert "TAUNT" in sokudiss(capture, *loaded, *chosen).out
    assert f"{game}.taunt_id" in sokudiss("fields", game, *loaded).out
    assert "TAUNT ×12" in sokudiss(capture, *loaded).out
    whole = report(capture, *loaded)
    assert "capture.malformed" not in [finding["id"] for finding in whole["findings"]]
    assert whole["incidents"] == verdicts

    assert sokudiss("anonymize", capture, *loaded, "-o", "safe.pcapng").err == ""
    safe = sokudiss("safe.pcapng", *loaded, "-T", "jsonl", "-Y", f"{game}.taunt_id").records
    assert [m["fields"]["taunt_id"] for m in safe] == [*range(1, 13)]
    stand_ins = {m["fields"]["target"].encode() for m in safe}
    assert (sorted(map(len, stand_ins)), stand_ins & {*NAMES}) == ([5, 9, 9], set())


@pytest.mark.slow
@pytest.mark.parametrize("mod", MODS)
def test_the_overview_counts_unknown_messages_by_type(mod, tmp_path):
    _, prefix, _, record = MODS[mod]
    capture = record().save(tmp_path / "a.pcap")
    assert f"type 0x{prefix.hex()} ×12" in sokudiss(capture).out
    assert report(capture)["sessions"][0]["unknown_messages"] == {prefix.hex(): 12}


def test_the_overview_counts_unknown_opcodes_of_rtypes_release(tmp_path):
    capture = rtype_release_with(b"\x42abc").save(tmp_path / "a.pcap")
    assert report(capture)["sessions"][0]["unknown_messages"] == {"42": 12}


def test_which_of_several_layouts_is_taken(plugin, tmp_path):
    def adding(name, prefix, head=1):
        source = TEMPLATE.format(game="soku", prefix=prefix, head=head, number="U32")
        return plugin(source.replace("TAUNT", name), f"{name}.py")

    sent = [b"\x42" + body(1), b"\x42" + body(7), b"\x42\0" + body(1), b"\x42\1", b"\x43"]
    capture = touhou_with(sent).save(tmp_path / "a.pcap")
    plugins = [
        *adding("PLAIN", b"\x42"),
        *adding("SEVEN", b"\x42\7"),
        *adding("LONG", b"\x42", 2),
        *adding("MISFIT", b"\x0e"),
    ]
    found = sokudiss(capture, *plugins, "-T", "jsonl").records[-6:]
    assert [(m["message"], [note["id"] for note in m["notes"]]) for m in found] == [
        ("GAME_INPUT", []),
        ("PLAIN", []),
        ("SEVEN", []),
        ("LONG", []),
        ("PLAIN", ["malformed"]),
        ("UNKNOWN", ["unknown"]),
    ]


def test_an_exception_in_an_added_layout_costs_only_its_messages(plugin, monkeypatch):
    monkeypatch.delenv(STRICT_VARIABLE)
    loaded = plugin(TAUNT.replace('"target", 8', '"target", lambda fields: 1 // 0'))
    (finding,) = [f for f in report(MOD, *loaded)["findings"] if f["severity"] == "error"]
    assert (finding["id"], finding["count"]) == ("capture.dissector_error", 45)


def test_a_whole_game_in_a_file(plugin, tmp_path):
    recording = touhou_with([])
    recording.udp(("192.0.2.7", 5), ("192.0.2.8", 7777), b"TUG\2" + struct.pack("<IB", 1, 250))
    assert "tug.too_strong" in sokudiss(recording.save(tmp_path / "a.pcap"), *plugin(TUG)).out


def test_every_command_that_decodes_takes_the_option():
    for command in (cli, *cli.commands.values()):
        flags = {flag for parameter in command.params for flag in parameter.opts}
        assert "--plugin" in flags or "-d" not in flags, command.name


def test_a_plugin_is_not_written_over(plugin, tmp_path):
    refusal("report", MOD, *plugin(TAUNT), "-o", "mod.py")
    assert (tmp_path / "mod.py").read_text() == TAUNT


@pytest.mark.parametrize(
    ("right", "wrong", "expected"),
    [
        ("Taunt(Layout):", "Taunt(Layout)", "6: SyntaxError: expected ':'"),
        ('U32("serial")', 'U33("serial")', "8: NameError: name 'U33' is not defined"),
        ("U8, U32", "U8, U31", "2: ImportError: cannot import name 'U31'"),
        ('U32("serial")', "U32()", "8: TypeError:"),
        ('U32("serial")', "U32", "6: fields_desc must list fields"),
        ('U32("serial")', 'U32("type")', "6: fields_desc must list fields"),
        ('"serial"', '"message"', "5: soku.message is the message's name"),
        ('"target", 8', '"target", "size"', "5: target refers to 'size', which is no earlier"),
        ("{taunt}", "{tuant}", "5: the line of Taunt names 'tuant'"),
        ('"soku"', '"sokuu"', "5: there is no protocol 'sokuu'; choose from soku,"),
        ('"TAUNT"', '"HELLO"', "5: soku already has a message named HELLO"),
        ('"TAUNT"', '""', "5: Taunt needs a message_name"),
        ('b"\\x42"', "0x42", "5: prefix takes one or more bytes"),
        ("Taunt(Layout)", "Taunt", "5: Taunt is not a subclass of Layout"),
        ("Personal\n\n", "Personal\nraise ValueError('a\\nb')\n", "3: ValueError: a b"),
        ("Personal\n\n", "Personal\nraise SystemExit\n", "3: it calls exit()"),
        ('@extend("soku", prefix=b"\\x42")', "", " it adds nothing"),
    ],
)
def test_a_mistake_is_one_line_with_its_number(right, wrong, expected, plugin, monkeypatch):
    monkeypatch.delenv(STRICT_VARIABLE)
    line = refusal(MOD, *plugin(TAUNT.replace(right, wrong)))
    assert line.startswith(f"sokudiss: mod.py:{expected}")


def test_a_game_whose_name_is_taken(plugin):
    number = TUG.splitlines().index("class Tug(Protocol):") + 1
    line = refusal("fields", *plugin(TUG.replace('"tug"', '"soku"')))
    assert line.startswith(f"sokudiss: mod.py:{number}: the name soku is taken")


def test_a_missing_file():
    assert "absent.py: No such file" in refusal(MOD, "--plugin", "absent.py")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_a_windows_editor(encoding, plugin):
    source = TAUNT.replace("\n", "\r\n")
    assert len(sokudiss(MOD, *plugin(source.encode(encoding)), "-Y", "soku.taunt").lines) == 45
    broken = source.replace("(Layout):", "(Layout)").encode(encoding)
    assert "b.py:6: SyntaxError" in refusal(MOD, *plugin(broken, "b.py"))


@pytest.mark.slow
def test_the_walk_through(monkeypatch, tmp_path):
    monkeypatch.chdir(EXAMPLE)
    steps = re.findall(r"```console\n\$ sokudiss (.*?)\n(.*?)```", PAGE, re.DOTALL)
    assert (len(steps), len(TAUNT.splitlines()) <= 10) == (3, True)
    for command, shown in steps:
        ran = in_subprocess(*shlex.split(command))
        pattern = re.escape(shown).replace(re.escape("…\n"), ".*")
        assert re.fullmatch(pattern, ran.out, re.DOTALL), ran
    assert soku_mod.sample().save(tmp_path / "a.pcap").read_bytes() == MOD.read_bytes()


def test_the_import_paths_and_signatures_on_the_page():
    rows = re.findall(r"^\| `(sokudiss[\w.]*)` \| (.*) \|$", PAGE, re.MULTILINE)
    assert len(rows) > 15
    for module, names in rows:
        for name, listed in re.findall(r"`(\w+)(?:\((.*?)\))?`", names):
            value = getattr(import_module(module), name)
            if shown := [word for word in listed.split(", ") if word not in ("", "…")]:
                parameters = inspect.signature(value).parameters.values()
                real = [p.name + "=" * (p.default is not p.empty) for p in parameters]
                assert real[: len(shown)] == shown, name


def test_other_commands_import_none_of_this():
    imported = in_subprocess(MOD, PYTHONPROFILEIMPORTTIME="1").err
    assert "sokudiss.pipeline.pipeline" in imported
    assert re.findall(r"sokudiss\.(?:stats|plugin_files|dissection\.additions)", imported) == []


def test_a_plugins_open_file_and_exit_handler_are_finished(tmp_path):
    log = "import atexit, json\nlog = open('log.txt', 'w')\nlog.write('begun ')\n"
    ending = "def end(): log.write(str(__import__('json') is json))\natexit.register(end)\n"
    (tmp_path / "taunt.py").write_text(TAUNT + log + ending)
    in_subprocess("--plugin", "taunt.py", MOD)
    assert (tmp_path / "log.txt").read_text() == "begun True"


def test_a_fields_own_read_counts_from_the_first_message(tmp_path):
    own = """
class FixedList(ListOf):
    def read(self, *arguments):
        return [7], super().read(*arguments)[1]
@extend("soku", prefix=b"\\x42")
class Taunt(Layout):
    message_name = "TAUNT"
    fields_desc = [U8("type", 0x42), FixedList(U8("seven"), count=4), Padding("rest")]
"""
    imports = "from sokudiss import extend\nfrom sokudiss.layout import *\n"
    (tmp_path / "own.py").write_text(imports + own)
    shown = sokudiss("--plugin", "own.py", MOD, "-Y", "soku.seven", "-e", "soku.seven").out
    assert set(shown.split()) == {"7"}
