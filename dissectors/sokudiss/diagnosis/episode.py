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
    """Nothing tells the two ends of the link apart."""
    OWN_EVIDENCE = auto()
    """The episode itself points to one end."""
    OTHERS_UNHARMED = auto()
    """The other end's other links were fine meanwhile."""
    ALL_SUFFERED = auto()
    """The suspect's other links had the same trouble."""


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
    """It is an artefact if the capture missed this many packets. 0 if none could explain it."""
    is_from_both_ends: bool = False
    """It rests on the captures of both peers."""

    def __post_init__(self) -> None:
        self.suspects = self.suspects or self.pair.peers

    @property
    def is_stoppage(self) -> bool:
        """Whether traffic stopped altogether, rather than being slow or lossy."""
        return self.symptom in (Symptom.BLOCKAGE, Symptom.SILENCE)

    def single_out(self, peer: Peer, blame: Blame = Blame.OWN_EVIDENCE) -> "Episode":
        self.suspects, self.blame = (peer,), blame
        return self
