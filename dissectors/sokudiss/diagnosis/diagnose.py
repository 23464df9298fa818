"""The order of the diagnosis: the capture, the link, waiting for others, and then a machine."""

from collections.abc import Callable, Sequence
from heapq import nsmallest
from typing import NamedTuple

from sokudiss.diagnosis import consequences, folding, wording
from sokudiss.diagnosis.capture_health import CaptureHealth, Doubts
from sokudiss.diagnosis.congestion import find_congestion
from sokudiss.diagnosis.episode import Episode
from sokudiss.diagnosis.incident import Evidence, Incident
from sokudiss.diagnosis.machines import MachineDiagnosis
from sokudiss.diagnosis.network import link_episodes
from sokudiss.diagnosis.suspects import compare_peers
from sokudiss.diagnosis.symptoms import SymptomReporter
from sokudiss.limits import limit
from sokudiss.sessions.findings import Finding, Findings
from sokudiss.sessions.link import Link
from sokudiss.sessions.moment import Mark
from sokudiss.sessions.pairs import LinkPair, pairs_of
from sokudiss.transport.transfers import Transfer

_MAX_EPISODES = limit(
    1000, "episodes", "Sessions", "Stretches of trouble judged in one session", "the slightest go"
)


class Observations(NamedTuple):
    """What the capture has shown of one session, up to `now`."""

    session: int | None
    """Its number. None for what belongs to no session."""
    links: Sequence[Link]
    findings: Sequence[Finding]
    """Those that the game itself raised."""
    transfers: Sequence[Transfer]
    now: Mark
    health: CaptureHealth = CaptureHealth()


Diagnosis = Callable[[Observations, Findings], tuple[list[Incident], list[Finding]]]
"""`diagnose`, or a wrapper that adds the evidence of other captures."""


def _inferred_episodes(pairs: Sequence[LinkPair], now: Mark) -> list[Episode]:
    episodes = [episode for pair in pairs for episode in link_episodes(pair, now)]
    return episodes + MachineDiagnosis(pairs, episodes, now).episodes()


def diagnose(
    observed: Observations,
    symptoms: Findings,
    find_episodes: Callable[[Sequence[LinkPair], Mark], list[Episode]] = _inferred_episodes,
) -> tuple[list[Incident], list[Finding]]:
    """The incidents of one session, and those of its own findings that they prove false.

    Findings about the links go to `symptoms`. Nothing else changes, so it can be run again as a
    live capture goes on.
    """
    session, links, own_findings, transfers, now, health = observed
    pairs = pairs_of(links)
    episodes = find_episodes(pairs, now)
    doubts = Doubts(health, links)
    unsure = dict.fromkeys(filter(doubts.voids_episode, episodes))
    episodes = sure = [episode for episode in episodes if episode not in unsure]
    if len(sure) > _MAX_EPISODES:
        episodes = nsmallest(_MAX_EPISODES, sure, key=lambda e: (e.severity == "note", -e.length))
    find_congestion(episodes, transfers)
    compare_peers(episodes, pairs, sure)
    folded = folding.fold_episodes(episodes)
    stall_causes = consequences.StallCauses(folded, doubts.is_mistimed)
    consequences.add_consequences(folded, links, stall_causes)
    reporter = SymptomReporter(symptoms, session or 0, stall_causes, episodes, unsure)
    evidence_of = {episode: each for each in folded for episode in each.episodes}
    for episode in episodes:
        if (finding := reporter.report_episode(episode)) and episode in evidence_of:
            evidence_of[episode].findings.append(finding)
    for link in links:
        reporter.report_link(link, now)
    void = [finding for finding in own_findings if doubts.voids_finding(finding)]
    void += folding.fold_findings(folded, (each for each in own_findings if each not in void))
    return [_incident(evidence, session) for evidence in folded], void


def _incident(evidence: Evidence, session: int | None) -> Incident:
    return Incident(
        evidence.causes,
        evidence.severity,
        session,
        evidence.start,
        evidence.end,
        evidence.suspects,
        evidence.direction,
        list(dict.fromkeys(evidence.findings)),
        evidence.frames,
        wording.text(evidence),
        wording.advice(evidence),
    )
