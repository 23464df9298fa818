"""The world as one client sees it."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from sokudiss.layout import Values
from sokudiss.limits import limit
from sokudiss.protocols.ogar.labels import EJECTED, PELLET, PLAYER, VIRUS
from sokudiss.protocols.ogar.layers import legacy_server, modern

_MAX_CELLS = limit(
    50_000, "cells", "OgarII", "Cells in one client's view", "the view starts afresh"
)
_MAX_OWN = limit(1024, "cells", "OgarII", "One client's own cells", "the rest count as others'")
LONGEST_NAME = limit(64, "characters", "OgarII", "A name in the overview", "it is cut")


class Cell(NamedTuple):
    type: int
    name: str = ""
    color: bytes = b""


class Meal(NamedTuple):
    """A player's cell eaten by something other than that player."""

    ids: tuple[int, int]
    eater: Cell | None
    victim: Cell
    by_client: bool
    of_client: bool


_PELLET = Cell(PELLET)


class View:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.cells: dict[int, Cell] = {}
        self.own: set[int] = set()
        self.own_eaten = 0
        """Cells of any kind that the client ate."""
        self._places: dict[int, dict[str, float]] = {}
        """Of own cells that have been heard of since the last hole."""

    @property
    def mass(self) -> float:
        return sum(place.get("size", 0) ** 2 for place in self._places.values()) / 100

    @property
    def centre(self) -> tuple[float, float] | None:
        places = [place for place in self._places.values() if "x" in place]
        if not places:
            return None
        return sum(p["x"] for p in places) / len(places), sum(p["y"] for p in places) / len(places)

    @property
    def is_alive(self) -> bool:
        return bool(self._places)

    @property
    def own_name(self) -> str:
        return next((self.cells[id].name for id in self.own if id in self.cells), "")

    def clear(self) -> None:
        self.cells.clear()
        self.own.clear()
        self._places.clear()

    def doubt(self) -> None:
        """Lost bytes may have removed own cells, so each counts again only once it changes."""
        self._places.clear()

    def claim(self, id: int) -> None:
        if len(self.own) < _MAX_OWN:
            self.own.add(id)

    def apply_modern(self, added: list[Values], updated: list[Values]) -> None:
        self._stay_in_bounds()
        cells, own = self.cells, self.own
        for cell in added:
            if cell["type"] == PELLET:
                continue
            name = cell.get("name", "")[:LONGEST_NAME]
            cells[cell["id"]] = Cell(cell["type"], name, cell["color"])
            if cell["flags"] & modern.OWNED:
                self.claim(cell["id"])
                self._move(cell)
        for cell in updated:
            if cell["id"] in own:
                self._move(cell)
            if "name" in cell and (known := cells.get(cell["id"])):
                cells[cell["id"]] = known._replace(name=cell["name"][:LONGEST_NAME])
        self.counts["added"] += len(added)
        self.counts["updated"] += len(updated)

    def apply_legacy(self, records: list[Values]) -> None:
        self._stay_in_bounds()
        cells, own, before = self.cells, self.own, len(self.cells)
        for cell in records:
            id = cell["id"]
            if id not in cells or cell.get("name"):
                cells[id] = self._legacy_cell(cell)
            if id in own:
                self._move(cell)
        self.counts["added"] += (added := len(cells) - before)
        self.counts["updated"] += len(records) - added

    def eat(self, eaten: list[Values]) -> list[Meal]:
        meals = []
        for pair in eaten:
            ids = pair["eater"], pair["victim"]
            by_client, of_client = ids[0] in self.own, ids[1] in self.own
            self.own_eaten += by_client and not of_client
            victim = self.cells.get(ids[1])
            if victim and victim.type == PLAYER:
                eater = self.cells.get(ids[0])
                # A player's cells share a name and a colour, and merge by eating each other.
                if not (by_client and of_client if by_client or of_client else eater == victim):
                    meals.append(Meal(ids, eater, victim, by_client, of_client))
        self.counts["eaten"] += len(eaten)
        return meals

    def remove(self, ids: list[int]) -> bool:
        """Whether that took the client's last cell."""
        for id in ids:
            self.cells.pop(id, None)
        self.counts["removed"] += len(ids)
        return not self.own.isdisjoint(ids) and self._lose(self.own.intersection(ids))

    def _stay_in_bounds(self) -> None:
        if len(self.cells) > _MAX_CELLS:
            self.clear()

    def _lose(self, ids: Iterable[int]) -> bool:
        for id in ids:
            self.own.remove(id)
            self._places.pop(id, None)
        return not self._places

    def _move(self, cell: Values) -> None:
        if cell["id"] in self.own:
            place = self._places.setdefault(cell["id"], {})
            place.update((key, cell[key]) for key in ("x", "y", "size") if key in cell)

    def _legacy_cell(self, cell: Values) -> Cell:
        """There is no type field, so a nameless stranger passes for a pellet."""
        if cell.get("name") or cell["id"] in self.own:
            return Cell(PLAYER, cell.get("name", "")[:LONGEST_NAME], cell.get("color", b""))
        if cell["flags"] & legacy_server.SPIKED:
            return Cell(VIRUS)
        return Cell(EJECTED) if cell["flags"] & legacy_server.EJECTED else _PELLET
