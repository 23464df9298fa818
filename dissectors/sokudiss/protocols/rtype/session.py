"""One server and its clients."""

from collections.abc import Hashable
from typing import Any

from sokudiss.dissection.message import Message
from sokudiss.dissection.protocol import Protocol
from sokudiss.limits import SECOND, forget_oldest, limit
from sokudiss.protocols.rtype.client import Client
from sokudiss.protocols.rtype.layers.operations import SLOTS
from sokudiss.protocols.rtype.tally import Tally
from sokudiss.sessions.charts import Bars, Chart, Lines, Map
from sokudiss.sessions.context import Context
from sokudiss.sessions.session import Session
from sokudiss.sessions.tree import Node
from sokudiss.text import plural, quoted
from sokudiss.transport.path import Path

_MAX_SCENES = limit(256, "scenes", "R-Type", "Scene changes in a report", "the rest are left out")
_MAX_NEWS = limit(
    256, "lines", "R-Type", "Recent chat and scenes, kept to show each once", "the oldest go"
)
_SAME_NEWS = 3 * SECOND
_SHOWN_CLIENTS, _LONGEST_DETAIL = 16, 100


class RTypeSession(Session):
    def __init__(self, protocol: Protocol, context: Context, path: Path, first: Message) -> None:
        super().__init__(protocol, context, path, first)
        self.server = path.destination
        self.dialect: str | None = None
        self.server_id: int | None = None
        self.server_heard = 0
        self.info: dict[str, Any] = {}
        """What the server says of itself, under the keys of INFO_RESPONSE."""
        self.clients: list[Client] = []
        self.slots: dict[int, Client] = {}
        self.slot_names: dict[int, str] = {}
        self.scenes: list[str] = []
        self.counts = Tally()
        self.components = Tally()
        self._scene_nodes: dict[str, Node] = {}
        self._news: dict[Hashable, tuple[int, set[Path]]] = {}

    def admit(self, from_server: Path) -> Client:
        self.include(from_server.reverse)
        self.clients.append(Client(self, from_server))
        return self.clients[-1]

    @property
    def is_full(self) -> bool:
        return self.dialect == "text" and len(self.slots) >= self.info.get("maxplayers", SLOTS)

    def is_news(self, what: Hashable, message: Message) -> bool:
        """False for the copies of one thing that the server passes on to its other clients."""
        time, paths = self._news.pop(what, (0, set()))
        is_copy = paths and message.path not in paths and abs(message.time - time) < _SAME_NEWS
        if is_copy:
            paths.add(message.path)
        self._news[what] = (time, paths) if is_copy else (message.time, {message.path})
        forget_oldest(self._news, _MAX_NEWS)
        return not is_copy

    def chat(self, message: Message, slot: int | None, sender: str, text: str) -> None:
        if self.is_news((slot, text), message):
            self.timeline.add(message, "Chat", f"{sender}: {text}")
            self.export_chat(message, sender, text)

    def change_scene(self, message: Message, client: Client, scene: str) -> None:
        who = client.from_server.destination if client.id is None else client.id
        if self.is_news(scene, message) or scene not in self._scene_nodes:
            node = self.timeline.add(message, "Scene", f"{quoted(scene)} for client {who}")
            self._scene_nodes.pop(scene, None)
            if len(self.scenes) < _MAX_SCENES:
                self.scenes.append(scene)
                self._scene_nodes[scene] = node
        elif len(self._scene_nodes[scene].detail) < _LONGEST_DETAIL:
            self._scene_nodes[scene].detail += f", {who}"

    def finish(self) -> None:
        for client in self.clients:
            client.finish()

    def headline(self) -> list[str]:
        facts = [str(self.server)]
        if self.dialect:
            facts.append(f"{self.dialect} dialect")
        return [*facts, plural(len(self._players()), "player")]

    def peers(self) -> list[Node]:
        about = [quoted(self.info["hostname"])] if "hostname" in self.info else []
        about.append(str(self.server))
        if "mapname" in self.info:
            about.append(f"map {self.info['mapname']}")
        if "maxplayers" in self.info:
            about.append(plural(self.info["maxplayers"], "slot"))
        ranked = sorted(self.clients, key=lambda client: (not client.has_joined, client.id or 0))
        clients = [client.node() for client in ranked[:_SHOWN_CLIENTS]]
        if more := len(ranked) - len(clients):
            clients.append(Node("…", plural(more, "more client")))
        return [Node("server", "  ".join(about), clients)]

    def summary(self) -> list[Node]:
        totals = Node("Totals")
        totals.add("messages", self.counts.commonest())
        if self.components:
            totals.add("components", self.components.commonest())
        for client in self._players()[:_SHOWN_CLIENTS]:
            if client.game and (text := client.game.summary()):
                totals.add(client.label, text)
        return [totals]

    def facts(self) -> dict[str, Any]:
        return {
            "server": str(self.server),
            "dialect": self.dialect,
            "server_id": self.server_id,
            "info": self.info,
            "clients": [client.facts() for client in self.clients],
            "scenes": self.scenes,
            "messages": dict(self.counts),
            "components": dict(self.components),
        }

    def charts(self) -> list[Chart]:
        games = {c.label: c.game for c in self._players()[:_SHOWN_CLIENTS] if c.game}
        charts: list[Chart] = [
            lanes
            for label, game in games.items()
            if (lanes := game.buttons.chart(f"Inputs of {label}")).lanes
        ]
        if tracks := {
            label: game.track.points for label, game in games.items() if game.track.points
        }:
            charts.append(Map("Paths of the ships", "world units", tracks))
        if sizes := {
            label: game.entities.means() for label, game in games.items() if game.entities
        }:
            charts.append(Lines("Entities in the world", "entities", sizes))
        if self.components:
            charts.append(Bars("Components sent", "messages", self.components.most_common(12)))
        return charts

    def _players(self) -> list[Client]:
        return [client for client in self.clients if client.has_joined]
