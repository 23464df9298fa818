"""A message as JSON: the form of `-T jsonl` and of expectation files."""

import json
from math import isfinite
from typing import Any, Protocol

from sokudiss.limits import limit
from sokudiss.text import epoch
from sokudiss.transport.path import Path, Payload

MAX_HEX = limit(256, "bytes", "Output", "Bytes given as hex", "they are given by size and SHA-256")


def _json_bytes(value: bytes) -> str | dict[str, Any]:
    if not isinstance(value, bytes):
        # A plugin's own field type may give anything.
        return str(value)
    if len(value) <= MAX_HEX:
        return value.hex()
    import hashlib  # OpenSSL is slow to load, and few runs need it.

    return {"size": len(value), "sha256": hashlib.sha256(value).hexdigest()}


def jsonable(value: Any) -> Any:
    """Strict JSON has no bytes, NaN or infinity."""
    if isinstance(value, dict):
        return {key: jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    if isinstance(value, float):
        return value if isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else _json_bytes(value)


_encode = json.JSONEncoder(allow_nan=False, check_circular=False, default=_json_bytes).encode


def to_json(value: Any) -> str:
    """ASCII only, so that wire text can neither drive a terminal nor suffer from a code page."""
    try:
        return _encode(value)
    except ValueError:
        return _encode(jsonable(value))


class _Message(Protocol):
    """What a record is made from. `Message` imports this module, so it cannot be named here."""

    path: Path
    payload: Payload
    layout: Any
    fields: dict[str, Any]
    notes: Any


def record(message: _Message) -> dict[str, Any]:
    """Bytes are still bytes, for `to_json` or `jsonable` to convert."""
    path, frame = message.path, message.payload.raw
    return {
        "frame": frame[0],
        "time": epoch(frame[1]),
        "src": path.source.address,
        "sport": path.source.port,
        "dst": path.destination.address,
        "dport": path.destination.port,
        "protocol": path.protocol,
        "message": message.layout.message_name,
        "fields": message.fields,
        "notes": [note._asdict() for note in message.notes] if message.notes else [],
    }
