"""Where commands begin and end, and finding a boundary again after a gap."""

import re
from collections.abc import Container, Iterator
from functools import cache
from struct import Struct

from sokudiss.limits import KIB, MIB, limit
from sokudiss.protocols.retroarch.labels import COMMANDS, DEVICE_WORDS, PORT_COUNT, Command

_MALFORMED = "the message is malformed, and decoding goes on at the next command"
MAX_STATE = limit(
    128 * MIB, "bytes", "RetroArch", "A savestate or save RAM, packed or inflated", _MALFORMED
)
_MAX_OTHER = limit(64 * KIB, "bytes", "RetroArch", "Any other command", _MALFORMED)
HEAD_SIZE = 8
SYNC_SIZE, _SYNC_SIZE_V4 = 184, 108
MAX_CLIENTS = 32
_MAX_COMMAND = 0xFFFF
# The most that `_fits` looks at.
_PREVIEW = 17

read_head = Struct(">II").unpack_from
_read_preview = Struct(">8xIIB").unpack_from

_SIZES: dict[int, Container[int]] = {
    Command.INPUT: range(8, 12 + 4 * PORT_COUNT * max(DEVICE_WORDS.values()), 4),
    Command.NOINPUT: (4,),
    Command.NICK: (32,),
    Command.PASSWORD: (64,),
    Command.INFO: (0, 68),
    Command.SYNC: range(_SYNC_SIZE_V4, MAX_STATE),
    Command.PLAY: (0, 4),
    Command.MODE: (8, 60),
    Command.MODE_REFUSED: (4,),
    Command.CRC: (8,),
    Command.LOAD_SAVESTATE: range(8, MAX_STATE),
    Command.PAUSE: (32,),
    Command.STALL: (4,),
    Command.RESET: (4,),
    Command.NETPACKET: range(_MAX_OTHER),
    Command.FLIP_PLAYERS: (4,),
    Command.PLAYER_CHAT: range(1, 128),
    Command.SETTING_ALLOW_PAUSING: (4,),
    Command.SETTING_INPUT_LATENCY_FRAMES: (8,),
}


@cache
def _command_pattern() -> re.Pattern[bytes]:
    # ACK, NAK and DISCONNECT are left out: they look like an idle player's number and buttons.
    numbers = (each.to_bytes(4) for each in COMMANDS if each >= Command.INPUT)
    return re.compile(b"|".join(map(re.escape, numbers)))


def is_usual(command: int, size: int) -> bool:
    return command in COMMANDS and size in _SIZES.get(command, (0,))


def is_credible(command: int, size: int) -> bool:
    """Whether a head that lies where a command should begin has a size that can be trusted."""
    return (size <= _MAX_OTHER and command <= _MAX_COMMAND) or is_usual(command, size)


def total_size(command: int, size: int) -> int:
    return HEAD_SIZE + size + (4 if command == Command.NETPACKET else 0)


def _fits(data: bytearray, position: int, command: int, size: int) -> bool:
    """Whether a command may begin here. Some have almost any size, so their fields are checked."""
    if not is_usual(command, size):
        return False
    if len(data) - position < _PREVIEW:
        return True
    first, second, third = _read_preview(data, position)
    if command == Command.LOAD_SAVESTATE:
        is_zlib = third == 0x78
        return bool(second == size - 8 or (is_zlib and 0 < second <= MAX_STATE))
    if command == Command.NETPACKET:
        return bool(first < MAX_CLIENTS or first == 0xFFFF)
    if command == Command.SYNC:
        return bool(0 < second & 0x7FFFFFFF < 1 << PORT_COUNT and third == 0)
    return command != Command.INPUT or second & 0x7FFFFFFF < MAX_CLIENTS


def find_boundary(data: bytearray, is_final: bool) -> tuple[int, bool]:
    """How many bytes are surely not the start of a command, and whether one starts after them.

    A command is believed if another follows it or the data ends with it. With `is_final` no more
    data will come, so a command that is cut short is believed too.
    """
    position, find_command = 0, _command_pattern().search
    while (found := find_command(data, position)) and found.start() + HEAD_SIZE <= len(data):
        position = found.start()
        command, size = read_head(data, position)
        if _fits(data, position, command, size):
            left = len(data) - position - total_size(command, size)
            # The small numbers of the commands without a payload are common in other data.
            is_distinct = size > 0 or command >= Command.PING_REQUEST
            if left < HEAD_SIZE:
                return position, is_final or (left == 0 and is_distinct)
            following = read_head(data, len(data) - left)
            if following != (Command.ACK, 0) and is_usual(*following):
                return position, True
        position += 1
    return max(len(data) - HEAD_SIZE, 0), False


def commands_in(data: bytearray) -> Iterator[tuple[int, bytes]]:
    """The number and payload of each whole command of the first unbroken run."""
    position, is_found = find_boundary(data, is_final=True)
    while is_found and position + HEAD_SIZE <= len(data):
        command, size = read_head(data, position)
        end = position + total_size(command, size)
        if end > len(data) or not is_usual(command, size):
            return
        yield command, bytes(data[position + HEAD_SIZE : end])
        position = end
