"""What was wrong with a link, from what both its ends captured."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from itertools import accumulate, groupby
from typing import NamedTuple

from sokudiss.comparison.one_way import OneWayFlow
from sokudiss.diagnosis.delay import LONG_ROUND_TRIP
from sokudiss.diagnosis.episode import Episode, Symptom
from sokudiss.diagnosis.loss import loss_episodes
from sokudiss.diagnosis.network import demote_to_notes
from sokudiss.limits import MILLISECOND, SECOND
from sokudiss.sessions.findings import Cause
from sokudiss.sessions.link import Link
from sokudiss.sessions.moment import Mark, Span
from sokudiss.sessions.pairs import LinkPair

_SHORTEST_OUTAGE, _PERMANENT = 500 * MILLISECOND, 3 * SECOND
_FEWEST_LOST, _UNLIKELY, _AROUND = 3, 1e-4, 5 * SECOND
# Every IPv4 path carries 576 bytes, headers included.
_ALWAYS_CARRIED = 536
_FEWEST_TRIES = 5


class _Run(NamedTuple):
    """Packets that were lost one after the other."""

    span: Span
    lost: int
    chance: float
    """The probability that the loss rate around it takes so many in a row."""
    is_over: bool


class LinkTrouble:
    def __init__(
        self, pair: LinkPair, way: OneWayFlow, mark: Callable[[int], Mark], is_same_clock: bool
    ) -> None:
        """`way` measures the pair's first link."""
        self._pair, self._mark, self._is_same_clock = pair, mark, is_same_clock
        self._ways = dict(zip(pair.links, (way, way.reverse), strict=True))

    def episodes(self) -> list[Episode]:
        stoppages = list(self._mtu_episodes()) or list(self._outages())
        for link, way in self._ways.items():
            self._replace_losses(link, way)
        losses, lags = list(loss_episodes(self._pair, stoppages)), self._lags()
        delays = [*lags, *self._delay_spikes(lags), *self._long_round_trip(has_lags=bool(lags))]
        demote_to_notes(losses, delays)
        episodes = [*stoppages, *losses, *delays]
        for episode in episodes:
            episode.is_from_both_ends = True
        return episodes

    def _episode(
        self, span: Span, symptom: Symptom, cause: Cause, link: Link, **figures: int
    ) -> Episode:
        start, end = self._mark(span.start.time), self._mark(span.end.time)
        return Episode(start, end, symptom, (cause,), self._pair, link, figures, is_one_way=True)

    def _replace_losses(self, link: Link, way: OneWayFlow) -> None:
        """Replace the losses that one capture inferred with those that the two counted."""
        deliveries, link.measures_loss = link.deliveries, True
        deliveries.losses, deliveries.lost = [], 0
        for time, received in zip(way.losses.times, way.losses.received, strict=True):
            deliveries.received = received
            deliveries.lose(self._mark(time))
        deliveries.received = way.paired

    def _mtu_episodes(self) -> Iterator[Episode]:
        for link, way in self._ways.items():
            large = max(_never_carried(way), _no_longer_carried(way), key=len)
            if len(large) < max(_FEWEST_LOST, 0.8 * way.lost):
                continue
            if max(way.last_time, way.reverse.last_time) > large[0]:
                span = _span(large[0], large[-1])
                episode = self._episode(span, Symptom.BLOCKAGE, Cause.MTU, link, wait=span.length)
                episode.severity = "error" if self._pair.is_tcp else "warning"
                yield episode

    def _outages(self) -> Iterator[Episode]:
        runs = [(run, link) for link, way in self._ways.items() for run in _runs(way)]
        groups: list[list[tuple[_Run, Link]]] = []
        for run, link in sorted(runs, key=lambda each: each[0].span.start):
            if not groups or all(run.span.overlap(each.span) < 0 for each, _ in groups[-1][-2:]):
                groups.append([])
            groups[-1].append((run, link))
        for group in groups:
            longest, link = max(group, key=lambda each: each[0].span.length)
            span, other = longest.span, self._ways[link].reverse
            is_one_way = all(each is link for _, each in group) and _arrived_in(other, span)
            lost, chance = sum(run.lost for run, _ in group), min(run.chance for run, _ in group)
            if span.length < _SHORTEST_OUTAGE or lost < _FEWEST_LOST or chance > _UNLIKELY:
                continue
            episode = self._episode(span, Symptom.BLOCKAGE, Cause.OUTAGE, link, wait=span.length)
            episode.is_one_way, episode.is_over = is_one_way, longest.is_over
            if not longest.is_over and (span.length >= _PERMANENT or link.ending):
                episode.causes, episode.severity = (Cause.LINK_DOWN,), "error"
            elif not longest.is_over:
                episode.causes = Cause.OUTAGE, Cause.LINK_DOWN
            yield episode

    def _lags(self) -> list[Episode]:
        """A rise in one-way delay is exact, whatever the offset between the clocks."""
        episodes: list[Episode] = []
        for link, way in self._ways.items():
            for lag in way.delays.lags:
                back = [other for other in way.reverse.delays.lags if other.overlap(lag) > 0]
                usual = way.reverse.delay(0.1)
                way_back = max((other.level for other in back), default=usual)
                level, worst = lag.level + way_back, lag.worst + way_back
                episode = self._episode(
                    lag, Symptom.LAG, Cause.DELAY, link, usual=lag.usual + usual, worst=worst
                )
                episode.is_one_way = not back
                episode.severity = "warning" if level >= LONG_ROUND_TRIP else "note"
                episodes.append(episode)
        return episodes

    def _delay_spikes(self, lags: list[Episode]) -> Iterator[Episode]:
        """Too short for a lag, yet long enough to stop a game."""
        for link, way in self._ways.items():
            for span in way.delay_spikes:
                if all(span.overlap(lag) < -SECOND for lag in lags):
                    yield self._episode(span, Symptom.BLOCKAGE, Cause.DELAY, link, wait=span.length)

    def _long_round_trip(self, has_lags: bool) -> Iterator[Episode]:
        delays = {link: way.delay(0.1 if has_lags else 0.5) for link, way in self._ways.items()}
        if (usual := sum(delays.values())) >= LONG_ROUND_TRIP:
            link = max(delays, key=delays.__getitem__)
            span = _span(self._ways[link].first_time, self._ways[link].last_time)
            episode = self._episode(span, Symptom.LONG_ROUND_TRIP, Cause.DELAY, link, usual=usual)
            episode.is_one_way = self._is_same_clock and delays[link] >= 0.75 * usual
            yield episode


