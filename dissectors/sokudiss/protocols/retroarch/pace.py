"""Who holds the game up, and whether the machine or the link is to blame."""

from collections.abc import Callable, Iterable

from sokudiss.dissection.message import Message
from sokudiss.limits import MILLISECOND, SECOND
from sokudiss.protocols.retroarch import findings
from sokudiss.protocols.retroarch.meter import Meter
from sokudiss.protocols.retroarch.players import Player
from sokudiss.sessions.moment import Moment
from sokudiss.text import duration

NOTABLE_GAP = 500 * MILLISECOND
_SLACK = 250 * MILLISECOND
_LONG_SILENCE = 3 * SECOND
# A peer stops when it is 60 frames ahead. Further ahead, it has had input that the capture lacks.
_WAITING_LEAD = range(50, 121)
_FAR_BEHIND, _CHECKS_BEHIND = 45, 3


class Pace:
    def __init__(
        self, host: Player, players: Callable[[], Iterable[Player]], report: Callable[..., object]
    ) -> None:
        self._host, self._players, self._report = host, players, report
        self._blamed = range(0)
        """The time of the latest gap, in which everyone else had to wait too."""

    def gap(self, player: Player, end: Message, meters: Iterable[Meter], is_direct: bool) -> None:
        """The player's next frame has come after a silence."""
        start, host = player.latest, self._host.latest
        assert start
        is_waiting = start.time in self._blamed or any(
            other.latest and other.latest.time < start.time - _SLACK for other in self._players()
        )
        # Input that the host passes on also stops when the host does.
        if is_waiting or not (is_direct or (host and host.time > start.time + _SLACK)):
            return
        self._blamed = range(start.time + 1, end.time)
        silence = f"{player} sent no input for {duration(end.time - start.time)}"
        troubles = [m.trouble for m in meters if m.trouble and m.trouble.time > end.time - _SLACK]
        if is_direct and troubles:
            text = f"{silence} while segments were resent or pings were slow: the link is at fault"
            self._report(findings.BAD_LINK, text, start, end, *troubles, key=(player, "gap"))
        else:
            other_cause = (
                "though a delay on the link looks the same" if is_direct else "or its link"
            )
            text = f"{silence}: probably its machine stood still, {other_cause}"
            self._report(findings.FROZE, text, start, end, key=player)

    def check_distance(self, player: Player, at: Message) -> None:
        """Called about once a second for each player."""
        behind = self._host.frame - player.frame
        player.checks_behind = player.checks_behind + 1 if behind >= _FAR_BEHIND else 0
        if player.checks_behind == _CHECKS_BEHIND and behind < _WAITING_LEAD.stop:
            text = (
                f"{player} stays about {behind} frames behind the host and holds the game back: "
                "its machine is too slow, or its link is very long"
            )
            self._report(findings.SLOW_PEER, text, at, key=player)

    def check_silence(self, now: int) -> None:
        """Report whoever the others are waiting for."""
        players = [player for player in self._players() if player.latest]
        for player in players:
            start = player.latest
            if start and any(_is_awaited(player, other, now) for other in players):
                text = f"{player} stopped sending input, so the game stood still"
                self._report(findings.FROZE, text, start, key=player)
                for other in players:
                    other.latest = None
                player.outcome = "froze"

    def hung_up(self, closer: Player, other: Player, at: Moment) -> bool:
        """Whether `closer` had been waiting for `other`."""
        self.check_silence(at.time)
        if other.outcome != "froze" or closer.frame - other.frame not in _WAITING_LEAD:
            return False
        text = (
            f"{other} stopped sending input at frame {other.frame:,}; {closer} waited and then "
            "hung up. The program froze or its link went down"
        )
        self._report(findings.FROZE, text, at, key=other, severity="error")
        return True


def _is_awaited(player: Player, by: Player, now: int) -> bool:
    is_silent = player.latest is not None and now - player.latest.time >= _LONG_SILENCE
    return is_silent and by.frame - player.frame in _WAITING_LEAD
