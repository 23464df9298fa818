"""What commands write from the awkward captures."""

from tests.support.command import sokudiss
from tests.support.paths import shared
from tests.support.reading import frames_of, messages_of


def test_a_name_in_a_damaged_packet_stays_out_of_the_copy(tmp_path):
    capture, copy = shared("captures/awkward/name_in_damaged_packet.pcap.gz"), tmp_path / "copy"
    assert any(b"JaneRealname1987" in frame.data for frame in frames_of(capture))
    assert sokudiss("anonymize", capture, "-o", copy).status == 0
    assert [part for part in (b"Jane", b"Real", b"1987") if part in copy.read_bytes()] == []
    assert [m.name for m in messages_of(copy)] == [m.name for m in messages_of(capture)]
