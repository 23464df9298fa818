"""How a TCP connection opens or fails to, apart from the reassembly that only its data needs."""

from enum import Enum, auto

from sokudiss.limits import SECOND
from sokudiss.transport.path import FlowEventKind

FAILED_TO_OPEN = (FlowEventKind.REFUSED, FlowEventKind.UNANSWERED)
# How long a SYN waits for its answer: as the capture goes on, and when the capture has ended.
SYN_TIMEOUT, SYN_TIMEOUT_AT_END = 4 * SECOND, 2 * SECOND


class Membership(Enum):
    """Which connection a segment with this one's addresses and ports belongs to."""

    THIS = auto()
    STRAY = auto()
    """Its sequence number is far off: it is damaged, or of a connection whose SYN was missed."""
    NEXT = auto()
    """A new connection reuses the ports."""
