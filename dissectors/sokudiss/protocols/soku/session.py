"""A host, its client and their spectators."""

from collections import Counter
from collections.abc import Callable
from itertools import pairwise
from typing import Any

from sokudiss.dissection.message import Message
from sokudiss.dissection.protocol import Protocol
from sokudiss.layout import Values
from sokudiss.limits import SECOND, limit
from sokudiss.protocols.soku import findings, labels
from sokudiss.protocols.soku.flow import FlowObserver
from sokudiss.protocols.soku.joining.attempt import JoinAttempt
from sokudiss.protocols.soku.labels import TITLE
from sokudiss.protocols.soku.links.host_client import HostClientLink
from sokudiss.protocols.soku.links.peer_link import PeerLink
from sokudiss.protocols.soku.matches.extraction import export_match
from sokudiss.protocols.soku.matches.match import Match
from sokudiss.protocols.soku.overview import PeerTree, join_entries
from sokudiss.sessions.charts import Chart
from sokudiss.sessions.context import Context
from sokudiss.sessions.session import Session
from sokudiss.sessions.tree import Node
from sokudiss.text import plural, quoted

_MAX_MATCHES = limit(500, "matches", TITLE, "Matches reported", "the oldest are only extracted")
_OPEN_MATCHES = limit(8, "matches", TITLE, "Matches being reassembled", "the oldest is closed")
_MAX_CHARTED = limit(10, "matches", TITLE, "Matches with charts", "later ones have none")
_MAX_ATTEMPTS = limit(
    1000, "attempts", TITLE, "Attempts to join reported", "the rest are judged only"
)
_MAX_PEER_LINKS = limit(200, "links", TITLE, "Links in one session", "the rest have no figures")
_ACTIVE_WITHIN = 2 * SECOND
_PLAYER_CHILDREN, _SPECTATOR_CHILDREN = 1, 4


