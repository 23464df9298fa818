"""Programs written against release 0.1.0 keep working. Additions pass; removals fail."""

import inspect
import json
import pkgutil
import subprocess
import sys
from operator import attrgetter
from pathlib import Path

import pytest

import sokudiss
from sokudiss import layout
from tests.release import surface
from tests.support.paths import ROOT, SAMPLES
from tests.test_plugins import Site


def pinned(name):
    text = (surface.PINNED / name).read_text(encoding="utf-8")
    return json.loads(text) if name.endswith(".json") else text.splitlines()


def variadics(parameters):
    """1 for *args and 2 for **kwargs, whose own names no caller sees."""
    return {text.count("*") for text in parameters if text[0] == "*" and text != "*"}


@pytest.mark.parametrize("name", surface.LISTS)
def test_nothing_listed_is_gone(name):
    assert set(pinned(f"{name}.txt")) - set(surface.LISTS[name]()) == set()


def test_layouts_keep_their_import_paths_and_fields():
    for name, released in pinned("layouts.json").items():
        assert set(released) <= set(surface.layout_names(pkgutil.resolve_name(name))), name


@pytest.mark.parametrize(("name", "released"), pinned("names.json").items())
def test_a_documented_name_imports_and_takes_the_same_calls(name, released):
    value = pkgutil.resolve_name(name)
    if released is None:
        return
    signature = inspect.signature(value)
    starred = [text for text in released if text[0] == "*"]
    assert variadics(released) <= variadics(surface.parameters(name))
    positional = released[: released.index(starred[0])] if starred else released
    in_order = [text.rstrip("=") for text in positional]
    assert list(signature.bind_partial(*in_order).arguments) == in_order
    named = [text for text in released if text not in starred]
    signature.bind(**{text.rstrip("="): None for text in named})
    signature.bind(**{text: None for text in named if not text.endswith("=")})


def test_fields_take_the_documented_options():
    class Sample(layout.Layout):
        fields_desc = [
            layout.U8("kind", 1, labels={1: "one"}, hex=True, doc="", personal=None),
            layout.U8("size", None, length_of="text", plus=1, unit="bytes"),
            layout.U8("count", None, count_of="items", flags={1: "odd"}),
            layout.Text("text", 2, "ab", encoding=layout.CodePage("cp1252"), is_public=bool),
            layout.ListOf(layout.U8("items"), count="count"),
        ]

    assert bytes(Sample(items=[7])) == b"\1\3\1ab\7"


def test_results_keep_their_attributes():
    capture = SAMPLES / "retroarch_wrong_rom.pcap"
    message, report = next(sokudiss.read(capture)), sokudiss.analyse(capture)
    attributes = [
        (message, "protocol name fields notes is_damaged frame frames time layout data"),
        (message.path, "source.address source.port destination.address transport flow"),
        (report, "sessions findings warnings census.frames skipped tls_problems"),
        (report, "recorded_twice incomplete_datagrams"),
        (report.findings[0], "id severity text frames count time session advice"),
        (report.sessions[0], "timeline.add links.append context.at"),
    ]
    for value, names in attributes:
        assert None not in attrgetter(*names.split())(value), names


def test_the_json_report_keeps_its_keys_and_types():
    now = surface.json_types(SAMPLES / name for name in pinned("samples.txt"))
    changed = {}
    for key, types in pinned("report.json").items():
        # Null stands for "unknown", which a corrected result may turn into a value or back.
        released, current = set(types) - {"NoneType"}, now.get(key, set()) - {"NoneType"}
        if key not in now or (released and not (current and current <= released)):
            changed[key] = (types, now.get(key))
    assert changed == {}


@pytest.mark.parametrize(
    ("number", "expected"),
    [("1", "Alice"), ("2", "'round_trip_ms'"), ("3", "HELLO"), ("4", "0307000000")],
)
def test_the_library_examples_run(number, expected):
    code = pinned("examples.json")[number]
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, check=True)
    assert expected.encode() in done.stdout


def test_the_example_plugin_works_unchanged(tmp_path):
    site = Site(tmp_path, (Path(__file__).parent / "pinned/sokudiss_tug.py").read_text())
    messages, warnings = site.messages("tug.pcap", "-Y", "tug.force > 65")
    assert ([message["fields"]["force"] for message in messages], warnings) == ([250, 70], "")
    report = json.loads(site.run("report", "tug.pcap", "--json").stdout)
    (finding,) = [each for each in report["findings"] if each["id"] == "tug.too_strong"]
    assert (finding["text"], finding["frames"]) == ("198.51.100.7:50000 pulled with 250 N", [3])
    assert report["capture"]["warnings"] == []
    assert "Tug of War" in site.run("tug.pcap").stdout
