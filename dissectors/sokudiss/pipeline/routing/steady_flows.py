"""Finding the flows that no decoder claims and that look like a game's: steady, two-way, and of
small packets."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

from sokudiss.dissection.direction import is_from_listener
from sokudiss.limits import SECOND, limit
from sokudiss.pipeline.capture_stats import VPN, guess_by_port
from sokudiss.pipeline.routing.upload_queues import UploadQueues
from sokudiss.sessions.connections import Connections
from sokudiss.sessions.context import Context
from sokudiss.sessions.link import Link
from sokudiss.sessions.session import sessions_in
from sokudiss.sessions.undecoded import UndecodedConnection, UndecodedGame
from sokudiss.tolerances import FEWEST, LASTING
from sokudiss.transport.addresses import is_broadcast
from sokudiss.transport.packets.wireguard import is_wireguard_message
from sokudiss.transport.path import FlowEvent, Path, Payload, Segment
from sokudiss.transport.transfers import BULK_PACKET, Transfers

_AREA = "Sessions"
_MAX_OPEN = limit(2000, "flows", _AREA, "Undecoded flows measured at once", "the rest are counted")
_MAX_WITNESSES = limit(8, "flows", _AREA, "The same beside a decoded game", "the rest are counted")
_MAX_ENDED = limit(300, "flows", _AREA, "Ended undecoded flows kept", "the oldest are summed up")
# The slowest games send a few packets a second, and a level's data is a small part of theirs.
_LOWEST_RATE, _MOST_FULL = 4, 0.15
# A page's requests wait for their answers, so they seldom keep up this rate.
_LOWEST_WEB_RATE = 15
_LAST_SERVICE_PORT, _WEB_PORTS = 1023, (80, 443)


@dataclass(eq=False, repr=False, slots=True)
class _Trial:
    """What samples have shown of a flow in the last seconds."""

    path: Path
    """The direction towards the server."""
    start: int
    there: int
    back: int
    """The packets of each direction by the start."""
    latest: int
    longest_gap: int = 0
    samples: int = 0
    full: int = 0
    """How many of the samples were as large as bulk data's packets."""

    def is_steady(self) -> bool:
        path, length = self.path, self.latest - self.start
        fewer, more = sorted((path.routed - self.there, path.reverse.routed - self.back))
        is_web = path.source.port in _WEB_PORTS or path.destination.port in _WEB_PORTS
        rate = _LOWEST_WEB_RATE if is_web else _LOWEST_RATE
        is_busy = more * SECOND >= rate * length and fewer * SECOND >= length
        return is_busy and 2 * self.longest_gap <= length and self.full <= _MOST_FULL * self.samples


class _Undecoded(Connections):
    connection_type = UndecodedConnection


class SteadyFlows:
    def __init__(
        self, context: Context, transfers: Transfers, has_game: Callable[[], bool]
    ) -> None:
        """`context` gets their sessions. `has_game` tells whether a decoded game has been seen."""
        self.context, self._has_game = context, has_game
        self._groups = {each: _Undecoded(UndecodedGame(each), context) for each in ("udp", "tcp")}
        self._uploads = UploadQueues(transfers)
        self._open: dict[int, UndecodedConnection] = {}
        self._ended: deque[Path] = deque()
        self._trials: dict[int, _Trial] = {}

    @property
    def links(self) -> list[Link]:
        """Those of the flows that no decoder has claimed since."""
        links = (link for session in sessions_in(self.context) for link in session.links)
        return [link for link in links if link.path and not link.path.protocol]

    def sample(self, payload: Payload) -> None:
        """Take one in several packets of a flow, and start measuring it once it is steady."""
        if type(payload) is Segment:
            self._uploads.sample(payload)
        path, time = payload.path, payload.time
        if not (trial := self._trials.get(path.flow)) or time < trial.start:
            path = path if is_from_listener(path.reverse, ()) else path.reverse
            self._trials[path.flow] = _Trial(path, time, path.routed, path.reverse.routed, time)
            return
        if time - trial.latest > trial.longest_gap:
            trial.longest_gap = time - trial.latest
        trial.latest = time
        trial.samples += 1
        trial.full += len(payload.data) + payload.missing >= BULK_PACKET
        if time - trial.start >= LASTING and trial.samples >= FEWEST:
            del self._trials[path.flow]
            room = _MAX_WITNESSES if self._has_game() else _MAX_OPEN
            if len(self._open) < room and trial.is_steady() and _may_be_a_game(payload):
                self._measure(payload, trial)

    def event(self, event: FlowEvent) -> None:
        if connection := self._open.get(event.path.flow):
            connection.event(event)

    def end(self, path: Path) -> None:
        """Let go of a flow that the router has removed."""
        if self._stop_measuring(path):
            self._ended.append(path)
            if len(self._ended) > _MAX_ENDED:
                oldest = self._ended.popleft()
                self._groups[oldest.transport].forget(oldest)

    def forget(self, path: Path) -> None:
        """Drop all that was measured of a flow that goes on, and of those that have ended."""
        self._stop_measuring(path)
        for each in (path, *self._ended):
            self._groups[each.transport].forget(each)
        self._ended.clear()

    def _stop_measuring(self, path: Path) -> bool:
        self._trials.pop(path.flow, None)
        path.timer = path.reverse.timer = None
        return self._open.pop(path.flow, None) is not None

    def _measure(self, at: Payload, trial: _Trial) -> None:
        path = trial.path
        # Its own meters: those of the conversation have missed the segments that were not samples.
        meters = path.meter, path.reverse.meter
        if path.transport == "tcp":
            from sokudiss.sessions.measure.tcp_meter import TcpDirection

            TcpDirection.install(path)
        group = self._groups[path.transport]
        connection = cast("UndecodedConnection", group.connect(path, at))
        path.meter, path.reverse.meter = meters
        self._open[path.flow] = connection
        counts = path.routed - trial.there, path.reverse.routed - trial.back
        for side, count in zip((path, path.reverse), counts, strict=True):
            side.is_measured = True
            side.timer = connection.timer(side, (trial.latest - trial.start) // count)


def _may_be_a_game(payload: Payload) -> bool:
    """Whether it is no system service, broadcast or VPN, whose own adapter shows the game."""
    path, size = payload.path, len(payload.data) + payload.missing
    ends = path.source, path.destination
    if any(end.port <= _LAST_SERVICE_PORT and end.port not in _WEB_PORTS for end in ends):
        return False
    kind, _ = guess_by_port(path.transport, path.source.port, path.destination.port)
    is_vpn = kind == VPN or (path.transport == "udp" and is_wireguard_message(payload.data, size))
    return not (is_vpn or kind == "DNS" or any(is_broadcast(end.address) for end in ends))
