"""Symptoms, as data. A kind of finding is declared once; docs/findings.md is made from these."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from enum import StrEnum, auto
from math import inf
from types import ModuleType
from typing import Any, NamedTuple

from sokudiss.dissection.message import SEVERITIES, Message, Severity
from sokudiss.limits import limit
from sokudiss.sessions.moment import Moment
from sokudiss.sessions.peers import Peer
from sokudiss.text import sentence, translatable
from sokudiss.tolerances import QUIET_SPELL

_MAX_FRAMES = limit(24, "frames", "Sessions", "Evidence for one finding", "only the count grows")
_MAX_OF_A_KIND = limit(
    100, "findings", "Sessions", "Separate findings with one id", "the oldest fold into one"
)
_Place = tuple[int | None, Hashable]
_THE_REST: _Place = (None, "the rest")
_MORE = translatable("more of the same, too many to list")


class Cause(StrEnum):
    """What an incident can be put down to. docs/verdicts.md explains each."""

    FROZEN = auto()
    SLOW_MACHINE = auto()
    ENDED = auto()
    LOSS = auto()
    DELAY = auto()
    JITTER = auto()
    CONGESTION = auto()
    SLOW_LINE = auto()
    OUTAGE = auto()
    LINK_DOWN = auto()
    NAT_RESET = auto()
    ADDRESS_CHANGE = auto()
    MTU = auto()
    UNREACHABLE = auto()
    REFUSED = auto()
    MISMATCH = auto()
    DESYNC = auto()
    PROTOCOL_ERROR = auto()


MACHINE_CAUSES = frozenset({Cause.FROZEN, Cause.SLOW_MACHINE, Cause.ENDED})


class FindingType(NamedTuple):
    id: str
    severity: Severity
    meaning: str
    """When it is raised, for the docs."""
    advice: str
    """What a player can try."""
    template: str = ""
    """For `Session.find`: {0} and {1} are the peers, and other names are figures."""
    causes: tuple[Cause, ...] = ()
    """Set it if the finding itself shows the cause. It is then a verdict against its peers."""
    rests_on_silence: bool = False
    """It infers something from a message that never came, so it is void if the link failed or
    the capture missed packets."""
    rests_on_timing: bool = False
    """It infers something from how long things took, so a faulty clock voids it."""
    is_self_reported: bool = False
    """The machine that it blames said so itself, so a bad link does not void it."""
    is_consequence: bool = False
    """It is what trouble between its peers leads to, such as a timeout. It joins the incident of
    that trouble, and its own `causes` count only if the capture shows none."""
    is_failed_join: bool = False
    """Its first peer could not reach the endpoint in its figure `address`. `Joins` revises it."""
    sequels: tuple[str, ...] = ()
    """Whole sentences that follow the template, and are filled like it."""

    def variant(self, template: str, severity: Severity | None = None) -> "FindingType":
        """A kind with the same id but another template."""
        return self._replace(template=template, severity=severity or self.severity)

    def followed_by(self, sequel: str, severity: Severity | None = None) -> "FindingType":
        """A kind with the same id that says one more sentence."""
        return self._replace(sequels=(*self.sequels, sequel), severity=severity or self.severity)


def findings_in(module: ModuleType) -> list[FindingType]:
    """The first declaration of each id."""
    kinds: dict[str, FindingType] = {}
    for value in vars(module).values():
        if isinstance(value, FindingType):
            kinds.setdefault(value.id, value)
    return list(kinds.values())


class Finding:
    def __init__(self, kind: FindingType, text: str, time: int, session: int | None) -> None:
        self.kind = kind
        self.id = kind.id
        self.severity = kind.severity
        self.advice = kind.advice
        self.time = self.end = time
        self.session = session
        """The number of the session it concerns, if any."""
        self.key: Hashable = None
        self.peers: Sequence[Peer] = ()
        self.figures: Mapping[str, Any] = {}
        self.frames: list[int] = []
        self.count = 0
        self.spell = 0
        """How often the same was found before, with a quiet spell since."""
        self._text = text

    @property
    def text(self) -> str:
        """Its sentence, made when it is read so that it has names that came only later."""
        text = self._text or sentence(self.kind.template, *self.peers, **self.figures)
        for sequel in () if self._text else self.kind.sequels:
            text = sentence("{0}. {1}", text, sentence(sequel, *self.peers, **self.figures))
        return text

    @text.setter
    def text(self, text: str) -> None:
        self._text = text


class Findings:
    def __init__(self, announce: Callable[[Finding], None] | None = None) -> None:
        """`announce` hears of each new finding, and of each that grows more severe."""
        self._by_id: dict[str, dict[_Place, Finding]] = {}
        self._join_ids: dict[str, None] = {}
        """The ids under which a failed join has been reported."""
        self._announce = announce

    def __iter__(self) -> Iterator[Finding]:
        """The most severe first, then in order of time."""
        return self.since(-inf)

    def since(self, time: float) -> Iterator[Finding]:
        """Those that lasted to that time or later, in the same order."""
        found = (
            each for kind in self._by_id.values() for each in kind.values() if each.end >= time
        )
        return iter(sorted(found, key=lambda f: (-SEVERITIES.index(f.severity), f.time)))

    def failed_joins(self, since: int) -> list[Finding]:
        """Those of a join that failed, which lasted to that time or later."""
        if not self._join_ids:
            return []
        found = (each for id in self._join_ids for each in self._by_id[id].values())
        return [each for each in found if each.kind.is_failed_join and each.end >= since]

    def where(self, is_wanted: Callable[[Finding], bool]) -> list[Finding]:
        return [each for kind in self._by_id.values() for each in kind.values() if is_wanted(each)]

    def move(self, session: int, to: int) -> None:
        for known in self._by_id.values():
            for key, finding in list(known.items()):
                if finding.session == session:
                    finding.session = to
                    if (to, key[1]) not in known:
                        known[to, key[1]] = known.pop(key)

    def withdraw(self, finding: Finding) -> None:
        """Take a finding back, as one raised on silence when the answer comes after all."""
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
        peers: Sequence[Peer] = (),
        figures: Mapping[str, Any] | None = None,
    ) -> Finding:
        """Raise a finding, or count a repeat of one with the same key and session.

        Repeats fold into one finding, which keeps its first wording and
        figures unless the repeat is more severe or says `replace`. If the kind shows a cause, a
        repeat after a quiet spell is a new finding, as it is a new incident.

        With no `text`, the kind's template is filled with `peers` and `figures`. What rests on a
        message with a wrong checksum is not recorded.
        """
        known = self._by_id.setdefault(kind.id, {})
        if kind.is_failed_join:
            self._join_ids[kind.id] = None
        for each in evidence if kind.causes or kind.severity != "note" else ():
            if type(each) is Message and each.is_corrupted():
                return Finding(kind, text or kind.meaning, evidence[0].time, session)
        place: _Place = (session, key)
        times, earlier = [moment.time for moment in evidence], known.get(place)
        if earlier and kind.causes and times and min(times) > earlier.end + QUIET_SPELL:
            known[session, earlier] = known.pop(place)
        is_full = place not in known and len(known) >= _MAX_OF_A_KIND
        if is_full and not _make_room(known, min(times), severity or kind.severity):
            place, text, peers = _THE_REST, _MORE, ()
        is_new = place not in known
        if is_new:
            known[place] = Finding(kind, text, min(times), place[0])
            known[place].spell = earlier.spell + 1 if earlier else 0
        finding = known[place]
        is_worse = severity and SEVERITIES.index(severity) > SEVERITIES.index(finding.severity)
        if severity and (is_new or is_worse):
            finding.severity = severity
        if is_new or replace or is_worse:
            finding.kind, finding.text, finding.key = kind, text, place[1]
            finding.peers, finding.figures = peers, figures or {}
            finding.advice = kind.advice
        finding.count += 1
        for time in times:
            if time < finding.time:
                finding.time = time
            if time > finding.end:
                finding.end = time
        if len(finding.frames) < _MAX_FRAMES:
            frames = {*finding.frames, *(moment.frame for moment in evidence)}
            finding.frames = sorted(frames)[:_MAX_FRAMES]
        if self._announce and (is_new or is_worse):
            self._announce(finding)
        return finding

    def known(
        self, kind: FindingType, session: int | None, peers: Sequence[Peer], key: Hashable
    ) -> Finding | None:
        """The finding that `find` would count this as a repeat of."""
        return self._by_id.get(kind.id, {}).get((session, (*peers, key)))

    def update(
        self,
        kind: FindingType,
        session: int,
        peers: Sequence[Peer],
        key: Hashable,
        until: Moment | None = None,
        **figures: Any,
    ) -> None:
        """Give a finding other words, figures or severity, without counting a repeat."""
        if finding := self.known(kind, session, peers, key):
            finding.kind, finding.severity = kind, kind.severity
            finding.figures = {**finding.figures, **figures}
            finding.end = max(finding.end, until.time if until else 0)

    def find(
        self,
        kind: FindingType,
        *evidence: Moment,
        peers: Sequence[Peer] = (),
        key: Hashable = None,
        session: int | None = None,
        replace: bool = False,
        **figures: Any,
    ) -> Finding:
        """Raise a finding from its template. Repeats with the same peers and key fold."""
        return self.report(
            kind,
            "",
            *evidence,
            key=(*peers, key),
            session=session,
            severity=kind.severity,
            replace=replace,
            peers=peers,
            figures=figures,
        )


def _make_room(known: dict[_Place, Finding], now: int, severity: Severity) -> bool:
    """Fold the oldest finding into the rest, unless it is recent or worse. True if it was."""
    place, oldest = next(each for each in known.items() if each[0] != _THE_REST)
    del known[place]
    is_worse = SEVERITIES.index(oldest.severity) > SEVERITIES.index(severity)
    if is_worse or oldest.end + QUIET_SPELL >= now:
        known[place] = oldest
        return False
    rest = known.setdefault(_THE_REST, Finding(oldest.kind, _MORE, oldest.time, None))
    rest.count, rest.end = rest.count + oldest.count, max(rest.end, oldest.end)
    rest.frames = rest.frames or oldest.frames
    return True
