"""The one place that knows the list of protocols."""

from functools import cache
from importlib import import_module

from sokudiss.dissection.protocol import Protocol
from sokudiss.errors import SokudissError

ENTRY_POINT_GROUP = "sokudiss.protocols"
_BUILT_IN = ("soku", "retroarch", "ogar", "aoe2", "rtype")

plugin_problems: dict[str, None] = {}
"""Why plugins were left out. One broken package must not stop the other games."""


@cache
def built_in() -> list[Protocol]:
    return [import_module(f"sokudiss.protocols.{name}").PROTOCOL for name in _BUILT_IN]


@cache
def plugins() -> list[Protocol]:
    """Looked up only when needed: scanning the installed packages is slow."""
    from importlib.metadata import entry_points

    found: dict[str, Protocol] = {}
    for entry in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda entry: entry.name):
        try:
            protocol = entry.load()
            if not isinstance(protocol, Protocol):
                raise TypeError(f"{entry.value} is not a Protocol instance")
            if protocol.name in (*_BUILT_IN, *found):
                raise ValueError(f"the name {protocol.name} is taken")
            found[protocol.name] = protocol
        except Exception as error:
            plugin_problems[f"the plugin {entry.name} was left out: {error}"] = None
    return list(found.values())


def every_protocol() -> list[Protocol]:
    return built_in() + plugins()


def loadable() -> list[Protocol]:
    """Every protocol whose code loads. This imports them all."""
    working = []
    for protocol in every_protocol():
        try:
            working += [protocol] if protocol.parts else []
        except SokudissError as error:
            plugin_problems[str(error)] = None
    return working


def find(name: str) -> Protocol | None:
    protocols = built_in() if name in _BUILT_IN else plugins()
    return next((protocol for protocol in protocols if protocol.name == name), None)


def named(name: str) -> Protocol:
    if protocol := find(name):
        return protocol
    names = ", ".join(protocol.name for protocol in every_protocol())
    complaint = f"there is no protocol {name!r}; choose from {names}"
    raise SokudissError("; ".join([complaint, *plugin_problems]))
