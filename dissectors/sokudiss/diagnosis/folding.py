"""Grouping the episodes and findings that share a cause into one incident each."""

from collections.abc import Iterable, Sequence

from sokudiss.diagnosis.episode import Episode, Symptom
from sokudiss.diagnosis.incident import Evidence
from sokudiss.diagnosis.loss import NOTABLE_SHARE
from sokudiss.diagnosis.span_index import index_spans
from sokudiss.limits import SECOND
from sokudiss.sessions.findings import MACHINE_CAUSES, Cause, Finding
from sokudiss.sessions.link import Link
from sokudiss.sessions.moment import Span

AFTERMATH = 2 * SECOND
"""How long after an episode its effects can still show."""


def fold_episodes(episodes: Sequence[Episode]) -> list[Evidence]:
    """Left out are notes that a worse episode covers, and light loss that goes with no heavy."""
    index = index_spans(each for each in episodes if each.severity != "note")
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
            affects(other, episode.link, episode) for other in serious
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
    if episode.overlap(other) < -AFTERMATH or not set(other.suspects) <= set(episode.suspects):
        return False
    if episode.causes == (Cause.FROZEN,):
        return other.symptom is Symptom.SLOWDOWN and episode.length < AFTERMATH
    if (
        episode.severity == "note"
        and other.symptom is Symptom.SILENCE
        and episode.overlap(other) <= 0
    ):
        # A silence has exact ends, and a pause beside it may be only the capture's.
        return False
    is_same_link = episode.pair is other.pair and other.symptom is not Symptom.LONG_ROUND_TRIP
    return is_same_link and set(other.causes) < set(episode.causes)


def affects(episode: Episode, link: Link, span: Span) -> bool:
    """Whether the episode is near enough, in place and time, to be felt on that link."""
    is_near = link in episode.pair.links or link.rules.is_lockstep
    is_standing = episode.symptom is Symptom.LONG_ROUND_TRIP and span.length > SECOND
    return is_near and not is_standing and episode.overlap(span) > -AFTERMATH // 2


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
            same = next((each for each in folded if _is_same_incident(each, finding)), None)
            if same is None:
                folded.append(same := Evidence(causes, peers))
            same.findings.append(finding)
    return void


def _is_same_incident(evidence: Evidence, finding: Finding) -> bool:
    if evidence.episodes:
        is_alike = evidence.causes == finding.kind.causes
        return is_alike and set(evidence.suspects) == set(finding.peers)
    first = evidence.findings[0]
    places = [{peer.endpoint or peer for peer in each.peers} for each in (first, finding)]
    # Peers with different games or versions desync, so the mismatch is the one cause.
    is_effect = evidence.causes == (Cause.MISMATCH,) and finding.kind.causes == (Cause.DESYNC,)
    return (is_effect or evidence.causes == finding.kind.causes) and places[0] == places[1]


def _earlier_cause(folded: Sequence[Evidence], finding: Finding) -> Evidence | None:
    return next((e for e in folded if any(_led_to(each, finding) for each in e.episodes)), None)


def _led_to(episode: Episode, finding: Finding) -> bool:
    """Whether the episode is of a kind, on a link and at a time to have caused the finding."""
    is_lockstep, is_steady = (
        episode.link.rules.is_lockstep,
        episode.symptom is Symptom.LONG_ROUND_TRIP,
    )
    peers = set(finding.peers)
    if finding.kind.is_consequence:
        can_cause = not is_steady
        # A peer that stopped did so for all its links, whichever of them shows it.
        is_near = peers <= set(episode.pair.peers) or (
            episode.is_stoppage and set(episode.suspects) < peers
        )
    else:
        can_slow = Cause.SLOW_MACHINE in finding.kind.causes and (is_lockstep or not is_steady)
        can_cause = episode.is_stoppage or can_slow
        is_near = is_lockstep or not peers.isdisjoint(episode.pair.peers)
    shared = min(episode.end.time + AFTERMATH, finding.end) - max(episode.start.time, finding.time)
    is_timely = shared >= (finding.end - finding.time) // 4
    return episode.severity != "note" and can_cause and is_near and is_timely
