"""Putting cleaned messages back into their WebSocket frames."""

from __future__ import annotations

import re
from collections.abc import Iterator
from ipaddress import ip_address
from typing import TYPE_CHECKING

from sokudiss.dissection.dissector import Patch
from sokudiss.dissection.message import Message
from sokudiss.dissection.undecoded import Undecoded
from sokudiss.protocols.ogar.layers.websocket import Upgrade
from sokudiss.transport.websocket.frames import refill, refill_compressed
from sokudiss.transport.websocket.reader import is_compressed

if TYPE_CHECKING:
    from sokudiss.dissection.scrubber import Scrubber

_ADDRESS_HEADER = (
    rb"(?i)((?:host|origin|x-forwarded-for|x-real-ip): *(?:https?://)?\[?)"
    rb"([\d.]+|[\da-f:]+)(\]?(?::\d{1,5})?\r)"
)


def patches(message: Message, scrubber: Scrubber) -> Iterator[Patch]:
    cleaned = scrubber.clean(message.layout, message.data)
    if message.data == message.payload.data:
        if message.layout is Upgrade and not message.notes:
            cleaned = _with_addresses(message.data, cleaned, scrubber)
        yield Patch(message.payload, cleaned)
        return
    carriers = (*message.pieces, message.payload)
    was_inflated = (
        is_compressed(message.payload, message.pieces) and message.layout is not Undecoded
    )
    fill = refill_compressed if was_inflated else refill
    yield from map(Patch, carriers, fill([carrier.data for carrier in carriers], cleaned))


def _with_addresses(head: bytes, cleaned: bytes, scrubber: Scrubber) -> bytes:
    """The cleaned HTTP head, with the same substitute for each address as in the IP header."""
    lines = cleaned.split(b"\n")
    for index, line in enumerate(head.split(b"\n")):
        if match := re.fullmatch(_ADDRESS_HEADER, line):
            try:
                address = scrubber.address(str(ip_address(match[2].decode())))
            except ValueError:
                continue
            lines[index] = match[1] + address.encode() + match[3]
    return b"\n".join(lines)
