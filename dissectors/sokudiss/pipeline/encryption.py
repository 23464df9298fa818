"""TLS secrets, and the connections that could not be decrypted for want of them."""

import os
from collections import Counter
from collections.abc import Iterator
from typing import Protocol

from sokudiss.transport.path import Path, Payload
from sokudiss.transport.tcp import Hole

HELLO_SIZE = 6
"""Enough bytes for `is_client_hello`."""


def is_client_hello(start: bytes | bytearray) -> bool:
    return start[:2] == b"\x16\x03" and start[5:6] == b"\x01"


class Decryption(Protocol):
    """One TLS connection. Offsets in what it yields count plain bytes."""

    def feed(self, path: Path, delivery: Payload | Hole) -> Iterator[Payload | Hole]: ...

    @property
    def held_bytes(self) -> int: ...


class Secrets:
    def __init__(self, keylog: str | os.PathLike[str] | None) -> None:
        self.problems: Counter[str] = Counter()
        """Why connections could not be decrypted, each with the way out, and how many."""

    def add(self, key_log: bytes) -> None:
        """Take secrets embedded in the capture."""

    def decryption(self, client: Path) -> Decryption | None:
        """None if there are no secrets at all, so that the connection can be passed over."""
        return None
