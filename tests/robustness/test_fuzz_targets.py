"""The fuzz targets without atheris: on their seeds, and on seeded mutations of those."""

from functools import cache

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.reading import messages_of
from tools.fuzz.script import frames_of
from tools.fuzz.targets import TARGETS

EDITS = st.lists(
    st.tuples(st.integers(0, 1 << 16), st.integers(0, 6), st.binary(max_size=6)), max_size=12
)


@cache
def seeds_of(name):
    return list(TARGETS[name].seeds())


@pytest.mark.parametrize("name", TARGETS)
@settings(max_examples=20, suppress_health_check=list(HealthCheck))
@given(choice=st.integers(0, 1000), edits=EDITS)
def test_mutated_seeds_pass_the_targets_checks(name, choice, edits):
    seeds = seeds_of(name)
    data = bytearray(seeds[choice % len(seeds)])
    for place, removed, added in edits:
        start = place % (len(data) + 1)
        data[start : start + removed] = added
    TARGETS[name].run(bytes(data))


@pytest.mark.parametrize("name", TARGETS)
def test_an_empty_input_passes_them(name):
    TARGETS[name].run(b"")


@pytest.mark.parametrize(("name", "port"), [("retroarch", 55435), ("aoe2", 2350)])
def test_a_script_reaches_its_games_code_undamaged(name, port):
    messages = messages_of(frames_of(seeds_of(name)[0][1:], port, lambda data, _: data))
    assert len(messages) >= 30
    assert {(message.protocol, message.is_damaged) for message in messages} == {(name, False)}
