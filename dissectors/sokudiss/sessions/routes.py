"""Probed routes as evidence of a session, and the places on them where a fault can lie."""

from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import NamedTuple

from sokudiss.dissection.message import Message
from sokudiss.sessions.link import Link, hops_of
from sokudiss.sessions.peers import Peer
from sokudiss.transport.path import Payload
from sokudiss.transport.probes.route import Hop, Route


class ProbedRoute(NamedTuple):
    route: Route
    prober: str
    """The address by which the session knows the route's source. A NAT may lie between."""
    target: str | None
    """The same of its target. None if that is known to be no peer."""
    game_routers: int | None = None
    """How many routers the game's packets from the target passed."""


class Place(StrEnum):
    HOME = "home"
    """Between a player's machine and their own router."""
    ACCESS = "access"
    """Between their router and their provider."""
    PATH = "path"
    """Further along, on neither player's line."""


class Site(NamedTuple):
    place: Place
    owner: Peer | None = None


class Stretch(NamedTuple):
    """The part of a prober's route between a sound hop and one that suffered."""

    prober: Peer
    sound: Hop
    suffering: Hop


class Location(NamedTuple):
    """What probes tell of where a fault lay."""

    sites: frozenset[Site]
    """Those that they leave open. None at all if they clear the whole link."""
    stretch: Stretch | None = None

    @property
    def place(self) -> Place | None:
        return next(iter(self.sites)).place if len(self.sites) == 1 else None

    @property
    def owners(self) -> set[Peer | None]:
        return {site.owner for site in self.sites}


def probed_routes(routes: Iterable[Route], routers: Mapping[str, int]) -> list[ProbedRoute]:
    """One capture's routes. `routers` are the `game_routers` by address."""
    return [ProbedRoute(r, r.source, r.target, routers.get(r.target)) for r in routes]


def routers_passed(links: Iterable[Link]) -> dict[str, int]:
    """By a sender's address, how many routers its latest packet passed."""
    return {
        link.heard.path.source.address: hops
        for link in links
        if isinstance(link.heard, Message | Payload) and (hops := hops_of(link.heard)) is not None
    }
