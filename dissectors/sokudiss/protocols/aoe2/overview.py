"""A game in words, as data and as pictures."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, Any

from sokudiss.limits import SECOND
from sokudiss.protocols.aoe2.player import Player
from sokudiss.records import jsonable
from sokudiss.sessions.charts import Bars, Chart, Lines
from sokudiss.sessions.tree import Node
from sokudiss.text import duration, plural, quoted

if TYPE_CHECKING:
    from sokudiss.protocols.aoe2.session import Aoe2Session

_MINUTE = 60 * SECOND
_COMMONEST = 3


def _players(game: Aoe2Session) -> list[Player]:
    return sorted(game.players.values(), key=lambda player: player.number or 9)


def _host(game: Aoe2Session) -> Player | None:
    at_address = (p for p in game.players.values() if p.endpoint.address == game.lobby.host_address)
    return game.host or next(at_address, None)


def _actions_a_minute(game: Aoe2Session, player: Player) -> float | None:
    time = game.lockstep.playing_time
    return player.actions.total() * _MINUTE / time if time >= _MINUTE // 6 else None


def _commonest(actions: Counter[str]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in actions.most_common(_COMMONEST))


def headline(game: Aoe2Session) -> list[str]:
    first = _host(game) or next(iter(_players(game)), None)
    asked = next(iter(game.paths.values())).destination
    facts = [str(first.endpoint if first else game.lobby.host_address or asked)]
    if game.lobby.session_name:
        facts.append(quoted(game.lobby.session_name))
    return facts


def peers(game: Aoe2Session) -> list[Node]:
    nodes, host = [], _host(game)
    for player in _players(game):
        role = f"player {player.number}" if player.number else "player"
        about = ["host" if player is host else "", *game.lobby.side_of(player).values()]
        about.append(player.departure or "")
        name = f"{role} {player}" if player.name else role
        nodes.append(Node(f"{name} {player.endpoint}", ", ".join(filter(None, about))))
    unheard = {channel.path.destination: None for channel in game.channels if not channel.receiver}
    nodes += [Node(f"player {endpoint}", "sent nothing in this capture") for endpoint in unheard]
    return nodes or [Node(address) for address in game.addresses]


def summary(game: Aoe2Session) -> list[Node]:
    nodes = []
    lockstep, story, checksums = game.lockstep, game.story, game.checksums
    if lockstep.turn >= 0:
        turns = Node("Turns", f"{lockstep.first_turn}-{lockstep.turn}")
        if lockstep.turns:
            turns.detail += f", {duration(lockstep.playing_time / lockstep.turns)} each on average"
        if story.turn_length_changes:
            changes = plural(story.turn_length_changes, "change")
            turns.add(
                "set by the host", f"{story.shortest_turn}-{story.longest_turn} ms, {changes}"
            )
        nodes.append(turns)
    if checksums.compared:
        verdict = f"{checksums.differing:,} differing" if checksums.differing else "all in sync"
        nodes.append(Node("Checksums", f"{plural(checksums.compared, 'turn')} compared, {verdict}"))
    actions = Node("Actions")
    for player in _players(game):
        if total := player.actions.total():
            rate = _actions_a_minute(game, player)
            pace = "" if rate is None else f" ({rate:.0f} a minute)"
            actions.add(str(player), f"{total:,}{pace}: {_commonest(player.actions)}")
    if computer := story.computer_actions:
        actions.add("computer players", f"{computer.total():,}: {_commonest(computer)}")
    return [*nodes, actions] if actions.children else nodes


def facts(game: Aoe2Session) -> dict[str, Any]:
    lockstep, story, checksums, host = game.lockstep, game.story, game.checksums, _host(game)
    players = [
        {
            "number": player.number,
            "name": player.name,
            "network_id": player.network_id,
            "address": player.endpoint.address,
            "port": player.endpoint.port,
            "host": player is host,
            **game.lobby.side_of(player),
            "last_turn": player.turn if player.turn >= 0 else None,
            "departure": player.departure,
            "stalls_caused": player.stalls[0],
            "actions": player.actions.total(),
            "actions_a_minute": _actions_a_minute(game, player),
            "actions_by_type": dict(player.actions.most_common()),
        }
        for player in _players(game)
    ]
    turns = {
        "first": lockstep.first_turn,
        "last": lockstep.turn,
        "mean_length_ms": lockstep.playing_time / lockstep.turns / 1e6 if lockstep.turns else None,
        "length_changes": story.turn_length_changes,
    }
    return {
        "session_name": game.lobby.session_name,
        "settings": game.lobby.facts(),
        "players": players,
        "turns": turns if lockstep.turn >= 0 else None,
        "game_speed": jsonable(story.game_speed),
        "checksums": {
            "compared": checksums.compared,
            "differing": checksums.differing,
            "first_differing_turn": checksums.first_differing,
            "sides": [[player.network_id for player in side] for side in checksums.sides],
        },
        "computer_actions": story.computer_actions.total(),
        "chat_lines": story.chat_lines,
    }


def charts(game: Aoe2Session) -> list[Chart]:
    drawn: list[Chart] = []
    if game.lockstep.turn_lengths:
        drawn.append(Lines("Turn length", "ms", {"measured": game.lockstep.turn_lengths.means()}))
    if active := [player for player in _players(game) if player.actions]:
        rates = {player.in_full: player.action_series.rates(_MINUTE) for player in active}
        drawn.append(Lines("Actions a minute", "actions/min", rates))
        by_type = sum((player.actions for player in active), Counter[str]())
        drawn.append(Bars("Actions by type", "actions", by_type.most_common(12)))
    return drawn
