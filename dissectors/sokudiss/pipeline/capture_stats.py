"""Counts of a capture's frames and flows, which also explain why no game was found."""

from collections import Counter
from heapq import nlargest
from typing import NamedTuple

from sokudiss.capture.frame import RawFrame, first_time
from sokudiss.transport.path import Path

TLS, VPN = "TLS", "VPN"
_BUSIEST = 5
_VPN_PORTS = {1194: "OpenVPN", 4500: "IPsec", 9993: "ZeroTier", 41641: "Tailscale"}
_WELL_KNOWN = {("udp", 53): "DNS", ("udp", 5353): "DNS", ("udp", 443): "QUIC", ("tcp", 80): "HTTP"}


class OtherFlow(NamedTuple):
    packets: int
    transport: str
    source: str
    destination: str
    looks_like: str


def _guess_traffic(path: Path, start: bytes) -> tuple[str, str]:
    """The kind of traffic and, for a VPN, the product. Empty where unknown."""
    if path.encrypted or (path.transport == "tcp" and start[:3] == b"\x17\x03\x03"):
        return TLS, ""
    if path.transport == "udp" and start[:4] in (b"\1\0\0\0", b"\2\0\0\0", b"\4\0\0\0"):
        return VPN, "WireGuard"
    for port in (path.destination.port, path.source.port):
        if path.transport == "udp" and port in _VPN_PORTS:
            return VPN, _VPN_PORTS[port]
        if (path.transport, port) in _WELL_KNOWN:
            return _WELL_KNOWN[path.transport, port], ""
    return "", ""


class CaptureStats:
    def __init__(self) -> None:
        self.frames = 0
        self.last_frame = 0
        self.first_time: int | None = None
        """The time of the first frame that has one. Relative times count from it."""
        self.last_time: int | None = None
        self.game_packets = 0
        self.evicted_flows = 0
        """Flows forgotten early, because there were too many at once."""
        self.other_packets: Counter[str] = Counter()
        """UDP and TCP packets that no game claimed, by what their flow looks like."""
        self._other_flows: list[OtherFlow] = []

    @property
    def busiest(self) -> list[OtherFlow]:
        return nlargest(_BUSIEST, self._other_flows)

    def count_frames(self, frames: list[RawFrame]) -> None:
        if self.first_time is None:
            self.first_time = first_time(frames)
        if (last_time := first_time(reversed(frames))) is not None:
            self.last_time = last_time
        self.frames += len(frames)
        self.last_frame = frames[-1][0]

    def count_flow(self, path: Path, first_bytes: bytes) -> None:
        packets = path.packets + path.reverse.packets
        if path.protocol:
            self.game_packets += packets
            return
        kind, product = _guess_traffic(path, first_bytes)
        self.other_packets[kind] += packets
        guess = f"{kind} ({product})" if product else kind
        flow = OtherFlow(packets, path.transport, str(path.source), str(path.destination), guess)
        self._other_flows.append(flow)
        if len(self._other_flows) > 100 * _BUSIEST:
            self._other_flows = self.busiest
