"""Measuring the unmodified game, where the host numbers frames and the client acknowledges them.

The host's packet repeats every frame since the last acknowledgement, so its length tells which
acknowledgement the host had. That gives a round trip from either end of the link.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from sokudiss.dissection.message import Message
from sokudiss.limits import MILLISECOND, SECOND
from sokudiss.protocols.soku import findings
from sokudiss.protocols.soku.labels import BATTLE, CLIENT_GAME
from sokudiss.protocols.soku.links import quality
from sokudiss.protocols.soku.links.quality import LONG_STALL, MAX_AWAITED, MAX_FRAME_STEP, SLOW_RATE
from sokudiss.sessions.moment import Mark, mark
from sokudiss.text import duration

if TYPE_CHECKING:
    from sokudiss.protocols.soku.links.host_client import HostClientLink

_WINDOW, _SLOW_WINDOWS = 60, 3
# Fifteen round trips a second show as much as sixty, at a quarter of the cost.
_SAMPLE_EVERY = 4
_STRAYS_FOR_A_RUN = 20
# A change of delay moves this many of the client's packets from one window to another.
_SLACK = 6
_QUIET = 250 * MILLISECOND
_POOR_ROUND_TRIP = 150 * MILLISECOND
_TIME_FOR_A_NEW_MATCH = 2 * SECOND


class _Window(NamedTuple):
    start: Mark
    frame: int
    client_packets: int
    lost: int
    stalls: int


class LockstepMeter:
    """One instance serves one scene."""

    def __init__(self, players: HostClientLink) -> None:
        self._players = players
        self._scene = players.scene
        self._match = players.match if players.scene == BATTLE else None
        self._down, self._up = players.links[players.down], players.links[players.down.reverse]
        self._frame = self._ack = self._ack_at_host = 0
        self._host_time = self._client_time = self._client_resumed = 0
        self._frame_times: dict[int, int] = {}
        self._ack_times: dict[int, int] = {}
        self._saw_last_ack = False
        self._uncaptured = self._surplus = 0
        self._stray = self._strays = 0
        self._window: _Window | None = None
        self._review_at = self._slow_windows = 0

    def input(self, message: Message) -> None:
        fields = message.fields
        if fields["scene_id"] != self._scene:
            self._players.first_input(message)
            return
        frame, time = fields["frame_id"], message.time
        self._players.input_packets += 1
        if fields["type"] == CLIENT_GAME:
            if frame > self._ack:
                if (sent := self._frame_times.pop(frame, None)) is not None:
                    if frame % _SAMPLE_EVERY == 0:
                        self._down.round_trip(message, time - sent)
                    self._ack, self._ack_times[frame] = frame, time
                else:
                    self._unseen_frame(frame, time)
            self._client_time = time
            if self._up.arrived(message):
                self._client_resumed = time
            return

        if frame != self._frame + 1 and not self._accepts(message, frame):
            return
        self._down.sequence(frame)
        if stall := self._down.arrived(message, frame - self._frame):
            self._stalled(message, stall)
        self._frame = frame
        self._host_time = self._frame_times[frame] = time
        words = fields["inputs"]
        if (ack := frame - len(words) // 2) > self._ack_at_host:
            self._ack_at_host = ack
            if (sent := self._ack_times.pop(ack, None)) is None:
                self._uncaptured += self._saw_last_ack
            elif ack % _SAMPLE_EVERY == 0:
                self._up.round_trip(message, time - sent)
            self._saw_last_ack = sent is not None
        if match := self._match:
            match.played.add(frame, words)
            if match.buttons:
                match.press(time, words)
        if frame >= self._review_at:
            self._review(message)

    def _silence(self, time: int) -> int:
        return time - max(self._host_time, self._client_time)

    def _unseen_frame(self, frame: int, time: int) -> None:
        if self._frame and quality.is_capture_gap(frame - self._ack, self._silence(time)):
            self._start_afresh()
        elif self._frame and abs(frame - self._frame) < MAX_FRAME_STEP:
            quality.count_as_delivered(self._down, frame)
            if frame <= self._frame + 1:
                self._ack, self._ack_times[frame] = frame, time

    def _start_afresh(self) -> None:
        self._players.rest()
        self._frame = self._ack = self._ack_at_host = self._review_at = 0
        self._window = None

    def _accepts(self, message: Message, frame: int) -> bool:
        """Whether a frame that is not the next one moves the game on."""
        step, silence = frame - self._frame, self._silence(message.time)
        if self._frame and not quality.is_capture_gap(step, silence):
            if 0 < step < MAX_FRAME_STEP:
                self._players.note_loss(message)
                return True
            if step < -MAX_FRAME_STEP and silence > _TIME_FOR_A_NEW_MATCH:
                self._players.leave_scene()
                self._players.first_input(message)
                return False
            self._strays = self._strays + 1 if frame == self._stray + 1 else 1
            self._stray = frame
            if self._strays < _STRAYS_FOR_A_RUN or abs(step) < _STRAYS_FOR_A_RUN:
                if -MAX_FRAME_STEP < step <= 0:
                    self._late(message, frame)
                return False
            text = f"the host's frame number jumped from {self._frame:,} to about {frame:,}"
            self._players.report(findings.FRAME_ORDER, text, message)
        self._start_afresh()
        self._frame = frame - 1
        return True

    def _late(self, message: Message, frame: int) -> None:
        if self._down.sequence(frame):
            self._down.arrived(message, frames=0)
        if self._match:
            self._match.played.add(frame, message.fields["inputs"])

    def _stalled(self, message: Message, stall: int) -> None:
        if stall < LONG_STALL or self._scene != BATTLE:
            return
        time, host = message.time, self._players.who(self._players.down.source)
        if time - self._client_time < _QUIET and self._client_resumed < time - stall:
            cause = f"the client kept sending, so {host} or its connection paused"
        else:
            cause = "the client went quiet too, so it or the link between them paused"
        text = f"the battle stood still for {duration(stall)}; {cause}"
        self._players.report(findings.STALL, text, message)

    def _review(self, message: Message) -> None:
        before, down, up = self._window, self._down, self._up
        client_packets = up.received + self._uncaptured
        self._window = now = _Window(
            mark(message), self._frame, client_packets, down.lost, down.stalls
        )
        self._review_at = self._frame + _WINDOW
        for awaited in (self._frame_times, self._ack_times):
            if len(awaited) > MAX_AWAITED:
                awaited.clear()
        if before is None:
            return
        frames, heard = now.frame - before.frame, now.client_packets - before.client_packets
        # The client's packets have no number, but it sends at least one for each frame.
        if heard:
            self._surplus = min(self._surplus + heard - frames, _SLACK)
        if self._surplus < -_SLACK:
            up.lost -= self._surplus + _SLACK
            self._surplus = -_SLACK
            self._players.note_loss(message, message.path.reverse)
        seconds = (now.start.time - before.start.time) / SECOND
        is_slow = frames < SLOW_RATE * seconds and now.stalls == before.stalls
        self._slow_windows = self._slow_windows + 1 if is_slow else 0
        if self._slow_windows == _SLOW_WINDOWS and self._scene == BATTLE:
            cause = self._cause_of_slowness(now.lost - before.lost, heard / seconds)
            text = f"the battle slowed to {frames / seconds:.0f} frames a second; {cause}"
            self._players.report(findings.SLOW_GAME, text, before.start, message)

    def _cause_of_slowness(self, lost: int, client_rate: float) -> str:
        players = self._players
        round_trip = max(link.round_trips.quantile(0.95) for link in (self._down, self._up))
        if lost > 1 or round_trip > _POOR_ROUND_TRIP:
            return "the link is slow or losing packets, which is the likelier cause"
        if client_rate >= SLOW_RATE:
            host = players.who(players.down.source)
            return f"the link is steady and the client keeps pace, so the machine of {host} is slow"
        client = players.who(players.down.destination)
        return (
            f"only {client_rate:.0f} packets a second came from {client}, "
            "so its machine is slow or its packets are lost"
        )
