"""The HTTP exchange that opens a WebSocket."""

from io import BytesIO
from typing import NamedTuple

from websockets.exceptions import InvalidHeader
from websockets.headers import parse_extension

REQUEST_START, RESPONSE_START, HEAD_END = b"GET ", b"HTTP/", b"\r\n\r\n"


class Terms(NamedTuple):
    """What the server answered about permessage-deflate. The client's offer decides nothing."""

    deflate: bool
    client_keeps_context: bool = True
    server_keeps_context: bool = True


UNKNOWN_TERMS = Terms(deflate=True)
"""For a capture without the answer. These inflate whatever other terms produce."""


def headers_of(head: bytes) -> dict[str, str]:
    """By lower-case name, with repeats joined. Empty if they cannot be read."""
    from dpkt import UnpackError, http

    try:
        headers = http.parse_headers(BytesIO(head.partition(b"\n")[2]))
    except UnpackError:
        return {}
    return {k: ", ".join(v) if isinstance(v, list) else v for k, v in headers.items()}


def is_upgrade(head: bytes) -> bool:
    return "websocket" in headers_of(head).get("upgrade", "").lower()


def is_acceptance(response: bytes) -> bool:
    return response.split(None, 2)[1:2] == [b"101"]


def terms_of(response: bytes) -> Terms:
    if not (headers := headers_of(response)):
        return UNKNOWN_TERMS
    answer = headers.get("sec-websocket-extensions")
    try:
        extensions = parse_extension(answer) if answer else []
    except InvalidHeader:
        return UNKNOWN_TERMS
    for name, parameters in extensions:
        if name == "permessage-deflate":
            given = dict(parameters)
            return Terms(
                deflate=True,
                client_keeps_context="client_no_context_takeover" not in given,
                server_keeps_context="server_no_context_takeover" not in given,
            )
    return Terms(deflate=False)
