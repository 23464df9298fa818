"""Checking one capture against its expectation."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from sokudiss.capture.file import CaptureFile
from sokudiss.diagnosis.incident import Incident
from sokudiss.dissection.message import SEVERITIES, Message, Severity
from sokudiss.errors import SokudissError
from sokudiss.outputs import FileName, Outputs
from sokudiss.pipeline.options import Options
from sokudiss.pipeline.pipeline import Pipeline
from sokudiss.records import record
from sokudiss.regression.compare import differences
from sokudiss.regression.expectation import (
    CAPTURE_SUFFIXES,
    PACKED_SUFFIXES,
    Record,
    read_expectation,
    sibling_file,
    write_expectation,
)
from sokudiss.text import plural

_EXPECTED = ".expected.jsonl"
_SHOWN_DIFFERENCES = 20


class Result:
    def __init__(self, capture: Path) -> None:
        self.capture = capture
        self.expectation = sibling_file(capture, _EXPECTED)
        self.messages = 0
        self.failures: list[str] = []
        self.warnings: list[str] = []
        self.error: str | None = None
        """Why the check could not be made."""


def _is_capture(path: Path) -> bool:
    name = path.stem if path.suffix.lower() in PACKED_SUFFIXES else path.name
    return name.lower().endswith(CAPTURE_SUFFIXES) and path.is_file()


def find_captures(paths: Iterable[Path]) -> list[Path]:
    captures: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise SokudissError(f"there is no file or folder {path}")
        found = sorted(filter(_is_capture, path.rglob("*"))) if path.is_dir() else [path]
        if not found:
            raise SokudissError(f"{path} holds no {', '.join(CAPTURE_SUFFIXES)} or .gz captures")
        for capture in found:
            first = captures.setdefault(sibling_file(capture.absolute(), _EXPECTED), capture)
            if not first.samefile(capture):
                raise SokudissError(f"{first} and {capture} would share an expectation; rename one")
    return list(captures.values())


def files_read(capture: Path, options: Options) -> list[FileName | None]:
    keylog = sibling_file(capture, ".keylog")
    return [capture, options.keylog, keylog, sibling_file(capture, _EXPECTED)]


def check_capture(
    capture: Path, options: Options, update: bool, fail_on: Severity | None
) -> Result:
    result = Result(capture)
    try:
        _check(result, options, update, SEVERITIES[SEVERITIES.index(fail_on) :] if fail_on else ())
    except (SokudissError, OSError) as error:
        result.error = str(error)
    return result


def _stored(result: Result, update: bool) -> tuple[Options, Iterator[Record] | None]:
    try:
        options, records = read_expectation(result.expectation)
        # Dropping the records closes the file, which Windows cannot replace while it is open.
        return options, None if update else records
    except FileNotFoundError:
        return Options(), None
    except SokudissError:
        if not update:
            raise
        return Options(), None


def _check(result: Result, given: Options, update: bool, failing: tuple[Severity, ...]) -> None:
    stored, expected = _stored(result, update)
    keylog = sibling_file(result.capture, ".keylog")
    options = Options(
        given.decode_as or stored.decode_as,
        given.encoding or stored.encoding,
        given.keylog or (keylog if keylog.exists() else None),
    )
    notes: Counter[str] = Counter()
    first_notes: dict[str, str] = {}

    def records(messages: Iterable[Message]) -> Iterator[Record]:
        for message in messages:
            result.messages += 1
            for note in message.notes:
                if note.severity in failing:
                    notes[note.id] += 1
                    text = f"{note.severity} {note.id}: {note.text}"
                    first_notes.setdefault(note.id, f"frame {message.frame} {message.name}: {text}")
            yield record(message)

    with CaptureFile(result.capture) as capture:
        pipeline = Pipeline(capture, options, analyse=False)
        if update:
            with (
                Outputs([result.capture, options.keylog]) as outputs,
                outputs.open(result.expectation) as file,
            ):
                write_expectation(file, options, records(pipeline))
        elif expected is None:
            sum(1 for _ in records(pipeline))
            result.failures.append(
                f"{result.expectation} is missing; make it with `sokudiss check --update`"
            )
        else:
            result.failures += _first_few(differences(expected, records(pipeline)))
    report = pipeline.report()
    if failing:
        # A pass of its own, since the analysis may mend the order of packets.
        with CaptureFile(result.capture) as capture:
            report = Pipeline(capture, options).run()
    result.warnings = [*report.warnings]
    if not result.messages:
        result.warnings += [f"no game was recognised in {result.capture}", *report.tls_problems]
    result.failures += [_verdict(each) for each in report.incidents if each.severity in failing]
    result.failures += [f"{first_notes[id]} (×{count:,})" for id, count in notes.items()]
    result.failures += [
        f"frame {finding.frames[0]}: {finding.severity} {finding.id}: {finding.text}"
        for finding in report.findings
        if finding.severity in failing
    ]


def _verdict(incident: Incident) -> str:
    lead = f"frame {incident.frames[0]}: {incident.severity} verdict {' or '.join(incident.causes)}"
    return f"{lead}: {incident.text} {incident.advice}".rstrip()


def _first_few(found: Iterator[str]) -> list[str]:
    shown = [text for _, text in zip(range(_SHOWN_DIFFERENCES), found, strict=False)]
    more = sum(1 for _ in found)
    return [*shown, f"and {plural(more, 'more difference')}"] if more else shown
