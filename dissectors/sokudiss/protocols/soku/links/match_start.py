"""Detecting a match whose set-up messages repeat while no battle starts."""

from collections import Counter

from sokudiss.dissection.message import Message
from sokudiss.limits import SECOND
from sokudiss.protocols.soku import findings
from sokudiss.protocols.soku.links.peer_link import PeerLink
from sokudiss.sessions.findings import Finding
from sokudiss.sessions.moment import mark

_TIMEOUT, _FEWEST_REPEATS = 5 * SECOND, 10


class MatchStartTracker:
    def __init__(self, players: PeerLink) -> None:
        self._players = players
        self._first = self._last = players.start
        self._repeats: Counter[str] = Counter()
        self._finding: Finding | None = None

    @property
    def is_waiting(self) -> bool:
        return bool(self._repeats)

    def set_up(self, message: Message) -> None:
        if not self._repeats or message.time - self._last.time > _TIMEOUT:
            self._first = mark(message)
            self._repeats.clear()
        self._last = mark(message)
        self._repeats[message.name] += 1
        wait = message.time - self._first.time
        if not self._finding and wait >= _TIMEOUT and self._repeats.total() >= _FEWEST_REPEATS:
            repeated, evidence = self._repeats.most_common(1)[0][0], (self._first, message)
            self._finding = self._players.find(
                findings.START_FROZEN, message.path, *evidence, repeated=repeated, wait=wait
            )

    def battle_began(self) -> None:
        if self._finding:
            self._players.scope.session.withdraw(self._finding)
        self._repeats.clear()
        self._finding = None
