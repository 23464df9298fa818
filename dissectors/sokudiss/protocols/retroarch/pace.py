"""Who is ahead and who is behind, which tells a peer that waits from one that holds the game up."""

from collections.abc import Collection

from sokudiss.limits import MILLISECOND, SECOND
from sokudiss.protocols.retroarch import findings
from sokudiss.protocols.retroarch.players import Player
from sokudiss.sessions.link import LinkRules
from sokudiss.sessions.moment import Mark, Moment, mark
from sokudiss.sessions.session import Session

RULES = LinkRules(
    reply_time=35 * MILLISECOND,
    is_lockstep=True,
    loss=findings.BAD_LINK,
    lag=findings.BAD_LINK,
    long_round_trip=findings.BAD_LINK,
    blocked=findings.BAD_LINK,
    frozen=findings.FROZE,
)
CHECK_EVERY = 8
"""Frames between two looks at who is behind."""
# A peer stops when it is 60 frames ahead. Further ahead, it has had input that the capture lacks.
_WAITING_LEAD = range(50, 121 + CHECK_EVERY)
_FAR_BEHIND, _BEHIND_FOR = 45, 2500 * MILLISECOND
_FRAME = SECOND // 60
_MANY_STALLS, _STALLED_SHARE, _LONGEST_STALL = 3, 0.05, 60
# STALL has to reach the client, and inputs from before it are still on their way.
_TIME_TO_OBEY = SECOND
_NEW_RUN = 10 * SECOND


class Pace:
    def __init__(self, session: Session, host: Player, players: Collection[Player]) -> None:
        self._session, self._host, self._players = session, host, players
        self._hindmost = -1
        self._behind: dict[Player, tuple[Mark, int]] = {}
        """Since when, and how many looks have confirmed it."""

    def is_waiting(self, player: Player, time: int) -> bool:
        """Whether the player, having sent its newest frame, may not go on."""
        is_far_ahead = self._hindmost >= 0 and player.frame - self._hindmost in _WAITING_LEAD
        return is_far_ahead or time < player.stalled_until

    def check(self, player: Player, at: Moment) -> None:
        frames = [each.frame for each in self._players if each.is_sending]
        self._hindmost = min(frames, default=-1)
        behind = self._host.frame - player.frame
        if not _FAR_BEHIND <= behind < _WAITING_LEAD.stop or not player.endpoint:
            self._behind.pop(player, None)
            return
        since, looks = self._behind.get(player, (mark(at), 0))
        self._behind[player] = since, looks + 1
        # A player who catches up after a freeze is behind for only a few looks.
        if at.time - since.time >= _BEHIND_FOR and looks >= _FAR_BEHIND // CHECK_EVERY:
            self._session.find(findings.SLOW_PEER, since, at, peers=(player,), behind=behind)
            self._behind[player] = mark(at), 0

    def told_to_stall(self, client: Player, at: Moment, frames: int) -> None:
        """The host sends STALL to a client that is ahead of it."""
        frames = min(frames, _LONGEST_STALL)
        client.stalled_until = at.time + _TIME_TO_OBEY + frames * _FRAME
        run = client.stalls
        if run and at.time - run[-1][0].time > _NEW_RUN:
            run.clear()
        run.append((mark(at), frames))
        first, total = run[0][0], sum(frames for _, frames in run)
        if len(run) >= _MANY_STALLS and total * _FRAME >= _STALLED_SHARE * (at.time - first.time):
            self._session.find(
                findings.SLOW_HOST,
                first,
                at,
                peers=(self._host,),
                replace=True,
                client=client,
                stalls=len(run),
                frames=total,
            )
