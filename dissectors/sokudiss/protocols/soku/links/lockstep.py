"""Measuring the unmodified game, where the host numbers frames and the client acknowledges them.

The host's packet repeats every frame since the last acknowledgement, so its length tells which
acknowledgement the host had. That gives a round trip from either end of the link.
"""

from collections.abc import Callable

from sokudiss.dissection.message import Message
from sokudiss.limits import SECOND
from sokudiss.protocols.soku import findings
from sokudiss.protocols.soku.labels import CLIENT_GAME
from sokudiss.protocols.soku.links.peer_link import Handler, PeerLink
from sokudiss.protocols.soku.links.rules import FRAME, MAX_FRAME_STEP, is_capture_gap, is_prompt
from sokudiss.protocols.soku.matches.match import Match
from sokudiss.sessions.moment import Mark, mark
from sokudiss.sessions.trackers import BoundedDict, RequestTracker

# Ten round trips a second show as much as sixty, and cost less.
_SAMPLE_EVERY = 6
_OUTLIERS_FOR_A_JUMP = 20
_TIME_FOR_A_NEW_MATCH = 2 * SECOND
# Frames over which the client's packets are counted.
_WINDOW = 60
# Jitter moves up to this many of the client's packets from one window to the next.
_SLACK = 4
# A client's packet is on the beat if it comes between these times after the last.
_EARLY, _LATE = FRAME * 7 // 10, FRAME * 13 // 10
# The most frames that one gap may stand for, and the off-beat packets in a row that end the beat.
_LONGEST_BURST, _BEAT_LOST = 5, 3


