"""python -m benchmarks [SECTION]...  prints Markdown tables."""

import argparse
import compileall
import json
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path

from benchmarks.captures import BESIDE_CALL, FAR_END, FOLDER, MOSTLY_OTHER, capture
from benchmarks.timing import (
    RELEASE,
    Command,
    checked_out,
    cost_of,
    median_seconds,
    median_seconds_in_turn,
    output_of,
    released,
    sokudiss,
    tshark,
)

_PACKETS, _MESSAGES = 200_000, 100_000
_GAMES = ("soku", "retroarch", "ogar", "aoe2", "rtype")
_CROWDS = {
    "An OgarII server with 120 clients": ("busy_server", 120),
    "The same clients, undecoded": ("undecoded_server", 120),
    "150,000 one-packet UDP flows": ("foreign_udp", 150_000),
    "150,000 one-packet TCP flows": ("foreign_tcp", 150_000),
    "150,000 unanswered SYNs": ("scan", 150_000),
}
_REAL = Path(__file__).parents[2] / "shared/captures/third_party/soku"
Row = tuple[str, ...]


def _versus(title: str, ours: Command, theirs: Command, runs: int) -> Row:
    mine, other = median_seconds_in_turn([ours, theirs], runs)
    return title, f"{mine:.2f} s", f"{other:.2f} s", f"{other / mine:.1f}×"


def touhou(runs: int) -> Iterator[Row]:
    path, field = capture("soku", _PACKETS), ("-T", "fields", "-e", "soku.frame_id")
    if "GAME_INPUT" not in output_of(tshark("-r", path, "-c", "100")):
        raise SystemExit("tshark did not load baseline.lua")
    yield "200,000 Touhou packets", "sokudiss", "tshark", "As fast"
    yield _versus("`--list`", sokudiss(path, "--list"), tshark("-r", path), runs)
    yield _versus(
        "`-T fields -e soku.frame_id`", sokudiss(path, *field), tshark("-r", path, *field), runs
    )
    yield _versus("Overview, against summary lines", sokudiss(path), tshark("-r", path), runs)
    yield _versus("`-V`", sokudiss(path, "-V"), tshark("-r", path, "-V"), runs)
    chosen = ("-Y", "soku.frame_id > 50000")
    yield _versus(
        "`-Y` on one field, passing half",
        sokudiss(path, *chosen),
        tshark("-r", path, *chosen),
        runs,
    )


def start_up(runs: int) -> Iterator[Row]:
    path = capture("soku", 100)
    ours = {"`--list`": sokudiss(path, "--list"), "Overview": sokudiss(path)}
    *seconds, theirs = median_seconds([*ours.values(), tshark("-r", path)], 5 * runs)
    yield "100 Touhou packets", "sokudiss", "tshark", "Time as a multiple of tshark's"
    for title, mine in zip(ours, seconds, strict=True):
        yield title, f"{mine:.2f} s", f"{theirs:.2f} s", f"{mine / theirs:.2f}"


def crowds(runs: int) -> Iterator[Row]:
    report = output_of(sokudiss("report", "--json", capture("undecoded_server", 120)))
    if [(s["protocol"], len(s["links"])) for s in json.loads(report)["sessions"]] != [("tcp", 240)]:
        raise SystemExit("the undecoded clients were not all measured")
    yield "Overview", "sokudiss", "tshark", "As fast"
    for title, (kind, size) in _CROWDS.items():
        path = capture(kind, size)
        theirs = tshark("-r", path, "-d", "tcp.port==443,http", with_baseline=False)
        yield _versus(title, sokudiss(path), theirs, runs)
    both = [sokudiss(capture(kind, 120)) for kind in ("undecoded_server", "busy_server")]
    yield _versus("Undecoded, against sokudiss decoding them", both[0], both[1], runs)


def visits(runs: int) -> Iterator[Row]:
    yield "Visits to an OgarII server", "600", "6,000", "Multiple", "A player's outage is named"
    for title, kind in (("One every 10 s", "slow_visits"), ("500 a second", "fast_visits")):
        few, many = (cost_of(sokudiss(capture(kind, n))).megabytes for n in (600, 6000))
        report = json.loads(output_of(sokudiss("report", "--json", capture(kind, 6000))))
        outages = (each for each in report["incidents"] if "outage" in each["causes"])
        is_named = any(peer["name"] == "alice" for each in outages for peer in each["suspects"])
        sizes = f"{few:.0f} MB", f"{many:.0f} MB", f"{many / few:.2f}"
        yield title, *sizes, "yes" if is_named else "no"


