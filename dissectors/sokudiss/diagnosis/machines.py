"""Why a peer fell silent or slowed down. Its machine is blamed only when nothing else can be."""

from collections.abc import Iterator, Sequence

from sokudiss.diagnosis.episode import Episode, Symptom
from sokudiss.diagnosis.loss import is_beyond_chance
from sokudiss.diagnosis.span_index import SpanIndex, index_spans
from sokudiss.limits import MILLISECOND, SECOND
from sokudiss.sessions.findings import Cause
from sokudiss.sessions.link import Link, Silence, Vantage
from sokudiss.sessions.moment import Mark, Span, mark
from sokudiss.sessions.pace import Slowdown, Stall
from sokudiss.sessions.pairs import LinkPair
from sokudiss.sessions.tcp_meter import Blockage

# A program that is closing may be quiet for a moment first.
_GONE_AFTER = 3 * SECOND
# The side that gives up stops sending just short of its timeout.
NEAR_TIMEOUT = 0.8
_CLEARLY_EARLIER = 100 * MILLISECOND
_TOTAL_PAUSE_CAUSES = (Cause.FROZEN, Cause.OUTAGE, Cause.DELAY)
_PAUSE_CAUSES = (*_TOTAL_PAUSE_CAUSES, Cause.LOSS)
_END_CAUSES = (Cause.FROZEN, Cause.ENDED, Cause.LINK_DOWN, Cause.OUTAGE)


