"""What can go wrong in RetroArch netplay."""

from sokudiss.sessions.findings import FindingType

_SAME_RELEASE = "Use the same release of RetroArch on every machine."

HOST_UNREACHABLE = FindingType(
    "retroarch.host_unreachable",
    "error",
    "A TCP connection to the netplay port, or to a port close to a known host's, never opened.",
    "Check the address and port, and that the host is hosting. Forward the TCP port on the "
    "host's router and allow it in the firewall, or use a relay server.",
)
HOST_FULL = FindingType(
    "retroarch.host_full",
    "error",
    "The host answered a client with FULL.",
    "Raise Max Simultaneous Connections on the host, or wait for someone to leave.",
)
BANNED = FindingType(
    "retroarch.banned",
    "error",
    "The host answered a client with DENY.",
    "The host has banned this address. Ask its owner.",
)
INCOMPATIBLE_VERSION = FindingType(
    "retroarch.incompatible_version",
    "error",
    "The two ends have no protocol in common, or one hung up straight after the headers.",
    _SAME_RELEASE,
)
HEADER_UNANSWERED = FindingType(
    "retroarch.header_unanswered",
    "error",
    "A client's header drew no netplay header in return.",
    "Check that the port is RetroArch's. With a relay, join through the lobby or with the "
    "host's current session id.",
)
WRONG_PASSWORD = FindingType(
    "retroarch.wrong_password",
    "error",
    "The host hung up on a PASSWORD without sending INFO.",
    "Type the password again. Upper and lower case differ.",
)
CORE_MISMATCH = FindingType(
    "retroarch.core_mismatch",
    "error",
    "A client hung up on the host's INFO without sending its own, or the core names differ.",
    "Load the host's core on the client.",
)
INFO_ORDER = FindingType(
    "retroarch.info_order",
    "error",
    "A client hung up on the host's INFO, and its build is of an age that orders INFO otherwise. "
    'RetroArch then reports a "different core" even if the cores are the same.',
    _SAME_RELEASE,
)
CONTENT_MISMATCH = FindingType(
    "retroarch.content_mismatch",
    "warning",
    "The content CRCs of host and client differ. RetroArch lets the game start.",
    "Use the very same file: the same region, revision and patches.",
)
CORE_VERSION_MISMATCH = FindingType(
    "retroarch.core_version_mismatch",
    "warning",
    "Host and client run different versions of one core. RetroArch lets the game start.",
    "Update the core on both machines.",
)
PLAY_REFUSED = FindingType(
    "retroarch.play_refused",
    "warning",
    "The host answered PLAY with MODE_REFUSED. Only a note for a client that may only watch.",
    "Use the players' password, ask for a free port or for none, or try again in a moment.",
)
DESYNC = FindingType(
    "retroarch.desync",
    "warning",
    "A client asked for the host's state because its own differed. An error once that happens "
    "at three checks in a row.",
    "Once is common and heals itself. If it recurs, use the same content, core version and core "
    "options, or a core that is deterministic.",
)
STATE_REJECTED = FindingType(
    "retroarch.state_rejected",
    "error",
    "A client hung up straight after its first savestate, or after one of a different size.",
    "Use the same core version, core options and kind of machine. Load a saved state before "
    "hosting, not during the game.",
)
COMMAND_REJECTED = FindingType(
    "retroarch.command_rejected",
    "error",
    "A NAK, or a client hung up straight after a RESET for a frame already sent or after an echo "
    "of its input that came when it had begun to spectate.",
    "This is a fault in RetroArch. Join again, and try a newer release.",
)
FROZE = FindingType(
    "retroarch.froze",
    "warning",
    "A player sent no input for half a second or more, with no pause and no sign of a bad link. "
    "An error if it never resumed and the other end hung up.",
    "Look at that machine: a minimised window, a dialog, a sleeping disk or a heavy core.",
)
SLOW_PEER = FindingType(
    "retroarch.slow_peer",
    "warning",
    "A client stays 45 frames or more behind the host, or the host keeps telling one to wait.",
    "Use a lighter core or shader on the slow machine, and check its frame rate and V-Sync.",
)
BAD_LINK = FindingType(
    "retroarch.bad_link",
    "warning",
    "At least ten TCP segments and 2% of all were sent again, a gap in input lines up with "
    "resent segments or a slow ping, or pings stay slow.",
    "Use a cable instead of Wi-Fi, stop other transfers, or add frames of input latency.",
)
STUCK_AFTER_RESUME = FindingType(
    "retroarch.stuck_after_resume",
    "warning",
    "The receiver of a RESUME sent no more input.",
    "RetroArch 1.14.0 and 1.22.2 do this. Join again, and turn off Allow Pausing on the host.",
)
OUT_OF_ORDER = FindingType(
    "retroarch.out_of_order",
    "warning",
    "A handshake command came out of turn, a client sent a command that only hosts send, or a "
    "player's frames skipped ahead with no load, reset or change of mode.",
    "No known release does this. Suspect a modified build, or a proxy in between.",
)
