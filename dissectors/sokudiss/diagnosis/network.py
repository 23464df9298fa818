"""Everything that was wrong with the link between two peers."""

from sokudiss.diagnosis.blockages import blockage_episodes
from sokudiss.diagnosis.delay import delay_episodes
from sokudiss.diagnosis.episode import Episode, Symptom
from sokudiss.diagnosis.loss import is_beyond_chance, loss_episodes
from sokudiss.limits import SECOND
from sokudiss.sessions.findings import Cause
from sokudiss.sessions.moment import Mark, Span
from sokudiss.sessions.pairs import LinkPair

# TCP doubles its wait after each lost resend, so even light loss can stop it for this long.
_LONGEST_BACKOFF = 4 * SECOND
_BRIEF = 5 * SECOND
_HEAVY_SHARE, _LEAD_UP = 0.1, SECOND // 2


def link_episodes(pair: LinkPair, now: Mark) -> list[Episode]:
    blockages = list(blockage_episodes(pair))
    silences = [(link, silence) for link in pair.links for silence in link.silences(now)]
    stoppages: list[Span] = list(blockages)
    if not pair.is_tcp:
        stoppages += [
            silence
            for link, silence in silences
            if silence.length >= 2 * link.rules.notable_stall or silence.is_cut_off
        ]
    losses = list(loss_episodes(pair, stoppages))
    steady = [loss for loss in losses if loss.severity != "note"]
    blockages = [b for b in blockages if not any(_is_backoff(b, loss) for loss in losses)]
    waits = [wait for link in pair.links if link.tcp for wait in link.tcp.blockages]
    waits = [wait for wait in waits if wait.is_link_fault]
    delays = list(delay_episodes(pair, [*steady, *waits, *(each for _, each in silences)]))
    demote_to_notes(losses, delays)
    return [*blockages, *losses, *delays]


def demote_to_notes(losses: list[Episode], delays: list[Episode]) -> None:
    """Demote loss that a full queue explains, and all trouble on a buffered link."""
    for loss in losses:
        if any(_is_overflow(loss, delay) for delay in delays):
            loss.severity = "note"
    for episode in (*losses, *delays):
        if episode.link.rules.is_buffered:
            episode.severity = "note"


def _is_backoff(blockage: Episode, loss: Episode) -> bool:
    """Whether the blockage is only TCP's retransmission backoff during that loss."""
    if {Cause.MTU, Cause.FROZEN} & set(blockage.causes) or blockage.overlap(loss) <= -2 * SECOND:
        return False
    is_heavy = loss.figures["lost"] >= _HEAVY_SHARE * loss.figures["total"]
    if loss.severity == "note" and not (is_heavy and _has_led_up_to(loss, blockage)):
        return False
    is_chance = is_heavy and not is_beyond_chance(blockage.figures["resends"], loss)
    return blockage.length < _LONGEST_BACKOFF or (blockage.is_over and is_chance)


def _has_led_up_to(loss: Episode, blockage: Episode) -> bool:
    """Heavy loss soon stops TCP, which then sends too little for the loss to look steady."""
    return loss.start.time + _LEAD_UP < blockage.start.time and loss.figures["lost"] >= 5


def _is_overflow(loss: Episode, delay: Episode) -> bool:
    """A queue that fills first delays packets and then drops some. That is one cause."""
    is_lag = delay.symptom is Symptom.LAG and delay.causes == (Cause.DELAY,)
    is_within = delay.holds(loss.start.time, SECOND) and delay.holds(loss.end.time, SECOND)
    return is_lag and delay.severity != "note" and is_within and loss.length < _BRIEF
