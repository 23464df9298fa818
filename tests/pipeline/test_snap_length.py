"""A short snap length is blamed on nothing else, in an anonymised copy too."""

import pytest

from tests.support.command import sokudiss
from tests.support.paths import SAMPLES
from tests.support.reading import frames_of, report_of
from tools.synthetic import pcap_bytes


@pytest.mark.parametrize("snap_length", [80, 96, 128])
@pytest.mark.parametrize("sample", ["ogar_ffa.pcap", "ogar_legacy_old.pcap"])
def test_only_the_snap_length_is_advised_on(tmp_path, sample, snap_length):
    sample = SAMPLES / sample
    cut, copy = tmp_path / "cut.pcap", tmp_path / "copy.pcapng"
    cut.write_bytes(pcap_bytes(f._replace(data=f.data[:snap_length]) for f in frames_of(sample)))
    sokudiss("anonymize", cut, "-o", copy)
    whole = {finding.id for finding in report_of(sample).findings}
    for path in (cut, copy):
        assert {finding.id for finding in report_of(path).findings} - whole == {"capture.truncated"}
