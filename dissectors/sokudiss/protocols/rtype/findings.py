"""What can go wrong in a game of R-Type."""

from sokudiss.sessions.findings import FindingType

_CHECK_LINK = "Use a cable in place of Wi-Fi, and stop downloads and streams on both ends."
_FOR_AUTHORS = "This is a fault in that program, not in the network. Tell its authors."

# Joining and leaving.

SERVER_UNREACHABLE = FindingType(
    "rtype.server_unreachable",
    "error",
    "A request for a challenge or for the server's details got no reply. It is a warning if the "
    "capture ends too soon to be sure.",
    "Check the address and port, that the server is running, and that its firewall and router "
    "let that UDP port in. Client and server must speak the same dialect.",
)
CONNECT_UNANSWERED = FindingType(
    "rtype.connect_unanswered",
    "error",
    "A CONNECT got no reply, which is how the server refuses a wrong challenge, a repeat, or a "
    "player too many. It is less than an error if the client got in anyway or may yet have.",
    "The client never tries again by itself: connect anew. A server of the text dialect never "
    "frees a slot, so restart it if it is full.",
)
PROTOCOL_MISMATCH = FindingType(
    "rtype.protocol_mismatch",
    "error",
    "A client asked for another protocol version than the server's. It is a warning if the client "
    "got in later.",
    "Use the same version of the game on both ends.",
)
DISCONNECTED = FindingType(
    "rtype.disconnected",
    "warning",
    "The server turned a client away or dropped it, unasked and not because it was shutting down.",
    "The reason is the server's own. Its log may say more.",
)
DISCONNECT_INCOMPLETE = FindingType(
    "rtype.disconnect_incomplete",
    "note",
    "Text dialect: srv_disconnect was not sent three times, 100 ms apart, or did not answer a "
    "client's disconnect command.",
    "If packets were not lost, this is a fault in the server.",
)
SERVER_SILENT = FindingType(
    "rtype.server_silent",
    "error",
    "Release dialect: a client's heartbeats went unanswered for about 1.5 s, when it gives up.",
    "See whether the server crashed or froze. If other players carried on, it was this link.",
)
CLIENT_SILENT = FindingType(
    "rtype.client_silent",
    "warning",
    "Release dialect: a client that had not said goodbye was silent for about 5 s, when the server "
    "drops it.",
    "The game crashed or froze on that machine, or its connection went down.",
)

# The link.

PACKET_LOSS = FindingType(
    "rtype.packet_loss",
    "warning",
    "Packets were lost. The game's own grades set the severity: a note up to 10%, a warning up to "
    "20%, and an error above that.",
    _CHECK_LINK,
)
LAG = FindingType(
    "rtype.lag",
    "warning",
    "The round trip stayed well above the link's best for two seconds or more.",
    _CHECK_LINK,
)
CAPTURE_GAP = FindingType(
    "rtype.capture_gap",
    "note",
    "Sequence numbers are absent from the capture although their receiver did not miss them. This "
    "is not a fault of the game.",
    "Capture with a filter or a larger buffer, so that the capture tool keeps up.",
)
DUPLICATES = FindingType(
    "rtype.duplicate_packets",
    "note",
    "A sequence number came again although nobody asked for it.",
    "The game ignores repeats. Many of them point to a loop in the network or a faulty VPN.",
)
ACK_AHEAD = FindingType(
    "rtype.ack_ahead",
    "warning",
    "A packet or command was acknowledged before it had been sent.",
    _FOR_AUTHORS,
)

# The release dialect.

RESEND_MISSING = FindingType(
    "rtype.resend_missing",
    "warning",
    "Release dialect: heartbeats asked for a datagram for over a second, during which everything "
    "sent after it had to wait.",
    _CHECK_LINK,
)
LOSS_UNNOTICED = FindingType(
    "rtype.loss_unnoticed",
    "warning",
    "Release dialect: the newest datagram was lost, and for over a second none followed to reveal "
    "the gap. The game has no timer for resending.",
    "Press a key: the next datagram makes the other side ask for the lost one.",
)
STATE_RESET = FindingType(
    "rtype.state_reset",
    "warning",
    "Release dialect: the server reset a client's state after a receive error. It is an error once "
    "20 resets come each within 2 s of the last, which disconnects the client.",
    "Look for damaged or lost packets just before it, and use the same build on both ends.",
)
HEARTBEAT_RATE = FindingType(
    "rtype.heartbeat_rate",
    "warning",
    "Release dialect: by the client's own clock, its heartbeats were far from 66.7 ms apart.",
    "If they are slow, that machine is overloaded: close other programs.",
)
TRAILER_INSIDE = FindingType(
    "rtype.trailer_inside",
    "warning",
    "Release dialect: the trailer's four bytes occur inside a frame, where the receiver cuts it.",
    "It is a weakness of the game's framing, and nothing that a player can change.",
)

