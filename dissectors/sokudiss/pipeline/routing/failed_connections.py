"""Connections that failed before any game could claim them.

Nothing shows that they were a game's, so they are notes, and only if no game was recognised.
"""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sokudiss.limits import limit
from sokudiss.sessions import link_findings as kinds
from sokudiss.sessions.attempts import unreachable
from sokudiss.sessions.findings import Findings, FindingType
from sokudiss.sessions.joins import Joins
from sokudiss.sessions.moment import Mark, mark
from sokudiss.sessions.peers import Peer
from sokudiss.sessions.trackers import BoundedDict
from sokudiss.transport.addresses import is_broadcast
from sokudiss.transport.flows import path_of
from sokudiss.transport.path import FlowEvent, Payload, Transport

if TYPE_CHECKING:
    from sokudiss.transport.tcp.reassembly import Delivery

_MAX_FAILURES = limit(
    64, "targets", "Sessions", "Failed connections of no known game", "the oldest go"
)
_UNANSWERED = unreachable(kinds.UNREACHABLE, None)
# DNS, DHCP, NTP, NetBIOS, SSDP, STUN, WS-Discovery, NAT-PMP, mDNS, LLMNR, Google's STUN and
# traceroute. Systems and games ask them by themselves, and an error is an ordinary answer.
_UDP_SERVICES = {53, 67, 68, 123, 137, 138, 1900, 3478, 3479, 3702, 5349, 5350, 5351, 5353, 5355}
_UDP_PROBES = {*range(19302, 19310), *range(33434, 33535)}
_TEXT = rb"[ -~\r\n]{4}"


@dataclass(eq=False, repr=False)
class _Failure:
    """The tries to connect from one address to one endpoint that failed alike."""

    key: bytes
    """The flow key of the first try."""
    first: Mark
    last: Mark
    tries: int = 0


class FailedConnections:
    def __init__(self) -> None:
        self._failures: BoundedDict[tuple[FindingType, Transport, bytes, int | None], _Failure]
        self._failures = BoundedDict(_MAX_FAILURES)

    def clear(self) -> None:
        self._failures.clear()

    def unreachable(self, event: FlowEvent, tries: int = 1) -> None:
        kind, path = unreachable(kinds.UNREACHABLE, event), event.path
        source, (address, port) = path.source.port, path.destination
        is_service = source in _UDP_SERVICES or port in _UDP_SERVICES or port in _UDP_PROBES
        if path.transport == "tcp" or not (is_service or is_broadcast(address)):
            self._add(kind, path.key, mark(event), transport=path.transport, tries=tries)

    def unanswered_syn(self, key: bytes, at: Mark) -> None:
        """Count an unanswered connection that has only a flow key and no `Path`."""
        self._add(_UNANSWERED, key, at)

    def upgrade_refused(self, response: Payload, status: int) -> None:
        self._add(kinds.UPGRADE_REFUSED, response.path.reverse.key, mark(response), status)

    def check_tls_answer(self, answer: "Delivery") -> bool:
        """Whether a server's first bytes after a TLS hello, or its hang-up, show a failure."""
        client = answer.path.reverse.key
        if isinstance(answer, Payload) and re.match(_TEXT, answer.data):
            from sokudiss.transport.websocket.upgrade import status_of

            status = status_of(answer.data)
            kind = kinds.TLS_TO_HTTP if status else kinds.TLS_TO_TEXT
            self._add(kind, client, mark(answer), status)
            return True
        if isinstance(answer, FlowEvent):
            self._add(kinds.TLS_HUNG_UP, client, mark(answer))
            return True
        return False

    def report(self, findings: Findings, joins: Joins) -> None:
        for (kind, transport, _, status), failure in self._failures.items():
            path = path_of(transport, failure.key, 0)
            if joins.dismiss(path.source, path.destination, failure.first):
                continue
            findings.find(
                kind.followed_by("It tried {tries:times}, over {transport}"),
                failure.first,
                failure.last,
                peers=(Peer("client", path.source), Peer("host", path.destination)),
                address=path.destination,
                transport=transport.upper(),
                status=status,
                tries=failure.tries,
            ).count = failure.tries

    def _add(
        self,
        kind: FindingType,
        key: bytes,
        at: Mark,
        status: int | None = None,
        transport: Transport = "tcp",
        tries: int = 1,
    ) -> None:
        # Each try may come from a new port, so the source port is left out.
        target = kind, transport, key[:-4] + key[-2:], status
        failure = self._failures.pop(target, None) or _Failure(key, at, at)
        failure.last = at
        failure.tries += tries
        self._failures[target] = failure
