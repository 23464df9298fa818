"""Drawing the spectator tree, and folding the attempts to join into a few lines."""

from collections.abc import Iterator, Sequence
from typing import Any

from sokudiss.limits import SECOND, limit
from sokudiss.protocols.soku import labels
from sokudiss.protocols.soku.joining.attempt import ANSWERS, JoinAttempt, times
from sokudiss.protocols.soku.links.host_client import HostClientLink
from sokudiss.protocols.soku.links.peer_link import PeerLink
from sokudiss.sessions.tree import Node
from sokudiss.text import plural, quoted
from sokudiss.transport.addresses import Endpoint

_MAX_PEERS = limit(64, "peers", labels.TITLE, "Peers drawn in the tree", "the rest are counted")
_SAME_JOIN = 5 * SECOND
_TIME_TO_ASK_AGAIN = 30 * SECOND
_MOST_STEPS = 8


class PeerTree:
    def __init__(self, peer_links: Sequence[PeerLink]) -> None:
        self._roles: dict[Endpoint, str] = {}
        self._parents: dict[Endpoint, Endpoint] = {}
        self._profiles: dict[Endpoint, str] = {}
        # A player's role outranks that of being some spectator's parent.
        for peer_link in sorted(
            peer_links, key=lambda peer_link: not isinstance(peer_link, HostClientLink)
        ):
            parent, child = peer_link.down.source, peer_link.down.destination
            self._roles.setdefault(parent, peer_link.role(parent))
            if self._roles.get(child) in (None, "parent"):
                self._roles[child], self._parents[child] = peer_link.role(child), parent
            if isinstance(peer_link, HostClientLink) and peer_link.flow.profiles:
                self._profiles |= zip((parent, child), peer_link.flow.profiles, strict=True)

    @property
    def root(self) -> Endpoint | None:
        return next(iter(self._roles), None)

    def name(self, endpoint: Endpoint) -> str:
        """The role alone where it is unambiguous."""
        role = self._roles.get(endpoint)
        if role is None:
            return str(endpoint)
        return role if list(self._roles.values()).count(role) == 1 else f"{role} {endpoint}"

    def nodes(self) -> list[Node]:
        shown = list(self._roles)[:_MAX_PEERS]
        nodes = {peer: self._node(peer) for peer in shown}
        roots = []
        for peer in shown:
            parent = self._parents.get(peer)
            if parent in nodes and not self._is_own_ancestor(peer):
                nodes[parent].children.append(nodes[peer])
            else:
                roots.append(nodes[peer])
        if hidden := len(self._roles) - len(shown):
            roots.append(Node("…", plural(hidden, "more peer")))
        return roots

    def facts(self) -> list[dict[str, Any]]:
        return [
            {
                "address": str(peer),
                "role": role,
                "profile_name": self._profiles.get(peer),
                "parent": str(self._parents[peer]) if peer in self._parents else None,
            }
            for peer, role in self._roles.items()
        ]

    def _node(self, peer: Endpoint) -> Node:
        role = self._roles[peer]
        if role == "parent":
            return Node(role, f"{peer} (the client, a spectator or a relay)")
        name = self._profiles.get(peer)
        return Node(role if name is None else f"{role} {quoted(name)}", str(peer))

    def _is_own_ancestor(self, peer: Endpoint) -> bool:
        ancestor = self._parents.get(peer)
        for _ in range(_MAX_PEERS):
            if ancestor is None or ancestor == peer:
                break
            ancestor = self._parents.get(ancestor)
        return ancestor == peer


def join_entries(
    attempts: Sequence[JoinAttempt], tree: PeerTree
) -> Iterator[tuple[JoinAttempt, Node]]:
    """One timeline entry for each join, with a line for each node that it tried."""
    routes = _routes(attempts)
    first_requests: dict[int, list[JoinAttempt]] = {}
    turned_away: dict[str, int] = {}
    for index, route in enumerate(routes):
        machine, last = route[0].path.source.address, route[-1]
        if last.asks_to_play and last.is_turned_away:
            turned_away[machine] = index
        elif any(attempt.asks_to_spectate for attempt in route) and machine in turned_away:
            earlier = routes[turned_away.pop(machine)]
            if route[0].first.time - earlier[-1].last.time < _TIME_TO_ASK_AGAIN:
                first_requests[index] = earlier
    folded = {route[0] for route in first_requests.values()}
    for index, route in enumerate(routes):
        if route[0] not in folded:
            first_request = first_requests.get(index, [])
            yield (first_request or route)[0], _join_entry(route, first_request, tree)


def _routes(attempts: Sequence[JoinAttempt]) -> list[list[JoinAttempt]]:
    """Groups the attempts that one socket made as it was redirected from node to node."""
    routes: list[list[JoinAttempt]] = []
    latest: dict[Endpoint, list[JoinAttempt]] = {}
    for attempt in sorted(attempts, key=lambda attempt: attempt.first.frame):
        route = latest.get(attempt.path.source, [])
        if 0 < len(route) < _MOST_STEPS and attempt.first.time - route[-1].last.time < _SAME_JOIN:
            route.append(attempt)
        else:
            routes.append([attempt])
            latest[attempt.path.source] = routes[-1]
    return routes


def _join_entry(route: list[JoinAttempt], first_request: list[JoinAttempt], tree: PeerTree) -> Node:
    asking = next((attempt for attempt in route if attempt.request), None)
    joiner, last = route[0].path.source, route[-1]
    entry = Node(_outcome(last), f"{joiner} asks to {asking.purpose}" if asking else str(joiner))
    if first_request:
        entry.add("first", f"asks to {first_request[-1].purpose}, as every spectator does")
    for attempt in route:
        if (punch := attempt.punch) and punch.requests:
            entry.add(f"via {tree.name(punch.via)}", times("punch request", punch.requests))
        entry.add(f"to {tree.name(attempt.path.destination)}", attempt.steps())
    if last.answer and "reason" in last.answer.fields:
        entry.add("reason", _reason(last.answer.fields["reason"], last))
    elif asking and not last.is_turned_away:
        entry.add("game_id", labels.build_name(asking.request["game_id"]))
    return entry


def _outcome(attempt: JoinAttempt) -> str:
    if attempt.answer:
        return ANSWERS[attempt.answer.name]
    if attempt.is_answered:
        return "Answered"
    return "Greeted" if attempt.is_reached and not attempt.requests else "No answer"


def _reason(reason: int, attempt: JoinAttempt) -> str:
    if reason == labels.WRONG_MOMENT and attempt.asks_to_play:
        return "a game is under way"
    return labels.REASONS.get(reason, str(reason))
