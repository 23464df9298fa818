"""Sorting flows into sessions: those that share a socket belong to one game."""

from sokudiss.dissection.game import Game
from sokudiss.dissection.message import Message
from sokudiss.protocols.soku.flow import FlowObserver
from sokudiss.protocols.soku.joining.joins import JoinTracker
from sokudiss.protocols.soku.layers.tunnels import AUTOPUNCH_PORT
from sokudiss.protocols.soku.peers import PeerTable
from sokudiss.protocols.soku.scope import FlowScope
from sokudiss.protocols.soku.session import SokuSession
from sokudiss.sessions.analysis import Analysis
from sokudiss.sessions.context import Context
from sokudiss.transport.addresses import Endpoint


class SokuAnalysis(Analysis):
    def __init__(self, protocol: Game, context: Context) -> None:
        super().__init__(protocol, context)
        self._joins, self._peers = JoinTracker(context), PeerTable()
        self._scopes: dict[Endpoint, FlowScope] = {}

    def observer(self, first: Message) -> FlowObserver:
        path = first.path
        ends = [end for end in (path.source, path.destination) if end.port != AUTOPUNCH_PORT]
        known = {self._scopes[end].session for end in ends if end in self._scopes}
        session, *others = sorted(known, key=lambda session: session.number) or [
            SokuSession(self.protocol, self.context, first, self._joins)
        ]
        assert isinstance(session, SokuSession)
        for other in others:
            session.absorb(other)
        flow = FlowObserver(FlowScope(session, session.matches, self._peers), self._joins)
        session.include(path)
        session.flows.append(flow)
        self._scopes |= dict.fromkeys(ends, flow.scope)
        return flow

    def finish(self) -> None:
        self._joins.finish()