class SokuSession(Session):
    def __init__(
        self,
        protocol: Protocol,
        context: Context,
        first: Message,
        is_keepalive: Callable[[JoinAttempt], bool],
    ) -> None:
        super().__init__(protocol, context, first.path, first)
        self.flows: list[FlowObserver] = []
        self.peer_links: list[PeerLink] = []
        self.matches: list[Match] = []
        self.attempts: list[JoinAttempt] = []
        self.torn: Counter[bool] = Counter()
        """How many torn packets were recovered (True) and how many were not."""
        self.most_spectators = 0
        self._is_keepalive = is_keepalive
        self._file_names: Counter[int] = Counter()
        self._tree = PeerTree([])

    def absorb(self, other: Session) -> None:
        assert isinstance(other, SokuSession)
        super().absorb(other)
        for flow in other.flows:
            flow.session = self
        self.flows += other.flows
        self.peer_links = (self.peer_links + other.peer_links)[:_MAX_PEER_LINKS]
        self.attempts = (self.attempts + other.attempts)[:_MAX_ATTEMPTS]
        self.matches = sorted(self.matches + other.matches, key=lambda match: match.start.frame)
        for before, match in pairwise(self.matches):
            match.number = before.next_number
        self.torn += other.torn
        self.most_spectators = max(self.most_spectators, other.most_spectators)

    def attach(self, peer_link: PeerLink) -> None:
        if len(self.peer_links) < _MAX_PEER_LINKS:
            self.peer_links.append(peer_link)

    def note_attempt(self, attempt: JoinAttempt) -> None:
        if len(self.attempts) < _MAX_ATTEMPTS:
            self.attempts.append(attempt)

    def played_match(self, message: Message, setup: Values | None) -> Match:
        """The match that the players are starting, or, with no `setup`, are in the middle of."""
        for match in reversed(self.matches[-_OPEN_MATCHES:]):
            if not match.is_over and match.watched.last_frame is None:
                if setup and match.seed == setup["random_seed"]:
                    return match
                if not setup and match is self.matches[-1] and match.id and not match.played:
                    return match
        match = self._new_match(message)
        match.setup = dict(setup or {})
        return match

    def watched_match(self, message: Message, setup: Values | None) -> Match:
        match_id = message.fields["match_id"]
        for match in reversed(self.matches[-_OPEN_MATCHES:]):
            if setup and match.setup:
                is_same = match.seed == setup["random_seed"]
            else:
                is_same = match.id == match_id or (match is self.matches[-1] and not match.is_over)
            if is_same and match.id in (None, match_id):
                break
        else:
            match = self._new_match(message)
        match.id = match_id
        if setup:
            match.setup, match.has_both_decks = dict(setup), True
        return match

    def check_children(self, peer_link: PeerLink, message: Message) -> None:
        parent = peer_link.down.source
        present = [
            other
            for other in self.peer_links
            if not other.is_ended and message.time - other.flow.latest.time < _ACTIVE_WITHIN
        ]
        children = {other.down.destination for other in present if other.down.source == parent}
        is_player = any(
            isinstance(other, HostClientLink)
            and parent in (other.down.source, other.down.destination)
            for other in present
        )
        allowed = _PLAYER_CHILDREN if is_player else _SPECTATOR_CHILDREN
        if len(children) > allowed:
            text = f"{parent} serves {len(children)} peers at once, where the game allows {allowed}"
            self.report(findings.TREE_LIMIT, text, peer_link.start, key=parent)

    def finish(self) -> None:
        self._tree = tree = PeerTree(self.peer_links)
        for flow in self.flows:
            flow.check_silence()
        for peer_link in self.peer_links:
            for link in peer_link.links.values():
                link.finish()
            peer_link.finish()
            for path, link in peer_link.links.items():
                link.sender, link.receiver = tree.name(path.source), tree.name(path.destination)
                if link.received or link.frames:
                    self.links.append(link)
        for attempt, node in join_entries(self._joins(), tree):
            self.timeline.add(attempt.first, node.text, node.detail, node.children)
        has_several_hosts = len({match.host for match in self.matches} - {None}) > 1
        for match in self.matches:
            self._close(match)
            node = match.node()
            if has_several_hosts and match.host:
                node.add("host", str(match.host))
            self.timeline.add(match.start, node.text, node.detail, node.children)

    def headline(self) -> list[str]:
        joins = self._joins()
        first = joins[0].path if joins else self.flows[0].path
        game_id = self._game_id()
        known = [labels.build_name(game_id)] if game_id else []
        mods = [mod for mod in self._mods() if mod != labels.ROLLBACK_MODS.get(game_id)]
        return [str(self._tree.root or first.destination), *known, *mods]

    def peers(self) -> list[Node]:
        if nodes := self._tree.nodes():
            return nodes
        path = next((attempt.path for attempt in self._joins()), self.flows[0].path)
        return [Node(str(path.destination), children=[Node(str(path.source), "not joined")])]

    def summary(self) -> list[Node]:
        nodes = []
        players = [
            peer_link for peer_link in self.peer_links if isinstance(peer_link, HostClientLink)
        ]
        profiles = next((flow.profiles for flow in self.flows if flow.profiles), ())
        if profiles and not any(peer_link.flow.profiles for peer_link in players):
            nodes.append(Node("Players", " v ".join(map(quoted, profiles))))
        if not all(name.isascii() and "\\x" not in name for name in profiles):
            nodes.append(Node("Names", "if they look garbled, try --encoding gbk or utf-8"))
        if packets := sum(peer_link.select_packets for peer_link in players):
            nodes.append(Node("Character select", plural(packets, "GAME_INPUT packet")))
        if self.most_spectators:
            nodes.append(Node("Spectators", f"up to {self.most_spectators} in the whole tree"))
        if self.torn:
            counts = f"{self.torn.total():,}, of which {self.torn[True]:,} recovered"
            nodes.append(Node("Torn packets", f"{counts}; a harmless quirk of the game"))
        if pings := [attempt for attempt in self.attempts if self._is_keepalive(attempt)]:
            hellos = plural(sum(attempt.hellos for attempt in pings), "HELLO")
            ports = plural(len({attempt.path.destination for attempt in pings}), "port")
            nodes.append(Node("Pings", f"{hellos} from {pings[0].path.source} to {ports}"))
        return nodes

    def facts(self) -> dict[str, Any]:
        return {
            "build": labels.build_name(game_id) if (game_id := self._game_id()) else None,
            "mods": self._mods(),
            "peers": self._tree.facts(),
            "most_spectators": self.most_spectators,
            "joins": [attempt.facts() for attempt in self._joins()],
            "matches": [match.facts() for match in self.matches],
            "torn_packets": self.torn.total(),
            "torn_packets_recovered": self.torn[True],
        }

    def charts(self) -> list[Chart]:
        return [chart for match in self.matches for chart in match.charts()]

    def _joins(self) -> list[JoinAttempt]:
        return [a for a in self.attempts if not a.is_second_socket and not self._is_keepalive(a)]

    def _game_id(self) -> bytes:
        """The build that a request names, preferring an accepted player's. Empty if none."""
        asked = [attempt for attempt in self.attempts if attempt.request]
        asked.sort(key=lambda a: (not a.is_answered or a.is_turned_away, a.asks_to_spectate))
        return bytes(asked[0].request["game_id"]) if asked else b""

    def _mods(self) -> list[str]:
        return sorted(
            {
                mod
                for peer_link in self.peer_links
                if isinstance(peer_link, HostClientLink)
                for mod in peer_link.mods
            }
        )

    def _new_match(self, message: Message) -> Match:
        matches = self.matches
        has_charts = self.context.charts and len(matches) < _MAX_CHARTED
        match = Match(message, self.is_exporting, has_charts)
        match.number = matches[-1].next_number if matches else 1
        matches.append(match)
        if len(matches) > _OPEN_MATCHES:
            self._close(matches[-_OPEN_MATCHES - 1])
        while len(matches) > _MAX_MATCHES:
            self._close(matches.pop(0))
        return match

    def _close(self, match: Match) -> None:
        if self.is_exporting and not match.is_exported:
            match.is_exported = True
            number = match.id or match.number
            self._file_names[number] += 1
            repeat = self._file_names[number]
            export_match(self, match, str(number) if repeat == 1 else f"{number}-{repeat}")
