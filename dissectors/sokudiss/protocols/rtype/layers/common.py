"""What the two dialects share."""

from typing import ClassVar

from sokudiss.layout import Layout, Reading, Text
from sokudiss.layout.field import Masks

SHUTDOWN, VERSION_MISMATCH = "Server shutting down", "Protocol version mismatch"
_USUAL_REASONS = {
    reason.encode()
    for reason in (
        SHUTDOWN,
        VERSION_MISMATCH,
        "Kicked by admin",
        "Timeout",
        "Server full",
        "Duplicate connection",
    )
}

CHALLENGE_DOC = "The number that CONNECT must repeat"
CLIENT_ID_DOC = "The slot that the server gave the client"
SERVER_ID_DOC = "Identifies one run of the server"
PLAYER_NAME_DOC = "The player's name"
REASON_DOC = "Why the server did so"


class Datagram(Layout):
    dialect: ClassVar[str]
    from_server: ClassVar[bool | None] = None
    """None if both sides send it."""


class Reason(Text):
    """Anonymising keeps the stock reasons, which findings need. Any other may name someone."""

    def clean(self, raw: bytes, masks: Masks, reading: Reading) -> bytes:
        return raw if raw.strip(b";\0") in _USUAL_REASONS else super().clean(raw, masks, reading)
