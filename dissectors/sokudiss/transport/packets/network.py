"""From frames to datagrams, TCP segments and ICMP errors."""

import struct
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from struct import Struct
from typing import Any, Protocol

from sokudiss.capture.frame import LINK_ERRORS, RawFrame
from sokudiss.transport.flows import FlowTable, address_text
from sokudiss.transport.packets import ip, tunnels
from sokudiss.transport.packets.arp import ArpTable
from sokudiss.transport.packets.fragments import Defragmenter
from sokudiss.transport.packets.link_layer import (
    DAMAGED,
    IPV4_TYPE,
    LINK_TYPES,
    ethernet,
    ip_packets,
)
from sokudiss.transport.packets.subframes import subframe
from sokudiss.transport.path import (
    SAMPLE_EVERY,
    SYN,
    IcmpError,
    Path,
    Payload,
    Segment,
    Transport,
    blanks,
)
from sokudiss.transport.probes.log import ProbeLog
from sokudiss.transport.probes.packets import ICMP_TYPES, MAX_TTL
from sokudiss.transport.transfers import BULK_PACKET, Transfers

NOT_IP, IPSEC, UNKNOWN_LINK_TYPE = "not IP", "IPsec", "link type"
"""Keys of `skipped`. The last is followed by the type's number."""
PROBES = "UDP and TCP probes"
_TRANSPORTS: dict[int, Transport] = {ip.UDP: "udp", ip.TCP: "tcp"}
_OTHER_PROTOCOLS = {ip.ICMP: "ICMP", ip.ICMPV6: "ICMP", 2: "IGMP", 47: "GRE", 50: IPSEC}
# ICMP type of "destination unreachable", and its code for a closed port.
_UNREACHABLE = {ip.ICMP: (3, 3), ip.ICMPV6: (1, 4)}
_FRAGMENTATION_NEEDED = 4
_DONT_FRAGMENT, _IPV4 = 0x4000, int.from_bytes(IPV4_TYPE)
# No packet is set aside before there are this many flows, so that the overview has some to list.
_FLOWS_BEFORE_CROWD = 500
_BULK_SEGMENT = BULK_PACKET + 20
_tcp_header = Struct("!4xIIBBH").unpack_from
_blank_payloads, _blank_segments = blanks(Payload), blanks(Segment)

_Unpack = Callable[[bytes], tuple[Any, ...]]


def _fused_header(link_type: int) -> tuple[_Unpack, object, int]:
    """A function that reads the link, IPv4 and UDP headers in one struct call.

    Returned with the EtherType that it must find, and the offset of the IP header.
    """
    link = LINK_TYPES.get(link_type)
    ipv4 = "BxH2xHxB2x12sH"
    if link is None or link.header_size is None:
        return Struct(f"!0s{ipv4}").unpack_from, b"never matches", 0
    if link.type_offset is None:
        return Struct(f"!0s{link.header_size}x{ipv4}").unpack_from, b"", link.header_size
    gap = link.header_size - link.type_offset - 2
    return Struct(f"!{link.type_offset}xH{gap}x{ipv4}").unpack_from, _IPV4, link.header_size


class LonePacketStore(Protocol):
    """Keeps the first packet of a flow in place of the flow's objects, until a second comes."""

    def set_aside(
        self, transport: Transport, key: bytes, frame: RawFrame, time: int, body: bytes
    ) -> bool:
        """Return whether it was kept. It is not if it needs attention, or is not the first."""

    def take(self, transport: Transport, key: bytes) -> tuple[bytes, int, RawFrame, int] | None:
        """Remove the flow's first packet, sent either way: its key, flow number, frame and time."""


