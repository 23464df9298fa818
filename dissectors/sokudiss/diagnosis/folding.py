"""Folding episodes and findings that share a cause, with their consequences."""

from collections.abc import Callable, Iterable, Sequence

from sokudiss.diagnosis.episode import Episode, Symptom
from sokudiss.diagnosis.incident import Evidence
from sokudiss.diagnosis.loss import NOTABLE_SHARE
from sokudiss.diagnosis.span_index import SpanIndex
from sokudiss.limits import SECOND
from sokudiss.sessions.findings import MACHINE_CAUSES, Cause, Finding
from sokudiss.sessions.link import Link
from sokudiss.sessions.moment import Span

_AFTERMATH = 2 * SECOND


def fold_episodes(episodes: Sequence[Episode]) -> list[Evidence]:
    """A note is left out where a warning covers it, and so is a few packets' loss."""
    index = SpanIndex((each, each) for each in episodes if each.severity != "note")
    folded: dict[object, Evidence] = {}
    for episode in sorted(episodes, key=lambda each: each.start):
        serious = index.near(episode)
        if episode.symptom is Symptom.LOSS and episode.severity == "note":
            main = next((other for other in serious if _is_same_loss(episode, other)), None)
            if main is None:
                continue
            episode.causes, episode.suspects = main.causes, main.suspects
            episode.figures = main.figures | episode.figures
            episode.severity, episode.blame = main.severity, main.blame
        is_minor = episode.severity == "note" and any(
            _bears_on(other, episode.link, episode) for other in serious
        )
        if not is_minor:
            lead = next((other for other in serious if _is_part_of(episode, other)), episode)
            key = lead.causes, frozenset(lead.suspects), lead.severity == "note"
            folded.setdefault(key, Evidence(lead.causes, lead.suspects)).episodes.append(episode)
    for evidence in folded.values():
        evidence.episodes.sort(
            key=lambda each: (each.causes != evidence.causes, each.symptom.value)
        )
    return list(folded.values())


def _is_same_loss(few: Episode, many: Episode) -> bool:
    """Whether a few losses go with many the other way, or on another link of the suspect."""
    is_near = few.overlap(many) > 0 and set(many.suspects) <= set(few.pair.peers)
    is_notable = few.figures["lost"] >= NOTABLE_SHARE * few.figures["total"]
    return many.symptom is Symptom.LOSS and is_near and is_notable


def _is_part_of(episode: Episode, other: Episode) -> bool:
    """Whether the other episode says more exactly what this one was."""
    if episode.overlap(other) < -_AFTERMATH or not set(other.suspects) <= set(episode.suspects):
        return False
    if episode.causes == (Cause.FROZEN,):
        return other.symptom is Symptom.SLOWDOWN and episode.length < _AFTERMATH
    is_same_link = episode.pair is other.pair and other.symptom is not Symptom.LONG_ROUND_TRIP
    return is_same_link and set(other.causes) < set(episode.causes)


def _bears_on(episode: Episode, link: Link, span: Span) -> bool:
    is_near = link in episode.pair.links or link.rules.is_lockstep
    is_standing = episode.symptom is Symptom.LONG_ROUND_TRIP and span.length > SECOND
    return is_near and not is_standing and episode.overlap(span) > -_AFTERMATH // 2


def _explains(episode: Episode, link: Link, stall: Span) -> bool:
    """A link's trouble has blurred edges, so a short stall beside it counts. A silence has none."""
    may_lie_beside = episode.symptom is not Symptom.SILENCE and stall.length < _AFTERMATH
    return _bears_on(episode, link, stall) and (may_lie_beside or episode.overlap(stall) > 0)


class Explanations:
    """Finds the cause of a stall."""

    def __init__(self, folded: Sequence[Evidence], is_mistimed: Callable[[Span], bool]) -> None:
        self._is_mistimed = is_mistimed
        self._index = SpanIndex(
            (e, (e, evidence)) for evidence in folded for e in evidence.episodes
        )

    def of(self, link: Link, span: Span) -> Evidence | None:
        """That of the episode which fits it best, on its own link if any does."""

        def misfit(found: tuple[Episode, Evidence]) -> tuple[bool, bool, int]:
            episode = found[0]
            is_partial = episode.overlap(span) < span.length // 2
            return link not in episode.pair.links, is_partial, episode.length

        near = [found for found in self._index.near(span) if _explains(found[0], link, span)]
        return min(near, key=misfit)[1] if near and not self._is_mistimed(span) else None


