"""From files to crossings: every shared flow, measured on the host's clock."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from sokudiss.comparison.clocks import ClockMap
from sokudiss.comparison.coverage import excuse_absences
from sokudiss.comparison.crossing import Crossing, End
from sokudiss.comparison.matching import CLOCK_ERROR
from sokudiss.comparison.shared_flows import SharedFlow, pooled, shared_flows
from sokudiss.comparison.trace import Trace
from sokudiss.errors import SokudissError
from sokudiss.text import duration


class Alignment(NamedTuple):
    ends: list[End]
    host: End
    flows: list[Crossing]
    """One direction of each, the busiest first. The other is its `reverse`."""


def align(traces: Sequence[Trace], is_same_clock: bool) -> Alignment:
    _check_distinct(traces)
    flows = shared_flows(traces)
    host = _host(traces, flows)
    ends = _ends(traces, host, flows)
    if is_same_clock:
        for end in ends:
            _check_same_clock(end, ends[host])
        ends = [end._replace(clocks=()) for end in ends]
    crossings = [each for flow in flows if _is_genuine(each := _crossing(flow, ends))]
    joined = {end.file for each in crossings for end in (each.sender, each.receiver)}
    _check_joined(traces, host, joined)
    crossings.sort(key=lambda each: -each.sent - each.reverse.sent)
    return Alignment(ends, ends[host], crossings)


def _check_distinct(traces: Sequence[Trace]) -> None:
    def outline(trace: Trace) -> list[tuple[int, int, int]]:
        return [(seen.count, seen.first_time, seen.last_time) for seen in trace.sightings.values()]

    for first, second in combinations(traces, 2):
        if first.sightings and outline(first) == outline(second):
            raise SokudissError(
                f"{first.name} and {second.name} are the same capture; "
                "compare needs one from each player's machine"
            )


def _host(traces: Sequence[Trace], flows: Sequence[SharedFlow]) -> int:
    """The file that shares flows with the most others or, of those, that the others called."""
    openings: defaultdict[tuple[int, int], list[tuple[int, int]]] = defaultdict(list)
    for flow in flows:
        sightings, path = traces[flow.files[0]].sightings, flow.paths[0]
        for way, receiver in ((path, flow.files[1]), (path.reverse, flow.files[0])):
            if way in sightings:
                openings[flow.files].append((sightings[way].first_time, receiver))
    partners = Counter(file for files in openings for file in files)
    called = Counter(min(firsts)[1] for firsts in openings.values())
    return max(sorted(partners), key=lambda file: (partners[file], called[file]), default=0)


def _ends(traces: Sequence[Trace], host: int, flows: Sequence[SharedFlow]) -> list[End]:
    between: defaultdict[tuple[int, int], list[SharedFlow]] = defaultdict(list)
    for flow in (*flows, *(flow.reversed() for flow in flows)):
        between[flow.files].append(flow)
    reached = [End(host, traces[host], ())]
    for near in reached:
        for (first, second), shared in between.items():
            if first == near.file and all(end.file != second for end in reached):
                clocks = ClockMap(*pooled(shared)), *near.clocks
                reached.append(End(second, traces[second], clocks))
    _check_joined(traces, host, {end.file for end in reached})
    return sorted(reached, key=lambda end: end.file)


def _check_joined(traces: Sequence[Trace], host: int, joined: set[int]) -> None:
    for index, trace in enumerate(traces):
        if index != host and index not in joined:
            empty = [each.name for each in (traces[host], trace) if not each.sightings]
            raise SokudissError(
                f"{traces[host].name} and {trace.name} have nothing in common: "
                + (
                    f"{empty[0]} holds no UDP or TCP; run sokudiss on the other alone"
                    if empty
                    else "no packets can be matched both ways between their machines; "
                    "capture the same game at its two ends, one of them the host"
                )
            )


def _check_same_clock(end: End, host: End) -> None:
    for clock in end.clocks:
        if abs(clock.offset) > abs(clock.round_trip) / 2 + CLOCK_ERROR:
            raise SokudissError(
                f"the clocks of {host.trace.name} and {end.trace.name} are about "
                f"{duration(abs(clock.offset))} apart; leave out --same-clock"
            )


def _crossing(flow: SharedFlow, ends: Sequence[End]) -> Crossing:
    first, second = (ends[file] for file in flow.files)
    back = flow.reversed()
    there = Crossing(first, second, flow.paths, _least_delay(flow, first, second))
    there.reverse = Crossing(second, first, back.paths, _least_delay(back, second, first))
    there.reverse.reverse = there
    excuse_absences(there)
    return there


def _least_delay(flow: SharedFlow, sender: End, receiver: End) -> int:
    delays = sorted(receiver.time(time + lead) - sender.time(time) for time, lead in flow.outward)
    return max(delays[len(delays) // 20], 0) if delays else 0


def _is_genuine(crossing: Crossing) -> bool:
    """Two games can have packets in common, but then most of what arrived was never sent."""
    both = crossing, crossing.reverse
    is_mostly_sent = all(len(each.missed_by_sender) <= each.paired for each in both)
    return is_mostly_sent and any(each.paired for each in both)
