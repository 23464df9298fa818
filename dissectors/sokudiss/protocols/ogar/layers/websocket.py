"""The upgrade and the control frames of the WebSocket that carries a game."""

from typing import Any

from sokudiss.layout import (
    U16BE,
    Bytes,
    Choice,
    EndedText,
    Group,
    IfMore,
    Layout,
    LayoutError,
    ListOf,
    Personal,
    Reading,
    Text,
    Traffic,
    Values,
)
from sokudiss.layout.field import Masks
from sokudiss.protocols.ogar.labels import CLOSE_CODES, close_cause
from sokudiss.text import quoted

_LINE_END = b"\r\n"
_NONCE_HEADERS = ("sec-websocket-accept", "sec-websocket-key")
_HARMLESS_HEADERS = {
    "connection",
    "content-length",
    "sec-websocket-extensions",
    "sec-websocket-version",
    "upgrade",
    "websocket-server",
}


class _Token(EndedText):
    """Part of a line. It stops at the line's end, so that damage cannot swallow other lines."""

    def extent(self, data: bytes, position: int, fields: Values) -> tuple[int, int, int]:
        start, stop, end = super().extent(data, position, fields)
        if data.find(b"\n", start, stop) >= 0:
            raise LayoutError(f"{self.name} runs past the end of its line")
        return start, stop, end


class _RestOfLine(EndedText):
    def extent(self, data: bytes, position: int, fields: Values) -> tuple[int, int, int]:
        start = position + data.startswith(b" ", position)
        stop = data.find(b"\r", start)
        if stop < 0 or data.find(b"\n", start) != stop + 1:
            raise LayoutError(f"{self.name} has no line end")
        return start, stop, stop + len(_LINE_END)

    def frame(self, encoded: bytes) -> bytes:
        return b" " + encoded + _LINE_END


class _Word(EndedText):
    """Ends before a space or a line end, either of which is left for the rest of the line."""

    def extent(self, data: bytes, position: int, fields: Values) -> tuple[int, int, int]:
        stop = position
        while stop < len(data) and data[stop] not in b" \r\n":
            stop += 1
        return position, stop, stop

    def frame(self, encoded: bytes) -> bytes:
        return encoded


class _Target(_Word):
    """A path and query can hold a token. Anonymising keeps only the first slash."""

    def clean(self, raw: bytes, masks: Masks, reading: Reading) -> bytes:
        kept = raw[: raw.startswith(b"/")]
        return kept + masks.text(Personal.SECRET, raw[len(kept) :], self.encoding)


class Header(Layout):
    fields_desc = [
        _Token("name", "Upgrade", terminator=b":", doc="The header's name"),
        Choice(
            "value",
            by=lambda fields: fields["name"].lower(),
            options={
                **dict.fromkeys(_HARMLESS_HEADERS, _RestOfLine("value", "websocket")),
                **dict.fromkeys(_NONCE_HEADERS, _RestOfLine("value", "websocket", passing=True)),
            },
            otherwise=_RestOfLine("value", personal=Personal.SECRET),
            doc="The header's value",
        ),
    ]

    @staticmethod
    def line(fields: Values) -> str:
        return f"{fields['name']}: {fields['value']}"


def _headers() -> ListOf:
    return ListOf(Group("headers", Header, "HTTP headers"), terminator=_LINE_END)


def header(fields: Values, name: str) -> str:
    """The value of the first header with this lower-case name, or nothing."""
    found = (h.get("value", "") for h in fields.get("headers", ()) if h["name"].lower() == name)
    return next(found, "")


class Upgrade(Layout):
    message_name = "WS_UPGRADE"
    fields_desc = [
        _Token("method", "GET", terminator=b" ", doc="The HTTP method"),
        _Target("target", "/", doc="The path and query, which the server ignores"),
        _RestOfLine("http_version", "HTTP/1.1", doc="The HTTP version"),
        _headers(),
    ]

    @staticmethod
    def line(fields: Values) -> str:
        host, origin = header(fields, "host"), header(fields, "origin")
        return f"{host}{fields['target']}" + (origin and f" from {origin}")


def _response(status: str, reason: str) -> list[Any]:
    return [
        _Token("http_version", "HTTP/1.1", terminator=b" ", doc="The HTTP version"),
        _Word("status", status, doc="The HTTP status code, as text"),
        _RestOfLine("status_text", reason, doc="The words after the status code"),
        _headers(),
    ]


class Accept(Layout):
    message_name = "WS_ACCEPT"
    fields_desc = _response("101", "Switching Protocols")

    @staticmethod
    def line(fields: Values) -> str:
        return header(fields, "sec-websocket-extensions")


class Refusal(Layout):
    message_name = "WS_REFUSAL"
    fields_desc = _response("403", "Forbidden")

    @staticmethod
    def line(fields: Values) -> str:
        return f"{fields['status']} {fields['status_text']}"


class Ping(Layout):
    message_name = "WS_PING"
    answered_by = ["WS_PONG"]
    echoed = ["echo"]
    traffic = Traffic.INCIDENTAL
    line = "{echo}"
    fields_desc = [Bytes("echo", doc="Bytes that a pong repeats from its ping")]


class Pong(Ping):
    message_name = "WS_PONG"
    answered_by = []


def _is_stock_reason(reason: str) -> bool:
    return close_cause(reason) is not None


class Close(Layout):
    message_name = "WS_CLOSE"
    fields_desc = [
        IfMore(U16BE("code", labels=CLOSE_CODES, doc="The WebSocket close code")),
        IfMore(
            Text(
                "reason",
                doc="Why, in the sender's words",
                personal=Personal.CHAT,
                is_public=_is_stock_reason,
            )
        ),
    ]

    @staticmethod
    def line(fields: Values) -> str:
        code = fields.get("code", "no code")
        text = CLOSE_CODES.get(code, str(code))
        return f"{text} {quoted(fields['reason'])}" if "reason" in fields else text
