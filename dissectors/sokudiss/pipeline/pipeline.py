"""One streaming pass, the same for files, pipes and live capture."""

import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

from sokudiss.capture.cut import Cut
from sokudiss.capture.frame import RawFrame, Source
from sokudiss.diagnosis.incident import Incident
from sokudiss.dissection.message import Message
from sokudiss.health.clock import ClockMonitor
from sokudiss.health.duplicates.filter import DuplicateFilter
from sokudiss.limits import SECOND
from sokudiss.pipeline.analysis import excerpts
from sokudiss.pipeline.capture_stats import CaptureStats
from sokudiss.pipeline.faults import Faults
from sokudiss.pipeline.options import Options, check_encoding
from sokudiss.pipeline.report import Report
from sokudiss.pipeline.routing.detection import Detector
from sokudiss.pipeline.routing.failed_connections import FailedConnections
from sokudiss.pipeline.routing.lone_packets import LonePackets
from sokudiss.pipeline.routing.router import MAX_FLOWS, Router
from sokudiss.pipeline.routing.services import Services
from sokudiss.protocols import registry
from sokudiss.sessions.exports import Exports
from sokudiss.sessions.findings import Finding
from sokudiss.sessions.moment import ALL_TIME, Mark
from sokudiss.sessions.session import Session
from sokudiss.tolerances import QUIET_SPELL
from sokudiss.transport.packets.network import NetworkDecoder
from sokudiss.transport.path import Path, Payload
from sokudiss.transport.probes.route import Route, with_pings_folded
from sokudiss.transport.tls.keylog import KeyLog

if TYPE_CHECKING:
    from sokudiss.dissection.dissector import Dissector
    from sokudiss.pipeline.analysis.verdicts import AddEvidence

# A capture whose times are further than this from the present is a replay, even if it is piped in.
_CLOCK_SKEW = 600 * SECOND
_ELSEWHERE = "seen only at another vantage point"
_DEFAULTS = Options()


def _reader_of_added(code_page: str | None) -> Callable[[Message], Message] | None:
    if not registry.EXTENDED:
        return None
    from sokudiss.dissection.additions import read_added

    return partial(read_added, registry.EXTENDED, code_page)


class Hooks:
    """What a caller can follow of a run, besides its messages."""

    def claimed(self, path: Path) -> None:
        """A game has claimed the flow."""

    def ticked(self, now: int) -> None:
        """The analysis has reached that time. It moves in steps of a quarter of a second."""

    def analysed(self, frames: list[RawFrame]) -> None:
        """A batch is done. It has no duplicates, and is empty while a live link is quiet."""


