"""Filters and expectation files at their extremes."""

import pytest

from sokudiss.filters.field import Operand
from sokudiss.filters.operands import calculated
from tests.support import touhou
from tests.support.command import refusal, sokudiss


@pytest.fixture
def capture(tmp_path):
    return touhou.joined().save(tmp_path / "game.pcap")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        pytest.param("!" * 5000 + "udp", "nested over the limit", id="negations"),
        pytest.param("frame.len" + "+1" * 5000 + " > 1", "nested over the limit", id="sums"),
        pytest.param(f"udp.payload[{'9' * 5000}]", "cannot read the slice", id="slice"),
        pytest.param(f'soku.profile_name ~ "{"(" * 3000}"', "is wrong", id="pattern"),
    ],
)
def test_an_outsize_filter_is_refused(capture, text, said):
    assert said in refusal(capture, "-Y", text)


def test_arithmetic_on_two_long_lists_is_capped():
    field = Operand(lambda _: range(1000), frozenset({"integer"}))
    assert len(calculated(field, "*", field).values(None)) == 1 << 18


@pytest.mark.parametrize("depth", [101, 900, 5000])
@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"a":', "}")])
def test_a_deeply_nested_expectation_is_refused(capture, depth, opening, closing):
    sokudiss("check", capture, "--update")
    with capture.with_suffix(".expected.jsonl").open("a") as file:
        file.write(f'{{"frame": 99, "message": {opening * depth}NaN{closing * depth}}}\n')
    ran = sokudiss("check", capture)
    assert (ran.status, ran.err.count("\n")) == (2, 1)
    assert "line 26" in ran.err
