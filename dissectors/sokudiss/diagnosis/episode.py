"""One stretch of trouble, with the causes that the evidence leaves open."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from sokudiss.dissection.message import Severity
from sokudiss.sessions.findings import Cause
from sokudiss.sessions.link import Link
from sokudiss.sessions.moment import Span
from sokudiss.sessions.pairs import LinkPair
from sokudiss.sessions.peers import Peer


class Symptom(Enum):
    """What was seen."""

    LOSS = auto()
    LAG = auto()
    LONG_ROUND_TRIP = auto()
    BLOCKAGE = auto()
    SILENCE = auto()
    STALL = auto()
    SLOWDOWN = auto()


class Blame(Enum):
    """How the suspects were chosen."""

    EITHER_END = auto()
    OWN_EVIDENCE = auto()
    OTHERS_UNHARMED = auto()
    ALL_SUFFERED = auto()


@dataclass(eq=False)
class Episode(Span):
    symptom: Symptom
    causes: tuple[Cause, ...]
    pair: LinkPair
    link: Link
    """The direction in which it was seen."""
    figures: dict[str, Any] = field(default_factory=dict)
    severity: Severity = "warning"
    is_one_way: bool = False
    """It is known to be that direction which suffered."""
    is_over: bool = True
    is_timed_out: bool = False
    """The receiver gave up waiting, and sent nothing more."""
    suspects: tuple[Peer, ...] = ()
    blame: Blame = Blame.EITHER_END
    absent: int = 0
    """How many packets the capture would have had to miss, to make it up. 0 if it could not."""
    is_from_both_ends: bool = False
    """It rests on the captures of both peers."""

    def __post_init__(self) -> None:
        self.suspects = self.suspects or self.pair.peers

    def single_out(self, peer: Peer, blame: Blame = Blame.OWN_EVIDENCE) -> "Episode":
        self.suspects, self.blame = (peer,), blame
        return self