class NetworkDecoder:
    """Strips link and IP headers, and finds each packet's flow."""

    keeps_ignored = False
    """Whether the segments of other programs' connections are passed on too."""

    def __init__(self) -> None:
        self.flows = FlowTable()
        self.fragments = Defragmenter()
        self.transfers = Transfers()
        self.arp = ArpTable()
        self.probes = ProbeLog()
        self.has_seen_wifi = False
        self.skipped: Counter[str] = Counter()
        """Frames that belong to no UDP or TCP flow, by what they were."""
        self.clock = 0
        """The time of the last frame so far."""
        self.lone_packets: LonePacketStore | None = None

    def payloads(self, frames: Iterable[RawFrame]) -> Iterator[Payload]:
        udp_paths, tcp_paths = self.flows.paths["udp"], self.flows.paths["tcp"]
        set_aside, probe_keys = self._set_aside, self.probes.tcp_keys
        current_link, time = -1, self.clock
        for frame in frames:
            _, frame_time, data, _, link_type = frame
            if frame_time is not None:
                time = frame_time
            if link_type != current_link:
                current_link = link_type
                read_headers, ipv4_type, ip_start = _fused_header(link_type)
                ttl_at, body_start = ip_start + 8, ip_start + 20
                data_start, options_start = body_start + 8, body_start + 20
            try:
                kind, first, size, fragment, protocol, key, udp_size = read_headers(data)
            except struct.error:
                first = 0
            # The fast path: whole, unfragmented IPv4 without options, on a flow that is known.
            if (
                first != 0x45
                or kind != ipv4_type
                or (fragment != _DONT_FRAGMENT and fragment)
                or size < 28
                or (end := ip_start + size) > len(data)
            ):
                yield from self._decode_slowly(frame, time)
            elif protocol == 17 and udp_size == size - 20:  # UDP
                if (path := udp_paths.get(key)) is None:
                    body = data[body_start:end]
                    if data[ttl_at] <= MAX_TTL or not set_aside("udp", key, frame, time, body):
                        yield from self._decode_slowly(frame, time)
                    continue
                # _path and Payload.__init__, inlined for speed.
                if not path.protocol:
                    if (gap := time - path.last_time) > path.longest_gap and (
                        gap > path.longest_own_gap
                        or time - path.reverse.last_time > path.longest_gap
                    ):
                        path.measure_gap(time)
                    if size >= BULK_PACKET:
                        self.transfers.count(path, time, size)
                path.packets += 1
                payload = next(_blank_payloads)
                payload.raw, payload.path = frame, path
                payload.time = path.last_time = time
                payload.data = data[data_start:end]
                payload.earlier = ()
                payload.missing = payload.start = 0
                yield payload
            elif protocol == 6 and size >= 40:  # TCP
                if (path := tcp_paths.get(key)) is None:
                    is_probe = data[ttl_at] <= MAX_TTL or key in probe_keys
                    if is_probe or not set_aside("tcp", key, frame, time, data[body_start:end]):
                        yield from self._decode_slowly(frame, time)
                    continue
                sequence, acknowledgement, offset, flags, window = _tcp_header(data, body_start)
                if not options_start <= (start := body_start + offset // 16 * 4) <= end:
                    yield from self._decode_slowly(frame, time)
                    continue
                # _path and _segment, inlined for speed.
                if not path.protocol and (
                    (gap := time - path.last_time) > path.longest_gap
                    and (
                        gap > path.longest_own_gap
                        or time - path.reverse.last_time > path.longest_gap
                    )
                ):
                    path.measure_gap(time)
                if size >= _BULK_SEGMENT:
                    self.transfers.count(path, time, size - 20)
                path.packets += 1
                path.last_time = time
                if (
                    path.ignored
                    and path.packets % SAMPLE_EVERY
                    and not (path.is_measured or flags & SYN or self.keeps_ignored)
                ):
                    continue
                segment = next(_blank_segments)
                segment.raw, segment.time, segment.path = frame, time, path
                segment.sequence, segment.acknowledgement = sequence, acknowledgement
                segment.flags, segment.window = flags, window
                segment.options, segment.data = data[options_start:start], data[start:end]
                segment.earlier = ()
                segment.missing = segment.start = 0
                yield segment
            else:
                yield from self._decode_slowly(frame, time)
        self.clock = time

    def _set_aside(
        self, transport: Transport, key: bytes, frame: RawFrame, time: int, body: bytes
    ) -> bool:
        if not self.lone_packets or self.flows.count <= _FLOWS_BEFORE_CROWD:
            return False
        return self.lone_packets.set_aside(transport, key, frame, time, body)

    def _find(self, transport: Transport, key: bytes) -> Path | None:
        """The key's path, if any. A flow whose first packet was set aside is opened now."""
        if path := self.flows.find(transport, key):
            return path
        if not (first := self.lone_packets and self.lone_packets.take(transport, key)):
            return None
        first_key, flow, frame, time = first
        path = self.flows.open(transport, first_key, flow)
        path.first_packet = path.reverse.first_packet = next(self._decode_slowly(frame, time), None)
        return path if first_key == key else path.reverse

    def _decode_slowly(self, frame: RawFrame, time: int) -> Iterator[Payload]:
        number, _, data, length, link_type = frame
        link = LINK_TYPES.get(link_type)
        if link is None:
            is_damaged = link_type & LINK_ERRORS
            self.skipped[DAMAGED[0] if is_damaged else f"{UNKNOWN_LINK_TYPE} {link_type}"] += 1
            return
        if not data:
            # Zeros, as at the end of a damaged file, read as millions of these.
            self.skipped[NOT_IP] += 1
            return
        cut = length - len(data) if length > len(data) else 0
        titles: list[str] = []
        if not (packets := ip_packets(link, data, cut, titles)):
            self.skipped[DAMAGED[0] if DAMAGED[0] in titles else NOT_IP] += 1
            self.arp.add(link, frame, time)
        if link.parser is not ethernet and "802.11" in titles:
            self.has_seen_wifi = True
        for place, each in enumerate(packets):
            carrier = subframe(frame, place) if place else frame
            yield from self._unwrap(carrier, time, ip.parse_ip(each, cut), (number,), 0)

    def _unwrap(
        self,
        frame: RawFrame,
        time: int,
        packet: ip.IpPacket | None,
        frames: tuple[int, ...],
        depth: int,
    ) -> Iterator[Payload]:
        """The payloads of a packet that lies in `depth` tunnels, and came in these `frames`."""
        if packet and (packet.fragment_offset or packet.more_fragments):
            if (whole := self.fragments.add(packet, frames, time)) is None:
                return
            packet, frames = ip.skip_extensions(whole[0]), whole[1]
        if packet is None:
            self.skipped[NOT_IP] += 1
            return
        inner = packet.protocol != ip.TCP and tunnels.inner_packets(packet)
        if not inner or not (parsed := [ip.parse_ip(each, packet.missing) for each in inner])[0]:
            if payload := self._transport(frame, time, packet):
                if len(frames) > 1:
                    payload.earlier = tuple(n for n in frames if n != frame[0])
                yield payload
        elif depth == tunnels.MAX_DEPTH:
            self.skipped["tunnels nested too deeply"] += 1
        else:
            for place, each in enumerate(parsed):
                carrier = subframe(frame, place) if place else frame
                yield from self._unwrap(carrier, time, each, frames, depth + 1)

    def _transport(self, frame: RawFrame, time: int, packet: ip.IpPacket) -> Payload | None:
        body = packet.body
        key = packet.addresses + body[:4]
        if (packet.ttl <= MAX_TTL or key in self.probes.tcp_keys) and self._is_probe(packet, time):
            self.skipped[PROBES] += 1
            return None
        if packet.protocol == ip.TCP:
            return self._segment(frame, time, key, body, packet.missing)
        if packet.protocol != ip.UDP:
            self.skipped[_OTHER_PROTOCOLS.get(packet.protocol, "other IP protocols")] += 1
            if packet.protocol in ICMP_TYPES:
                self.probes.read_icmp(packet, time)
            return self._icmp_error(frame, time, packet)
        if len(body) < 8:
            self.skipped["damaged or cut UDP header"] += 1
            return None
        size = len(body) + packet.missing
        if 8 <= (udp_size := int.from_bytes(body[4:6])) < size:
            size = udp_size
        payload = Payload(frame, time, self._path("udp", key, time, size, 0), body[8:size])
        if size > len(body):
            payload.missing = size - len(body)
        return payload

    def _is_probe(self, packet: ip.IpPacket, time: int) -> bool:
        """Offer the probes' log a datagram or segment, unless it belongs to a flow."""
        transport, key = _TRANSPORTS.get(packet.protocol), packet.addresses + packet.body[:4]
        is_stray = transport and len(packet.body) >= 8 and not self._find(transport, key)
        return bool(is_stray) and self.probes.claims(packet, time)

    def _path(self, transport: Transport, key: bytes, time: int, size: int, cut: int) -> Path:
        """Find or open the packet's path, and count the packet, which lacks `cut` more bytes."""
        flows = self.flows
        path = (
            flows.paths[transport].get(key)
            or self._find(transport, key)
            or flows.open(transport, key)
        )
        if not path.protocol and time - path.last_time > path.longest_gap:
            path.measure_gap(time)
        size += 0 if path.protocol else cut
        if size >= BULK_PACKET and (transport == "tcp" or not path.protocol):
            self.transfers.count(path, time, size)
        path.packets += 1
        path.last_time = time
        return path

    def _segment(
        self, frame: RawFrame, time: int, key: bytes, body: bytes, missing: int
    ) -> Segment | None:
        size = len(body)
        if size < 16 or not 20 <= (start := body[12] >> 4 << 2) <= size + missing:
            self.skipped["damaged or cut TCP header"] += 1
            return None
        path = self._path("tcp", key, time, size, missing)
        if (
            path.ignored
            and path.packets % SAMPLE_EVERY
            and not (path.is_measured or body[13] & SYN or self.keeps_ignored)
        ):
            return None
        segment = next(_blank_segments)
        segment.raw, segment.time, segment.path = frame, time, path
        segment.sequence, segment.acknowledgement, _, flags, window = _tcp_header(body)
        segment.flags, segment.window = flags, window
        segment.options, segment.data = body[20:start], body[start:]
        segment.earlier, segment.start = (), 0
        segment.missing = missing and missing - max(start - size, 0)
        return segment

    def _icmp_error(self, frame: RawFrame, time: int, packet: ip.IpPacket) -> IcmpError | None:
        if packet.protocol not in _UNREACHABLE or len(packet.body) < 8:
            return None
        unreachable, port_closed = _UNREACHABLE[packet.protocol]
        kind, code = packet.body[:2]
        # "Fragmentation needed" is routine path discovery, not a refusal.
        if kind != unreachable or (packet.protocol, code) == (ip.ICMP, _FRAGMENTATION_NEEDED):
            return None
        quoted = ip.parse_ip(packet.body[8:])
        if quoted is None or quoted.protocol not in _TRANSPORTS or quoted.fragment_offset:
            return None
        path = self._find(_TRANSPORTS[quoted.protocol], quoted.addresses + quoted.body[:4])
        if path is None:
            return None
        error = IcmpError(frame, time, path, quoted.body[8:])
        error.reporter = address_text(packet.addresses[: len(packet.addresses) // 2])
        error.port_closed = code == port_closed
        return error
