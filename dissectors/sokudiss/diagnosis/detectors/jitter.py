"""Spells in which packets were held up again and again, or came out of order."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from math import ceil
from operator import attrgetter

from sokudiss.diagnosis.detectors.delay import usual_round_trip
from sokudiss.diagnosis.episode import Episode, Symptom, Weight
from sokudiss.sessions.evidence import Evidence, Hold, Leg, Pair, Reason
from sokudiss.sessions.findings import Cause
from sokudiss.sessions.moment import Mark, Span
from sokudiss.sessions.series import median_low
from sokudiss.sessions.span_index import index_spans
from sokudiss.tolerances import (
    AFTERMATH,
    CALM_SHARE,
    FELT_LOSS,
    FELT_ROUND_TRIP,
    FEWEST,
    FOR_GOOD,
    LASTING,
    QUIET_SPELL,
    REPEATED,
    SHORTEST_STOPPAGE,
    SIMULTANEOUS,
)

# Timers repeat to within this share of their period.
_TIMER_ERROR = 0.1
_Held = tuple[Hold, Evidence]


def is_made_of_holds(delay: Episode, pair: Pair) -> bool:
    """Whether the link recovered again and again during a lag or a long round trip."""
    waits = _apart([each for each in _holds_of(pair) if each[0].reason is not Reason.OVERTAKEN])
    count = sum(delay.overlap(hold) > -AFTERMATH for hold, _ in waits)
    return count >= max(delay.length // FOR_GOOD, FEWEST)


def jitter_episodes(
    pair: Pair, halts: Sequence[Span], loss: Sequence[Span], delays: Sequence[Episode]
) -> Iterator[Episode]:
    """The pair's spells of jitter. A wait that lies in one of `halts` belongs to that.

    `delays` are the lags that are made of holds, which may show that those are the link's.
    """
    index = index_spans(halts)
    held = [
        (hold, link)
        for hold, link in _holds_of(pair) or _late_answers(pair, loss)
        if all(hold.overlap(halt) < -SIMULTANEOUS for halt in index.near(hold))
    ]
    for reason in Reason:
        for spell in _spells(_apart([each for each in held if each[0].reason is reason])):
            if episode := _episode(pair, spell, reason, delays):
                yield episode


def _holds_of(pair: Pair) -> list[_Held]:
    return [
        (hold, link)
        for link in pair.links
        if not link.rules.is_buffered
        for hold in link.holds or ()
    ]


def _late_answers(pair: Pair, loss: Sequence[Span]) -> list[_Held]:
    """The seconds with one very late answer, for a link that is timed by nothing better."""
    if any(
        link.is_stream or link.is_from_both_ends or link.rules.is_buffered for link in pair.links
    ):
        return []
    index, late = index_spans(loss), list[_Held]()
    for link in pair.links:
        for timing in link.timings:
            if not timing.seconds or timing.leg not in (Leg.LINK, Leg.LINK_AND_PROGRAM):
                continue
            if max(map(attrgetter("worst"), timing.seconds)) < FELT_ROUND_TRIP:
                continue
            usual = usual_round_trip(timing, CALM_SHARE) - timing.rest
            for frame, time, _, worst in timing.seconds:
                if worst - usual >= FELT_ROUND_TRIP:
                    hold = Hold(Mark(frame, time), Mark(frame, time + worst - usual), timing.leg)
                    if all(hold.overlap(each) <= -LASTING for each in index.near(hold)):
                        late.append((hold, link))
    return late


def _apart(held: list[_Held]) -> list[_Held]:
    """The holds in order, with one for each wait that both directions show."""
    kept: list[_Held] = []
    for hold, link in sorted(held, key=lambda each: each[0].start.time):
        if kept and link is not kept[-1][1] and hold.overlap(kept[-1][0]) > 0:
            longer, link = max(kept.pop(), (hold, link), key=lambda each: each[0].length)
            hold = replace(longer, is_one_way=False)
        kept.append((hold, link))
    return kept


def _spells(held: list[_Held]) -> list[list[_Held]]:
    """The holds in groups that are close together, or that come on a slow beat."""
    gaps = [later.start.time - earlier.start.time for (earlier, _), (later, _) in pairwise(held)]
    spells = [held[:1]] if held else []
    for place, gap in enumerate(gaps):
        beside = (*gaps[max(place - 1, 0) : place], *gaps[place + 1 : place + 2])
        if gap >= QUIET_SPELL // 2 and all(abs(gap - each) > AFTERMATH for each in beside):
            spells.append([])
        spells[-1].append(held[place + 1])
    return spells


def _episode(
    pair: Pair, spell: list[_Held], reason: Reason, delays: Sequence[Episode]
) -> Episode | None:
    holds, link = tuple(hold for hold, _ in spell), max(spell, key=lambda e: e[0].length)[1]
    span, period = Span(holds[0].start, max(hold.end for hold in holds)), _period(holds)
    # A game's own resends come out of order too, and are felt as loss.
    felt = 0 if reason is Reason.OVERTAKEN else len(holds)
    rate = link.received / max(link.in_use.length if link.in_use else 0, 1)
    if reason is not Reason.UNKNOWN and len(holds) < max(REPEATED, FELT_LOSS * rate * span.length):
        return None
    # A capture that misses a run of ACKs, one for every second segment, shows a hold too.
    is_by_acks = link.is_stream and not link.is_from_both_ends and reason is Reason.UNKNOWN
    acks = ceil(rate * sum(hold.length for hold in holds) / 2)
    # A program that catches up sends bursts too, but not on a beat.
    is_link = bool(period) or any(hold.leg is Leg.LINK for hold in holds)
    is_link |= any(each.causes == (Cause.DELAY,) and each.overlap(span) > 0 for each in delays)
    if felt < FEWEST and not is_link:
        return None
    # A program that cannot be read may send in bursts by design.
    is_unsure = link.rules.is_unread and not is_link
    causes = (Cause.JITTER,) if is_link else (Cause.JITTER, Cause.SLOW_MACHINE)
    is_long = felt and max(hold.length for hold in holds) >= SHORTEST_STOPPAGE
    episode = Episode(
        span.start,
        span.end,
        Symptom.HOLDS,
        (Cause.DELAY,) if is_long and felt < FEWEST else causes,
        pair,
        link,
        Weight.FELT if felt >= FEWEST or is_long else Weight.SLIGHT,
        is_one_way=all(hold.is_one_way and other is link for hold, other in spell),
        missing=acks if is_by_acks else 0,
        waits=holds,
        times=len(holds),
        reason=reason,
        period=period,
        usual=median_low(hold.length for hold in holds),
        worst=max(hold.length for hold in holds),
    )
    episode = episode.weighing(Weight.UNSURE) if is_unsure else episode
    return episode.blaming(link.sender) if reason is Reason.NAGLE else episode


def _period(holds: Sequence[Hold]) -> int:
    """The time between holds that come on a beat, of which a few may be too short to show. Or 0."""
    gaps = [later.start.time - earlier.start.time for earlier, later in pairwise(holds)]
    # Two long gaps are seldom equal by chance.
    is_slow_beat = len(gaps) == 2 and min(gaps) >= QUIET_SPELL // 2
    if (len(gaps) < FEWEST and not is_slow_beat) or (period := median_low(gaps)) <= 0:
        return 0
    errors = (abs(gap / period - max(round(gap / period), 1)) for gap in gaps)
    return period if sum(error > _TIMER_ERROR for error in errors) <= len(gaps) // REPEATED else 0
