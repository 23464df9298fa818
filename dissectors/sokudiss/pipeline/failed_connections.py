"""Connections that failed before any game could claim them.

Nothing shows that they were a game's, so they are notes, and only if no game was recognised.
"""

import re
from dataclasses import dataclass

from sokudiss.limits import limit
from sokudiss.sessions import link_findings as kinds
from sokudiss.sessions.attempts import unreachable
from sokudiss.sessions.findings import Findings, FindingType
from sokudiss.sessions.moment import Mark, Moment, mark
from sokudiss.sessions.peers import Peer
from sokudiss.sessions.trackers import BoundedDict
from sokudiss.transport.addresses import Endpoint
from sokudiss.transport.path import FlowEvent, Path, Payload
from sokudiss.transport.tcp import Delivery
from sokudiss.transport.websocket_upgrade import status_of

_MAX_FAILURES = limit(
    64, "targets", "Sessions", "Failed connections of no known game", "the oldest go"
)
_TRIES = " ({transport}, tried {tries:times})"
_is_text = re.compile(rb"[ -~\r\n]{4}").match


@dataclass
class _Failure:
    source: Endpoint
    first: Mark
    last: Mark
    tries: int = 0


class FailedConnections:
    def __init__(self) -> None:
        self._failures: BoundedDict[tuple[FindingType, str, Endpoint, str, int | None], _Failure]
        self._failures = BoundedDict(_MAX_FAILURES)

    def unreachable(self, event: FlowEvent, tries: int = 1) -> None:
        self._add(unreachable(kinds.UNREACHABLE, event), event.path, event, tries=tries)

    def upgrade_refused(self, response: Payload, status: int) -> None:
        self._add(kinds.UPGRADE_REFUSED, response.path.reverse, response, status)

    def check_tls_answer(self, answer: Delivery) -> bool:
        """Take a server's first bytes after a TLS hello, or its hang-up. True if not TLS."""
        client = answer.path.reverse
        if isinstance(answer, Payload) and _is_text(answer.data):
            status = status_of(answer.data)
            self._add(kinds.TLS_TO_HTTP if status else kinds.TLS_TO_TEXT, client, answer, status)
            return True
        if isinstance(answer, FlowEvent):
            self._add(kinds.TLS_HUNG_UP, client, answer)
            return True
        return False

    def report(self, findings: Findings) -> None:
        for (kind, _, target, transport, status), failure in self._failures.items():
            findings.find(
                kind.variant(kind.template + _TRIES),
                failure.first,
                failure.last,
                peers=(Peer("client", failure.source), Peer("host", target)),
                address=str(target),
                transport=transport.upper(),
                status=status,
                tries=failure.tries,
            ).count = failure.tries

    def _add(
        self, kind: FindingType, path: Path, at: Moment, status: int | None = None, tries: int = 1
    ) -> None:
        """Each try may come from a new port, so they fold by the client's address."""
        key = kind, path.source.address, path.destination, path.transport, status
        failure = self._failures.pop(key, None) or _Failure(path.source, mark(at), mark(at))
        failure.last = mark(at)
        failure.tries += tries
        self._failures[key] = failure
