"""Sorting flows into games. A game has a flow for each pair of peers, and more for the join."""

from collections import defaultdict
from collections.abc import Iterable

from sokudiss.dissection.game import Game
from sokudiss.dissection.message import Message
from sokudiss.limits import SECOND, limit
from sokudiss.protocols.aoe2.channel import Channel
from sokudiss.protocols.aoe2.dissector import announced
from sokudiss.protocols.aoe2.labels import TITLE
from sokudiss.protocols.aoe2.layers import LOBBY, directplay
from sokudiss.protocols.aoe2.session import Aoe2Session
from sokudiss.sessions.analysis import Analysis, Observer
from sokudiss.sessions.context import Context
from sokudiss.sessions.trackers import BoundedDict
from sokudiss.transport.addresses import Endpoint, is_broadcast
from sokudiss.transport.path import FlowEvent, Path

_MAX_GAMES = limit(1000, "games", TITLE, "Games kept", "the one that is silent longest goes")
_MAX_ANNOUNCED = limit(
    4096, "endpoints", TITLE, "Ports that DirectPlay announced", "the oldest are forgotten"
)
# The ids within a game lie 2 apart.
_NEARBY_ID = 64
_QUIET = 10 * SECOND
_EARLIER_TURNS = 16


def _is_later(game: Aoe2Session, message: Message) -> bool:
    """Whether a message from an id that the game does not know must belong to a later game."""
    if game.match.lockstep.turn < 0:
        return False
    if message.layout in LOBBY or message.layout is directplay.IdRequest:
        # A message that waited behind a hole in its stream comes late, but is no newer for that.
        return message.time >= game.latest.time
    fields, turn = message.fields, game.match.lockstep.turn
    if fields.get("communication_turn", turn) < turn - _EARLIER_TURNS:
        return any(player.endpoint == message.path.source for player in game.players.values())
    is_quiet = message.time - game.latest.time > _QUIET
    return is_quiet and not _could_include(game, fields.get("network_source_id", 0))


def _could_include(game: Aoe2Session, network_id: int) -> bool:
    ids = [*game.players, *game.match.roster.names]
    return not ids or any(abs(network_id - known) <= _NEARBY_ID for known in ids)