def _span(start: int, end: int) -> Span:
    return Span(Mark(0, start), Mark(0, end))


def _never_carried(way: OneWayFlow) -> list[int]:
    """The times of losses that were larger than all that arrived."""
    fits, losses = max(way.largest_received, _ALWAYS_CARRIED), way.losses
    return [time for time, size in zip(losses.times, losses.sizes, strict=True) if size > fits]


def _no_longer_carried(way: OneWayFlow) -> list[int]:
    """The same after a change of route: from some time on, only smaller ones kept arriving."""
    losses, arrivals = way.losses, sorted((t, s) for s, t in way.last_of_size.items())
    largest_from = list(accumulate((size for _, size in reversed(arrivals)), max))[::-1]
    large = [
        index
        for index, (time, size) in enumerate(zip(losses.times, losses.sizes, strict=True))
        if size > _ALWAYS_CARRIED and (later := bisect_left(arrivals, (time,))) < len(arrivals)
        if size > largest_from[later]
    ]
    # One burst can take the last large packets by chance.
    bursts = {losses.received[index] for index in large}
    return [losses.times[index] for index in large] if len(bursts) >= _FEWEST_TRIES else []


def _arrived_in(way: OneWayFlow, span: Span) -> bool:
    """Whether packets that were sent well within the span got through."""
    margin = way.received_series.width
    return any(span.holds(int(time), -margin) for time, _ in way.received_series.rates())


def _runs(way: OneWayFlow) -> Iterator[_Run]:
    times, received, end = way.losses.times, way.losses.received, 0
    rate = way.paired / max(way.last_time - way.first_time, SECOND)
    for before, run in groupby(received):
        start, end = end, end + sum(1 for _ in run)
        if end - start > 1:
            first, last = times[start], times[end - 1]
            near = bisect_right(times, last + _AROUND) - bisect_left(times, first - _AROUND)
            others = near - (end - start)
            share = others / (others + 2 * _AROUND * rate + 1)
            is_over = before < way.paired
            yield _Run(_span(first, last), end - start, share ** (end - start), is_over)
