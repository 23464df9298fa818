"""One game, as far as the capture shows it."""

from collections.abc import Hashable, Mapping
from typing import Any

from sokudiss.dissection.message import Message, Severity
from sokudiss.dissection.protocol import Protocol
from sokudiss.sessions.charts import Chart
from sokudiss.sessions.context import Context
from sokudiss.sessions.findings import Finding, FindingType
from sokudiss.sessions.link import Link
from sokudiss.sessions.moment import Moment
from sokudiss.sessions.outline import Node, Timeline
from sokudiss.text import epoch
from sokudiss.transport.path import FlowEvent, Path


class Session:
    """As it stands, it counts messages by name. A protocol overrides what it knows more about."""

    def __init__(self, protocol: Protocol, context: Context, path: Path, first: Moment) -> None:
        self.protocol = protocol
        self.context = context
        self.number = next(context.session_numbers)
        self.start = first.time
        self.paths = {path.flow: path}
        self.timeline = Timeline()
        self.links: list[Link] = []
        context.sessions[self.number] = self

    # What the pipeline calls.

    def message(self, message: Message) -> None:
        self.timeline.add(message, message.name, key=message.name)

    def event(self, event: FlowEvent) -> None:
        pass

    def finish(self) -> None:
        """The capture has ended. `links` are already up to date."""

    # What the views call, after `finish`.

    def headline(self) -> list[str]:
        """Short facts that follow the game's title, the host's address first."""
        return [str(next(iter(self.paths.values())).destination)]

    def peers(self) -> list[Node]:
        path = next(iter(self.paths.values()))
        return [Node(str(path.destination), children=[Node(str(path.source))])]

    def summary(self) -> list[Node]:
        """Totals, shown after the timeline."""
        return []

    def facts(self) -> dict[str, Any]:
        """For `report --json`."""
        return {}

    def charts(self) -> list[Chart]:
        """The game's own pictures. Those of link quality are drawn from `links`."""
        return []

    @property
    def end(self) -> int:
        return max(
            self.start, *(max(p.last_time, p.reverse.last_time) for p in self.paths.values())
        )

    # For subclasses.

    def include(self, path: Path) -> None:
        self.paths.setdefault(path.flow, path)

    def absorb(self, other: "Session") -> None:
        """Take over a session that turned out to be part of this one."""
        self.start = min(self.start, other.start)
        self.paths |= other.paths
        self.timeline.absorb(other.timeline)
        self.links += other.links
        self.context.findings.move(other.number, self.number)
        del self.context.sessions[other.number]

    def report(
        self,
        kind: FindingType,
        text: str,
        *evidence: Moment,
        key: Hashable = None,
        severity: Severity | None = None,
        replace: bool = False,
    ) -> Finding:
        """Repeats with the same key fold into one finding."""
        return self.context.findings.report(
            kind, text, *evidence, key=key, session=self.number, severity=severity, replace=replace
        )

    def withdraw(self, finding: Finding) -> None:
        """For a finding raised on silence, when the answer comes after all."""
        self.context.findings.withdraw(finding)

    @property
    def is_exporting(self) -> bool:
        return self.context.exports is not None

    def export_row(self, table: str, row: Mapping[str, Any], at: Moment | None = None) -> None:
        """Add to TABLE.csv. With `at`, the row starts with its frame number and time."""
        if self.context.exports:
            place = {"frame": at.frame, "time": epoch(at.time)} if at else {}
            self.context.exports.row(self._file_name(f"{table}.csv"), {**place, **row})

    def export_chat(self, at: Moment, sender: str, text: str) -> None:
        self.export_row("chat", {"sender": sender, "text": text}, at)

    def export_file(self, name: str, content: bytes, remark: str = "") -> None:
        if self.context.exports:
            self.context.exports.file(self._file_name(name), content, remark)

    def export_remark(self, text: str) -> None:
        """Say why something that the user may expect was not exported."""
        if self.context.exports:
            self.context.exports.remark(f"{self.protocol.title} session {self.number}: {text}")

    def _file_name(self, name: str) -> str:
        return f"{self.protocol.name}{self.number}-{name}"
