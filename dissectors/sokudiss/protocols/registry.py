"""The one place that knows the list of protocols."""

from functools import cache
from importlib import import_module
from os import PathLike
from typing import NamedTuple

from sokudiss.dissection.protocol import Protocol
from sokudiss.errors import SokudissError

ENTRY_POINT_GROUP = "sokudiss.protocols"
_BUILT_IN = ("soku", "retroarch", "ogar", "aoe2", "rtype", "enet", "ggpo", "quake3")
FILES: list[PathLike[str]] = []
"""The plugin files that have been run."""
FROM_FILES: list[Protocol] = []
"""The games that those files declare."""
EXTENDED: dict[str, Protocol] = {}
"""The games to which `extend` has added messages."""


class Loaded(NamedTuple):
    protocols: tuple[Protocol, ...]
    problems: tuple[str, ...]
    """Why any plugin was left out. One broken package must not stop the other games."""


def is_built_in(name: str) -> bool:
    return name in _BUILT_IN


@cache
def built_in() -> list[Protocol]:
    return [import_module(f"sokudiss.protocols.{name}").PROTOCOL for name in _BUILT_IN]


@cache
def plugins() -> Loaded:
    """The games from plugin files and installed packages. The first call scans, which is slow."""
    from importlib.metadata import entry_points

    found = {protocol.name: protocol for protocol in FROM_FILES}
    problems = []
    for entry in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda entry: entry.name):
        try:
            protocol = entry.load()
            if not isinstance(protocol, Protocol):
                raise TypeError(f"{entry.value} is not a Protocol instance")
            if protocol.name in (*_BUILT_IN, *found):
                raise ValueError(f"the name {protocol.name} is taken")
            found[protocol.name] = protocol
        except Exception as error:
            problems.append(f"the plugin {entry.name} was left out: {error}")
    return Loaded(tuple(found.values()), tuple(problems))


def has_loaded_plugins() -> bool:
    """Whether any plugin's code has run. It does not scan for more."""
    return bool(FILES or (plugins.cache_info().currsize and any(plugins())))


def every_protocol() -> list[Protocol]:
    return [*built_in(), *plugins().protocols]


def load_all() -> Loaded:
    """Import the layouts and dissectors of every protocol."""
    working, problems = [], list(plugins().problems)
    for protocol in every_protocol():
        try:
            _ = protocol.parts
            working.append(protocol)
        except SokudissError as error:
            problems.append(str(error))
    return Loaded(tuple(working), tuple(problems))


def find(name: str) -> Protocol | None:
    protocols = built_in() if is_built_in(name) else plugins().protocols
    return next((protocol for protocol in protocols if protocol.name == name), None)


def named(name: str) -> Protocol:
    if protocol := find(name):
        return protocol
    names = ", ".join(protocol.name for protocol in every_protocol())
    complaint = f"there is no protocol {name!r}; choose from {names}"
    raise SokudissError("; ".join([complaint, *plugins().problems]))
