"""Checking one capture against its expectation."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

from sokudiss.capture.file import CaptureFile
from sokudiss.diagnosis.incident import Incident
from sokudiss.dissection.message import SEVERITIES, Message, Severity
from sokudiss.errors import SokudissError
from sokudiss.outputs import Outputs
from sokudiss.pipeline.options import Options
from sokudiss.pipeline.pipeline import Pipeline
from sokudiss.pipeline.report import Report
from sokudiss.records import record
from sokudiss.regression.assertions import Assertions
from sokudiss.regression.conversation import Conversation
from sokudiss.regression.differences import differences
from sokudiss.regression.divergence import divergences
from sokudiss.regression.expectation import (
    Expectation,
    Record,
    read_expectation,
    read_records,
    write_expectation,
)
from sokudiss.regression.files import expectation_file, with_sibling_keylog
from sokudiss.regression.loose import read_conversation, write_conversation
from sokudiss.regression.run import Listener, analyse, read_run
from sokudiss.text import plural

_SHOWN_DIFFERENCES = 20
_FREQUENT = 200


class Request(NamedTuple):
    """The flags of `sokudiss check`."""

    update: bool = False
    loose: bool = False
    no_expectation: bool = False
    fail_on: Severity | None = None
    required: Sequence[str] = ()
    forbidden: Sequence[str] = ()


class Result:
    def __init__(self, capture: Path) -> None:
        self.capture = capture
        self.expectation = expectation_file(capture)
        self.messages = 0
        self.failures: list[str] = []
        self.warnings: list[str] = []
        self.error: str | None = None
        """Why the check could not be made."""


def check_capture(capture: Path, options: Options, request: Request) -> Result:
    """Raises for a bad filter. Anything wrong with the files goes into the result."""
    result = Result(capture)
    assertions = Assertions(request.required, request.forbidden)
    result.warnings += assertions.warnings
    try:
        _Check(result, options, request, assertions).run()
    except (SokudissError, OSError) as error:
        result.error = str(error)
    return result


def _stored(path: Path, request: Request) -> Expectation | None:
    if request.no_expectation:
        return None
    try:
        stored = read_expectation(path)
    except FileNotFoundError:
        return None
    except SokudissError:
        if not request.update:
            raise
        return None
    if request.update:
        # Dropping the lines closes the file, which Windows cannot replace while it is open.
        return stored._replace(lines=iter(()))
    if request.loose and not stored.is_loose:
        raise SokudissError(f"{path} is not loose; make it again with --update --loose")
    return stored


class _Check:
    def __init__(
        self, result: Result, given: Options, request: Request, assertions: Assertions
    ) -> None:
        self._result, self._request, self._assertions = result, request, assertions
        self._stored = _stored(result.expectation, request)
        stored = self._stored.options if self._stored else Options()
        self._options = with_sibling_keylog(given, result.capture)._replace(
            decode_as=given.decode_as or stored.decode_as,
            encoding=given.encoding or stored.encoding,
        )
        self._failing = SEVERITIES[SEVERITIES.index(request.fail_on) :] if request.fail_on else ()
        self._notes: Counter[str] = Counter()
        self._first_notes: dict[str, str] = {}

    def run(self) -> None:
        result, request, stored = self._result, self._request, self._stored
        if not stored and not request.update and not request.no_expectation:
            advice = f"make it with `sokudiss check --update{' --loose' * request.loose}`"
            if request.required or request.forbidden:
                advice += ", or give --no-expectation"
            result.failures.append(f"{result.expectation} is missing; {advice}")
        if request.no_expectation:
            report = self._analyse(self._count)
        elif request.loose or (stored and stored.is_loose):
            report = self._check_conversation()
        else:
            report = self._check_messages()
            if self._failing or request.required or request.forbidden:
                # A pass of its own, since the analysis may mend the order of packets.
                report = self._analyse()
        result.warnings += report.warnings
        if not result.messages:
            result.warnings += [f"no game was recognised in {result.capture}", *report.tls_problems]
        result.failures += [*self._assertions.failures(), *self._too_severe(report)]

    def _analyse(self, *listeners: Listener) -> Report:
        with CaptureFile(self._result.capture) as capture:
            source = self._assertions.tapped(capture)
            annotate = self._assertions.needs_annotations
            return analyse(source, self._options, [self._assertions.add, *listeners], annotate)

    def _check_messages(self) -> Report:
        with CaptureFile(self._result.capture) as capture:
            pipeline = Pipeline(capture, self._options, analyse=False)
            if self._request.update:
                with self._rewriting() as file:
                    write_expectation(file, self._options, self._records(pipeline))
            elif self._stored:
                expected = read_records(self._result.expectation, self._stored.lines)
                self._result.failures += _first_few(differences(expected, self._records(pipeline)))
            else:
                for message in pipeline:
                    self._count(message)
        return pipeline.report()

    def _check_conversation(self) -> Report:
        result, stored = self._result, self._stored
        ignored = stored.ignored if stored else []
        expected = read_conversation(result.expectation, stored.lines if stored else ())
        with CaptureFile(result.capture) as capture:
            source = self._assertions.tapped(capture)
            listeners = [self._count, self._assertions.add]
            annotate = self._assertions.needs_annotations
            run = read_run(result.capture, source, self._options, listeners, annotate)
        result.warnings += run.warnings
        if self._request.update:
            with self._rewriting() as file:
                write_conversation(file, self._options, ignored, run.conversation)
            result.warnings += _frequent_kinds(run.conversation, ignored)
        elif stored:
            result.failures += _first_few(
                f"{each.direction}: {line}"
                for each in divergences(expected, run.conversation, ignored, is_first_partial=True)
                for line in each.lines(("the expectation", "the capture"), ("line", "frame"))
            )
        return run.report

    @contextmanager
    def _rewriting(self) -> Iterator[IO[bytes]]:
        with (
            Outputs([self._result.capture, self._options.keylog]) as outputs,
            outputs.open(self._result.expectation) as file,
        ):
            yield file

    def _records(self, messages: Iterable[Message]) -> Iterator[Record]:
        for message in messages:
            self._count(message)
            yield record(message)

    def _count(self, message: Message) -> None:
        self._result.messages += 1
        for note in message.notes:
            if note.severity in self._failing:
                self._notes[note.id] += 1
                lead = f"frame {message.frame} {message.name}: {note.severity} {note.id}"
                self._first_notes.setdefault(note.id, f"{lead}: {note.text}")

    def _too_severe(self, report: Report) -> Iterator[str]:
        yield from (_verdict(each) for each in report.incidents if each.severity in self._failing)
        yield from (f"{self._first_notes[id]} (×{count:,})" for id, count in self._notes.items())
        for finding in report.findings:
            if finding.severity in self._failing:
                yield f"frame {finding.frames[0]}: {finding.severity} {finding.id}: {finding.text}"


def _frequent_kinds(conversation: Conversation, ignored: Sequence[str]) -> list[str]:
    counts = Counter(message.name for sent in conversation.values() for message in sent.notable)
    return [
        f"each of {count:,} {name} messages must recur in order; if they are routine, "
        'declare that on their layout or list the name under "ignore"'
        for name, count in counts.items()
        if count > _FREQUENT and name not in ignored
    ]


def _verdict(incident: Incident) -> str:
    lead = f"frame {incident.frames[0]}: {incident.severity} verdict {' or '.join(incident.causes)}"
    return f"{lead}: {incident.text} {incident.advice}".rstrip()


def _first_few(found: Iterator[str]) -> list[str]:
    shown = list(islice(found, _SHOWN_DIFFERENCES))
    more = sum(1 for _ in found)
    return [*shown, f"and {plural(more, 'more difference')}"] if more else shown
