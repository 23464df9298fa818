"""One client's lives: spawns, meals, mass and path."""

from __future__ import annotations

from collections import Counter
from math import isfinite
from typing import TYPE_CHECKING

from sokudiss.layout import Values
from sokudiss.limits import MILLISECOND
from sokudiss.protocols.ogar.labels import CELL_TYPES, PLAYER
from sokudiss.protocols.ogar.view import Cell, View
from sokudiss.sessions.moment import Moment
from sokudiss.sessions.series import Series, Track
from sokudiss.text import quoted

if TYPE_CHECKING:
    from sokudiss.protocols.ogar.client import Client


def cell_name(cell: Cell | None) -> str:
    if cell is None:
        return "an unseen cell"
    if cell.type != PLAYER:
        return f"a {CELL_TYPES.get(cell.type, 'cell')}"
    return quoted(cell.name) if cell.name else "a nameless player"


class Player:
    def __init__(self, client: Client) -> None:
        self.name = ""
        self.view = View()
        self.actions: Counter[str] = Counter()
        self.peak_mass = 0.0
        self.best_rank: int | None = None
        self.has_played = self.has_watched = False
        self.masses, self.track = Series(200 * MILLISECOND), Track()
        self._client, self._session = client, client.session
        self._is_alive = self._is_watching = self._wants_to_spawn = False
        self._mass = 0.0

    def asked_to_spawn(self) -> None:
        self._wants_to_spawn = True

    @property
    def is_spawning(self) -> bool:
        return self._wants_to_spawn and not self._is_alive

    def spectates(self, at: Moment) -> None:
        if not self._is_alive and not self._is_watching:
            self._is_watching = self.has_watched = True
            self._session.happened(self._client, at, "spectate", f"{self._client} spectates")

    def camera_moved(self, camera: Values) -> None:
        if self._is_watching and self._session.context.charts:
            self._went(camera["x"], camera["y"])

    def cleared(self) -> None:
        self.view.clear()
        self._is_alive = self._is_watching = False

    def cells(self, at: Moment, fields: Values) -> None:
        view = self.view
        if "cells" in fields:
            view.apply_legacy(fields["cells"])
        else:
            view.apply_modern(fields["added"], fields["updated"])
        if not self._is_alive and view.is_alive:
            self._spawned(at)
        killer = None
        for meal in view.eat(fields["eaten"]) if fields["eaten"] else ():
            self._session.meal(self._client, at, meal)
            self.actions["players_cells_eaten"] += meal.is_eater_own
            killer = meal if meal.is_victim_own else killer
        if fields["removed"] and view.remove(fields["removed"]) and self._is_alive:
            self._died(at, cell_name(killer.eater) if killer else "")
        if view.is_alive:
            self._mass = view.mass
            self.peak_mass = max(self.peak_mass, self._mass)
        if self.has_played and self._session.context.charts:
            self._plot(at)

    def _plot(self, at: Moment) -> None:
        self.masses.add(at.time, self._mass if self._is_alive else 0)
        if centre := self.view.centre:
            self._went(*centre)

    def _went(self, x: float, y: float) -> None:
        if isfinite(x + y):
            self.track.add(x, y)

    def _spawned(self, at: Moment) -> None:
        client, before = self._client, str(self._client)
        self.name, self._mass = self.view.own_name, self.view.mass
        self._is_alive, self._is_watching, self.has_played = True, False, True
        # In a capture that begins mid-game, the first own cell may come from a split.
        is_spawn = self._wants_to_spawn or client.greeting is not None
        self.actions["spawns"] += is_spawn
        self._wants_to_spawn = False
        text = f"{before} {'spawns' if is_spawn else 'plays'}"
        text += f" as {client}" if before != str(client) else ""
        event = "spawn" if is_spawn else "play"
        self._session.happened(client, at, event, text, mass=self._mass)

    def _died(self, at: Moment, killer: str) -> None:
        self._is_alive = self._wants_to_spawn = False
        self.actions["deaths"] += 1
        text = f"{self._client} is eaten by {killer}" if killer else f"{self._client} dies"
        self._session.happened(self._client, at, "death", text, mass=self._mass)
