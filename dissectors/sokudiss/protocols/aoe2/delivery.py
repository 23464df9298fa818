"""Following one channel's serials and their acknowledgements.

An acknowledgement of a message that is not in the capture shows that the capture lost it, and
not the network.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from sokudiss.dissection.message import Message
from sokudiss.limits import MILLISECOND, SECOND, forget_oldest
from sokudiss.protocols.aoe2 import findings
from sokudiss.protocols.aoe2.player import REMEMBERED
from sokudiss.sessions.moment import Mark, Moment, mark

if TYPE_CHECKING:
    from sokudiss.protocols.aoe2.channel import Channel

_BASE_STEP, _NEAR_BASE = 2000, 16
# Peers wait for each other, so a longer gap is a hole in the capture or a damaged serial.
_LONGEST_GAP = 64
# The game resends after 500 ms at the earliest, unless it is asked to.
_QUICKEST_RESEND = 250 * MILLISECOND
_PATIENCE = 5 * SECOND
_TURNS_AHEAD = 3


def _player_starting_at(serial: int) -> int | None:
    """Player p counts from 2000p + 1, on joining and again at the launch."""
    number, offset = divmod(serial, _BASE_STEP)
    return number if 1 <= number <= 8 and 1 <= offset <= _NEAR_BASE else None


class Delivery:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self.expected: int | None = None
        self._doubted: int | None = None
        self._sent: dict[int, tuple[int, int, int, int]] = {}
        """By serial: frame, time, command and turn."""
        self._unacknowledged: dict[int, None] = {}
        self._missing: dict[int, tuple[Mark, int]] = {}
        """By serial: the message that showed the gap, and its turn."""
        self._acknowledged_early: dict[int, None] = {}
        self._requested: dict[int, None] = {}
        self._is_acknowledged = False

    def carry(self, message: Message) -> bool:
        """Account for a message with the long header. False if it had been sent before."""
        fields = message.fields
        serial = fields["individual_counter"]
        if serial == self.expected:
            self.expected = serial + 1
        elif (is_new := self._out_of_step(message, serial)) is not None:
            return is_new
        self._channel.link.received += 1
        self._sent[serial] = (
            message.frame,
            message.time,
            fields["command"],
            fields["communication_turn"],
        )
        if serial not in self._acknowledged_early:
            self._unacknowledged[serial] = None
        if len(self._sent) > 2 * REMEMBERED:
            self._sent = dict(list(self._sent.items())[REMEMBERED:])
            self._unacknowledged = {n: None for n in self._unacknowledged if n in self._sent}
        return True

    def acknowledge(self, serial: int) -> None:
        if serial in self._unacknowledged:
            del self._unacknowledged[serial]
            self._is_acknowledged = True
        elif self._missing.pop(serial, None):
            self._channel.game.capture_drops += 1
        elif serial not in self._sent:
            self._acknowledged_early[serial] = None
            forget_oldest(self._acknowledged_early, _LONGEST_GAP)

    def request(self, serial: int) -> None:
        self._requested[serial] = None
        forget_oldest(self._requested, _LONGEST_GAP)

    def skip(self, serial: int) -> None:
        """A message that cannot be trusted or read may still have used up a serial."""
        if serial == self.expected:
            self.expected += 1

    def expire(self, now: int) -> None:
        for serial, (seen, turn) in list(self._missing.items()):
            if now - seen.time > _PATIENCE:
                self._give_up(serial, seen, turn)
        channel, receiver = self._channel, self._channel.receiver
        for serial in list(self._unacknowledged):
            sent = Mark(*self._sent[serial][:2])
            if now - sent.time <= _PATIENCE:
                break
            del self._unacknowledged[serial]
            if self._is_acknowledged and receiver and not receiver.is_gone:
                text = (
                    f"serial {serial} {channel} was not acknowledged: it or the acknowledgement "
                    "was lost, or the capture missed that"
                )
                channel.game.suspect(findings.UNACKNOWLEDGED, text, sent, channel)

    def finish(self) -> None:
        for serial, (seen, turn) in list(self._missing.items()):
            # The capture may have ended just before the message or its acknowledgement came.
            is_recent = self._channel.game.latest.time - seen.time < 2 * _QUICKEST_RESEND
            if not (is_recent and self._is_acknowledged):
                self._give_up(serial, seen, turn)

    def _out_of_step(self, message: Message, serial: int) -> bool | None:
        """None if the message is to be recorded, or else what `carry` returns."""
        fields, expected = message.fields, self.expected
        earlier = self._sent.get(serial)
        if earlier and earlier[2:] == (fields["command"], fields["communication_turn"]):
            self._repeat(message, serial, Mark(*earlier[:2]))
            return False
        if gap := self._missing.pop(serial, None):
            self._fill(message, serial, gap[0])
        elif expected is None:
            self._restart(serial)
        elif 0 < serial - expected <= _LONGEST_GAP:
            self._open_gap(message, expected, serial)
        elif self._channel.turn < 0 and _player_starting_at(serial):
            self._restart(serial)
        elif earlier or not 0 < expected - serial <= _LONGEST_GAP:
            return self._doubt(message, serial, expected)
        return None

    def _doubt(self, message: Message, serial: int, expected: int) -> bool | None:
        """A jump is believed once the next message follows on from it."""
        doubted, self._doubted = self._doubted, serial
        if doubted is None or not 0 < serial - doubted <= _NEAR_BASE:
            return True
        channel = self._channel
        if serial < expected and channel.turn >= 0:
            text = f"the serials of {channel.sender} went back from {expected - 1} to {doubted}"
            channel.game.report(findings.SERIAL_RESET, text, message, key=channel.sender)
        self._restart(serial)
        return None

    def _restart(self, serial: int) -> None:
        self.expected, self._doubted = serial + 1, None
        for table in (self._sent, self._unacknowledged, self._missing, self._acknowledged_early):
            table.clear()
        if serial % _BASE_STEP == 1 and (number := _player_starting_at(serial)):
            self._channel.sender.number = self._channel.sender.number or number

    def _open_gap(self, message: Message, first: int, serial: int) -> None:
        self.expected = serial + 1
        for missing in range(first, serial):
            if missing in self._acknowledged_early:
                self._channel.game.capture_drops += 1
            else:
                self._missing[missing] = (mark(message), message.fields["communication_turn"])
                forget_oldest(self._missing, REMEMBERED)

    def _fill(self, message: Message, serial: int, seen: Mark) -> None:
        delay = message.time - seen.time
        if delay < _QUICKEST_RESEND // 2 and serial not in self._requested:
            self._channel.link.reordered += 1
        else:
            self._channel.game.resent += 1
            self._lose("and had to be sent again", seen, message)

    def _repeat(self, message: Message, serial: int, first: Mark) -> None:
        if message.time - first.time < _QUICKEST_RESEND and serial not in self._requested:
            return
        channel = self._channel
        channel.game.resent += 1
        self._sent[serial] = (message.frame, message.time, *self._sent[serial][2:])
        if self._is_acknowledged and serial not in self._unacknowledged:
            cause = "its acknowledgement was lost or late"
        else:
            channel.link.lost += 1
            cause = "it or its acknowledgement was lost"
        text = f"serial {serial} {channel} was sent again: {cause}"
        channel.game.report(findings.RETRANSMISSION, text, first, message, key=channel)

    def _give_up(self, serial: int, seen: Mark, turn: int) -> None:
        del self._missing[serial]
        channel, receiver = self._channel, self._channel.receiver
        # Lockstep does not get past a message that never came.
        went_on = max(channel.turn, receiver.turn if receiver else 0) > turn + _TURNS_AHEAD
        if not went_on and not channel.game.capture_drops:
            self._lose("and never came, unless it was the capture that missed them", seen)
        else:
            text = (
                f"messages {channel} are missing, but the game went on, so it was most likely "
                "the capture that missed them"
            )
            channel.game.suspect(findings.LOSS, text, seen, (channel, "capture"))

    def _lose(self, outcome: str, *evidence: Moment) -> None:
        channel = self._channel
        channel.link.lost += 1
        text = f"messages {channel} were lost {outcome}"
        channel.game.report(findings.LOSS, text, *evidence, key=channel)
