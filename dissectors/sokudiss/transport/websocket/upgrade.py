"""The HTTP exchange that opens a WebSocket."""

import re
from collections import defaultdict
from typing import NamedTuple

REQUEST_START, RESPONSE_START, HEAD_END = b"GET ", b"HTTP/", b"\r\n\r\n"
SWITCHING_PROTOCOLS = 101
_STATUS_LINE = rb"HTTP/\S{1,8} +(\d{3})"
_BLANK_LINE, _FOLD = r"\n\r?\n", r"\r?\n[ \t]+"
_HEADER_LINE = r"\n([^\s:]+)[ \t]*:(.*)"


class DeflateParameters(NamedTuple):
    """What the server answered about permessage-deflate. The client's offer decides nothing."""

    enabled: bool
    client_keeps_context: bool = True
    server_keeps_context: bool = True


UNKNOWN_DEFLATE = DeflateParameters(enabled=True)
"""The parameters if the server's answer is not captured. They inflate under any others."""


def headers_of(head: bytes) -> dict[str, str]:
    """The HTTP headers by lower-case name, with repeats joined.

    A malformed line is passed over. The standard library's parser would drop all that follow it.
    """
    lines = re.split(_BLANK_LINE, head.decode("ascii", "ignore"), maxsplit=1)[0]
    values = defaultdict(list)
    for name, value in re.findall(_HEADER_LINE, re.sub(_FOLD, " ", lines)):
        values[name.lower()].append(value.strip())
    return {name: ", ".join(each) for name, each in values.items()}


def is_upgrade(head: bytes) -> bool:
    return "websocket" in headers_of(head).get("upgrade", "").lower()


def status_of(response: bytes | bytearray) -> int | None:
    """The HTTP status, or None if it is not HTTP or is cut off before that."""
    match = response.startswith(RESPONSE_START) and re.match(_STATUS_LINE, response)
    return int(match[1]) if match else None


def refusal_status(request: bytes | bytearray, response: bytes | bytearray) -> int | None:
    """The status, if the request asks for a WebSocket and the response turns it down."""
    status = status_of(response)
    is_final = status is not None and status >= 200
    is_asked = is_final and request.startswith(REQUEST_START) and b"websocket" in request.lower()
    return status if is_asked and is_upgrade(bytes(request)) else None


def deflate_parameters(response: bytes) -> DeflateParameters:
    from websockets.exceptions import InvalidHeader
    from websockets.headers import parse_extension

    if not (headers := headers_of(response)):
        return UNKNOWN_DEFLATE
    answer = headers.get("sec-websocket-extensions")
    try:
        extensions = parse_extension(answer) if answer else []
    except InvalidHeader:
        return UNKNOWN_DEFLATE
    for name, parameters in extensions:
        if name == "permessage-deflate":
            given = dict(parameters)
            return DeflateParameters(
                enabled=True,
                client_keeps_context="client_no_context_takeover" not in given,
                server_keeps_context="server_no_context_takeover" not in given,
            )
    return DeflateParameters(enabled=False)
