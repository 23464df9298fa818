"""One verdict: a cause, whom it suspects, and what came of it."""

from dataclasses import dataclass, field

from sokudiss.diagnosis.episode import Episode
from sokudiss.dissection.message import SEVERITIES, Severity
from sokudiss.sessions.findings import Cause, Finding
from sokudiss.sessions.moment import Span
from sokudiss.sessions.peers import Peer


@dataclass(eq=False)
class Evidence:
    """What an incident rests on, before it is put into words."""

    causes: tuple[Cause, ...]
    suspects: tuple[Peer, ...]
    episodes: list[Episode] = field(default_factory=list)
    """Empty if the game itself showed the cause, in the first of `findings`."""
    findings: list[Finding] = field(default_factory=list)
    stalls: list[Span] = field(default_factory=list)
    """The times that the game stood still because of it."""
    hung_up: Peer | None = None
    """Who closed the connection because of it."""

    @property
    def severity(self) -> Severity:
        own = [each.severity for each in self.episodes]
        own += [finding.severity for finding in self.findings if finding.kind.causes]
        worst = max(own, key=SEVERITIES.index)
        return "error" if self.hung_up and worst != "note" else worst

    @property
    def start(self) -> int:
        return min([each.start.time for each in self.episodes] or [f.time for f in self.findings])

    @property
    def end(self) -> int:
        return max([each.end.time for each in self.episodes] or [f.end for f in self.findings])

    @property
    def frames(self) -> list[int]:
        """Where it starts and ends."""
        marks = [frame for each in self.episodes for frame in (each.start.frame, each.end.frame)]
        frames = marks or [frame for finding in self.findings for frame in finding.frames]
        return sorted({min(frames), max(frames)})

    @property
    def direction(self) -> tuple[Peer, Peer] | None:
        """From and to, if one direction suffered. Of a host's many clients, the first is named."""
        if not self.episodes:
            return None
        if self.causes == (Cause.CONGESTION,):
            first, suspect = self.episodes[0], self.suspects[0]
            other = next(peer for peer in first.pair.peers if peer is not suspect)
            return (suspect, other) if first.figures["is_upload"] else (other, suspect)
        links = [each.link for each in self.episodes if each.is_one_way]
        senders, receivers = {link.from_peer for link in links}, {link.to_peer for link in links}
        is_known = len(links) == len(self.episodes) and 1 in (len(senders), len(receivers))
        return (links[0].from_peer, links[0].to_peer) if is_known else None


@dataclass(eq=False)
class Incident:
    causes: tuple[Cause, ...]
    """One if the capture decides it, and several if it cannot."""
    severity: Severity
    session: int | None
    start: int
    end: int
    suspects: tuple[Peer, ...]
    """Those whose machine or line may be at fault."""
    direction: tuple[Peer, Peer] | None
    """From and to. None if both directions suffer, or it is not known."""
    findings: list[Finding]
    frames: list[int]
    text: str
    advice: str


def worst_first(incident: Incident) -> tuple[int, int]:
    """A sort key."""
    return -SEVERITIES.index(incident.severity), incident.start
