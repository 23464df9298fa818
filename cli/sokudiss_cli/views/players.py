"""The table of players, whose cells the overview and the page share."""

from collections import Counter
from typing import NamedTuple

from sokudiss.pipeline.players import Player, players_of, stalled_links
from sokudiss.pipeline.report import Report
from sokudiss.text import duration
from sokudiss_cli.views.links import pair_figures, percent

FEWEST_FOR_A_TABLE = 3
HEADINGS = ("round trip", "worst", "loss up", "down", "stalls", "longest")
LEAST_SCALE_MS = 200


class Row(NamedTuple):
    player: Player
    name: str
    figures: list[str]
    """One for each of `HEADINGS`. Empty where the capture cannot tell."""


def rows_of(report: Report) -> list[Row]:
    players = [p for p in players_of(report.sessions, report.incidents) if pair_figures(p.pair)]
    is_alone = len(players) == 1
    names = [
        f"{p.peer}" if p.is_served and not is_alone else f"{p.peer} ↔ {p.other}" for p in players
    ]
    uses = Counter(names)
    return [
        Row(each, name if uses[name] == 1 else f"{name} at {each.peer.endpoint}", _figures(each))
        for each, name in zip(players, names, strict=True)
    ]


def _figures(player: Player) -> list[str]:
    trips, stalled = player.pair.round_trip, stalled_links(player.links)
    times = [duration(t + trips[1]) for t in (trips[0].median, trips[0].largest)] if trips else []
    is_paced = any(link.rate and not link.rules.may_idle for link in player.links)
    return [
        *(times or ["", ""]),
        *(percent(k.loss) if k and k.loss is not None else "" for k in (player.up, player.down)),
        f"{max((link.stalls for link in stalled), default=0):,}" * is_paced,
        duration(max(link.longest_stall for link in stalled)) if stalled else "",
    ]
