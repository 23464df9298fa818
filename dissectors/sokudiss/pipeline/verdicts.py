"""Running the diagnosis: at the end of a capture, and every few seconds while it is live."""

from collections import defaultdict
from collections.abc import Callable, Hashable

from sokudiss.diagnosis.capture_health import CaptureHealth, Doubts
from sokudiss.diagnosis.diagnose import Diagnosis, Observations
from sokudiss.diagnosis.incident import Incident, worst_first
from sokudiss.limits import SECOND
from sokudiss.pipeline.faults import Faults
from sokudiss.sessions.context import Context
from sokudiss.sessions.findings import Finding, Findings
from sokudiss.sessions.link import Link
from sokudiss.sessions.moment import Mark
from sokudiss.sessions.session import number_peers, sessions_in, settle_peers
from sokudiss.sessions.trackers import BoundedDict
from sokudiss.transport.transfers import Transfers

_LIVE_INTERVAL = 2 * SECOND
# The evidence that decides a cause, such as a D-SACK, comes a moment after the trouble.
_SETTLED, _LASTING = 2 * SECOND, 6 * SECOND
# A draft passes over whatever has been quiet for longer, such as a server's former clients.
_RECENT = 120 * SECOND
_MAX_ANNOUNCED = 4096


class Announcer:
    """Tells a live listener of each finding and incident once, and again if it grows worse."""

    def __init__(
        self,
        on_finding: Callable[[Finding], None] | None,
        on_incident: Callable[[Incident], None] | None,
    ) -> None:
        self._on_finding, self._on_incident = on_finding, on_incident
        self._told: BoundedDict[Hashable, None] = BoundedDict(_MAX_ANNOUNCED)

    def finding(self, finding: Finding) -> None:
        key = finding.id, finding.session, finding.key, finding.severity
        if self._on_finding and self._is_new(key):
            self._on_finding(finding)

    def incident(self, incident: Incident) -> None:
        key = incident.causes, incident.session, str(incident.advice), incident.severity
        if self._on_incident and self._is_new(key):
            self._on_incident(incident)

    def _is_new(self, key: Hashable) -> bool:
        is_new, self._told[key] = key not in self._told, None
        return is_new


class Verdicts:
    def __init__(
        self,
        context: Context,
        transfers: Transfers,
        faults: Faults,
        announcer: Announcer,
        diagnosis: Diagnosis,
    ) -> None:
        self._diagnosis = diagnosis
        self._context, self._transfers = context, transfers
        self._faults, self._announcer = faults, announcer
        self._drafted = 0

    def draft(self, now: Mark, health: CaptureHealth) -> None:
        """Announce the incidents that have ended or lasted, without changing any finding."""
        if abs(now.time - self._drafted) < _LIVE_INTERVAL:
            return
        self._drafted = now.time
        for incident in self._diagnose(now, Findings(), health, now.time - _RECENT)[0]:
            age, length = now.time - incident.end, now.time - incident.start
            # Older ones were told while all their evidence was still recent.
            if age < _RECENT // 2 and (age >= _SETTLED or length >= _LASTING):
                for finding in incident.findings:
                    self._announcer.finding(finding)
                self._announcer.incident(incident)

    def conclude(self, now: Mark, health: CaptureHealth) -> list[Incident]:
        """The final diagnosis. Returns the incidents, the worst first."""
        incidents, void = self._diagnose(now, self._context.findings, health)
        for session in sessions_in(self._context):
            doubts = Doubts(health, session.all_links)
            for link in filter(doubts.hides_loss, session.all_links):
                link.measures_loss = False
        for finding in void:
            self._context.findings.withdraw(finding)
        return sorted(incidents, key=worst_first)

    def _diagnose(
        self, now: Mark, symptoms: Findings, health: CaptureHealth, since: int | None = None
    ) -> tuple[list[Incident], list[Finding]]:
        """With `since` it is a draft, which changes no session and passes over what is older."""
        by_session: defaultdict[int | None, list[Finding]] = defaultdict(list)
        for finding in self._context.findings:
            if since is None or finding.end >= since:
                by_session[finding.session].append(finding)
        for finding in by_session[None]:
            for number, peer in enumerate(finding.peers, 1):
                peer.id = peer.id or number
        transfers = self._transfers.of_other_programs()
        incidents, void = self._diagnosis(
            Observations(None, [], by_session[None], transfers, now, health), symptoms
        )
        for session in sessions_in(self._context):
            own, links = by_session[session.number], session.all_links
            named = (peer for finding in own for peer in finding.peers)
            try:
                if since is None:
                    settle_peers(session, named)
                elif (links := [link for link in links if _last_sign(link) >= since]) or own:
                    number_peers(session, named)
                else:
                    continue
                found = self._diagnosis(
                    Observations(session.number, links, own, transfers, now, health), symptoms
                )
                incidents += found[0]
                void += found[1]
            except Exception as error:
                self._faults.record(session.protocol.name, error)
        return incidents, void


def _last_sign(link: Link) -> int:
    """When anything last passed between its two ends."""
    both = filter(None, (link, link.reverse))
    return max(((each.tcp and each.tcp.heard) or each.heard).time for each in both)
