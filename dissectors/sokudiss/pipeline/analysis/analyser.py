"""A capture's sessions and verdicts: the decoded games' or, with none, the steady flows'."""

from collections.abc import Callable
from functools import partial

from sokudiss.capture.adapters import is_on_wifi
from sokudiss.capture.frame import Source
from sokudiss.diagnosis.doubts import CaptureHealth
from sokudiss.diagnosis.incident import Incident
from sokudiss.diagnosis.register import Register
from sokudiss.dissection.message import Message
from sokudiss.health.clock import ClockMonitor
from sokudiss.health.duplicates.filter import DuplicateFilter
from sokudiss.pipeline.analysis import excerpts, health
from sokudiss.pipeline.analysis.overview import Overview, overview_of
from sokudiss.pipeline.analysis.runner import AnalysisRunner
from sokudiss.pipeline.analysis.verdicts import AddEvidence, Announcer, Verdicts
from sokudiss.pipeline.capture_stats import CaptureStats
from sokudiss.pipeline.faults import Faults
from sokudiss.pipeline.players import worst_felt_first
from sokudiss.pipeline.routing.failed_connections import FailedConnections
from sokudiss.pipeline.routing.steady_flows import SteadyFlows
from sokudiss.sessions.context import Context
from sokudiss.sessions.exports import Exports
from sokudiss.sessions.findings import Finding, Findings
from sokudiss.sessions.moment import Mark
from sokudiss.sessions.session import Session, sessions_in
from sokudiss.transport.packets.network import NetworkDecoder


class Analyser:
    def __init__(
        self,
        source: Source,
        network: NetworkDecoder,
        clock: ClockMonitor,
        faults: Faults,
        failures: FailedConnections,
        read_added: Callable[[Message], Message] | None,
        *,
        charts: bool,
        exports: Exports | None,
        on_finding: Callable[[Finding], None] | None,
        on_incident: Callable[[Incident], None] | None,
        add_evidence: AddEvidence | None,
    ) -> None:
        """Judge the messages that `runner` is given, and the flows that `steady` is."""
        self._source, self._clock, self._faults = source, clock, faults
        announcer = Announcer(on_finding)
        self._games = games = Context(Findings(announcer.finding), exports, charts)
        self.runner = AnalysisRunner(games, faults, failures, network, read_added)
        undecoded = Context(Findings(announcer.finding), None, charts)
        self.steady = SteadyFlows(undecoded, network.transfers, lambda: bool(games.sessions))
        verdicts = partial(
            Verdicts,
            network=network,
            is_on_wifi=lambda: is_on_wifi(source.adapters, network.has_seen_wifi),
            faults=faults,
            health=self._health,
            announcer=announcer,
            on_incident=on_incident,
            add_evidence=add_evidence,
            # One for both, so that no id is told twice.
            register=Register(),
        )
        self._of_games = verdicts(games, witnesses=lambda: self.steady.links)
        self._of_undecoded = verdicts(undecoded)
        self.incidents: list[Incident] = []
        self.overviews: dict[int, Overview] = {}
        """By session. They and the incidents are there once it has concluded."""

    @property
    def verdicts(self) -> Verdicts:
        """Those on the decoded games or, while there is none, on the undecoded flows."""
        if self._games.sessions or not self.steady.context.sessions:
            return self._of_games
        is_join = any(f.kind.causes and f.severity != "note" for f in self._games.findings)
        return self._of_games if is_join else self._of_undecoded

    @property
    def sessions(self) -> list[Session]:
        return sessions_in(self.verdicts.context)

    @property
    def findings(self) -> list[Finding]:
        own = self.verdicts.context
        return [*(() if own is self._games else own.findings), *self._games.findings]

    def begin_lead_in(self) -> None:
        """Put the sessions that follow aside, as they are from before the span."""
        self.runner.start_over(Context(Findings(), None, charts=False))

    def end_lead_in(self) -> None:
        """Keep only the names of its peers, and analyse the rest as a capture of its own."""
        self._of_undecoded.departed.clear()
        self._source.excerpt.add_names(excerpts.names_in(self.runner.context))
        self.runner.start_over(self._games)

    def tick(self, now: int, frame: int, is_drafting: bool) -> None:
        self.runner.tick(now)
        if self.runner.context is not self._games:
            return  # A lead-in gets no verdicts.
        if names := self._source.excerpt.names:
            excerpts.name_peers(self._games, names)
        # The named tuple's own constructor takes twice as long.
        self.verdicts.tick(tuple.__new__(Mark, (frame, now)), is_drafting)
        if self._games.sessions:
            # Beside a game, no review of the undecoded flows would ever let go of these.
            self._of_undecoded.departed.clear()

    def conclude(self, end: Mark, stats: CaptureStats, duplicates: DuplicateFilter) -> None:
        """Finish the sessions, judge them, and report the capture's own faults."""
        clock, excerpt, findings = self._clock, self._source.excerpt, self._games.findings
        self.runner.finish(end.time, not clock.is_coarse)
        links = [link for session in self.sessions for link in session.all_links]
        for link in self.steady.links:
            link.finish()
        excerpts.name_peers(self._games, excerpt.names)
        if excerpt.is_selection:
            excerpts.disregard_gaps(self._games)
            links = []
        for link in links if clock.is_coarse else ():
            link.forget_timing()
        if clock.is_coarse or health.has_jumped(clock):
            stats.forget_timing()
        self.incidents = worst_felt_first(self.verdicts.conclude(end), self.sessions)
        if self.sessions:
            health.report_clock(findings, clock, end)
            health.report_drops(findings, self._source.declared_drops, links, end)
            health.report_missing_directions(findings, links)
            health.report_duplicates(findings, duplicates)
        if not self._games.sessions:
            health.report_snap_length(findings, stats)
        if stats.last_time is not None:
            stats.last_time += clock.offset
        for session in self.sessions:
            overview = overview_of(session, partial(self._faults.record, session.protocol.name))
            self.overviews[session.number] = self.runner.unknown.add_to(overview, session)

    def _health(self) -> CaptureHealth:
        source, cut = self._source, self.runner.cut_datagrams
        known = health.health_of(self._clock, source.declared_drops, cut)
        return known._replace(is_selection=source.excerpt.is_selection)
