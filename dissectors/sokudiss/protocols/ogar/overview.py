"""A session in words."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from sokudiss.protocols.ogar.labels import TEAMS
from sokudiss.protocols.ogar.player import cell_name
from sokudiss.sessions.tree import Node
from sokudiss.text import plural, quoted

if TYPE_CHECKING:
    from sokudiss.protocols.ogar.client import Client
    from sokudiss.protocols.ogar.session import OgarSession

_SHOWN_MEALS = 10
_CELL_LISTS = ("added", "updated", "eaten", "removed")
_ACTIONS = ("spawns", "deaths", "splits", "ejects", "players_cells_eaten")


def _role(client: Client) -> str:
    player = client.player
    return "player" if player.has_played else "spectator" if player.has_watched else "client"


def peers(session: OgarSession, shown: int) -> Node:
    server = Node("server", str(session.address))
    for client in session.clients[:shown]:
        role = _role(client)
        details = filter(None, [str(client.address), str(client.greeting or "")])
        name = f"{role} {client}" if client.player.name else str(client)
        if role != "client" and not client.player.name:
            name += f" ({role})"
        server.add(name, ", ".join(details))
    if len(session.clients) > shown:
        server.add("…", plural(len(session.clients) - shown, "more client"))
    return server


def summary(session: OgarSession, shown: int) -> list[Node]:
    nodes = [
        Node(
            "Players", children=[_player(c) for c in session.clients[:shown] if c.player.has_played]
        ),
        Node("Who ate whom", "in cells", _meals(session)),
        Node("Last leaderboard", children=_board(session.last_board())),
        Node("World", children=_world(session)),
    ]
    return [node for node in nodes if node.children]


def client_facts(client: Client) -> dict[str, Any]:
    player = client.player
    return {
        "number": client.number,
        "address": str(client.address),
        "name": player.name,
        "role": _role(client),
        "dialect": client.greeting and str(client.greeting),
        "tls": client.path.encrypted,
        "peak_mass": player.peak_mass,
        "best_rank": player.best_rank,
        **{action: player.actions[action] for action in _ACTIONS},
        "cells": {name: player.view.counts[name] for name in _CELL_LISTS},
        "close": client.close,
    }


def _player(client: Client) -> Node:
    player = client.player
    rank = f", best rank {player.best_rank}" if player.best_rank else ""
    node = Node(str(client), f"peak mass {player.peak_mass:,.0f}{rank}")
    counts = [plural(player.actions[f"{noun}s"], noun) for noun in ("spawn", "death", "split")]
    node.add(f"ate {plural(player.view.own_eaten, 'cell')}", ", ".join(counts))
    return node


def _meals(session: OgarSession) -> list[Node]:
    nodes = []
    for (eater, victim), count in session.meals.most_common(_SHOWN_MEALS):
        nodes.append(Node(f"{cell_name(eater)} ate {cell_name(victim)}"))
        nodes[-1].count = count
    if len(session.meals) > _SHOWN_MEALS:
        nodes.append(Node("…", plural(len(session.meals) - _SHOWN_MEALS, "more pair")))
    return nodes


def _board(board: dict[str, Any]) -> list[Node]:
    shares = board.get("shares", [])
    teams = TEAMS if len(shares) == len(TEAMS) else [f"team {n + 1}" for n in range(len(shares))]
    return [
        *(Node(f"{rank['position']}.", quoted(rank["name"])) for rank in board.get("ranking", ())),
        *(
            Node(team, "unknown" if share is None else f"{share:.0%}")
            for team, share in zip(teams, shares, strict=True)
        ),
        *(Node(quoted(line)) for line in board.get("lines", ())),
    ]


def _world(session: OgarSession) -> list[Node]:
    server, nodes = session.server, []
    if border := server.border:
        width, height = border["right"] - border["left"], border["bottom"] - border["top"]
        nodes.append(Node("size", f"{width:,.0f} × {height:,.0f}"))
    world = server.world
    if {"humans", "bots", "limit"} <= world.keys():
        humans, bots = plural(world["humans"], "human"), plural(world["bots"], "bot")
        nodes.append(Node("population", f"{humans} of {world['limit']} allowed, {bots}"))
    elif {"players", "limit"} <= world.keys():
        players = plural(world["players"], "player")
        nodes.append(Node("population", f"{players} of {world['limit']} allowed"))
    if server.peak_load is not None:
        nodes.append(Node("load", f"at most {server.peak_load:.0%} of a tick"))
    return nodes
