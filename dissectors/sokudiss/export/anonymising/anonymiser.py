"""Reading a capture, cleaning each message, and deciding which packets the copy gets."""

from array import array
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, islice
from tempfile import TemporaryFile
from typing import NamedTuple

from sokudiss.capture.adapters import description_for_copy
from sokudiss.capture.frame import Frame, Source
from sokudiss.capture.taps import Tapped
from sokudiss.capture.writer import PcapngWriter
from sokudiss.dissection.dissector import Dissector
from sokudiss.dissection.message import Message, original_of
from sokudiss.dissection.scrubber import Scrubber
from sokudiss.export.anonymising.metadata import (
    MAX_FLOWS,
    BulkPacket,
    MetadataRecorder,
    PacketMetadata,
    Recorded,
    direction_id,
)
from sokudiss.export.anonymising.patches import ByteStore, CleanStream
from sokudiss.export.anonymising.probes import ends_of
from sokudiss.export.anonymising.rebuild import Direction, Ends, Rebuilder
from sokudiss.limits import MIB, limit
from sokudiss.pipeline.capture_stats import TLS
from sokudiss.pipeline.options import Options
from sokudiss.pipeline.pipeline import Pipeline
from sokudiss.pipeline.report import Report
from sokudiss.sessions.undecoded import UndecodedGame
from sokudiss.transport.addresses import Endpoint
from sokudiss.transport.packets.subframes import place_in
from sokudiss.transport.path import Path, Transport
from sokudiss.transport.probes.log import Sighting
from sokudiss.transport.tcp.proxy import build_header

_PREVIEW = limit(
    1 * MIB,
    "bytes",
    "Output",
    "Start of a capture that `anonymize` first reads for names",
    "a later name is looked for from where it first appears",
)

_DISCARD_PORT, _OWN_PORTS = 9, range(49_152, 65_536)
_TLS = "packets of TLS connections, which cannot be cleaned"
_BULK = "the times and sizes of other programs' bulk packets"
_OTHERS, _NO_FLOW = "packets of other programs", "frames that are neither UDP nor TCP"


class Outcome(NamedTuple):
    written: int
    replaced: dict[str, int]
    dropped: dict[str, int]
    kept: dict[str, int]
    """The packets that are no game's."""


