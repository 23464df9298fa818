"""The sessions of games that are not decoded, which rest on their packets' times alone."""

from sokudiss.dissection.game import Game
from sokudiss.sessions.connections import Connection
from sokudiss.sessions.link import Link, LinkRules
from sokudiss.sessions.session import Session
from sokudiss.tolerances import REPEATED, SHORTEST_STOPPAGE
from sokudiss.transport.path import (
    FIN,
    RST,
    FlowEvent,
    FlowEventKind,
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

    def __init__(self, session: Session, link: Link) -> None:
        super().__init__(session, link)
        self.senders = {path: Sender(each) for path, each in self.links.items()}


class Sender:
    """Feeds one direction's link. Each packet counts as a frame while they come steadily."""

    def __init__(self, link: Link) -> None:
        self._link, self._sent_to = link, -1
        link.measures_loss = link.tcp is not None

    def set_beat(self, beat: int) -> None:
        """Take the usual time between its packets, of which a stall is several."""
        self._link.set_stall_time(max(REPEATED * beat, SHORTEST_STOPPAGE))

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
