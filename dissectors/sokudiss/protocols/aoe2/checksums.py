"""Comparing the players' checksums, turn by turn."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from sokudiss.dissection.message import Message
from sokudiss.limits import forget_oldest
from sokudiss.protocols.aoe2 import findings
from sokudiss.protocols.aoe2.player import REMEMBERED, Player
from sokudiss.sessions.findings import Finding
from sokudiss.sessions.moment import Mark, mark

if TYPE_CHECKING:
    from sokudiss.protocols.aoe2.session import Aoe2Session

_PARTS = ("game time", "random generator", *(f"checksum {n}" for n in range(1, 6)))


class _Claim(NamedTuple):
    state: tuple[int, ...]
    at: Mark


def _listed(names: list[str]) -> str:
    return " and ".join([", ".join(names[:-1]), names[-1]] if len(names) > 1 else names)


class Checksums:
    def __init__(self, game: Aoe2Session) -> None:
        self._game = game
        self._by_turn: dict[int, dict[Player, _Claim]] = {}
        self.compared = self.differing = 0
        self.first_differing: int | None = None
        self._first_claims: dict[Player, _Claim] = {}
        self._finding: Finding | None = None

    def add(self, player: Player, message: Message) -> None:
        fields = message.fields
        state = (fields["game_time"], fields["random_value"], *fields["checksums"])
        self._add(fields["communication_turn_check"], player, _Claim(state, mark(message)))

    def absorb(self, other: Checksums) -> None:
        for turn, claims in other._by_turn.items():
            for player, claim in claims.items():
                self._add(turn, self._game.players.get(player.network_id, player), claim)

    @property
    def sides(self) -> list[list[Player]]:
        """The players at the first differing turn, grouped by their state. The fewest first."""
        by_state: dict[tuple[int, ...], list[Player]] = {}
        for player, claim in self._first_claims.items():
            by_state.setdefault(claim.state, []).append(player)
        return sorted(by_state.values(), key=len)

    def describe(self) -> None:
        """Call it again once more is known about the players."""
        if self._finding:
            self._finding.text = self._text()

    def _add(self, turn: int, player: Player, claim: _Claim) -> None:
        claims = self._by_turn.setdefault(turn, {})
        if player in claims:
            if claims[player].state == claim.state:
                return
            # The turn is being played again, after a restart.
            claims = self._by_turn[turn] = {}
        states = {earlier.state for earlier in claims.values()}
        claims[player] = claim
        forget_oldest(self._by_turn, REMEMBERED)
        self.compared += len(claims) == 2
        if len(states) == 1 and claim.state not in states:
            self._differ(turn, claims, claim.at)
        if turn == self.first_differing and self._finding:
            self._finding.frames = sorted({*self._finding.frames, claim.at.frame})
            self.describe()

    def _differ(self, turn: int, claims: dict[Player, _Claim], at: Mark) -> None:
        self.differing += 1
        if self.first_differing is None:
            self._game.timeline.add(at, "Desync", f"the checksums of turn {turn} differ")
        if self.first_differing is None or turn < self.first_differing:
            self.first_differing, self._first_claims = turn, claims
        evidence = (claim.at for claim in claims.values())
        self._finding = self._game.report(findings.DESYNC, self._text(), *evidence)

    def _text(self) -> str:
        sides = self.sides
        names = [_listed([player.in_full for player in side]) for side in sides]
        verb = "disagrees" if len(sides[0]) == 1 else "disagree"
        states = zip(*(claim.state for claim in self._first_claims.values()), strict=True)
        parts = [part for part, values in zip(_PARTS, states, strict=True) if len(set(values)) > 1]
        if parts[-5:] == list(_PARTS[-5:]):
            parts[-5:] = ["every checksum"]
        return (
            f"out of sync at turn {self.first_differing}: {names[0]} {verb} with "
            f"{', and with '.join(names[1:])} on {_listed(parts)}"
        )
