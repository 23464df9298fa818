"""Running the diagnosis on the host's capture, with the other ends' evidence added."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from sokudiss.capture.frame import Source
from sokudiss.comparison.alignment import Alignment
from sokudiss.comparison.both_ends import BothEnds
from sokudiss.comparison.capture_point import CapturePoint
from sokudiss.comparison.one_way import OneWayFlow
from sokudiss.diagnosis.diagnose import Observations, diagnose
from sokudiss.diagnosis.incident import Incident, worst_first
from sokudiss.pipeline.options import Options
from sokudiss.pipeline.pipeline import Pipeline
from sokudiss.pipeline.report import Report
from sokudiss.sessions.findings import Finding, Findings
from sokudiss.sessions.link import Link, LinkRules
from sokudiss.sessions.peers import Peer
from sokudiss.sessions.session import Session
from sokudiss.transport.addresses import Endpoint
from sokudiss.transport.path import Path
from sokudiss.transport.transfers import Transfer

# In a game that is not decoded, any peer may be waiting for any other.
_PACKETS_ONLY = LinkRules("packets", is_lockstep=True)


class Label(NamedTuple):
    """Whose flow a direction is. `protocol` is None unless it is a decoded game's."""

    protocol: str | None
    from_peer: Peer
    to_peer: Peer


