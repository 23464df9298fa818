"""Putting the captures on the host's clock, and measuring every flow that two of them share."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from sokudiss.comparison.capture_point import CapturePoint
from sokudiss.comparison.clocks import ClockMap
from sokudiss.comparison.coverage import discount_capture_gaps
from sokudiss.comparison.matching import CLOCK_ERROR
from sokudiss.comparison.one_way import OneWayFlow
from sokudiss.comparison.shared_flows import SharedFlow, pooled, shared_flows
from sokudiss.comparison.trace import Trace
from sokudiss.errors import SokudissError
from sokudiss.text import duration

_IF_ANONYMISED = "if one is an anonymised copy, compare two anonymised copies or the two originals"


class NothingInCommon(SokudissError):
    """Two captures have no packets that can be matched."""


class Alignment(NamedTuple):
    ends: list[CapturePoint]
    host: CapturePoint
    flows: list[OneWayFlow]
    """One direction of each flow, the busiest first. The other is its `reverse`."""


def align(traces: Sequence[Trace], is_same_clock: bool) -> Alignment:
    _check_distinct(traces)
    for trace in traces:
        _leave_out_unmatchable(trace)
    flows = shared_flows(traces)
    host = _host(traces, flows)
    ends = _ends(traces, host, flows)
    if is_same_clock:
        for end in ends:
            _check_same_clock(end, ends[host])
        ends = [end._replace(clocks=()) for end in ends]
    measured = sorted((_measured(flow, ends) for flow in flows), key=_packets, reverse=True)
    matched = [flow for flow in measured if _is_matched(flow)]
    _check_unmatched([flow for flow in measured if flow not in matched], matched)
    joined = {end.file for flow in matched for end in (flow.sender, flow.receiver)}
    _check_joined(traces, host, joined)
    return Alignment(ends, ends[host], matched)


def _check_distinct(traces: Sequence[Trace]) -> None:
    def outline(trace: Trace) -> list[tuple[int, int, int]]:
        return [
            (seen.count, seen.first_time, seen.last_time) for seen in trace.packet_logs.values()
        ]

    for first, second in combinations(traces, 2):
        if first.packet_logs and outline(first) == outline(second):
            raise SokudissError(
                f"{first.name} and {second.name} are the same capture; "
                "compare needs one from each player's machine"
            )


def _leave_out_unmatchable(trace: Trace) -> None:
    """Refuse if the busiest flow's packets cannot be told apart, and warn of any other."""
    logs = trace.packet_logs
    busiest = max(logs.values(), key=lambda log: log.count, default=None)
    for path in [path for path, log in logs.items() if log.is_unmatchable]:
        # Sorted, so that two files give one warning.
        one, other = sorted((path.source, path.destination))
        problem = f"the packets of {one} ↔ {other} have filler for content and no IP ids"
        problem += ", so they cannot be matched"
        if busiest and busiest.path in (path, path.reverse):
            raise SokudissError(f"{trace.name}: {problem}; compare full captures")
        if logs.pop(path, None):
            trace.warnings.append(f"{problem}; that flow is left out")
        logs.pop(path.reverse, None)


def _host(traces: Sequence[Trace], flows: Sequence[SharedFlow]) -> int:
    """The host's file: it shares flows with most others or, in a tie, was contacted first."""
    openings: defaultdict[tuple[int, int], list[tuple[int, int]]] = defaultdict(list)
    for flow in flows:
        packet_logs, path = traces[flow.files[0]].packet_logs, flow.paths[0]
        for side, receiver in ((path, flow.files[1]), (path.reverse, flow.files[0])):
            if side in packet_logs:
                openings[flow.files].append((packet_logs[side].first_time, receiver))
    partners = Counter(file for files in openings for file in files)
    called = Counter(min(firsts)[1] for firsts in openings.values())
    return max(sorted(partners), key=lambda file: (partners[file], called[file]), default=0)


