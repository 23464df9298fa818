"""Stretches in which a link kept dropping packets."""

from collections.abc import Iterator, Sequence

from sokudiss.diagnosis.episode import Episode, Symptom
from sokudiss.diagnosis.span_index import index_spans
from sokudiss.limits import SECOND
from sokudiss.sessions.delivery import Loss
from sokudiss.sessions.findings import Cause
from sokudiss.sessions.link import Link
from sokudiss.sessions.moment import Span
from sokudiss.sessions.pairs import LinkPair

NOTABLE_SHARE = 0.01
"""A link that drops 2% shows half of that or more, even in a few hundred packets."""
_FEWEST_LOST, _FEWEST_BURSTS, _SHORTEST = 3, 5, 2 * SECOND
# This many packets without a loss end an episode.
_CLEAN_RUN = 400
_UNLIKELY = 0.001
# Resends and requests for them trail what caused them.
_AFTERMATH = SECOND


def loss_episodes(pair: LinkPair, stoppages: Sequence[Span]) -> Iterator[Episode]:
    """What went missing in `stoppages` belongs to those, and is left out."""
    for link in pair.links:
        for run in _runs(link, stoppages) if link.measures_loss else ():
            first, last, lost = run[0], run[-1], sum(loss.count for loss in run)
            if lost < _FEWEST_LOST or not link.received:
                continue
            # The span starts and ends on a loss, so it is widened by one mean gap.
            received = (last.received - first.received) * len(run) // max(len(run) - 1, 1)
            total = lost + max(min(received, link.received), 0)
            figures = {"lost": lost, "total": total}
            span = Span(min(loss.at for loss in run), max(loss.at for loss in run))
            presumed = sum(loss.count for loss in run if loss.is_presumed)
            is_steady = len(run) >= _FEWEST_BURSTS and span.length >= _SHORTEST and total > lost
            yield Episode(
                span.start,
                span.end,
                Symptom.LOSS,
                (Cause.LOSS,),
                pair,
                link,
                figures,
                "warning" if is_steady and lost >= NOTABLE_SHARE * total else "note",
                is_one_way=True,
                absent=presumed if 2 * presumed > lost else 0,
            )


def is_beyond_chance(in_a_row: int, loss: Episode) -> bool:
    """Whether that rate of loss would hardly ever take so many packets in a row."""
    lost, total = loss.figures["lost"], loss.figures["total"]
    return bool(total * (lost / total) ** in_a_row < _UNLIKELY)


def _runs(link: Link, stoppages: Sequence[Span]) -> list[list[Loss]]:
    runs: list[list[Loss]] = []
    # TCP shows a loss only afterwards. A game may date it from when the packet was sent.
    lead = 0 if link.tcp else _AFTERMATH
    index = index_spans(stoppages)
    for loss in link.deliveries.losses:
        near = index.near(Span(loss.at, loss.at))
        is_stopped = any(
            s.start.time - lead <= loss.at.time <= s.end.time + _AFTERMATH for s in near
        )
        if loss.count and not is_stopped:
            if not runs or loss.received - runs[-1][-1].received > _CLEAN_RUN:
                runs.append([])
            runs[-1].append(loss)
    return [_trimmed(run) for run in runs]


def _trimmed(run: list[Loss]) -> list[Loss]:
    """Drop isolated losses at either end, which would stretch the span and lower the loss rate."""
    mean_gap = (run[-1].received - run[0].received) / len(run)
    while len(run) > _FEWEST_BURSTS and run[1].received - run[0].received > 6 * mean_gap:
        del run[0]
    while len(run) > _FEWEST_BURSTS and run[-1].received - run[-2].received > 6 * mean_gap:
        del run[-1]
    return run
