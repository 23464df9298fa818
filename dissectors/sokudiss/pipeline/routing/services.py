"""What the conversations of one capture share."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from sokudiss.pipeline.faults import Faults
from sokudiss.pipeline.routing.detection import Detector
from sokudiss.pipeline.routing.failed_connections import FailedConnections
from sokudiss.transport.path import FlowEvent
from sokudiss.transport.tls.keylog import KeyLog

if TYPE_CHECKING:
    from sokudiss.pipeline.listing.events import EventLog
    from sokudiss.pipeline.routing.steady_flows import SteadyFlows


class Services(NamedTuple):
    detector: Detector
    faults: Faults
    secrets: KeyLog
    emit_event: Callable[[FlowEvent], None]
    failures: FailedConnections
    log: "EventLog | None"
    """The log of TCP and ICMP events, if --events asks for one."""
    steady: "SteadyFlows | None"
    """What measures the flows of no known game. None unless the capture is analysed."""
