"""One direction of a flow, with its datagrams, segments and events."""

from collections.abc import Callable, Iterator
from enum import Enum
from itertools import repeat, starmap
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, TypeVar

from sokudiss.capture.frame import Frame, RawFrame
from sokudiss.transport.addresses import Endpoint

if TYPE_CHECKING:
    from sokudiss.transport.tcp.proxy import ProxyHeader

Transport = Literal["udp", "tcp"]
UNSPECIFIED = frozenset({"0.0.0.0", "::"})
SAMPLE_EVERY = 15
"""One in so many packets shows whether a foreign flow is steady. It is odd, as data and ACKs may
alternate."""
_Slotted = TypeVar("_Slotted")


class Meter(Protocol):
    def segment(self, segment: "Segment") -> None: ...


class Path:
    """One direction of a flow. Paths compare by identity, so they make cheap dictionary keys."""

    reverse: "Path"
    proxy: "ProxyHeader | None" = None
    """The PROXY header that this TCP direction began with. Stream offsets count from after it."""
    first_packet: "Payload | None" = None
    """The flow's first packet, if it was set aside and the router has yet to see it."""
    routed = 0
    """How many of its packets the router has seen while no game had claimed it."""
    handshake_time = 0
    """TCP: the time from the connection's SYN to its answer, if both were captured."""
    client_random = b""
    """TLS: the number in this side's hello, by which a key log names the connection."""
    has_relay = False
    """The game has said that its flow runs through a relay."""
    is_measured = False
    """No game has claimed it, and its packets are timed all the same."""
    has_checksums = False
    """Whether one of its first packets had a sound checksum, so offload does not spoil them."""
    corrupted: tuple[tuple[int, int], ...] = ()
    """The frame and time of the latest packets that were found to have a wrong one."""
    is_annotated = False
    """Whether its messages are to note the round trips that they complete."""

    def __init__(
        self, transport: Transport, source: Endpoint, destination: Endpoint, flow: int
    ) -> None:
        self.transport = transport
        self.source = source
        self.destination = destination
        self.flow = flow
        """The flow's number, counted from 1. Both directions share it."""
        self.packets = 0
        self.last_time = 0
        self.first_time = 0
        self.longest_gap = 0
        """The longest time with no packet either way. Kept only until a game claims the flow."""
        self.longest_own_gap = 0
        """The same for this direction alone."""
        self.key = b""
        """Both addresses, then both ports, as the headers hold them."""
        self.protocol = ""
        """The name of the protocol that claimed the flow."""
        self.opened: bool | None = None
        """TCP: whether this side sent the first SYN. None if the capture has no handshake."""
        self.encrypted = False
        """Whether the bytes that dissectors get were decrypted from TLS."""
        self.needs_history = False
        """Whether a message needs all earlier bytes to be read, as under TLS or deflate."""
        self.is_rebuilt = transport == "tcp" and not UNSPECIFIED.isdisjoint(
            (source.address, destination.address)
        )
        """Whether its packets were made from a browser's log, so that TCP's fields mean nothing."""
        self.ignored = False
        """Whether it is another program's TCP flow, whose segments are only counted."""
        self.to_skip = 0
        """UDP: how many more datagrams detection leaves out, as it has failed so often."""
        self.timer: Callable[[Any], object] | None = None
        """What takes each packet of a steady flow that no game has claimed."""
        self.whole_message: Callable[[Payload], Any] | None = None
        """UDP: the fast path of the dissector, from the flow's claim until it is closed."""
        self.meter: Meter | None = None
        """TCP: what measures this direction from its first segment, if the capture is analysed."""

    @classmethod
    def pair(
        cls, transport: Transport, source: Endpoint, destination: Endpoint, flow: int
    ) -> "Path":
        """A path together with its reverse."""
        path = cls(transport, source, destination, flow)
        path.reverse = cls(transport, destination, source, flow)
        path.reverse.reverse = path
        return path

    @property
    def true_source(self) -> Endpoint:
        """The source or, if that is a proxy, the client that it names."""
        return (self.proxy and self.proxy.client) or self.source

    def measure_gap(self, time: int) -> None:
        """Record the gap before a packet as the longest. Call it before the packet is counted."""
        reverse = self.reverse
        if self.packets or reverse.packets:
            gap = time - max(self.last_time, reverse.last_time)
            self.longest_gap = reverse.longest_gap = max(gap, self.longest_gap)
            if self.packets:
                self.longest_own_gap = max(time - self.last_time, self.longest_own_gap)
        else:
            self.first_time = reverse.first_time = time

    def __str__(self) -> str:
        return f"{self.source} → {self.destination}"