class Pipeline:
    def __init__(
        self,
        source: Source,
        options: Options = _DEFAULTS,
        *,
        analyse: bool = True,
        charts: bool = False,
        exports: Exports | None = None,
        on_finding: Callable[[Finding], None] | None = None,
        on_incident: Callable[[Incident], None] | None = None,
        network: NetworkDecoder | None = None,
        annotate: bool = False,
        events: bool = False,
        add_evidence: "AddEvidence | None" = None,
        hooks: Hooks | None = None,
        count: int | None = None,
    ) -> None:
        """Read `source`. Without `analyse` there are no sessions or findings, which is faster.

        `annotate` works out `game.sender` and its kin. `events` adds SYNs, resends and the like.
        `count` is the most frames to read, not counting a span's lead-in.
        """
        check_encoding(options.encoding)
        self.stats = CaptureStats()
        self.network = network or NetworkDecoder()
        self.clock = ClockMonitor()
        self._duplicates = DuplicateFilter(source.is_live)
        self._source, self._hooks = source, hooks or Hooks()
        self.cut = Cut(source, options.start, options.end, count)
        source.excerpt.needs_whole_lead_in = bool(options.keylog)
        self._secrets_taken = 0
        self._yields_messages = True
        """Whether anyone reads the messages, and not only the report."""
        self.faults = Faults()
        self._secrets = KeyLog(options.keylog, may_grow=source.is_live)
        self._is_in_lead_in = False
        self._is_drafting = bool(on_incident or (source.is_live and on_finding))
        failures = FailedConnections()
        self._read_added = _reader_of_added(options.encoding)
        self._analyser = runner = None
        if analyse or annotate:
            from sokudiss.pipeline.analysis.analyser import Analyser

            self._analyser = Analyser(
                source,
                self.network,
                self.clock,
                self.faults,
                failures,
                self._read_added,
                charts=charts,
                exports=exports,
                on_finding=on_finding,
                on_incident=on_incident,
                add_evidence=add_evidence,
            )
            runner = self._analyser.runner
        # Mended times move timeouts, and so could change the order of a listing.
        self._mends_clock = analyse
        emit_event = runner.event if runner else lambda _: None
        self._detector = Detector(options, self.faults, self._hooks.claimed)
        on_syn = runner.unanswered_syn if runner else lambda *_: None
        self._lone = LonePackets(self.network.flows, self._detector, self.stats, self.clock, on_syn)
        if not (network or events):
            # A caller's own decoder, and --events, must see every packet.
            self.network.lone_packets = self._lone
        log = self._annotator = self._lookahead = None
        if events:
            from sokudiss.pipeline.listing.events import EventLog

            log = EventLog(self._detector)
        if events or annotate:
            from sokudiss.pipeline.listing.annotations import Annotator
            from sokudiss.pipeline.listing.lookahead import Lookahead

            self._annotator = Annotator(runner.context) if runner and annotate else None
            self._lookahead = Lookahead(self._annotator, log, source.is_live)
        services = Services(
            self._detector,
            self.faults,
            self._secrets,
            emit_event,
            failures,
            log,
            self._analyser.steady if self._analyser else None,
        )
        on_end = runner.flow_ended if runner else lambda _: None
        self._router = Router(self.network.flows, services, self.stats, self._tick, on_end)

    def batches(self) -> Iterator[Iterator[Message]]:
        """The messages of each batch of frames. Finish each batch before asking for the next."""
        heard_at = time.monotonic_ns()
        span = self.cut.tap(self._source.batches(), self._read_lead_in)
        for recorded, frames in self._duplicates.sift(span):
            self._take_secrets()
            if recorded:
                self._end_lead_in()
                heard_at = time.monotonic_ns()
                self.stats.count_frames(recorded, frames)
                yield self._analysed(self._dissect(frames) if frames else iter(()))
            elif not self._is_in_lead_in:
                yield self._analysed(self._quiet(time.monotonic_ns() - heard_at))
            self._hooks.analysed(frames)
        yield self._analysed(self._router.close(self._now), is_last=True)
        self._lone.expire(self._now, is_last=True)
        self.stats.fragments = self.network.fragments.absorbed
        if self._analyser:
            end = Mark(self.stats.last_frame, self._now)
            self._analyser.conclude(end, self.stats, self._duplicates)

    def __iter__(self) -> Iterator[Message]:
        return chain.from_iterable(self.batches())

    def run(self, on_message: Callable[[Message], None] | None = None) -> Report:
        self._yields_messages = bool(on_message)
        self.clock.may_reorder = True
        deque(map(on_message, self) if on_message else self, maxlen=0)
        return self.report()

    @property
    def sessions(self) -> list[Session]:
        """The sessions found so far, in order of appearance."""
        return self._analyser.sessions if self._analyser else []

    @property
    def current_incidents(self) -> list[Incident]:
        """The recent incidents as the latest diagnosis has them, if `on_incident` was given."""
        return self._analyser.verdicts.current if self._analyser else []

    @property
    def routes(self) -> list[Route]:
        """The routes that this machine probes, the longest first, with the last minute's probes.

        Each of a route's `hops` has a `number`, an `address`, its `latest` and `median` round
        trips in nanoseconds, and its `loss`. Any but the first may be None.
        """
        routes = self.network.probes.routes(self._now - QUIET_SPELL, self._now)
        return with_pings_folded(each for each in routes if each.is_probed)

    def dissector_of(self, message: Message) -> "Dissector":
        """The dissector that made the message. Ask before taking the next one."""
        dissector = self._router.dissector_of(message.path)
        assert dissector
        return dissector

    def report(self) -> Report:
        """The results. Ask once the messages have run out."""
        analyser = self._analyser
        return Report(
            self.sessions,
            analyser.findings if analyser else [],
            self.stats,
            self.network.skipped + Counter({_ELSEWHERE: self._duplicates.only_elsewhere}),
            self._duplicates.recorded_twice,
            self.network.fragments.incomplete,
            self._secrets.problems,
            [
                *self._source.warnings,
                *[excerpts.SELECTION] * (self._source.excerpt.is_selection and self._mends_clock),
                *self._eviction_warnings(),
                *(analyser.verdicts.warnings if analyser else ()),
                *self._detector.plugin_problems,
                *self.faults.warnings(),
            ],
            analyser.incidents if analyser else [],
            analyser.overviews if analyser else {},
            not self.clock.is_coarse,
            analyser.verdicts.blind_spots if analyser and self.sessions else {},
            with_pings_folded(self.network.probes.routes(ALL_TIME.start, self._now)),
        )

    @property
    def _now(self) -> int:
        return self.network.clock + self.clock.offset

    def _take_secrets(self) -> None:
        for key_log in self._source.secrets[self._secrets_taken :]:
            self._secrets.add(key_log)
            self._secrets_taken += 1

    def _read_lead_in(self, frames: list[RawFrame]) -> None:
        """Decode frames from before the span, for the state of streams and the names of peers."""
        if self._analyser and not self._is_in_lead_in:
            self._analyser.begin_lead_in()
        self._is_in_lead_in = True
        self._take_secrets()
        self.stats.last_frame = frames[-1][0]
        self._discard(self._dissect(frames, mend=False))

    def _end_lead_in(self) -> None:
        """Analyse the rest as a capture of its own."""
        if not self._is_in_lead_in:
            return
        self._discard(self._router.start_over(self._now))
        self._is_in_lead_in = False
        if self._analyser:
            self._analyser.end_lead_in()
        self._lone.clear()
        self.stats.forget_flows()
        self.network.skipped.clear()
        self.network.probes.clear()
        self.network.transfers.clear()
        self.stats.origin = self.cut.origin

    def _discard(self, messages: Iterator[Message]) -> None:
        if self._analyser:
            self._analyser.runner.consume(messages)
        deque(messages, maxlen=0)

    def _eviction_warnings(self) -> list[str]:
        count = self.stats.evicted_flows
        text = f"over {MAX_FLOWS:,} flows were open at once, so the idlest {count:,} were forgotten"
        return [text] if count else []

    def _analysed(self, messages: Iterator[Message], is_last: bool = False) -> Iterator[Message]:
        """Pass a batch's messages through the analysis and whatever else was asked for."""
        if self.cut.origin is not None:
            # The rest of a stream that ended in the lead-in comes out when its flow is closed.
            messages = (m for m in messages if m.path.packets or m.path.reverse.packets)
        runner = self._analyser.runner if self._analyser else None
        if runner and not (self._yields_messages or self._read_added):
            runner.consume(messages)
            return iter(())
        if self._annotator:
            messages = self._annotator.prepare(messages)
        if runner:
            messages = runner.watch(messages, self.clock)
        if self._read_added:
            messages = map(self._read_added, messages)
            messages = runner.unknown.count_added(messages) if runner else messages
        if not self._lookahead:
            return self._in_span(messages)
        rest = self._lookahead.catch_up(None if is_last else self.stats.last_time or 0)
        return self._in_span(chain(self._lookahead.follow(messages), rest))

    def _in_span(self, messages: Iterator[Message]) -> Iterator[Message]:
        first = self.cut.frames.start
        return (each for each in messages if each.frame >= first) if first else messages

    def _dissect(self, frames: list[RawFrame], mend: bool = True) -> Iterator[Message]:
        payloads: Iterable[Payload] = self.network.payloads(frames)
        if self._mends_clock and mend:
            payloads = self.clock.mend(frames, payloads)
        return chain(self._router.route(payloads), self._end_batch())

    def _end_batch(self) -> Iterator[Message]:
        self.network.probes.follow_clock(self.clock.offset)
        # Probes, and packets that are set aside, never reach the router to move its clock.
        if self._lone.has_overdue(self._now) or (self._is_drafting and self.network.probes):
            yield from self._router.tick(self._now, self.stats.last_frame)
        yield from self._router.end_batch(self._now)

    def _quiet(self, silence: int) -> Iterator[Message]:
        """Advance the clock while a live link is idle, but not for an old capture in a pipe."""
        now = (self.stats.last_time or 0) + silence
        if abs(now - time.time_ns()) < _CLOCK_SKEW:
            self.network.clock = now
            yield from self._router.tick(self._now, self.stats.last_frame)
        else:
            yield from self._router.drain_queue(None)

    def _tick(self, now: int, frame: int) -> None:
        self._lone.expire(now)
        if self._analyser:
            self._analyser.tick(now, frame, self._is_drafting)
        self._hooks.ticked(now)
