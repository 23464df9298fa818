"""Everything that was wrong with the link between two peers."""

from sokudiss.diagnosis.blockages import blockage_episodes
from sokudiss.diagnosis.delay import delay_episodes
from sokudiss.diagnosis.episode import Episode, Symptom
from sokudiss.diagnosis.loss import loss_episodes
from sokudiss.limits import SECOND
from sokudiss.sessions.findings import Cause
from sokudiss.sessions.moment import Mark, Span
from sokudiss.sessions.pairs import LinkPair

# TCP doubles its wait after each lost resend, so steady loss alone can stop it for this long.
_LONGEST_BACKOFF = 4 * SECOND
_BRIEF = 5 * SECOND


def link_episodes(pair: LinkPair, now: Mark) -> list[Episode]:
    blockages = list(blockage_episodes(pair))
    stoppages: list[Span] = list(blockages)
    if not pair.is_tcp:
        stoppages += [
            silence
            for link in pair.links
            for silence in link.silences(now)
            if silence.length >= 2 * link.rules.notable_stall or silence.is_cut_off
        ]
    losses = list(loss_episodes(pair, stoppages))
    steady = [loss for loss in losses if loss.severity != "note"]
    blockages = [each for each in blockages if not any(_is_backoff(each, s) for s in steady)]
    waits = [wait for link in pair.links if link.tcp for wait in link.tcp.blockages]
    waits = [wait for wait in waits if wait.is_the_links]
    silences = [silence for link in pair.links for silence in link.silences(now)]
    delays = list(delay_episodes(pair, [*steady, *waits, *silences]))
    soften(losses, delays)
    return [*blockages, *losses, *delays]


def soften(losses: list[Episode], delays: list[Episode]) -> None:
    """Make notes of those that follow from another, or that no player feels."""
    for loss in losses:
        if any(_is_overflow(loss, delay) for delay in delays):
            loss.severity = "note"
    for episode in (*losses, *delays):
        if episode.link.rules.is_buffered:
            episode.severity = "note"


def _is_backoff(blockage: Episode, loss: Episode) -> bool:
    is_short = blockage.length < _LONGEST_BACKOFF and Cause.MTU not in blockage.causes
    return is_short and blockage.overlap(loss) > -2 * SECOND


def _is_overflow(loss: Episode, delay: Episode) -> bool:
    """A queue that fills first delays packets and then drops some. That is one cause."""
    is_lag = delay.symptom is Symptom.LAG and delay.causes == (Cause.DELAY,)
    is_within = delay.holds(loss.start.time, SECOND) and delay.holds(loss.end.time, SECOND)
    return is_lag and delay.severity != "note" and is_within and loss.length < _BRIEF
