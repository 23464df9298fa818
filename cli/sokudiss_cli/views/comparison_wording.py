"""Sentences and figures that the text and the page of a comparison share."""

import os

from sokudiss.comparison.capture_point import CapturePoint
from sokudiss.comparison.comparison import Comparison
from sokudiss.comparison.one_way import OneWayFlow
from sokudiss.limits import MILLISECOND, SECOND, limit
from sokudiss.sessions.series import Point
from sokudiss.text import duration, plural
from sokudiss_cli.views import wording

_MAX_PATHS = limit(
    24, "directions", "Output", "Flows in a comparison's text or page", "`--json` has them all"
)
_NOTABLE_DRIFT = 20


def opening(result: Comparison) -> str:
    """Nothing if a verdict opens the view."""
    incidents = result.report.incidents
    if any(each.severity != "note" for each in incidents):
        return ""
    is_flawed = incidents or any(way.lost for way in result.paths)
    return f"Nothing {'serious ' * bool(is_flawed)}went wrong that these captures show."


def shown_paths(result: Comparison) -> list[OneWayFlow]:
    return list(result.paths)[:_MAX_PATHS]


def more_paths(result: Comparison) -> str:
    more = len(result.paths) - _MAX_PATHS
    return f"… and {more:,} more; --json has them all" * (more > 0)


def path_name(result: Comparison, way: OneWayFlow) -> str:
    """With the transport and port, unless it is a decoded game's."""
    protocol, sender, receiver = result.paths[way]
    path = way.paths[1]
    flow = "" if protocol else f" ({path.transport.upper()} to port {path.destination.port})"
    return f"{sender} → {receiver}{flow}"


def path_figures(way: OneWayFlow) -> list[str]:
    figures = [
        f"{way.sent:,} sent",
        f"{way.lost:,} lost" + f" ({way.lost / way.sent:.1%})" * bool(way.lost),
    ]
    counts = {"doubled": way.doubled, "reordered": way.reordered, "missed by a capture": way.missed}
    figures += [f"{count:,} {what}" for what, count in counts.items() if count]
    if way.paired:
        median, p95, worst = (duration(way.delay(share)) for share in (0.5, 0.95, 1))
        figures.append(f"delay {median}, p95 {p95}, worst {worst}")
    return figures


def delay_points(way: OneWayFlow) -> list[Point]:
    return way.delay_series.peaks(1 / MILLISECOND)


def file_name(end: CapturePoint) -> str:
    return os.path.basename(end.trace.name)


def capture_facts(result: Comparison, end: CapturePoint) -> list[str]:
    senders = (label.from_peer for way, label in result.paths.items() if way.sender is end)
    facts = [f"at {peer}" for peer in list(senders)[:1]]
    facts.append(duration(end.trace.last_time - end.trace.first_time))
    if end.file and not result.is_same_clock:
        offset, drift = result.clock_offset(end), result.clock_drift(end)
        lead = f"{duration(abs(offset))} {'ahead' if offset > 0 else 'behind'}"
        facts.append(f"clock {lead if abs(offset) >= MILLISECOND else 'within 1 ms'}")
        if abs(drift) >= _NOTABLE_DRIFT:
            facts.append(f"{'gaining' if drift > 0 else 'losing'} {abs(drift):.0f} ppm")
    origin = wording.origin_of(result.report)
    if steps := [time for clock in end.clocks for time in clock.steps]:
        when = wording.clock_time((steps[0] - origin) // SECOND)
        facts.append(f"{plural(len(steps), 'jump')} of a clock allowed for, from {when}")
    return facts


def remarks(result: Comparison) -> list[str]:
    clocks = (
        "The clocks are taken to agree, as --same-clock says."
        if result.is_same_clock
        else "Two clocks cannot tell an offset from unequal delays, so the fastest packets each "
        "way are taken as equally fast. Losses, round trips and rises in delay do not rest on that."
    )
    return [clocks, f"Times and frame numbers are those of {file_name(result.host)}."]
