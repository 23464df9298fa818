"""What went wrong. A kind of finding is declared once; docs/findings.md is made from these."""

from collections.abc import Callable, Hashable, Iterator
from types import ModuleType
from typing import NamedTuple

from sokudiss.dissection.message import SEVERITIES, Severity
from sokudiss.limits import limit
from sokudiss.sessions.moment import Moment

_MAX_FRAMES = limit(24, "frames", "Sessions", "Evidence for one finding", "only the count grows")
_MAX_OF_A_KIND = limit(
    100, "findings", "Sessions", "Separate findings with one id", "the rest fold into one"
)
_Place = tuple[int | None, Hashable]


class FindingType(NamedTuple):
    id: str
    severity: Severity
    meaning: str
    """When it is raised, for the docs."""
    advice: str
    """What a player can try."""


def findings_in(module: ModuleType) -> list[FindingType]:
    return [value for value in vars(module).values() if isinstance(value, FindingType)]


class Finding:
    def __init__(self, kind: FindingType, text: str, time: int, session: int | None) -> None:
        self.id = kind.id
        self.severity = kind.severity
        self.advice = kind.advice
        self.text = text
        self.time = time
        self.session = session
        """The number of the session it concerns, if any."""
        self.frames: list[int] = []
        self.count = 0


class Findings:
    def __init__(self, announce: Callable[[Finding], None] | None = None) -> None:
        """`announce` hears of each new finding, and of each that grows more severe."""
        self._by_id: dict[str, dict[_Place, Finding]] = {}
        self._announce = announce

    def __iter__(self) -> Iterator[Finding]:
        """The most severe first, then in order of time."""
        found = (finding for kind in self._by_id.values() for finding in kind.values())
        return iter(sorted(found, key=lambda f: (-SEVERITIES.index(f.severity), f.time)))

    def move(self, session: int, to: int) -> None:
        for known in self._by_id.values():
            for key, finding in list(known.items()):
                if finding.session == session:
                    finding.session = to
                    if (to, key[1]) not in known:
                        known[to, key[1]] = known.pop(key)

    def withdraw(self, finding: Finding) -> None:
        """For a finding raised on silence, when the answer comes after all."""
        known = self._by_id[finding.id]
        self._by_id[finding.id] = {key: f for key, f in known.items() if f is not finding}

    def report(
        self,
        kind: FindingType,
        text: str,
        *evidence: Moment,
        key: Hashable = None,
        session: int | None = None,
        severity: Severity | None = None,
        replace: bool = False,
    ) -> Finding:
        """Repeats with the same key and session fold. The first text stays, unless `replace`."""
        known = self._by_id.setdefault(kind.id, {})
        place: _Place = (session, key)
        if place not in known and len(known) >= _MAX_OF_A_KIND:
            place, text = (None, "the rest"), "more of the same, too many to list"
        is_new = place not in known
        if is_new:
            known[place] = Finding(kind, text, min(moment.time for moment in evidence), place[0])
        finding = known[place]
        is_worse = SEVERITIES.index(severity or "note") > SEVERITIES.index(finding.severity)
        if severity and (is_new or is_worse):
            finding.severity = severity
        if replace or is_worse:
            finding.text = text
        finding.count += 1
        if len(finding.frames) < _MAX_FRAMES:
            frames = {*finding.frames, *(moment.frame for moment in evidence)}
            finding.frames = sorted(frames)[:_MAX_FRAMES]
        if self._announce and (is_new or is_worse):
            self._announce(finding)
        return finding
