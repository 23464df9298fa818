"""Sorting flows into sessions: those that share a socket belong to one game."""

from sokudiss.dissection.message import Message
from sokudiss.dissection.protocol import Protocol
from sokudiss.protocols.soku.flow import FlowObserver
from sokudiss.protocols.soku.joining.joins import JoinTracker
from sokudiss.protocols.soku.layers.tunnels import AUTOPUNCH_PORT
from sokudiss.protocols.soku.session import SokuSession
from sokudiss.sessions.analysis import Analysis
from sokudiss.sessions.context import Context
from sokudiss.transport.addresses import Endpoint


class SokuAnalysis(Analysis):
    def __init__(self, protocol: Protocol, context: Context) -> None:
        super().__init__(protocol, context)
        self._joins = JoinTracker(context)
        self._flows: dict[Endpoint, FlowObserver] = {}

    def observer(self, first: Message) -> FlowObserver:
        path = first.path
        ends = [end for end in (path.source, path.destination) if end.port != AUTOPUNCH_PORT]
        known = {self._flows[end].session for end in ends if end in self._flows}
        session, *others = sorted(known, key=lambda session: session.number) or [
            SokuSession(self.protocol, self.context, first, self._joins.is_keepalive)
        ]
        for other in others:
            session.absorb(other)
        flow = FlowObserver(session, self._joins, first)
        session.include(path)
        session.flows.append(flow)
        self._flows |= dict.fromkeys(ends, flow)
        return flow

    def finish(self) -> None:
        self._joins.finish()
