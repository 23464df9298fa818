import subprocess
import sys

import pytest

import sokudiss
from tests.support import touhou
from tests.support.paths import SAMPLES


def python(code):
    return subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout


def test_reading_messages(tmp_path):
    path = touhou.joined().save(tmp_path / "game.pcap")
    request = list(sokudiss.read(path))[2]
    assert (request.frame, request.protocol, request.name) == (3, "soku", "INIT_REQUEST")
    assert (request.fields["profile_name"], request.path.source) == ("bob", touhou.CLIENT)
    path.write_bytes(path.read_bytes()[:-3])
    with pytest.warns(UserWarning, match="cut off"):
        assert len(list(sokudiss.read(path))) == 23
    with pytest.raises(sokudiss.CaptureError):
        sokudiss.analyse(tmp_path / "none.pcap")


def test_a_scapy_shell_shows_the_games_fields(tmp_path):
    recording = touhou.joined()
    recording.udp(("192.0.2.1", 4000), ("192.0.2.2", 4001), touhou.play_request("carol"))
    shown = python(
        "from scapy.layers.inet import IP; from scapy.utils import rdpcap; import sokudiss\n"
        "sokudiss.bind_layers(soku=[4001])\n"
        f"for packet in rdpcap({str(recording.save(tmp_path / 'game.pcap'))!r}): packet.show()"
    )
    assert all(text in shown for text in ("profile_name", '"bob"', '"carol"', "= battle"))


def test_a_listing_imports_only_what_it_needs():
    loaded = (
        python(
            "import sys; from sokudiss_cli.main import run\n"
            f"run([{str(SAMPLES / 'soku_synthetic.pcap')!r}, '--list']); print(*sys.modules)"
        )
        .splitlines()[-1]
        .split()
    )
    unwanted = (
        "scapy.all",
        "websockets",
        "scapy.layers.inet",
        "rich",
        "lark",
        "textual",
        "jinja2",
        "dpkt",
        "cypcap",
        "websockets",
    )
    assert not {*unwanted, "sokudiss.protocols.ogar.dissector"} & set(loaded)
    assert "sokudiss.protocols.soku.dissector" in loaded
