"""The diagnosis's episodes, decided by both ends.

What was sent on time and came late, or not at all, is the link's fault. What was never sent is
the machine's, unless it was waiting.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence

from sokudiss.comparison.link_trouble import LinkTrouble
from sokudiss.comparison.one_way import OneWayFlow, Pause
from sokudiss.diagnosis.blockages import blockage_episodes
from sokudiss.diagnosis.episode import Episode, Symptom
from sokudiss.diagnosis.machines import MachineDiagnosis
from sokudiss.diagnosis.network import link_episodes
from sokudiss.limits import MILLISECOND, SECOND
from sokudiss.sessions.findings import MACHINE_CAUSES, Cause
from sokudiss.sessions.link import Link
from sokudiss.sessions.moment import Mark, Span
from sokudiss.sessions.pairs import LinkPair

# Without the game's word on what is due, only a long break in a steady stream is a sign.
_NOTABLE_PAUSE, _STEADY_PACKETS, _GONE = 900 * MILLISECOND, 16, 2 * SECOND
_WENT_ON = 100 * MILLISECOND


class BothEnds:
    def __init__(
        self,
        ways: Mapping[Link, OneWayFlow],
        mark: Callable[[int], Mark],
        is_same_clock: bool,
        is_decoded: bool,
    ) -> None:
        """A link that is not in `ways` is judged as from one capture."""
        self._ways, self._mark = ways, mark
        self._is_same_clock, self._is_decoded = is_same_clock, is_decoded

    def episodes(self, pairs: Sequence[LinkPair], now: Mark) -> list[Episode]:
        network = [episode for pair in pairs for episode in self._link_episodes(pair, now)]
        machines = MachineDiagnosis(pairs, network, now).episodes()
        if not self._is_decoded:
            machines = [episode for pair in pairs for episode in self._pause_episodes(pair)]
        unexplained = (
            each for each in machines if not any(_made_to_wait(e, each) for e in network)
        )
        return [*network, *filter(None, map(self._decided, unexplained))]

    def _link_episodes(self, pair: LinkPair, now: Mark) -> list[Episode]:
        if not (way := self._ways.get(pair.links[0])):
            return link_episodes(pair, now)
        pair.round_trip = pair.round_trip or (way.delays, way.reverse.delay(0.5))
        closed_windows = [e for e in blockage_episodes(pair) if e.causes == (Cause.FROZEN,)]
        trouble = LinkTrouble(pair, way, self._mark, self._is_same_clock)
        return [*trouble.episodes(), *closed_windows]

    def _decided(self, episode: Episode) -> Episode | None:
        """The episode as the sender's own capture shows it. None if that clears the machine."""
        if not (way := self._ways.get(episode.link)):
            return episode
        episode.is_from_both_ends = True
        if episode.symptom is Symptom.SLOWDOWN or set(episode.causes) <= {Cause.ENDED}:
            return episode
        is_unsent = any(2 * pause.overlap(episode) > episode.length for pause in _pauses(way))
        if episode.symptom is Symptom.STALL or not is_unsent:
            return episode if MACHINE_CAUSES.issuperset(episode.causes) else None
        if not _went_on(way.reverse, episode) and len(episode.causes) > 1:
            return None
        episode.causes = tuple(cause for cause in episode.causes if cause in MACHINE_CAUSES)
        episode.causes, episode.absent = episode.causes or (Cause.FROZEN,), 0
        if not episode.link.rules.may_idle and episode.severity == "note":
            episode.severity = "warning"
        return episode.single_out(episode.link.from_peer)

    def _pause_episodes(self, pair: LinkPair) -> Iterator[Episode]:
        """For a game that is not decoded: a peer stopped sending, and was the first to."""
        for link in pair.links:
            way = self._ways[link]
            seen = way.receiver.trace.packet_logs.get(way.paths[1].reverse)
            is_closed = seen and seen.port_closed_at
            for pause in _pauses(way):
                end = min(pause.end.time, way.reverse.last_time)
                wait = (pause.end.time if pause.is_over else end) - pause.start.time
                # A last packet or two after a break may be a goodbye that is repeated.
                has_resumed = pause.is_over and way.last_time > pause.end.time + _WENT_ON
                is_long = wait >= (_NOTABLE_PAUSE if has_resumed else _GONE)
                if is_long and pause.sent_before >= _STEADY_PACKETS and self._is_first(link, pause):
                    causes = (Cause.ENDED,) if is_closed else (Cause.FROZEN, Cause.ENDED)
                    yield Episode(
                        self._mark(pause.start.time),
                        self._mark(pause.start.time + wait),
                        Symptom.SILENCE,
                        (Cause.FROZEN,) if pause.is_over else causes,
                        pair,
                        link,
                        {"wait": wait},
                        is_over=pause.is_over,
                        suspects=(link.from_peer,),
                    )

    def _is_first(self, link: Link, pause: Pause) -> bool:
        """A peer that stops well into another's break is waiting for it, or has given up."""
        return not any(
            other.start.time < pause.start.time
            and (
                2 * other.overlap(pause) > pause.length
                or other.start.time + _NOTABLE_PAUSE < pause.start.time < other.end.time
            )
            for each, way in self._ways.items()
            if each.from_peer is not link.from_peer
            for other in way.pauses
            if other.sent_before >= _STEADY_PACKETS
        )


def _pauses(way: OneWayFlow) -> Iterator[Pause]:
    """The sender's pauses, except those that were only its capture missing packets."""
    missed = way.missed_by_sender
    return (pause for pause in way.pauses if not any(map(pause.holds, missed)))


def _went_on(way: OneWayFlow, span: Span) -> bool:
    """Whether this end was still sending after the other had stopped."""
    start = span.start.time + _WENT_ON
    return not any(
        p.start.time < start and p.end.time >= span.end.time - _WENT_ON for p in way.pauses
    )


def _made_to_wait(trouble: Episode, halt: Episode) -> bool:
    """Whether the link had failed by the time that the peer stopped, so that it had to wait."""
    is_stoppage = trouble.symptom is Symptom.BLOCKAGE and Cause.FROZEN not in trouble.causes
    if is_stoppage:
        is_near = trouble.pair is halt.pair or halt.link.rules.is_lockstep
        # TCP's next resend can be as long in coming as the outage has lasted.
        return is_near and trouble.holds(halt.start.time, max(trouble.length, SECOND))
    is_lag = trouble.symptom is Symptom.LAG and trouble.holds(halt.start.time, SECOND)
    return is_lag and halt.length < trouble.figures["worst"] + halt.link.rules.notable_stall
