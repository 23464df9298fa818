"""What the lockstep and rollback meters share, and the verdicts on a link's figures."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sokudiss.limits import MILLISECOND, SECOND, limit
from sokudiss.protocols.soku import findings
from sokudiss.protocols.soku.labels import TITLE
from sokudiss.sessions.link import Link
from sokudiss.text import duration

if TYPE_CHECKING:
    from sokudiss.protocols.soku.links.host_client import HostClientLink

FRAME = SECOND // 60
LONG_STALL = 500 * MILLISECOND
SLOW_RATE = 54
MAX_FRAME_STEP = 256
"""A frame id further than this from the last one is damaged, or belongs to a new run."""
MAX_AWAITED = limit(
    1024, "packets", TITLE, "Packets awaiting their answer", "they give no round trip"
)
_SHORTEST_DROPOUT = 4
_LONG_ROUND_TRIP = 200 * MILLISECOND
_HIGH_LOSS, _FEWEST_LOST = 0.03, 10
_FEWEST_SAMPLES = 30
# An answer waits for its sender's next frame, so a round trip this short is only that wait.
_ONLY_WAITING = 2 * FRAME


def is_capture_gap(frames: int, silence: int) -> bool:
    """Whether the game ran at full speed through a silence, so that only the capture missed it."""
    return frames >= _SHORTEST_DROPOUT and 0.6 < silence / (frames * FRAME) < 1.5


def count_as_delivered(link: Link, number: int) -> None:
    """The receiver acknowledged a packet that the capture lacks, so the link did not lose it."""
    reordered = link.reordered
    link.sequence(number)
    link.reordered = reordered


def judge(players: HostClientLink) -> None:
    links = players.links
    medians = {path: link.round_trips.quantile(0.5) for path, link in links.items()}
    near = max(medians, key=medians.__getitem__)
    has_both = all(link.round_trips.count for link in links.values())
    if has_both and medians[near] > _ONLY_WAITING >= medians[near.reverse]:
        here, there = players.role(near.source), players.role(near.destination)
        remark = f"captured at the {here}, so only {here} → {there} is a whole round trip"
        links[near.reverse].remark = remark
        if not links[near].lost:
            links[near].measures_loss = False
            links[near].remark = f"loss on the way to the {there} cannot be seen from the {here}"
    if medians[near] >= _LONG_ROUND_TRIP and links[near].round_trips.count >= _FEWEST_SAMPLES:
        text = f"the round trip between the players is typically {duration(medians[near])}"
        players.report(findings.LONG_ROUND_TRIP, text, players.start)
    for path, link in links.items():
        if link.lost >= _FEWEST_LOST and (link.loss or 0) >= _HIGH_LOSS:
            text = f"about {link.loss:.0%} of the packets from {players.who(path.source)} were lost"
            evidence = players.first_loss.get(path, players.start)
            players.report(findings.PACKET_LOSS, text, evidence, key=path)
