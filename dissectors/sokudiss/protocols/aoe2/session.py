"""One game: its lobby and its play, among all of its peers."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from sokudiss.dissection.message import Message
from sokudiss.dissection.protocol import Protocol
from sokudiss.limits import SECOND, limit
from sokudiss.protocols.aoe2 import overview
from sokudiss.protocols.aoe2.channel import Channel
from sokudiss.protocols.aoe2.checksums import Checksums
from sokudiss.protocols.aoe2.lobby import Lobby
from sokudiss.protocols.aoe2.lockstep import Lockstep
from sokudiss.protocols.aoe2.player import AREA, Player
from sokudiss.protocols.aoe2.silence import Silences
from sokudiss.protocols.aoe2.story import Story
from sokudiss.sessions.charts import Chart
from sokudiss.sessions.context import Context
from sokudiss.sessions.findings import Finding, FindingType
from sokudiss.sessions.moment import Moment, mark
from sokudiss.sessions.session import Session
from sokudiss.sessions.tree import Node
from sokudiss.transport.addresses import Endpoint
from sokudiss.transport.path import Path

_ONLY_LISTED = "the messages of the rest are only listed"
_MAX_PLAYERS = limit(64, "players", AREA, "Players who pass through one game", _ONLY_LISTED)
_MAX_CHANNELS = limit(256, "links", AREA, "Links within one game", _ONLY_LISTED)
_CHECK_EVERY, _CHECK_FOR = SECOND, 15 * SECOND


class Aoe2Session(Session):
    def __init__(self, protocol: Protocol, context: Context, path: Path, first: Moment) -> None:
        super().__init__(protocol, context, path, first)
        self.players: dict[int, Player] = {}
        self.channels: list[Channel] = []
        self.addresses: dict[str, None] = {}
        self.host: Player | None = None
        self.latest = first
        self.resent = 0
        self.capture_drops = 0
        """Messages that were acknowledged but are not in the capture."""
        self.lobby = Lobby(self)
        self.lockstep = Lockstep(self)
        self.checksums = Checksums(self)
        self.story = Story(self)
        self.is_watched = False
        self._suspicions: set[Finding] = set()
        self._silences = Silences(self)
        self._by_endpoint: dict[Endpoint, Player] = {}

    def open_channel(self, path: Path, network_id: int) -> Channel | None:
        is_new = network_id not in self.players
        if len(self.channels) >= _MAX_CHANNELS or (is_new and len(self.players) >= _MAX_PLAYERS):
            return None
        if is_new:
            self._admit(Player(network_id, path.source))
        self._connect(channel := Channel(self, self.players[network_id], path))
        self.links.append(channel.link)
        return channel

    def player_at(self, endpoint: Endpoint) -> Player | None:
        return self._by_endpoint.get(endpoint)

    def absorb(self, other: Session) -> None:
        assert isinstance(other, Aoe2Session)
        super().absorb(other)
        self.lobby.absorb(other.lobby)
        self.story.absorb(other.story)
        self.lockstep.absorb(other.lockstep)
        self.addresses |= other.addresses
        for player in other.players.values():
            if player.network_id not in self.players:
                self._admit(player)
        for channel in other.channels:
            channel.game, channel.sender = self, self.players[channel.sender.network_id]
            self._connect(channel)
        self.host = self.host or (other.host and self.players[other.host.network_id])
        self.checksums.absorb(other.checksums)
        other.channels = []

    def launched(self, message: Message, turn: int) -> None:
        text = "Game starts" if self.lobby.is_seen else "Game under way"
        self.timeline.add(message, text, f"at turn {turn}", key="start")

    def suspect(self, kind: FindingType, text: str, at: Moment, key: Hashable) -> None:
        """Note something missing, unless the capture turns out to drop packets itself."""
        if not self.capture_drops:
            self._suspicions.add(self.report(kind, text, at, key=key, severity="note"))

    def watch(self) -> None:
        """Look for what is overdue every second, until the game has been quiet for a while."""
        self.is_watched = True
        self.context.at(max(self.latest.time, self.context.now) + _CHECK_EVERY, self._check)

    def finish(self) -> None:
        self._check_overdue()
        for channel in self.channels:
            channel.delivery.finish()
            channel.describe_link()
        for finding in self._suspicions if self.capture_drops else ():
            if finding.severity == "note":
                self.context.findings.withdraw(finding)
        self.lobby.finish()
        self.lockstep.finish(mark(self.latest))
        self.checksums.describe()
        self.links = [link for link in self.links if link.received or link.round_trips.count]

    @property
    def end(self) -> int:
        """A flow may go on to carry the next game."""
        return max(self.start, self.latest.time)

    def headline(self) -> list[str]:
        return overview.headline(self)

    def peers(self) -> list[Node]:
        return overview.peers(self)

    def summary(self) -> list[Node]:
        return overview.summary(self)

    def facts(self) -> dict[str, Any]:
        return overview.facts(self)

    def charts(self) -> list[Chart]:
        return overview.charts(self)

    def _admit(self, player: Player) -> None:
        self.players[player.network_id] = player
        self._by_endpoint.setdefault(player.endpoint, player)
        player.name = player.name or self.lobby.names.get(player.network_id)
        self.lobby.number_players()

    def _connect(self, channel: Channel) -> None:
        for other in self.channels:
            if other.sender is not channel.sender:
                channel.meet(other)
                other.meet(channel)
        self.channels.append(channel)

    def _check(self) -> None:
        self.is_watched = False
        if self.number in self.context.sessions:
            self._check_overdue()
            if self.context.now - self.latest.time < _CHECK_FOR:
                self.watch()

    def _check_overdue(self) -> None:
        self.lobby.check_search(self.context.now)
        self._silences.check(self.context.now)
        # Nobody answers the last messages of a game, so only the game's own traffic counts as time.
        for channel in self.channels:
            channel.pings.expire(self.latest.time)
            channel.delivery.expire(self.latest.time)
