"""Finding text in bytes that a layout reads as something else.

Damage to a type or a length makes a message's name or chat land in fields that are declared
harmless, such as inputs. The less a message is trusted, the less its bytes must look like text.
"""

import re
from collections.abc import Iterator
from enum import IntEnum

from sokudiss.limits import limit

_MAX_PIECES = limit(
    500_000,
    "pieces",
    "Output",
    "Names and chat that `anonymize` looks for in other fields",
    "later ones are found only by looking like text",
)
# Shorter pieces would turn up in numbers by chance.
_SHORTEST_PIECE, _PIECE = 4, 6


class Trust(IntEnum):
    """How sure it is that a message was read with the right layout."""

    MALFORMED = 0
    UNCHECKED = 1
    """Cut by the capture, or of unknown type: nothing shows that the layout is the right one."""
    SOUND = 2


_CHARACTERS = re.compile(rb"(?:[\x20-\xfe]\0?){%d,}" % _SHORTEST_PIECE)
_LOOKS_LIKE_TEXT = {
    # Three characters of any 8-bit encoding, or of UTF-16 in any one alphabet.
    Trust.MALFORMED: re.compile(
        rb"(?:[\x20-\xfe]\0?){3,}|.([\x01-\x1f])(?:.\1){2,}",
        re.S,
    ),
    # Longer than a 32-bit number: ASCII, also as UTF-16, then UTF-8 and Shift JIS.
    Trust.UNCHECKED: re.compile(
        rb"(?:[\w ]\0?){5,}|(?:[\xc2-\xef][\x80-\xbf]{1,2}){3,}|(?:[\x81-\x9f][\x40-\xfc]){4,}"
    ),
    # Not as UTF-16, which a list of 16-bit ids or inputs can spell by chance.
    Trust.SOUND: re.compile(rb"[A-Za-z ]{8,}"),
}
# A held button repeats its byte, which may be a letter.
_FEWEST_DISTINCT = {Trust.MALFORMED: 1, Trust.UNCHECKED: 4, Trust.SOUND: 6}


def text_like(data: bytes, trust: Trust) -> Iterator[range]:
    """The runs of bytes that look like text."""
    for match in _LOOKS_LIKE_TEXT[trust].finditer(data):
        text = match[0].replace(b"\0", b"")
        is_sorted_list = trust is not Trust.MALFORMED and list(text) == sorted(text)
        if len(set(text)) >= _FEWEST_DISTINCT[trust] and not is_sorted_list:
            yield range(*match.span())


class KnownTexts:
    """The names and chat seen so far, in overlapping pieces, so that part of one is found too.

    NULs are left out, which makes Latin text in UTF-16 equal to its 8-bit form.
    """

    def __init__(self) -> None:
        self._pieces: set[bytes] = set()

    def add(self, raw: bytes) -> None:
        text = raw.replace(b"\0", b"")
        if len(self._pieces) < _MAX_PIECES:
            pieces = (text[at : at + _PIECE] for at in range(max(len(text) - _PIECE, 0) + 1))
            self._pieces.update(piece for piece in pieces if len(set(piece)) >= 3)

    def occur_in(self, data: bytes) -> bool:
        for match in _CHARACTERS.finditer(data):
            text = match[0].replace(b"\0", b"")
            if not self._pieces.isdisjoint(
                text[at : at + size]
                for size in range(_SHORTEST_PIECE, _PIECE + 1)
                for at in range(len(text) - size + 1)
            ):
                return True
        return False