def add_consequences(
    folded: Sequence[Evidence], links: Iterable[Link], explanations: Explanations
) -> None:
    for link in links:
        for stall in link.pace.stalls if not link.rules.may_idle else ():
            evidence = explanations.of(link, stall)
            if evidence:
                evidence.stalls.append(stall)
    for evidence in folded:
        evidence.stalls = _merged(evidence.stalls)
        for episode in evidence.episodes:
            if episode.is_timed_out:
                evidence.hung_up = episode.link.to_peer
            for link in episode.pair.links:
                is_stopped = episode.symptom in (Symptom.BLOCKAGE, Symptom.SILENCE)
                if is_stopped and link.hang_up and episode.holds(link.hang_up.time, SECOND):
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


def fold_findings(folded: list[Evidence], findings: Iterable[Finding]) -> list[Finding]:
    """Add the findings that show a cause themselves. Return those that a bad link proves false."""
    void = []
    for finding in sorted(findings, key=lambda finding: (finding.time, finding.frames)):
        causes, peers = finding.kind.causes, tuple(finding.peers)
        blames_machine = bool({Cause.FROZEN, Cause.SLOW_MACHINE} & set(causes))
        is_fact = finding.kind.is_self_reported or finding.kind.is_consequence
        is_guess = blames_machine and not is_fact
        is_inferred = is_guess or finding.kind.rests_on_silence
        may_follow = is_inferred or finding.kind.is_consequence or Cause.ENDED in causes
        if may_follow and (cause := _earlier_cause(folded, finding)):
            if is_inferred and not MACHINE_CAUSES.issuperset(cause.causes):
                void.append(finding)
            else:
                cause.findings.append(finding)
        elif causes:
            same = next((each for each in folded if _is_same(each, finding)), None)
            if same is None:
                folded.append(same := Evidence(causes, peers))
            same.findings.append(finding)
    return void


def _is_same(evidence: Evidence, finding: Finding) -> bool:
    if evidence.episodes:
        is_alike = evidence.causes == finding.kind.causes
        return is_alike and set(evidence.suspects) == set(finding.peers)
    first = evidence.findings[0]
    places = [{peer.endpoint or peer for peer in each.peers} for each in (first, finding)]
    # Two different games fall out of sync, and no more need be looked for.
    is_effect = evidence.causes == (Cause.MISMATCH,) and finding.kind.causes == (Cause.DESYNC,)
    return (is_effect or evidence.causes == finding.kind.causes) and places[0] == places[1]


def _earlier_cause(folded: Sequence[Evidence], finding: Finding) -> Evidence | None:
    is_slowness = Cause.SLOW_MACHINE in finding.kind.causes
    for evidence in folded:
        for episode in evidence.episodes:
            is_stoppage = episode.symptom in (Symptom.BLOCKAGE, Symptom.SILENCE)
            is_relevant = episode.severity != "note" and (is_slowness or is_stoppage)
            if episode.symptom is Symptom.LONG_ROUND_TRIP and not episode.link.rules.is_lockstep:
                is_relevant = False
            is_near = episode.link.rules.is_lockstep or any(
                peer in episode.pair.peers for peer in finding.peers
            )
            if finding.kind.is_consequence:
                is_relevant = episode.severity != "note" and (
                    episode.symptom is not Symptom.LONG_ROUND_TRIP
                )
                # A peer that stopped did so for all its links, whichever of them shows it.
                is_near = set(finding.peers) <= set(episode.pair.peers) or (
                    is_stoppage and set(episode.suspects) < set(finding.peers)
                )
            shared = min(episode.end.time + _AFTERMATH, finding.end) - max(
                episode.start.time, finding.time
            )
            if is_relevant and is_near and shared >= (finding.end - finding.time) // 4:
                return evidence
    return None
