"""Why TCP data did not get through."""

from collections.abc import Iterator

from sokudiss.diagnosis.episode import Episode, Symptom
from sokudiss.limits import MILLISECOND, SECOND
from sokudiss.sessions.findings import Cause
from sokudiss.sessions.link import Link
from sokudiss.sessions.pairs import LinkPair
from sokudiss.sessions.tcp_meter import Blockage

_SHORTEST, _LONG, _PERMANENT = 500 * MILLISECOND, 1500 * MILLISECOND, 5 * SECOND
# Every IPv4 path carries 576 bytes, and nearly every one far more.
_LARGE = 1000
_Causes = tuple[Cause, ...]


def blockage_episodes(pair: LinkPair) -> Iterator[Episode]:
    for link in pair.links:
        for blockage in link.tcp.blockages if link.tcp else ():
            is_after_goodbye = link.ending and link.ending.time <= blockage.start.time + _SHORTEST
            if blockage.length < _SHORTEST or blockage.is_uncaptured or is_after_goodbye:
                continue
            if causes := _causes(link, blockage):
                yield _episode(pair, link, blockage, causes)


def _episode(pair: LinkPair, link: Link, blockage: Blockage, causes: _Causes) -> Episode:
    figures = {
        "wait": blockage.length,
        "size": blockage.size,
        "usual": blockage.round_trip,
        "resends": blockage.resends,
    }
    episode = Episode(blockage.start, blockage.end, Symptom.BLOCKAGE, causes, pair, link, figures)
    episode.is_over, episode.is_one_way = blockage.is_over, Cause.MTU in causes
    stalls = (stall for each in pair.links for stall in each.pace.stalls)
    if blockage.length < _LONG and all(stall.overlap(blockage) < 0 for stall in stalls):
        episode.severity = "note"
    elif not blockage.is_over and Cause.OUTAGE not in causes:
        episode.severity = "error"
    return episode.single_out(link.to_peer) if causes == (Cause.FROZEN,) else episode


def _causes(link: Link, blockage: Blockage) -> _Causes:
    """The causes that the evidence leaves open. Empty if ordinary loss explains the wait."""
    if blockage.is_window_closed:
        return (Cause.FROZEN,) if blockage.length >= _LONG else ()
    if not blockage.is_over:
        return _causes_if_never_acknowledged(link, blockage) if blockage.length >= _LONG else ()
    if blockage.is_hole or blockage.had_sack or not blockage.resends:
        return ()
    if blockage.was_acknowledged_late:
        return (Cause.DELAY,)
    if blockage.had_spurious_resend:
        return _causes_if_only_acks_missing(link, blockage)
    return (Cause.OUTAGE,) if blockage.resends > 1 else ()


def _causes_if_only_acks_missing(link: Link, blockage: Blockage) -> _Causes:
    """The data arrived. Whether the way back was slow or dead shows in the other side's data."""
    assert link.reverse and link.reverse.tcp
    losses = link.reverse.deliveries.losses
    if any(loss.count and blockage.holds(loss.at.time, SECOND) for loss in losses):
        return (Cause.OUTAGE,)
    # Both ends also resend needlessly after an outage that took only the last ACKs before it.
    needless = link.reverse.tcp.spurious_resends
    if blockage.sent_meanwhile and any(blockage.holds(time, SECOND) for time in needless):
        return (Cause.DELAY,)
    return Cause.DELAY, Cause.OUTAGE


def _causes_if_never_acknowledged(link: Link, blockage: Blockage) -> _Causes:
    assert link.tcp and link.tcp.heard
    is_final = blockage.length >= _PERMANENT or link.ending
    down = (Cause.LINK_DOWN,) if is_final else (Cause.OUTAGE, Cause.LINK_DOWN)
    is_first_large = blockage.size >= _LARGE and blockage.size > blockage.largest_before
    if blockage.is_hole:
        are_small_passing = link.tcp.heard.time - blockage.start.time >= _LONG
        if is_first_large and blockage.largest_before < _LARGE:
            return (Cause.MTU,) if are_small_passing else (Cause.MTU, *down)
        return () if are_small_passing else down
    if blockage.resends < 2:
        return ()
    if not is_first_large:
        return down
    is_heard = blockage.last_heard - blockage.start.time > 2 * blockage.round_trip + _SHORTEST // 4
    return (Cause.MTU,) if is_heard or blockage.had_sack else (Cause.MTU, *down)
