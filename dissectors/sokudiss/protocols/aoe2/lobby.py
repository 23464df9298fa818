"""Finding a game, joining it and setting it up."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from sokudiss.dissection.message import Message
from sokudiss.layout import Values, label
from sokudiss.limits import SECOND, forget_oldest, limit
from sokudiss.protocols.aoe2 import findings
from sokudiss.protocols.aoe2.layers import directplay, lobby
from sokudiss.protocols.aoe2.player import AREA, Player
from sokudiss.sessions.findings import Finding
from sokudiss.sessions.moment import Mark, mark
from sokudiss.sessions.tree import Node
from sokudiss.text import quoted
from sokudiss.transport import addresses

if TYPE_CHECKING:
    from sokudiss.protocols.aoe2.session import Aoe2Session

_MAX_NAMES = limit(256, "names", AREA, "Names remembered for one game", "the oldest are forgotten")
_QUERIES_UNANSWERED, _SEARCH_PATIENCE = 3, 3 * SECOND
_SETTINGS = [
    "map_id",
    "map_description",
    "map_size",
    "game_speed",
    "reveal_map",
    "starting_age",
    "starting_resources",
    "difficulty",
    "victory",
    "victory_limit",
    "max_population",
    "checkboxes",
]


def _setting(fields: Values, name: str) -> str:
    return label(lobby.Settings, name, fields[name])


class Lobby:
    def __init__(self, game: Aoe2Session) -> None:
        self._game = game
        self.is_seen = False
        self.names: dict[int, str] = {}
        self.session_name: str | None = None
        self.host_address: str | None = None
        self.settings: Values = {}
        self._settings_node: Node | None = None
        self._ready: dict[Player, bool] = {}
        self._queries: list[Mark] = []
        self._asked = ""
        self._unanswered: Finding | None = None

    def absorb(self, other: Lobby) -> None:
        self.is_seen |= other.is_seen
        self.names |= other.names
        self.session_name = self.session_name or other.session_name
        self.host_address = self.host_address or other.host_address
        self.settings = self.settings or other.settings

    def directplay(self, message: Message) -> None:
        fields, layout, source = message.fields, message.layout, message.path.source.address
        timeline = self._game.timeline
        self.session_name = fields.get("session_name", self.session_name)
        if layout is directplay.SessionQuery:
            self._search(message)
        elif layout is directplay.SessionReply:
            self.host_address = source
            offer = f"{quoted(self.session_name or '')} at {source}"
            timeline.add(message, "Game found", offer, key=("found", source))
        elif layout is directplay.IdReply:
            self.host_address = source
            if fields["result"]:
                joiner = message.path.destination.address
                text = f"the host {source} refused {joiner} with error {fields['result']:#010x}"
                self._game.report(findings.JOIN_FAILED, text, message, key=joiner)
        elif layout is directplay.DeletePlayer and (
            player := self._game.players.get(fields["network_id"])
        ):
            player.departure = player.departure or "left"
            timeline.add(message, "Left", str(player), key=("left", player))
        for described in directplay.described_players(fields):
            if name := described.get("player_name"):
                self._name(message, described["network_id"], name)

    def ready(self, player: Player, message: Message) -> None:
        player.take_number(message.fields["player_id"])
        is_ready = bool(message.fields["is_ready"])
        if is_ready != self._ready.get(player, False):
            self._ready[player] = is_ready
            text = "Ready" if is_ready else "Not ready"
            self._game.timeline.add(message, text, str(player), key=(text, player))

    def set_up(self, host: Player, message: Message) -> None:
        """One entry shows the latest settings, since those are what the game starts with."""
        self._game.host, self.settings = host, message.fields
        self._settings_node = self._settings_node or self._game.timeline.add(message, "Lobby")
        self.number_players()

    def number_players(self) -> None:
        for slot, network_id in enumerate(self.settings.get("player_network_ids", ()), 1):
            if player := self._game.players.get(network_id):
                player.number = slot

    def side_of(self, player: Player) -> dict[str, str]:
        """The civilisation and team that the lobby gave the player."""
        if player.network_id not in (slots := self.settings.get("player_network_ids", ())):
            return {}
        slot = slots.index(player.network_id)
        lists = {"civilisation": "player_civ_ids", "team": "teams"}
        return {
            key: label(lobby.Settings, name, self.settings[name][slot : slot + 1]).strip("[]")
            for key, name in lists.items()
        }

    def facts(self) -> dict[str, Any]:
        return {name: self.settings[name] for name in _SETTINGS if name in self.settings}

    def check_search(self, now: int) -> None:
        queries, is_answered = self._queries, self.host_address or self._game.players
        is_long = queries and now - queries[0].time >= _SEARCH_PATIENCE
        if len(queries) >= _QUERIES_UNANSWERED and is_long and not is_answered:
            text = (
                f"{self._asked} never answered the search for games: it has no lobby open, a "
                "firewall or router blocks the query or the reply, or the capture leaves out TCP"
            )
            self._unanswered = self._unanswered or self._game.report(
                findings.SEARCH_UNANSWERED, text, *queries
            )

    def finish(self) -> None:
        if self._unanswered and (self.host_address or self._game.players):
            self._game.context.findings.withdraw(self._unanswered)
        if node := self._settings_node:
            say = {name: _setting(self.settings, name) for name in self.facts()}
            place = say.get("map_description") or f"map {say['map_id']}"
            node.detail = f"{place}, {say['map_size']}, population {say['max_population']}"
            start = f"{say['starting_age']} age, {say['starting_resources']} resources"
            node.add("start", f"{start}, {say['game_speed']} speed")
            node.add("victory", say["victory"])
            if self.settings["checkboxes"]:
                node.add("options", say["checkboxes"].replace("+", ", "))

    def _search(self, message: Message) -> None:
        source, asked = message.path.source.address, message.path.destination.address
        where = "its network" if is_broadcast(message) else asked
        self._game.timeline.add(message, "Search", f"{source} asks {where}", key=(source, asked))
        if not is_broadcast(message) and len(self._queries) < _QUERIES_UNANSWERED:
            self._asked = asked
            self._queries.append(mark(message))

    def _name(self, message: Message, network_id: int, name: str) -> None:
        if network_id not in self.names and message.layout is directplay.CreatePlayer:
            joiner = f"{quoted(name)} from {message.path.source.address}"
            self._game.timeline.add(message, "Joined", joiner)
        self.names[network_id] = name
        forget_oldest(self.names, _MAX_NAMES)
        if player := self._game.players.get(network_id):
            player.name = name


def is_broadcast(message: Message) -> bool:
    return addresses.is_broadcast(message.path.destination.address)