class Anonymiser(ExitStack):
    """The maker of one anonymised copy: `read` the capture, and then `write`."""

    def __init__(self, options: Options, keep_states: bool = False) -> None:
        super().__init__()
        self._options = options
        self._scrubber = Scrubber(options.encoding, keep_states)
        self._network = MetadataRecorder(self.enter_context(TemporaryFile()))  # noqa: SIM115
        self._store = ByteStore(self.enter_context(TemporaryFile()))  # noqa: SIM115
        self._datagram_handles = array("q")
        """The store's handle of each frame's cleaned datagram, or 0 if it has none."""
        self._later_datagrams: dict[tuple[int, int], dict[int, int]] = {}
        """The handles of a frame's datagrams after the first, by frame and place, then offset."""
        self._directions: dict[int, Direction] = {}
        self._games: dict[int, Path] = {}
        self._evidence: set[int] = set()
        """The frames that findings point to."""
        self._routes: set[tuple[str, str]] = set()
        """The addresses of those that a player's machine probed."""
        self._transfers: dict[int, Ends] = {}
        """The new ends of other programs' bulk transfers, by direction."""
        self._uploads: dict[int, Direction] = {}
        """Both directions of those whose ACKs showed a queue, which keep their TCP numbers."""
        self._description = ""
        self._end = 0
        self._dropped: Counter[str] = Counter()
        self._kept: Counter[str] = Counter()

    def read(self, source: Source) -> Report:
        pipeline = Pipeline(self._preview(source), self._options, network=self._network)
        for message in pipeline:
            if len(self._games) >= MAX_FLOWS and message.path.flow not in self._games:
                self._dropped[f"messages of game flows past the first {MAX_FLOWS:,}"] += 1
                continue
            self._games.setdefault(message.path.flow, message.path)
            if not message.path.encrypted:
                try:
                    self._clean(message, pipeline.dissector_of(message))
                except OSError:
                    raise  # A full disk is no fault of the protocol's.
                except Exception as error:
                    pipeline.faults.record(message.protocol, error, message.frame)
        self._clean_proxy_headers()
        report = pipeline.report()
        self._evidence = {frame for finding in report.findings for frame in finding.frames}
        self._end = report.census.last_time or 0
        self._count_dropped(report)
        self._keep_undecoded_games(report)
        self._description = description_for_copy(source.adapters, self._network.has_seen_wifi)
        return report

    def write(self, writer: PcapngWriter, drops: int = 0) -> Outcome:
        """Write the copy to its end, where it declares the original's `drops`."""
        self._network.finish()
        self._keep_surroundings()
        self._keep_failed_connections()
        writer.description = self._description
        for number, direction in self._directions.items():
            direction.origin = self._network.origins.get(number)
        rebuilder = Rebuilder()
        frames = (f for packet in self._network.packets() for f in self._frames(packet, rebuilder))
        last_time = self._end
        while batch := list(islice(frames, 1024)):
            writer.write(batch)
            last_time = batch[-1].time or 0
        # A finding about silence needs the copy to last as long as the original did.
        if self._evidence and self._end > last_time:
            writer.write([rebuilder.blank(self._end)])
        writer.finish(drops)
        replaced = {kind.value: count for kind, count in self._scrubber.replaced.items()}
        replaced["stream bytes that could not be decoded"] = rebuilder.blanked
        return Outcome(rebuilder.count, replaced, self._dropped, self._kept)

    def _preview(self, source: Source) -> Source:
        """Learn the names at the capture's start, and return the source to read from again.

        The first packet that holds a name may be a damaged one.
        """
        batches, start, size = source.batches(), [], 0
        for frames in batches:
            start.append(frames)
            size += sum(len(frame[2]) for frame in frames)
            if size >= _PREVIEW:
                break
        # TLS flows are not copied, and a key log may be a pipe that can be read only once.
        options = self._options._replace(keylog=None)
        pipeline = Pipeline(Tapped(source, lambda _: iter(start)), options, analyse=False)
        for message in pipeline:
            try:
                self._scrubber.learn(message)
            except Exception as error:
                pipeline.faults.record(message.protocol, error, message.frame)
        return Tapped(source, lambda _: chain(start, batches))

    def _clean(self, message: Message, dissector: Dissector) -> None:
        self._scrubber.begin(message)
        # All patches first, so that an exception leaves none of the message behind.
        for payload, data in list(dissector.rewrite(original_of(message), self._scrubber)):
            direction = self._direction_of(payload.path)
            if direction.transport == "tcp":
                start = payload.start + (payload.path.proxy.size if payload.path.proxy else 0)
                direction.stream.add(start, start + len(payload.data), data)
            elif (place := place_in(payload.raw)) or payload.start:
                later = self._later_datagrams.setdefault((payload.frame, place), {})
                later[payload.start] = self._store.put(data)
            else:
                handles = self._datagram_handles
                handles.frombytes(bytes(8 * max(payload.frame + 1 - len(handles), 0)))
                handles[payload.frame] = self._store.put(data)

    def _clean_proxy_headers(self) -> None:
        for path in (side for game in self._games.values() for side in (game, game.reverse)):
            if (header := path.proxy) and (direction := self._directions.get(direction_id(path))):
                ends = None
                if header.client and header.server:
                    ends = self._pseudonym(header.client), self._pseudonym(header.server)
                direction.stream.add(0, header.size, build_header(header.version, ends))

    def _pseudonym(self, endpoint: Endpoint) -> Endpoint:
        return Endpoint(self._scrubber.address(endpoint.address), endpoint.port)

    def _direction_of(self, path: Path) -> Direction:
        if (number := direction_id(path)) not in self._directions:
            ends = self._pseudonym(path.source), self._pseudonym(path.destination)
            forward, back = self._both_directions(path.transport, ends)
            self._directions |= {direction_id(path.reverse): back, number: forward}
        return self._directions[number]

    def _both_directions(self, transport: Transport, ends: Ends) -> tuple[Direction, Direction]:
        forward = Direction(transport, ends, CleanStream(self._store))
        back = Direction(transport, ends[::-1], CleanStream(self._store))
        forward.reverse, back.reverse = back, forward
        return forward, back

    def _keep_undecoded_games(self, report: Report) -> None:
        sessions = (each for each in report.sessions if isinstance(each.protocol, UndecodedGame))
        for path in (path for session in sessions for path in session.paths.values()):
            if self._games.setdefault(path.flow, path) is path and not path.protocol:
                direction, packets = self._direction_of(path), path.packets + path.reverse.packets
                direction.is_undecoded = direction.reverse.is_undecoded = True
                self._kept["the headers and sizes of a game that is not decoded"] += packets
                self._dropped[_OTHERS] -= packets
                if path.transport == "tcp":
                    # The census may have counted it as TLS, and does not say.
                    self._dropped[_OTHERS] += self._dropped.pop(_TLS, 0)

    def _keep_surroundings(self) -> None:
        """Keep the probes and the bulk transfers of the machines that play."""
        copied = (path for path in self._games.values() if direction_id(path) in self._directions)
        players = {end.address for path in copied for end in (path.source, path.destination)}
        routes = self._network.probes.routes(0, 0)
        self._routes = {(each.source, each.target) for each in routes if each.source in players}
        for transfer in self._network.transfers.of_other_programs():
            path = transfer.path
            is_near = not players.isdisjoint((path.source.address, path.destination.address))
            if is_near and path.flow not in self._games:
                # The ports would tell which program it was.
                ports = _OWN_PORTS[direction_id(path) % len(_OWN_PORTS)], _DISCARD_PORT
                addresses = (
                    self._scrubber.address(e.address) for e in (path.source, path.destination)
                )
                source, destination = map(Endpoint, addresses, ports)
                self._transfers[direction_id(path)] = source, destination
                if transfer.queues:
                    both = self._both_directions("tcp", (source, destination))
                    self._uploads |= zip(map(direction_id, (path, path.reverse)), both, strict=True)

    def _keep_failed_connections(self) -> None:
        """Keep connections that carried no message but are the evidence of a finding."""
        if not (self._evidence and self._network.empty_connections):
            return
        packets = (each for each in self._network.packets() if isinstance(each, PacketMetadata))
        flows = {each.direction // 2 for each in packets if each.frame in self._evidence}
        for flow in flows & self._network.empty_connections.keys():
            path = self._network.empty_connections[flow]
            self._direction_of(path)
            self._dropped[_OTHERS] -= path.packets + path.reverse.packets

    def _count_dropped(self, report: Report) -> None:
        others = report.census.other_packets
        self._dropped[_OTHERS] = others.total() - others[TLS]
        self._dropped[_TLS] = others[TLS]
        self._dropped[_NO_FLOW] = report.skipped.total()
        self._dropped["second records of one packet"] = report.recorded_twice
        self._dropped["datagrams with fragments missing"] = report.incomplete_datagrams
        for path in self._games.values():
            if direction_id(path) not in self._directions:
                why = "is encrypted with TLS" if path.encrypted else "could not be cleaned"
                self._dropped[f"packets of {path.protocol} flow {path}, which {why}"] = (
                    path.packets + path.reverse.packets
                )

    def _handles_of(self, frame: int, place: int) -> list[int]:
        first = () if place else filter(None, self._datagram_handles[frame : frame + 1])
        return [*first, *self._later_datagrams.get((frame, place), {}).values()]

    def _frames(self, packet: Recorded, rebuilder: Rebuilder) -> Iterator[Frame]:
        if isinstance(packet, Sighting):
            if ends_of(packet) in self._routes:
                self._dropped[_NO_FLOW] -= 1
                self._kept["probes and their answers"] += 1
                yield from rebuilder.probe(packet, self._scrubber.address)
        elif isinstance(packet, BulkPacket):
            ends = self._transfers.get(packet.direction)
            if ends and packet.direction not in self._uploads:
                self._kept[_BULK] += 1
                yield rebuilder.bulk(packet, ends)
        elif packet.tcp and (direction := self._uploads.get(packet.direction)):
            self._kept[_BULK] += 1
            headers = packet._replace(size=0, missing=packet.size + packet.missing)
            yield from rebuilder.segment(headers, direction)
        else:
            yield from self._game_frames(packet, rebuilder)

    def _game_frames(self, packet: PacketMetadata, rebuilder: Rebuilder) -> Iterator[Frame]:
        direction = self._directions.get(packet.direction)
        if direction is None:
            return
        if packet.icmp_error:
            self._dropped[_NO_FLOW] -= 1
            yield from rebuilder.icmp_error(
                packet, direction, self._scrubber.address(packet.icmp_error[0])
            )
        elif packet.tcp:
            yield from rebuilder.segment(packet, direction)
        elif direction.is_undecoded:
            yield from rebuilder.filled(packet, direction)
        elif handles := self._handles_of(packet.frame, packet.place):
            for handle in handles:
                yield from rebuilder.datagram(packet, direction, self._store.get(handle))
        else:
            self._dropped["game datagrams that could not be cleaned"] += 1
