"""Names for OgarII's numbers."""

from enum import Enum, auto

PLAYER, PELLET, VIRUS, EJECTED, MOTHERCELL = range(5)
CELL_TYPES = {
    PLAYER: "player",
    PELLET: "pellet",
    VIRUS: "virus",
    EJECTED: "ejected mass",
    MOTHERCELL: "mothercell",
}
# Teams changed its number in 1.3.3.
MODES = {0: "FFA", 1: "Teams", 2: "Teams"}
TEAMS = ("red", "green", "blue")

SPAWN, SPECTATE, EJECT, CHAT = 0x01, 0x02, 0x10, 0x80
CONTROLS = {
    SPAWN: "spawn",
    SPECTATE: "spectate",
    0x04: "Q down",
    0x08: "Q up",
    EJECT: "eject",
    0x20: "minions eject",
    0x40: "minions freeze",
    CHAT: "chat",
}

CLOSE_CODES = {
    1000: "1000 normal",
    1001: "1001 going away",
    1002: "1002 protocol error",
    1003: "1003 unsupported data",
    1007: "1007 invalid data",
    1008: "1008 policy violation",
    1009: "1009 message too big",
    1010: "1010 extension missing",
    1011: "1011 internal error",
    1012: "1012 service restart",
    1013: "1013 try again later",
    1014: "1014 bad gateway",
}


class Cause(Enum):
    VERSION = auto()
    MESSAGE = auto()
    IDLE = auto()
    BANNED = auto()
    KICKED = auto()


CLOSE_REASONS = {
    "Unsupported protocol version": Cause.VERSION,
    "Unexpected protocol version": Cause.VERSION,
    "Ambiguous protocol": Cause.VERSION,
    "Unknown message type": Cause.MESSAGE,
    "Unexpected message format": Cause.MESSAGE,
    "Unexpected message size": Cause.MESSAGE,
    "Unexpected message": Cause.MESSAGE,
    "Bad message format": Cause.MESSAGE,
    "Maximum dormancy time exceeded": Cause.IDLE,
    "Remote address is forbidden": Cause.BANNED,
    "Manual connection close call": Cause.KICKED,
}
"""Every reason that the stock server gives."""