def _ends(traces: Sequence[Trace], host: int, flows: Sequence[SharedFlow]) -> list[CapturePoint]:
    """Each capture, with the chain of clock maps that leads from it to the host's."""
    between: defaultdict[tuple[int, int], list[SharedFlow]] = defaultdict(list)
    for flow in (*flows, *(flow.reversed() for flow in flows)):
        between[flow.files].append(flow)
    reached = [CapturePoint(host, traces[host], ())]
    for near in reached:
        for (first, second), shared in between.items():
            if first == near.file and all(end.file != second for end in reached):
                clocks = ClockMap(*pooled(shared)), *near.clocks
                reached.append(CapturePoint(second, traces[second], clocks))
    _check_joined(traces, host, {end.file for end in reached})
    return sorted(reached, key=lambda end: end.file)


def _check_joined(traces: Sequence[Trace], host: int, joined: set[int]) -> None:
    for index, trace in enumerate(traces):
        if index != host and index not in joined:
            empty = [each.name for each in (traces[host], trace) if not each.packet_logs]
            raise NothingInCommon(
                f"{traces[host].name} and {trace.name} have nothing in common: "
                + (
                    f"{empty[0]} holds no UDP or TCP; run sokudiss on the other alone"
                    if empty
                    else "no packets can be matched in both directions between their machines; "
                    "capture the same game at its two ends, one of them the host; " + _IF_ANONYMISED
                )
            )


def _check_same_clock(end: CapturePoint, host: CapturePoint) -> None:
    for clock in end.clocks:
        if abs(clock.offset) > abs(clock.round_trip) / 2 + CLOCK_ERROR:
            raise SokudissError(
                f"the clocks of {host.trace.name} and {end.trace.name} are about "
                f"{duration(abs(clock.offset))} apart; leave out --same-clock"
            )


def _measured(flow: SharedFlow, ends: Sequence[CapturePoint]) -> OneWayFlow:
    first, second = (ends[file] for file in flow.files)
    back = flow.reversed()
    there = OneWayFlow(first, second, flow.paths, _least_delay(flow, first, second))
    there.reverse = OneWayFlow(second, first, back.paths, _least_delay(back, second, first))
    there.reverse.reverse = there
    discount_capture_gaps(there)
    return there


def _least_delay(flow: SharedFlow, sender: CapturePoint, receiver: CapturePoint) -> int:
    """The 5th percentile of the anchors' one-way delays."""
    delays = sorted(receiver.time(time + lead) - sender.time(time) for time, lead in flow.outward)
    return max(delays[len(delays) // 20], 0) if delays else 0


def _packets(flow: OneWayFlow) -> int:
    return flow.sent + flow.reverse.sent


def _is_matched(flow: OneWayFlow) -> bool:
    """Whether, in each direction, most received packets are unaltered in the sender's capture."""
    both = flow, flow.reverse
    return any(each.paired for each in both) and all(
        len(each.missed_by_sender) + each.altered <= each.paired - each.altered
        and not each.is_renumbered
        for each in both
    )


def _check_unmatched(unmatched: Sequence[OneWayFlow], matched: Sequence[OneWayFlow]) -> None:
    """Refuse if the busiest flow between two machines is unmatched, and warn of any other."""
    joined = {trace for flow in matched for trace in _traces(flow)}
    for flow in unmatched:
        first, second = flow.sender.trace, flow.receiver.trace
        others = [each for each in matched if _traces(each) == _traces(flow)]
        is_between_them = any(_addresses(each) == _addresses(flow) for each in others)
        if not is_between_them and _traces(flow) <= joined:
            # It only looked shared: a third player sends the same bytes to both machines.
            continue
        path = flow.paths[0]
        problem = f"the packets of {path.source} ↔ {path.destination} differ between"
        problem += f" {first.name} and {second.name}"
        if all(_packets(each) < _packets(flow) for each in others):
            raise SokudissError(
                f"{problem}, so their loss cannot be counted: these are two games, or something "
                f"rewrote them; {_IF_ANONYMISED}"
            )
        first.warnings.append(f"{problem}, so that flow is left out")


def _traces(flow: OneWayFlow) -> set[Trace]:
    return {flow.sender.trace, flow.receiver.trace}


def _addresses(flow: OneWayFlow) -> set[tuple[int, str]]:
    """The flow's addresses in each capture, paired with that file's index."""
    return {
        (end.file, endpoint.address)
        for end, path in zip((flow.sender, flow.receiver), flow.paths, strict=True)
        for endpoint in (path.source, path.destination)
    }
