"""A session's matches, and which of them a message belongs to."""

from collections import Counter
from itertools import pairwise

from sokudiss.dissection.message import Message
from sokudiss.layout import Values
from sokudiss.limits import limit
from sokudiss.protocols.soku.labels import TITLE
from sokudiss.protocols.soku.matches.match import Match
from sokudiss.sessions.session import Session

_MAX_MATCHES = limit(
    500, "matches", TITLE, "Matches reported", "the oldest are counted and extracted"
)
_OPEN_MATCHES = limit(8, "matches", TITLE, "Matches being reassembled", "the oldest is closed")
_MAX_CHARTED = limit(10, "matches", TITLE, "Matches with charts", "later ones have none")


class MatchList(list[Match]):
    def __init__(self, session: Session) -> None:
        self._session = session
        self.unlisted = 0
        """How many of the earliest have made room."""
        self._file_names: Counter[int] = Counter()

    def absorb(self, other: "MatchList") -> None:
        self.unlisted += other.unlisted
        self[:] = sorted(self + other, key=lambda match: match.start.frame)
        for before, match in pairwise(self):
            match.ordinal = before.number + 1

    def played(self, message: Message, setup: Values | None) -> Match:
        """The match that the players are starting, or, with no `setup`, are in the middle of."""
        for match in reversed(self[-_OPEN_MATCHES:]):
            if not match.is_over and match.watched.last_frame is None:
                if setup and match.seed == setup["random_seed"]:
                    return match
                if not setup and match is self[-1] and match.id and not match.played:
                    return match
        match = self._start(message)
        match.setup = dict(setup or {})
        return match

    def watched(self, message: Message, setup: Values | None) -> Match:
        """The match that a message to a spectator belongs to."""
        match_id = message.fields["match_id"]
        for match in reversed(self[-_OPEN_MATCHES:]):
            if setup and match.setup:
                is_same = match.seed == setup["random_seed"]
            else:
                is_same = match.id == match_id or (match is self[-1] and not match.is_over)
            if is_same and match.id in (None, match_id):
                break
        else:
            match = self._start(message)
        match.id = match_id
        if setup:
            match.setup, match.has_both_decks = dict(setup), True
        return match

    def export(self, match: Match) -> None:
        if self._session.is_exporting and not match.is_exported:
            from sokudiss.protocols.soku.matches.extraction import export_match

            match.is_exported = True
            number = match.number
            self._file_names[number] += 1
            repeat = self._file_names[number]
            export_match(self._session, match, str(number) if repeat == 1 else f"{number}-{repeat}")

    def _start(self, message: Message) -> Match:
        has_charts = self._session.context.charts and len(self) < _MAX_CHARTED
        match = Match(message, self._session.is_exporting, has_charts)
        match.ordinal = self[-1].number + 1 if self else 1
        self.append(match)
        if len(self) > _OPEN_MATCHES:
            self.export(self[-_OPEN_MATCHES - 1])
        while len(self) > _MAX_MATCHES:
            self.export(self.pop(0))
            self.unlisted += 1
        return match