class MachineDiagnosis:
    def __init__(self, pairs: Sequence[LinkPair], network: Sequence[Episode], now: Mark) -> None:
        """`network` is the trouble already found on the links, which may excuse a machine."""
        self._pairs = pairs
        self._trouble: dict[LinkPair, list[Episode]] = {pair: [] for pair in pairs}
        for episode in network:
            if episode.severity != "note" or episode.symptom is Symptom.BLOCKAGE:
                self._trouble[episode.pair].append(episode)
        self._waits = {
            pair: index_spans(w for link in pair.links if link.tcp for w in link.tcp.blockages)
            for pair in pairs
        }
        self._silences = {link: link.silences(now) for pair in pairs for link in pair.links}
        self._halts = SpanIndex(
            (halt, (link, halt))
            for link, silences in self._silences.items()
            if link.rules.is_lockstep
            for halt in (*silences, *link.pace.stalls)
        )

    def episodes(self) -> list[Episode]:
        found: list[Episode] = []
        for pair in self._pairs:
            for link in pair.links:
                silences = (
                    self._silence_episode(pair, link, each) for each in self._silences[link]
                )
                slowdowns = (
                    self._slowdown_episode(pair, link, each) for each in link.pace.slowdowns
                )
                found += filter(None, (*silences, *slowdowns))
        return [*found, *self._unexplained_stalls(found)]

    def _silence_episode(self, pair: LinkPair, link: Link, silence: Silence) -> Episode | None:
        if self._is_waiting(link, silence) or self._is_link_at_fault(pair, link, silence):
            return None
        others = self._silences[link.reverse] if link.reverse else []
        end = silence.end
        if not silence.is_over:
            if link.reverse and any(_timed_out(link.reverse, each, silence) for each in others):
                return None
            if not pair.is_tcp and link.reverse:
                end = min(end, mark(link.reverse.heard))
            timeout = min(link.rules.timeout or _GONE_AFTER, _GONE_AFTER)
            if end.time - silence.start.time < NEAR_TIMEOUT * timeout and not _is_gone(
                link, silence
            ):
                return None
        causes = _causes_of_silence(link, silence)
        if not causes and not silence.is_over:
            return None
        if causes == _END_CAUSES and link.reverse and link.reverse.rules.timeout:
            # If its packets were delayed just before, it may have timed out on delayed ones too.
            earlier = self._silences[link][-2:-1]
            causes += tuple(Cause.DELAY for each in earlier if each.overlap(silence) > -_GONE_AFTER)
        figures = {"wait": end.time - silence.start.time}
        episode = Episode(
            silence.start, end, Symptom.SILENCE, causes or _PAUSE_CAUSES, pair, link, figures
        )
        episode.is_over = silence.is_over
        if not pair.is_tcp and silence.is_over:
            episode.absent = silence.skipped or round((link.rate or 0) * silence.length / SECOND)
        episode.is_timed_out = bool(others) and _timed_out(link, silence, others[-1])
        if not causes or link.rules.may_idle:
            episode.severity = "note"
        if set(episode.causes) <= {Cause.FROZEN, Cause.ENDED}:
            episode.single_out(link.from_peer)
        return episode

    def _is_waiting(self, link: Link, halt: Silence | Stall) -> bool:
        """Whether the sender stopped only because another peer had."""
        if halt.is_waiting:
            return True
        if link.rules.tells_waits:
            return False
        # What the host passes on also stops when the host does.
        latest = halt.start.time + (3 if link.is_relayed else -1) * _CLEARLY_EARLIER
        return link.rules.is_lockstep and any(
            other.from_peer is not link.from_peer
            and earlier.start.time <= latest
            and earlier.overlap(halt) > min(halt.length // 2, link.rules.notable_stall)
            and (not link.is_relayed or other.from_peer is link.to_peer)
            for other, earlier in self._halts.near(halt)
        )

    def _is_link_at_fault(self, pair: LinkPair, link: Link, silence: Span) -> bool:
        notable = link.rules.notable_stall
        waits = self._waits[pair].near(silence)
        if any(_holds_back(wait, silence) for wait in waits):
            return True
        blocked = sum(max(w.overlap(silence), 0) for w in waits if w.is_link_fault)
        if blocked > min(silence.length // 2, silence.length - notable // 2, 2 * SECOND):
            return True
        pairs = self._pairs if link.is_relayed else [pair]
        skipped = silence.skipped if isinstance(silence, Silence) else 0
        for episode in (each for pair in pairs for each in self._trouble[pair]):
            if episode.overlap(silence) <= -SECOND:
                continue
            if episode.symptom is Symptom.LOSS and is_beyond_chance(skipped, episode):
                continue
            # The longest silence that this kind of trouble can account for.
            reach = {
                Symptom.LOSS: 3 * notable,
                Symptom.LAG: episode.figures.get("worst", 0) + notable,
                Symptom.LONG_ROUND_TRIP: episode.figures.get("usual", 0) + notable // 2,
            }.get(episode.symptom, episode.length + SECOND if link.is_relayed else 0)
            if silence.length < reach:
                return True
        return False

    def _slowdown_episode(self, pair: LinkPair, link: Link, slowdown: Slowdown) -> Episode | None:
        is_lockstep = link.rules.is_lockstep
        if link.is_relayed:
            return None
        for each in self._pairs if is_lockstep else [pair]:
            for episode in self._trouble[each]:
                is_held_back = is_lockstep and episode.figures.get("usual", 0) > link.rules.lead
                can_slow = is_held_back or episode.symptom is not Symptom.LONG_ROUND_TRIP
                is_link = Cause.SLOW_MACHINE not in episode.causes
                if can_slow and is_link and episode.overlap(slowdown) > slowdown.length // 4:
                    return None
        figures = {"rate": slowdown.frames * SECOND / slowdown.time, "unit": link.rate_unit}
        is_link_hidden = link.is_proxied or link.is_rebuilt
        causes = (Cause.SLOW_MACHINE, *((Cause.DELAY, Cause.LOSS) if is_link_hidden else ()))
        episode = Episode(
            slowdown.start, slowdown.end, Symptom.SLOWDOWN, causes, pair, link, figures
        )
        if link.rules.is_rate_adjustable and not _ever_ran_faster(link):
            episode.severity = "note"
        episode.absent = max(slowdown.frames // 10, 1) if not pair.is_tcp else 0
        others = link.reverse.pace.slowdowns if link.reverse and is_lockstep else ()
        if link.is_rebuilt or any(
            other.overlap(slowdown) > slowdown.length // 2 for other in others
        ):
            return episode
        return episode.single_out(link.from_peer)

    def _unexplained_stalls(self, found: Sequence[Episode]) -> Iterator[Episode]:
        """The sender went on talking, but the game did not move."""
        reported = index_spans(found)
        for pair in self._pairs:
            for link in pair.links:
                for stall in link.pace.stalls:
                    is_reported = any(
                        episode.overlap(stall) > -SECOND
                        for episode in reported.near(stall)
                        if episode.pair is pair or link.rules.is_lockstep
                    )
                    is_excused = self._is_waiting(link, stall) or link.rules.may_idle
                    if not (is_reported or is_excused or self._is_link_at_fault(pair, link, stall)):
                        figures = {"wait": stall.length}
                        place = stall.start, stall.end, Symptom.STALL
                        yield Episode(*place, _PAUSE_CAUSES, pair, link, figures, "note")


def _ever_ran_faster(link: Link) -> bool:
    """Whether it spent a second or more outside its slowdowns, at a clearly higher rate."""
    slowdowns = link.pace.slowdowns
    slow_frames, slow_time = sum(s.frames for s in slowdowns), sum(s.time for s in slowdowns)
    other_time = link.frames * SECOND / (link.rate or 1) - slow_time
    other_frames = link.frames - slow_frames
    return other_time >= SECOND and other_frames * slow_time >= 1.2 * slow_frames * other_time


def _holds_back(wait: Blockage, silence: Span) -> bool:
    """While ACKs are late, and a little longer, TCP may hold back what either program writes."""
    is_covered = wait.overlap(silence) > 0 and silence.length < wait.length + SECOND
    return wait.may_be_link_fault and is_covered


def _began_unseen(link: Link, silence: Silence) -> bool:
    """In lockstep, the sender may be waiting because of something from before the capture."""
    if not link.rules.is_lockstep or not link.reverse or not link.reverse.first_heard:
        return False
    first = max(each.first_heard.time for each in (link, link.reverse) if each.first_heard)
    # A peer that is only waiting is not hung up on, so one that was had itself stopped.
    is_dropped = link.reverse.hang_up and silence.holds(link.reverse.hang_up.time)
    return silence.start.time < first + SECOND and not is_dropped


def _timed_out(link: Link, silence: Silence, receivers_silence: Silence) -> bool:
    """Whether the receiver fell silent for good once the link's silence had reached its timeout.

    Over UDP, that is all that shows of a peer who gives up.
    """
    timeout, stopped = link.rules.timeout, receivers_silence.start.time
    if not timeout or link.tcp or receivers_silence.is_over or silence.is_waiting:
        return False
    return silence.start.time + NEAR_TIMEOUT * timeout <= stopped <= silence.end.time


def _is_gone(link: Link, silence: Silence) -> bool:
    """ICMP says that nothing listens on the sender's port any more."""
    closed = link.reverse and link.reverse.port_closed
    return bool(closed and closed.time >= silence.start.time and not silence.is_over)


def _causes_of_silence(link: Link, silence: Silence) -> tuple[Cause, ...]:
    """The causes left open. Empty if the capture may have paused, or began too late to tell."""
    is_own_machine = link.vantage is Vantage.SENDER
    if link.is_relayed or link.is_proxied or (link.is_rebuilt and silence.is_other_end_sending):
        return _PAUSE_CAUSES if silence.is_over else (*_END_CAUSES, Cause.LOSS)
    if silence.is_admitted:
        return (Cause.FROZEN,)
    if silence.is_over and _began_unseen(link, silence):
        return ()
    if link.tcp:
        is_sure = silence.is_kernel_alive or (is_own_machine and silence.is_other_end_sending)
        return (Cause.FROZEN,) if is_sure else ()
    if _is_gone(link, silence):
        return (Cause.ENDED,)
    if not silence.is_other_end_sending:
        return ()
    if not silence.is_over:
        return (Cause.FROZEN, Cause.ENDED) if is_own_machine else _END_CAUSES
    if is_own_machine:
        return () if silence.skipped else (Cause.FROZEN,)
    vanished = sum(map(silence.holds, link.reverse.vanished_at)) if link.reverse else 0
    return (Cause.OUTAGE,) if silence.is_cut_off or vanished > 1 else _TOTAL_PAUSE_CAUSES
