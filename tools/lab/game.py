"""Plays one scenario, and writes its captures and its truth file."""

import gzip
import json
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import Any

from tools.lab.measure import measure_path
from tools.lab.scenario import ADDRESSES, NICKS, Scenario

assert sys.platform == "linux"  # On other platforms mypy skips the rest.

from tools.lab.network import LabError, Network, router_address  # noqa: E402
from tools.lab.programs import RetroArch, Tcpdump, upload  # noqa: E402

_THROTTLE_PERIOD = 0.1  # seconds


def record(scenario: Scenario, core: Path, prefix: Path) -> dict[str, Any]:
    with ExitStack() as cleanup:
        game = Game(scenario, core, cleanup)
        game.play()
        return game.save(prefix)


def _arrow(machine: str, direction: str) -> str:
    client = "clients" if machine == "host" else machine
    return f"{client}->host" if direction == "up" else f"host->{client}"


class Game:
    def __init__(self, scenario: Scenario, core: Path, cleanup: ExitStack) -> None:
        self._scenario, self._core, self._cleanup = scenario, core, cleanup
        self._folder = Path(cleanup.enter_context(TemporaryDirectory(prefix="sokudiss-lab-")))
        self._network = Network(scenario.machines, scenario.timestamps, cleanup)
        self._captures = {
            name: Tcpdump(machine, self._folder / f"{name}.pcap")
            for name, machine in self._network.machines.items()
        }
        self._players: dict[str, RetroArch] = {}
        self._events: list[dict[str, Any]] = []
        self._pauses: list[dict[str, float]] = []
        self._fault_began = time.time()

    def play(self) -> None:
        scenario = self._scenario
        self._in_background(self._watch_for_pauses)
        for client in scenario.machines[1:]:
            for direction in ("up", "down"):
                self._set_delay(client, direction, scenario.round_trip_ms / 2)
        if scenario.precedes_game:
            self._begin_fault()
        if scenario.fault != "closed":
            self._start("host").wait_until_hosting()
        for client in scenario.machines[1:]:
            time.sleep(1)
            self._start(client)
        end = time.monotonic() + scenario.seconds
        if scenario.fault != "none" and not scenario.precedes_game:
            time.sleep(scenario.at)
            self._require_players()
            self._begin_fault()
            self._end_fault()
        time.sleep(max(0, end - time.monotonic()))
        if scenario.fault == "none":
            self._require_players()
        for name, player in reversed(self._players.items()):
            if player.process.poll() is None:
                self._note("quit (SIGTERM)", who=name)
                player.quit()
                time.sleep(0.5 + scenario.round_trip_ms / 1000)

    def _start(self, name: str) -> RetroArch:
        self._note("started", who=name, nick=NICKS[name])
        machine, home = self._network.machines[name], self._folder / name
        # After a rollback Gambatte's states often differ: a desync that nobody injected.
        player = RetroArch(name, machine, self._core, home, not self._scenario.buttons)
        self._players[name] = player
        if self._scenario.buttons:
            self._in_background(player.press_buttons)
        return player

    def _require_players(self) -> None:
        """Otherwise the truth file would describe a game that was not played."""
        for name, player in self._players.items():
            if not player.has_joined() or player.process.poll() is not None:
                raise LabError("\n".join([f"{name} is not in the game:", *player.log[-10:]]))

    def _begin_fault(self) -> None:
        scenario, who = self._scenario, self._scenario.who
        self._fault_began = time.time()
        match scenario.fault:
            case "loss":
                self._drop(scenario.directions, scenario.percent)
            case "outage" | "cut":
                self._drop(["up", "down"], 100)
            case "firewall":
                self._drop(["up"], 100)
            case "mtu":
                self._drop(["down"], 100, f"ip length > {scenario.mtu}")
            case "delay":
                self._add_delay(scenario.extra_ms, scenario.jitter_ms)
            case "upload":
                self._upload()
            case "freeze":
                self._note("SIGSTOP", who=who)
                self._players[who].stop_for(scenario.lasts)
                self._note("SIGCONT", who=who)
            case "slow":
                self._throttle()
            case "kill":
                self._note("SIGKILL", who=who)
                self._players[who].process.kill()
            case "desync":
                self._note("overwrote RAM", who=who)
                self._players[who].overwrite_ram()

    def _end_fault(self) -> None:
        """A line stays as it was set, so wait and set it back. Other faults end by themselves."""
        if self._scenario.fault in ("loss", "outage"):
            time.sleep(self._scenario.lasts)
            self._network.stop_drops()
            self._note("stop all drops")
        elif self._scenario.fault == "delay":
            time.sleep(self._scenario.lasts)
            self._add_delay(0, 0)

    def _drop(self, directions: list[str], percent: float, match: str = "") -> None:
        paths = [(client, way) for client in self._scenario.affected_clients for way in directions]
        self._network.drop(paths, percent, match)
        for client, way in paths:
            rule = {"percent": percent, "counter": f"{client}_{way}", "match": match}
            self._note("start drop", link=client, direction=_arrow(client, way), **rule)

    def _add_delay(self, extra_ms: float, jitter_ms: float) -> None:
        who = self._scenario.who
        base_ms = 0 if who == "host" else self._scenario.round_trip_ms / 2
        for direction in self._scenario.directions:
            self._set_delay(who, direction, base_ms + extra_ms, jitter_ms)

    def _set_delay(self, who: str, direction: str, delay_ms: float, jitter_ms: float = 0) -> None:
        lane = self._network.lane(who, direction)
        lane.delay_ms, lane.jitter_ms = delay_ms, jitter_ms
        figures = {"delay_ms": delay_ms, "plus_uniform_jitter_ms": jitter_ms}
        self._note("set delay", link=who, direction=_arrow(who, direction), **figures)

    def _upload(self) -> None:
        scenario, network, who = self._scenario, self._network, self._scenario.who
        uplink = network.lines[who].outward
        uplink.queue_ms, uplink.rate_kbit = scenario.queue_ms, scenario.kbit
        if scenario.upload_to == "host":
            sink, address = network.machines["host"], ADDRESSES["host"]
        else:
            sink, address = network.router, router_address(who)
        self._note("upload starts", who=who, rate_kbit=scenario.kbit, queue_ms=scenario.queue_ms)
        size = upload(network.machines[who], sink, address, scenario.lasts)
        self._note("upload ends", who=who, bytes=size)

    def _throttle(self) -> None:
        who, percent = self._scenario.who, self._scenario.percent
        self._note(f"start throttling: stopped {percent:g} of every 100 ms", who=who)
        for _ in range(round(self._scenario.lasts / _THROTTLE_PERIOD)):
            self._players[who].stop_for(_THROTTLE_PERIOD * percent / 100)
            time.sleep(_THROTTLE_PERIOD * (1 - percent / 100))
        self._note("stop throttling", who=who)

    def _watch_for_pauses(self, stop: Event) -> None:
        """Notes when the whole computer stood still, which is a fault that nobody injected."""
        before = time.time()
        while not stop.wait(0.01):
            now = time.time()
            if now - before > 0.1:
                self._pauses.append({"unix_time": before, "ms": round((now - before) * 1000)})
            before = now

    def _in_background(self, task: Callable[[Event], None]) -> None:
        stop = Event()
        thread = self._cleanup.enter_context(ThreadPoolExecutor(1))
        self._cleanup.callback(thread.submit(task, stop).result)
        self._cleanup.callback(stop.set)

    def _note(self, did: str, **details: object) -> None:
        self._events.append({"unix_time": round(time.time(), 3), "did": did, **details})

    def save(self, prefix: Path) -> dict[str, Any]:
        scenario = self._scenario
        pauses = self._pauses.copy()
        tcpdump = {name: capture.finish() for name, capture in self._captures.items()}
        counters = self._network.counters()
        lines = {name: line.statistics() for name, line in self._network.lines.items()}
        overflowed = any(line["overflow"] for line in lines.values())
        files = {name: f"{prefix.name}.{name}.pcap.gz" for name in scenario.machines}
        version = self._network.router.run("retroarch --version").splitlines()[0]
        truth = {
            "name": prefix.name,
            "description": scenario.describe(),
            "scenario": vars(scenario),
            "programs": {"retroarch": f"{version} {self._core.name}, generated ROM, null drivers"},
            "addresses": {name: ADDRESSES[name] for name in scenario.machines},
            "nat": None,
            "topology": "each machine - delay forwarder - router (nftables drops); each capture "
            "is on that machine's own interface; all captures share one clock; TCP is CUBIC",
            "events": self._events,
            "nft_counters": counters,
            "forwarder": lines,
            "tcpdump": tcpdump,
            "machine_pauses_over_100ms": pauses,
            "program_logs": {
                name: [line for line in player.log if "[Netplay]" in line]
                for name, player in self._players.items()
            },
            "files": files,
            "from_separate_parser": self._measure(counters),
            "expected": scenario.expected(round(self._fault_began, 3), overflowed),
        }
        for name, file in files.items():
            packed = gzip.compress(self._captures[name].file.read_bytes())
            prefix.with_name(file).write_bytes(packed)
        Path(f"{prefix}.truth.json").write_text(json.dumps(truth, indent=1) + "\n")
        return truth

    def _measure(self, counters: dict[str, int]) -> dict[str, Any]:
        paths: dict[str, Any] = {"note": "TCP packets, matched between the two ends' captures."}
        for client in self._scenario.machines[1:]:
            for way, source, target in (("up", client, "host"), ("down", "host", client)):
                files = self._captures[source].file, self._captures[target].file
                paths[_arrow(client, way)] = {
                    **measure_path(*files, ADDRESSES[source], ADDRESSES[target]),
                    "dropped_per_nft": counters.get(f"{client}_{way}_dropped", 0),
                }
        return paths
