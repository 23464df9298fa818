"""One capture, reduced to the time and fingerprint of each packet and kept in a temporary file."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import islice
from operator import itemgetter
from typing import IO, NamedTuple
from zlib import crc32

from sokudiss.capture.adapters import is_on_wifi
from sokudiss.capture.frame import RawFrame, Source
from sokudiss.errors import CaptureError
from sokudiss.health.clock import ClockMonitor
from sokudiss.health.duplicates.filter import DuplicateFilter
from sokudiss.health.duplicates.records import ONE_MACHINE
from sokudiss.limits import limit
from sokudiss.sessions.moment import Mark
from sokudiss.transport.packets.filler import is_unmatchable
from sokudiss.transport.packets.ip_marks import ip_marks
from sokudiss.transport.packets.network import NetworkDecoder
from sokudiss.transport.path import ACK, FIN, RST, SYN, IcmpError, Path, Payload, Segment

_MAX_FLOWS = limit(20_000, "flows", "Comparing", "Flows of one file", "the smallest are left out")
_MAX_FRAME_TIMES = limit(
    65_536, "frames", "Comparing", "Frames whose time is kept", "a verdict names a nearby frame"
)
_BUFFERED_FRAMES = 50_000
# A whole batch's payloads would not fit the processor's cache.
_AT_ONCE = 256
_COLUMNS, _PROBE = 3, 1000
# If every packet is recorded twice, half are repeats.
_DOUBLED_SHARE = 0.45
SIZE_BITS = 24
SIZE_MASK = (1 << SIZE_BITS) - 1
_NUMBERS_BITS = 40
NUMBERS_MASK = (1 << _NUMBERS_BITS) - 1
"""The bits of a segment's fingerprint that do not depend on its options."""


class Packets(NamedTuple):
    """Packets in order of time, as columns of equal length."""

    times: list[int]
    fingerprints: list[int]
    """Hashes of what no router changes: not of addresses, ports, checksums or IP ids."""
    extents: list[int]
    """The payload's size and, above SIZE_BITS, TCP's sequence number."""


class PacketLog:
    """The packets of one direction of a flow, as one capture saw them."""

    def __init__(self, first: Payload, spool: IO[bytes]) -> None:
        self.path = first.path
        self.marks = None if isinstance(first, IcmpError) else ip_marks(first)
        self.is_unmatchable = type(first) is Payload and is_unmatchable(first.data)
        self.count = self.first_time = self.last_time = 0
        self.acknowledged: int | None = None
        """TCP: the latest acknowledgement number."""
        self.port_closed_at: int | None = None
        self.unwritten: list[int] = []
        self._spool = spool
        self._chunks: list[tuple[int, int]] = []

    def write(self) -> None:
        if values := self.unwritten:
            self.first_time = self.first_time if self.count else values[0]
            self.last_time = values[-_COLUMNS]
            self.count += len(values) // _COLUMNS
            self._chunks.append((self._spool.seek(0, 2), self._spool.write(array("q", values))))
            self.unwritten = []

    @property
    def looks_doubled(self) -> bool:
        """Whether most of its first packets come in pairs, as in a capture on two interfaces."""
        first, latest, repeats = next(self.chunks(), Packets([], [], [])), dict[int, int](), 0
        for time, key in zip(first.times[:_PROBE], first.fingerprints, strict=False):
            repeats += key in latest and time - latest[key] <= ONE_MACHINE
            latest[key] = time
        return repeats > max(_DOUBLED_SHARE * min(len(first.times), _PROBE), 2)

    def chunks(self) -> Iterator[Packets]:
        for columns in self.columns():
            yield Packets(*(column.tolist() for column in columns))

    def columns(self) -> Iterator[list["array[int]"]]:
        """The fields of `chunks` as arrays, which is faster if only some values are needed."""
        for position, size in self._chunks:
            self._spool.seek(position)
            values = array("q", self._spool.read(size))
            yield [values[column::_COLUMNS] for column in range(_COLUMNS)]


