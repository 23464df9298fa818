"""LAN searches that no host answered."""

from dataclasses import dataclass
from ipaddress import ip_address, ip_network

from sokudiss.dissection.message import Message
from sokudiss.limits import SECOND
from sokudiss.protocols.retroarch import findings
from sokudiss.protocols.retroarch.room import MAX_PEERS
from sokudiss.sessions.moment import Mark, mark
from sokudiss.sessions.peers import Peer
from sokudiss.sessions.session import Session

_ANSWER_TIME = SECOND
_ANSWERED_NETWORKS = tuple(map(ip_network, ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16")))


@dataclass
class _Searcher:
    peer: Peer
    first: Mark
    last: Mark
    count: int = 0


class SearchTracker:
    def __init__(self) -> None:
        self._searchers: dict[str, _Searcher] = {}
        self._is_answered = False

    def message(self, message: Message) -> None:
        source, at = message.path.source, mark(message)
        if message.name != "RANQ":
            # One machine may search from several adapters, so any answer clears them all.
            self._is_answered = True
        elif source.address in self._searchers or len(self._searchers) < MAX_PEERS:
            new = _Searcher(Peer("client", source), at, at)
            searcher = self._searchers.setdefault(source.address, new)
            searcher.last = at
            searcher.count += 1

    def report(self, session: Session) -> None:
        for address, searcher in () if self._is_answered else self._searchers.items():
            if session.context.now - searcher.first.time < _ANSWER_TIME:
                continue
            is_inside = any(ip_address(address) in network for network in _ANSWERED_NETWORKS)
            kind = findings.SEARCH_UNANSWERED if is_inside else findings.SEARCH_FROM_OUTSIDE
            kind = kind if searcher.count > 1 else kind._replace(severity="note")
            span = searcher.first, searcher.last
            session.find(kind, *span, peers=[searcher.peer], count=searcher.count)
