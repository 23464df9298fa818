"""Feeding messages and flow events to each protocol's analysis."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from sokudiss.dissection import message as notes
from sokudiss.dissection.message import Message
from sokudiss.limits import limit
from sokudiss.pipeline import capture_findings
from sokudiss.pipeline.detection import uses_usual_port
from sokudiss.pipeline.faults import Faults
from sokudiss.protocols import registry
from sokudiss.sessions.analysis import Analysis, Observer
from sokudiss.sessions.context import Context
from sokudiss.sessions.session import Session
from sokudiss.transport.path import FlowEvent, FlowEventKind

_MAX_FLOWS = limit(
    4000, "flows", "Sessions", "Game flows analysed", "the rest are only listed; a finding says so"
)
_NOTE_FINDINGS = {
    notes.MALFORMED: capture_findings.MALFORMED,
    notes.TRUNCATED: capture_findings.TRUNCATED,
    notes.FAULT: capture_findings.FAULT,
}


class Analyst:
    def __init__(self, context: Context, faults: Faults) -> None:
        self.context = context
        self._faults = faults
        self._analyses: dict[str, Analysis] = {}
        self._observers: dict[int, Observer] = {}

    def watch(self, messages: Iterable[Message]) -> Iterator[Message]:
        for message in messages:
            try:
                (message.path.observe or self._first_of_flow)(message)
            except Exception as error:
                self._faults.record(message.protocol, error, message.frame)
            if message.notes:
                self._fold_notes(message)
            yield message

    def event(self, event: FlowEvent) -> None:
        path = event.path
        if event.kind in (FlowEventKind.REFUSED, FlowEventKind.UNANSWERED):
            for protocol in registry.every_protocol():
                if protocol.name in self._analyses or uses_usual_port(protocol, path):
                    analysis = self._analysis(protocol.name)
                    self._guarded(protocol.name, partial(analysis.failed_connection, event))
            return
        if event.kind is FlowEventKind.HOLE:
            text = f"some of the {path.protocol} stream {path} is not in the capture"
            self.context.findings.report(capture_findings.HOLE, text, event, key=path.flow)
        if observer := self._observers.get(path.flow):
            self._guarded(path.protocol, lambda: observer.event(event))

    def tick(self, now: int) -> None:
        for action in self.context.due(now):
            self._guarded(getattr(action, "__module__", "a"), action)

    def finish(self, now: int) -> None:
        self.tick(now)
        for name, analysis in self._analyses.items():
            self._guarded(name, analysis.finish)
        for session in list(self.context.sessions.values()):
            for link in session.links:
                self._guarded(session.protocol.name, link.finish)
            self._guarded(session.protocol.name, session.finish)
            self._try_views(session)

    def _try_views(self, session: Session) -> None:
        """One that fails gives way to the plain one, so that the other sessions are still shown."""
        for view in ("headline", "peers", "summary", "facts", *["charts"] * self.context.charts):
            try:
                getattr(session, view)()
            except Exception as error:
                self._faults.record(session.protocol.name, error)
                setattr(session, view, partial(getattr(Session, view), session))

    def _guarded(self, protocol: str, action: Callable[[], None]) -> None:
        try:
            action()
        except Exception as error:
            self._faults.record(protocol, error)

    def _analysis(self, name: str) -> Analysis:
        if name not in self._analyses:
            protocol = registry.named(name)
            self._analyses[name] = (protocol.parts.analysis or Analysis)(protocol, self.context)
        return self._analyses[name]

    def _first_of_flow(self, message: Message) -> None:
        path = message.path
        if len(self._observers) >= _MAX_FLOWS:
            text = f"only the first {_MAX_FLOWS:,} game flows were analysed"
            self.context.findings.report(capture_findings.TOO_MANY_FLOWS, text, message)
            path.observe = path.reverse.observe = lambda _: None
            return
        observer = self._observers[path.flow] = self._analysis(path.protocol).observer(message)
        path.observe = path.reverse.observe = observer.message
        observer.message(message)

    def _fold_notes(self, message: Message) -> None:
        for note in message.notes:
            if kind := _NOTE_FINDINGS.get(note.id):
                text = f"{message.protocol} {message.name} from {message.path.source}: {note.text}"
                self.context.findings.report(kind, text, message, key=message.protocol)