class Trace:
    def __init__(
        self, name: str, source: Source, spool: IO[bytes], prefix: int | None, sift: bool
    ) -> None:
        """Read the capture. With `prefix`, only so many bytes of a datagram are fingerprinted.

        With `sift`, a packet that was recorded twice is taken once.
        """
        self.name = name
        self.packet_logs: dict[Path, PacketLog] = {}
        self.first_time = self.last_time = 0
        self.shortest_cut: int | None = None
        """The fewest bytes that the snap length left of a datagram."""
        self.clock = ClockMonitor()
        self.clock.may_reorder = True
        self._spool, self._prefix = spool, prefix
        self._frame_times: list[int] = []
        self._frames: list[int] = []
        self._stride = 1
        self._longest_frame = self._longest_bare = 0
        """Bare frames are those that were cut down to their headers."""
        network = NetworkDecoder()
        batches = source.batches()
        if sift:
            batches = (kept for _, kept in DuplicateFilter(is_live=False).sift(batches))
        try:
            self._read(batches, network)
        except OverflowError:
            raise CaptureError(f"{name} has times that are centuries off") from None
        # Bare frames among longer ones are other programs', which a copy keeps without content.
        if self._longest_frame == self._longest_bare > 0:
            self.shortest_cut = 0
        self.transfers = network.transfers.of_other_programs()
        self.routes = network.probes.routes(0, network.clock + self.clock.offset)
        self.is_on_wifi = is_on_wifi(source.adapters, network.has_seen_wifi)
        self.declared_drops, self.warnings = source.declared_drops, source.warnings

    def mark(self, time: int) -> Mark:
        """A mark at that time, with the number of the frame that was recorded next."""
        return Mark(self.frames_at((time,))[0], time)

    def frames_at(self, times: Iterable[int]) -> list[int]:
        """For each time, the number of the frame that was recorded next."""
        known, last = self._frame_times, len(self._frames) - 1
        return [self._frames[bisect_left(known, time, 0, last)] for time in times]

    def _read(self, batches: Iterable[list[RawFrame]], network: NetworkDecoder) -> None:
        buffered = 0
        for frames in filter(None, batches):
            longest = max(map(len, map(itemgetter(2), frames)))
            self._longest_frame = max(self._longest_frame, longest)
            rest = iter(self.clock.mend(frames, network.payloads(frames)))
            while payloads := list(islice(rest, _AT_ONCE)):
                self._note_times(payloads)
                self._add(payloads)
            network.probes.follow_clock(self.clock.offset)
            if (buffered := buffered + len(frames)) > _BUFFERED_FRAMES:
                buffered = 0
                self._write(network)
        self._write(network)

    def _add(self, payloads: Iterable[Payload]) -> None:
        packet_logs, prefix = self.packet_logs, self._prefix
        for payload in payloads:
            path, data = payload.path, payload.data
            try:
                seen = packet_logs[path]
            except KeyError:
                seen = packet_logs[path] = PacketLog(payload, self._spool)
            size = len(data)
            if payload.missing:
                size += payload.missing
                self._note_cut(payload)
            if type(payload) is Payload:
                kept = data if prefix is None else data[:prefix]
                seen.unwritten += payload.time, crc32(kept, size), size
            elif type(payload) is Segment:
                flags, sequence = payload.flags & (SYN | FIN | RST | ACK), payload.sequence
                # Routers rewrite the options of a SYN. Later ones tell a resend from the original.
                options = 0 if flags & SYN or prefix is not None else crc32(payload.options)
                if len(payload.options) % 4:
                    # The snap length cut into the options, so neither file's may count.
                    self.shortest_cut = self.shortest_cut or 0
                numbers = hash((sequence, payload.acknowledgement, flags, size)) & NUMBERS_MASK
                key = options >> 9 << _NUMBERS_BITS | numbers
                seen.unwritten += payload.time, key, sequence << SIZE_BITS | size & SIZE_MASK
                if flags & ACK:
                    seen.acknowledged = payload.acknowledgement
            elif isinstance(payload, IcmpError) and payload.port_closed:
                seen.port_closed_at = payload.time

    def _note_cut(self, payload: Payload) -> None:
        if not (kept := len(payload.data)):
            self._longest_bare = max(self._longest_bare, len(payload.raw[2]))
        elif type(payload) is Payload:
            self.shortest_cut = min(kept, self.shortest_cut or kept)

    def _note_times(self, payloads: list[Payload]) -> None:
        self.first_time = self.first_time if self._frames else payloads[0].time
        self.last_time = max(self.last_time, payloads[-1].time)
        sample = payloads[:: self._stride]
        self._frame_times += [payload.time for payload in sample]
        self._frames += [payload.raw[0] for payload in sample]
        if len(self._frames) > _MAX_FRAME_TIMES:
            del self._frames[1::2], self._frame_times[1::2]
            self._stride *= 2

    def _write(self, network: NetworkDecoder) -> None:
        for seen in self.packet_logs.values():
            seen.write()
        if len(network.flows) > _MAX_FLOWS:
            flows = sorted(network.flows, key=lambda path: path.packets + path.reverse.packets)
            for path in flows[: -_MAX_FLOWS // 2]:
                network.flows.remove(path)
                self.packet_logs.pop(path, None)
                self.packet_logs.pop(path.reverse, None)
