"""A client's game in the text dialect."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Any

from sokudiss.dissection.message import Message
from sokudiss.layout import Values
from sokudiss.limits import MILLISECOND, SECOND
from sokudiss.protocols.rtype import findings
from sokudiss.protocols.rtype.commands import Commands
from sokudiss.protocols.rtype.direction import Direction
from sokudiss.protocols.rtype.game import Game
from sokudiss.protocols.rtype.layers import operations
from sokudiss.protocols.rtype.snapshots import Snapshots
from sokudiss.protocols.rtype.world import Entity, History, UnknownWorldError
from sokudiss.sessions.moment import Mark, mark
from sokudiss.text import duration, plural

if TYPE_CHECKING:
    from sokudiss.protocols.rtype.client import Client

_LONGEST_CHAT = 256
_INPUTS_IN_A_MOVE = range(3, 5)
_FAREWELLS, _FAREWELL_SPACING = 3, 100 * MILLISECOND
_INFO_KEYS = {operations.SERVER_NAME: "hostname", operations.MAP: "mapname"}


class TextGame(Game):
    def __init__(self, client: Client) -> None:
        super().__init__(client)
        self.up, self.down = Direction(client, False, "moves"), Direction(client, True, "snapshots")
        self._client_commands = Commands(client, self.up)
        self._server_commands = Commands(client, self.down)
        self._snapshots = Snapshots(client, self.down, self.up)
        self._moves = self._gamestates = self._most_entities = 0
        self._farewells: list[Mark] = []
        self._config: list[Values] = []
        self._history = History()
        self._exported: dict[int, Entity] = {}

    def message(self, message: Message, is_sound: bool) -> None:
        fields = message.fields
        from_server = message.path is self.client.from_server
        if "operations" not in fields or from_server != ("reliable_acknowledge" in fields):
            return
        number = (self.down if from_server else self.up).receive(message, fields["sequence_number"])
        if number is None:
            return
        whole = fields["operations"]
        if not is_sound:
            # A snap length leaves the head of a snapshot, which is all that its checks need.
            whole = [one for one in whole if message.payload.missing and "items" in one]
        if from_server:
            self._from_server(message, number, whole)
        else:
            self._from_client(message, whole)

    def restart(self) -> None:
        super().restart()
        for part in (self._client_commands, self._server_commands, self._snapshots):
            part.restart()
        self._moves = self._gamestates = 0
        self._farewells = []

    def finish(self) -> None:
        down = self.down
        if down.uncaptured > down.link.lost:
            for link in (self.up.link, down.link):
                link.measures_loss = False
                link.remark = "The capture dropped packets, so the link's own loss is unknown."
        else:
            self.remark_on_place(down.link, "a client")
        super().finish()

    def summary(self) -> str:
        snapshots = self._snapshots
        return (
            f"{plural(snapshots.count, 'snapshot')} ({snapshots.full:,} full), up to "
            f"{plural(self._most_entities, 'entity', 'entities')}, {plural(self._moves, 'move')}"
        )

    def facts(self) -> dict[str, Any]:
        return {
            "snapshots": self._snapshots.count,
            "full_snapshots": self._snapshots.full,
            "moves": self._moves,
            "most_entities": self._most_entities,
            "config_strings": self._config,
        }

    def _from_server(self, message: Message, number: int, whole: list[Values]) -> None:
        client, fields = self.client, message.fields
        if not client.has_joined:
            client.handshake.saw_game_data()
        self._client_commands.acknowledged(fields["reliable_acknowledge"], message)
        is_first = number == 1 and client.server_id is not None
        if is_first and whole and message.name not in ("SRV_GAMESTATE", "SRV_DISCONNECT"):
            self._bad_gamestate(message, f"was not sent first: {message.name} was")
        for operation in whole:
            opcode = operation["opcode"]
            if opcode == operations.SNAPSHOT:
                self._snapshots.sent(message, number, operation)
            elif opcode == operations.GAMESTATE:
                self._gamestate(message, operation)
            elif opcode == operations.DISCONNECT:
                self._farewell(message, operation["reason"])
            elif self._server_commands.sent(operation["command_sequence"], message):
                self._server_command(message, operation)
        if "entities" in fields:
            self._world(message, is_newest=number == self.down.highest)

    def _from_client(self, message: Message, whole: list[Values]) -> None:
        client, fields = self.client, message.fields
        if not client.has_joined:
            client.handshake.saw_game_data()
        if client.server_id not in (None, fields["server_id"]):
            text = f"{client.label} names server {fields['server_id']}, not {client.server_id}"
            client.report(findings.WRONG_SERVER_ID, text, message)
        if heard := fields["server_message_sequence"]:
            self._snapshots.heard(message, self.down.unwrap(heard))
        self._server_commands.acknowledged(fields["server_command_sequence"], message)
        for operation in whole:
            opcode = operation["opcode"]
            if opcode == operations.MOVE:
                self._move(message, operation["inputs"])
            elif opcode == operations.ACKNOWLEDGE:
                self._snapshots.acknowledged(message, operation["snapshot_sequence"])
            elif self._client_commands.sent(operation["command_sequence"], message):
                self._client_command(message, operation)
        self._snapshots.client_spoke(message)

    def _gamestate(self, message: Message, operation: Values) -> None:
        client, slot = self.client, operation["client_number"]
        self._gamestates += 1
        if self._gamestates > 1:
            self._bad_gamestate(message, "was sent again")
        if client.id is None:
            client.take_slot(slot)
        elif slot != client.id:
            self._bad_gamestate(message, f"is for client {slot}")

    def _bad_gamestate(self, message: Message, problem: str) -> None:
        text = f"the gamestate of {self.client.label} {problem}"
        self.client.report(findings.BAD_GAMESTATE, text, message, key=problem)

    def _world(self, message: Message, is_newest: bool) -> None:
        entities, config = len(message.fields["entities"]), message.fields["config_strings"]
        self._most_entities = max(self._most_entities, entities)
        if self.wants_charts:
            self.entities.add(message.time, entities)
        if is_newest and config != self._config:
            self._configure(message, config)
        if self.session.is_exporting:
            with suppress(UnknownWorldError):
                world = self._history.apply(message.fields)
                if world and is_newest:
                    self._export_changes(message, dict(world.entities))

    def _configure(self, message: Message, config: list[Values]) -> None:
        session, self._config = self.session, config
        for setting in config:
            index, value = setting["config_index"], setting["config_value"]
            if index == operations.MAP and value != session.info.get("mapname"):
                session.timeline.add(message, "Map", value)
            if index in _INFO_KEYS:
                session.info[_INFO_KEYS[index]] = value
            elif 0 <= index - operations.FIRST_PLAYER < operations.SLOTS:
                session.slot_names[index - operations.FIRST_PLAYER] = value

    def _export_changes(self, message: Message, entities: dict[int, Entity]) -> None:
        before, self._exported = self._exported, entities
        time = next(op["server_time"] for op in message.fields["operations"] if "server_time" in op)
        for number in sorted(before.keys() - entities.keys()):
            self.export_entity(message, number, server_time=time)
        for number, entity in sorted(entities.items()):
            old = before.get(number, {})
            for name, data in entity.items() if entity is not old else ():
                if old.get(name) != data:
                    self.export_entity(message, number, name, data.hex(), time)

    def _server_command(self, message: Message, operation: Values) -> None:
        session, text = self.session, operation.get("message_text")
        if text is None:
            return
        slot = operation.get("player_id")
        sender = "server" if slot is None else self._name_of(slot)
        session.chat(message, slot, sender, text)

    def _name_of(self, slot: int) -> str:
        client = self.session.slots.get(slot)
        return (client and client.name) or self.session.slot_names.get(slot) or f"client {slot}"

    def _client_command(self, message: Message, operation: Values) -> None:
        client = self.client
        if operation["command"] == "chat":
            text = operation["message_text"]
            size = len(text.encode())
            client.check_range(message, "the length of a chat line", size, range(_LONGEST_CHAT + 1))
            sender = client.label if client.id is None else self._name_of(client.id)
            self.session.chat(message, client.id, sender, text)
        elif operation["command"] == "disconnect" and not client.departure:
            client.leave(message, "says goodbye")
            self._expect_farewells(mark(message))

    def _move(self, message: Message, inputs: list[Values]) -> None:
        self._moves += 1
        self.up.link.arrived(message, packets=0)
        # The first moves have no earlier inputs to repeat.
        if len(inputs) not in _INPUTS_IN_A_MOVE and self._moves >= _INPUTS_IN_A_MOVE.start:
            text = f"a move from {self.client.label} carries {plural(len(inputs), 'input')}"
            self.client.report(findings.MOVE_COUNT, text, message)
        for sample in inputs if self.wants_charts else ():
            self.buttons.add(message.time, sample["pressed"])
        for index, sample in enumerate(inputs) if self.session.is_exporting else ():
            row = {"sequence": message.fields["sequence_number"], "index": index}
            values = {name: sample[name] for name in ("server_time_delta", "input_mask", "pressed")}
            self.export("inputs", row | values, message)

    def _farewell(self, message: Message, reason: str) -> None:
        if not self._farewells and not self.client.departure:
            self._expect_farewells(mark(message))
        if len(self._farewells) < _FAREWELLS:
            self._farewells.append(mark(message))
        self.client.drop(message, reason)

    def _expect_farewells(self, since: Mark) -> None:
        seen, skipped, label = self._farewells, self.down.skipped, self.client.label

        def judge() -> None:
            spacing = (seen[-1].time - seen[0].time) / (_FAREWELLS - 1) if seen else 0
            if not self.client.from_server.packets:
                return
            if not seen:
                text = f"the disconnect command of {label} got no srv_disconnect in reply"
            elif self.down.skipped != skipped:
                return
            elif len(seen) < _FAREWELLS:
                text = f"srv_disconnect to {label} was seen {plural(len(seen), 'time')}, not three"
            elif not _FAREWELL_SPACING / 2 < spacing < _FAREWELL_SPACING * 2:
                text = f"srv_disconnect was sent to {label} every {duration(spacing)}, not 100 ms"
            else:
                return
            self.client.report(findings.DISCONNECT_INCOMPLETE, text, since, *seen)

        self.session.context.at(since.time + 2 * SECOND, judge)
