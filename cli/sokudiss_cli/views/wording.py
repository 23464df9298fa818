"""Sentences and figures that the overview, the page and the browser share."""

from collections.abc import Sequence

from sokudiss.limits import SECOND, limit
from sokudiss.pipeline.capture_stats import TLS, VPN
from sokudiss.pipeline.report import Report
from sokudiss.sessions.findings import Finding
from sokudiss.sessions.link import Link
from sokudiss.sessions.session import Session
from sokudiss.text import duration, plural
from sokudiss.transport.network import NOT_IP

MAX_SESSIONS = limit(
    50, "sessions", "Output", "Sessions in the overview or page", "`report --json` has them all"
)
SEVERITY_STYLES = {"note": "blue", "warning": "bold yellow", "error": "bold red"}
_SHOWN_FRAMES = 4


def seconds_in(time: float, report: Report) -> float:
    return (time - (report.census.first_time or 0)) / SECOND


def session_facts(session: Session, report: Report) -> list[str]:
    """What follows the game's title."""
    facts = report.overviews[session.number].headline
    return [*facts[:1], duration(session.end - session.start), *facts[1:]]


def capture_facts(report: Report) -> list[str]:
    census = report.census
    facts = [plural(census.frames, "packet")]
    if census.first_time is not None and census.last_time is not None:
        facts.append(duration(max(census.last_time - census.first_time, 0)))
    if report.sessions and (others := census.other_packets.total()):
        facts.append(f"{others:,} of other programs")
    if report.recorded_twice:
        facts.append(f"{report.recorded_twice:,} recorded twice and counted once")
    if report.incomplete_datagrams:
        facts.append(f"{plural(report.incomplete_datagrams, 'datagram')} with fragments missing")
    return facts


def evidence(finding: Finding) -> str:
    frames = [f"#{frame}" for frame in finding.frames]
    if len(frames) > _SHOWN_FRAMES:
        frames[_SHOWN_FRAMES - 1 :] = ["…"]
    return f"({f'×{finding.count:,}, ' if finding.count > 1 else ''}{' '.join(frames)})"


def round_trip_figures(link: Link) -> str:
    trips = link.round_trips
    figures = [duration(trips.quantile(0.5))]
    if link.jitter is not None:
        figures.append(f"p95 {duration(trips.quantile(0.95))}")
        figures += [f"max {duration(trips.largest)}", f"jitter {duration(link.jitter)}"]
    return ", ".join(figures)


def rate_figure(link: Link) -> str:
    return "" if link.rate is None else f"{link.rate:.1f} {link.rate_unit}/s"


def delivery_figures(link: Link) -> str:
    figures = []
    if link.loss is not None:
        figures.append(f"loss {link.loss:.1%}" + (f" ({link.lost:,})" if link.lost else ""))
    if link.reordered:
        figures.append(f"{link.reordered:,} reordered")
    if link.stalls:
        figures.append(f"{plural(link.stalls, 'stall')} (longest {duration(link.longest_stall)})")
    return ", ".join(figures)


def shown_links(session: Session) -> Sequence[Link]:
    return [
        link
        for link in session.all_links
        if not link.is_relayed and (link.received or link.round_trips.count)
    ]


def tls_hints(report: Report) -> list[str]:
    return [
        problem if count == 1 else f"{problem} ({count:,} connections)"
        for problem, count in report.tls_problems.items()
    ]


def what_to_try(report: Report) -> list[str]:
    """For a capture in which no game was recognised."""
    census, skipped = report.census, report.skipped
    if not census.frames:
        return [
            "The capture holds no packets. Check the interface and the capture filter; "
            "convert a Windows .etl with `pktmon etl2pcap`."
        ]
    hints = []
    if unknown := [kind for kind in skipped if kind.startswith("link type")]:
        hints.append(f"sokudiss cannot read {unknown[0]}; capture on the adapter itself.")
    if skipped[NOT_IP] > census.frames / 2:
        hints.append(
            "Most frames are not IP. Encrypted Wi-Fi looks so, and so does Wi-Fi converted by "
            "pktmon; capture with Wireshark on the player's own machine."
        )
    if census.other_packets[VPN] or skipped["IPsec"]:
        hints.append(
            "There is VPN traffic. If the game runs through it, capture on the VPN adapter."
        )
    hints += tls_hints(report)
    if census.other_packets[TLS] and not report.tls_problems:
        hints.append(
            "There is encrypted TLS traffic whose handshake is not in the capture. Capture from "
            "before connecting, set SSLKEYLOGFILE for the browser, and pass that file to --keylog."
        )
    hints.append("Check that the capture ran on the adapter that the game uses (`sokudiss -D`).")
    if census.busiest:
        is_udp = census.busiest[0].transport == "udp"
        rule = "udp.port==PORT,soku" if is_udp else "tcp.port==PORT,retroarch"
        hints.append(f"If one of these flows is a game, force it, as with -d {rule}")
    return hints
