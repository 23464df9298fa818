"""What follows the handshake, for one client. Each dialect has a subclass."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from sokudiss.dissection.message import Message
from sokudiss.limits import MILLISECOND
from sokudiss.protocols.rtype.direction import Direction
from sokudiss.protocols.rtype.layers.operations import INPUTS
from sokudiss.sessions.charts import ButtonLog
from sokudiss.sessions.link import Link
from sokudiss.sessions.series import Series, Track
from sokudiss.transport.addresses import reach

if TYPE_CHECKING:
    from sokudiss.protocols.rtype.client import Client

_NEARBY = 3 * MILLISECOND


class Game:
    up: Direction
    down: Direction

    def __init__(self, client: Client) -> None:
        self.client = client
        self.session = client.session
        self.wants_charts = client.session.context.charts
        self.buttons = ButtonLog(INPUTS)
        self.track = Track()
        self.entities = Series()

    def message(self, message: Message, is_sound: bool) -> None:
        """Unless it is sound, any of the message's fields may be absent."""
        raise NotImplementedError

    def restart(self) -> None:
        """The client has connected anew."""
        self.up.restart()
        self.down.restart()

    def finish(self) -> None:
        self.up.finish()
        self.down.finish()

    def summary(self) -> str:
        raise NotImplementedError

    def facts(self) -> dict[str, Any]:
        raise NotImplementedError

    def export(self, table: str, row: dict[str, Any], message: Message) -> None:
        who = {"client": str(self.client.from_server.destination), "client_id": self.client.id}
        self.session.export_row(table, who | row, message)

    def export_entity(
        self,
        message: Message,
        entity: int,
        component: str | None = None,
        value: str | None = None,
        server_time: int | None = None,
    ) -> None:
        """With no component, the entity is removed."""
        row = {
            "server_time": server_time,
            "entity": entity,
            "change": "remove" if component is None else "update",
            "component": component,
            "value": value,
        }
        self.export("entities", row, message)

    def remark_on_place(self, link: Link, answerer: str) -> None:
        """A round trip is timed from the capture to the side that answers, and back."""
        is_short = link.round_trips.count and link.round_trips.quantile(0.5) < _NEARBY
        if is_short and reach(self.session.server.address) != "loopback":
            link.remark = (
                f"The capture was taken at or near {answerer}, so round trips leave out the "
                "network beyond."
            )
