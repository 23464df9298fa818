"""Whose line it was: by other traffic on it, or by how the other peers fared."""

from collections.abc import Sequence
from itertools import islice

from sokudiss.diagnosis.episode import Blame, Episode, Symptom
from sokudiss.limits import KIB, SECOND
from sokudiss.sessions.findings import MACHINE_CAUSES, Cause
from sokudiss.sessions.link import Link
from sokudiss.sessions.moment import Span
from sokudiss.sessions.pairs import LinkPair
from sokudiss.sessions.peers import Peer
from sokudiss.sessions.series import Series
from sokudiss.transport.transfers import Transfer

_SLOWEST_TRANSFER = 16 * KIB
_SLACK = 2 * SECOND
_ENOUGH_WITNESSES = 12


def name_competing_traffic(episodes: Sequence[Episode], transfers: Sequence[Transfer]) -> None:
    """Delay or loss is congestion if it came and went with a bulk transfer of either end."""
    by_end: dict[tuple[str, bool], list[Transfer]] = {}
    for transfer in transfers if episodes else ():
        by_end.setdefault((transfer.path.source.address, True), []).append(transfer)
        by_end.setdefault((transfer.path.destination.address, False), []).append(transfer)
    for episode in episodes if transfers else ():
        if episode.causes[0] not in (Cause.DELAY, Cause.LOSS) or episode.severity == "note":
            continue
        # When the two ends load each other, the sender's uplink is nearly always the narrow part.
        for is_upload in (True, False):
            loads = {
                peer: _load(episode, by_end.get((peer.endpoint.address, is_upload), ()))
                if peer.endpoint
                else []
                for peer in episode.pair.peers
            }
            peer = max(loads, key=lambda peer: sum(each.size for each in loads[peer]))
            if loads[peer]:
                _put_down_to(episode, peer, is_upload, loads[peer])
                break
    congested = [episode for episode in episodes if episode.causes == (Cause.CONGESTION,)]
    for episode in episodes:
        for other in congested:
            is_within = episode.pair is other.pair and _lies_within(episode, other)
            if is_within and not MACHINE_CAUSES.issuperset(episode.causes) and episode.is_over:
                figures = other.figures
                _put_down_to(episode, other.suspects[0], figures["is_upload"], figures["transfers"])


def _lies_within(inner: Span, outer: Span) -> bool:
    return outer.holds(inner.start.time, _SLACK) and outer.holds(inner.end.time, _SLACK)


def _load(episode: Episode, transfers: Sequence[Transfer]) -> list[Transfer]:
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


def _put_down_to(episode: Episode, peer: Peer, is_upload: bool, load: list[Transfer]) -> None:
    episode.causes = (Cause.CONGESTION,)
    episode.figures |= {"is_upload": is_upload, "transfers": load}
    episode.single_out(peer)


def compare_peers(
    episodes: Sequence[Episode], pairs: Sequence[LinkPair], all_episodes: Sequence[Episode]
) -> None:
    """If all of a peer's links suffer together it is that peer's line; if one does, it is not.

    `all_episodes` include those that were too many to judge. Their links were not unharmed.
    """
    links_of: dict[Peer, list[LinkPair]] = {}
    episodes_of: dict[LinkPair, list[Episode]] = {pair: [] for pair in pairs}
    for pair in pairs:
        for peer in pair.peers if not pair.links[0].is_relayed else ():
            links_of.setdefault(peer, []).append(pair)
    for episode in all_episodes:
        episodes_of[episode.pair].append(episode)
    for episode in episodes:
        if episode.blame is not Blame.EITHER_END or episode.link.is_relayed:
            continue
        if episode.symptom in (Symptom.SLOWDOWN, Symptom.STALL):
            continue
        shared, cleared = [], []
        for peer in episode.pair.peers:
            witnesses = (pair for pair in links_of[peer] if _is_witness(pair, episode, peer))
            others = list(islice(witnesses, _ENOUGH_WITNESSES))
            fates = [_fate(episode, pair, peer, episodes_of[pair]) for pair in others]
            if True in fates and False not in fates and 2 * fates.count(True) > len(fates):
                shared.append(peer)
            elif fates.count(False) > fates.count(True):
                cleared.append(peer)
        if len(shared) == 1:
            episode.single_out(shared[0], Blame.ALL_SUFFERED)
        elif len(cleared) == 1 and not shared:
            suspect = next(peer for peer in episode.pair.peers if peer is not cleared[0])
            episode.single_out(suspect, Blame.OTHERS_UNHARMED)


def _is_witness(pair: LinkPair, episode: Episode, shared: Peer) -> bool:
    """Whether this other link was in use at the time, and runs to another line."""
    if not (in_use := pair.in_use) or in_use.overlap(episode) < -SECOND:
        return False
    ends = [peer for each in (pair, episode.pair) for peer in each.peers if peer is not shared]
    if len({peer.endpoint.address if peer.endpoint else peer for peer in ends}) < 2:
        return False
    needed = min(episode.length // 2, 5 * SECOND)
    if episode.symptom in (Symptom.BLOCKAGE, Symptom.SILENCE):
        ending = pair.links[0].ending
        is_open = not ending or ending.time > episode.start.time + min(needed, SECOND)
        return is_open and in_use.start.time < episode.start.time
    return in_use.overlap(episode) >= needed


def _fate(episode: Episode, pair: LinkPair, shared: Peer, its: Sequence[Episode]) -> bool | None:
    """Whether the other link suffered alike. None if that cannot be told."""
    if episode.symptom is Symptom.LOSS:
        is_outward = episode.link.from_peer is shared
        link = next((k for k in pair.links if (k.from_peer is shared) == is_outward), None)
        return _lost_alike(episode, link) if link and link.measures_loss else None
    # The first late answer shows a lag only after the silence with which it began.
    near = [e for e in its if e.overlap(episode) > (-SECOND if e.symptom is Symptom.LAG else 0)]
    # A pause with no known cause may only be a wait for the player whose link failed.
    telling = [each for each in near if each.severity != "note" or each.symptom is episode.symptom]
    if any(set(each.causes) & set(episode.causes) for each in telling):
        return True
    if episode.symptom in (Symptom.LAG, Symptom.LONG_ROUND_TRIP):
        whole = pair.round_trip
        worst = episode.figures.get("worst") or episode.figures["usual"]
        is_fast = whole and whole[0].quantile(0.5) + whole[1] < 0.6 * worst
        if whole and episode.symptom is Symptom.LAG and not _was_timed(whole[0].series, episode):
            return None
        return False if is_fast and not near else None
    is_heard = all(link.heard.time > episode.start.time + SECOND for link in pair.links)
    return False if is_heard and not near else None


def _was_timed(round_trips: Series, span: Span) -> bool:
    """A link on which no round trip was timed for most of the span clears nobody."""
    slots = sum(span.holds(round(time), round_trips.width // 2) for time, _ in round_trips.means())
    return 2 * slots * round_trips.width > span.length + round_trips.width


def _lost_alike(episode: Episode, link: Link) -> bool | None:
    if not link.first_heard or not link.received:
        return None
    lost = sum(loss.count for loss in link.deliveries.losses if episode.holds(loss.at.time, SECOND))
    in_use = Span(link.first_heard, link.first_heard._replace(time=link.heard.time))
    packets = link.received * max(in_use.overlap(episode), 0) / max(in_use.length, 1)
    expected = packets * episode.figures["lost"] / episode.figures["total"]
    if lost >= max(expected / 3, 3):
        return True
    # Chance alone would hardly spare a link that should have lost this many.
    return False if expected >= 6 and lost <= expected / 6 else None
