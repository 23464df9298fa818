"""What can go wrong in a game of Age of Empires II."""

from sokudiss.sessions.findings import FindingType

_CHECK_THE_LINK = "use a cable instead of Wi-Fi, and stop downloads on that line."
_OPEN_THE_PORTS = "open or forward ports 47624 and 2300-2400, for TCP and UDP."

DESYNC = FindingType(
    "aoe2.desync",
    "error",
    "Two players' checksums for one turn differ: they no longer play the same game.",
    "Make sure that everyone has the same version, data files, mods and map script, then restore "
    "a game saved before that turn.",
)
CHECKSUM_TURN = FindingType(
    "aoe2.checksum_turn",
    "warning",
    "A checksum is not for the turn two before its header's.",
    "Compare game versions. An unmodified 1.0c is not known to do this.",
)
TURN_LAG = FindingType(
    "aoe2.turn_lag",
    "warning",
    "A player closes a turn below the one in the message's header, which is said to be the last "
    "turn that they had in sync.",
    "Look for a desync at about that turn.",
)
STRAY_PONG = FindingType(
    "aoe2.stray_pong",
    "warning",
    "A pong returns a value that no ping had. It is a note if no ping was waiting, since the "
    "capture may have missed one.",
    "Look for a proxy or a tool between the players that changes the game's packets.",
)
PING_UNANSWERED = FindingType(
    "aoe2.ping_unanswered",
    "warning",
    "Pings in a row got no pong. A single one is a note, since the capture may have missed it.",
    f"If none is ever answered, {_OPEN_THE_PORTS}",
)
LOSS = FindingType(
    "aoe2.loss",
    "warning",
    "A sender's serials towards one player have a gap that the player did not acknowledge. It is a "
    "note if the game went on without a resend, since the capture then most likely missed them.",
    f"At both ends, {_CHECK_THE_LINK}",
)
RETRANSMISSION = FindingType(
    "aoe2.retransmission",
    "note",
    "A message was sent to the same player again, because it or its acknowledgement was lost.",
    f"A few do no harm. If there are many, {_CHECK_THE_LINK}",
)
UNACKNOWLEDGED = FindingType(
    "aoe2.unacknowledged",
    "note",
    "A message was not acknowledged within 5 s, by a player who acknowledges others.",
    "If it was never resent either, only the capture missed the acknowledgement.",
)
SERIAL_RESET = FindingType(
    "aoe2.serial_reset",
    "note",
    "A player's serials start again in the middle of play. They do so when a game is launched, "
    "which is not reported.",
    "None is needed if the game was restarted or restored at that point.",
)
STALL = FindingType(
    "aoe2.stall",
    "note",
    "No turn was closed for a second and for three turns' time, while the others waited for the "
    "player on the lowest turn.",
    f"On a slow machine, close other programs. Otherwise, {_CHECK_THE_LINK}",
)
LATE_MESSAGE = FindingType(
    "aoe2.late_message",
    "warning",
    "An action or a chat line is for a turn that its recipient has already played, so the game "
    "drops it.",
    "If only some players dropped an action, expect a desync.",
)
PAUSE = FindingType(
    "aoe2.pause",
    "note",
    "Turns stopped with nobody waiting for anybody, and only pings flowed.",
    "None is needed.",
)
SILENCE = FindingType(
    "aoe2.silence",
    "warning",
    "A player sent nothing for 25 s while the others went on writing to them. The game drops such "
    "a player after about 120 s, or 98 s before turn 8.",
    "Ask that player whether the game crashed or the connection went down.",
)
FORGED_CHAT = FindingType(
    "aoe2.forged_chat",
    "warning",
    "A chat line has a wrong length field, is longer than can be typed, is for a turn far ahead, "
    "or comes from an address other than its player's.",
    "Do not trust that line: anyone who can reach the game's port can speak in a player's name.",
)
CHEAT = FindingType(
    "aoe2.cheat",
    "note",
    "A player entered a cheat code.",
    "Clear Allow Cheats in the lobby if this was not agreed.",
)
LAG = FindingType(
    "aoe2.lag",
    "warning",
    "Successive pings took half as long again as the link's best, and 50 ms more.",
    f"At both ends, {_CHECK_THE_LINK}",
)
SEARCH_UNANSWERED = FindingType(
    "aoe2.search_unanswered",
    "warning",
    "One address was asked for its games three times over 3 s or more, and never answered.",
    f"Check the address and that the lobby is open, then on both sides {_OPEN_THE_PORTS}",
)
JOIN_FAILED = FindingType(
    "aoe2.join_failed",
    "warning",
    "A TCP connection to a port that DirectPlay announced was refused or unanswered, or the host "
    "refused to give out an id.",
    f"If the lobby is neither full nor locked, {_OPEN_THE_PORTS}",
)
