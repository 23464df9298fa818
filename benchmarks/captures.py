"""The synthetic captures that the benchmarks read. They are made once and kept."""

import random
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

FOLDER = Path(tempfile.gettempdir(), "sokudiss-benchmarks")
MOSTLY_OTHER = "mostly_other"


def capture(kind: str, size: int) -> Path:
    """`kind` is a protocol's name or MOSTLY_OTHER; `size` is about the number of messages."""
    path = FOLDER / f"{kind}_{size}.pcap"
    if not path.exists():
        FOLDER.mkdir(exist_ok=True)
        # In another process: a child's peak memory would start from ours.
        subprocess.run([sys.executable, "-m", __name__, kind, str(size), path], check=True)
    return path


def _make(kind: str, size: int, path: Path) -> None:
    game = "soku" if kind == MOSTLY_OTHER else kind
    recording = import_module(f"tools.games.{game}").load(
        size // 100 if kind == MOSTLY_OTHER else size
    )
    if kind == MOSTLY_OTHER:
        generator, seconds, home = random.Random(1), recording.now, "192.168.1.10"
        recording.now = 0
        servers = [(f"203.0.113.{n}", 443) for n in range(1, 41)]
        downloads = [
            recording.connect((home, 40_000 + n), server) for n, server in enumerate(servers)
        ]
        for number in range(size - size // 100):
            at, which = 0.2 + seconds * number / size, generator.randrange(len(servers))
            data = generator.randbytes(generator.choice((40, 200, 1200)))
            if number % 3:
                downloads[which].send(servers[which], data, at)
            else:
                recording.udp(servers[which], (home, 50_000 + which), data, at)
    recording.save(path.with_suffix(".part")).rename(path)


if __name__ == "__main__":
    _make(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]))
