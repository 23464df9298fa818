"""Running the diagnosis on the host's capture, with the other ends' evidence added."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from sokudiss.capture.frame import Source
from sokudiss.comparison.alignment import Alignment
from sokudiss.comparison.both_ends import BothEnds
from sokudiss.comparison.capture_point import CapturePoint
from sokudiss.comparison.one_way import OneWayFlow
from sokudiss.diagnosis.casebook import Casebook
from sokudiss.diagnosis.diagnose import Observations, diagnose
from sokudiss.diagnosis.incident import Incident
from sokudiss.diagnosis.wording import incident_of
from sokudiss.limits import MILLISECOND
from sokudiss.pipeline.options import Options
from sokudiss.pipeline.pipeline import Pipeline
from sokudiss.pipeline.report import Report
from sokudiss.sessions import undecoded
from sokudiss.sessions.evidence import Evidence, Pair
from sokudiss.sessions.findings import Findings
from sokudiss.sessions.moment import ALL_TIME
from sokudiss.sessions.peers import Peer
from sokudiss.sessions.routes import ProbedRoute
from sokudiss.sessions.session import Session
from sokudiss.transport.addresses import Endpoint
from sokudiss.transport.path import Path
from sokudiss.transport.transfers import BULK_PACKET, Transfer

# In a game that is not decoded, any peer may be waiting for any other.
_PACKETS_ONLY = undecoded.RULES._replace(notable_stall=900 * MILLISECOND, is_lockstep=True)


class Label(NamedTuple):
    """Whose flow a direction is. `protocol` is None unless it is a decoded game's."""

    protocol: str | None
    from_peer: Peer
    to_peer: Peer


