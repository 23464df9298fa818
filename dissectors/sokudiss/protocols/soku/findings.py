"""What can go wrong in a Touhou 12.3 game."""

from sokudiss.sessions.findings import FindingType

# No .rep is promised: a rollback mod, or a capture that began late, leaves none to build.
_SAVE_THE_MATCH = "`sokudiss extract` saves what the capture has of the match's decks and inputs."

HOST_UNREACHABLE = FindingType(
    "soku.host_unreachable",
    "error",
    "HELLOs get no OLLEH.",
    "Check the address, that the host is hosting, and that its UDP port is forwarded and allowed "
    "by its firewall. Behind carrier NAT, use Autopunch or a relay.",
)
WRONG_HOST = FindingType(
    "soku.wrong_host",
    "warning",
    "OLLEH comes from another address than the one that was sent HELLO.",
    "Restart the game and connect again. A host with several addresses can look the same.",
)
INIT_UNANSWERED = FindingType(
    "soku.init_unanswered",
    "error",
    "INIT_REQUESTs get no answer.",
    "Use the same game version, rollback mod and frame rate on both sides. If you go through a "
    "relay, check that a game is behind it.",
)
BLANK_NAMES = FindingType(
    "soku.blank_names",
    "note",
    "Only the short INIT_SUCCESS arrived, which has no profile names.",
    "Join again to see the names. Play is not affected.",
)
HANDSHAKE_ORDER = FindingType(
    "soku.handshake_order",
    "warning",
    "Game traffic follows a refused join, or its sender's own QUIT.",
    "The game does not do this. Look for a bot or a mod, or a join that the capture missed.",
)
AUTOPUNCH_FAILED = FindingType(
    "soku.autopunch_failed",
    "error",
    "Autopunch's relay does not know the peer, or announces a port that the peer does not use.",
    "Run Autopunch on both sides. If a NAT changes ports, forward one or use a relay.",
)
PUNCH_FAILED = FindingType(
    "soku.punch_failed",
    "error",
    "A redirected spectator keeps trying ports and never reaches the node it was sent to.",
    "That node, usually player 2, is behind a NAT or a tunnel. Swap who hosts, or use a relay "
    "that carries spectators.",
)
USELESS_REDIRECT = FindingType(
    "soku.useless_redirect",
    "warning",
    "REDIRECT names a loopback or private address to a requester outside that network.",
    "The players are joined by a tunnel or a LAN. Join it too, or have them connect directly.",
)
SPECTATING_OFF = FindingType(
    "soku.spectating_off",
    "warning",
    "A request to spectate is refused because spectating is not allowed.",
    "Ask the host to allow spectators when hosting.",
)
NOTHING_TO_WATCH = FindingType(
    "soku.nothing_to_watch",
    "note",
    "A request to spectate is refused because nobody has joined the host yet.",
    "Try again once the game has begun.",
)
TREE_LIMIT = FindingType(
    "soku.tree_limit",
    "note",
    "A node has more children than the game allows: one for a player, four for a spectator.",
    "Expected of a relay or a mod. Otherwise the extra spectators cost that player bandwidth.",
)
SPECTATOR_CUT_OFF = FindingType(
    "soku.spectator_cut_off",
    "warning",
    "A spectator's parent quits during a match, or quits and the spectator tries to rejoin.",
    "A spectator depends on every node above it. Join again.",
)
SPECTATOR_BEHIND = FindingType(
    "soku.spectator_behind",
    "warning",
    "A spectator stays over ten seconds behind the players and is not catching up.",
    "Check the links and machines between the players and this spectator.",
)
SOKUROLL_MISMATCH = FindingType(
    "soku.sokuroll_mismatch",
    "error",
    "Only one player sends Sokuroll's packets. Without SWR such a pair connects and freezes.",
    "Turn Sokuroll on for both players or for neither.",
)
START_FROZEN = FindingType(
    "soku.start_frozen",
    "error",
    "Match set-up repeats for five seconds or more and no battle follows.",
    "A set-up packet was lost or one game hung while loading. Reconnect, and update Giuroll if "
    "you use it.",
)
LAG = FindingType(
    "soku.lag",
    "warning",
    "The round trip rises well above its usual value for two seconds or more.",
    "Use a cable in place of Wi-Fi, and stop downloads and streams on both sides.",
)
LONG_ROUND_TRIP = FindingType(
    "soku.long_round_trip",
    "warning",
    "The median round trip between the players is 200 ms or more.",
    "Avoid distant relays and VPNs. A rollback mod hides some of the delay.",
)
PACKET_LOSS = FindingType(
    "soku.packet_loss",
    "warning",
    "3% or more of one player's packets are lost on the way.",
    "Use a cable in place of Wi-Fi, and stop downloads and streams on both sides.",
)
STALL = FindingType(
    "soku.stall",
    "warning",
    "A battle stands still for half a second or more.",
    "Look at the side that went quiet: its Wi-Fi, or a program that took the processor.",
)
SLOW_GAME = FindingType(
    "soku.slow_game",
    "warning",
    "A battle runs below 54 frames a second for three seconds or more.",
    "If a machine is the cause, close other programs and turn off power saving.",
)
FRAME_ORDER = FindingType(
    "soku.frame_order",
    "warning",
    "The host's frame numbers jump and carry on from there, with no change of scene.",
    "The game does not do this. Look for a mod, or for two captures joined together.",
)
DESYNC = FindingType(
    "soku.desync",
    "error",
    "The players' Sokuroll, Giuroll or DesyncDetector states differ. It is a warning if they agree "
    "again at once. The unmodified game sends no state.",
    "Use the same mods and versions on both sides, then start a new match.",
)
PLAYER_LEFT = FindingType(
    "soku.player_left",
    "note",
    "A player quits, or presses Escape under Giuroll, during a battle.",
    f"This was a choice and not a lost connection. {_SAVE_THE_MATCH}",
)
PEER_SILENT = FindingType(
    "soku.peer_silent",
    "warning",
    "One side sends nothing for three seconds, with no QUIT, while the other keeps sending.",
    f"Check the silent side for a crash or a dropped connection. {_SAVE_THE_MATCH}",
)
