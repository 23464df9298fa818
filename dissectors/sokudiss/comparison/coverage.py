"""Telling packets that were lost from those that the receiver's capture merely lacks."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from math import sqrt

from sokudiss.comparison.crossing import Crossing
from sokudiss.comparison.matching import CLOCK_ERROR
from sokudiss.limits import MILLISECOND, SECOND

_SAME_TROUBLE, _SLACK = 10 * SECOND, 100 * MILLISECOND


def excuse_absences(crossing: Crossing) -> None:
    """Leave only true losses in both directions of a flow."""
    both = crossing, crossing.reverse
    is_dead = any(_covered(each).stop > _last_run(each) + 1 for each in both)
    for each in both:
        covered = _covered(each)
        if not ((is_dead or _is_still_too_large(each, covered)) and _is_never_answered(each)):
            each.losses.remove(range(covered.stop, each.lost))
        each.losses.remove(range(covered.start))
    for each in both:
        missed = _missed(each)
        each.missed_by_receiver.extend(each.losses.times[index] for index in missed)
        each.losses.remove(missed)


def _last_run(crossing: Crossing) -> int:
    """The first of the absences after which nothing arrived."""
    return bisect_left(crossing.losses.received, crossing.paired)


def _covered(crossing: Crossing) -> range:
    """The absences that were due while the receiver's capture ran."""
    receiver, losses = crossing.receiver, crossing.losses
    first, last = receiver.span
    start = min(bisect_left(losses.times, first), bisect_right(losses.received, 0))
    in_flight = 2 * max(crossing.latest_delay, crossing.delay(0.95)) + CLOCK_ERROR
    return range(start, max(bisect_right(losses.times, last - in_flight), _last_run(crossing)))


def _is_still_too_large(crossing: Crossing, covered: range) -> bool:
    """No packet as large as the last that was lost, or as any after it, has ever arrived."""
    sizes = crossing.losses.sizes[covered.stop - 1 :] if len(covered) > 1 else ()
    return min(sizes, default=0) > crossing.largest_received


def _is_never_answered(crossing: Crossing) -> bool:
    """A file ends with its last packet, so that of a dead link ends before the capture did."""
    replies = crossing.sender.trace.sightings.get(crossing.paths[0].reverse)
    last = crossing.receiver.span[1]
    heard = crossing.sender.time(replies.last_time) if replies else 0
    return heard <= last + crossing.reverse.latest_delay + CLOCK_ERROR


def _missed(crossing: Crossing) -> set[int]:
    """A capture that lacks packets which its own machine sent will lack as many of those that came.

    One that lacks data which TCP acknowledged will lack as many of the bare ACKs.
    Absences which that rate explains, within chance, are put down to the capture.
    """
    losses, reverse = crossing.losses, crossing.reverse
    doubtful = [index for index, is_certain in enumerate(losses.is_certain) if not is_certain]
    if len(doubtful) <= crossing.receiver.trace.declared_drops:
        return set(doubtful)
    missed: set[int] = set()
    if times := reverse.missed_by_sender:
        ratio = crossing.sent / max(reverse.sent, 1)
        lead = crossing.delay(0.5) + reverse.delay(0.5)
    else:
        times, lead = crossing.missed_by_receiver, 0
        ratio = (crossing.bare + 1) / (crossing.paired - crossing.bare + 1)
    for first, last, count in _clusters(times):
        slack, expected = _SLACK + 6 * (last - first) // count, count * ratio
        low = bisect_left(doubtful, first - lead - slack, key=losses.times.__getitem__)
        high = bisect_right(doubtful, last - lead + slack, key=losses.times.__getitem__)
        if high - low <= expected + 4 * sqrt(expected * (1 + ratio)):
            missed.update(doubtful[low:high])
        else:
            step = (high - low) / expected
            missed.update(doubtful[low + int(n * step)] for n in range(int(expected)))
    return missed


def _clusters(times: Sequence[int]) -> Iterator[tuple[int, int, int]]:
    """The first time, the last, and how many."""
    start = 0
    for end in range(1, len(times) + 1):
        if end == len(times) or times[end] - times[end - 1] > _SAME_TROUBLE:
            yield times[start], times[end - 1], end - start
            start = end