def _against_release(runs: int, *arguments: str | Path) -> str:
    ours, theirs = median_seconds([checked_out(*arguments), released(*arguments)], runs)
    return f"{theirs / ours:.2f}×"


def release(runs: int) -> Iterator[Row]:
    ratio = partial(_against_release, runs)
    yield f"As fast as {RELEASE}", "`--list`", "Overview"
    for title, (kind, size) in {
        **{game: (game, _MESSAGES) for game in _GAMES},
        "Start-up: 100 packets": ("soku", 100),
        "99% other traffic": (MOSTLY_OTHER, _PACKETS),
        "Touhou beside a voice call": (BESIDE_CALL, _MESSAGES),
    }.items():
        yield title, ratio(capture(kind, size), "--list"), ratio(capture(kind, size))
    for title, (kind, size) in _CROWDS.items():
        # The release measured no undecoded flow.
        if kind != "undecoded_server":
            yield title, "", ratio(capture(kind, size))
    yield "`compare`", "", ratio("compare", capture("soku", _PACKETS), capture(FAR_END, _PACKETS))


def memory(runs: int) -> Iterator[Row]:
    yield "Peak memory", "200,000 packets", "2,000,000 packets"
    for title, view in (("Overview", []), ("`--list`", ["--list"])):
        costs = [cost_of(sokudiss(capture("soku", n), *view)) for n in (_PACKETS, 10 * _PACKETS)]
        yield (
            title,
            *(f"{cost.megabytes:.0f} MB in {cost.processor_seconds:.1f} s" for cost in costs),
        )


def compare(runs: int) -> Iterator[Row]:
    yield "`compare`, two files of", "Peak memory", "Processor time", "One overview", "Multiple"
    for size in (_PACKETS, 10 * _PACKETS):
        near, far = capture("soku", size), capture(FAR_END, size)
        cost, overview = cost_of(sokudiss("compare", near, far)), cost_of(sokudiss(near))
        both, one = cost.processor_seconds, overview.processor_seconds
        figures = f"{cost.megabytes:.0f} MB", f"{both:.1f} s", f"{one:.1f} s", f"{both / one:.1f}"
        yield f"{size:,} packets", *figures


def protocols(runs: int) -> Iterator[Row]:
    yield "Protocol", "Messages", "`--list`, messages/s", "MB/s", "Overview, messages/s", "MB/s"
    for game in _GAMES:
        path = capture(game, _MESSAGES)
        count = output_of(sokudiss(path, "-e", "frame.number")).count("\n")
        seconds = median_seconds([sokudiss(path, "--list"), sokudiss(path)], runs)
        rates = [
            (f"{round(count / s, -2):,.0f}", f"{path.stat().st_size / s / 1e6:.1f}")
            for s in seconds
        ]
        yield game, f"{count:,}", *rates[0], *rates[1]


def others(runs: int) -> Iterator[Row]:
    yield "`--list` against summary lines", "sokudiss", "tshark", "As fast"
    for title, game in (
        ("RetroArch (tshark: TCP only)", "retroarch"),
        ("OgarII (tshark: WebSocket only)", "ogar"),
    ):
        path = capture(game, _MESSAGES)
        theirs = tshark(
            "-r",
            path,
            *(["-d", "tcp.port==443,http"] if game == "ogar" else []),
            with_baseline=False,
        )
        yield _versus(title, sokudiss(path, "--list"), theirs, runs)
    path = capture(MOSTLY_OTHER, _PACKETS)
    yield _versus(
        "200,000 packets, 99% other traffic", sokudiss(path, "--list"), tshark("-r", path), runs
    )
    for real in sorted(_REAL.glob("*.pcap*")):
        path = Path(shutil.copy(real, FOLDER))
        yield _versus(f"Real: {real.name}", sokudiss(path, "--list"), tshark("-r", path), runs)


