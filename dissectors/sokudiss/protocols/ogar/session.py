"""One server and the clients that the capture shows on it."""

from collections import Counter
from collections.abc import Hashable
from math import isnan
from typing import Any

from sokudiss.dissection.protocol import Protocol
from sokudiss.layout import Values
from sokudiss.limits import SECOND, forget_oldest, limit
from sokudiss.protocols.ogar import findings, overview
from sokudiss.protocols.ogar.client import Client
from sokudiss.protocols.ogar.dialects import Greeting
from sokudiss.protocols.ogar.labels import CELL_TYPES, PLAYER
from sokudiss.protocols.ogar.layers import legacy_server, modern
from sokudiss.protocols.ogar.player import cell_name
from sokudiss.protocols.ogar.server import Server
from sokudiss.protocols.ogar.view import MAX_NAME_LENGTH, Cell, Meal
from sokudiss.sessions.charts import Chart, Lines, Map
from sokudiss.sessions.context import Context
from sokudiss.sessions.moment import Moment
from sokudiss.sessions.session import Session
from sokudiss.sessions.tree import Node
from sokudiss.text import quoted
from sokudiss.transport.path import Path

_MAX_SHOWN = limit(
    16, "clients", "OgarII", "Clients drawn for one server", "the rest are in `report --json`"
)
_MAX_PAIRS = limit(2000, "pairs", "OgarII", "Who ate whom", "new pairs are only exported")
_MAX_RECENT = limit(
    1024, "events", "OgarII", "Chat and meals compared between clients", "repeats count again"
)
_MAX_BOARD = limit(32, "entries", "OgarII", "The last leaderboard", "the rest are left out")
_SAME_EVENT = 2 * SECOND
_NAN_SHARES_FROM = (1, 3, 3)


