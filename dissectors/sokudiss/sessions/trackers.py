"""Small pieces of bookkeeping that most games need."""

from collections import deque
from collections.abc import Hashable, Iterable
from typing import TypeVar

from sokudiss.limits import SECOND, limit
from sokudiss.sessions.moment import Mark, Moment, mark

_MAX_REQUESTS = limit(
    1024, "requests", "Sessions", "Pings and the like that await an answer", "the oldest go"
)
_MAX_BROADCASTS = limit(
    1024, "messages", "Sessions", "Broadcasts remembered, to show each once", "repeats show again"
)
_COPY_TIME = 3 * SECOND
K = TypeVar("K")
V = TypeVar("V")


class BoundedDict(dict[K, V]):
    """A table that forgets its oldest key when it is full."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self._size = size

    def __setitem__(self, key: K, value: V) -> None:
        dict.__setitem__(self, key, value)
        if len(self) > self._size:
            del self[next(iter(self))]

    def extend(self, keys: Iterable[K], value: V) -> None:
        for key in keys:
            self[key] = value


class RequestTracker:
    """Pairs answers with requests by a number that both carry."""

    __slots__ = ("waiting",)

    def __init__(self) -> None:
        self.waiting: dict[Hashable, Moment] = {}
        """The oldest first."""

    def ask(self, key: Hashable, at: Moment) -> None:
        """A repeat keeps the time of the first."""
        waiting = self.waiting
        waiting.setdefault(key, at)
        if len(waiting) > _MAX_REQUESTS:
            del waiting[next(iter(waiting))]

    def answer(self, key: Hashable) -> Moment | None:
        """The request, if the capture has it and it was not answered before."""
        return self.waiting.pop(key, None)

    def overdue(self, before: int) -> list[Moment]:
        """Take out the requests that were made before that time."""
        keys = [key for key, at in self.waiting.items() if at.time < before]
        return [self.waiting.pop(key) for key in keys]


class OrderedRequests:
    """Pairs answers with requests that carry no number, by their order in a stream."""

    def __init__(self) -> None:
        self._waiting: deque[Mark] = deque(maxlen=_MAX_REQUESTS)
        self._is_in_step = True
        self._unpaired: Moment | None = None

    def ask(self, at: Moment) -> None:
        unpaired, self._unpaired = self._unpaired, None
        if unpaired and at.time <= unpaired.time:
            return
        if not self._is_in_step:
            self._waiting.clear()
        self._waiting.append(mark(at))

    def answer(self, at: Moment | None = None) -> Moment | None:
        """Given `at`, an answer that was written before its request does not shift the rest."""
        if not self._waiting:
            self._unpaired = at
            return None
        self._is_in_step = True
        return self._waiting.popleft()

    def lose_track(self) -> None:
        """After a hole, which may hide either, only the newest request is trusted."""
        self._waiting.clear()
        self._is_in_step = False


class BroadcastTracker:
    """Tells the first copy of something that is sent to every peer from the other copies."""

    def __init__(self, copy_time: int | None = _COPY_TIME) -> None:
        """With no `copy_time`, keys are unique: a repeat is a copy whenever and wherever it is."""
        self._copy_time = copy_time
        self._seen: BoundedDict[Hashable, tuple[int, set[Hashable]]] = BoundedDict(_MAX_BROADCASTS)

    def is_first_copy(self, key: Hashable, at: Moment, route: Hashable = None) -> bool:
        """A repeat on the same `route`, or much later, is a new message and not a copy."""
        time, routes = self._seen.pop(key, (0, set()))
        is_first = not routes or (
            self._copy_time is not None
            and (route in routes or abs(at.time - time) > self._copy_time)
        )
        self._seen[key] = (at.time, {route}) if is_first else (time, routes | {route})
        return is_first
