"""Machines joined by a router, each in a network namespace that has no other way out."""

import ctypes
import fcntl
import json
import os
import struct
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from threading import Event
from typing import Any, ParamSpec, TypeVar

from tools.lab.forwarder import Forwarder, Lane
from tools.lab.scenario import ADDRESSES

assert sys.platform == "linux"  # On other platforms mypy skips the rest.

_P = ParamSpec("_P")
_T = TypeVar("_T")
_CLONE_NEWNET = 0x40000000
_TUNSETIFF, _IFF_TAP, _IFF_NO_PI = 0x400454CA, 0x0002, 0x1000


class LabError(Exception):
    """The game could not be recorded."""


def router_address(machine: str) -> str:
    return ADDRESSES[machine].rpartition(".")[0] + ".254"


def _unshare_network() -> None:
    if ctypes.CDLL(None, use_errno=True).unshare(_CLONE_NEWNET):
        raise LabError(f"cannot make a network namespace: {os.strerror(ctypes.get_errno())}")


class Namespace:
    """Held by one thread and never named, so the kernel removes it however the lab ends."""

    def __init__(self, cleanup: ExitStack) -> None:
        self._cleanup = cleanup
        self._thread = cleanup.enter_context(ThreadPoolExecutor(1))
        self.call(_unshare_network)
        self.run("ip link set lo up")

    def call(self, function: Callable[_P, _T], *args: _P.args, **kwargs: _P.kwargs) -> _T:
        """Sockets and processes that the function makes belong to this namespace."""
        return self._thread.submit(function, *args, **kwargs).result()

    def run(self, command: str, stdin: str = "") -> str:
        done = self.call(
            lambda: subprocess.run(command.split(), input=stdin, capture_output=True, text=True)
        )
        if done.returncode:
            raise LabError(f"`{command}` failed: {done.stderr.strip()}")
        return done.stdout

    def start(self, *command: str | Path, **options: Any) -> subprocess.Popen[str]:
        """Starts a program that cannot outlive the lab, even if that is killed."""
        tied = ["setpriv", "--pdeathsig", "KILL", *map(str, command)]
        process = self.call(
            lambda: subprocess.Popen(tied, stdin=subprocess.DEVNULL, text=True, **options)
        )
        self._cleanup.enter_context(process)
        self._cleanup.callback(process.kill)
        return process

    def set_ipv4(self, setting: str, value: bool) -> None:
        self.call(Path("/proc/sys/net/ipv4", setting).write_text, str(int(value)))

    def add_tap(self, name: str, address: str, neighbour: str) -> int:
        tap = self.call(os.open, "/dev/net/tun", os.O_RDWR)
        self._cleanup.callback(os.close, tap)
        fcntl.ioctl(tap, _TUNSETIFF, struct.pack("16sH22x", name.encode(), _IFF_TAP | _IFF_NO_PI))
        self.run(f"ip link set dev {name} address {_mac(address)} addrgenmode none")
        self.run(f"ip link set dev {name} up")
        self.run(f"ip address add {address}/24 dev {name}")
        # ARP would suffer the line's faults too, and add its own.
        self.run(f"ip neighbour add {neighbour} lladdr {_mac(neighbour)} dev {name}")
        return tap


def _mac(address: str) -> str:
    return bytes([2, 0, *map(int, address.split("."))]).hex(":")


class Network:
    def __init__(self, machines: list[str], timestamps: bool, cleanup: ExitStack) -> None:
        self.router = Namespace(cleanup)
        self.router.set_ipv4("ip_forward", True)
        self._nft("add table lab", "add chain lab drops { type filter hook forward priority 0; }")
        self.machines: dict[str, Namespace] = {}
        self.lines: dict[str, Forwarder] = {}
        for name in machines:
            address, gateway = ADDRESSES[name], router_address(name)
            machine = self.machines[name] = Namespace(cleanup)
            machine.set_ipv4("tcp_timestamps", timestamps)
            self.lines[name] = Forwarder(
                machine.add_tap("eth0", address, gateway),
                self.router.add_tap(name, gateway, address),
            )
            # CUBIC is what players have, whatever this kernel prefers.
            for target in (gateway, *(ADDRESSES[other] for other in machines if other != name)):
                machine.run(f"ip route add {target} via {gateway} congctl cubic")
        stop = Event()
        threads = cleanup.enter_context(ThreadPoolExecutor(len(machines)))
        for line in self.lines.values():
            cleanup.callback(threads.submit(line.run, stop).result)
        cleanup.callback(stop.set)

    def lane(self, machine: str, direction: str) -> Lane:
        """`up` is towards the host, on whoever's line."""
        line = self.lines[machine]
        return line.outward if (direction == "up") != (machine == "host") else line.inward

    def drop(self, paths: list[tuple[str, str]], percent: float, match: str = "") -> None:
        """Starts dropping on each (client, direction) at the same moment."""
        chance = f"numgen random mod 10000 < {round(percent * 100)}" if percent < 100 else ""
        commands = []
        for client, direction in paths:
            counter = f"{client}_{direction}"
            interface = "iifname" if direction == "up" else "oifname"
            commands += [
                f"add counter lab {counter}_offered",
                f"add counter lab {counter}_dropped",
                f"add rule lab drops {interface} {client} {match} counter name {counter}_offered "
                f"{chance} counter name {counter}_dropped drop",
            ]
        self._nft(*commands)

    def stop_drops(self) -> None:
        self._nft("flush chain lab drops")

    def counters(self) -> dict[str, int]:
        listed = json.loads(self.router.run("nft --json list counters"))["nftables"]
        counters = [entry["counter"] for entry in listed if "counter" in entry]
        return {counter["name"]: counter["packets"] for counter in counters}

    def _nft(self, *commands: str) -> None:
        self.router.run("nft --file -", "\n".join(commands) + "\n")
