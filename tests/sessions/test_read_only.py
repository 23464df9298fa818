from dataclasses import FrozenInstanceError, replace

import pytest

from sokudiss.sessions.evidence import Fate, Silence, Stoppage
from sokudiss.sessions.moment import Mark

START, END = Mark(1, 10), Mark(2, 30)


def test_fields_come_in_order_or_by_name_and_the_rest_have_their_defaults():
    silence = Silence(START, END, True, skipped=3)
    assert (silence.length, silence.is_waiting, silence.skipped) == (20, True, 3)
    assert (silence.is_over, silence.was_sending) == (True, None)


def test_a_record_is_changed_only_by_making_another():
    stoppage = Stoppage(START, END, Fate.LOST)
    with pytest.raises(FrozenInstanceError):
        stoppage.fate = Fate.LATE
    with pytest.raises(FrozenInstanceError):
        del stoppage.fate
    assert (replace(stoppage, fate=Fate.LATE).fate, stoppage.fate) == (Fate.LATE, Fate.LOST)
    assert replace(stoppage) != stoppage


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ((START, END), {}),
        ((START, END, Fate.LOST), {"skipped": 1}),
        ((START, END, Fate.LOST), {"fate": Fate.LATE}),
        ((START, END, Fate.LOST, *[0] * 8), {}),
    ],
    ids=["missing", "unknown", "twice", "too many"],
)
def test_wrong_fields_are_refused(values, named):
    with pytest.raises(TypeError, match="Stoppage takes start, end, fate"):
        Stoppage(*values, **named)
