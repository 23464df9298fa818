"""A target: functions of bytes that raise on a fault."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple
from zlib import crc32

from sokudiss.pipeline.report import Report
from sokudiss.protocols import registry
from tools.fuzz.commands import COMMANDS, exercise
from tools.fuzz.in_memory import Frames, read
from tools.fuzz.script import ports_from

Seeds = Callable[[], Iterable[bytes]]
# A command takes some twenty times as long as the library alone.
_COMMAND_EVERY = 256
SELDOM = 7
"""How often a target below the games runs the analysis and views, which triple its time."""


class Target(NamedTuple):
    about: Sequence[str]
    """The modules and packages of sokudiss whose branches guide the fuzzer."""
    longest: int
    seeds: Seeds
    in_memory: Callable[[bytes], object]
    as_user: Callable[[bytes, int], object]
    """On disk, through the command that the number picks."""
    is_json: bool = False

    def run(self, data: bytes) -> None:
        self.in_memory(data)
        turn, rest = divmod(crc32(data), _COMMAND_EVERY)
        if not rest:
            self.as_user(data, turn)


def command_for(turn: int) -> str:
    return list(COMMANDS)[turn % len(COMMANDS)]


def of_frames(
    about: Sequence[str],
    longest: int,
    seeds: Seeds,
    frames_of: Callable[[bytes], Frames],
    game: str,
    port: int,
    analyse_every: int = 1,
) -> Target:
    """An input's first byte says whether -d forces the game, and the rest makes the frames."""
    parts = registry.named(game).parts
    transports = ["udp"] * bool(parts.datagrams) + ["tcp"] * bool(parts.streams)
    forcing = [
        f"{transport}.port=={port}-{ports_from(port)[-1]},{game}" for transport in transports
    ]

    def rules(data: bytes) -> list[str]:
        return forcing if int.from_bytes(data[:1]) & 1 else []

    def in_memory(data: bytes) -> Report:
        return read(frames_of(data[1:]), rules(data), analyse=crc32(data) % analyse_every == 0)

    def as_user(data: bytes, turn: int) -> None:
        options = [f"-d{rule}" for rule in rules(data)]
        exercise(command_for(turn), bytes(frames_of(data[1:])), options)

    def both_ways() -> Iterator[bytes]:
        return (first + seed for seed in seeds() for first in (b"\0", b"\1"))

    return Target(about, longest, both_ways, in_memory, as_user)
