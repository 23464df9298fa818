"""Hang-ups without a goodbye that keep coming after the same thing, which is then their cause."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sokudiss.limits import SECOND
from sokudiss.sessions import link_findings
from sokudiss.sessions.findings import Cause, Finding, FindingType
from sokudiss.sessions.link import Link
from sokudiss.sessions.moment import Mark
from sokudiss.sessions.session import Session
from sokudiss.tolerances import AT_ONCE, LASTING

# No proxy or server is set to less, and games' own timeouts for a stall are shorter.
_SHORTEST_IDLE = 10 * SECOND

_HangUp = tuple[Mark, Link]
"""When it came, and the direction in which it was sent."""


def report_hang_ups(session: Session, findings: Sequence[Finding]) -> None:
    """Raise one finding for each such pattern, in place of the session's `findings` of a crash."""
    crashes = [each for each in findings if each.kind.causes == (Cause.ENDED,)]
    explained = {each.end for each in findings if each.kind.causes not in ((), (Cause.ENDED,))}
    by_role: dict[str, list[_HangUp]] = defaultdict(list)
    for link in session.all_links:
        if link.hang_up and link.hang_up.time not in explained and _was_sound(link):
            by_role[link.from_peer.role].append((link.hang_up, link))

    def report(kind: FindingType, alike: list[_HangUp], among: int, **figures: Any) -> None:
        marks = sorted(at for at, _ in alike)
        # Hang-ups at one moment are one event, such as the host's leaving.
        if 2 * len(alike) > among and marks[-1].time - marks[0].time > LASTING:
            peers, frames = (alike[0][1].from_peer,), {at.frame for at in marks}
            session.find(kind, *marks, peers=peers, count=len(alike), **figures).count = len(alike)
            for crash in (each for each in crashes if frames.issuperset(each.frames)):
                session.withdraw(crash)

    for hang_ups in (each for each in by_role.values() if len(each) > 1):
        from statistics import median_low, mode

        idle = {each: time for each in hang_ups if (time := _idle_time(*each)) >= _SHORTEST_IDLE}
        usual = median_low(idle.values() or [0])
        alike = [each for each, time in idle.items() if abs(time - usual) <= AT_ONCE // 2]
        report(link_findings.IDLE_TIMEOUT, alike, len(idle), idle=usual)
        names = {each: name for each in hang_ups if (name := _new_message(*each))}
        commonest = mode(names.values() or [""])
        alike = [each for each, name in names.items() if name == commonest]
        report(link_findings.HUNG_UP_ON_MESSAGE, alike, len(hang_ups), message=commonest)


def _both_ways(link: Link) -> list[Link]:
    return [each for each in (link, link.reverse) if each and each.first_heard]


def _was_sound(link: Link) -> bool:
    """Whether both ends had spoken, and nothing was stuck on the way."""
    stoppages = (s for each in _both_ways(link) if each.tcp for s in each.tcp.stoppages())
    return len(_both_ways(link)) == 2 and all(each.is_over for each in stoppages)


def _idle_time(at: Mark, link: Link) -> int:
    return at.time - max(each.heard.time for each in _both_ways(link))


def _new_message(at: Mark, link: Link) -> str | None:
    """The message that its sender had just got for the first time, in a game under way."""
    if not (link.reverse and link.frames):
        return None
    # Several layouts may share a name.
    first_said: dict[str, int] = {}
    for layout, time in link.reverse.first_said.items():
        first_said.setdefault(layout.message_name, time)
    said = reversed(first_said.items())
    return next((name for name, time in said if 0 <= at.time - time <= AT_ONCE), None)
