"""Failed attempts to join, seen against the rest of the capture.

A game only says that an attempt failed. Whether a player made it, whether a later one got through
and what the address allows are facts of networks, and are decided here.
"""

from collections.abc import Hashable, Iterable

from sokudiss.limits import limit
from sokudiss.sessions import join_findings as kinds
from sokudiss.sessions.findings import Finding, Findings, FindingType
from sokudiss.sessions.moment import Mark, Moment, mark
from sokudiss.sessions.trackers import BoundedDict
from sokudiss.tolerances import QUIET_SPELL
from sokudiss.transport.addresses import Endpoint, reach
from sokudiss.transport.path import FlowEvent, FlowEventKind, Path

_MAX_MACHINES = limit(
    16_384, "addresses", "Sessions", "Players and strangers told apart", "the oldest are forgotten"
)
# More ports than a person tries by hand, and more friends than give up after a single SYN.
_SCAN = 10
# More answers than a greeting draws.
_PLAYED = 50


class Joins:
    def __init__(self) -> None:
        self._players: BoundedDict[str, None] = BoundedDict(_MAX_MACHINES)
        """The addresses at either end of a game's flow."""
        self._latest: BoundedDict[Hashable, Path] = BoundedDict(_MAX_MACHINES)
        """The latest game's flow between two addresses, and to a port in an IP version."""
        self._probed: BoundedDict[Hashable, set[Hashable]] = BoundedDict(_MAX_MACHINES)
        """The ports that one address tried at another, and who sent one SYN to an endpoint."""
        self._insisted: BoundedDict[str, None] = BoundedDict(_MAX_MACHINES)
        self._strangers: BoundedDict[str, tuple[Endpoint, Endpoint, Mark]]
        self._strangers = BoundedDict(_MAX_MACHINES)

    def game_flow(self, path: Path) -> None:
        """Note a flow that spoke a game, given the direction of its first message."""
        path = path.reverse if path.opened is False else path
        self._players.extend((path.source.address, path.destination.address), None)
        self._latest.extend(_keys(path), path)

    def forget(self, path: Path) -> None:
        for each in (path, path.reverse):
            for key in (key for key in _keys(each) if self._latest.get(key) is each):
                del self._latest[key]

    def failed_connection(self, event: FlowEvent) -> None:
        """Note a TCP connection that never opened, to any port."""
        source, target = event.path.source.address, event.path.destination
        self._probe((source, target.address), target.port)
        # A program's system sends an unanswered SYN again. A scanner does not.
        if event.kind is FlowEventKind.UNANSWERED and event.path.packets <= 1:
            self._probe(target, source)
        else:
            self._insisted[source] = None

    def dismiss(self, source: Endpoint, target: Endpoint, at: Moment) -> bool:
        """Whether a stranger made this attempt. If so, it is kept for the one note on them all."""
        address = source.address
        is_scan = len(self._probed.get((address, target.address), ())) >= _SCAN
        is_stray = len(self._probed.get(target, ())) >= _SCAN and address not in self._insisted
        if address in self._players or not (target.address in self._players or is_scan or is_stray):
            return False
        if address not in self._strangers:
            self._strangers[address] = source, target, mark(at)
        return True

    def revise(self, findings: Findings, flows: Iterable[Path], since: int) -> None:
        """Judge again the failed joins that ended after `since`, by all that is known now."""
        if not (attempts := findings.failed_joins(since)):
            return
        abroad: dict[tuple[Endpoint, int], Finding] = {}
        for finding in attempts:
            if not finding.peers or not (source := finding.peers[0].endpoint):
                continue
            target = finding.figures["address"]
            if self.dismiss(source, target, Mark(finding.frames[0], finding.time)):
                findings.withdraw(finding)
            elif later := self._success(source, target, finding.end):
                _restate(finding, kinds.got_in_later(finding.kind), reached=later.destination)
            elif advice := kinds.advice_for(source.address, target.address):
                finding.advice = advice
            elif reach(source.address) == "private":
                abroad[source, target.port] = finding
        # A router that forwards a neighbour's packet unmasked makes the host answer directly.
        for path in flows if abroad else ():
            answered = abroad.get((path.destination, path.source.port))
            if answered and reach(path.source.address) == "private":
                _restate(answered, kinds.hairpin(answered.kind), local=path.source)
        # What was too much to list has no addresses, and goes if all that is listed has gone.
        listed = {each.id for each in findings.where(_is_listed_verdict)}
        for rest in (each for each in attempts if not each.peers and each.id not in listed):
            findings.withdraw(rest)

    def report_strangers(self, findings: Findings) -> None:
        strangers = [each for key, each in self._strangers.items() if key not in self._players]
        for source, target, at in strangers:
            findings.find(kinds.STRANGERS, at, count=len(strangers), first=source, address=target)

    def _probe(self, key: Hashable, member: Hashable) -> None:
        members = self._probed[key] = self._probed.get(key) or set()
        if len(members) < _SCAN:
            members.add(member)

    def _success(self, source: Endpoint, target: Endpoint, failed: int) -> Path | None:
        """The later flow that got through: at that address, or in the other version of IP."""
        same = self._latest.get((source.address, target.address))
        for path in filter(None, (same, self._latest.get((target.port, ":" not in source[0])))):
            answers, wait = path.reverse.packets, path.first_time - failed
            is_retry = path.destination == target and answers > 0
            if wait >= 0 and (is_retry or (answers >= _PLAYED and wait <= QUIET_SPELL)):
                return path
        return None


def _is_listed_verdict(finding: Finding) -> bool:
    return bool(finding.peers and finding.kind.causes)


def _keys(path: Path) -> tuple[Hashable, Hashable]:
    source, target = path.source.address, path.destination
    return (source, target.address), (target.port, ":" in source)


def _restate(finding: Finding, kind: FindingType, **figures: object) -> None:
    finding.kind, finding.severity, finding.advice = kind, kind.severity, kind.advice
    finding.figures = {**finding.figures, **figures}
