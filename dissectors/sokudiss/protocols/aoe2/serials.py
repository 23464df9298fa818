"""Loss and round trips, from one direction's serials, acknowledgements and resends.

Every copy of a message is acknowledged, so a resend that draws two acknowledgements was needless.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

from sokudiss.dissection.message import Message
from sokudiss.limits import MILLISECOND, SECOND
from sokudiss.protocols.aoe2 import findings
from sokudiss.sessions.link import Link
from sokudiss.sessions.measure.delivery import WINDOW
from sokudiss.sessions.moment import Mark, Moment, mark
from sokudiss.sessions.trackers import BoundedDict

_BASE_STEP, _NEAR_BASE = 2000, 16
# Peers wait for each other, so a longer gap is a hole in the capture or a damaged serial.
_LONGEST_GAP = 64
# The game resends after 500 ms at the earliest, unless it is asked to.
_QUICKEST_RESEND = 250 * MILLISECOND
# A round trip that varies by this much reorders messages and causes needless resends.
_HIGH_JITTER = _QUICKEST_RESEND // 2
_TIMED_EVERY = SECOND
_MOST_REMEMBERED = 2 * WINDOW
_TIMEOUT, _RECENT = 5 * SECOND, 30 * SECOND
# A peer cannot close a turn this far beyond that of a message it lacks.
TURNS_AHEAD = 4


def player_starting_at(serial: int) -> int | None:
    """The number of the player who has just begun to count, if this is one of the first serials.

    Player p counts from 2000p + 1, on joining and again at the launch.
    """
    number, offset = divmod(serial, _BASE_STEP)
    return number if 1 <= number <= 8 and 1 <= offset <= _NEAR_BASE else None


@dataclass(slots=True)
class _Resend:
    first: Mark
    latest: Mark
    was_acknowledged: bool
    """An acknowledgement had passed the capture point before the resend did."""
    copies: int = 1
    acknowledgements: int = 0
    first_acknowledged: int = 0


class SerialTracker:
    def __init__(self, link: Link, find: Callable[..., object]) -> None:
        """`find` raises a finding about the link's two peers."""
        self.reverse: SerialTracker | None = None
        self.unacknowledged: dict[int, Moment] = {}
        """The messages that await an acknowledgement, by serial, the oldest first."""
        self.is_playing = self.is_acknowledged = False
        self.resent_at = self._timed_from = self._timed_to = 0
        self._link, self._numbers, self._find = link, link.numbers, find
        self._expected: int | None = None
        self._unconfirmed: int | None = None
        self._sent: dict[int, tuple[int, int, int, int]] = {}
        """Each recent message's frame, time, command and turn, by serial."""
        self._resends: BoundedDict[int, _Resend] = BoundedDict(WINDOW)
        self._requested: BoundedDict[int, None] = BoundedDict(_LONGEST_GAP)
        self._acknowledged_early: BoundedDict[int, None] = BoundedDict(_LONGEST_GAP)
        self._gap_turns: BoundedDict[int, int] = BoundedDict(WINDOW)
        """For each missing serial, the turn of the message that showed the gap."""
        self._best_round_trip = _RECENT
        self._jitter_at = self._gap_lost_at = -_RECENT

    def receive(self, message: Message) -> bool:
        """Take a message with the long header. False if it had been sent before."""
        fields = message.fields
        serial = fields["individual_counter"]
        if serial == self._expected:
            self._expected = serial + 1
        elif (is_new := self._out_of_order(message, serial)) is not None:
            return is_new
        self._numbers.receive(serial, message)
        sent, frame = self._sent, message.payload.raw[0]
        sent[serial] = frame, message.time, fields["command"], fields["communication_turn"]
        if serial not in self._acknowledged_early:
            self.unacknowledged[serial] = message
        if len(sent) > _MOST_REMEMBERED:
            self._sent = sent = dict(islice(sent.items(), WINDOW, None))
            self.unacknowledged = {n: at for n, at in self.unacknowledged.items() if n in sent}
        return True

    def acknowledge(self, serial: int, at: Moment, is_prompt: bool) -> None:
        """Take an acknowledgement. It times a round trip only if its sender `is_prompt`."""
        sent = self.unacknowledged.pop(serial, None)
        if sent:
            self.is_acknowledged = True
        if self._resends and (resend := self._resends.get(serial)):
            resend.acknowledgements += 1
            resend.first_acknowledged = resend.first_acknowledged or at.time
            if is_prompt and resend.acknowledgements == resend.copies:
                self._sample_round_trip(at, resend.first, resend.first_acknowledged)
        elif sent:
            if is_prompt and not self._timed_from <= sent.time < self._timed_to:
                self._sample_round_trip(at, sent, at.time)
        elif serial not in self._sent:
            self._acknowledged_early[serial] = None
            self._numbers.delivered(serial)

    def request(self, serial: int) -> None:
        self._requested[serial] = None

    def skip(self, serial: int, at: Moment) -> None:
        """Count the serial of a forged or unreadable message as used, if it is the next one."""
        if serial == self._expected:
            self._expected += 1
            self._link.sequence(serial, at)

    def expire(self, now: int, turn: int, is_awaited: bool, is_final: bool) -> None:
        """Judge old gaps, resends and missing ACKs. `turn` is the highest that either closed."""
        if not (self._gap_turns or self._resends or self.unacknowledged):
            return
        numbers = self._numbers
        # The capture may have ended just before a message or its acknowledgement came.
        settled = now - (2 * _QUICKEST_RESEND if is_final else _TIMEOUT)
        for serial, gap_turn in list(self._gap_turns.items()):
            seen = numbers.gaps.get(serial)
            if seen and turn >= gap_turn + TURNS_AHEAD and seen.time < settled:
                numbers.delivered(serial)
            elif seen and (seen.time < settled or (is_final and not self.is_acknowledged)):
                numbers.lacks(serial, seen)
            elif seen:
                continue
            del self._gap_turns[serial]
        for serial, resend in list(self._resends.items()):
            if resend.latest.time < settled:
                self._count_loss(serial, self._resends.pop(serial))
        for serial, sent in list(self.unacknowledged.items()):
            if now - sent.time > _TIMEOUT and serial not in self._resends:
                del self.unacknowledged[serial]
                if self.is_acknowledged and is_awaited:
                    self._find(findings.UNACKNOWLEDGED, sent, serial=serial)

    def _sample_round_trip(self, at: Moment, sent: Moment, answered: int) -> None:
        round_trip, self._timed_from = answered - sent.time, sent.time - sent.time % _TIMED_EVERY
        self._timed_to = self._timed_from + _TIMED_EVERY
        self._link.round_trip(at, round_trip, sent if answered == at.time else None)
        if round_trip < self._best_round_trip:
            self._best_round_trip = round_trip
        elif round_trip > self._best_round_trip + _HIGH_JITTER:
            self._jitter_at = at.time

    def _has_gaps(self, around: int) -> bool:
        """Whether a resend has lately filled a gap, which shows loss before the capture point."""
        return self._gap_lost_at > around - _RECENT

    def _had_jitter(self, around: int) -> bool:
        return max(self._jitter_at, (self.reverse or self)._jitter_at) > around - _TIMEOUT

    def _out_of_order(self, message: Message, serial: int) -> bool | None:
        """Handle an unexpected serial. Return None to record it, or else `receive`'s result."""
        fields, expected = message.fields, self._expected
        earlier = self._sent.get(serial)
        if earlier and earlier[2:] == (fields["command"], fields["communication_turn"]):
            self._repeat(message, serial, Mark(*earlier[:2]))
            return False
        if gap := self._numbers.gaps.get(serial):
            self._fill_gap(message, serial, gap)
        elif expected is None:
            self._restart(serial)
        elif 0 < serial - expected <= _LONGEST_GAP:
            self._gap_turns.extend(range(expected, serial), fields["communication_turn"])
            self._expected = serial + 1
        elif not self.is_playing and player_starting_at(serial):
            self._restart(serial)
        elif earlier or not 0 < expected - serial <= _LONGEST_GAP:
            return self._jump(message, serial, expected)
        return None

    def _jump(self, message: Message, serial: int, expected: int) -> bool | None:
        """Handle a far serial: count on from it only if it follows on from the last such one."""
        unconfirmed, self._unconfirmed = self._unconfirmed, serial
        if unconfirmed is None or not 0 < serial - unconfirmed <= _NEAR_BASE:
            return True
        if serial < expected and self.is_playing:
            self._find(findings.SERIAL_RESET, message, before=expected - 1, after=unconfirmed)
        self._restart(serial)
        return None

    def _restart(self, serial: int) -> None:
        self._expected, self._unconfirmed = serial + 1, None
        self._link.restart_sequence()
        for table in (self._sent, self.unacknowledged, self._resends, self._acknowledged_early):
            table.clear()

    def _fill_gap(self, message: Message, serial: int, gap: Mark) -> None:
        is_resend = message.time - gap.time >= _HIGH_JITTER and not self._had_jitter(message.time)
        if is_resend or serial in self._requested:
            self.resent_at = self._gap_lost_at = message.time
            self._numbers.lacks(serial, gap)

    def _repeat(self, message: Message, serial: int, first: Mark) -> None:
        resend = self._resends.get(serial)
        before = resend.latest if resend else first
        if message.time - before.time < _QUICKEST_RESEND and serial not in self._requested:
            return
        if not resend:
            was_acknowledged = self.is_acknowledged and serial not in self.unacknowledged
            resend = self._resends[serial] = _Resend(first, first, was_acknowledged)
        resend.copies += 1
        resend.latest, self.resent_at = mark(message), message.time
        self._find(findings.RETRANSMISSION, first, message, serial=serial)

    def _count_loss(self, serial: int, resend: _Resend) -> None:
        """Put a resend down to the loss of the message or of its acknowledgement.

        If the capture has an acknowledgement from before the resend, that was lost further on.
        If a copy drew none, the copy was lost, unless gaps show that the way back loses packets.
        """
        link, first = self._link, resend.first
        if resend.acknowledgements == 1 and not resend.was_acknowledged:
            link.vanished(first)
        if resend.was_acknowledged:
            if link.reverse and self._has_gaps(first.time) and not self._had_jitter(first.time):
                link.reverse.lose(first)
        elif resend.acknowledgements < resend.copies and not (
            self.reverse and self.reverse._has_gaps(first.time)
        ):
            self._numbers.lacks(serial, first)
