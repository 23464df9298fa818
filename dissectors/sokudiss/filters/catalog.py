"""Every field by name. A protocol is loaded only when one of its fields is asked for."""

from collections.abc import Iterator
from difflib import get_close_matches

from sokudiss.capture.taps import Clock
from sokudiss.dissection.protocol import Protocol
from sokudiss.filters.field import FilterError, FilterField
from sokudiss.filters.frame_fields import frame_fields
from sokudiss.protocols import registry

# Wireshark's fields that have only a near equal here.
_WIRESHARKS = {
    "tcp.stream": "game.flow",
    "udp.stream": "game.flow",
    "frame.time": "frame.time_epoch",
    "frame.protocols": "game.protocol",
    "_ws.col.Info": "game.summary",
    "_ws.col.Protocol": "game.protocol",
}


class Catalog:
    def __init__(self, clock: Clock | None = None) -> None:
        self.common = frame_fields(clock or Clock())
        self._games: dict[str, dict[str, FilterField]] = {}

    def __iter__(self) -> Iterator[FilterField]:
        yield from self.common.values()
        for protocol in registry.load_all().protocols:
            yield from self.of(protocol).values()

    def of(self, protocol: Protocol) -> dict[str, FilterField]:
        from sokudiss.filters.game_fields import game_fields

        if protocol.name not in self._games:
            self._games[protocol.name] = game_fields(protocol)
        return self._games[protocol.name]

    def find(self, name: str) -> FilterField | None:
        if name in self.common:
            return self.common[name]
        prefix = name.partition(".")[0]
        protocol = registry.find(prefix) if prefix.isidentifier() and prefix.islower() else None
        return self.of(protocol).get(name) if protocol else None

    def named(self, name: str) -> FilterField:
        if field := self.find(name):
            return field
        nearest = self.nearest(name)
        hint = f"did you mean {nearest}?" if nearest else "`sokudiss fields` lists them"
        raise FilterError(f"there is no field {name!r}; {hint}")

    def names_like(self, start: str) -> dict[str, str]:
        """For completion: the names that start so, with their descriptions."""
        prefix, dot, _ = start.partition(".")
        found = {name: field.doc for name, field in self.common.items()}
        for protocol in registry.every_protocol():
            if dot and protocol.name == prefix:
                found |= {name: field.doc for name, field in self.of(protocol).items()}
            elif not dot:
                found[f"{protocol.name}."] = protocol.title
        return {name: doc for name, doc in found.items() if name.startswith(start)}

    def nearest(self, name: str) -> str | None:
        if name in _WIRESHARKS:
            return _WIRESHARKS[name]
        names = [field.name for field in self]
        prefix, _, last = name.rpartition(".")
        nested = [n for n in names if n.startswith(prefix) and n.endswith(f".{last}")]
        close = get_close_matches(name.lower(), names, n=1, cutoff=0.5)
        return min(nested, key=len) if nested else close[0] if close else None
