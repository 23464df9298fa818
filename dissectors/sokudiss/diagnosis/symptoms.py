"""Raising each game's own finding ids for what its links showed."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from sokudiss.diagnosis.episode import Episode, Symptom
from sokudiss.diagnosis.folding import Explanations
from sokudiss.diagnosis.span_index import SpanIndex
from sokudiss.dissection.message import Severity
from sokudiss.sessions.findings import Cause, Finding, Findings, FindingType
from sokudiss.sessions.link import Link
from sokudiss.sessions.moment import Mark, Span, mark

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


class Symptoms:
    def __init__(
        self,
        findings: Findings,
        session: int,
        explanations: Explanations,
        episodes: Iterable[Episode],
        unsure: Iterable[Episode],
    ) -> None:
        """Those in `unsure` may be the capture's own doing."""
        self._findings, self._session, self._explanations = findings, session, explanations
        self._unsure = SpanIndex((each, each) for each in unsure)
        self._freezes: dict[Link, list[Episode]] = {}
        for episode in episodes:
            if episode.causes == (Cause.FROZEN,) and episode.link.rules.frozen:
                self._freezes.setdefault(episode.link, []).append(episode)

    def of_episode(self, episode: Episode) -> Finding | None:
        link, figures, symptom = episode.link, episode.figures, episode.symptom
        rules, peers = link.rules, (link.from_peer, link.to_peer)
        severity: Severity | None = "note" if episode.severity == "note" else None
        if symptom is Symptom.LOSS:
            kind, template = rules.loss, _LOSS
            figures = {**figures, "share": figures["lost"] / figures["total"]}
        elif symptom is Symptom.LAG:
            cause = self._explanations.of(link, episode) if severity else None
            if cause and cause.causes == (Cause.SLOW_MACHINE,) and Cause.DELAY in episode.causes:
                # A slow program answers pings late, which is no fault of the link.
                return None
            kind, template = rules.lag, _LAG
        elif symptom is Symptom.LONG_ROUND_TRIP:
            kind, template = rules.long_round_trip, _LONG_ROUND_TRIP
        elif symptom is Symptom.SLOWDOWN:
            kind = rules.slowdown
            template = _SLOWDOWN if len(episode.suspects) == 1 else _SLOWDOWN_OF_BOTH
        elif episode.causes == (Cause.FROZEN,) and rules.frozen:
            kind, template = rules.frozen, _FROZEN
            severity = "error" if episode.severity == "error" else severity
        elif symptom is Symptom.BLOCKAGE and Cause.FROZEN not in episode.causes:
            kind, template = rules.blocked, _BLOCKED
        else:
            return None
        if kind is None:
            return None
        is_one_peer = template in (_FROZEN, _SLOWDOWN)
        numbers = {k: v for k, v in figures.items() if k not in ("transfers", "is_upload")}
        return self._findings.find(
            kind.variant(template, severity),
            episode.start,
            episode.end,
            peers=episode.suspects if is_one_peer else peers,
            key=symptom,
            session=self._session,
            **numbers,
        )

    def of_link(self, link: Link, now: Mark) -> None:
        """Stalls and silences, whatever their cause, and what the capture missed."""
        rules = link.rules
        told: list[Span] = [*self._freezes.get(link, ())]
        for silence in self._long_silences(link, now):
            if rules.silence and self._is_news(silence, told):
                self._raise(rules.silence, _SILENCE, link, silence)
                told.append(silence)
        # A finding keeps its first figure, so the longest goes first.
        stalls = sorted(link.pace.stalls, key=lambda stall: -stall.length)
        for stall in stalls if not rules.may_idle else ():
            if rules.stall and not stall.is_waiting and self._is_news(stall, told):
                # With no cause found, it may be the capture that stood still.
                cause = self._explanations.of(link, stall)
                is_sure = not link.reverse or (cause and cause.severity != "note")
                kind = rules.stall if is_sure else rules.stall._replace(severity="note")
                self._raise(kind, _STALL, link, stall)
        if rules.missed and (span := link.deliveries.uncaptured_span):
            self._find(rules.missed, _MISSED, link, span, count=link.deliveries.uncaptured)

    def _is_news(self, span: Span, told: Iterable[Span]) -> bool:
        return not any(span.overlap(other) > 0 for other in chain(told, self._unsure.near(span)))

    def _raise(self, kind: FindingType, template: str, link: Link, span: Span) -> None:
        finding = self._find(kind, template, link, span)
        if cause := self._explanations.of(link, span):
            cause.findings.append(finding)

    def _long_silences(self, link: Link, now: Mark) -> Iterator[Span]:
        for silence in link.silences(now) if link.reverse and not link.rules.may_idle else ():
            assert link.reverse
            other = (link.reverse.tcp and link.reverse.tcp.heard) or link.reverse.heard
            span = Span(silence.start, min(silence.end, mark(other)))
            is_long = span.length >= 0.8 * (link.rules.timeout or link.rules.long_silence)
            if is_long and silence.is_addressed and not silence.is_waiting:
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
