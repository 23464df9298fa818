"""Random scenarios, whose faults are strong enough for a player to notice."""

from random import Random

from tools.games.scenario import ADDRESSES, GAMES, Scenario
from tools.network.faults import CAUSES, HOST, LASTING_KINDS, UNREACHABLE_KINDS, Fault

_STRENGTHS = {
    "loss": (0.04, 0.2),
    "delay": (0.25, 0.8),
    "jitter": (0.25, 0.4),
    "congestion": (0.3, 1),
    "mtu": (576, 1300),
    "slow_machine": (0.06, 0.2),
}
_LENGTHS = {
    "loss": (8, 14),
    "delay": (3, 8),
    "jitter": (8, 14),
    "congestion": (6, 12),
    "outage": (1, 4),
    "frozen": (1, 4),
    "slow_machine": (8, 14),
}
_HAS_DIRECTION = ("loss", "delay", "jitter")
_SENDS_LARGE_PACKETS = "rtype"
_WITHIN_RTYPE_TIMEOUT = (1, 1.35)
_SECONDS, _PAST_AOE2_DROP = 25, 140


def draw(seed: int, game: str | None = None, kind: str | None = None) -> Scenario:
    """The same arguments always give the same scenario."""
    dice = Random(f"scenario {seed}")
    game = game or (_SENDS_LARGE_PACKETS if kind == "mtu" else dice.choice(list(GAMES)))
    kind = kind or dice.choice([k for k in CAUSES if k != "mtu" or game == _SENDS_LARGE_PACKETS])
    clients = dice.randint(1, GAMES[game].max_clients)
    at = dice.choice(list(ADDRESSES)[: 1 + clients])
    direction = dice.choice((None, "up", "down")) if kind in _HAS_DIRECTION else None
    strength = round(dice.uniform(*_STRENGTHS.get(kind, (0, 0))), 3)
    start = round(dice.uniform(6, 9), 2)
    length = round(dice.uniform(*_LENGTHS[kind]), 2) if kind in _LENGTHS else None
    seconds = _SECONDS
    if kind in ("none", *UNREACHABLE_KINDS):
        at, start = HOST, 0
    elif kind == "congestion":
        is_upload = dice.random() < 0.7
        direction = "down" if is_upload == (at == HOST) else "up"
    elif kind == "mtu":
        direction, strength, start = "down", round(strength), 0
    elif kind == "delay" and dice.random() < 0.4:
        strength, start, length = round(dice.uniform(0.2, 0.35), 3), 0, None
    elif kind == "loss" and dice.random() < 0.2:
        start, length = 0, seconds - 2
    elif kind in ("outage", "frozen") and game == "rtype" and dice.random() < 0.5:
        length = round(dice.uniform(*_WITHIN_RTYPE_TIMEOUT), 2)
    elif kind in LASTING_KINDS and game == "aoe2" and dice.random() < 0.5:
        seconds = _PAST_AOE2_DROP
    fault = Fault(kind, at, direction, strength, start, length)
    return Scenario(game, fault, seed, clients, seconds, round(dice.uniform(0.01, 0.08), 3))
