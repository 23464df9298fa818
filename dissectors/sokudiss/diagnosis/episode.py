"""One stretch of trouble, with the causes that the evidence leaves open."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from enum import Enum, IntEnum, auto

from sokudiss.dissection.message import Severity
from sokudiss.sessions.evidence import Evidence, Hold, Loss, Move, Pair, Reason
from sokudiss.sessions.findings import MACHINE_CAUSES, Cause
from sokudiss.sessions.moment import Span
from sokudiss.sessions.peers import Peer
from sokudiss.sessions.routes import Location, Place
from sokudiss.sessions.span_index import index_spans
from sokudiss.tolerances import AFTERMATH, FEWEST
from sokudiss.transport.transfers import Transfer

FULL_LINE = (Cause.CONGESTION,), (Cause.SLOW_LINE,)
"""The causes of episodes that have `transfers`."""


class Symptom(IntEnum):
    """What was seen. A verdict is worded by the first of these that it has."""

    BREAK = auto()
    LOSS = auto()
    HOLDS = auto()
    LAG = auto()
    LONG_ROUND_TRIP = auto()
    QUEUE = auto()
    """Another program's packets waited long on the same line."""
    STOPPAGE = auto()
    SILENCE = auto()
    STALL = auto()
    SLOWDOWN = auto()


class Weight(IntEnum):
    """How much an episode counts."""

    UNSURE = auto()
    """Nothing need have gone wrong: the capture, or a sender that may idle, looks the same."""
    EXPLAINED = auto()
    """It is part of other trouble."""
    SLIGHT = auto()
    FELT = auto()
    FATAL = auto()
    """The game could not go on."""

    @property
    def severity(self) -> Severity:
        return "error" if self is Weight.FATAL else "warning" if self is Weight.FELT else "note"


class Blame(Enum):
    """How the suspects were chosen."""

    EITHER_END = auto()
    """Nothing tells the two ends of the link apart."""
    OWN_EVIDENCE = auto()
    """The episode itself points to one end."""
    OTHERS_UNHARMED = auto()
    """The other end's other links were fine meanwhile."""
    OTHERS_UNLIKE = auto()
    """Most of the other end's other links did not have this trouble, though not all were fine."""
    WITNESSED = auto()
    """Another program's flow on the suspect's machine had the same trouble."""
    ALL_SUFFERED = auto()
    """The suspect's other links had the same trouble."""
    PROBES = auto()
    """Probes show whose part of the route it was, or that it was nobody's."""


class Episode(Span):
    """A stretch of one symptom on one link, with the causes that its evidence leaves open."""

    symptom: Symptom
    causes: tuple[Cause, ...]
    pair: Pair
    link: Evidence
    """The direction in which it was seen."""
    weight: Weight = Weight.FELT
    is_one_way: bool = False
    """It is known to be that direction which suffered."""
    is_over: bool = True
    is_timed_out: bool = False
    """The receiver gave up waiting, and sent nothing more."""
    culprit: Peer | None = None
    blame: Blame = Blame.EITHER_END
    location: Location | None = None
    missing: int = 0
    """It is an artefact if the capture missed this many packets. 0 if none could explain it."""

    losses: tuple[Loss, ...] = ()
    lost: int = 0
    total: int = 0
    """The packets that were sent while those were lost."""
    waits: tuple[Hold, ...] = ()
    times: int = 0
    """How many holds, or bursts of loss, there were."""
    reason: Reason = Reason.UNKNOWN
    period: int = 0
    """The time between holds, if they come on a beat."""
    usual: int = 0
    """The round trip outside a lag, or the median hold."""
    worst: int = 0
    """The longest round trip of a lag, the longest hold, or the length of a halt or stall."""
    unsure: int = 0
    """How much sooner a stoppage may have ended."""
    move: Move | None = None
    rate: float = 0
    """The frames a second of a slowdown."""
    transfers: tuple[Transfer, ...] = ()
    """What filled the culprit's line."""
    is_upload: bool = False

    @property
    def suspects(self) -> tuple[Peer, ...]:
        return (self.culprit,) if self.culprit else self.pair.peers

    @property
    def place(self) -> Place | None:
        """None unless it is known to be the link's, and where."""
        is_links = MACHINE_CAUSES.isdisjoint(self.causes)
        return self.location.place if self.location and is_links else None

    @property
    def is_felt(self) -> bool:
        return self.weight >= Weight.FELT

    @property
    def is_halt(self) -> bool:
        """Whether traffic stopped altogether, rather than being slow or lossy."""
        return self.symptom in (Symptom.STOPPAGE, Symptom.SILENCE)

    def reach(self, notable_stall: int) -> int:
        """The longest halt of a game that this trouble can account for."""
        return {
            Symptom.LOSS: FEWEST * notable_stall,
            Symptom.HOLDS: self.worst + notable_stall // 2,
            Symptom.LAG: self.worst + notable_stall,
            Symptom.QUEUE: self.worst + notable_stall,
            Symptom.LONG_ROUND_TRIP: self.usual + notable_stall // 2,
        }.get(self.symptom, self.length + AFTERMATH)

    def blaming(self, peer: Peer, blame: Blame = Blame.OWN_EVIDENCE) -> "Episode":
        return replace(self, culprit=peer, blame=blame)

    def weighing(self, weight: Weight) -> "Episode":
        return replace(self, weight=weight)


class EpisodeIndex:
    """Finds the episodes near a span, on one pair's links or on all."""

    def __init__(self, episodes: Iterable[Episode]) -> None:
        episodes = list(episodes)
        by_pair = defaultdict(list)
        for episode in episodes:
            by_pair[episode.pair].append(episode)
        self._all = index_spans(episodes)
        self._by_pair = {pair: index_spans(each) for pair, each in by_pair.items()}

    def near(self, pair: Pair, span: Span, on_any_link: bool = False) -> list[Episode]:
        index = self._all if on_any_link else self._by_pair.get(pair)
        return index.near(span) if index else []
