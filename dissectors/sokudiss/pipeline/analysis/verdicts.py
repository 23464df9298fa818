"""Running the diagnosis as time moves on: each minute, at the end, and often while live.

A review settles what is at least a minute old, with a minute of evidence on either side of it.
A draft adds the rest to a copy of the open cases, so it changes no result.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import cast

from sokudiss.diagnosis.blind_spots import blind_spots
from sokudiss.diagnosis.case import Case
from sokudiss.diagnosis.casebook import MAX_INCIDENTS, Casebook
from sokudiss.diagnosis.diagnose import Diagnosis, Observations, diagnose
from sokudiss.diagnosis.doubts import CaptureHealth, Doubts
from sokudiss.diagnosis.folding import fold_findings
from sokudiss.diagnosis.incident import Incident, Sentence, worst_first
from sokudiss.diagnosis.register import Register
from sokudiss.diagnosis.symptoms import report_uncaptured
from sokudiss.limits import limit
from sokudiss.pipeline.faults import Faults
from sokudiss.sessions.context import Context
from sokudiss.sessions.evidence import Pair
from sokudiss.sessions.findings import Finding, Findings
from sokudiss.sessions.link import Link, Vantage
from sokudiss.sessions.measure.link_evidence import pair_evidence
from sokudiss.sessions.measure.moves import may_have_moved, note_moves
from sokudiss.sessions.measure.pairs import LinkPair, pairs_of
from sokudiss.sessions.moment import ALL_TIME, KEPT, Mark
from sokudiss.sessions.peers import Peer
from sokudiss.sessions.routes import probed_routes, routers_passed
from sokudiss.sessions.session import Session, number_peers, sessions_in, settle_peers
from sokudiss.sessions.trackers import BoundedDict
from sokudiss.tolerances import FOR_GOOD, LASTING, QUIET_SPELL
from sokudiss.transport.packets.network import NetworkDecoder

_LONGEST_SUSPENSE = limit(
    KEPT // 2, "ns", "Sessions", "Wait for a dead link to come back", "it counts as down"
)
_MAX_ANNOUNCED = 4096

AddEvidence = Callable[[Session, Observations, range], Observations]
"""Adds what another source knows of a session in that window of time."""


class Announcer:
    """Tells a live listener of each finding once, and again if it grows worse."""

    def __init__(self, on_finding: Callable[[Finding], None] | None) -> None:
        self._on_finding = on_finding
        self._told: BoundedDict[Hashable, None] = BoundedDict(_MAX_ANNOUNCED)

    def finding(self, finding: Finding) -> None:
        key = finding.id, finding.session, finding.key, finding.severity, finding.spell
        if self._on_finding and key not in self._told:
            self._told[key] = None
            self._on_finding(finding)


class Verdicts:
    def __init__(
        self,
        context: Context,
        network: NetworkDecoder,
        faults: Faults,
        health: Callable[[], CaptureHealth],
        is_on_wifi: Callable[[], bool | None],
        announcer: Announcer,
        on_incident: Callable[[Incident], None] | None,
        add_evidence: AddEvidence | None = None,
        witnesses: Callable[[], Sequence[Link]] = tuple,
        register: Register | None = None,
    ) -> None:
        """Judge the context's sessions. `witnesses` gives the links of other programs."""
        context.on_retire, self._witnesses = self.retire, witnesses
        self.context, self._network, self._faults = context, network, faults
        self._health, self._is_on_wifi, self._add_evidence = health, is_on_wifi, add_evidence
        self._announcer, self._on_incident = announcer, on_incident
        self._casebook, self._register = Casebook(), register or Register()
        self._recent = Casebook()
        """The cases that a draft can add to, so that it need not look through weeks of them."""
        self._settled = ALL_TIME.start
        """The time up to which the cases have all the episodes."""
        self.departed: dict[int, list[Pair]] = defaultdict(list)
        """By session, the unsettled evidence of links that are gone."""
        self._ended: dict[tuple[tuple[object, ...], ...], Pair] = {}
        """Evidence that drafts share. Whatever settles a case makes its own."""
        self._bygone: set[Link] = set()
        """Closed TCP links from before the evidence that is needed, which drafts pass over."""
        self._now = self._reviewed = self._drafted = Mark(0, 0)
        self.current: list[Incident] = []
        """The incidents of the latest draft."""
        self._drops: deque[tuple[int, int]] = deque(maxlen=KEPT // QUIET_SPELL)
        """Live, the time of each recent review and the drops that were declared by then."""
        self._has_voided = False
        """Whether the capture's own faults have voided what would be a verdict."""
        self.blind_spots: dict[str, Sentence] = {}
        """What the capture cannot see, once it is concluded."""

    @property
    def warnings(self) -> list[str]:
        count = self._casebook.dropped
        text = (
            f"there were over {MAX_INCIDENTS:,} incidents, so the slightest {count:,} are left out"
        )
        return [text] if count else []

    def tick(self, now: Mark, is_live: bool) -> None:
        """Settle what is due. If `is_live`, also announce what has opened, changed or closed."""
        self._now = now
        if not self._reviewed.frame:
            self._reviewed = now
        # A review looks at every session, so a jumping clock must not set one off for each packet.
        is_due = now.time - self._reviewed.time >= QUIET_SPELL
        if is_due and now.frame - self._reviewed.frame >= len(self.context.sessions) // 16:
            self._reviewed = now
            self._review()
            if is_live:
                self._drops.append((now.time, self._health().declared_drops))
        if is_live and abs(now.time - self._drafted.time) >= LASTING:
            self._drafted = now
            self._draft()

    def retire(self, session: Session, links: Sequence[Link]) -> None:
        """Keep what is still needed of links that are about to be dropped."""
        self._ended = {key: each for key, each in self._ended.items() if key[0][0] not in links}
        pairs = self._evidence(links)
        if pairs and diagnose(Observations(session.number, pairs)).episodes:
            self.departed[session.number] += pairs

    def conclude(self, now: Mark) -> list[Incident]:
        """The final diagnosis. Returns the incidents, the worst first."""
        self._now, findings, casebook = now, self.context.findings, self._casebook
        self._ended.clear()
        # A file may declare its drops only at its end.
        health = self._health()
        doubts = Doubts(
            health._replace(earlier_drops=health.declared_drops) if self._drops else health
        )
        void = [each for each in casebook.cases if all(map(doubts.voids_episode, each.episodes))]
        kept = [each for each in casebook.cases if each not in void]
        for finding in {f for c in void for f in c.findings} - {
            f for c in kept for f in c.findings
        }:
            findings.withdraw(finding)
        self._casebook = casebook = Casebook(kept, casebook.dropped)
        own = self._findings_since(ALL_TIME.start)
        for session in sessions_in(self.context):
            settle_peers(session, _named(own[session.number], casebook.cases, session.number))
        diagnoses = list(self._diagnoses(is_final=True))
        for diagnosis in diagnoses:
            casebook.add(diagnosis, range(self._settled, ALL_TIME.stop), findings)
            self._note_uncaptured(diagnosis)
        doubted, false = self._fold_findings(casebook.cases, own, diagnoses)
        for finding in (*doubted, *false):
            findings.withdraw(finding)
        self._note_artefacts(diagnoses)
        severities = {each.severity for each in void} | {each.severity for each in doubted}
        self._has_voided |= bool(severities - {"note"})
        pairs = [pair for diagnosis in diagnoses for pair in diagnosis.observed.pairs]
        is_timed = self._health().is_timed
        self.blind_spots = blind_spots(pairs, is_timed, self._has_voided)
        casebook.trim()
        return sorted(self._register.identify(map(_worded, casebook.cases)), key=worst_first)

    def _review(self) -> None:
        self._ended.clear()
        diagnoses = list(self._diagnoses())
        # Whether a dead link was only out for a while shows when it comes back.
        undecided = (
            episode.start.time
            for diagnosis in diagnoses
            for episode in diagnosis.episodes
            if episode.is_felt and not episode.is_over and not episode.link.ending
        )
        now = self._now.time
        until = max(min([now - QUIET_SPELL, *undecided]), now - _LONGEST_SUSPENSE, self._settled)
        for diagnosis in diagnoses:
            self._casebook.add(diagnosis, range(self._settled, until), self.context.findings)
        self._note_artefacts(diagnoses)
        self._casebook.trim()
        self._settled, self._recent = until, self._casebook.recent(until)
        closed = (k for s in sessions_in(self.context) for k in s.all_links if k.tcp and k.ending)
        self._bygone = {
            link
            for pair in pairs_of(closed)
            if all(each.last_packet.time < self._since for each in pair.links)
            for link in pair.links
        }
        self._ended.clear()
        for number, pairs in list(self.departed.items()):
            pairs[:] = [p for p in pairs if max(k.last_heard.time for k in p.links) >= self._since]
            if not pairs:
                del self.departed[number]

    def _draft(self) -> None:
        now, own = self._now.time, self._findings_since(self._since)
        casebook = self._recent.recent(self._settled)
        diagnoses = list(self._diagnoses(is_draft=True))
        symptoms = Findings()
        for diagnosis in diagnoses:
            casebook.add(diagnosis, range(self._settled, ALL_TIME.stop), symptoms)
        self._fold_findings(casebook.cases, own, diagnoses)
        # The evidence that decides a cause, such as a D-SACK, comes a moment after the trouble.
        ripe = [
            c for c in casebook.cases if now - c.end >= LASTING or now - c.start >= 2 * FOR_GOOD
        ]
        self.current = list(map(_worded, ripe))
        for incident in self._register.news(self.current, now):
            if session := self.context.sessions.get(incident.session or 0):
                number_peers(cast("Session", session), incident.suspects)
            for finding in incident.findings:
                self._announcer.finding(finding)
            if self._on_incident:
                self._on_incident(incident)

    @property
    def _since(self) -> int:
        """The start of the evidence that is still needed."""
        return self._settled - QUIET_SPELL

    def _evidence(self, links: Sequence[Link], is_final: bool = False) -> list[Pair]:
        """The evidence of the links that have been in use lately or, at the end, of all."""
        pairs, since = [], self._since
        for pair in () if self._health().is_selection else pairs_of(links):
            if is_final or any(link.last_packet.time >= since for link in pair.links):
                pairs.append(self._pair_evidence(pair))
        return pairs

    def _pair_evidence(self, pair: LinkPair) -> Pair:
        """The pair's evidence. That of an ended one is reused until either of its links changes."""
        key = tuple((k, k.ending, k.last_packet, k.move or k.apparent_move) for k in pair.links)
        if known := self._ended.get(key):
            return known
        for link in pair.links:
            link.catch_up()
        evidence = pair_evidence(pair, self._since, self._now)
        is_quiet = all(self._now.time - link.last_packet.time > FOR_GOOD for link in pair.links)
        if is_quiet and all(link.ending for link in pair.links):
            self._ended[key] = evidence
        return evidence

    def _diagnoses(self, is_final: bool = False, is_draft: bool = False) -> Iterator[Diagnosis]:
        earlier = max((count for time, count in self._drops if time <= self._since), default=0)
        transfers = list(self._network.transfers.large)
        health = self._health()._replace(earlier_drops=earlier)
        routes = self._network.probes.routes(self._since, self._now.time)
        witnesses = self._evidence(self._witnesses())
        congested, departed = self._recent.congested(self._settled), dict(self.departed)
        for session in sessions_in(self.context):
            try:
                links = session.all_links
                if is_draft:
                    links = [link for link in links if link not in self._bygone]
                if not is_draft or any(may_have_moved(link, self._now.time) for link in links):
                    note_moves(session.all_links, session.paths.values(), self._settled)
                pairs = self._evidence(links, is_final)
                pairs += departed.pop(session.number, ())
                probed = probed_routes(routes, routers_passed(session.all_links if routes else ()))
                observed = Observations(session.number, pairs, transfers, health, witnesses, probed)
                self._note_adapter(session, {route.source for route in routes})
                if pairs and self._add_evidence:
                    until = ALL_TIME.stop if is_final else self._now.time
                    observed = self._add_evidence(session, observed, range(self._since, until))
                if pairs:
                    yield diagnose(observed, congested)
            except Exception as error:
                self._faults.record(session.protocol.name, error)
        for number, pairs in departed.items():
            probed = probed_routes(routes, {})
            yield diagnose(
                Observations(number, pairs, transfers, health, witnesses, probed), congested
            )

    def _note_adapter(self, session: Session, probers: set[str]) -> None:
        """Tell the peer on the capturing machine whether it is on Wi-Fi."""
        is_on_wifi = self._is_on_wifi()
        for link in session.all_links if is_on_wifi is not None else ():
            end = link.from_peer.endpoint
            if link.vantage is Vantage.SENDER or (end and end.address in probers):
                link.from_peer.is_on_wifi = is_on_wifi

    def _findings_since(self, time: int) -> dict[int | None, list[Finding]]:
        """The findings that the games themselves raised, by session."""
        by_session = defaultdict(list)
        for finding in self.context.findings.since(time):
            by_session[finding.session].append(finding)
        return by_session

    def _fold_findings(
        self,
        cases: list[Case],
        own: dict[int | None, list[Finding]],
        diagnoses: Sequence[Diagnosis],
    ) -> tuple[list[Finding], list[Finding]]:
        """Add the games' findings to the cases. Return those in doubt, and those proved false."""
        doubts_of = {each.observed.session: each.doubts for each in diagnoses}
        cases_of, doubted, false = defaultdict(list), list[Finding](), list[Finding]()
        for case in cases:
            cases_of[case.session].append(case)
        for session, findings in own.items():
            doubts, known = doubts_of.get(session) or Doubts(self._health()), len(cases_of[session])
            doubted += filter(doubts.voids_finding, findings)
            sure = (each for each in findings if not doubts.voids_finding(each))
            false += fold_findings(session, cases_of[session], sure)
            cases += cases_of[session][known:]
        for case in cases:
            for number, peer in enumerate(case.suspects, 1):
                peer.id = peer.id or number
        return doubted, false

    def _note_artefacts(self, diagnoses: Sequence[Diagnosis]) -> None:
        self._has_voided |= any(each.is_felt for d in diagnoses for each in d.artefacts)

    def _note_uncaptured(self, diagnosis: Diagnosis) -> None:
        """Report what a capture missed, and withhold the loss figures that it could explain."""
        session = diagnosis.observed.session
        for link in (link for pair in diagnosis.observed.pairs for link in pair.links):
            report_uncaptured(self.context.findings, session, link)
        known = cast("Session | None", self.context.sessions.get(session or 0))
        for each in known.all_links if known else ():
            presumed = each.deliveries.presumed_lost
            if 0 < presumed <= diagnosis.doubts.missed and 2 * presumed > each.lost:
                each.measures_loss = False


def _worded(case: Case) -> Incident:
    from sokudiss.diagnosis.wording import incident_of

    return incident_of(case)


def _named(findings: Sequence[Finding], cases: Sequence[Case], session: int) -> Iterator[Peer]:
    """The peers that a session's findings and cases name, some of whom may have been dropped."""
    yield from (peer for finding in findings for peer in finding.peers)
    yield from (peer for case in cases if case.session == session for peer in case.suspects)