class JointDiagnosis:
    def __init__(self, alignment: Alignment, is_same_clock: bool) -> None:
        self.labels: dict[OneWayFlow, Label] = {}
        self._alignment, self._is_same_clock = alignment, is_same_clock
        self._host = alignment.host
        self._peers: dict[int, Peer] = {}
        """By file."""
        self._judged: set[frozenset[int]] = set()
        """Pairs of files between which a decoded game has a link."""

    def run(self, capture: Source, options: Options) -> Report:
        """`capture` is the host's, to be read once more."""
        self._pipeline = Pipeline(capture, options, diagnosis=self._diagnose_session)
        report = self._pipeline.run()
        others = [flow for flow in self._alignment.flows if flow not in self.labels]
        for flow in others:
            self._label(flow, None)
        unjudged = [flow for flow in others if _files(flow) not in self._judged]
        report.incidents.extend(self._diagnose_packets(unjudged))
        report.incidents.sort(key=worst_first)
        return report

    def _diagnose_session(
        self, observed: Observations, symptoms: Findings
    ) -> tuple[list[Incident], list[Finding]]:
        session = next((s for s in self._pipeline.sessions if s.number == observed.session), None)
        ways = self._bind(session) if session else {}
        self._judged.update(map(_files, ways.values()))
        ends = BothEnds(ways, self._host.trace.mark, self._is_same_clock, is_decoded=True)
        links = list(dict.fromkeys([*observed.links, *ways]))
        transfers = [*observed.transfers, *self._far_transfers(list(ways.values()))]
        return diagnose(
            observed._replace(links=links, transfers=transfers), symptoms, ends.episodes
        )

    def _diagnose_packets(self, flows: Sequence[OneWayFlow]) -> list[Incident]:
        """The game is taken to be the busiest flow between two machines that is no download."""
        chosen: dict[frozenset[int], OneWayFlow] = {}
        for flow in sorted(flows, key=_is_bulk):
            chosen.setdefault(_files(flow), flow)
        ways = {link: way for flow in chosen.values() for link, way in self._new_links(flow)}
        trace, game = self._host.trace, list(ways.values())
        transfers = [*self._transfers(self._host, game), *self._far_transfers(game)]
        ends = BothEnds(ways, trace.mark, self._is_same_clock, is_decoded=False)
        observed = Observations(None, list(ways), [], transfers, trace.mark(trace.last_time))
        return diagnose(observed, Findings(), ends.episodes)[0]

    def _bind(self, session: Session) -> dict[Link, OneWayFlow]:
        """Label the session's flows, and return the measurement of each link that has one."""
        paths = (way for path in session.paths.values() for way in (path, path.reverse))
        keys = {(path.transport, path.key) for path in paths}
        direct = {
            (link.from_peer.endpoint, link.to_peer.endpoint): link
            for link in session.all_links
            if link.reverse and not link.is_relayed
        }
        ways: dict[Link, OneWayFlow] = {}
        for flow in self._alignment.flows:
            path = self._at_host(flow)
            if not path or (path.transport, path.key) not in keys:
                continue
            link = direct.get((path.source, path.destination))
            if link and link.reverse and link not in ways:
                ways |= {link: flow, link.reverse: flow.reverse}
                self._peers[flow.sender.file] = link.from_peer
                self._peers[flow.receiver.file] = link.to_peer
            self._label(flow, session.protocol.name, link)
        sockets = {(way.sender.file, way.paths[0].source) for way in ways.values()}
        for flow in self._alignment.flows:
            ends = {(way.sender.file, way.paths[0].source) for way in (flow, flow.reverse)}
            # Clients that also talk to each other do so from the game's own sockets.
            if flow not in self.labels and ends <= sockets:
                self._label(flow, session.protocol.name)
                ways.update(self._new_links(flow))
        return ways

    def _at_host(self, flow: OneWayFlow) -> Path | None:
        ends = zip((flow.sender, flow.receiver), flow.paths, strict=True)
        return next((path for end, path in ends if end is self._host), None)

    def _label(self, flow: OneWayFlow, protocol: str | None, link: Link | None = None) -> None:
        path = self._at_host(flow) or flow.paths[0]
        sender = link.from_peer if link else self._peer(flow.sender, path.source)
        receiver = link.to_peer if link else self._peer(flow.receiver, path.destination)
        self.labels[flow] = Label(protocol, sender, receiver)
        self.labels[flow.reverse] = Label(protocol, receiver, sender)

    def _peer(self, end: CapturePoint, endpoint: Endpoint) -> Peer:
        """The one on that file's machine."""
        if end.file not in self._peers:
            peer = Peer("peer", endpoint)
            named = (peer for each in self._pipeline.sessions for peer in each.participants)
            peer.id = 1 + max((each.id for each in (*named, *self._peers.values())), default=0)
            self._peers[end.file] = peer
        return self._peers[end.file]

    def _new_links(self, flow: OneWayFlow) -> list[tuple[Link, OneWayFlow]]:
        _, sender, receiver = self.labels[flow]
        there = Link(sender, receiver, rules=_PACKETS_ONLY)
        there.join(back := Link(receiver, sender, rules=_PACKETS_ONLY))
        links = [(there, flow), (back, flow.reverse)]
        for link, way in links:
            link.first_heard, link.heard = map(
                self._host.trace.mark, (way.first_time, way.last_time)
            )
        return links

    def _far_transfers(self, game: Sequence[OneWayFlow]) -> list[Transfer]:
        ends = {way.sender.file: way.sender for way in game if way.sender is not self._host}
        return [transfer for end in ends.values() for transfer in self._transfers(end, game)]

    def _transfers(self, end: CapturePoint, game: Sequence[OneWayFlow]) -> list[Transfer]:
        """Other programs' transfers on that machine, with the host's times and addresses."""
        own = [way.paths[0] for way in game if way.sender is end]
        left_out = {path.flow for path in own} | {
            way.paths[0].flow
            for flow in self._alignment.flows
            for way in (flow, flow.reverse)
            # The host's capture has these too.
            if way.sender is end and way.receiver is self._host
        }
        public = self._peers[end.file].endpoint if own else None
        if not public:
            return []

        def outside(endpoint: Endpoint) -> Endpoint:
            is_own = endpoint.address == own[0].source.address
            return endpoint._replace(address=public.address) if is_own else endpoint

        return [
            replace(
                each,
                path=Path(path.transport, outside(path.source), outside(path.destination), 0),
                start=end.time(each.start),
                end=end.time(each.end),
            )
            for each in end.trace.transfers
            if (path := each.path).flow not in left_out
        ]


def _files(flow: OneWayFlow) -> frozenset[int]:
    return frozenset((flow.sender.file, flow.receiver.file))


def _is_bulk(flow: OneWayFlow) -> bool:
    """Most of one direction's packets are full."""
    for way in (flow, flow.reverse):
        size = sum(each.size for each in way.sender.trace.transfers if each.path is way.paths[0])
        if size > 1000 * way.sent:
            return True
    return False
