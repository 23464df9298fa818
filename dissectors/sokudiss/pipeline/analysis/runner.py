"""Feeding messages and flow events to each protocol's analysis."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from functools import cached_property, lru_cache, partial

from sokudiss.dissection import message as notes
from sokudiss.dissection.message import Message
from sokudiss.health.clock import ClockMonitor
from sokudiss.limits import SECOND
from sokudiss.pipeline.analysis import capture_findings
from sokudiss.pipeline.analysis.corruption import excuse_corruption, follows_corruption
from sokudiss.pipeline.analysis.retention import History, Retention
from sokudiss.pipeline.analysis.unknown_messages import UnknownMessages, has_unknown_type
from sokudiss.pipeline.faults import Faults
from sokudiss.pipeline.routing.detection import uses_usual_port
from sokudiss.pipeline.routing.failed_connections import FailedConnections
from sokudiss.protocols import registry
from sokudiss.sessions.analysis import Analysis, Observer
from sokudiss.sessions.context import Context
from sokudiss.sessions.hang_ups import report_hang_ups
from sokudiss.sessions.moment import ALL_TIME, Mark
from sokudiss.sessions.session import pair_new_links, sessions_in
from sokudiss.sessions.sides import SideFinder
from sokudiss.sessions.speed import report_speed
from sokudiss.tolerances import FEWEST, QUIET_SPELL
from sokudiss.transport.flows import path_of
from sokudiss.transport.packets.checksums import has_sound_checksum
from sokudiss.transport.packets.network import NetworkDecoder
from sokudiss.transport.path import FlowEvent, FlowEventKind, Path, SnapLengthHole
from sokudiss.transport.tcp.opening import FAILED_TO_OPEN

_NOTE_FINDINGS = {
    notes.MALFORMED: capture_findings.MALFORMED,
    notes.TRUNCATED: capture_findings.TRUNCATED,
    notes.FAULT: capture_findings.FAULT,
}


class AnalysisRunner:
    def __init__(
        self,
        context: Context,
        faults: Faults,
        failures: FailedConnections,
        network: NetworkDecoder,
        read_added: Callable[[Message], Message] | None = None,
    ) -> None:
        self._read_added, self._faults, self._failures = read_added, faults, failures
        self._network = network
        self.start_over(context)

    def start_over(self, context: Context) -> None:
        """Forget all that has been analysed, and put what follows into `context`."""
        self.unknown = UnknownMessages()
        self.context = context
        self.cut_datagrams = 0
        self._analyses: dict[str, Analysis] = {}
        self._games_seen: set[str] = set()
        self._observers: dict[int, Observer] = {}
        self._handlers: dict[Path, Callable[[Message], None]] = {}
        self._retention = Retention(context.findings, self._analyse, self._forget)
        self._joins_revised = 0
        self._has_plugin_game = False
        self._failures.clear()
        self._truncated_games: set[str] = set()

    def watch(self, messages: Iterable[Message], clock: ClockMonitor) -> Iterator[Message]:
        """Analyse each message with its corrected time, and pass it on with its recorded time."""
        for message in messages:
            self.consume((message,))
            yield _as_recorded(message) if clock.has_mended else message

    def consume(self, messages: Iterable[Message]) -> None:
        """Analyse the messages without passing them on."""
        handlers = self._handlers
        for message in messages:
            try:
                handler = handlers[message.path]
            except KeyError:
                handler = self._retention.message
            try:
                handler(message)
            except Exception as error:
                self._faults.record(message.protocol, error, message.frame)
            if message.notes:
                self._fold_notes(message)

    def event(self, event: FlowEvent) -> None:
        path = event.path
        if event.kind in FAILED_TO_OPEN:
            self._failures.unreachable(event)
            self._offer_failure(event)
            return
        if event.kind is FlowEventKind.HOLE:
            self._report_hole(event)
        if observer := self._observers.get(path.flow):
            self._guarded(path.protocol, lambda: observer.event(event))
        else:
            self._retention.event(event)

    def unanswered_syn(self, key: bytes, flow: int, frame: int, time: int) -> None:
        """Take a lone SYN that timed out. Its `Path` is made only if a game is to be told."""
        self._failures.unanswered_syn(key, Mark(frame, time))
        if self._games_seen or key[-2:] in self._usual_ports or key[-4:-2] in self._usual_ports:
            path = path_of("tcp", key, flow)
            self._offer_failure(FlowEvent(FlowEventKind.UNANSWERED, path, frame, time))

    def flow_ended(self, path: Path) -> None:
        """Let go of a game's flow that the router has removed."""
        if path.flow in self._observers:
            self._drop_observer(path)
        else:
            self.unknown.forget(path.flow)
        self._retention.end(path)

    def tick(self, now: int) -> None:
        if self._has_plugin_game:
            # Only plugins give a link's ends as text.
            pair_new_links(self.context)
        for game, action in self.context.timers.due(now):
            self._guarded(game, action)
        if now - self._joins_revised >= SECOND:
            self._joins_revised = now
            self._revise_joins(since=now - 2 * QUIET_SPELL)

    def finish(self, now: int, is_timed: bool) -> None:
        self.tick(now)
        for path in list(self._handlers):
            self._drop_observer(path)
        for name, analysis in self._analyses.items():
            self._guarded(name, analysis.finish)
        for session in sessions_in(self.context):
            for link in session.all_links:
                self._guarded(session.protocol.name, link.finish)
            self._guarded(session.protocol.name, session.finish)
        findings, joins, own = self.context.findings, self.context.joins, defaultdict(list)
        for finding in findings:
            own[finding.session].append(finding)
        for session in sessions_in(self.context):
            excuse_corruption(session, own[session.number])
            report_hang_ups(session, own[session.number])
            if is_timed:
                report_speed(session)
        self._revise_joins()
        if not self.context.sessions and not any(finding.kind.causes for finding in findings):
            from sokudiss.pipeline.analysis.absent_addresses import report_absent_addresses

            self._failures.report(findings, joins)
            self._revise_joins()
            report_absent_addresses(findings, self._network.arp, self._network.flows)
        joins.report_strangers(findings)

    def _revise_joins(self, since: int = ALL_TIME.start) -> None:
        self.context.joins.revise(self.context.findings, self._network.flows, since)

    @cached_property
    def _usual_ports(self) -> set[bytes]:
        """Every game's usual TCP ports, as headers hold them."""
        return {port.to_bytes(2) for game in registry.every_protocol() for port in game.tcp_ports}

    def _offer_failure(self, event: FlowEvent) -> None:
        self.context.joins.failed_connection(event)
        for protocol in registry.every_protocol():
            if protocol.name in self._games_seen or uses_usual_port(protocol, event.path):
                analysis = self._analysis(protocol.name)
                self._guarded(protocol.name, partial(analysis.failed_connection, event))

    def _report_hole(self, hole: FlowEvent) -> None:
        path, report = hole.path, self.context.findings.report
        if not isinstance(hole, SnapLengthHole):
            report(capture_findings.HOLE, _hole_text(path), hole, key=path.flow)
        elif path.protocol not in self._truncated_games:
            # The cut fell between two messages, so none of them has told of it.
            text = f"the snap length cut packets of the {path.protocol} stream {path}"
            report(capture_findings.TRUNCATED, text, hole, key=path.protocol)

    def _guarded(self, protocol: str, action: Callable[[], None]) -> None:
        try:
            action()
        except Exception as error:
            self._faults.record(protocol, error)

    def _analysis(self, name: str) -> Analysis:
        if name not in self._analyses:
            protocol, context = registry.named(name), self.context.for_game(name)
            self._analyses[name] = (protocol.parts.analysis or Analysis)(protocol, context)
        return self._analyses[name]

    def _analyse(self, history: History) -> None:
        for item in history:
            path = item.path
            try:
                if isinstance(item, FlowEvent):
                    self._observers[path.flow].event(item)
                    continue
                if path not in self._handlers:
                    self.context.joins.game_flow(path)
                    self._observe(path, self._analysis(path.protocol).observer(item))
                self._handlers[path](item)
            except Exception as error:
                self._faults.record(path.protocol, error, item.frame)

    def _observe(self, path: Path, observer: Observer) -> None:
        self._games_seen.add(path.protocol)
        self._has_plugin_game |= not registry.is_built_in(path.protocol)
        self._observers[path.flow] = observer
        self._handlers[path] = self._handlers[path.reverse] = partial(self._opening, observer)
        if isinstance(observer, SideFinder):
            observer.on_found = partial(self._observe, path)

    def _opening(self, observer: Observer, message: Message) -> None:
        """Pass on one of a direction's first messages, which show whether it has checksums."""
        path = message.path
        path.has_checksums |= bool(has_sound_checksum(message.payload))
        if path.has_checksums or path.packets > 2 * FEWEST:
            self._handlers[path] = observer.message
        observer.message(message)

    def _drop_observer(self, path: Path) -> None:
        if isinstance(finder := self._observers.get(path.flow), SideFinder):
            self._guarded(path.protocol, finder.give_up)
        if self._observers.pop(path.flow, None) is not None:
            del self._handlers[path], self._handlers[path.reverse]

    def _forget(self, path: Path) -> None:
        self._drop_observer(path)
        self._guarded(path.protocol, lambda: self._analysis(path.protocol).forget(path))
        self.context.joins.forget(path)
        self.unknown.forget(path.flow)

    def _fold_notes(self, original: Message) -> None:
        message = self._read_added(original) if self._read_added else original
        if message is original and has_unknown_type(message):
            self.unknown.count(message)
        self.cut_datagrams += message.payload.missing > 0 and message.path.transport == "udp"
        for note in message.notes:
            if note.id == notes.TRUNCATED:
                self._truncated_games.add(message.protocol)
            is_garbled = note.id == notes.MALFORMED and follows_corruption(message)
            if not is_garbled and (kind := _NOTE_FINDINGS.get(note.id)):
                text = f"{message.protocol} {message.name} from {message.path.source}: {note.text}"
                self.context.findings.report(kind, text, message, key=message.protocol)


@lru_cache(maxsize=2)  # Holes come in runs, and only the first one's text is kept.
def _hole_text(path: Path) -> str:
    return f"some of the {path.protocol} stream {path} is not in the capture"


def _as_recorded(message: Message) -> Message:
    message = copy(message)
    message.time = message.payload.raw[1] or message.time
    return message
