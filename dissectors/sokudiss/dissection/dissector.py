"""The base classes of dissectors. One instance serves one flow, in both directions."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from sokudiss.dissection.evidence import Evidence, Verdict
from sokudiss.dissection.message import TRUNCATED, Message, Part
from sokudiss.dissection.readers import READERS
from sokudiss.dissection.undecoded import Undecoded
from sokudiss.layout import Layout, Reading
from sokudiss.layout.trace import count_as_rare, exact_fields, trace
from sokudiss.text import plural
from sokudiss.transport.addresses import Endpoint
from sokudiss.transport.path import Path, Payload

if TYPE_CHECKING:
    from sokudiss.dissection.scrubber import Scrubber
    from sokudiss.transport.stream import Stream


class Patch(NamedTuple):
    """What an anonymised capture holds in place of a payload. The length may differ."""

    payload: Payload
    data: bytes


class Dissector:
    def __init__(
        self, path: Path, code_page: str | None, expect: Callable[[Endpoint], None]
    ) -> None:
        self.path = path
        """The direction seen first."""
        self.reading = Reading(code_page)
        self.__code_page = code_page
        self.expect = expect
        """A function that announces an endpoint, whose flows then need less evidence."""

    @classmethod
    def detect(cls, evidence: Evidence) -> Verdict:
        """Whether the flow is this protocol's. YES is final, so it needs strong evidence."""
        raise NotImplementedError

    def blank_copy(self) -> Self:
        """A dissector of the same flow that has seen nothing and announces no endpoints."""
        return type(self)(self.path, self.__code_page, lambda _: None)

    def read(self, layout: type[Layout], payload: Payload, data: bytes | None = None) -> Message:
        """Decode the payload, or the `data` unwrapped from it. Bad bytes add a note."""
        if data is None:
            data = payload.data
        reader = READERS.get(layout) or (not count_as_rare(layout, data) and READERS[layout])
        if reader and (message := reader(payload, data, self.reading)):
            return message
        message = Message(payload, layout, data, {})
        message.fields = self._traced_fields(message, layout, data)
        if payload.missing and not message.notes:
            message.damaged("cut")
        return message

    def read_part(
        self,
        message: Message,
        title: str,
        layout: type[Layout],
        data: bytes,
        under: str | None = None,
    ) -> dict[str, Any]:
        """Decode bytes derived from a message, such as inflated ones, into its fields.

        List `layout`, or a Group named `under`, in the message layout's `generated`.
        """
        if (fields := exact_fields(layout, data, self.reading)) is None:
            fields = self._traced_fields(message, layout, data)
        message.parts += (Part(title, layout, data, under),)
        message.fields.update({under: fields} if under else fields)
        return fields

    def _traced_fields(self, message: Message, layout: type[Layout], data: bytes) -> dict[str, Any]:
        fields, _, end, problem = trace(layout, data, self.reading)
        if problem or end < len(data):
            message.damaged(problem or f"{plural(len(data) - end, 'byte')} after the last field")
        return fields

    def rewrite(self, message: Message, scrubber: Scrubber) -> Iterable[Patch]:
        """The message's bytes with nothing personal in them. Called for each message, in order.

        Override it to put framing, masking or compression back. A datagram that gets no patch
        is left out of the copy, and stream bytes that get none are blanked.
        """
        if message.data == message.payload.data:
            yield Patch(message.payload, scrubber.clean(message.layout, message.data))


class DatagramDissector(Dissector):
    def datagram(self, payload: Payload) -> Iterable[Message]:
        raise NotImplementedError

    def whole_message(self, payload: Payload) -> Message | None:
        """A fast path, tried first: decode a datagram that is exactly one message.

        To pass the payload on to `datagram`, return None without having changed any state.
        """
        return None

    def close(self) -> Iterable[Message]:
        """The last messages, once the flow or the capture has ended."""
        return ()


class StreamDissector(Dissector):
    def stream(self, stream: Stream) -> Iterable[Message]:
        """The whole messages in the stream. Take each before decoding it, and leave the rest."""
        raise NotImplementedError

    def whole_message(self, segment: Payload) -> Message | None:
        """A fast path, tried while the stream is empty: decode a segment that is one message.

        To pass the segment on to `stream`, return None without having changed any state.
        """
        return None

    def hole(self, stream: Stream, size: int) -> Iterable[Message]:
        """The messages before a hole of `size` bytes. What is left in `stream` is then dropped."""
        if stream:
            yield self.read(Undecoded, stream.take(len(stream), missing=size))

    def close(self, stream: Stream) -> Iterable[Message]:
        """The last messages, once this direction or the capture has ended."""
        if stream:
            message = self.read(Undecoded, stream.take(len(stream)))
            message.note(TRUNCATED, "warning", "the stream ends in the middle of a message")
            yield message


class FallbackDissector(StreamDissector):
    """A stand-in, on either transport, for a dissector that could not be started."""

    def datagram(self, payload: Payload) -> Iterable[Message]:
        yield self.read(Undecoded, payload)

    def stream(self, stream: Stream) -> Iterable[Message]:
        yield self.read(Undecoded, stream.take(len(stream)))

    def close(self, stream: Stream | None = None) -> Iterable[Message]:
        return ()
