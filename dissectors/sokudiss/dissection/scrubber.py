"""Replacing what a layout declares personal, in place and at the same length."""

from collections.abc import Iterable

from sokudiss.dissection.message import FAULT, MALFORMED, TRUNCATED, UNKNOWN, AddedMessage, Message
from sokudiss.dissection.pseudonyms import Pseudonyms
from sokudiss.dissection.stray_text import KnownTexts, Trust, text_like
from sokudiss.layout import Layout, Personal, Reading, Text
from sokudiss.layout.field import Span
from sokudiss.layout.trace import trace


def _leaves(spans: list[Span]) -> list[Span]:
    leaves = []
    for span in spans:
        if span.children is None:
            leaves.append(span)
        else:
            leaves += _leaves(span.children)
    return leaves


def _is_constant(span: Span) -> bool:
    """Whether it holds what the layout itself declares, as a type or a magic number does."""
    field = span.field
    return bool(
        span.value == field.default or (isinstance(field, Text) and field.is_public(span.value))
    )


def _offsets(spans: Iterable[Span]) -> set[int]:
    return {at for span in spans for at in range(span.start, span.end)}


def _mask_outside(data: bytes, spans: Iterable[Span]) -> bytes:
    """`data` with 0xFF, which is in no text, outside the spans."""
    only = bytearray(b"\xff" * len(data))
    for span in spans:
        only[span.start : span.end] = data[span.start : span.end]
    return bytes(only)


class Scrubber(Pseudonyms):
    def __init__(self, code_page: str | None = None, keep_states: bool = False) -> None:
        super().__init__(keep_states)
        self._reading = Reading(code_page)
        self._known = KnownTexts()
        self._trust = Trust.SOUND
        self._added: Message | None = None

    def learn(self, message: Message) -> None:
        """Note its names and chat, so as to find them in earlier messages too."""
        learner = Scrubber(self._reading.code_page)
        learner._known = self._known
        learner.begin(message)
        learner.clean(message.layout, message.data)
        for part in message.parts:
            learner.clean(part.layout, part.data)

    def begin(self, message: Message) -> None:
        """Get ready to clean a message's bytes. Its notes say how far to trust its layout."""
        self._added = message if isinstance(message, AddedMessage) else None
        self._trust = Trust.SOUND
        for note in message.notes:
            if note.id in (MALFORMED, FAULT):
                self._trust = Trust.MALFORMED
                break
            if note.id in (TRUNCATED, UNKNOWN):
                self._trust = Trust.UNCHECKED

    def text(self, kind: Personal, raw: bytes, encoding: str) -> bytes:
        if kind in (Personal.NAME, Personal.CHAT) and self._trust is not Trust.MALFORMED:
            self._known.add(raw)
        return super().text(kind, raw, encoding)

    def clean(self, layout: type[Layout], data: bytes) -> bytes:
        """`data` with personal fields replaced. Blanks stray text, and what no field covers."""
        # A game's `rewrite` passes its own layout, even for a message that `extend` has taken.
        if self._added and data == self._added.data:
            layout = self._added.layout
        _, spans, end, _ = trace(layout, data, self._reading)
        cleaned = bytearray(data[:end] + self.binary(Personal.OPAQUE, data[end:]))
        kept = []
        for span in _leaves(spans):
            raw = data[span.start : span.end]
            if (replacement := self._clean_field(span, raw)) != raw:
                cleaned[span.start : span.end] = replacement
            else:
                kept.append(span)
        self._blank_stray_text(data, kept, cleaned)
        return bytes(cleaned)

    def _clean_field(self, span: Span, raw: bytes) -> bytes:
        """The bytes to put in a field's place. `watch` overrides it, to replace only logins."""
        field, value = span.field, span.value
        is_declared = field.is_declared or field.personal
        if is_declared or not isinstance(value, str | bytes) or not value or _is_constant(span):
            return field.clean(raw, self, self._reading)
        # A plugin's own field type. Its framing can stay only if the text is found within it.
        text = value.encode(errors="replace") if isinstance(value, str) else value
        if text in raw:
            before, _, after = raw.rpartition(text)
            return before + self.text(Personal.NAME, text, "utf-8") + after
        return self.binary(Personal.OPAQUE, raw)

    def _blank_stray_text(self, data: bytes, kept: list[Span], cleaned: bytearray) -> None:
        if not self._known.occur_in(data) and not any(text_like(data, self._trust)):
            return
        kept = [span for span in kept if span.field.personal is None and not _is_constant(span)]
        if self._trust is Trust.MALFORMED or self._is_misread(data, kept):
            stray = _offsets(kept) & {at for run in text_like(data, Trust.MALFORMED) for at in run}
            for at in stray:
                cleaned[at] = 0
            self._replaced[Personal.OPAQUE] += bool(stray)

    def _is_misread(self, data: bytes, kept: list[Span]) -> bool:
        """Whether bytes that fit their layout hold text where it has none."""
        # Floats and compressed bytes often look like text, so there only a known text counts.
        binary = _mask_outside(data, (span for span in kept if span.field.kind != "text"))
        integers = _mask_outside(data, (span for span in kept if span.field.kind == "integer"))
        return self._known.occur_in(binary) or any(text_like(integers, self._trust))
