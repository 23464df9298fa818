"""Which game flows are analysed, once there are very many.

An analysis keeps something of every flow, finished or not, so their number is capped. To keep a
server's passers-by from using that up, a flow is held back until it does something new or has
lasted. It is then analysed from its start. One that does neither is only counted.
"""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from itertools import islice

from sokudiss.dissection.message import Message
from sokudiss.limits import KIB, MIB, SECOND, limit
from sokudiss.pipeline import capture_findings
from sokudiss.sessions.findings import Findings
from sokudiss.sessions.trackers import BoundedDict
from sokudiss.transport.path import FlowEvent, FlowEventKind

_AREA = "Sessions"
_UNCONDITIONAL = limit(
    500, "flows", _AREA, "Game flows analysed whatever they hold", "repeated visits are counted"
)
_CROWDED = limit(
    4000, "flows", _AREA, "Game flows analysed however short", "ever longer ones are preferred"
)
_MAX_FLOWS = limit(
    6000,
    "flows",
    _AREA,
    "Game flows kept for the report, finished or not, with their sessions and peers",
    "the rest are only listed; a finding says so",
)
_LONGEST_VISIT = limit(32, "messages", _AREA, "A short visit", "the flow is analysed")
_MAX_HELD = limit(
    32 * MIB, "bytes", _AREA, "Messages of flows that are held back", "the idlest are only counted"
)
_MAX_PATTERNS = limit(
    16_384, "patterns", _AREA, "Ways that a visit went", "the oldest count as new again"
)
_EXAMPLES = 4
"""How many flows that go the same way are analysed before it is nothing new."""
_MESSAGE_OVERHEAD = KIB
_ANSWER_TIME, _SAME_JOIN, _MOST_COMPANIONS = 3 * SECOND, SECOND, 4
_PAUSE = "pause"

FlowHistory = list[Message | FlowEvent]


@dataclass(eq=False)
class _HeldFlow:
    first: Message
    history: FlowHistory = field(default_factory=list)
    pattern: int = 0
    """A hash of its messages' layouts and directions, and its events, in order."""
    size: int = 0
    is_routine: bool = True


class Admission:
    def __init__(self, findings: Findings, analyse: Callable[[FlowHistory], None]) -> None:
        """`analyse` is given each admitted flow so far. It starts with a message."""
        self._findings, self._analyse = findings, analyse
        self._admitted = self._held_bytes = self._visits = 0
        self._held: OrderedDict[int, _HeldFlow] = OrderedDict()
        """The idlest first."""
        self._active: OrderedDict[int, _HeldFlow] = OrderedDict()
        """Those of them that have not paused since their last message."""
        self._patterns: BoundedDict[int, int] = BoundedDict(_MAX_PATTERNS)

    def message(self, message: Message) -> None:
        """For a message of any flow that has not been admitted."""
        number = message.path.flow
        if self._admitted >= _MAX_FLOWS:
            self._report_excess(message)
        elif self._admitted < _UNCONDITIONAL:
            self._admitted += 1
            self._analyse([message])
        else:
            if number not in self._held:
                self._held[number] = _HeldFlow(message)
            size = len(message.data) + len(message.payload.raw[2])
            self._hold(self._held[number], message, message.layout, size)

    def event(self, event: FlowEvent) -> None:
        flow = self._held.get(event.path.flow)
        if flow and event.kind is not FlowEventKind.EXPIRED:
            self._hold(flow, event, event.kind, 0)
        elif flow:
            self._end(flow)

    def tick(self, now: int) -> None:
        while self._active:
            flow = next(iter(self._active.values()))
            if now - flow.history[-1].time < _ANSWER_TIME:
                return
            self._pause(flow)

    def finish(self) -> None:
        while self._held:
            self._end(next(iter(self._held.values())))

    def _pause(self, flow: _HeldFlow) -> None:
        """A silence is a step of the pattern too: a flow left unanswered differs from others."""
        if self._active.pop(flow.first.path.flow, None) and self._is_new(flow, _PAUSE):
            self._admit(flow)

    def _end(self, flow: _HeldFlow) -> None:
        self._pause(flow)
        if flow.first.path.flow in self._held:
            self._pass_over(flow)

    def _hold(self, flow: _HeldFlow, item: Message | FlowEvent, what: Hashable, size: int) -> None:
        flow.history.append(item)
        flow.size += size + _MESSAGE_OVERHEAD
        self._held_bytes += size + _MESSAGE_OVERHEAD
        for table in (self._held, self._active):
            table[item.path.flow] = flow
            table.move_to_end(item.path.flow)
        # From _CROWDED to _MAX_FLOWS, the length that a flow needs doubles four times.
        doublings = max(1 + 4 * (self._admitted - _CROWDED) // (_MAX_FLOWS - _CROWDED), 0)
        has_lasted = len(flow.history) > _LONGEST_VISIT << doublings
        step = what, item.path is flow.first.path
        if self._is_new(flow, step) or has_lasted or flow.size > _MAX_HELD // 4:
            self._admit(flow)
        while self._held_bytes > _MAX_HELD:
            self._pass_over(next(iter(self._held.values())))

    def _is_new(self, flow: _HeldFlow, step: Hashable) -> bool:
        """Add a step to the flow's pattern. True if few flows went this way, and there is room."""
        if len(flow.history) > _LONGEST_VISIT:
            flow.is_routine = False
            return False
        flow.pattern = hash((flow.pattern, step))
        count = self._patterns.get(flow.pattern, 0)
        if count >= _EXAMPLES:
            return False
        self._patterns[flow.pattern], flow.is_routine = count + 1, False
        return self._admitted < (_CROWDED + _MAX_FLOWS) // 2

    def _admit(self, flow: _HeldFlow) -> None:
        """Analyse it, and the flows that its machine opened with it, which may be the same join."""
        first = flow.first
        companions = [
            other
            for other in islice(reversed(self._held.values()), _MOST_COMPANIONS)
            if other.first.path.source.address == first.path.source.address
            and abs(other.first.time - first.time) < _SAME_JOIN
        ]
        for each in sorted({flow, *companions}, key=lambda each: each.first.path.flow):
            self._release(each)
            if self._admitted < _MAX_FLOWS:
                self._admitted += 1
                self._analyse(each.history)
            else:
                self._report_excess(each.first)

    def _pass_over(self, flow: _HeldFlow) -> None:
        self._release(flow)
        if flow.is_routine:
            self._visits += 1
            kind = capture_findings.REPEATED_VISITS
            self._findings.find(kind, flow.first, replace=True, count=self._visits)
        else:
            self._report_excess(flow.first)

    def _release(self, flow: _HeldFlow) -> None:
        del self._held[flow.first.path.flow]
        self._active.pop(flow.first.path.flow, None)
        self._held_bytes -= flow.size

    def _report_excess(self, at: Message) -> None:
        text = "there are too many game flows to analyse them all"
        self._findings.report(capture_findings.TOO_MANY_FLOWS, text, at)
