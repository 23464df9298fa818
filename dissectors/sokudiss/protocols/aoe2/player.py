"""One person in a game."""

from collections import Counter
from collections.abc import Hashable

from sokudiss.limits import SECOND, forget_oldest, limit
from sokudiss.sessions.moment import Moment
from sokudiss.sessions.series import Series
from sokudiss.text import quoted
from sokudiss.transport.addresses import Endpoint

AREA = "Age of Empires II"
REMEMBERED = limit(
    512,
    "messages",
    AREA,
    "Serials, actions or checked turns remembered for each player",
    "a repeat of an older one counts as new",
)
# A leaver still closes three turns after the one it names.
_FAREWELL_TURNS = 8


class Player:
    def __init__(self, network_id: int, endpoint: Endpoint) -> None:
        self.network_id = network_id
        self.endpoint = endpoint
        self.name: str | None = None
        self.number: int | None = None
        self.messages = self.last_pinged = 0
        self.last_heard: Moment | None = None
        self.turn = -1
        """That in the header of the player's latest TURN_DONE. Below zero before the first."""
        self.turn_time = 0
        self.doubted_turn: int | None = None
        self.frame_time = 0
        self.stalls: tuple[int, int, int] = (0, 0, 0)
        """How many the player caused, their total length and the longest."""
        self.departure: str | None = None
        self.leave_turn: int | None = None
        self.actions: Counter[str] = Counter()
        self.action_series = Series(15 * SECOND)
        self._said: dict[Hashable, None] = {}

    def __str__(self) -> str:
        if self.name:
            return quoted(self.name)
        return f"player {self.number}" if self.number else str(self.endpoint)

    @property
    def in_full(self) -> str:
        return f"{self} ({self.endpoint})" if self.name or self.number else str(self)

    @property
    def is_gone(self) -> bool:
        """LEAVE comes from the leaver or from those who stay. The latter go on closing turns."""
        has_left = self.leave_turn is not None and self.turn <= self.leave_turn + _FAREWELL_TURNS
        return has_left or self.departure is not None

    def take_number(self, number: int) -> None:
        if 1 <= number <= 8:
            self.number = number

    def is_news(self, key: Hashable) -> bool:
        """False for the copies of a message that go to the other players, and for resends."""
        if key in self._said:
            return False
        self._said[key] = None
        forget_oldest(self._said, REMEMBERED)
        return True
