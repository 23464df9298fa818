"""What a game says about its links: thresholds, and its own ids for the shared findings."""

from typing import NamedTuple

from sokudiss.limits import MILLISECOND, SECOND
from sokudiss.sessions import link_findings
from sokudiss.sessions.findings import FindingType


class LinkRules(NamedTuple):
    """For one direction. Times are in nanoseconds. A finding that is None is not raised."""

    rate_unit: str = "frames"
    stall_after: int = 250 * MILLISECOND
    """A longer wait for the next frame counts as a stall in the link's figures."""
    notable_stall: int = 500 * MILLISECOND
    """A stall this long needs a cause."""
    timeout: int | None = None
    """A silence this long needs a cause even when no frames are due, as in a lobby."""
    long_silence: int = 3 * SECOND
    """With no `timeout`, a silence about this long raises `silence` in place of `stall`."""
    slow_rate: float = 0
    """With fewer frames a second than this, the sender is not keeping pace."""
    is_rate_adjustable: bool = False
    """A setting can lower the rate, so a sender that never ran faster gets only a note."""
    slow_share: float = 0
    """For a game with no one rate: the same, as a share of the faster end's usual rate."""
    full_rate: float = float("inf")
    """With `slow_share`: a rate that is never too slow, however fast the game ran before."""
    fast_rate: float = 0
    """With more frames a second than this, the game runs faster than it was made to."""
    input_frame: int = 0
    """The length of a frame, for a game whose players choose an input delay in frames."""
    is_steady: bool = True
    """It sends many times a second. If not, as in a game of turns, a short wait means nothing."""
    beat: int | None = None
    """The time between packets, for a sender that keeps to it and never catches up in a burst."""
    reply_time: int = 5 * MILLISECOND
    """How long an answer may wait inside the receiver, such as for its next frame."""
    is_lockstep: bool = False
    """The sender stops when it lacks another peer's frames."""
    lead: int = 0
    """In lockstep, how far it may run ahead. A shorter round trip does not slow the game."""
    tells_waits: bool = False
    """The game calls `waits` for every wait, so none is inferred from who stopped first."""
    may_idle: bool = False
    """The sender can stop with nothing wrong, as a hidden browser tab does. That is a note."""
    is_unread: bool = False
    """Nothing shows when it is loading. So a pause is a note, unless the link was at fault, and
    lasts until frames come promptly again."""
    has_goodbye: bool = True
    """If not, nothing tells a clean exit from a crash, and an end is a note likewise."""
    is_buffered: bool = False
    """It feeds a watcher who plays from a buffer. Loss and delay are then only notes."""
    gaps_are_loss: bool = True
    """If not, a gap in sequence numbers is loss only once the receiver shows that it `lacks` it."""
    sequence_bits: int | None = None
    """The width of the sequence numbers, if they wrap."""

    loss: FindingType | None = link_findings.LOSS
    lag: FindingType | None = link_findings.LAG
    jitter: FindingType | None = link_findings.JITTER
    long_round_trip: FindingType | None = link_findings.LONG_ROUND_TRIP
    blocked: FindingType | None = link_findings.BLOCKED
    stall: FindingType | None = link_findings.STALL
    frozen: FindingType | None = None
    """In place of `stall` and `silence`, when the sender's machine is surely the cause."""
    silence: FindingType | None = link_findings.SILENCE
    slowdown: FindingType | None = link_findings.SLOWDOWN
    missed: FindingType | None = None
    """The receiver acknowledged packets that the capture lacks."""
