"""A client's game in the release dialect."""

from __future__ import annotations

from math import isfinite
from typing import TYPE_CHECKING, Any

from sokudiss.dissection.message import Message
from sokudiss.layout.layout import named_fields
from sokudiss.limits import MILLISECOND, SECOND
from sokudiss.protocols.rtype import findings
from sokudiss.protocols.rtype.game import Game
from sokudiss.protocols.rtype.heartbeats import Heartbeats, Silence
from sokudiss.protocols.rtype.layers import release
from sokudiss.protocols.rtype.resends import ResendingDirection
from sokudiss.protocols.rtype.tally import Tally
from sokudiss.protocols.rtype.world import MAX_ENTITIES
from sokudiss.records import to_json
from sokudiss.sessions.moment import Mark
from sokudiss.text import duration

if TYPE_CHECKING:
    from sokudiss.protocols.rtype.client import Client

_CLIENT_PATIENCE, _SERVER_PATIENCE = 1500 * MILLISECOND, 5 * SECOND
_RESETS_IN_A_ROW, _RESET_SPACING = 20, 2 * SECOND


def _data_of(message: Message) -> str:
    """An event's or component's own fields as JSON, or its bytes if its layout is unknown."""
    _, *known = message.parts
    if not known:
        return str(message.fields["data"].hex())
    names = named_fields(known[0].layout)
    return to_json({name: message.fields[name] for name in names if name in message.fields})


class ReleaseGame(Game):
    up: ResendingDirection
    down: ResendingDirection

    def __init__(self, client: Client) -> None:
        super().__init__(client)
        self.up, self.down = ResendingDirection(client, False), ResendingDirection(client, True)
        self._heartbeats = Heartbeats(client, self.up.link, self.down.link)
        context = self.session.context
        self._server = Silence(context, _CLIENT_PATIENCE, self._client_heard, self._server_silent)
        self._player = Silence(context, _SERVER_PATIENCE, self._server_heard, self._client_silent)
        self._events_sent, self._events_received = Tally(), Tally()
        self._components = 0
        self._ship: int | None = None
        self._alive: set[int] = set()
        self._resets = self._resets_in_a_row = self._reset_time = 0

    def message(self, message: Message, is_sound: bool) -> None:
        fields, layout = message.fields, message.layout
        if from_server := message.path is self.client.from_server:
            self._server.heard(message)
            own, other = self.down, self.up
        else:
            self._player.heard(message)
            own, other = self.up, self.down
        if layout is release.Heartbeat:
            if is_sound:
                self._heartbeat(message, from_server)
                other.asked_for(fields["missing"], message)
            return
        if "ack" not in fields:
            return
        if not self.client.has_joined:
            self.client.handshake.saw_game_data()
        other.acknowledged(fields["ack"], message)
        if own.receive(message, fields["sequence"]) is None:
            return
        if layout is release.Component and "component" in fields:
            self._component(message, is_sound)
        elif layout is release.Event and is_sound:
            self._event(message, from_server)
        elif layout is release.Reset and from_server:
            self._reset(message)

    def restart(self) -> None:
        super().restart()
        self._alive.clear()

    def finish(self) -> None:
        self._server.judge()
        self._player.judge()
        self.remark_on_place(self.up.link, "the server")
        super().finish()

    def summary(self) -> str:
        return self._events_sent.commonest()

    def facts(self) -> dict[str, Any]:
        return {
            "entity": self._ship,
            "events_sent": dict(self._events_sent),
            "events_received": dict(self._events_received),
            "components_received": self._components,
            "heartbeats": self._heartbeats.sent,
            "heartbeats_echoed": self._heartbeats.echoed,
            "resets": self._resets,
        }

    def _heartbeat(self, message: Message, from_server: bool) -> None:
        if not from_server:
            self._heartbeats.beat(message)
        elif (round_trip := self._heartbeats.echo(message)) is not None:
            self.up.round_trip = self.down.round_trip = round_trip
            # With no handshake in the capture, an echo may be all that shows a player.
            self.client.has_joined |= not self.client.handshake.has_tried

    def _component(self, message: Message, is_sound: bool) -> None:
        fields = message.fields
        name, entity = fields["component"], fields["entity"]
        self._components += 1
        self.session.components.add(name)
        if not is_sound:
            return
        if self.session.is_exporting:
            self.export_entity(message, entity, name, _data_of(message))
        if self.wants_charts:
            if len(self._alive) < MAX_ENTITIES:
                self._alive.add(entity)
            self.entities.add(message.time, len(self._alive))
            is_ship_position = entity == self._ship and name == "moving:Position"
            if is_ship_position and isfinite(fields["x"] + fields["y"]):
                self.track.add(fields["x"], fields["y"])

    def _event(self, message: Message, from_server: bool) -> None:
        client, session, fields = self.client, self.session, message.fields
        name = fields["event"]
        (self._events_received if from_server else self._events_sent).add(name)
        if session.is_exporting:
            direction = "received" if from_server else "sent"
            row = {"direction": direction, "event": name, "value": _data_of(message)}
            self.export("events", row, message)
        if client.id is None and "client" in fields and not from_server:
            client.take_slot(fields["client"])
        if name == "NewConnection" and fields["client"] == client.id:
            client.user_id = fields["user_id"]
        elif name in ("PlayerCreated", "UpdateDirection", "FireBullet"):
            self._ship = fields["entity"]
        elif name == "PlayerReady":
            session.timeline.add(message, "Ready", client.label)
        elif name == "SceneChangeEvent":
            session.change_scene(message, client, fields["scene"])
        elif name == "DeleteClientEntity":
            self._delete(message, fields["entity"])
        elif name == "DisconnectClient":
            client.leave(message, "says goodbye")
        elif name == "Disconnection":
            client.drop(message, "")

    def _delete(self, message: Message, entity: int) -> None:
        self._alive.discard(entity)
        if self.session.is_exporting:
            self.export_entity(message, entity)
        if entity == self._ship and self.client.is_present:
            self.session.timeline.add(message, "Ship removed", self.client.label)

    def _reset(self, message: Message) -> None:
        label = self.client.label
        self.down.restart()
        self._alive.clear()
        self._resets += 1
        is_in_a_row = message.time - self._reset_time <= _RESET_SPACING
        self._resets_in_a_row = self._resets_in_a_row + 1 if is_in_a_row else 1
        self._reset_time = message.time
        self.session.timeline.add(message, "RESET", f"of {label}", key=self)
        text = f"the server reset the state of {label} after a receive error"
        if is_fatal := self._resets_in_a_row >= _RESETS_IN_A_ROW:
            text += f", {_RESETS_IN_A_ROW} times in a row, which disconnects it"
        self.client.report(
            findings.STATE_RESET, text, message, severity="error" if is_fatal else None
        )

    def _client_heard(self) -> int:
        return self._player.last.time if self._player.last else 0

    def _server_heard(self) -> int:
        return self.session.server_heard

    def _server_silent(self, last: Mark, unanswered: int) -> None:
        if self.client.is_present:
            text = (
                f"{self.client.label} heard nothing from the server for {duration(unanswered)}; "
                f"it gives up at {duration(_CLIENT_PATIENCE)}"
            )
            self.client.report(findings.SERVER_SILENT, text, last)

    def _client_silent(self, last: Mark, unanswered: int) -> None:
        if self.client.is_present:
            text = (
                f"the server heard nothing from {self.client.label} for {duration(unanswered)}; "
                f"it drops a client at {duration(_SERVER_PATIENCE)}"
            )
            self.client.report(findings.CLIENT_SILENT, text, last)
