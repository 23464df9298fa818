"""What is done to a game, and the diagnosis that follows from that alone."""

from dataclasses import dataclass
from typing import Any

ADDRESSES = {"host": "192.0.2.1", "client": "198.51.100.2", "client2": "203.0.113.2"}
NICKS = {"host": "Hana", "client": "Carl", "client2": "Dora"}
HEALTHY_ROUND_TRIP_MS = 100


@dataclass(frozen=True)
class Fault:
    cause: str | None
    description: str
    also: tuple[str, ...] = ()  # causes that are not wrong, but not enough


FAULTS = {
    "none": Fault(None, "No fault"),
    "loss": Fault("loss", "{who}'s line loses {percent:g}% ({direction}) {span}"),
    "delay": Fault(
        "delay",
        "{who}'s line adds {extra_ms:g} ms and 0..{jitter_ms:g} ms of jitter ({direction}) {span}",
    ),
    "outage": Fault("outage", "{who}'s line is cut {span}", ("loss",)),
    "cut": Fault("link_down", "{who}'s line is cut for good", ("outage",)),
    "mtu": Fault("mtu", "{who}'s line drops the host's packets over {mtu} bytes, without ICMP"),
    "upload": Fault(
        "congestion",
        "{who} fills an uplink of {kbit} kbit/s with an upload to the {upload_to} {span}",
        ("delay",),
    ),
    "freeze": Fault("frozen", "{who} is stopped {span}"),
    "slow": Fault("slow_machine", "{who} is stopped {percent:g}% of the time {span}", ("frozen",)),
    "kill": Fault("ended", "{who} is killed with SIGKILL"),
    "desync": Fault("desync", "{who}'s RAM is overwritten once"),
    "firewall": Fault("unreachable", "The host's router drops everything inbound"),
    "closed": Fault("unreachable", "Nothing listens on the host's port"),
}


@dataclass(frozen=True)
class Scenario:
    """One game. The fields are the command's options, whose help explains them."""

    fault: str
    who: str = "client"
    direction: str = "both"
    at: float = 7
    lasts: float = 10
    percent: float = 8
    extra_ms: float = 0
    jitter_ms: float = 0
    mtu: int = 1400
    kbit: int = 600
    queue_ms: float = 1500
    upload_to: str = "router"
    seconds: float = 22
    clients: int = 1
    round_trip_ms: float = 30
    timestamps: bool = True
    buttons: bool = False

    def __post_init__(self) -> None:
        if self.who not in self.machines:
            raise ValueError(f"{self.who} needs --clients 2")
        if self.fault == "none" and self.round_trip_ms > HEALTHY_ROUND_TRIP_MS:
            raise ValueError(f"over {HEALTHY_ROUND_TRIP_MS} ms is not healthy: use delay --at 0")
        if self.fault == "delay" and not (self.extra_ms or self.jitter_ms):
            raise ValueError("delay needs --extra-ms or --jitter-ms")
        if self.fault == "desync" and self.buttons:
            raise ValueError("--buttons turns off the state checks that would show a desync")
        if self.fault == "upload" and self.who == self.upload_to:
            raise ValueError("the host cannot upload to itself")
        if self.fault != "none" and not self.precedes_game and self.at >= self.seconds:
            raise ValueError("the game would end before the fault begins")
        if self.at == 0 and self.fault in ("cut", "upload", "freeze", "slow", "kill", "desync"):
            raise ValueError(f"{self.fault} needs a running game: set --at above 0")
        if self.fault == "outage" and not 0 < self.at < self.seconds - self.lasts:
            raise ValueError("an outage begins and ends during the game; otherwise use cut")

    @property
    def machines(self) -> list[str]:
        return list(ADDRESSES)[: 1 + self.clients]

    @property
    def directions(self) -> list[str]:
        return ["up", "down"] if self.direction == "both" else [self.direction]

    @property
    def precedes_game(self) -> bool:
        """Whether the fault is there before anyone joins. It then stays to the end."""
        return self.at == 0 or self.fault in ("mtu", "firewall", "closed")

    @property
    def affected_clients(self) -> list[str]:
        is_everyone = self.who == "host" or self.fault in ("firewall", "closed")
        return self.machines[1:] if is_everyone else [self.who]

    def describe(self) -> str:
        span = "throughout" if self.precedes_game else f"for {self.lasts:g} s"
        fault = FAULTS[self.fault].description.format(**vars(self), span=span)
        return (
            f"{fault}. Clients: {self.clients}; base round trip {self.round_trip_ms:g} ms; "
            f"TCP timestamps {'on' if self.timestamps else 'off'}; "
            f"{'buttons pressed, state checks off' if self.buttons else 'no buttons'}."
        )

    def expected(self, began: float, queue_overflowed: bool = False) -> dict[str, Any]:
        also = list(FAULTS[self.fault].also)
        if self.round_trip_ms > HEALTHY_ROUND_TRIP_MS and self.fault not in ("delay", "upload"):
            also.append("delay")
        if queue_overflowed:
            also.append("loss")
        return {
            "cause": FAULTS[self.fault].cause,
            "also": also,
            "culprit": self._culprit(),
            "direction": self._direction(),
            "views": self._views(),
            "from": began,
        }

    def _culprit(self) -> str | None:
        if self.fault in ("freeze", "slow", "kill", "upload"):
            return self.who
        # Only a second client tells the two ends of a link apart.
        is_line = self.fault in ("loss", "delay", "outage", "cut", "mtu")
        return self.who if is_line and self.clients > 1 else None

    def _direction(self) -> str | None:
        if self.fault == "mtu":
            return "down"
        if self.fault == "upload":
            return "down" if self.who == "host" else "up"
        is_one_way = self.fault in ("loss", "delay") and self.direction != "both"
        return self.direction if is_one_way else None

    def _views(self) -> dict[str, str]:
        """The captures that cannot show the fault (blind), or cannot decide its cause (partial)."""
        if self.fault == "none":
            return {}
        if self.fault == "kill":  # RetroArch says no goodbye, so this looks like quitting.
            return dict.fromkeys(self.machines, "blind")
        views = {name: "blind" for name in self.machines[1:] if name not in self.affected_clients}
        if self.fault == "firewall":
            views["host"] = "blind"
        if self.fault == "mtu":
            views |= dict.fromkeys(self.affected_clients, "partial")
        if self.fault == "upload":
            unaware = [name for name in self.machines if name not in (self.who, self.upload_to)]
            views = dict.fromkeys(unaware, "partial") | views
        return views
