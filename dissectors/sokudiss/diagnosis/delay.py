"""Round trips that are long throughout, or for a while."""

from collections.abc import Iterator, Sequence

from sokudiss.diagnosis.episode import Episode, Symptom
from sokudiss.limits import MILLISECOND
from sokudiss.sessions.findings import Cause
from sokudiss.sessions.link import Vantage
from sokudiss.sessions.moment import Span
from sokudiss.sessions.pairs import LinkPair
from sokudiss.sessions.round_trips import Lag, RoundTrips

LONG_ROUND_TRIP = 150 * MILLISECOND
_FEWEST_SAMPLES = 3
# Less than this can be a busy program answering late.
_SURELY_THE_LINK = 150 * MILLISECOND


def delay_episodes(pair: LinkPair, other_trouble: Sequence[Span]) -> Iterator[Episode]:
    """Over TCP a game's pings wait for every resend, so lags during `other_trouble` are skipped."""
    tcp, game, longest = pair.by_tcp, pair.by_game, pair.round_trip
    lags = (
        [_lag_episode(pair, lag, tcp[1], (Cause.DELAY,)) for lag in _tcp_lags(tcp[0])]
        if tcp
        else []
    )
    trouble = [*other_trouble, *lags] if pair.is_tcp else []
    # With no whole round trip, the answers that were timed may be the capturing machine's own.
    own = [link.round_trips for link in pair.links if link.vantage is Vantage.UNKNOWN]
    for lag in game[0].lags if game else [lag for trips in own for lag in trips.lags]:
        if not any(lag.overlap(span) >= 0 for span in trouble):
            is_sure = game and not pair.is_tcp and lag.level - lag.usual >= _SURELY_THE_LINK
            causes = (Cause.DELAY,) if is_sure else (Cause.DELAY, Cause.SLOW_MACHINE)
            lags.append(_lag_episode(pair, lag, game[1] if game else 0, causes))
    yield from lags
    yield from _late_answers(pair)
    whole = tcp if pair.is_tcp and other_trouble else longest
    # Requests that waited out a silence are answered late, as in a lag.
    has_lags = bool(lags or (other_trouble and not pair.is_tcp))
    if whole and (steady := _long_round_trip(pair, *whole, has_lags)):
        yield steady


def _late_answers(pair: LinkPair) -> Iterator[Episode]:
    """No link lies between the capture and its own machine, so a lag there is the program's.

    Over TCP or in lockstep, a program may have good reason to hold an answer back.
    """
    for link in pair.links:
        if not (pair.is_tcp or link.rules.is_lockstep) and link.vantage is Vantage.RECEIVER:
            for lag in link.round_trips.lags:
                figures = {"usual": lag.usual, "worst": lag.worst}
                causes = (Cause.SLOW_MACHINE,)
                episode = Episode(lag.start, lag.end, Symptom.LAG, causes, pair, link, figures)
                yield episode.single_out(link.to_peer)


def _tcp_lags(trips: RoundTrips) -> list[Lag]:
    """With a lag that the capture began in: unlike a game, a kernel is never late from loading."""
    if not (opening := trips.opening_lag):
        return trips.lags
    return [opening, *(lag for lag in trips.lags if lag.end.time > opening.end.time)]


def _lag_episode(pair: LinkPair, lag: Lag, rest: float, causes: tuple[Cause, ...]) -> Episode:
    figures = {"usual": round(lag.usual + rest), "worst": round(lag.worst + rest)}
    episode = Episode(lag.start, lag.end, Symptom.LAG, causes, pair, pair.links[0], figures)
    episode.severity = "warning" if lag.level + rest >= LONG_ROUND_TRIP else "note"
    return episode


def _long_round_trip(
    pair: LinkPair, trips: RoundTrips, rest: float, has_lags: bool
) -> Episode | None:
    # Lags may fill most of a short capture, and have episodes of their own.
    seconds = sorted(mean for _, mean in trips.series.means())
    usual = round((seconds[len(seconds) // 10] if has_lags else trips.median) + rest)
    if usual < LONG_ROUND_TRIP or trips.count < _FEWEST_SAMPLES or not (span := pair.in_use):
        return None
    symptom, figures = Symptom.LONG_ROUND_TRIP, {"usual": usual}
    return Episode(span.start, span.end, symptom, (Cause.DELAY,), pair, pair.links[0], figures)
