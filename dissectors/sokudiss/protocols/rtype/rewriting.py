"""Anonymising the release dialect, whose bytes are masked, compressed and sometimes split."""

import zlib
from collections.abc import Iterator

from sokudiss.dissection.dissector import Patch
from sokudiss.dissection.message import Message
from sokudiss.dissection.scrubber import Scrubber
from sokudiss.layout.trace import trace
from sokudiss.protocols.rtype.layers.release import DATA_HEADER, TRAILER, unwrap, wrap
from sokudiss.transport.path import Payload


def rewrite_frame(message: Message, scrubber: Scrubber) -> Iterator[Patch]:
    if not message.parts:
        yield _patch(message.payload, scrubber.clean(message.layout, message.data))
        return
    stream = zlib.compress(_clean_content(message, scrubber))
    # Headers sort by sequence, which is big-endian and the first thing in which they differ.
    carriers = sorted((*message.pieces, message.payload), key=_header)
    for index, carrier in enumerate(carriers):
        start, end = (len(stream) * n // len(carriers) for n in (index, index + 1))
        yield _patch(carrier, _header(carrier) + stream[start:end])


def _clean_content(message: Message, scrubber: Scrubber) -> bytes:
    content, *known = message.parts
    if not known:
        # Blanking a name that is cut short would turn it into a sound, empty one.
        whole = trace(content.layout, content.data)
        return scrubber.clean(content.layout, content.data)[: whole.end if whole.problem else None]
    values = known[0]
    return content.data.removesuffix(values.data) + scrubber.clean(values.layout, values.data)


def _header(payload: Payload) -> bytes:
    return unwrap(payload.data)[:DATA_HEADER]


def _patch(payload: Payload, frame: bytes) -> Patch:
    """The frame, masked, with as much of the trailer as the original had."""
    lacking = len(TRAILER) - (len(payload.data) - len(unwrap(payload.data, payload.missing)))
    return Patch(payload, wrap(frame)[: -lacking or None])
