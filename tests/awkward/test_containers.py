"""Real captures in other containers, against their manifest."""

import json

import pytest

from sokudiss.capture.file import CaptureFile
from tests.support.command import refusal
from tests.support.paths import shared
from tests.support.reading import messages_of, report_of


def entry_of(name):
    manifest = json.loads(shared("captures/awkward/manifest.json").read_text())
    return next(entry for entry in manifest if entry["file"] == name)


def troubles(report):
    return [finding.id for finding in report.findings if finding.severity != "note"]


@pytest.mark.parametrize("name", ["zstandard.pcap.zst", "appended.pcap.gz"])
def test_the_manifest_holds(name):
    entry, capture = entry_of(name), shared(f"captures/awkward/{name}")
    report = report_of(capture)
    assert len(messages_of(capture)) == entry["messages"]
    assert (len(report.sessions), troubles(report)) == (entry["sessions"], [])


def test_tcpdumps_text_is_named():
    error = refusal(shared("captures/awkward/tcpdump_text.pcap"))
    assert entry_of("tcpdump_text.pcap")["refused_with"] in error
    assert "is tcpdump's text" in error
    assert "text2pcap" in error


def test_the_declared_drops_are_read():
    with CaptureFile(shared("captures/awkward/declared_drops.pcapng.gz")) as capture:
        list(capture.batches())
        assert capture.declared_drops == 499


def test_devtools_own_export_holds_what_was_on_the_wire():
    export = shared("captures/programs/ogar_browser.har.gz")
    logged = [message.data for message in messages_of(export)]
    wire = messages_of(shared("captures/programs/ogar_browser.pcap.gz"))
    assert len(logged) == 2430
    assert set(logged) <= {message.data for message in wire}
    assert not troubles(report_of(export))