def scaling(runs: int) -> Iterator[Row]:
    out = FOLDER / "out"
    commands: dict[str, list[str | Path]] = {
        "Overview": [],
        "`--list`": ["--list"],
        "`-V`": ["-V"],
        "`-T jsonl`": ["-T", "jsonl"],
        "`check`": ["check", "--update"],
        "`report`": ["report", "-o", out.with_suffix(".html")],
        "`extract`": ["extract", "--force", "-o", out],
        "`anonymize`": ["anonymize", "-o", out.with_suffix(".pcapng")],
    }
    yield "Time at ten times the size", *commands
    for game in _GAMES:
        paths = capture(game, _MESSAGES // 10), capture(game, _MESSAGES)
        pairs = (
            median_seconds([sokudiss(*c, path) for path in paths], 1) for c in commands.values()
        )
        yield game, *(f"{large / small:.1f}×" for small, large in pairs)


def hostile(runs: int) -> Iterator[Row]:
    yield "Overview of", "Time", "Peak memory", f"As fast as {RELEASE}"
    for title, kind, size in (
        ("A savestate that inflates to 1 GB", "state_bomb", 10**9),
        ("A WebSocket message that inflates to 1 GB", "deflate_bomb", 10**9),
        ("A gzip file that inflates to 1 GB", "gzip_bomb", 10**9),
        ("Messages that claim 4 GB", "messages_of_4_gb", 1),
        ("300,000 fragments that never complete", "endless_fragments", 300_000),
        ("150,000 unanswered SYNs", "scan", 150_000),
        ("50,000 holes", "retroarch_holes", 50_000),
        ("A million flows of other programs", "foreign_flows", 10**6),
        ("A million packets of Touhou joins, each to another host", "soku_servers", 10**6),
        ("A million unanswered SYNs to RetroArch's port", "unanswered_connections", 10**6),
    ):
        cost = cost_of(sokudiss(capture(kind, size)))
        ratio = _against_release(runs if cost.processor_seconds < 5 else 1, capture(kind, size))
        yield title, f"{cost.processor_seconds:.1f} s", f"{cost.megabytes:.0f} MB", ratio


def live(runs: int) -> Iterator[Row]:
    from benchmarks.live import measure

    yield ("Live capture",)
    yield (measure(),)


def live_server(runs: int) -> Iterator[Row]:
    from benchmarks.live_server import follow

    yield "OgarII clients, live", "Share of one core", "Packets"
    for clients in (250, 400, 1000):
        share, packets = follow(clients)
        yield f"{clients:,}", f"{share:.0%}", packets


def watch(runs: int) -> Iterator[Row]:
    from benchmarks.watching import share_of_a_core

    yield "`watch`", "Share of one core"
    yield "During a two-player game", f"{share_of_a_core():.1%}"


def day(runs: int) -> Iterator[Row]:
    from benchmarks import watching

    second, last, incidents = watching.day()
    yield f"A day through `watch -`, with {incidents} incidents", "Hour 2", "Hour 24", "Multiple"
    for title, unit, early, late in zip(
        ("Time for each packet", "Memory"), ("µs", "MB"), second, last, strict=True
    ):
        yield title, f"{early:.0f} {unit}", f"{late:.0f} {unit}", f"{late / early:.2f}"


_SECTIONS: dict[str, Callable[[int], Iterator[Row]]] = {
    section.__name__: section
    for section in (
        touhou,
        start_up,
        crowds,
        visits,
        release,
        memory,
        compare,
        protocols,
        others,
        scaling,
        hostile,
        live,
        live_server,
        watch,
        day,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(_SECTIONS)}; by default all")
    parser.add_argument("--runs", type=int, default=3, help="the median of this many is shown")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(_SECTIONS):
        parser.error(f"there is no section {unknown.pop()}")
    # As an installed copy has it, even where Python is told to write no bytecode.
    for package in ("sokudiss", "sokudiss_cli"):
        compileall.compile_dir(import_module(package).__path__[0], quiet=1)
    for name in arguments.sections or _SECTIONS:
        for number, row in enumerate(_SECTIONS[name](arguments.runs)):
            print(
                f"| {' | '.join(row)} |" + ("" if number else f"\n{'|---' * len(row)}|"), flush=True
            )
        print()


main()
