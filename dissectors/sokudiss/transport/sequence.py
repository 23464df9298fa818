"""Sequence numbers that wrap around (serial number arithmetic, RFC 1982)."""


def unwrap(number: int, near: int, bits: int) -> int:
    """The integer closest to `near` that a counter of this many bits would show as `number`.

    With the previous result as `near`, a counter keeps rising across its wrap:
    `unwrap(2, near=65_535, bits=16)` is 65,538. Exactly half the range away counts as behind.
    """
    half = 1 << bits - 1
    return near + (number - near + half) % (2 * half) - half