class Aoe2Analysis(Analysis):
    """The observer of all its flows, since one flow may carry one game after another."""

    def __init__(self, protocol: Game, context: Context) -> None:
        super().__init__(protocol, context)
        self._channels: dict[Path, dict[int, tuple[Aoe2Session, Channel]]] = defaultdict(dict)
        """Each channel and its game, by path and then by sender's id."""
        self._latest_on: dict[Path, Channel] = {}
        self._games: dict[Endpoint | str, Aoe2Session] = {}
        """The latest game of each endpoint, and of each address."""
        self._announced: BoundedDict[Endpoint, None] = BoundedDict(_MAX_ANNOUNCED)

    def observer(self, first: Message) -> Observer:
        return self

    def message(self, message: Message) -> None:
        try:
            network_id = message.fields["network_source_id"]
            game, channel = self._channels[message.path][network_id]
        except KeyError:
            self._without_channel(message)
            return
        game.latest = message
        if not game.has_timer:
            game.start_timer()
        game.match.receive(channel, message)

    def event(self, event: FlowEvent) -> None:
        if channel := self._latest_on.get(event.path):
            channel.link.event(event)
        elif game := self._games.get(event.path.destination.address):
            game.match.lobby.event(event)

    def forget(self, path: Path) -> None:
        for game in self._all_games():
            if path.flow in game.paths:
                self._exclude(game, path)

    def failed_connection(self, event: FlowEvent) -> None:
        source, destination = event.path.source, event.path.destination
        game = self._games.get(source.address) or self._games.get(destination.address)
        if game and destination in self._announced:
            game.match.lobby.failed_connection(event)

    def _without_channel(self, message: Message) -> None:
        """Take a sender's first message on its path, or one of DirectPlay's, which name none."""
        if (network_id := message.fields.get("network_source_id")) is not None:
            if self._open_channel(message, network_id):
                self.message(message)
        elif issubclass(message.layout, directplay.DirectPlay):
            self._directplay(message)

    def _open_channel(self, message: Message, network_id: int) -> bool:
        """Give the sender a channel on the message's path. False if its game has no room."""
        path = message.path
        ends = (path.source, path.destination)
        by_address = self._games_of(end.address for end in ends)
        candidates = [
            *self._games_of(ends),
            *(game for game in by_address if _could_include(game, network_id)),
        ]
        current = [g for g in candidates if network_id in g.players or not _is_later(g, message)]
        game = self._merged(current, message)
        if game.match.is_full:
            self._make_room(game, message)
        if not (channel := game.match.channel_for(message, network_id)):
            return False
        self._channels[path][network_id], self._latest_on[path] = (game, channel), channel
        self._register(game, path, [*ends, *(end.address for end in ends)])
        return True

    def _directplay(self, message: Message) -> None:
        """Give the message to its game. A search goes to the game that it asks for."""
        path, layout = message.path, message.layout
        addresses = [path.destination.address, path.source.address]
        if layout is directplay.SessionQuery:
            del addresses[0 if is_broadcast(addresses[0]) else 1]
        elif layout is directplay.SessionReply:
            del addresses[0]
        games = self._games_of(addresses)
        if layout is directplay.SessionReply:
            searches = self._games_of([path.destination.address])
            games += [
                game for game in searches if not (game.players or game.match.lobby.host_address)
            ]
        if layout in (directplay.SessionQuery, directplay.SessionReply, directplay.IdRequest):
            games = [game for game in games if not _is_later(game, message)]
        # A machine may come from an earlier game, which must not be merged into this one.
        games[1:] = [game for game in games[1:] if not game.players]
        game = self._merged(games, message)
        self._register(game, path, addresses)
        if game.match.lockstep.turn < 0:
            game.latest = message
        if not game.has_timer:
            game.start_timer()
        if not message.notes:
            game.match.lobby.directplay(message)
            self._announced.extend(announced(message), None)

    def _all_games(self) -> list[Aoe2Session]:
        return [each for each in self.context.sessions.values() if isinstance(each, Aoe2Session)]

    def _games_of(self, keys: Iterable[Endpoint | str]) -> list[Aoe2Session]:
        return [self._games[key] for key in keys if key in self._games]

    def _merged(self, games: list[Aoe2Session], message: Message) -> Aoe2Session:
        """These games merged into one. If there are none, a new one."""
        if not games:
            if len(every := self._all_games()) >= _MAX_GAMES:
                stalest = min(every, key=lambda game: game.latest.time)
                for path in list(stalest.paths.values()):
                    self._exclude(stalest, path)
            return Aoe2Session(self.protocol, self.context, message.path, message)
        game, *others = sorted(set(games), key=lambda game: (not game.players, game.number))
        for other in others:
            game.absorb(other)
            self._games |= {key: game for key, known in self._games.items() if known is other}
            for by_id in self._channels.values():
                by_id |= {n: (game, own) for n, (known, own) in by_id.items() if known is other}
        return game

    def _register(self, game: Aoe2Session, path: Path, keys: Iterable[Endpoint | str]) -> None:
        game.include(path)
        self._games |= dict.fromkeys(keys, game)

    def _make_room(self, game: Aoe2Session, message: Message) -> None:
        """Forget a full game's flows that have long been silent, but carried no play."""
        if message.time < game.searched_at + SECOND:
            return
        game.searched_at = message.time
        game.include(message.path)
        for path in {each.path.flow: each.path for each in game.match.channels}.values():
            is_quiet = message.time - max(path.last_time, path.reverse.last_time) > _QUIET
            if is_quiet and all(channel.turn < 0 for channel in self._channels_on(game, path)):
                self._exclude(game, path)

    def _channels_on(self, game: Aoe2Session, *paths: Path) -> set[Channel]:
        tables = (self._channels.get(each, {}) for path in paths for each in (path, path.reverse))
        return {channel for by_id in tables for known, channel in by_id.values() if known is game}

    def _exclude(self, game: Aoe2Session, path: Path) -> None:
        """Remove a flow from a game, with the channels and keys that no other flow of it has."""
        own = self._channels_on(game, path)
        game.exclude(path)
        for side in (path, path.reverse):
            if self._latest_on.get(side) in own:
                del self._latest_on[side]
            if rest := {n: e for n, e in self._channels.pop(side, {}).items() if e[0] is not game}:
                self._channels[side] = rest
        if own and game.paths:
            game.match.remove(own - self._channels_on(game, *game.paths.values()))
        ends = {end for each in game.paths.values() for end in (each.source, each.destination)}
        keys = {*ends, *(end.address for end in ends)}
        self._games = {k: each for k, each in self._games.items() if each is not game or k in keys}
