"""The evidence that one capture gives: what a game's session and TCP have measured."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import TypeVar

from sokudiss.limits import SECOND
from sokudiss.sessions.evidence import Evidence, Hold, Leg, Loss, Pair, Silence, Timing
from sokudiss.sessions.link import Link, Vantage
from sokudiss.sessions.measure.pairs import LinkPair
from sokudiss.sessions.moment import Mark, Span, mark
from sokudiss.sessions.span_index import index_spans

_AnySpan = TypeVar("_AnySpan", bound=Span)


def ending_since(spans: Iterable[_AnySpan], since: int) -> tuple[_AnySpan, ...]:
    return tuple(span for span in spans if span.end.time >= since)


def pair_evidence(pair: LinkPair, since: int, now: Mark) -> Pair:
    """What the two links showed from `since` to `now`."""
    return Pair(*(_evidence(pair, link, since, now) for link in pair.links))


def _evidence(pair: LinkPair, link: Link, since: int, now: Mark) -> Evidence:
    deliveries, heard = link.deliveries, mark(link.heard)
    # A machine's own packets cannot be lost before its own capture.
    own = deliveries.presumed_lost if link.vantage is Vantage.SENDER else 0
    of_the_link = partial(
        Evidence,
        link.from_peer,
        link.to_peer,
        link.rules,
        is_stream=pair.is_tcp,
        is_relayed=link.is_relayed,
        is_line_hidden=link.is_line_hidden,
        in_use=Span(link.first_heard, heard) if link.first_heard else None,
        last_heard=link.last_packet,
        ending=link.ending,
        hang_up=link.hang_up,
        foreign_reset=link.tcp.foreign_reset if link.tcp else None,
        move=link.move or link.apparent_move,
        received=link.received,
        uncaptured=deliveries.uncaptured + own,
        uncaptured_span=deliveries.uncaptured_span,
        stoppages=ending_since(link.tcp.stoppages(), since) if link.tcp else None,
    )
    # Only the other direction tells loss from needless resends, and a freeze from a wait.
    if any(each.lacks_reverse for each in pair.links):
        return of_the_link()
    losses = (
        Loss(each.at, each.count, each.received, each.is_presumed)
        for each in deliveries.losses
        if each.count and each.at.time >= since
    )
    return of_the_link(
        losses=tuple(losses) if link.measures_loss else None,
        timings=tuple(_timings(pair, link, since)),
        holds=_holds(link, since),
        stalls=ending_since(link.pace.stalls, since),
        silences=ending_since((*_unheard(link, now), *_silences(link, now)), since),
        slowdowns=ending_since(link.pace.slowdowns, since),
        has_run_faster=link.pace.has_run_faster,
    )


def _holds(link: Link, since: int) -> tuple[Hold, ...] | None:
    """The link's holds: by TCP's ACKs and, where those say nothing of the line, by its rhythm."""
    holds = [*link.deliveries.overtaken, *(link.tcp.holds if link.tcp else ())]
    if link.is_relayed or link.is_rebuilt or not (link.tcp or link.rhythm.beat or holds):
        return None
    if link.is_line_hidden if link.tcp else link.vantage is not Vantage.SENDER:
        holds += link.rhythm.holds
    return ending_since(holds, since)


def _timings(pair: LinkPair, link: Link, since: int) -> Iterator[Timing]:
    """The round trips that this direction began, by TCP's ACKs and by the game's own answers."""
    trips, tcp, game = link.round_trips, pair.by_tcp, pair.by_game
    if tcp and link.tcp and tcp[0] is link.tcp.round_trips:
        yield tcp[0].timing(Leg.LINK, since, round(tcp[1]))
    if game and game[0] is trips:
        yield trips.timing(Leg.LINK_AND_PROGRAM, since, round(game[1]))
    elif trips.count and link.vantage is Vantage.RECEIVER:
        yield trips.timing(Leg.PROGRAM, since)
    elif trips.count and link.vantage is Vantage.UNKNOWN and not game:
        yield trips.timing(Leg.UNKNOWN, since)


def _silences(link: Link, now: Mark) -> Iterator[Silence]:
    """The link's silences, with what the place of the capture and later packets show of them."""
    reverse, is_own_machine = link.reverse, link.vantage is Vantage.SENDER
    closed = reverse and reverse.port_closed
    for silence in link.silences(now):
        was_sending, missing = silence.was_sending, 0
        if link.is_line_hidden:
            was_sending = None
        elif is_own_machine and silence.skipped and was_sending is not False:
            # Its own capture missed what it sent.
            continue
        elif is_own_machine and silence.is_other_end_sending:
            was_sending = False
        elif was_sending is None and reverse and sum(map(silence.holds, reverse.vanished_at)) > 1:
            was_sending = True
        if silence.is_over and not link.tcp:
            missing = max(silence.skipped, round((link.rate or 0) * silence.length / SECOND))
        is_closed = bool(closed and closed.time >= silence.start.time and not silence.is_over)
        yield replace(silence, was_sending=was_sending, is_port_closed=is_closed, missing=missing)


def _unheard(link: Link, now: Mark) -> Iterator[Silence]:
    """The stretches in which this machine's packets went out, and its only opponent still waited
    for them."""
    reverse = link.reverse
    if not (reverse and link.rules.beat and link.vantage is Vantage.SENDER):
        return
    own = (*link.silences(now), *reverse.silences(now), *link.pace.slowdowns)
    excuses = index_spans((*own, *(each for each in link.pace.stalls if not each.is_waiting)))
    for wait in reverse.pace.stalls:
        if wait.is_waiting and all(wait.overlap(each) < 0 for each in excuses.near(wait)):
            yield Silence(wait.start, wait.end, was_sending=True, is_one_way=True)
