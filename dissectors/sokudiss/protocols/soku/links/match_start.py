"""Detecting a match whose set-up messages repeat while no battle starts."""

from collections import Counter

from sokudiss.dissection.message import Message
from sokudiss.limits import SECOND
from sokudiss.protocols.soku import findings
from sokudiss.protocols.soku.links.peer_link import PeerLink
from sokudiss.sessions.findings import Finding
from sokudiss.sessions.moment import mark
from sokudiss.text import duration

_FROZEN, _FEWEST_REPEATS = 5 * SECOND, 10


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
        if not self._repeats or message.time - self._last.time > _FROZEN:
            self._first = mark(message)
            self._repeats.clear()
        self._last = mark(message)
        self._repeats[message.name] += 1
        lasted = message.time - self._first.time
        if not self._finding and lasted >= _FROZEN and self._repeats.total() >= _FEWEST_REPEATS:
            repeated = self._repeats.most_common(1)[0][0]
            text = (
                f"the match did not start: {repeated} was still being repeated after "
                f"{duration(lasted)}, last by {self._players.who(message.path.source)}"
            )
            self._finding = self._players.report(findings.START_FROZEN, text, self._first, message)

    def battle_began(self) -> None:
        if self._finding:
            self._players.flow.session.withdraw(self._finding)
        self._repeats.clear()
        self._finding = None
