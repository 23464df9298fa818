"""Every packet's metadata: its time, size and transport header, but none of its content.

The copy is built from this and from cleaned messages, so no original byte can get into it.
"""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, NamedTuple

from sokudiss.capture.frame import RawFrame
from sokudiss.limits import limit
from sokudiss.transport.packets.filler import datagram_tail
from sokudiss.transport.packets.ip_marks import ip_marks
from sokudiss.transport.packets.network import NetworkDecoder
from sokudiss.transport.packets.subframes import place_in
from sokudiss.transport.path import SAMPLE_EVERY, SYN, IcmpError, Path, Payload, Segment
from sokudiss.transport.probes.log import Sighting
from sokudiss.transport.tcp.sack import Block, sack_blocks
from sokudiss.transport.transfers import Transfers

# Metadata is taken this many packets late, once reassembly has set a segment's path and offset.
_DELAY = 2048
MAX_FLOWS = limit(
    20_000,
    "flows",
    "Output",
    "Game flows, and failed connections, in an anonymised copy",
    "the rest are dropped and counted",
)


class PacketMetadata(NamedTuple):
    frame: int
    time: int
    direction: int
    """The path's `direction_id`."""
    size: int
    missing: int
    marks: tuple[int, ...] | None
    """TTL and IP id, which tell a router's reset from a peer's, and a late packet from a resend."""
    tcp: tuple[int, int, int, int] | None = None
    """Sequence number, acknowledgement, flags and window."""
    icmp_error: tuple[str, bool] | None = None
    """Who sent the ICMP error, and whether it says that the port is closed."""
    sack: Sequence[Block] = ()
    """SACK blocks, the one TCP option kept: without them a needless resend looks like loss."""
    place: int = 0
    """Which of its frame's packets a datagram is."""
    tail: bytes = b""
    """For a datagram that is not decoded, the end of its filler."""


class BulkPacket(NamedTuple):
    """A full packet of a flow that no game had claimed."""

    time: int
    direction: int
    size: int


Recorded = PacketMetadata | BulkPacket | Sighting


class _ReportedTransfers(Transfers):
    def __init__(self, report: Callable[[BulkPacket], None]) -> None:
        super().__init__()
        self._report = report

    def count(self, path: Path, time: int, size: int) -> None:
        super().count(path, time, size)
        if not path.protocol:
            self._report(BulkPacket(time, direction_id(path), size))


def direction_id(path: Path) -> int:
    """A number for one direction of a flow. That of the reverse differs in the lowest bit."""
    return 2 * path.flow + (path.source > path.destination)


class MetadataRecorder(NetworkDecoder):
    keeps_ignored = True

    def __init__(self, spool: IO[bytes]) -> None:
        super().__init__()
        self.origins: dict[int, int] = {}
        """The sequence number of each TCP direction's stream offset 0."""
        self.empty_connections: dict[int, Path] = {}
        """The TCP connections that were tried but carried nothing, by flow."""
        self._recent_payloads: list[Payload | BulkPacket | Sighting] = []
        self._spool = spool
        self._spooled = 0
        self.transfers = _ReportedTransfers(self._record)
        self.probes.on_sighting = self._record

    def payloads(self, frames: Iterable[RawFrame]) -> Iterator[Payload]:
        for payload in super().payloads(frames):
            self._record(payload)
            path = payload.path
            is_skipped = path.ignored and not path.is_measured and path.packets % SAMPLE_EVERY
            # The analysis counts on getting only samples of other programs' connections.
            if not (is_skipped and isinstance(payload, Segment) and not payload.flags & SYN):
                yield payload

    def finish(self) -> None:
        """Take in the last packets. Only then are `packets` and the attributes complete."""
        self._spill(len(self._recent_payloads))

    def packets(self) -> Iterator[Recorded]:
        self._spool.seek(0)
        for _ in range(self._spooled):
            for packet in pickle.load(self._spool):
                yield PacketMetadata._make(packet) if type(packet) is tuple else packet

    def _record(self, packet: Payload | BulkPacket | Sighting) -> None:
        self._recent_payloads.append(packet)
        if len(self._recent_payloads) >= 2 * _DELAY:
            self._spill(_DELAY)

    def _spill(self, count: int) -> None:
        due = self._recent_payloads[:count]
        # Plain tuples are pickled ten times as fast as named ones.
        plain = [tuple(self._metadata(p)) if isinstance(p, Payload) else p for p in due]
        pickle.dump(plain, self._spool)
        del self._recent_payloads[:count]
        self._spooled += 1

    def _metadata(self, payload: Payload) -> PacketMetadata:
        path = payload.path
        direction = direction_id(path)
        marks = None if isinstance(payload, IcmpError) else ip_marks(payload)
        sizes = len(payload.data), payload.missing
        common = (payload.frame, payload.time, direction, *sizes, tuple(marks) if marks else None)
        if isinstance(payload, IcmpError):
            return PacketMetadata(*common, icmp_error=(payload.reporter, payload.port_closed))
        if not isinstance(payload, Segment):
            size, ip_id = sum(sizes), marks.id if marks else 0
            tail = b"" if path.protocol else datagram_tail(payload.data, size, ip_id, payload.frame)
            return PacketMetadata(*common, place=place_in(payload.raw), tail=tail)
        is_attempt = payload.flags & SYN and path.opened and not path.ignored
        if payload.data:
            self.empty_connections.pop(path.flow, None)
        elif is_attempt and len(self.empty_connections) < MAX_FLOWS:
            self.empty_connections[path.flow] = path
        if payload.flags & SYN:
            self.origins.setdefault(direction, payload.sequence + 1)
        elif payload.start:
            self.origins[direction] = payload.sequence - payload.start
        elif payload.data:
            self.origins.setdefault(direction, payload.sequence)
        numbers = (payload.sequence, payload.acknowledgement, payload.flags, payload.window)
        return PacketMetadata(*common, tcp=numbers, sack=sack_blocks(payload.options))