class OgarSession(Session):
    def __init__(self, protocol: Protocol, context: Context, path: Path, first: Moment) -> None:
        super().__init__(protocol, context, path, first)
        self.address = path.destination
        self.server = Server(self)
        self.clients: list[Client] = []
        self.meals: Counter[tuple[Cell | None, Cell]] = Counter()
        self.chat_lines = 0
        self._board: tuple[Client, Values] | None = None
        self._recent: dict[Hashable, tuple[int, int]] = {}

    def admit(self, path: Path) -> Client:
        self.include(path)
        client = Client(self, path, len(self.clients) + 1)
        self.clients.append(client)
        if len(self.clients) <= _MAX_SHOWN:
            self.links += [client.health.up, client.health.down]
        return client

    def happened(
        self, client: Client, at: Moment, event: str, text: str, mass: float | None = None
    ) -> None:
        self.timeline.add(at, text, "" if mass is None else f"mass {mass:,.0f}")
        self._export(client, at, event, client.player.name, "", mass)

    def meal(self, client: Client, at: Moment, meal: Meal) -> None:
        if meal.is_eater_own:
            text = f"{client} eats {cell_name(meal.victim)}"
            self.timeline.add(at, text, key=(text, client.player.actions["spawns"]))
        if self._is_news(client, at, meal.ids):
            pair = (meal.eater and meal.eater._replace(color=b""), meal.victim._replace(color=b""))
            if pair in self.meals or len(self.meals) < _MAX_PAIRS:
                self.meals[pair] += 1
            self._export(client, at, "eat", _plain_name(meal.eater), meal.victim.name, None)

    def chat(self, client: Client, at: Moment, line: Values) -> None:
        sender, text = line["sender"], line["text"]
        if self._is_news(client, at, hash((sender, text))):
            self.chat_lines += 1
            self.timeline.add(at, f"{quoted(sender[:MAX_NAME_LENGTH])} says", quoted(text))
            self.export_chat(at, sender, text)

    def leaderboard(self, client: Client, at: Moment, board: Values) -> None:
        player = client.player
        for position, rank in enumerate(board.get("ranking", ()), 1):
            if _is_own(rank, client):
                position = rank.get("position", position)
                player.best_rank = min(player.best_rank or position, position)
        # Any server sends NaN while its world is empty.
        is_affected = "type" in board and (self.server.version or ()) >= _NAN_SHARES_FROM
        if is_affected and any(map(isnan, board["shares"])):
            text = "the server sends NaN for the team shares, so its clients can draw no chart"
            self.report(findings.NO_TEAM_SHARES, text, at)
        self._board = client, board

    def finish(self) -> None:
        for client in self.clients:
            up, down = client.health.up, client.health.down
            up.sender = down.receiver = str(client)
            if client.number > _MAX_SHOWN:
                up.finish()

    def headline(self) -> list[str]:
        server, name = self.server, self.server.world.get("name")
        program = [None if server.is_ogarii else server.software, server.version_text]
        facts = [name and quoted(name), " ".join(filter(None, program)), server.mode_text]
        is_encrypted = any(client.path.encrypted for client in self.clients)
        return [str(self.address), *filter(None, facts), *["TLS"] * is_encrypted]

    def peers(self) -> list[Node]:
        return [overview.peers(self, _MAX_SHOWN)]

    def summary(self) -> list[Node]:
        return overview.summary(self, _MAX_SHOWN)

    def last_board(self) -> dict[str, Any]:
        """The same for every dialect: `ranking`, `shares` or `lines`."""
        if self._board is None:
            return {}
        client, board = self._board
        ranking = [
            {
                "position": rank.get("position", position),
                "name": rank.get("name", client.player.name)[:MAX_NAME_LENGTH],
            }
            for position, rank in enumerate(board.get("ranking", ()), 1)
        ]
        shares = board.get("shares") or [team["share"] for team in board.get("teams", ())]
        kinds = {
            "ranking": ranking,
            "shares": [share if 0 <= share <= 1 else None for share in shares],
            "lines": board.get("lines", []),
        }
        return {kind: entries[:_MAX_BOARD] for kind, entries in kinds.items() if entries}

    def facts(self) -> dict[str, Any]:
        server = self.server
        return {
            "server": {
                **server.world,
                "address": str(self.address),
                "software": server.software,
                "version": server.version_text,
                "gamemode": server.mode_text,
                "border": server.border,
                "peak_load": server.peak_load,
            },
            "clients": [overview.client_facts(client) for client in self.clients],
            "leaderboard": self.last_board(),
            "meals": [
                {"eater": _plain_name(eater), "victim": victim.name, "cells": count}
                for (eater, victim), count in self.meals.most_common()
            ],
            "chat_lines": self.chat_lines,
        }

    def charts(self) -> list[Chart]:
        players = {f"{c} {c.address}": c.player for c in self.clients[:_MAX_SHOWN]}
        masses = {name: p.masses.means() for name, p in players.items() if p.masses}
        tracks = {name: p.track.points for name, p in players.items() if p.track.points}
        charts: list[Chart] = [Lines("Mass", "mass", masses)] if masses else []
        if tracks:
            charts.append(Map("Path", "world units", tracks))
        if loads := self.server.loads:
            charts.append(Lines("Server load", "% of a tick", {"server": loads.means(100)}))
        return charts

    def _is_news(self, client: Client, at: Moment, event: Hashable) -> bool:
        """Every client in a world hears of the same event."""
        witness, time = self._recent.get(event, (client.number, 0))
        if witness != client.number and abs(at.time - time) < _SAME_EVENT:
            return False
        self._recent.pop(event, None)
        self._recent[event] = client.number, at.time
        forget_oldest(self._recent, _MAX_RECENT)
        return True

    def _export(
        self, client: Client, at: Moment, event: str, player: str, victim: str, mass: float | None
    ) -> None:
        row = {"client": client.number, "event": event, "player": player, "victim": victim}
        self.export_row("events", {**row, "mass": "" if mass is None else round(mass)}, at)


def _plain_name(cell: Cell | None) -> str:
    if cell is None or cell.type != PLAYER:
        return f"({CELL_TYPES.get(cell.type, 'cell') if cell else 'unseen'})"
    return cell.name


def _is_own(rank: Values, client: Client) -> bool:
    if "value" in rank:
        own = (
            {1} if client.greeting == Greeting(is_legacy=True, number=6) else client.player.view.own
        )
        return rank["value"] in own
    return bool(rank["flags"] & (modern.HIGHLIGHTED if "position" in rank else legacy_server.YOU))
