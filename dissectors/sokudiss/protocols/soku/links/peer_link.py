"""What the players' link and a spectator's link have in common."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, ClassVar

from sokudiss.dissection.message import Message, Severity
from sokudiss.protocols.soku import findings
from sokudiss.sessions.findings import Finding, FindingType
from sokudiss.sessions.link import Lag, Link
from sokudiss.sessions.moment import Moment, mark
from sokudiss.transport.addresses import Endpoint
from sokudiss.transport.path import Path

if TYPE_CHECKING:
    from sokudiss.protocols.soku.flow import FlowObserver

Handler = Callable[[Message], None]


class PeerLink:
    """A child attached to its parent."""

    lag_severity: ClassVar[Severity]

    def __init__(self, flow: FlowObserver, down: Path, first: Moment) -> None:
        self.flow = flow
        self.down = down
        """From the parent to the child."""
        self.start = mark(first)
        self.links: dict[Path, Link] = {}
        self.is_ended = False

    def role(self, endpoint: Endpoint) -> str:
        raise NotImplementedError

    def quit(self, message: Message) -> None:
        self.is_ended = True

    def finish(self) -> None:
        """The capture has ended, and `links` are up to date."""

    def who(self, endpoint: Endpoint) -> str:
        return f"the {self.role(endpoint)} {endpoint}"

    def report(
        self,
        kind: FindingType,
        text: str,
        *evidence: Moment,
        key: Hashable = None,
        severity: Severity | None = None,
    ) -> Finding:
        key = (self.down.flow, key)
        return self.flow.session.report(kind, text, *evidence, key=key, severity=severity)

    def _lagged(self, _: Link, lag: Lag) -> None:
        ends = " and ".join(map(self.who, (self.down.source, self.down.destination)))
        text = f"the round trip between {ends} {lag}"
        self.report(findings.LAG, text, lag.start, lag.end, severity=self.lag_severity)
