"""A synthetic game under a known fault, captured at every machine."""

import gzip
import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from sokudiss.limits import SECOND
from tools.games.programs import aoe2, rtype_release, rtype_text, soku
from tools.network.faults import CAUSES, HOST, LINE_KINDS, Fault, inject
from tools.network.internet import Machine, Network
from tools.network.program import Program
from tools.synthetic import START, Recording, pcap_bytes


class GameKind(NamedTuple):
    programs: Callable[[Sequence[Machine], Sequence[str]], list[Program]]
    max_clients: int
    is_mesh: bool = False
    """Whether clients also talk to each other."""


GAMES = {
    "soku": GameKind(soku.programs, 1),
    "giuroll": GameKind(partial(soku.programs, has_giuroll=True), 1),
    "aoe2": GameKind(aoe2.programs, 2, is_mesh=True),
    "rtype": GameKind(rtype_release.programs, 2),
    "rtype_text": GameKind(rtype_text.programs, 2),
}
ADDRESSES = {HOST: "192.0.2.1", "client": "198.51.100.2", "client2": "203.0.113.2"}
_NAMES = ("Hana", "Carl", "Dora")
_LINE_JITTER = 0.001
_WIND_DOWN = 4
"""Seconds for the goodbyes."""
_ALSO = {
    "congestion": ["delay"],
    "outage": ["loss"],
    "link_down": ["outage"],
    "slow_machine": ["frozen"],
}
_FEWEST_TELLING_DROPS = 5


@dataclass(frozen=True)
class Scenario:
    game: str
    fault: Fault = field(default_factory=Fault)
    seed: int = 0
    clients: int = 1
    seconds: float = 25
    """When the first client quits. Play begins within 4 s if all is well."""
    round_trip: float = 0.03
    """Between any two machines, without the fault."""

    def __post_init__(self) -> None:
        if self.game not in GAMES:
            raise ValueError(f"{self.game!r} is no game; choose from {', '.join(GAMES)}")
        if not 1 <= self.clients <= GAMES[self.game].max_clients:
            raise ValueError(f"{self.game} cannot have {self.clients} clients")
        if self.fault.at not in self.machines:
            raise ValueError(f"{self.fault.at!r} is none of {', '.join(self.machines)}")
        if self.fault.start + (self.fault.length or 0) > self.seconds:
            raise ValueError(f"the fault does not fit into a game of {self.seconds:g} s")

    @property
    def machines(self) -> list[str]:
        return list(ADDRESSES)[: 1 + self.clients]

    @property
    def name(self) -> str:
        return f"{self.game}_{self.fault.kind}_{self.seed}"


class Run(NamedTuple):
    captures: dict[str, Recording]
    """By vantage point: host, client and perhaps client2."""
    truth: dict[str, Any]

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for view, file in self.truth["files"].items():
            data = pcap_bytes(self.captures[view].frames())
            (folder / file).write_bytes(gzip.compress(data, compresslevel=1, mtime=0))
        (folder / f"{self.truth['name']}.truth.json").write_text(json.dumps(self.truth, indent=1))


def simulate(scenario: Scenario) -> Run:
    network, views = Network(scenario.seed), scenario.machines
    machines = [
        Machine(network, view, ADDRESSES[view], scenario.round_trip / 4, _LINE_JITTER)
        for view in views
    ]
    everyone = GAMES[scenario.game].programs(machines, _NAMES[: len(views)])
    programs = dict(zip(views, everyone, strict=True))
    horizon = scenario.seconds + _WIND_DOWN
    inject(scenario.fault, programs[scenario.fault.at], never=horizon + 1)
    for place, program in enumerate(everyone):
        program.launch(0.3 * place + 0.1 * network.dice.random())
        program.after(scenario.seconds + (0.5 * (place - 1) if place else 2.5), program.quit)
        network.at(horizon, program.stop)
    network.run()
    captures = {machine.name: machine.capture for machine in machines}
    return Run(captures, _truth(scenario, network, programs))


def _unix_time(seconds: float) -> float:
    return round(START / SECOND + seconds, 3)


def _truth(scenario: Scenario, network: Network, programs: dict[str, Program]) -> dict[str, Any]:
    packets = {
        f"{sender}->{receiver}": {key: tally[key] for key in ("sent", "received", "dropped")}
        for (sender, receiver), tally in network.tallies.items()
    }
    drops = sum(tally["dropped"] for tally in packets.values())
    return {
        "name": scenario.name,
        "description": f"Synthetic {scenario.game}: {scenario.fault.describe()}.",
        "scenario": asdict(scenario),
        "addresses": {view: ADDRESSES[view] for view in programs},
        "packets": packets,
        "program_logs": {
            view: [f"{_unix_time(time):.3f} {text}" for time, text in program.log]
            for view, program in programs.items()
        },
        "files": {view: f"{scenario.name}.{view}.pcap.gz" for view in programs},
        "expected": _expected(scenario, list(programs.values()), drops),
    }


def _expected(scenario: Scenario, programs: list[Program], drops: int) -> dict[str, Any]:
    """What a diagnosis should say, going by what the fault turned out to do."""
    fault = scenario.fault
    if fault.kind in ("loss", "mtu") and not drops:
        fault = Fault()
    cause = CAUSES[fault.kind]
    also = list(_ALSO.get(fault.kind, []))
    has_broken_off = any(program.has_given_up for program in programs)
    if cause == "outage" and has_broken_off:
        also.append("link_down")
    if cause not in (None, "unreachable") and not all(p.has_joined for p in programs):
        also.append("unreachable")
    # One link has two ends that nothing tells apart, unless a competing flow does.
    is_lone_link = fault.kind in LINE_KINDS and cause != "congestion" and scenario.clients == 1
    # In a mesh, what goes down to one client includes what another sends, which counts as up.
    is_mixed = GAMES[scenario.game].is_mesh and scenario.clients > 1 and fault.at != HOST
    views = {view: _sight(scenario, view, drops, has_broken_off) for view in scenario.machines}
    return {
        "cause": cause,
        "also": also,
        "culprit": None if is_lone_link or cause in (None, "unreachable") else fault.at,
        "direction": None if is_mixed and fault.direction == "down" else fault.direction,
        "views": {view: sight for view, sight in views.items() if sight and cause},
        "from": _unix_time(fault.start),
    }


def _sight(scenario: Scenario, view: str, drops: int, has_broken_off: bool) -> str | None:
    """Blind if this capture need not find the fault, partial if another cause looks the same."""
    kind, at = scenario.fault.kind, scenario.fault.at
    is_bystander = HOST not in (view, at) and view != at and not GAMES[scenario.game].is_mesh
    if (
        is_bystander
        or (kind == "port_filtered" and view == HOST)
        or (kind in ("loss", "mtu") and drops < _FEWEST_TELLING_DROPS)
    ):
        return "blind"
    if (
        kind in ("link_down", "ended_firewalled", "mtu")
        or (kind in ("congestion", "frozen", "slow_machine") and view != at)
        or (kind in LINE_KINDS and has_broken_off)
    ):
        return "partial"
    return None
