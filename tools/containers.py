"""Packing captures and writing synthetic HAR exports, for tests and fuzzing."""

import bz2
import gzip
import json
import lzma
import sys
from base64 import b64encode
from collections.abc import Callable, Iterable, Mapping
from io import BytesIO
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import lz4.frame

from sokudiss.dissection.message import Message

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_Json = dict[str, Any]


def zipped(members: Mapping[str, bytes], method: int = ZIP_DEFLATED) -> bytes:
    with ZipFile(file := BytesIO(), "w") as archive:
        for name, data in members.items():
            archive.writestr(ZipInfo(name), data, method)
    return file.getvalue()


PACKERS: dict[str, Callable[[bytes], bytes]] = {
    "gzip": lambda data: gzip.compress(data, mtime=0),
    "zstd": zstd.compress,
    "lz4": lz4.frame.compress,
    "xz": lambda data: lzma.compress(data, preset=1),
    "bzip2": bz2.compress,
    "zip": lambda data: zipped({"game.pcap": data}),
}


def har_records(messages: Iterable[Message]) -> list[_Json]:
    """The first OgarII connection among the messages, as DevTools would have logged it."""
    played = [message for message in messages if not message.name.startswith("WS_")]
    client = played[0].path
    return [
        {
            "type": "send" if message.path is client else "receive",
            "time": message.payload.time / 1e9,
            "opcode": 2,
            "data": b64encode(message.data).decode(),
        }
        for message in played
        if message.path.flow == client.flow
    ]


def socket_entry(url: str, records: list[_Json], status: int = 101) -> _Json:
    return {
        "request": {"method": "GET", "url": url},
        "response": {"status": status, "_error": None},
        "serverIPAddress": "",
        "_webSocketMessages": records,
    }


def har(*entries: _Json) -> bytes:
    log = {"version": "1.2", "creator": {"name": "synthetic"}, "entries": entries}
    return json.dumps({"log": log}, ensure_ascii=False).encode()
