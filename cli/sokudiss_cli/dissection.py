"""Running the main command on a file, a pipe or an interface."""

import os
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NoReturn

from sokudiss.capture.file import STDIN
from sokudiss.capture.taps import Clock, Tapped
from sokudiss.diagnosis.incident import Incident
from sokudiss.dissection.message import Message
from sokudiss.errors import SokudissError
from sokudiss.pipeline.options import Options
from sokudiss.pipeline.pipeline import Pipeline
from sokudiss.pipeline.report import Report
from sokudiss.sessions.findings import Finding
from sokudiss.text import plural
from sokudiss_cli.notices import explain_missing_games, print_warnings
from sokudiss_cli.reading import open_capture
from sokudiss_cli.signals import GentleEnd
from sokudiss_cli.terminal import ExpendableOutput, Output, complain, noticing_closed_pipe, warn
from sokudiss_cli.views.choice import ViewFlags, choose_printer
from sokudiss_cli.views.printer import Printer

if TYPE_CHECKING:
    from sokudiss.capture.live import LiveCapture
    from sokudiss.filters.catalog import Catalog
    from sokudiss.outputs import Outputs
    from sokudiss_cli.live_options import LiveOptions


class Dissection:
    """One run of the main command. The constructor rejects bad flags before reading starts."""

    def __init__(
        self, flags: ViewFlags, options: Options, display_filter: str | None, save_to: str | None
    ) -> None:
        if save_to == STDIN and (flags.asks_for_messages or sys.stdout.isatty()):
            raise SokudissError("-w - needs standard output to itself; give -w a file name")
        self._flags, self._options, self._save_to = flags, options, save_to
        self._clock = Clock()
        self._end = GentleEnd()
        self._new_output = ExpendableOutput if save_to else Output
        self._output = self._new_output(sys.stderr if save_to == STDIN else sys.stdout)
        self._made_catalog: Catalog | None = None
        self._filter = None
        if display_filter and display_filter.strip():
            from sokudiss.filters.display_filter import DisplayFilter

            self._filter = DisplayFilter(display_filter, self._catalog())
            warn(*self._filter.warnings)
        # As in tshark, -w prints nothing unless a view is asked for.
        implied = (display_filter is not None or flags.time) and not save_to
        self._is_listing = bool(flags.asks_for_messages or implied)
        self._printer = self._choose_printer() if self._is_listing else Printer()

    def read(self, paths: list[str], count: int | None) -> int:
        """Read files or a pipe, and return the exit status."""
        with open_capture(paths, self._is_listing, self._end) as capture:
            source = Tapped(capture, self._clock.tap)
            if self._save_to:
                report = self._save(source, self._save_to, paths, count)
            elif self._is_listing:
                report = self._list(self._pipeline(source, analyse=False, count=count))
            else:
                report = Pipeline(source, self._options, count=count).run()
        if not self._is_listing and not self._save_to:
            from sokudiss_cli.views.overview import print_overview

            print_overview(report, self._output.console)
        else:
            explain_missing_games(report)
            # Only to a person: for a script, no output is an ordinary answer.
            is_watched = self._output.isatty() and report.census.game_packets
            if is_watched and self._filter and not self._filter.has_selected:
                complain("no message passes the filter; `sokudiss stats FILE` lists what there is")
        print_warnings(report)
        return self._status()

    def sniff(self, live: "LiveOptions") -> int:
        """Capture live, and return the exit status."""
        from sokudiss.capture.live import LiveCapture
        from sokudiss.capture.ring import LiveFiles
        from sokudiss.outputs import Outputs
        from sokudiss_cli.views.overview import finding_text, print_overview, verdict_block

        if not self._is_listing:
            self._printer = self._choose_printer()
        is_apart = self._flags.is_for_scripts
        overview_output = self._new_output(sys.stderr) if is_apart else self._output
        announced: deque[Finding | Incident] = deque()
        with ExitStack() as stack:
            # Entered first, so that the files are closed only once the capture has stopped.
            saved = stack.enter_context(ExitStack())
            capture = stack.enter_context(
                LiveCapture(live.interfaces, duration=live.seconds, count=live.count_limit)
            )
            source = Tapped(capture, self._clock.tap)
            pipeline = self._pipeline(
                source, on_finding=announced.append, on_incident=announced.append
            )
            if self._save_to:
                outputs = Outputs([self._options.keylog], complain)
                saved.callback(lambda: None if capture.saved else outputs.put_back())
                open_file = partial(_open_for_saving, outputs, is_live=True)
                files = LiveFiles(self._save_to, open_file, live.file_limits, live.is_ring)
                capture.writer = saved.enter_context(closing(files))
            stack.enter_context(self._end.calling(capture.stop))
            try:
                names = ", ".join(live.interfaces)
                complain(f"capturing on {names}; Ctrl-C ends with the overview")
                for messages in pipeline.batches():
                    self._print(self._selected(messages))
                    while announced:
                        event, origin = announced.popleft(), self._clock.start
                        overview_output.console.print(
                            verdict_block(event, origin)
                            if isinstance(event, Incident)
                            else finding_text(event, origin)
                        )
                self._printer.finish(self._output)
                overview_output.write("\n")
                print_overview(pipeline.report(), overview_output.console)
                overview_output.write(
                    f"{plural(capture.captured, 'packet')} captured, "
                    f"{capture.dropped:,} dropped by the kernel\n"
                )
            except KeyboardInterrupt:
                self._abandon(capture, pipeline.stats.frames)
            print_warnings(pipeline.report())
            with noticing_closed_pipe():
                capture.raise_failure()
        return self._status()

    def _abandon(self, capture: "LiveCapture", shown: int) -> NoReturn:
        """End the process at a second signal, saying what that cost."""
        try:
            left = capture.abandon()
            kept = capture.saved if capture.writer else capture.captured
            complain(
                f"stopped at once: {plural(kept, 'packet')} "
                f"{'saved' if capture.writer else 'captured'}, {max(kept - shown, 0):,} "
                f"of them not shown, {capture.dropped:,} dropped by the kernel, and "
                + ("the rest lost, as -w is stalled" if left is None else f"{left:,} left unread")
            )
        finally:
            # An orderly exit would wait to flush a stalled output. What was saved is flushed.
            os._exit(self._end.status)

    def _status(self) -> int:
        if isinstance(self._output, ExpendableOutput) and self._output.error:
            raise self._output.error
        return self._end.status

    def _print(self, messages: Iterable[Message]) -> None:
        """Print the messages. They are used up even if nobody reads the listing any more."""
        if not (isinstance(self._output, ExpendableOutput) and self._output.is_gone):
            self._printer.print(messages, self._output)
        deque(messages, maxlen=0)

    def _choose_printer(self) -> Printer:
        code_page = self._options.encoding
        return choose_printer(self._flags, self._catalog, self._clock, self._output, code_page)

    def _catalog(self) -> "Catalog":
        """The catalog of fields, made on demand since most runs name none."""
        from sokudiss.filters.catalog import Catalog

        if self._made_catalog is None:
            self._made_catalog = Catalog(
                self._clock, can_annotate=True, has_events=self._flags.events
            )
        return self._made_catalog

    def _pipeline(self, source: Tapped, **settings: Any) -> Pipeline:
        annotate = bool(self._made_catalog and self._made_catalog.needs_annotations)
        events = self._flags.events
        return Pipeline(source, self._options, annotate=annotate, events=events, **settings)

    def _selected(self, messages: Iterable[Message]) -> Iterable[Message]:
        return self._filter.select(messages) if self._filter else messages

    def _list(self, pipeline: Pipeline) -> Report:
        for messages in pipeline.batches():
            self._printer.print(self._selected(messages), self._output)
        self._printer.finish(self._output)
        return pipeline.report()

    def _save(self, source: Tapped, path: str, captures: list[str], count: int | None) -> Report:
        from sokudiss.capture.spool import FrameSpool
        from sokudiss.export.saving import FrameChooser, Saving
        from sokudiss.outputs import Outputs, refuse_to_empty

        is_file = path != STDIN and (os.path.isfile(path) or not os.path.exists(path))
        is_recording = source.is_live and is_file
        chooser = FrameChooser()
        with (
            Outputs([*captures, self._options.keylog], complain) as outputs,
            _open_for_saving(outputs, path) as file,
            # A pipe cannot be read again, so it must not depend on the temporary folder's room.
            closing(FrameSpool(Path(path).resolve().parent if is_recording else None)) as spool,
        ):
            # The analysis learns the names that were given before the span.
            tapped, analyse = Tapped(source, spool.tap), self._options.start is not None
            pipeline = self._pipeline(tapped, analyse=analyse, network=chooser, count=count)
            try:
                for messages in pipeline.batches():
                    chosen = chooser.choose(self._selected(chooser.watch(messages)))
                    if self._is_listing:
                        self._print(chosen)
                    deque(chosen, maxlen=0)
            except KeyboardInterrupt:
                if not is_recording:
                    raise
                complain("stopped at once; what waits in the pipe is not saved")
            saving = Saving(source, spool, chooser, self._options, self._filter is not None)
            saving.choose(pipeline.cut)
            if is_file and not spool.count:
                has_game = pipeline.stats.game_packets
                why = "no message passes the filter" if has_game else "no game was recognised"
                refuse_to_empty(path, why)
            saving.write(file)
            if is_recording:
                outputs.set_aside(path)
        if self._is_listing:
            self._printer.finish(self._output)
        elif path != STDIN:
            complain(f"wrote {plural(spool.count, 'frame')} to {path}")
        return pipeline.report()


@contextmanager
def _open_for_saving(outputs: "Outputs", path: str, is_live: bool = False) -> Iterator[IO[bytes]]:
    if path == STDIN:
        with noticing_closed_pipe():
            yield sys.stdout.buffer
    else:
        with outputs.open(path, is_capture=True, is_live=is_live) as file:
            yield file
