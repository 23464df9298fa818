"""What is known of one direction of a link in one window of time, as read-only records.

A game's session, TCP and a second capture all fill them, and the diagnosis reads nothing else.
None means that the capture cannot see a thing. Times are in nanoseconds.
"""

from enum import Enum, auto
from typing import NamedTuple

from sokudiss.sessions.moment import NEVER, Mark, Span
from sokudiss.sessions.peers import Peer
from sokudiss.sessions.read_only import ReadOnly
from sokudiss.sessions.rules import LinkRules
from sokudiss.text import duration
from sokudiss.transport.addresses import Endpoint


class Loss(NamedTuple):
    """Packets that went missing together."""

    at: Mark
    packets: int
    received: int
    """How many packets the link had delivered by then."""
    is_presumed: bool = False
    """They are only absent from the capture: nobody asked for them or sent them again."""


class Lag(Span):
    """A lasting stretch of round trips well above the best of the minute before."""

    usual: int
    level: int
    """The highest median of a second."""
    worst: int

    def __str__(self) -> str:
        rise = f"from {duration(self.usual)} to {duration(self.worst)}"
        return f"rose {rise} for about {duration(self.length)}"


class TimedSecond(NamedTuple):
    """The round trips of one second, dated by the first."""

    frame: int
    time: int
    median: int
    worst: int


class Leg(Enum):
    """What the time of a round trip was spent in."""

    LINK = auto()
    """The link alone, as for a kernel's ACKs or a packet that two captures have."""
    LINK_AND_PROGRAM = auto()
    PROGRAM = auto()
    """The receiver's program alone."""
    UNKNOWN = auto()
    """The answers may be those of the capturing machine itself."""


class Timing(NamedTuple):
    """One measure of the round trip between the two peers."""

    leg: Leg
    seconds: tuple[TimedSecond, ...]
    lags: tuple[Lag, ...] = ()
    rest: int = 0
    """What to add to its figures for the part of the round trip that they leave out."""
    is_one_way: bool = False
    """Its lags are known to lie in this direction."""
    is_slower_way: bool = False
    """Most of the usual round trip is known to lie in this direction."""


class Reason(Enum):
    """What a hold shows of why it came about."""

    UNKNOWN = auto()
    OVERTAKEN = auto()
    """A later packet arrived first."""
    NAGLE = auto()
    """The sender's TCP kept small data back until a delayed ACK came."""


class Hold(Span):
    """A short wait for packets that were late and not lost, from when the first was due."""

    leg: Leg = Leg.LINK
    reason: Reason = Reason.UNKNOWN
    is_one_way: bool = False
    """It is known to be this direction that was slow, and not the way of its ACKs."""


class ForeignReset(NamedTuple):
    """A TCP reset in the sender's name, which something on the way made."""

    at: Mark
    is_near_sender: bool = False
    is_near_receiver: bool = False


class Move(NamedTuple):
    """The sender went on from another address or port."""

    at: Mark
    old: Endpoint
    new: Endpoint
    is_followed: bool = False
    """The receiver answered at the new one at once, so that the game went on."""


class Fate(Enum):
    """What became of the packets of a stoppage."""

    LOST = auto()
    LATE = auto()
    UNKNOWN = auto()
    """They, or their ACKs, were lost or late."""
    UNREAD = auto()
    """The receiver had no room for them, as its program was not reading."""


class Stoppage(Span):
    """A stretch in which packets were sent, and did not get through."""

    fate: Fate
    is_over: bool = True
    tries: int | None = None
    """How many packets, or copies of one, were sent."""
    oversize: int = 0
    """Their smallest size, if none so large gets through."""
    do_others_pass: bool = False
    """Other packets of this direction got through meanwhile."""
    does_reverse_pass: bool | None = None
    """Whether packets of the other direction did."""
    is_one_way: bool = False
    """It is known to be this direction that failed, and not only the way of its ACKs."""
    unsure: int = 0
    """The time at its end in which nothing was sent, so that the link may have been back."""

    @property
    def is_link_fault(self) -> bool:
        """Whether anything had to be resent or was missing, though the receiver had room."""
        return self.fate is not Fate.UNREAD and self.tries != 1


class Stall(Span):
    """A wait for what moves the game on."""

    is_waiting: bool = False
    """The game said that the sender was waiting for another peer."""


class Silence(Stall):
    """A stretch in which nothing at all came from the sender's program."""

    is_over: bool = True
    was_sending: bool | None = None
    """Whether the program went on sending."""
    is_other_end_sending: bool = True
    """The other end went on sending, so the capture was running."""
    skipped: int = 0
    """The sequence numbers that the sender used meanwhile."""
    is_one_way: bool = False
    """Packets of the other direction got through meanwhile."""
    is_port_closed: bool = False
    """ICMP says that nothing listens on the sender's port any more."""
    missing: int = 0
    """How many packets the capture would have had to miss to show it. 0 if that is ruled out."""


class Slowdown(Span):
    """A stretch in which the sender moved the game on at less than its pace."""

    frames: int
    time: int
    """The time that the frames took, without any waits for other peers."""


class Evidence(ReadOnly):
    """What is known of the packets from `sender` to `receiver`."""

    sender: Peer
    receiver: Peer
    rules: LinkRules
    is_stream: bool = False
    """Lost packets are resent, and all that follows waits for them, as over TCP."""
    is_relayed: bool = False
    """The sender's messages are seen only as the receiver passes them on."""
    is_line_hidden: bool = False
    """Only a relay, a proxy or a browser's log is seen, and nothing of the sender's own line."""
    is_from_both_ends: bool = False

    in_use: Span | None = None
    """From its first message ever to its latest."""
    last_heard: Mark = NEVER
    """Its latest packet of any kind, a bare ACK included."""
    ending: Mark | None = None
    """The goodbye or hang-up, of either end, after which nothing more was expected."""
    hang_up: Mark | None = None
    """The sender's own FIN or RST, if it closed first."""
    foreign_reset: ForeignReset | None = None
    move: Move | None = None
    received: int = 0
    """The packets delivered in all of `in_use`."""
    uncaptured: int = 0
    """The packets that the capture is known to lack."""
    uncaptured_span: Span | None = None

    losses: tuple[Loss, ...] | None = None
    timings: tuple[Timing, ...] = ()
    holds: tuple[Hold, ...] | None = None
    stoppages: tuple[Stoppage, ...] | None = None
    stalls: tuple[Stall, ...] | None = None
    silences: tuple[Silence, ...] = ()
    slowdowns: tuple[Slowdown, ...] = ()
    has_run_faster: bool = True
    """The sender has been seen well above the rate of its slowdowns."""


class Pair:
    """The evidence of both directions between two peers, or of the only one that is seen."""

    def __init__(self, *links: Evidence) -> None:
        self.links = links
        self.peers = links[0].sender, links[0].receiver
        spans = [link.in_use for link in links if link.in_use]
        self.in_use = (
            Span(min(s.start for s in spans), max(s.end for s in spans)) if spans else None
        )

    def reverse(self, link: Evidence) -> Evidence | None:
        return next((other for other in self.links if other is not link), None)
