"""Whether a client stays in sync, as far as its requests for a savestate tell."""

from collections.abc import Callable

from sokudiss.dissection.message import Message
from sokudiss.limits import MILLISECOND
from sokudiss.protocols.retroarch.findings import DESYNC
from sokudiss.protocols.retroarch.players import Player
from sokudiss.sessions.findings import Finding
from sokudiss.sessions.moment import Mark, mark
from sokudiss.text import plural

_RECURRING = 3
# A host may check every frame, so that several CRCs pass before the answer to the first.
_PROMPT = 500 * MILLISECOND


class Checks:
    def __init__(self, client: Player, report: Callable[..., Finding]) -> None:
        self.requests = 0
        self._client, self._report = client, report
        self._first: Mark | None = None
        """The first CRC since the states were last made equal."""
        self._latest: Mark | None = None
        self._streak = 0
        self._unanswered: Finding | None = None

    def crc(self, message: Message) -> None:
        self._latest = mark(message)
        self._first = self._first or self._latest

    def request(self, message: Message) -> None:
        self.requests += 1
        first, latest = self._first, self._latest
        self._first = self._latest = None
        if first:
            is_first_check = first is latest or message.time - first.time <= _PROMPT
            self._streak = self._streak + 1 if is_first_check else 1
        evidence = (latest, message) if latest else (message,)
        if self._streak >= _RECURRING:
            text = (
                f"{self._client} failed {self._streak} sync checks in a row: the host's state "
                "does not cure it, so the two are not running the same game"
            )
            self._report(DESYNC, text, *evidence, severity="error", replace=True)
            self._unanswered = None
        else:
            self._unanswered = self._report(DESYNC, self._text(""), *evidence)

    def equalised(self, is_by_state: bool) -> None:
        """The host has sent a savestate or a reset."""
        self._first = self._latest = None
        if is_by_state and self._unanswered and self._unanswered.severity != "error":
            self._unanswered.text = self._text(" and recovered with the host's state")
            self._unanswered = None

    def _text(self, ending: str) -> str:
        times = "once" if self.requests == 1 else plural(self.requests, "time")
        return f"{self._client} fell out of sync {times}{ending}"