def blanks(kind: type[_Slotted]) -> Iterator[_Slotted]:
    """Instances with no attribute set, for fast paths that inline `__init__`."""
    return starmap(object.__new__, repeat((kind,)))


class Payload:
    """Bytes that a peer sent: a whole datagram, or a run of a stream."""

    __slots__ = ("data", "earlier", "missing", "path", "raw", "start", "time")

    def __init__(self, raw: RawFrame, time: int, path: Path, data: bytes) -> None:
        self.raw = raw
        self.time = time
        """Its time in nanoseconds. A frame that has none borrows that of the one before."""
        self.path = path
        self.data = data
        self.earlier: tuple[int, ...] = ()
        """Other frames that carried some of the bytes: IP fragments and TCP segments."""
        self.missing = 0
        """Bytes after `data` that were sent but are not in the capture."""
        self.start = 0
        """Offset in the stream, or in a datagram that offload made of several."""

    @property
    def record(self) -> Frame:
        """The frame that completed these bytes."""
        return Frame(*self.raw)

    @property
    def frame(self) -> int:
        return self.raw[0]

    def slice(self, start: int, end: int | None = None) -> "Payload":
        part = Payload(self.raw, self.time, self.path, self.data[start:end])
        part.earlier, part.start = self.earlier, self.start + start
        if end is None:
            part.missing = self.missing
        return part


FIN, SYN, RST, ACK = 0x01, 0x02, 0x04, 0x10


class Segment(Payload):
    __slots__ = ("acknowledgement", "flags", "options", "sequence", "window")

    sequence: int
    acknowledgement: int
    flags: int
    window: int
    options: bytes
    """The header's options, unparsed. A short snap length can cut them."""


class IcmpError(Payload):
    """An ICMP "destination unreachable". `path` and `data` are those of the packet it quotes."""

    __slots__ = ("port_closed", "reporter")

    reporter: str
    """The address that sent the error."""
    port_closed: bool
    """True for "port unreachable"; False if the host or its network is unreachable."""

    @property
    def kind(self) -> "FlowEventKind":
        return FlowEventKind.PORT_CLOSED if self.port_closed else FlowEventKind.HOST_UNREACHABLE


class FlowEventKind(Enum):
    FINISHED = "the sender closed its side (FIN)"
    RESET = "the sender reset the connection (RST)"
    RESENT = "a TCP segment was sent again, so one was lost or its ACK was late"
    REORDERED = "a TCP segment was overtaken by a later one"
    HOLE = "stream bytes are missing from the capture"
    PORT_CLOSED = "ICMP says that nothing listens on the destination port"
    HOST_UNREACHABLE = "ICMP says that the destination cannot be reached"
    REFUSED = "a SYN was answered with RST"
    UNANSWERED = "SYNs got no answer"
    EXPIRED = "the flow was idle for so long that it was forgotten"


Happening = FlowEventKind
"""Another name for FlowEventKind, which docs/plugins.md offers."""


class FlowEvent(NamedTuple):
    """A transport event, such as a reset. `path` starts at the peer that acted or sent."""

    kind: FlowEventKind
    path: Path
    frame: int
    time: int

    @classmethod
    def at(cls, packet: Payload, kind: FlowEventKind) -> "FlowEvent":
        """An event with the packet's path, frame and time."""
        return cls(kind, packet.path, packet.frame, packet.time)


class SnapLengthHole(FlowEvent):
    """A HOLE where the capture has the packet, but not its end."""
