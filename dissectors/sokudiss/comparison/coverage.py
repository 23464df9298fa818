"""Telling packets that were lost from those that the receiver's capture merely lacks."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from math import sqrt

from sokudiss.comparison.matching import CLOCK_ERROR
from sokudiss.comparison.one_way import OneWayFlow
from sokudiss.limits import MILLISECOND, SECOND

_CLUSTER_GAP, _SLACK = 10 * SECOND, 100 * MILLISECOND


def discount_capture_gaps(way: OneWayFlow) -> None:
    """Leave only true losses in both directions of a flow."""
    both = way, way.reverse
    is_dead = any(_covered(each).stop > _last_run(each) + 1 for each in both)
    for each in both:
        covered = _covered(each)
        if not ((is_dead or _is_mtu_blocked(each, covered)) and _is_never_answered(each)):
            each.losses.remove(range(covered.stop, each.lost))
        each.losses.remove(range(covered.start))
    for each in both:
        missed = _missed(each)
        each.missed_by_receiver.extend(each.losses.times[index] for index in missed)
        each.losses.remove(missed)


def _last_run(way: OneWayFlow) -> int:
    """The index of the first missing packet after which nothing arrived."""
    return bisect_left(way.losses.received, way.paired)


def _covered(way: OneWayFlow) -> range:
    """The indexes of the missing packets that were due while the receiver's capture ran."""
    receiver, losses = way.receiver, way.losses
    first, last = receiver.span
    start = min(bisect_left(losses.times, first), bisect_right(losses.received, 0))
    in_flight = 2 * max(way.latest_delay, way.delay(0.95)) + CLOCK_ERROR
    return range(start, max(bisect_right(losses.times, last - in_flight), _last_run(way)))


def _is_mtu_blocked(way: OneWayFlow, covered: range) -> bool:
    """No packet as large as the last that was lost, or as any after it, has ever arrived."""
    sizes = way.losses.sizes[covered.stop - 1 :] if len(covered) > 1 else ()
    return min(sizes, default=0) > way.largest_received


def _is_never_answered(way: OneWayFlow) -> bool:
    """Whether the sender heard nothing more after the receiver's file ends.

    A file ends at its last packet, so on a dead link it ends long before its capture did.
    """
    replies = way.sender.trace.packet_logs.get(way.paths[0].reverse)
    last = way.receiver.span[1]
    heard = way.sender.time(replies.last_time) if replies else 0
    return heard <= last + way.reverse.latest_delay + CLOCK_ERROR


def _missed(way: OneWayFlow) -> set[int]:
    """The indexes of the missing packets that the receiver's capture probably just dropped.

    Its drop rate shows in the packets that it lacks of its own machine's, or else in the data that
    it lacks although TCP acknowledged it. As many as that rate explains, within chance, are taken.
    """
    losses, reverse = way.losses, way.reverse
    doubtful = [index for index, is_certain in enumerate(losses.is_certain) if not is_certain]
    if len(doubtful) <= way.receiver.trace.declared_drops:
        return set(doubtful)
    missed: set[int] = set()
    if times := reverse.missed_by_sender:
        ratio = way.sent / max(reverse.sent, 1)
        lead = way.delay(0.5) + reverse.delay(0.5)
    else:
        times, lead = way.missed_by_receiver, 0
        ratio = (way.bare_acks + 1) / (way.paired - way.bare_acks + 1)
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
        if end == len(times) or times[end] - times[end - 1] > _CLUSTER_GAP:
            yield times[start], times[end - 1], end - start
            start = end
