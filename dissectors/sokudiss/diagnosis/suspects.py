"""Which end of a link was at fault, judged by how each end's other links fared."""

from collections.abc import Sequence
from itertools import islice

from sokudiss.diagnosis.episode import Blame, Episode, Symptom
from sokudiss.limits import SECOND
from sokudiss.sessions.link import Link
from sokudiss.sessions.moment import Span
from sokudiss.sessions.pairs import LinkPair
from sokudiss.sessions.peers import Peer
from sokudiss.sessions.series import Series

_MOST_COMPARED = 12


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
            comparable = (pair for pair in links_of[peer] if _is_comparable(pair, episode, peer))
            others = list(islice(comparable, _MOST_COMPARED))
            outcomes = [_suffered_alike(episode, pair, peer, episodes_of[pair]) for pair in others]
            if (
                True in outcomes
                and False not in outcomes
                and 2 * outcomes.count(True) > len(outcomes)
            ):
                shared.append(peer)
            elif outcomes.count(False) > outcomes.count(True):
                cleared.append(peer)
        if len(shared) == 1:
            episode.single_out(shared[0], Blame.ALL_SUFFERED)
        elif len(cleared) == 1 and not shared:
            suspect = next(peer for peer in episode.pair.peers if peer is not cleared[0])
            episode.single_out(suspect, Blame.OTHERS_UNHARMED)


def _is_comparable(pair: LinkPair, episode: Episode, shared: Peer) -> bool:
    """Whether this other link was in use at the time, and runs to another line."""
    if not (in_use := pair.in_use) or in_use.overlap(episode) < -SECOND:
        return False
    ends = [peer for each in (pair, episode.pair) for peer in each.peers if peer is not shared]
    if len({peer.endpoint.address if peer.endpoint else peer for peer in ends}) < 2:
        return False
    needed = min(episode.length // 2, 5 * SECOND)
    if episode.is_stoppage:
        ending = pair.links[0].ending
        is_open = not ending or ending.time > episode.start.time + min(needed, SECOND)
        return is_open and in_use.start.time < episode.start.time
    return in_use.overlap(episode) >= needed


def _suffered_alike(
    episode: Episode, pair: LinkPair, shared: Peer, on_pair: Sequence[Episode]
) -> bool | None:
    """Whether the other link suffered alike. None if that cannot be told."""
    if episode.symptom is Symptom.LOSS:
        is_outward = episode.link.from_peer is shared
        link = next((k for k in pair.links if (k.from_peer is shared) == is_outward), None)
        return _lost_alike(episode, link) if link and link.measures_loss else None
    # The first late answer shows a lag only after the silence with which it began.
    near = [e for e in on_pair if e.overlap(episode) > (-SECOND if e.symptom is Symptom.LAG else 0)]
    # A pause with no known cause may only be a wait for the player whose link failed.
    telling = [each for each in near if each.severity != "note" or each.symptom is episode.symptom]
    if any(set(each.causes) & set(episode.causes) for each in telling):
        return True
    if episode.symptom in (Symptom.LAG, Symptom.LONG_ROUND_TRIP):
        whole = pair.round_trip
        worst = episode.figures.get("worst") or episode.figures["usual"]
        is_fast = whole and whole[0].median + whole[1] < 0.6 * worst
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
