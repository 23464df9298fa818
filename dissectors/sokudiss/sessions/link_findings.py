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
    "note",
    "No game was recognised, and a TCP connection was refused or got no answer, or a UDP flow "
    "drew only ICMP errors.",
    "Check the address and port, and that the game is hosting. Forward the port on the host's "
    "router, and allow it in the host's firewall.",
    causes=(Cause.UNREACHABLE,),
)
UPGRADE_REFUSED = FindingType(
    "link.upgrade_refused",
    "note",
    "No game was recognised, and a server answered a WebSocket upgrade with another status than "
    "101.",
    "Check the address, the path, and whether it should be ws:// or wss://. A proxy in front of "
    "the server must pass on the Upgrade and Connection headers.",
    "{0} asked {address} for a WebSocket and was refused with HTTP status {status}",
    causes=(Cause.REFUSED,),
)
TLS_TO_HTTP = FindingType(
    "link.tls_to_plain_server",
    "note",
    "No game was recognised, and a server answered a TLS hello in plain text, or hung up on it.",
    "Connect with ws:// in place of wss://, or put a TLS proxy in front of the server. A page "
    "that was loaded over https:// may only use wss://.",
    "{0} began TLS, but {address} answered in plain HTTP, with status {status}",
    causes=(Cause.MISMATCH,),
)
TLS_TO_TEXT = TLS_TO_HTTP.variant("{0} began TLS, but {address} answered in plain text")
TLS_HUNG_UP = TLS_TO_HTTP.variant(
    "{0} began TLS, but {address} hung up without an answer: it may be a plain server, or it or "
    "a firewall turned the client away"
)._replace(causes=(Cause.MISMATCH, Cause.REFUSED))