class JointDiagnosis:
    def __init__(self, alignment: Alignment, is_same_clock: bool) -> None:
        self.labels: dict[OneWayFlow, Label] = {}
        self._alignment, self._host = alignment, alignment.host
        self._peers: dict[int, Peer] = {}
        """By file."""
        self._judged: set[frozenset[int]] = set()
        """Pairs of files between which a decoded game has a link."""
        self._both_ends = cache(lambda flow: BothEnds(flow, self._host.trace, is_same_clock))
        self._routes = {end.file: end.routes() for end in alignment.ends}

    def run(self, capture: Source, options: Options) -> Report:
        """The report of the host's capture, which is read once more, with the others' evidence."""
        self._pipeline = Pipeline(capture, options, add_evidence=self._add_evidence)
        report = self._pipeline.run()
        for session in report.sessions:
            self._label_flows(session)
        others = [flow for flow in self._alignment.flows if flow not in self.labels]
        for flow in others:
            self._label(flow, None)
        unjudged = [flow for flow in others if _files(flow) not in self._judged]
        report.incidents.extend(self._diagnose_packets(unjudged))
        return report

    def _add_evidence(
        self, session: Session, observed: Observations, window: range
    ) -> Observations:
        pairs = list(observed.pairs)
        places = {
            (link.sender.endpoint, link.receiver.endpoint): (place, link)
            for place, pair in enumerate(pairs)
            for link in (pair.links if len(pair.links) == 2 else ())
        }
        measured: list[OneWayFlow] = []
        for flow, path in self._label_flows(session):
            if found := places.pop((path.source, path.destination), None):
                place, link = found
                both = (
                    (flow, flow.reverse) if link is pairs[place].links[0] else (flow.reverse, flow)
                )
                seen = zip(map(self._both_ends, both), pairs[place].links, strict=True)
                pairs[place] = Pair(*(ends.added_to(each, window) for ends, each in seen))
                measured += both
        sockets = {(flow.sender.file, flow.paths[0].source) for flow in measured}
        for flow in self._alignment.flows:
            ends = {(each.sender.file, each.paths[0].source) for each in (flow, flow.reverse)}
            # Clients that also talk to each other do so from the game's own sockets.
            if not self._at_host(flow) and ends <= sockets:
                self._label(flow, _decoded_as(session))
                pair = self._packets_only(flow, window)
                # Each one's link to the host shows its silences, and the game tells why.
                pairs.append(Pair(*(replace(each, silences=()) for each in pair.links)))
                measured += flow, flow.reverse
        self._judged.update(map(_files, measured))
        transfers = [*observed.transfers, *self._far_transfers(measured)]
        far = (each for each in measured if each.sender is not self._host)
        routes = [*observed.routes, *self._probed(far, window)]
        return observed._replace(pairs=pairs, transfers=transfers, routes=routes)

    def _diagnose_packets(self, flows: Sequence[OneWayFlow]) -> list[Incident]:
        """The incidents of the busiest flow between each two machines that is no download."""
        chosen: dict[frozenset[int], OneWayFlow] = {}
        for flow in sorted(flows, key=_is_bulk):
            chosen.setdefault(_files(flow), flow)
        pairs = [self._packets_only(flow, ALL_TIME) for flow in chosen.values()]
        game = [each for flow in chosen.values() for each in (flow, flow.reverse)]
        transfers = [*self._transfers(self._host, game), *self._far_transfers(game)]
        observed = Observations(None, pairs, transfers, routes=self._probed(game, ALL_TIME))
        casebook = Casebook()
        casebook.add(diagnose(observed), ALL_TIME, Findings())
        return [incident_of(case) for case in casebook.cases]

    def _packets_only(self, flow: OneWayFlow, window: range) -> Pair:
        is_stream = flow.paths[0].transport == "tcp"
        blanks = {
            each: Evidence(*self.labels[each][1:], _PACKETS_ONLY, is_stream)
            for each in (flow, flow.reverse)
        }
        return Pair(*(self._both_ends(each).of_packets(blanks[each], window) for each in blanks))

    def _label_flows(self, session: Session) -> list[tuple[OneWayFlow, Path]]:
        """Label the session's flows, and return each with its path in the host's capture."""
        paths = (each for path in session.paths.values() for each in (path, path.reverse))
        keys = {(path.transport, path.key) for path in paths}
        peers = {
            (link.from_peer.endpoint, link.to_peer.endpoint): (link.from_peer, link.to_peer)
            for link in session.all_links
            if link.reverse
        }
        own = []
        for flow in self._alignment.flows:
            if (path := self._at_host(flow)) and (path.transport, path.key) in keys:
                if ends := peers.get((path.source, path.destination)):
                    self._peers[flow.sender.file], self._peers[flow.receiver.file] = ends
                self._label(flow, _decoded_as(session))
                own.append((flow, path))
        return own

    def _at_host(self, flow: OneWayFlow) -> Path | None:
        ends = zip((flow.sender, flow.receiver), flow.paths, strict=True)
        return next((path for end, path in ends if end is self._host), None)

    def _label(self, flow: OneWayFlow, protocol: str | None) -> None:
        path = self._at_host(flow) or flow.paths[0]
        sender = self._peer(flow.sender, path.source)
        receiver = self._peer(flow.receiver, path.destination)
        sender.is_on_wifi = flow.sender.trace.is_on_wifi
        receiver.is_on_wifi = flow.receiver.trace.is_on_wifi
        self.labels[flow] = Label(protocol, sender, receiver)
        self.labels[flow.reverse] = Label(protocol, receiver, sender)

    def _peer(self, end: CapturePoint, endpoint: Endpoint) -> Peer:
        """The peer on that file's machine."""
        if end.file not in self._peers:
            peer = Peer("peer", endpoint)
            named = (peer for each in self._pipeline.sessions for peer in each.participants)
            peer.id = 1 + max((each.id for each in (*named, *self._peers.values())), default=0)
            self._peers[end.file] = peer
        return self._peers[end.file]

    def _probed(self, game: Iterable[OneWayFlow], window: range) -> list[ProbedRoute]:
        """The routes that those flows' senders probed, by the addresses of the session's peers."""
        found: dict[tuple[int, str], ProbedRoute] = {}
        for flow in game:
            path, (_, sender, receiver) = flow.paths[0], self.labels[flow]
            heard = flow.sender.trace.packet_logs.get(path.reverse)
            routers = heard.marks.hops if heard and heard.marks else None
            if not (sender.endpoint and receiver.endpoint):
                continue
            routes = self._routes[flow.sender.file]
            for route in (each for each in routes if each.source == path.source.address):
                key, prober = (flow.sender.file, route.target), sender.endpoint.address
                route = route.with_samples(lambda each: each.between(window.start, window.stop))
                if route.target == path.destination.address:
                    found[key] = ProbedRoute(route, prober, receiver.endpoint.address, routers)
                else:
                    found.setdefault(key, ProbedRoute(route, prober, None))
        return list(found.values())

    def _far_transfers(self, game: Sequence[OneWayFlow]) -> list[Transfer]:
        ends = {
            one_way.sender.file: one_way.sender
            for one_way in game
            if one_way.sender is not self._host
        }
        return [transfer for end in ends.values() for transfer in self._transfers(end, game)]

    def _transfers(self, end: CapturePoint, game: Sequence[OneWayFlow]) -> list[Transfer]:
        """Other programs' transfers on that machine, with the host's times and addresses."""
        own = [one_way.paths[0] for one_way in game if one_way.sender is end]
        left_out = {path.flow for path in own} | {
            one_way.paths[0].flow
            for flow in self._alignment.flows
            for one_way in (flow, flow.reverse)
            # The host's capture has these too.
            if one_way.sender is end and one_way.receiver is self._host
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


def _decoded_as(session: Session) -> str | None:
    return None if isinstance(session.protocol, undecoded.UndecodedGame) else session.protocol.name


def _files(flow: OneWayFlow) -> frozenset[int]:
    return frozenset((flow.sender.file, flow.receiver.file))


def _is_bulk(flow: OneWayFlow) -> bool:
    """Whether most of one direction's packets are full."""
    for one_way in (flow, flow.reverse):
        size = sum(
            each.size for each in one_way.sender.trace.transfers if each.path is one_way.paths[0]
        )
        if size > BULK_PACKET * one_way.sent:
            return True
    return False
