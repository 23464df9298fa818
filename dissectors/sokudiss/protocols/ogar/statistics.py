"""Reading the JSON of a legacy STATISTICS message into the fields of `world`."""

import re
from typing import Any

_KEYS: dict[str, tuple[type, tuple[str, ...]]] = {
    "name": (str, ("name",)),
    "gamemode": (str, ("gamemode", "mode")),
    "load": (float, ("loadTime", "update")),
    "uptime": (int, ("uptime",)),
    "limit": (int, ("limit", "playersLimit")),
    "humans": (int, ("external",)),
    "bots": (int, ("internal",)),
    "playing": (int, ("playing", "playersAlive")),
    "spectating": (int, ("spectating", "playersSpect")),
    "players": (int, ("playersTotal",)),
}
"""Each field's type and JSON keys: OgarII's own, then the one that MultiOgar introduced."""
_DECIMAL = re.compile(r"[0-9]+(\.[0-9]+)?")


def world_fields(sent: dict[str, Any]) -> dict[str, Any]:
    """The known values that fit their fields. The others are left out."""
    world = {}
    for name, (kind, keys) in _KEYS.items():
        value = _converted(next((sent[key] for key in keys if key in sent), None), kind)
        if value is not None:
            world[name] = value
    if "humans" in world:
        world.pop("players", None)
    return world


def _converted(value: object, kind: type) -> Any:
    if kind is str:
        # JSON can hold lone surrogates, which cannot be printed.
        return value.encode(errors="backslashreplace").decode() if isinstance(value, str) else None
    # MultiOgar sends its load as text.
    if isinstance(value, str) and _DECIMAL.fullmatch(value):
        value = float(value)
    return kind(value) if isinstance(value, int | float) and 0 <= value < 1 << 32 else None