class LockstepMeter:
    """Measures one scene. It passes any input of another scene to `enter_scene`.

    The client's packets have no sequence number, but a healthy client sends one for each frame, on
    a steady beat. A packet counts as lost if its beat was missed and that second had fewer packets
    than frames. A slow client has no steady beat, so its gaps do not count.
    """

    def __init__(
        self,
        players: PeerLink,
        scene: int,
        match: Match | None,
        enter_scene: Handler,
        leave_scene: Callable[[], None],
    ) -> None:
        self._players, self._scene, self._match = players, scene, match
        self._enter_scene, self._leave_scene = enter_scene, leave_scene
        self._down, self._up = players.links[players.down], players.links[players.down.reverse]
        self._frame = self._ack = self._ack_at_host = 0
        self._host_time = self._client_time = 0
        self._frames, self._acks = RequestTracker(), RequestTracker()
        self._skipped_acks: BoundedDict[int, None] = BoundedDict(MAX_FRAME_STEP)
        self._is_host_waiting = self._saw_last_ack = False
        self._last_outlier = self._outliers = 0
        self._missed_beats: list[Mark] = []
        self._missed_while_steady = 0
        self._off_beat = self._client_packets = self._surplus = self._window_start = 0

    def input(self, message: Message) -> None:
        fields = message.fields
        if fields["scene_id"] != self._scene:
            if not message.payload.missing:
                self._enter_scene(message)
            return
        frame, time = fields["frame_id"], message.time
        self._players.input_packets += 1
        if fields["type"] == CLIENT_GAME:
            gap, frames = time - self._client_time, 1
            if _EARLY < gap < _LATE:
                self._off_beat = 0
            else:
                frames = self._client_off_beat(message, frame, gap)
            if frame == self._ack + 1 <= self._frame and frame not in self._down.numbers.gaps:
                self._ack = frame
                if frame % _SAMPLE_EVERY == 0:
                    self._sample(message, gap)
            elif frame > self._ack:
                self._ack_jumped(message, gap)
            self._client_time = time
            self._client_packets += 1
            self._up.arrived(message.payload, frames)
            return

        if frame != self._frame + 1 and not self._is_new_frame(message, frame):
            return
        down, gap = self._down, time - self._host_time
        if self._is_host_waiting:
            self._is_host_waiting = False
            if is_prompt(gap):
                down.waits()
        down.numbers.receive(frame, message)
        down.arrived(message.payload, frame - self._frame)
        self._frame, self._host_time, self._outliers = frame, time, 0
        if frame % _SAMPLE_EVERY == 0:
            self._frames.ask(frame, message)
        if (ack := frame - fields["inputs_count"] // 2) > self._ack_at_host:
            self._ack_at_host = ack
            is_captured = ack <= self._ack and ack not in self._skipped_acks
            if not is_captured:
                self._client_packets += self._saw_last_ack
            elif ack % _SAMPLE_EVERY == 0 and is_prompt(gap) and (sent := self._acks.answer(ack)):
                self._up.round_trip(message, time - sent.time, sent)
            self._saw_last_ack = is_captured
        if (match := self._match) and not message.payload.missing:
            match.played.add(frame, words := fields["inputs"])
            if match.buttons:
                match.chart_buttons(time, words)
        if frame >= self._window_start + _WINDOW:
            self._count_client_loss()

    def _client_off_beat(self, message: Message, ack: int, gap: int) -> int:
        """Return how many of the client's frames this packet stands for."""
        if not self._off_beat:
            self._missed_while_steady = len(self._missed_beats)
        was_steady, self._off_beat = self._off_beat < _BEAT_LOST, self._off_beat + 1
        if not was_steady:
            # The beat did not come back, so those gaps were the start of a slowdown.
            del self._missed_beats[self._missed_while_steady :]
        if gap <= _EARLY:
            # The packet before it was only late.
            del self._missed_beats[-1:]
            return 1
        frames = min(round(gap / FRAME), ack - self._ack + 1)
        if not (was_steady and ack > self._ack and 1 < frames <= _LONGEST_BURST):
            return 1
        self._missed_beats += [mark(message)] * (frames - 1)
        del self._missed_beats[:-_WINDOW]
        return frames

    def _ack_jumped(self, message: Message, gap: int) -> None:
        """Take an acknowledgement that skips frames, or names one that the capture lacks."""
        frame = message.fields["frame_id"]
        if not self._frame or frame - self._frame >= MAX_FRAME_STEP:
            return
        if frame > self._frame and is_capture_gap(frame - self._ack, self._silence(message)):
            self._restart()
            return
        self._down.numbers.delivered(frame)
        if frame <= self._frame + 1:
            self._skipped_acks.extend(range(self._ack + 1, frame)[-MAX_FRAME_STEP:], None)
            self._ack = frame
            if frame % _SAMPLE_EVERY == 0:
                self._sample(message, gap)

    def _sample(self, ack: Message, gap: int) -> None:
        """Time the host's round trip that this acknowledgement ends, and start the client's."""
        if (sent := self._frames.answer(self._ack)) and is_prompt(gap):
            self._down.round_trip(ack, ack.time - sent.time, sent)
        self._acks.ask(self._ack, ack)

    def _silence(self, message: Message) -> int:
        return message.time - max(self._host_time, self._client_time)

    def _restart(self) -> None:
        self._players.rest()
        self._frame = self._ack = self._ack_at_host = self._window_start = 0
        for table in (self._frames.waiting, self._acks.waiting, self._skipped_acks):
            table.clear()

    def _is_new_frame(self, message: Message, frame: int) -> bool:
        """Whether the game has really moved on to a frame that is not the next one."""
        step, silence = frame - self._frame, self._silence(message)
        if self._frame and not is_capture_gap(step, silence):
            if 0 < step < MAX_FRAME_STEP:
                return True
            if step < -MAX_FRAME_STEP and silence > _TIME_FOR_A_NEW_MATCH and not message.notes:
                self._leave_scene()
                self._enter_scene(message)
                return False
            self._outliers = self._outliers + 1 if frame == self._last_outlier + 1 else 1
            self._last_outlier = frame
            if self._outliers < _OUTLIERS_FOR_A_JUMP or abs(step) < MAX_FRAME_STEP:
                self._old_frame(message, frame, step)
                return False
            host = self._players.peers[0]
            find = self._players.scope.session.find
            find(findings.FRAME_ORDER, message, peers=[host], before=self._frame, after=frame)
        self._restart()
        self._frame = frame - 1
        return True

    def _old_frame(self, message: Message, frame: int, step: int) -> None:
        """Take a repeat, a packet that was overtaken, or one with a damaged frame id."""
        is_recent = -MAX_FRAME_STEP < step <= 0
        is_new = is_recent and self._down.sequence(frame, message)
        self._down.arrived(message, frames=0, packets=is_new)
        if step == 0:
            self._is_host_waiting, self._host_time = True, message.time
        if is_recent and self._match and not message.payload.missing:
            self._match.played.add(frame, message.fields["inputs"])

    def _count_client_loss(self) -> None:
        if self._window_start and self._client_packets:
            frames = self._frame - self._window_start
            surplus = min(self._surplus + self._client_packets - frames, _SLACK)
            for hole in self._missed_beats[: max(-surplus - _SLACK, 0)]:
                self._up.lose(hole, is_presumed=True)
            self._surplus = max(surplus, -_SLACK)
        self._window_start, self._client_packets, self._missed_beats = self._frame, 0, []
