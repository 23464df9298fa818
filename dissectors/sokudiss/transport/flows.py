"""The table of flows, keyed by the address and port bytes as the headers hold them."""

import socket
from collections.abc import Iterator

from sokudiss.transport.addresses import Endpoint
from sokudiss.transport.path import Path, Transport
from sokudiss.transport.tunnels import has_tunnel_port


def address_text(packed: bytes) -> str:
    return socket.inet_ntop(socket.AF_INET if len(packed) == 4 else socket.AF_INET6, packed)


class FlowTable:
    def __init__(self) -> None:
        self.paths: dict[Transport, dict[bytes, Path]] = {"udp": {}, "tcp": {}}
        """Less the UDP flows on a tunnel's port, any of whose datagrams may hold a packet."""
        self._on_tunnel_ports: dict[bytes, Path] = {}
        self._flows: dict[int, Path] = {}
        self._count = 0

    def __len__(self) -> int:
        return len(self._flows)

    def __iter__(self) -> Iterator[Path]:
        """The first-seen direction of each flow, oldest first. Removal meanwhile is safe."""
        return iter(list(self._flows.values()))

    def __contains__(self, path: Path) -> bool:
        return path.flow in self._flows

    def current(self, path: Path) -> Path:
        """The path itself or, if its flow was removed, the one now on its addresses and ports."""
        if path.flow in self._flows:
            return path
        return self.find(path.transport, path.key) or self.open(path.transport, path.key)

    def find(self, transport: Transport, key: bytes) -> Path | None:
        return self.paths[transport].get(key) or self._table(transport, key).get(key)

    def open(self, transport: Transport, key: bytes) -> Path:
        """`key` is the source and destination addresses, then their ports."""
        size = (len(key) - 4) // 2
        source, destination = key[:size], key[size:-4]
        source_port, destination_port = key[-4:-2], key[-2:]
        self._count += 1
        path = Path.pair(
            transport,
            Endpoint(address_text(source), int.from_bytes(source_port)),
            Endpoint(address_text(destination), int.from_bytes(destination_port)),
            self._count,
        )
        path.key, path.reverse.key = key, destination + source + destination_port + source_port
        table = self._table(transport, key)
        for side in (path.reverse, path):
            table[side.key] = side
        self._flows[path.flow] = path
        return path

    def remove(self, path: Path) -> None:
        del self._flows[path.flow]
        table = self._table(path.transport, path.key)
        for side in (path, path.reverse):
            table.pop(side.key, None)

    def renew(self, path: Path) -> Path:
        """A fresh path in the same direction, for a new connection on the same ports."""
        self.remove(path)
        return self.open(path.transport, path.key)

    def _table(self, transport: Transport, key: bytes) -> dict[bytes, Path]:
        if transport == "udp" and has_tunnel_port(key):
            return self._on_tunnel_ports
        return self.paths[transport]
