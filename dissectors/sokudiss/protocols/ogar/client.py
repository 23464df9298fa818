"""One connection: a player or a spectator."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from sokudiss.dissection.message import Message
from sokudiss.layout import Values
from sokudiss.protocols.ogar import ending, labels
from sokudiss.protocols.ogar.dialects import Greeting
from sokudiss.protocols.ogar.health import Health
from sokudiss.protocols.ogar.layers import modern
from sokudiss.protocols.ogar.layers.websocket import Close
from sokudiss.protocols.ogar.offences import Offence, offence_in
from sokudiss.protocols.ogar.player import Player
from sokudiss.text import quoted
from sokudiss.transport.path import FlowEvent, FlowEventKind, Path

if TYPE_CHECKING:
    from sokudiss.protocols.ogar.session import OgarSession

_TICKS_PER_LEADERBOARD = 4
_EVERY_TICK = ("INPUT", "MOUSE")
_BOARDS = ("RANKING", "TEAM_SHARES", "TEXT_BOARD")
_READ_IN_PART = ("UPDATE", "WS_CLOSE", "WS_REFUSAL")
_Handler = Callable[[Message], None]


class Client:
    def __init__(self, session: OgarSession, path: Path, number: int) -> None:
        self.session, self.path, self.number = session, path, number
        self.address = path.source
        self.greeting: Greeting | None = None
        self.close: dict[str, Any] | None = None
        self.offence: Offence | None = None
        """The last thing the client sent that a server would close the connection for."""
        self.is_closed = False
        self.health = health = Health(self)
        self.player = player = Player(self)
        self._has_left_world = self._has_seen_border = False
        self._after_hole: set[Path] = set()
        self._from_client: dict[str, _Handler] = {
            "INPUT": self._input,
            "WS_UPGRADE": health.asked,
            "PING": health.asked,
            "STATISTICS_REQUEST": self._statistics_request,
            "HELLO": lambda m: self._greeted(m, Greeting(False, m.fields["revision"])),
            "VERSION": lambda m: self._greeted(m, Greeting(True, m.fields["version"])),
            "SPAWN": lambda m: player.asked_to_spawn(),
            "SPECTATE": player.spectates,
            "SPLIT": lambda m: player.actions.update(["splits"]),
            "EJECT": lambda m: player.actions.update(["ejects"]),
            "WS_CLOSE": self._closing,
        }
        self._from_server: dict[str, _Handler] = {
            "UPDATE": self._update,
            "CELLS": self._cells,
            "WS_ACCEPT": health.answered,
            "PONG": health.answered,
            "STATISTICS": self._statistics,
            "CAMERA": self._camera,
            "CLEAR": self._clear,
            "OWN_CELL": lambda m: player.view.add_own(m.fields["id"]),
            "BORDER": self._legacy_border,
            "CHAT": lambda m: session.chat(self, m, m.fields),
            "WS_REFUSAL": self._refused,
            "WS_CLOSE": self._closing,
            **{name: lambda m: self._board(m, m.fields) for name in _BOARDS},
        }

    def __str__(self) -> str:
        return quoted(self.player.name) if self.player.name else f"client {self.number}"

    def message(self, message: Message) -> None:
        name, from_client = message.layout.message_name, message.path is self.path
        self.health.carried(message, from_client, name in _EVERY_TICK)
        if self._after_hole and not message.notes:
            self._after_hole.discard(message.path)
        if from_client and (offence := offence_in(message)):
            self.offence = offence
        if message.notes and message.is_damaged:
            self._lost_track(from_client)
            if name not in _READ_IN_PART:
                return
        if handler := (self._from_client if from_client else self._from_server).get(name):
            handler(message)

    def event(self, event: FlowEvent) -> None:
        from_client = event.path is self.path
        if event.kind is FlowEventKind.RESENT:
            self.health.resent(event, from_client)
        elif event.kind is FlowEventKind.HOLE:
            self._after_hole.add(event.path)
            self._lost_track(from_client)
        elif event.kind in (FlowEventKind.FINISHED, FlowEventKind.RESET, FlowEventKind.EXPIRED):
            # A close frame may lie in a hole, or in a direction that was not captured.
            is_all_seen = not self._after_hole and event.path.reverse.packets
            if not self.is_closed and event.kind is not FlowEventKind.EXPIRED:
                self.session.timeline.add(event, f"{self} is disconnected")
                if is_all_seen:
                    ending.lost(self, event, from_client)
            self.is_closed = True
            self.player.view.clear()

    def _lost_track(self, from_client: bool) -> None:
        self.health.forget_questions()
        if not from_client:
            self.health.rest()
            self.player.view.forget_positions()

    def _greeted(self, message: Message, greeting: Greeting) -> None:
        if self.greeting is None:
            self.greeting = greeting
            self.session.timeline.add(message, f"{self} connects", str(greeting))

    def _input(self, message: Message) -> None:
        fields, player = message.fields, self.player
        if fields["splits"]:
            player.actions["splits"] += fields["splits"]
        if flags := fields["flags"]:
            player.actions["ejects"] += bool(flags & labels.EJECT)
            if flags & labels.SPAWN:
                player.asked_to_spawn()
            if flags & labels.SPECTATE:
                player.spectates(message)

    def _update(self, message: Message) -> None:
        fields, server = message.fields, self.session.server
        if message.notes and message.is_damaged:
            # The last field that was read may be only part of one.
            fields = dict(list(fields.items())[:-1])
        has_clear_flag = issubclass(message.layout, modern.Update)
        if has_clear_flag and fields.get("flags", 0) & modern.CLEAR:
            self._clear(message)
        elif "border" in fields:
            self._joined_world(message, fields["border"])
        if "server" in fields:
            server.introduced(fields["server"])
        if "world" in fields:
            server.reported(message, fields["world"], is_legacy=False)
        if "camera" in fields:
            self.player.spectates(message)
            self.player.camera_moved(fields["camera"])
        if "leaderboard" in fields:
            # An idle tick sends no update, so only the leaderboard keeps time.
            self.health.ticked(message, _TICKS_PER_LEADERBOARD)
            self._board(message, fields["leaderboard"])
        if "removed" in fields:
            self.player.cells(message, fields)
        for line in fields.get("chat", ()):
            self.session.chat(self, message, line)

    def _cells(self, message: Message) -> None:
        """Every server of the legacy protocol sends one each tick, even an empty one."""
        self.health.ticked(message, 1)
        self.player.cells(message, message.fields)

    def _camera(self, message: Message) -> None:
        """OgarII sends it only to spectators, but MultiOgarII can send it to anyone."""
        if self.session.server.is_ogarii:
            self.player.spectates(message)
        self.player.camera_moved(message.fields)

    def _legacy_border(self, message: Message) -> None:
        self.session.server.introduced_to_legacy(message.fields)
        self._joined_world(message, message.fields)

    def _joined_world(self, message: Message, border: Values) -> None:
        self.session.server.bounded(border)
        self._has_seen_border = True
        if self._has_left_world:
            self._has_left_world = False
            self.session.happened(self, message, "join", f"{self} joins a world")

    def _clear(self, message: Message) -> None:
        """MultiOgarII also clears the screen in answer to a greeting or a spawn request."""
        is_first_answer = self.greeting is not None and not self._has_seen_border
        if self.session.server.is_ogarii or not (is_first_answer or self.player.is_spawning):
            self._has_left_world = True
            self.health.rest()
            self.session.happened(self, message, "leave", f"{self} leaves the world")
        self.player.cleared()

    def _board(self, message: Message, board: Values) -> None:
        if not self._has_left_world:
            self.session.leaderboard(self, message, board)

    def _statistics_request(self, message: Message) -> None:
        """Outside a world the answer waits until the client is in one."""
        self.health.forget_questions()
        if self.health.is_ticking:
            self.health.asked(message)

    def _statistics(self, message: Message) -> None:
        if self.health.is_ticking:
            self.health.answered(message)
        self.session.server.reported(message, message.fields["world"], is_legacy=True)

    def _refused(self, message: Message) -> None:
        self.is_closed = True
        self.session.timeline.add(message, f"{self} is refused")
        ending.refused(self, message)

    def _closing(self, message: Message) -> None:
        """The second close frame only confirms the first."""
        if self.is_closed:
            return
        self.is_closed, by_client = True, message.path is self.path
        fields = message.fields
        self.close = {
            "by": "client" if by_client else "server",
            "code": fields.get("code"),
            "reason": fields.get("reason", ""),
        }
        text = f"{self} leaves" if by_client else f"the server closes on {self}"
        self.session.timeline.add(message, text, Close.line(fields))
        # Without the client's direction, this may be the echo of its own goodbye.
        may_be_echo = not self.path.packets or self.path in self._after_hole
        if not by_client and (not may_be_echo or labels.close_cause(fields.get("reason", ""))):
            ending.closed_by_server(self, message)
