"""A decoded game message."""

from __future__ import annotations

from operator import attrgetter
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from sokudiss.records import jsonable, record
from sokudiss.transport.packets.checksums import check_suspect
from sokudiss.transport.path import Payload

if TYPE_CHECKING:
    from sokudiss.layout import Layout

Severity = Literal["note", "warning", "error"]
SEVERITIES: tuple[Severity, ...] = ("note", "warning", "error")
MALFORMED, TRUNCATED, FAULT = "malformed", "truncated", "dissector_error"
SKIPPED, UNKNOWN = "skipped", "unknown"
"""Ids of notes that are no damage: stream bytes were skipped; the message type is unknown."""
_DAMAGE = frozenset((MALFORMED, TRUNCATED, FAULT))
_id_of = attrgetter("id")
NOTE_IDS = (MALFORMED, TRUNCATED, FAULT, SKIPPED, UNKNOWN)
EVENT_NAMES = ("TCP_SYN", "TCP_FIN", "TCP_RST", "TCP_RESEND", "TCP_HOLE", "ICMP_ERROR")
"""What --events lists among the messages."""


class Note(NamedTuple):
    id: str
    severity: Severity
    text: str


class Part(NamedTuple):
    """Bytes derived from a message, such as inflated ones, and the layout they were read with."""

    title: str
    layout: type[Layout]
    data: bytes
    under: str | None
    """The field that holds the part's fields. None if they stand among the message's own."""


class Reply(NamedTuple):
    """The round trip that a message completes."""

    round_trip: int
    request_frame: int | None
    """The request's frame, or None if the round trip was estimated from several."""


class Annotation(NamedTuple):
    """What the `game.*` filter fields say of a message."""

    gap: int | None
    sender: str
    sender_role: str | None


class Message:
    __slots__ = (
        "annotation", "data", "fields", "layout", "notes", "parts", "path", "payload", "pieces",
        "reply", "time",
    )  # fmt: skip

    annotation: Annotation
    """Its sender and gap. Only a pipeline that annotates sets it."""
    reply: Reply | None
    """The round trip that it completes. Such a pipeline sets it to None, for a link to fill in."""

    def __init__(
        self, payload: Payload, layout: type[Layout], data: bytes, fields: dict[str, Any]
    ) -> None:
        self.payload = payload
        self.path = payload.path
        self.time = payload.time
        self.layout = layout
        self.data = data
        """What `layout` describes: the payload less any framing or masking."""
        self.fields = fields
        self.notes: tuple[Note, ...] = ()
        self.parts: tuple[Part, ...] = ()
        self.pieces: tuple[Payload, ...] = ()
        """Payloads before `payload` that carried some of the message, if it came in fragments."""

    @property
    def protocol(self) -> str:
        return self.path.protocol

    @property
    def name(self) -> str:
        return self.layout.message_name

    @property
    def frame(self) -> int:
        """Wireshark's number for the packet that completed the message."""
        return self.payload.raw[0]

    @property
    def frames(self) -> list[int]:
        """Every frame that carried some of it."""
        carriers = (*self.pieces, self.payload)
        return sorted({n for carrier in carriers for n in (carrier.frame, *carrier.earlier)})

    @property
    def is_reassembled(self) -> bool:
        """Whether other frames than the last carried some of it."""
        return bool(self.payload.earlier or self.pieces)

    def is_corrupted(self) -> bool:
        """Whether a checksum shows that it was not sent so. Slow: ask only if it is suspicious."""
        for carrier in (*self.pieces, self.payload):
            check_suspect(carrier)
        return bool(self.path.corrupted) and not dict(self.path.corrupted).keys().isdisjoint(
            self.frames
        )

    @property
    def is_damaged(self) -> bool:
        """Whether it is malformed, truncated or hit by a bug. Then any field may be missing."""
        return bool(self.notes) and not _DAMAGE.isdisjoint(map(_id_of, self.notes))

    @property
    def is_unknown(self) -> bool:
        """Whether its game has no layout for its type."""
        return self.name.startswith("UNKNOWN") or UNKNOWN in map(_id_of, self.notes)

    def as_dict(self) -> dict[str, Any]:
        """What `-T jsonl` prints."""
        return {key: jsonable(value) for key, value in record(self).items()}

    def note(self, id: str, severity: Severity, text: str) -> None:
        self.notes += (Note(id, severity, text),)

    def damaged(self, problem: str) -> None:
        """Add a `malformed` note, or a `truncated` one if the capture cut the message."""
        if not self.payload.missing:
            self.note(MALFORMED, "error", problem)
        elif all(note.id != TRUNCATED for note in self.notes):
            self.note(
                TRUNCATED, "warning", f"cut by the capture: {self.payload.missing:,} bytes lost"
            )

    def __repr__(self) -> str:
        return f"<{self.protocol} {self.name} in frame {self.frame}: {self.fields}>"


class AddedMessage(Message):
    """A message under a layout that `extend` added."""

    __slots__ = ("original",)

    def __init__(self, read: Message, original: Message) -> None:
        super().__init__(original.payload, read.layout, read.data, read.fields)
        self.original = original
        """What the game itself made of the bytes."""
        self.time, self.pieces = original.time, original.pieces
        framing = tuple(note for note in original.notes if note.id in (SKIPPED, TRUNCATED))
        self.notes = (*framing, *(note for note in read.notes if note.id != TRUNCATED))
        if read.payload.missing and not self.is_damaged:
            self.damaged("cut")


def original_of(message: Message) -> Message:
    return message.original if isinstance(message, AddedMessage) else message
