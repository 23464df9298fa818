"""Sniffing 20,000 Touhou datagrams sent at 10,000 a second between two loopback sockets."""

import signal
import socket
import subprocess
import sys
import time
from itertools import islice

import sokudiss as library
from benchmarks.captures import FOLDER, capture
from benchmarks.timing import sokudiss

_COUNT, _RATE = 20_000, 10_000


def measure() -> str:
    messages = list(islice(library.read(capture("soku", 200_000)), _COUNT))
    saved, printed = FOLDER / "live.pcapng", FOLDER / "live.jsonl"
    with (
        socket.socket(type=socket.SOCK_DGRAM) as host,
        socket.socket(type=socket.SOCK_DGRAM) as client,
        printed.open("w") as out,
    ):
        for own in (host, client):
            own.bind(("127.0.0.1", 0))
        loopback = "lo" if sys.platform == "linux" else "lo0"
        command = sokudiss("-i", loopback, "-f", f"udp port {host.getsockname()[1]}", "-T", "jsonl")
        command = [*command, "-w", saved, "-a", "duration:60"]
        sniffer = subprocess.Popen(command, stdout=out, stderr=subprocess.PIPE, text=True)
        assert sniffer.stderr and "capturing" in sniffer.stderr.readline()
        start = time.perf_counter()
        for number, message in enumerate(messages):
            time.sleep(max(start + number / _RATE - time.perf_counter(), 0))
            ends = (host, client) if message.path.source.port == 10800 else (client, host)
            ends[0].sendto(message.data, ends[1].getsockname())
        rate = len(messages) / (time.perf_counter() - start)
        sniffer.send_signal(signal.SIGINT)
        closing = sniffer.communicate()[1].splitlines()[-1]
    lines, frames = len(printed.read_text().splitlines()), library.analyse(saved).census.frames
    sent = f"{len(messages):,} sent at {rate:,.0f} a second"
    return f"{sent}: {lines:,} printed, {frames:,} saved; {closing}"
