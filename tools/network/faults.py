"""What can go wrong with a line or a machine, and making it happen."""

from dataclasses import dataclass
from math import ceil

from tools.network.internet import Machine
from tools.network.program import Program
from tools.network.tcp import MAX_WINDOW, SEGMENT_SIZE, TcpStream
from tools.network.wire import Wire

CAUSES = {
    "none": None,
    "loss": "loss",
    "delay": "delay",
    "jitter": "delay",
    "congestion": "congestion",
    "outage": "outage",
    "link_down": "link_down",
    "mtu": "mtu",
    "port_filtered": "unreachable",
    "port_closed": "unreachable",
    "frozen": "frozen",
    "slow_machine": "slow_machine",
    "ended": "ended",
    "ended_firewalled": "ended",
}
"""The kinds of fault, each with the cause that a diagnosis should give."""
STRENGTHS = {
    "loss": "the share of packets dropped",
    "delay": "seconds added each way that it applies",
    "jitter": "the most seconds added at random, with order kept",
    "congestion": "seconds of queue that the other flow builds, before the game adds its own",
    "mtu": "the largest IP packet that passes, in bytes",
    "slow_machine": "seconds that a frame takes",
}
LINE_KINDS = ("loss", "delay", "jitter", "congestion", "outage", "link_down", "mtu")
UNREACHABLE_KINDS = ("port_filtered", "port_closed")
LASTING_KINDS = ("link_down", "ended", "ended_firewalled", *UNREACHABLE_KINDS)
HOST = "host"
CONGESTED_BITS_PER_SECOND = 1_000_000
ELSEWHERE = ("203.0.113.200", 9000)
"""The other end of the flow that fills a line."""


@dataclass(frozen=True)
class Fault:
    kind: str = "none"
    at: str = "client"
    """Whose line or machine: host, client or client2."""
    direction: str | None = None
    """On a line: "up" is towards the host, "down" away from it, and None is both."""
    strength: float = 0
    """See STRENGTHS."""
    start: float = 0
    length: float | None = None
    """None is for good."""

    def __post_init__(self) -> None:
        kind = self.kind
        if kind not in CAUSES:
            raise ValueError(f"{kind!r} is no fault; choose from {', '.join(CAUSES)}")
        if self.direction not in ((None, "up", "down") if kind in LINE_KINDS else (None,)):
            raise ValueError(f"{kind} cannot have the direction {self.direction!r}")
        if kind in STRENGTHS and self.strength <= 0:
            raise ValueError(f"{kind} needs a strength: {STRENGTHS[kind]}")
        if kind == "loss" and self.strength > 1:
            raise ValueError("loss is a share, from 0 to 1")
        if self.start < 0 or (self.length is not None and self.length <= 0):
            raise ValueError("a fault starts at 0 or later, and lasts for more than 0 seconds")
        if kind in LASTING_KINDS and self.length is not None:
            raise ValueError(f"{kind} is for good, so it has no length")
        if kind == "outage" and self.length is None:
            raise ValueError("an outage needs a length; one for good is link_down")
        if kind in UNREACHABLE_KINDS and (self.at != HOST or self.start):
            raise ValueError(f"{kind} is at the host, from the start")

    def describe(self) -> str:
        if self.kind == "none":
            return "no fault"
        strength = f" {self.strength:g}" if self.kind in STRENGTHS else ""
        way = f", {self.direction or 'both ways'}" if self.kind in LINE_KINDS else ""
        span = "for good" if self.length is None else f"for {self.length:g} s"
        return f"{self.kind}{strength} at {self.at}{way}, from {self.start:g} s {span}"


def inject(fault: Fault, program: Program, never: float) -> None:
    """Schedule a fault at this program's machine. `never` is after every program has stopped."""
    machine, network, kind = program.machine, program.network, fault.kind
    end = never if fault.length is None else fault.start + fault.length

    def change(target: object, name: str, value: float) -> None:
        if fault.length is not None:
            network.at(end, setattr, target, name, getattr(target, name))
        network.at(fault.start, setattr, target, name, value)

    for wire in _wires(fault, machine):
        if kind in ("loss", "mtu"):
            change(wire, kind, fault.strength)
        elif kind in ("delay", "jitter"):
            change(wire, kind, getattr(wire, kind) + fault.strength)
        elif kind in ("outage", "link_down"):
            change(wire, "loss", 1)
        elif kind == "congestion":
            wire.bits_per_second = CONGESTED_BITS_PER_SECOND
            network.at(fault.start, _fill, machine, wire is machine.outbound, fault.strength, end)
    if kind == "port_filtered":
        machine.inbound.loss = 1
    elif kind == "frozen":
        network.at(fault.start, program.freeze, end - fault.start)
    elif kind == "slow_machine":
        change(program, "slowness", fault.strength)
    elif kind in ("port_closed", "ended", "ended_firewalled"):
        machine.is_firewalled = kind == "ended_firewalled"
        network.at(fault.start, program.kill)


def _wires(fault: Fault, machine: Machine) -> list[Wire]:
    if fault.direction is None:
        return [machine.outbound, machine.inbound]
    is_outbound = (fault.direction == "down") == (fault.at == HOST)
    return [machine.outbound if is_outbound else machine.inbound]


def _fill(machine: Machine, is_upload: bool, queue_seconds: float, until: float) -> None:
    """Bulk TCP whose windows hold that much of the line's time; several if one is too small."""
    network = machine.network
    address, port = ELSEWHERE
    far = network.machines.get(address) or Machine(network, "elsewhere", address, delay=0.002)
    segments = queue_seconds * CONGESTED_BITS_PER_SECOND / 8 / SEGMENT_SIZE
    streams = ceil(segments / MAX_WINDOW)
    for number in range(streams):
        ends = (machine, far) if is_upload else (far, machine)
        ports = (40_000 + number, port)
        TcpStream(*ends, ports, window=ceil(segments / streams)).flood(until)
