"""The PROXY header, by which a load balancer tells a server whose connection it passes on.

Both versions are as in HAProxy's proxy-protocol.txt.
"""

import re
from ipaddress import ip_address
from struct import pack, unpack_from
from typing import NamedTuple

from sokudiss.limits import KIB, limit
from sokudiss.transport.addresses import Endpoint

_MAX_SIZE = limit(4 * KIB, "bytes", "Flows", "A PROXY header", "it counts as the stream's data")
_TEXT_START, _LONGEST_TEXT = b"PROXY ", 107
_TEXT = rb"PROXY (?:UNKNOWN.*|TCP[46] ([\w.:]+) ([\w.:]+) (\d{1,5}) (\d{1,5}))\r\n"
_SIGNATURE, _FIXED_SIZE = b"\r\n\r\n\0\r\nQUIT\n", 16
_LOCAL, _PROXIED = 0x20, 0x21
_ADDRESS_SIZES = {1: 4, 2: 16}


class ProxyHeader(NamedTuple):
    version: int
    size: int
    client: Endpoint | None = None
    """The client. None if the header names none, as for the proxy's own health checks."""
    server: Endpoint | None = None
    """Where the client connected to."""
    frames: tuple[int, ...] = ()

    def __str__(self) -> str:
        ends = f" {self.client} → {self.server}" if self.client else ""
        return f"PROXY v{self.version}{ends}"


class Incomplete(Exception):
    """The bytes so far could be the start of a header."""


def parse_header(data: bytes | bytearray) -> ProxyHeader | None:
    """The header with which a stream starts, if there is one."""
    if _TEXT_START.startswith(data[: len(_TEXT_START)]):
        return _parse_text(bytes(data[:_LONGEST_TEXT]))
    return _parse_binary(data) if _SIGNATURE.startswith(data[: len(_SIGNATURE)]) else None


def cut_header(data: bytes | bytearray) -> ProxyHeader:
    """A stand-in for a header of which the capture has only these first bytes."""
    return ProxyHeader(1 if data.startswith(_TEXT_START) else 2, len(data))


def _parse_text(data: bytes) -> ProxyHeader | None:
    if b"\n" not in data and len(data) < _LONGEST_TEXT:
        raise Incomplete
    if not (line := re.match(_TEXT, data)):
        return None
    if not line[1]:
        return ProxyHeader(1, line.end())
    try:
        client, server = ip_address(line[1].decode()), ip_address(line[2].decode())
    except ValueError:
        return None
    ends = Endpoint(str(client), int(line[3])), Endpoint(str(server), int(line[4]))
    return ProxyHeader(1, line.end(), *ends) if max(end.port for end in ends) <= 0xFFFF else None


def _parse_binary(data: bytes | bytearray) -> ProxyHeader | None:
    if len(data) < _FIXED_SIZE:
        raise Incomplete
    command, family, length = unpack_from("!BBH", data, len(_SIGNATURE))
    size = _FIXED_SIZE + length
    if command not in (_LOCAL, _PROXIED) or size > _MAX_SIZE:
        return None
    if len(data) < size:
        raise Incomplete
    width = _ADDRESS_SIZES.get(family >> 4)
    if command == _LOCAL or width is None or length < 2 * width + 4:
        return ProxyHeader(2, size)
    client, server, client_port, server_port = unpack_from(f"!{width}s{width}sHH", data, 16)
    ends = ((client, client_port), (server, server_port))
    client, server = (Endpoint(str(ip_address(packed)), port) for packed, port in ends)
    return ProxyHeader(2, size, client, server)


def build_header(version: int, ends: tuple[Endpoint, Endpoint] | None) -> bytes:
    """A header that holds the client's and the server's endpoints, and nothing else."""
    if ends is None:
        return b"PROXY UNKNOWN\r\n" if version == 1 else _SIGNATURE + pack("!B3x", _LOCAL)
    (client, client_port), (server, server_port) = ends
    is_ipv6 = ":" in client
    if version == 1:
        family = "TCP6" if is_ipv6 else "TCP4"
        return f"PROXY {family} {client} {server} {client_port} {server_port}\r\n".encode()
    body = ip_address(client).packed + ip_address(server).packed
    body += pack("!HH", client_port, server_port)
    return _SIGNATURE + pack("!BBH", _PROXIED, 0x21 if is_ipv6 else 0x11, len(body)) + body
