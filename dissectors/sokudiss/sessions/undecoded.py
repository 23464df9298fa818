"""The sessions of games that are not decoded, which rest on their packets' times alone."""

from collections.abc import Callable
from typing import Any

from sokudiss.dissection.game import Game
from sokudiss.sessions.connections import Connection
from sokudiss.sessions.link import Link, LinkRules
from sokudiss.tolerances import REPEATED, SHORTEST_STOPPAGE
from sokudiss.transport.path import (
    FIN,
    RST,
    FlowEvent,
    FlowEventKind,
    Path,
    Segment,
    Transport,
)

RULES = LinkRules(
    "packets",
    SHORTEST_STOPPAGE,
    SHORTEST_STOPPAGE,
    is_unread=True,
    has_goodbye=False,
    stall=None,
    silence=None,
)


class UndecodedGame(Game):
    def __init__(self, transport: Transport) -> None:
        self.name, self.title = transport, f"Undecoded {transport.upper()}"


class UndecodedConnection(Connection):
    rules = RULES

    def timer(self, path: Path, beat: int) -> Callable[[Any], object]:
        """What takes that direction's packets, each as a frame. A stall is several of `beat`, the
        usual time between them."""
        link = self.links[path]
        link.measures_loss = link.tcp is not None
        link.set_stall_time(max(REPEATED * beat, SHORTEST_STOPPAGE))
        return _TcpSender(link).segment if path.transport == "tcp" else link.arrived


class _TcpSender:
    """Feeds one direction's link with the segments that carry new data."""

    def __init__(self, link: Link) -> None:
        self._link, self._sent_to = link, -1

    def segment(self, segment: Segment) -> None:
        meter = self._link.tcp
        assert meter
        meter.segment(segment)
        if meter.sent_to > self._sent_to and (segment.data or segment.missing):
            self._sent_to = meter.sent_to
            self._link.arrived(segment)
        if segment.flags & (FIN | RST):
            kind = FlowEventKind.RESET if segment.flags & RST else FlowEventKind.FINISHED
            self._link.event(FlowEvent.at(segment, kind))
