"""Real captures under other links and in tunnels, against their manifest."""

import json

import pytest

from tests.support.command import sokudiss
from tests.support.paths import shared
from tests.support.reading import messages_of, report_of

FILES = [
    "gre.pcap.gz",
    "ipv4_in_ipv6.pcap.gz",
    "nflog.pcap.gz",
    "pktap.pcap.gz",
    "proxy_header.pcap.gz",
    "raw_ip_as_ethernet.pcap.gz",
    "receive_offload.pcap.gz",
    "tzsp.pcap.gz",
    "wifi_as_ethernet.pcapng.gz",
]


@pytest.mark.parametrize("name", FILES)
def test_the_manifest_holds(name):
    manifest = json.loads(shared("captures/awkward/manifest.json").read_text())
    (entry,) = [entry for entry in manifest if entry["file"] == name]
    capture = shared(f"captures/awkward/{name}")
    count, report = len(messages_of(capture)), report_of(capture)
    assert count == entry["messages"] if "messages" in entry else count >= entry["at_least"]
    assert len(report.sessions) == entry["sessions"]
    serious = {finding.id for finding in report.findings if finding.severity != "note"}
    assert serious <= set(entry.get("may_raise", ()))


def test_the_client_behind_a_proxy_has_its_true_address():
    assert "203.0.113.5:50123" in sokudiss(shared("captures/awkward/proxy_header.pcap.gz")).out


def test_joined_datagrams_are_no_loss():
    (session,) = report_of(shared("captures/awkward/receive_offload.pcap.gz")).sessions
    assert {link.lost for link in session.links} == {0}
