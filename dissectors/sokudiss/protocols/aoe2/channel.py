"""What one player sends to one address."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sokudiss.dissection.message import Message
from sokudiss.limits import MILLISECOND, SECOND
from sokudiss.protocols.aoe2 import findings
from sokudiss.protocols.aoe2.delivery import Delivery
from sokudiss.protocols.aoe2.pings import Pings
from sokudiss.protocols.aoe2.player import Player
from sokudiss.sessions.link import Lag, Link
from sokudiss.transport.path import Path

if TYPE_CHECKING:
    from sokudiss.protocols.aoe2.session import Aoe2Session

# A reply from the capturing machine itself takes no more than a frame or so.
_LOCAL_REPLY = 5 * MILLISECOND


class Channel:
    def __init__(self, game: Aoe2Session, sender: Player, path: Path) -> None:
        self.game = game
        self.sender = sender
        self.path = path
        self.back: Channel | None = None
        """What the receiver sends to the sender, if the capture has any."""
        self._opposite: dict[int, Channel] = {}
        self.link = Link("", "", stall_after=SECOND, rate_unit="turns", on_lag=self._report_lag)
        self.delivery = Delivery(self)
        self.pings = Pings(self)
        self.turn = -1
        self.last_time = -1
        """Of the latest message other than chat, which anyone can forge. Below zero if none."""

    def __str__(self) -> str:
        return f"from {self.sender} to {self.receiver_name}"

    @property
    def receiver(self) -> Player | None:
        return self.back.sender if self.back else self.game.player_at(self.path.destination)

    @property
    def receiver_name(self) -> str:
        return str(self.receiver or self.path.destination)

    def meet(self, other: Channel) -> None:
        """Note a channel that may run the other way. A peer can send from any port."""
        mine, theirs = self.path, other.path
        ends = (mine.source.address, mine.destination.address)
        is_opposite = ends == (theirs.destination.address, theirs.source.address)
        if mine is theirs.reverse:
            self.back = self._opposite[other.sender.network_id] = other
        elif is_opposite and ends[0] != ends[1]:
            self.back = self.back or other
            self._opposite.setdefault(other.sender.network_id, other)

    def answered_by(self, message: Message) -> Channel | None:
        """The channel that a pong, an acknowledgement or a request on this one is about."""
        return self._opposite.get(message.fields["network_dest_id"], self.back)

    def describe_link(self) -> None:
        link = self.link
        link.sender, link.receiver = str(self.sender), self.receiver_name
        if self.back and link.round_trips.count and self.back.link.round_trips.count:
            here, there = (each.round_trips.quantile(0.5) for each in (link, self.back.link))
            if there > max(4 * here, _LOCAL_REPLY):
                link.remark = f"captured at {link.receiver}: the round trip is only its reply time"

    def _report_lag(self, link: Link, lag: Lag) -> None:
        text = f"the round trip {self} {lag}"
        self.game.report(findings.LAG, text, lag.start, lag.end, key=self)
