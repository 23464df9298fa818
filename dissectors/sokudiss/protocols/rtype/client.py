"""One client's flow: who it is, and which part of the analysis each message goes to."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

from sokudiss.dissection.message import Message, Severity
from sokudiss.limits import MILLISECOND
from sokudiss.protocols.rtype import findings
from sokudiss.protocols.rtype.dissector import TRAILER_INSIDE
from sokudiss.protocols.rtype.game import Game
from sokudiss.protocols.rtype.handshake import Handshake
from sokudiss.protocols.rtype.layers import connected, release
from sokudiss.protocols.rtype.layers.common import SHUTDOWN
from sokudiss.protocols.rtype.release_game import ReleaseGame
from sokudiss.protocols.rtype.text_game import TextGame
from sokudiss.sessions.findings import Finding, FindingType
from sokudiss.sessions.moment import Moment
from sokudiss.sessions.tree import Node
from sokudiss.text import quoted
from sokudiss.transport.path import FlowEvent, Path

if TYPE_CHECKING:
    from sokudiss.protocols.rtype.session import RTypeSession

_BLACKOUT = 500 * MILLISECOND
_GAMES: dict[type, type[Game]] = {
    **dict.fromkeys((*release.SEQUENCED, release.Heartbeat), ReleaseGame),
    **dict.fromkeys(
        (*connected.SERVER_PACKETS, *connected.CLIENT_PACKETS, *connected.VARIANTS), TextGame
    ),
}


class Client:
    def __init__(self, session: RTypeSession, from_server: Path) -> None:
        self.session = session
        self.from_server = from_server
        self.name: str | None = None
        self.id: int | None = None
        self.user_id: int | None = None
        self.server_id: int | None = None
        self.has_joined = False
        self.departure = ""
        """How it left, if it did."""
        self.game: Game | None = None
        self.handshake = Handshake(self)
        self.blackout_end = self._heard = 0
        """When the capture last resumed after holding nothing of this flow, either way."""

    @property
    def label(self) -> str:
        name = self.name or self.session.slot_names.get(-1 if self.id is None else self.id)
        who = f"client {self.from_server.destination if self.id is None else self.id}"
        return f"{who} {quoted(name)}" if name else who

    @property
    def is_present(self) -> bool:
        return self.has_joined and not self.departure

    def message(self, message: Message) -> None:
        session, layout = self.session, message.layout
        session.counts[layout.message_name] += 1
        if message.time - self._heard > _BLACKOUT and message.path.reverse.packets:
            self.blackout_end = message.time
        self._heard = message.time
        if message.path is self.from_server:
            session.server_heard = message.time
        is_sound = not (message.notes and self._check_notes(message))
        if game_type := _GAMES.get(layout):
            if self.game is None and (is_sound or message.payload.missing):
                self.game = game_type(self)
                session.dialect = session.dialect or getattr(layout, "dialect", None)
            if type(self.game) is game_type:
                self.game.message(message, is_sound)
        else:
            session.dialect = session.dialect or getattr(layout, "dialect", None)
            self.handshake.message(message)

    def event(self, event: FlowEvent) -> None:
        self.handshake.event(event)

    def report(
        self,
        kind: FindingType,
        text: str,
        *evidence: Moment,
        key: Hashable = None,
        severity: Severity | None = None,
        replace: bool = False,
    ) -> Finding:
        """Repeats fold for each client."""
        key = (self.from_server.flow, key)
        return self.session.report(
            kind, text, *evidence, key=key, severity=severity, replace=replace
        )

    def check_range(self, at: Moment, what: str, value: int, allowed: range) -> None:
        if value not in allowed:
            text = f"{what} is {value:,}; the document allows {allowed[0]} to {allowed[-1]}"
            self.session.report(findings.OUT_OF_RANGE, text, at, key=what)

    def take_slot(self, number: int) -> None:
        self._free_slot()
        self.id = number
        self.session.slots[number] = self

    def leave(self, at: Moment, how: str) -> None:
        if not self.departure:
            self.departure = how
            self.session.timeline.add(at, "Leaves", f"{self.label} {how}")
            self._free_slot()

    def drop(self, at: Moment, reason: str) -> None:
        """The server has ended the connection."""
        how = f"is dropped by the server{reason and ': ' + quoted(reason)}"
        if reason == SHUTDOWN:
            how = "is told that the server is shutting down"
        # Without the client's side of the link, it may well have asked to leave.
        elif not self.departure and self.from_server.reverse.packets:
            self.report(findings.DISCONNECTED, f"{self.label} {how}", at, key=reason)
        self.leave(at, how)

    def finish(self) -> None:
        self.handshake.finish()
        if self.game:
            self.game.finish()

    def node(self) -> Node:
        about = [] if self.id is None else [str(self.from_server.destination)]
        if self.user_id is not None:
            about.append(f"user {self.user_id}")
        if not self.has_joined:
            about.append("never got in" if self.handshake.has_tried else "did not try to join")
        return Node(self.label, "  ".join(about))

    def facts(self) -> dict[str, Any]:
        return {
            "address": str(self.from_server.destination),
            "name": self.name,
            "client_id": self.id,
            "user_id": self.user_id,
            "joined": self.has_joined,
            "departure": self.departure or None,
            **(self.game.facts() if self.game else {}),
        }

    def _free_slot(self) -> None:
        if self.id is not None and self.session.slots.get(self.id) is self:
            del self.session.slots[self.id]

    def _check_notes(self, message: Message) -> bool:
        """Return whether the message is damaged."""
        if any(note.id == TRAILER_INSIDE for note in message.notes):
            text = f"a frame on the link of {self.label} holds the trailer's bytes, so is cut short"
            self.report(findings.TRAILER_INSIDE, text, message)
        return message.is_damaged
