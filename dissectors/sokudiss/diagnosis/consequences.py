"""What an incident led to: the game's stalls, and a hang-up."""

from collections.abc import Callable, Iterable, Sequence

from sokudiss.diagnosis.episode import Episode, Symptom
from sokudiss.diagnosis.folding import AFTERMATH, affects
from sokudiss.diagnosis.incident import Evidence
from sokudiss.diagnosis.span_index import SpanIndex
from sokudiss.limits import SECOND
from sokudiss.sessions.link import Link
from sokudiss.sessions.moment import Span


def _explains(episode: Episode, link: Link, stall: Span) -> bool:
    """A short stall beside an episode counts, except beside a silence, whose ends are exact."""
    may_lie_beside = episode.symptom is not Symptom.SILENCE and stall.length < AFTERMATH
    return affects(episode, link, stall) and (may_lie_beside or episode.overlap(stall) > 0)


class StallCauses:
    """Finds the incident that explains a stall."""

    def __init__(self, folded: Sequence[Evidence], is_mistimed: Callable[[Span], bool]) -> None:
        self._is_mistimed = is_mistimed
        self._index = SpanIndex(
            (e, (e, evidence)) for evidence in folded for e in evidence.episodes
        )

    def of(self, link: Link, span: Span) -> Evidence | None:
        """The incident of the episode that fits the span best, preferring one on this link."""

        def misfit(found: tuple[Episode, Evidence]) -> tuple[bool, bool, int]:
            episode = found[0]
            is_partial = episode.overlap(span) < span.length // 2
            return link not in episode.pair.links, is_partial, episode.length

        near = [found for found in self._index.near(span) if _explains(found[0], link, span)]
        return min(near, key=misfit)[1] if near and not self._is_mistimed(span) else None


def add_consequences(
    folded: Sequence[Evidence], links: Iterable[Link], stall_causes: StallCauses
) -> None:
    for link in links:
        for stall in link.pace.stalls if not link.rules.may_idle else ():
            if evidence := stall_causes.of(link, stall):
                evidence.stalls.append(stall)
    for evidence in folded:
        evidence.stalls = _merged(evidence.stalls)
        for episode in evidence.episodes:
            if episode.is_timed_out:
                evidence.hung_up = episode.link.to_peer
            for link in episode.pair.links:
                if (
                    episode.is_stoppage
                    and link.hang_up
                    and episode.holds(link.hang_up.time, SECOND)
                ):
                    evidence.hung_up = link.from_peer
                    episode.severity = "note" if episode.severity == "note" else "error"


def _merged(stalls: Iterable[Span]) -> list[Span]:
    """Several links show one standstill. The longest view of each is kept."""
    merged: list[Span] = []
    for stall in sorted(stalls, key=lambda each: each.start.time):
        if merged and stall.overlap(merged[-1]) >= 0:
            merged[-1] = max(merged[-1], stall, key=lambda each: each.length)
        else:
            merged.append(stall)
    return merged
