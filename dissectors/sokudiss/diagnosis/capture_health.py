"""What the capture itself lacks or mistimed, and which conclusions that puts in doubt."""

from collections.abc import Sequence
from typing import NamedTuple

from sokudiss.diagnosis.episode import Episode, Symptom
from sokudiss.limits import SECOND
from sokudiss.sessions.findings import Cause, Finding
from sokudiss.sessions.link import Link, Vantage
from sokudiss.sessions.moment import Span

# Acknowledgements give away only some of the packets that a capture missed.
_MISSED_FOR_EACH_SEEN = 4
_NEAR = 10 * SECOND
_MOST_WITHOUT_ACK = 32


class CaptureHealth(NamedTuple):
    declared_drops: int = 0
    """Packets that the capturing program says it dropped."""
    cut_datagrams: int = 0
    """Datagrams that the snap length cut short."""
    is_timed: bool = True
    """False if the clock stood still throughout, or was too coarse."""
    mistimed: Sequence[Span] = ()
    """Stretches whose times cannot be trusted."""


def lacks_reverse(link: Link) -> bool:
    """Whether TCP kept sending new data, so was getting ACKs, of which the capture has none."""
    is_flowing = link.tcp and link.deliveries.received > _MOST_WITHOUT_ACK
    return bool(is_flowing and link.path and not link.path.reverse.packets)


class Doubts:
    """Which of one session's symptoms could be artefacts of the capture's gaps or clock."""

    def __init__(self, health: CaptureHealth, links: Sequence[Link]) -> None:
        self._health, self._links = health, links
        seen = sum(link.deliveries.uncaptured for link in links)
        # A machine's own packets cannot be lost before its own capture.
        seen += sum(k.deliveries.presumed_lost for k in links if k.vantage is Vantage.SENDER)
        unseen = _MISSED_FOR_EACH_SEEN * (seen + 2) if seen else 0
        self._missed = health.declared_drops + health.cut_datagrams + unseen

    def hides_loss(self, link: Link) -> bool:
        """Whether the gaps in a link's numbers could all be the capture's own."""
        return 0 < link.deliveries.presumed_lost <= self._missed and (
            2 * link.deliveries.presumed_lost > link.lost
        )

    def voids_episode(self, episode: Episode) -> bool:
        if episode.symptom is not Symptom.LOSS and self.is_mistimed(episode):
            return True
        # Only the other direction tells loss from needless resends, and a freeze from a wait.
        is_inferred = episode.symptom is not Symptom.BLOCKAGE and not episode.is_from_both_ends
        if is_inferred and any(map(lacks_reverse, episode.pair.links)):
            return True
        return 0 < episode.absent <= self._missed

    def is_mistimed(self, span: Span) -> bool:
        return not self._health.is_timed or any(
            span.overlap(each) > min(span.length // 4, SECOND) for each in self._health.mistimed
        )

    def voids_finding(self, finding: Finding) -> bool:
        kind = finding.kind
        is_mistimed = not self._health.is_timed or any(
            each.holds(finding.time, SECOND) or each.holds(finding.end, SECOND)
            for each in self._health.mistimed
        )
        if kind.rests_on_timing and is_mistimed:
            return True
        if not kind.rests_on_silence:
            return False
        is_incomplete = self._health.declared_drops or self._health.cut_datagrams
        if is_incomplete and Cause.UNREACHABLE not in kind.causes:
            return True
        return any(self._may_have_missed(link, finding) for link in self._links)

    def _may_have_missed(self, link: Link, finding: Finding) -> bool:
        missed = link.deliveries.uncaptured_span
        if not missed:
            return False
        if link.tcp:
            # TCP shows every missing byte, so other connections are above suspicion.
            ends, named = {link.from_peer, link.to_peer}, set(finding.peers)
            if not (named <= ends or ends <= named):
                return False
        return missed.start.time - _NEAR <= finding.end and finding.time <= missed.end.time + _NEAR
