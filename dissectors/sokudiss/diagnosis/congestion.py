"""Whether another program's bulk transfer filled a peer's line."""

from collections.abc import Sequence

from sokudiss.diagnosis.episode import Episode, Symptom
from sokudiss.limits import KIB, SECOND
from sokudiss.sessions.findings import MACHINE_CAUSES, Cause
from sokudiss.sessions.moment import Span
from sokudiss.sessions.peers import Peer
from sokudiss.transport.transfers import Transfer

# In bytes a second.
_SLOWEST_TRANSFER = 16 * KIB
_SLACK = 2 * SECOND


def find_congestion(episodes: Sequence[Episode], transfers: Sequence[Transfer]) -> None:
    """Delay or loss is congestion if it came and went with a bulk transfer of either end."""
    if not episodes or not transfers:
        return
    by_end: dict[tuple[str, bool], list[Transfer]] = {}
    for transfer in transfers:
        by_end.setdefault((transfer.path.source.address, True), []).append(transfer)
        by_end.setdefault((transfer.path.destination.address, False), []).append(transfer)
    for episode in episodes:
        if episode.causes[0] not in (Cause.DELAY, Cause.LOSS) or episode.severity == "note":
            continue
        # When the two ends load each other, the sender's uplink is nearly always the narrow part.
        for is_upload in (True, False):
            loads = {
                peer: _competing_transfers(
                    episode, by_end.get((peer.endpoint.address, is_upload), ())
                )
                if peer.endpoint
                else []
                for peer in episode.pair.peers
            }
            peer = max(loads, key=lambda peer: sum(each.size for each in loads[peer]))
            if loads[peer]:
                _blame_congestion(episode, peer, is_upload, loads[peer])
                break
    congested = [episode for episode in episodes if episode.causes == (Cause.CONGESTION,)]
    for episode in episodes:
        for other in congested:
            is_within = episode.pair is other.pair and _lies_within(episode, other)
            if is_within and not MACHINE_CAUSES.issuperset(episode.causes) and episode.is_over:
                figures = other.figures
                _blame_congestion(
                    episode, other.suspects[0], figures["is_upload"], figures["transfers"]
                )


def _lies_within(inner: Span, outer: Span) -> bool:
    return outer.holds(inner.start.time, _SLACK) and outer.holds(inner.end.time, _SLACK)


def _competing_transfers(episode: Episode, transfers: Sequence[Transfer]) -> list[Transfer]:
    """Those of one machine's uploads, or of its downloads, that can explain the episode."""
    earliest, latest = episode.start.time - _SLACK, episode.end.time
    during = [each for each in transfers if each.start <= latest and each.end >= earliest]
    if not during:
        return []
    start, end = min(each.start for each in during), max(each.end for each in during)
    is_heavy = sum(each.size for each in during) * SECOND >= _SLOWEST_TRANSFER * (end - start)
    # A transfer that ran long before without harm, or is over at once, explains nothing.
    is_onset = start - _SLACK <= episode.start.time <= start + max(end - start, 2 * _SLACK) // 2
    lasts = episode.end.time <= end + max(2 * _SLACK, (end - start) // 2)
    is_brief = episode.symptom is Symptom.BLOCKAGE or episode.length < (end - start) // 4
    return during if is_heavy and is_onset and lasts and not is_brief else []


def _blame_congestion(episode: Episode, peer: Peer, is_upload: bool, load: list[Transfer]) -> None:
    episode.causes = (Cause.CONGESTION,)
    episode.figures |= {"is_upload": is_upload, "transfers": load}
    episode.single_out(peer)
