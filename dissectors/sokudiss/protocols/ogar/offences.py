"""What a client can send that makes OgarII close the connection."""

from typing import NamedTuple

from sokudiss.dissection.message import MALFORMED, Message
from sokudiss.protocols.ogar.layers import legacy_client, websocket
from sokudiss.protocols.ogar.layers.common import Unknown
from sokudiss.sessions.moment import Mark, mark

_MAX_MESSAGE_SIZE = 512
_NO_PINGS = "Turn off WebSocket pings in the client and in any proxy."
_OTHER_CLIENT = "Use a client that is made for this server."
_BY_LAYOUT = {
    websocket.Ping: ("a WebSocket ping", _NO_PINGS),
    websocket.Pong: ("a WebSocket pong", _NO_PINGS),
    legacy_client.MinionsCollect: (
        "the P key was pressed, whose message OgarII does not know",
        "Do not press P on this server: it is a minion control of other servers.",
    ),
}


class Offence(NamedTuple):
    at: Mark
    what: str
    """Completes "the server dropped the client after …"."""
    advice: str


def offence_in(message: Message) -> Offence | None:
    """Why OgarII would refuse this message from a client, if it would."""
    layout, size = message.layout, len(message.data)
    if layout in _BY_LAYOUT:
        return Offence(mark(message), *_BY_LAYOUT[layout])
    if size > _MAX_MESSAGE_SIZE and layout is not websocket.Upgrade:
        advice = f"Keep messages, such as chat lines, within {_MAX_MESSAGE_SIZE} bytes."
        return Offence(mark(message), f"a message of {size:,} bytes", advice)
    if layout is Unknown:
        what = f"a message with the unknown opcode {message.data[0]}"
        return Offence(mark(message), what, _OTHER_CLIENT)
    if message.notes and message.notes[0].id == MALFORMED:
        what = f"a malformed message ({message.notes[0].text})"
        return Offence(mark(message), what, _OTHER_CLIENT)
    return None
