"""Synthetic games under known faults, judged from each machine's capture."""

from functools import cache

import pytest

from tests.support.reading import report_of
from tests.support.verdicts import judge
from tools.games.draw import draw
from tools.games.scenario import simulate
from tools.network.faults import CAUSES

KINDS = [kind for kind in CAUSES if kind != "mtu"]
"""No Touhou packet is large enough to meet an MTU."""
CASES = [
    (seed, game, kind)
    for game in ("soku", "giuroll")
    for seed, kind in enumerate(
        [*KINDS, "loss", "loss", "delay", "outage", "frozen", "slow_machine"]
    )
]


@cache
def grades(seed, game, kind):
    run = simulate(draw(seed, game, kind))
    reports = {view: report_of(capture).as_dict() for view, capture in run.captures.items()}
    return [judge(report, run.truth, view) for view, report in reports.items()]


@pytest.mark.parametrize(("seed", "game", "kind"), CASES)
@pytest.mark.sweep
def test_no_verdict_is_wrong_and_one_end_finds_the_fault(seed, game, kind):
    assert "wrong" not in grades(seed, game, kind)
    assert {"right", "hedged"} & set(grades(seed, game, kind))


def test_the_start_of_a_slowdown_is_not_taken_for_missed_packets():
    assert grades(190, "soku", None) == ["right", "right"]


@pytest.mark.sweep
def test_most_verdicts_are_exact():
    every = [grade for case in CASES for grade in grades(*case)]
    assert every.count("right") >= 0.8 * len(every)
