import gzip
import io
import json
import subprocess
import sys
from itertools import islice

import pytest
from scapy.layers.inet import IP, UDP
from scapy.layers.inet6 import IPv6
from scapy.packet import Raw
from scapy.utils import rdpcap

import sokudiss
from sokudiss.layout.layout import named_fields
from sokudiss.protocols.aoe2 import layers as aoe2
from sokudiss.protocols.ogar import layers as ogar
from sokudiss.protocols.retroarch import layers as retroarch
from sokudiss.protocols.rtype import layers as rtype
from sokudiss.protocols.soku import layers as soku
from sokudiss.records import record, to_json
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


def modules_after(*arguments):
    shown = python(
        "import sys; from sokudiss_cli.main import run\n"
        f"run({[*map(str, arguments)]}); print(*sys.modules)"
    )
    return set(shown.splitlines()[-1].split())


def test_an_overview_of_a_sound_udp_game_imports_only_what_it_needs(tmp_path):
    loaded = modules_after(touhou.joined().save(tmp_path / "game.pcap"))
    assert "sokudiss.diagnosis.diagnose" in loaded
    assert not loaded & {
        "sokudiss.diagnosis.wording",
        "sokudiss.outputs",
        "sokudiss.transport.tcp.reassembly",
        "sokudiss_cli.pipe",
        "sokudiss_cli.views.listing",
        "sokudiss_cli.views.routes",
    }


def test_a_listing_imports_only_what_it_needs():
    loaded = modules_after(SAMPLES / "soku_synthetic.pcap", "--list")
    unwanted = (
        "scapy.all",
        "sokudiss.diagnosis.diagnose",
        "scapy.layers.inet",
        "rich",
        "lark",
        "textual",
        "jinja2",
        "dpkt",
        "cypcap",
        "websockets",
    )
    assert not {*unwanted, "sokudiss.protocols.ogar.dissector"} & loaded
    assert "sokudiss.protocols.soku.dissector" in loaded


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("*.pcap")), ids=lambda path: path.stem)
def test_as_dict_is_the_json_record(sample):
    for message in islice(sokudiss.read(sample), 200):
        assert message.as_dict() == json.loads(to_json(record(message)))


def test_file_objects_and_scapy_packets_read_as_the_path_does(tmp_path):
    path = touhou.joined().save(tmp_path / "game.pcap")
    expected = [message.as_dict() for message in sokudiss.read(path)]
    report = sokudiss.analyse(path).as_dict()
    bare = [packet[IP].copy() for packet in rdpcap(str(path))]
    for packet, whole in zip(bare, rdpcap(str(path)), strict=True):
        packet.time = whole.time
    with path.open("rb") as buffered, path.open("rb", buffering=0) as raw:
        packed = gzip.GzipFile(fileobj=io.BytesIO(gzip.compress(path.read_bytes())))
        for source in (buffered, raw, packed, rdpcap(str(path)), iter(bare)):
            assert [message.as_dict() for message in sokudiss.read(source)] == expected
        assert not buffered.closed
    for source in (io.BytesIO(path.read_bytes()), rdpcap(str(path))):
        assert sokudiss.analyse(source).as_dict() == report


def test_scapy_packets_may_start_at_ipv6():
    packet = IPv6(src="2001:db8::1", dst="2001:db8::2") / UDP(sport=1, dport=2) / soku.Hello()
    assert [m.name for m in sokudiss.read([packet], decode_as=["udp.port==2,soku"])] == ["HELLO"]


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        (io.StringIO("x"), "open as text"),
        (io.BytesIO(), "is empty"),
        ([UDP()], "packet 1 is UDP"),
        (None, "not a path"),
    ],
)
def test_what_is_no_capture_is_refused(source, problem):
    with pytest.raises(sokudiss.CaptureError, match=problem):
        sokudiss.analyse(source)


