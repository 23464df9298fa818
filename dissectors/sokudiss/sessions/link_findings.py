"""Findings about links, which any game gets that has no id of its own for them."""

from sokudiss.sessions.findings import Cause, FindingType

_CHECK_THE_LINE = "Use a cable in place of Wi-Fi, and stop downloads and streams at both ends."
_SEE_THE_VERDICT = "The verdict says whether a machine or the link was the cause."

LOSS = FindingType(
    "link.loss",
    "warning",
    "Packets were lost on the way. A note if they were few, or under 1% over their span.",
    _CHECK_THE_LINE,
)
LAG = FindingType(
    "link.lag",
    "warning",
    "For two seconds or more, round trips were above the link's best by half and by 50 ms.",
    _CHECK_THE_LINE,
)
LONG_ROUND_TRIP = FindingType(
    "link.long_round_trip",
    "warning",
    "The usual round trip is 150 ms or more.",
    "Avoid distant relays and VPNs, or play with somebody nearer.",
)
BLOCKED = FindingType(
    "link.blocked",
    "warning",
    "TCP data did not get through for a second or more.",
    "Check the cable, the Wi-Fi and the router at both ends.",
)
STALL = FindingType(
    "link.stall",
    "warning",
    "What moves the game on did not come for half a second or more.",
    _SEE_THE_VERDICT,
)
SILENCE = FindingType(
    "link.silence",
    "warning",
    "A peer fell silent with no goodbye, while the other went on sending.",
    _SEE_THE_VERDICT,
)
SLOWDOWN = FindingType(
    "link.slowdown",
    "warning",
    "A peer ran below the game's pace for three seconds or more, over a sound link.",
    "On that machine, close other programs and turn off power saving.",
)
UNREACHABLE = FindingType(
    "link.unreachable",
    "warning",
    "No game was recognised, and a TCP connection was refused or got no answer.",
    "Check the address and port, and that the game is hosting. Forward the port on the host's "
    "router, and allow it in the host's firewall.",
    causes=(Cause.UNREACHABLE,),
)
