"""Raising each game's own finding ids for what its links showed."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from sokudiss.diagnosis.consequences import StallCauses
from sokudiss.diagnosis.episode import Episode, Symptom
from sokudiss.diagnosis.machines import NEAR_TIMEOUT
from sokudiss.diagnosis.span_index import index_spans
from sokudiss.dissection.message import Severity
from sokudiss.sessions.findings import Cause, Finding, Findings, FindingType
from sokudiss.sessions.link import Link
from sokudiss.sessions.moment import Mark, Span, mark
from sokudiss.sessions.peers import Peer

_LOSS = "{lost:,} of {total:plural packet} from {0} to {1} were lost ({share:.1%})"
_LAG = "the round trip between {0} and {1} rose from {usual:duration} to {worst:duration}"
_LONG_ROUND_TRIP = "the round trip between {0} and {1} is usually {usual:duration}"
_BLOCKED = "data from {0} to {1} went unacknowledged for {wait:duration}"
_FROZEN = "{0} stood still for {wait:duration}"
_SLOWDOWN = "{0} slowed to {rate:.0f} {unit} a second"
_SLOWDOWN_OF_BOTH = "the game between {0} and {1} slowed to {rate:.0f} {unit} a second"
_STALL = "nothing new came from {0} to {1} for {wait:duration}"
_SILENCE = (
    "nothing came from {0} for {wait:duration}, not even a goodbye, while {1} went on sending"
)
_MISSED = "the capture lacks {count:plural packet} that {1} got from {0}"


class SymptomReporter:
    def __init__(
        self,
        findings: Findings,
        session: int,
        stall_causes: StallCauses,
        episodes: Iterable[Episode],
        unsure: Iterable[Episode],
    ) -> None:
        """`unsure` are episodes that may be artefacts of the capture, as may their stalls."""
        self._findings, self._session, self._stall_causes = findings, session, stall_causes
        self._unsure = index_spans(unsure)
        self._freezes: dict[Link, list[Episode]] = {}
        for episode in episodes:
            if episode.causes == (Cause.FROZEN,) and episode.link.rules.frozen:
                self._freezes.setdefault(episode.link, []).append(episode)

    def report_episode(self, episode: Episode) -> Finding | None:
        link, figures, symptom = episode.link, episode.figures, episode.symptom
        rules = link.rules
        peers: Sequence[Peer] = (link.from_peer, link.to_peer)
        severity: Severity | None = "note" if episode.severity == "note" else None
        if symptom is Symptom.LOSS:
            kind, template = rules.loss, _LOSS
            figures = {**figures, "share": figures["lost"] / figures["total"]}
        elif symptom is Symptom.LAG:
            cause = self._stall_causes.of(link, episode) if severity else None
            if cause and cause.causes == (Cause.SLOW_MACHINE,) and Cause.DELAY in episode.causes:
                # A slow program answers pings late, which is no fault of the link.
                return None
            kind, template = rules.lag, _LAG
        elif symptom is Symptom.LONG_ROUND_TRIP:
            kind, template = rules.long_round_trip, _LONG_ROUND_TRIP
        elif symptom is Symptom.SLOWDOWN:
            kind, template = rules.slowdown, _SLOWDOWN_OF_BOTH
            if len(episode.suspects) == 1:
                template, peers = _SLOWDOWN, episode.suspects
        elif episode.causes == (Cause.FROZEN,) and rules.frozen:
            kind, template, peers = rules.frozen, _FROZEN, episode.suspects
            severity = "error" if episode.severity == "error" else severity
        elif symptom is Symptom.BLOCKAGE and Cause.FROZEN not in episode.causes:
            kind, template = rules.blocked, _BLOCKED
        else:
            return None
        if kind is None:
            return None
        numbers = {k: v for k, v in figures.items() if k not in ("transfers", "is_upload")}
        return self._findings.find(
            kind.variant(template, severity),
            episode.start,
            episode.end,
            peers=peers,
            key=symptom,
            session=self._session,
            **numbers,
        )

    def report_link(self, link: Link, now: Mark) -> None:
        """Stalls and silences, whatever their cause, and what the capture missed."""
        rules = link.rules
        reported: list[Span] = [*self._freezes.get(link, ())]
        for silence in self._long_silences(link, now):
            if rules.silence and self._is_unreported(silence, reported):
                self._report_with_cause(rules.silence, _SILENCE, link, silence)
                reported.append(silence)
        # A finding keeps its first figure, so the longest goes first.
        stalls = sorted(link.pace.stalls, key=lambda stall: -stall.length)
        for stall in stalls if not rules.may_idle else ():
            if rules.stall and not stall.is_waiting and self._is_unreported(stall, reported):
                # With no cause found, it may be the capture that stood still.
                cause = self._stall_causes.of(link, stall)
                is_sure = not link.reverse or (cause and cause.severity != "note")
                kind = rules.stall if is_sure else rules.stall._replace(severity="note")
                self._report_with_cause(kind, _STALL, link, stall)
        if rules.missed and (span := link.deliveries.uncaptured_span):
            self._find(rules.missed, _MISSED, link, span, count=link.deliveries.uncaptured)

    def _is_unreported(self, span: Span, reported: Iterable[Span]) -> bool:
        return not any(
            span.overlap(other) > 0 for other in chain(reported, self._unsure.near(span))
        )

    def _report_with_cause(self, kind: FindingType, template: str, link: Link, span: Span) -> None:
        finding = self._find(kind, template, link, span)
        if cause := self._stall_causes.of(link, span):
            cause.findings.append(finding)

    def _long_silences(self, link: Link, now: Mark) -> Iterator[Span]:
        for silence in link.silences(now) if link.reverse and not link.rules.may_idle else ():
            assert link.reverse
            other = (link.reverse.tcp and link.reverse.tcp.heard) or link.reverse.heard
            span = Span(silence.start, min(silence.end, mark(other)))
            is_long = span.length >= NEAR_TIMEOUT * (link.rules.timeout or link.rules.long_silence)
            if is_long and silence.is_other_end_sending and not silence.is_waiting:
                yield span

    def _find(
        self, kind: FindingType, template: str, link: Link, span: Span, **figures: Any
    ) -> Finding:
        return self._findings.find(
            kind.variant(template),
            span.start,
            span.end,
            peers=(link.from_peer, link.to_peer),
            key=template,
            session=self._session,
            **(figures or {"wait": span.length}),
        )