def test_reading_with_a_filter(tmp_path):
    path = touhou.joined().save(tmp_path / "game.pcap")
    assert [m.frame for m in sokudiss.read(path, filter='soku.profile_name == "bob"')] == [3]
    assert [m.frame for m in sokudiss.read(path, filter="frame.time_relative == 0")] == [1]
    with pytest.raises(sokudiss.SokudissError, match="did you mean"):
        next(sokudiss.read(path, filter="soku.profile_nam"))


def test_labels_and_flag_names_build():
    by_name = soku.GameInput(scene_id="Battle", inputs=["up+A", "-", "B+0x8000"])
    assert bytes(by_name) == bytes(soku.GameInput(scene_id=5, inputs=[0x11, 0, 0x8020]))
    by_name.type = "CLIENT_GAME"
    assert bytes(by_name)[0] == 0x0E
    with pytest.raises(ValueError, match=r"scene_id has no 'batle'; choose from .*battle"):
        soku.GameInput(scene_id="batle")


@pytest.mark.parametrize("layers", [soku, retroarch, ogar, aoe2, rtype])
def test_every_class_imports_from_layers_and_names_real_answers(layers):
    offered = {value for value in vars(layers).values() if isinstance(value, type)}
    bases = {base for layout in layers.LAYOUTS for base in layout.__mro__}
    own = {base for base in bases if base.__module__.startswith(layers.__name__)}
    assert {*layers.LAYOUTS, *(base for base in own if base.__name__[0] != "_")} <= offered
    for request in layers.LAYOUTS:
        for name in request.answered_by:
            answers = [layout for layout in layers.LAYOUTS if layout.message_name == name]
            assert answers
            assert all(set(request.echoed) <= set(named_fields(answer)) for answer in answers)


@pytest.mark.parametrize(
    ("asked", "answer", "stray"),
    [
        (soku.Hello(), soku.Olleh(), soku.Hello()),
        (soku.InitRequest(), soku.InitError(), soku.Olleh()),
        (soku.GameInput(), soku.SelectInput(), soku.Hello()),
        (retroarch.Query(), retroarch.Answer(), retroarch.Query()),
        (ogar.Ping(), ogar.Pong(), ogar.Ping()),
        (aoe2.Ping(time_passed=7), aoe2.Pong(time_passed=7), aoe2.Pong(time_passed=8)),
        (rtype.GetInfo(), rtype.InfoResponse(), rtype.StatusResponse()),
        (rtype.ReleaseConnect(), rtype.ReleaseDisconnect(), rtype.Heartbeat()),
    ],
)
def test_an_answer_answers_its_request(asked, answer, stray):
    assert answer.answers(asked)
    assert answer.answers(Raw(bytes(asked)))
    assert not stray.answers(asked)


def test_stacking_sets_the_port_and_the_answer_survives_the_wire():
    shown = python(
        "from scapy.layers.inet import IP, UDP; import sokudiss; sokudiss.bind_layers()\n"
        "from sokudiss.protocols.soku.layers import Hello, Olleh\n"
        "from sokudiss.protocols.aoe2.layers import Ping, SessionQuery\n"
        "print(*((UDP() / layout()).dport for layout in (Hello, Ping, SessionQuery)))\n"
        "ip = IP(src='192.0.2.1', dst='192.0.2.1')\n"
        "answer = IP(bytes(ip / UDP(dport=5) / Olleh()))\n"
        "print(Olleh in answer, bool(answer.answers(ip / UDP(sport=5) / Hello())))"
    )
    assert shown == "10800 2350 47624\nTrue True\n"


def test_read_warns_if_the_key_log_is_of_another_connection(tmp_path):
    (keylog := tmp_path / "other.keylog").write_text(f"CLIENT_RANDOM {'00' * 32} {'11' * 48}\n")
    with pytest.warns(UserWarning, match="key log"):
        assert list(sokudiss.read(SAMPLES / "ogar_tls13.pcap", keylog=keylog)) == []
