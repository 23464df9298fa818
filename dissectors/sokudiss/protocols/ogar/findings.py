"""What can go wrong between an OgarII server and its clients."""

from sokudiss.sessions.findings import FindingType

CONNECT_FAILED = FindingType(
    "ogar.connect_failed",
    "warning",
    "A TCP connection was refused or unanswered by a server that the capture shows to be OgarII.",
    "Check that the server was running then, and that no firewall stands in the way.",
)
UPGRADE_REFUSED = FindingType(
    "ogar.upgrade_refused",
    "error",
    "A known server, or a proxy in front of it, answered the WebSocket upgrade with an HTTP error.",
    "Ask the operator about connection limits, allowed origins and bans.",
)
VERSION_REFUSED = FindingType(
    "ogar.version_refused",
    "error",
    "The server closed the connection over the client's first message.",
    "Greet with revision 3 from server 1.2.4 on and with 1 before it, or use the legacy protocol.",
)
MESSAGE_REFUSED = FindingType(
    "ogar.message_refused",
    "error",
    "The server closed the connection over a message's type, format or size.",
    "Use a client that is made for this server.",
)
IDLE_TIMEOUT = FindingType(
    "ogar.idle_timeout",
    "warning",
    "The server closed the connection because the client had been silent for too long.",
    "Keep the game's tab in front; a client should send something at least once a minute.",
)
BANNED = FindingType(
    "ogar.banned",
    "error",
    "The server closed the connection because it bans the client's address or web page.",
    "Ask the operator to lift the ban.",
)
SERVER_FULL = FindingType(
    "ogar.server_full",
    "error",
    "The server closed the connection at its limit of players, or of connections from one address.",
    "Close the game's other tabs, or try again later.",
)
KICKED = FindingType(
    "ogar.kicked",
    "warning",
    "The server closed the connection of its own accord, or with an error that OgarII never gives.",
    "Ask the operator whether the server or a proxy in front of it was stopped.",
)
CONNECTION_LOST = FindingType(
    "ogar.connection_lost",
    "warning",
    "The TCP connection ended without a WebSocket close. A note if the client ended it.",
    "Look for a crash at that end, or a proxy or router that drops connections.",
)
SERVER_SILENT = FindingType(
    "ogar.server_silent",
    "warning",
    "A client in a world kept sending for 5 s, and nothing came from the server.",
    "Check the server's log for a hang, and the network between the two.",
)
STALL = FindingType(
    "ogar.stall",
    "warning",
    "The server's ticks stopped arriving for a second or more.",
    "With retransmissions, try a cable instead of Wi-Fi; without, look at the server's machine.",
)
SLOW_TICKS = FindingType(
    "ogar.slow_ticks",
    "warning",
    "The server ran under 20 ticks a second. A note if it never ran faster, as it may be set so.",
    "Run fewer bots, pellets or worlds, or move the server to a faster machine.",
)
SERVER_LOAD = FindingType(
    "ogar.server_load",
    "warning",
    "The server reported ticks that overran their time. A note unless three reports in a row do.",
    "Run fewer bots, pellets or worlds, or move the server to a faster machine.",
)
LAG = FindingType(
    "ogar.lag",
    "warning",
    "Round trips to the server stayed well above their best for two seconds or more.",
    "Stop other downloads on the line, use a cable, or pick a nearer server.",
)
NO_TEAM_SHARES = FindingType(
    "ogar.no_team_shares",
    "note",
    "The team chart holds NaN, as it does in the modern protocol from server 1.3.3 on.",
    "Use a client of the legacy protocol, whose chart is right.",
)