# The text dialect.

NO_GAMESTATE = FindingType(
    "rtype.no_gamestate",
    "note",
    "Text dialect: a client was let in and then sent nothing.",
    "The only known server of this dialect stops at the handshake. Use the release to play.",
)
BAD_GAMESTATE = FindingType(
    "rtype.bad_gamestate",
    "warning",
    "Text dialect: the gamestate was not the first thing sent, came twice, or named another slot "
    "than CONNECT_RESPONSE did.",
    _FOR_AUTHORS,
)
WRONG_SERVER_ID = FindingType(
    "rtype.wrong_server_id",
    "warning",
    "Text dialect: a client's packets name another server id than the one it was given.",
    "The server may have been restarted. Connect anew.",
)
COMMAND_UNACKNOWLEDGED = FindingType(
    "rtype.command_unacknowledged",
    "error",
    "Text dialect: a command was resent to the end of its retries (1 s for the server, 2 s for a "
    "client), after which the peer counts as gone.",
    "The peer crashed or froze, or the link went down.",
)
RESEND_TIMING = FindingType(
    "rtype.resend_timing",
    "note",
    "Text dialect: an unacknowledged command was not resent at about every 200 ms.",
    _FOR_AUTHORS,
)
SNAPSHOT_RATE = FindingType(
    "rtype.snapshot_rate",
    "warning",
    "Text dialect: over five seconds the server sent clearly fewer than 20 snapshots a second, or "
    "(a note) clearly more than 30.",
    "If they are few, the server's machine is overloaded or it has lowered its rate.",
)
STALL = FindingType(
    "rtype.stall",
    "warning",
    "Text dialect: no snapshot came for half a second or more, though none was lost.",
    "If the server stood still, look at that machine's load; if not, at the link.",
)
SNAPSHOTS_UNACKNOWLEDGED = FindingType(
    "rtype.snapshots_unacknowledged",
    "warning",
    "Text dialect: for two seconds a client sent packets but acknowledged no snapshot, or (a "
    "note) it passed over one that its headers show it got.",
    "Either the snapshots do not reach it, as with a firewall on its side, or it is at fault.",
)
DELTA_TOO_OLD = FindingType(
    "rtype.delta_too_old",
    "warning",
    "Text dialect: a snapshot builds on one that is older than the 32 that a client keeps.",
    _FOR_AUTHORS,
)
FULL_SNAPSHOT_REQUESTED = FindingType(
    "rtype.full_snapshot_requested",
    "note",
    "Text dialect: a client lost track of the deltas and asked for a full snapshot.",
    _CHECK_LINK,
)
FULL_SNAPSHOT_NOT_REQUESTED = FindingType(
    "rtype.full_snapshot_not_requested",
    "warning",
    "Text dialect: a client missed over five snapshots in a row, or a delta's base, and did not "
    "ask for a full snapshot.",
    _FOR_AUTHORS,
)
FULL_SNAPSHOT_NOT_SENT = FindingType(
    "rtype.full_snapshot_not_sent",
    "warning",
    "Text dialect: a second after a client asked for a full snapshot, only deltas had come.",
    "If packets were not lost, this is a fault in the server.",
)
MOVE_COUNT = FindingType(
    "rtype.move_count",
    "note",
    "Text dialect: cli_move does not carry three or four inputs.",
    "With fewer, a lost packet loses a key press.",
)
OUT_OF_RANGE = FindingType(
    "rtype.out_of_range",
    "note",
    "Text dialect: a name or chat line is longer, or a number larger, than the document allows.",
    "The known server accepts it, but another may not.",
)
