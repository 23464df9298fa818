"""The order of the diagnosis: the capture, the link, waiting for others, and then a machine."""

from collections.abc import Callable, Sequence
from heapq import nsmallest

from sokudiss.diagnosis import folding, wording
from sokudiss.diagnosis.capture_health import CaptureHealth, Doubts
from sokudiss.diagnosis.episode import Episode
from sokudiss.diagnosis.incident import Evidence, Incident
from sokudiss.diagnosis.machines import MachineJudge
from sokudiss.diagnosis.network import link_episodes
from sokudiss.diagnosis.suspects import compare_peers, name_competing_traffic
from sokudiss.diagnosis.symptoms import Symptoms
from sokudiss.limits import limit
from sokudiss.sessions.findings import Finding, Findings
from sokudiss.sessions.link import Link
from sokudiss.sessions.moment import Mark
from sokudiss.sessions.pairs import LinkPair, pairs_of
from sokudiss.transport.transfers import Transfer

_SOUND = CaptureHealth()
_MAX_EPISODES = limit(
    1000, "episodes", "Sessions", "Stretches of trouble judged in one session", "the slightest go"
)
Diagnosis = Callable[
    [
        int | None,
        Sequence[Link],
        Sequence[Finding],
        Sequence[Transfer],
        Mark,
        Findings,
        CaptureHealth,
    ],
    tuple[list[Incident], list[Finding]],
]
"""`diagnose`, or what stands in for it to add the evidence of other captures."""


def _inferred_episodes(pairs: Sequence[LinkPair], now: Mark) -> list[Episode]:
    episodes = [episode for pair in pairs for episode in link_episodes(pair, now)]
    return episodes + MachineJudge(pairs, episodes, now).episodes()


def diagnose(
    session: int | None,
    links: Sequence[Link],
    own_findings: Sequence[Finding],
    transfers: Sequence[Transfer],
    now: Mark,
    symptoms: Findings,
    health: CaptureHealth = _SOUND,
    find_episodes: Callable[[Sequence[LinkPair], Mark], list[Episode]] = _inferred_episodes,
) -> tuple[list[Incident], list[Finding]]:
    """The incidents of one session, and those of its own findings that they prove false.

    Findings about the links go to `symptoms`. Nothing else changes, so it can be run again as a
    live capture goes on.
    """
    pairs = pairs_of(links)
    episodes = find_episodes(pairs, now)
    doubts = Doubts(health, links)
    unsure = dict.fromkeys(filter(doubts.voids_episode, episodes))
    episodes = sure = [episode for episode in episodes if episode not in unsure]
    if len(sure) > _MAX_EPISODES:
        episodes = nsmallest(_MAX_EPISODES, sure, key=lambda e: (e.severity == "note", -e.length))
    name_competing_traffic(episodes, transfers)
    compare_peers(episodes, pairs, sure)
    folded = folding.fold_episodes(episodes)
    explanations = folding.Explanations(folded, doubts.is_mistimed)
    folding.add_consequences(folded, links, explanations)
    raiser = Symptoms(symptoms, session or 0, explanations, episodes, unsure)
    evidence_of = {episode: each for each in folded for episode in each.episodes}
    for episode in episodes:
        if (finding := raiser.of_episode(episode)) and episode in evidence_of:
            evidence_of[episode].findings.append(finding)
    for link in links:
        raiser.of_link(link, now)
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
