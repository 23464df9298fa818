"""The link between host and client: its scenes, the set-up of each match, and its mods."""

from __future__ import annotations

from collections.abc import Hashable
from functools import partial
from typing import TYPE_CHECKING

from sokudiss.dissection.message import Message, Severity
from sokudiss.layout import Layout, Values
from sokudiss.limits import MILLISECOND
from sokudiss.protocols.soku import findings
from sokudiss.protocols.soku.labels import BATTLE, HOST_GAME, SCENES, SELECT
from sokudiss.protocols.soku.layers import game, mods, rollback
from sokudiss.protocols.soku.links import quality
from sokudiss.protocols.soku.links.desync import Difference, StateComparer
from sokudiss.protocols.soku.links.lockstep import LockstepMeter
from sokudiss.protocols.soku.links.match_start import MatchStartTracker
from sokudiss.protocols.soku.links.peer_link import Handler, PeerLink
from sokudiss.protocols.soku.links.rollback import RollbackMeter, SokurollPings
from sokudiss.protocols.soku.matches.match import Match
from sokudiss.sessions.link import Link
from sokudiss.sessions.moment import Mark, mark
from sokudiss.transport.addresses import Endpoint
from sokudiss.transport.path import Path

if TYPE_CHECKING:
    from sokudiss.protocols.soku.flow import FlowObserver

_LOCKSTEP_INPUTS = (game.GameInput, game.SelectInput)
_SOKUROLL_INPUTS = (rollback.SokurollHostInput, rollback.SokurollClientInput)
_GIUROLL_INPUTS = (rollback.GiurollInput, rollback.OldGiurollInput)
_INPUTS = (*_LOCKSTEP_INPUTS, *_SOKUROLL_INPUTS, *_GIUROLL_INPUTS)
_SET_UP = (game.GameLoaded, game.GameLoadedAck, game.GameMatchRequest, game.GameMatchAck)
_OTHERS = (game.ClientMatch, rollback.GiurollEscape, mods.DesyncDetectorState)
LAYOUTS = frozenset((*_INPUTS, *_SET_UP, *rollback.SOKUROLL, *_OTHERS))
"""What only players send each other."""

_POSITIONS = ("host_x", "host_y", "client_x", "client_y")
_STATE = (*_POSITIONS, "host_health", "client_health", "weather")
# What each mod numbers its states by, and how many of them a rollback can reach back.
_STATE_KEYS = {
    "Sokuroll": ("frame", 64),
    "Giuroll": ("frame", 64),
    "DesyncDetector": ("weather counter", 64),
}
_LATE_PACKETS = 500 * MILLISECOND


def host_side(message: Message) -> Path | None:
    """The direction from host to client, if the message shows it."""
    fields, path = message.fields, message.path
    if "game_type" in fields:
        return path if fields["type"] == HOST_GAME else path.reverse
    if "sender" in fields:
        return path if fields["sender"] == 1 else path.reverse
    return path if message.layout is rollback.SokurollSettings else None


class HostClientLink(PeerLink):
    lag_severity = "warning"

    def __init__(self, flow: FlowObserver, down: Path, first: Message) -> None:
        super().__init__(flow, down, first)
        self.scene: int | None = None
        self.match: Match | None = None
        self.mods: dict[str, None] = {}
        self.input_packets = self.select_packets = 0
        self.first_loss: dict[Path, Mark] = {}
        self._open_links()
        self._pings: SokurollPings | None = None
        self._watches: dict[str, StateComparer] = {}
        self._entered: Mark | None = None
        self._left: tuple[int | None, int] = (None, 0)
        self._client_data: Values | None = None
        self._match_start = MatchStartTracker(self)

    def role(self, endpoint: Endpoint) -> str:
        return "host" if endpoint == self.down.source else "client"

    def message(self, message: Message) -> None:
        """Gets all but the inputs of a scene under way, which go straight to its meter."""
        layout, fields = message.layout, message.fields
        if layout in _INPUTS:
            self.first_input(message)
        elif layout in rollback.SOKUROLL:
            self._sokuroll(message)
        elif layout is mods.DesyncDetectorState:
            state = tuple(fields[name] for name in _STATE)
            self.compare("DesyncDetector", message, fields["weather_counter"], state)
        elif layout is rollback.GiurollEscape:
            self._leave(message, "pressed Escape")
        else:
            self._setting_up(message)

    def first_input(self, message: Message) -> None:
        layout, scene = message.layout, message.fields.get("scene_id", BATTLE)
        left_scene, left_at = self._left
        is_late = scene == left_scene and 0 <= message.time - left_at < _LATE_PACKETS
        if scene not in SCENES or (is_late and not self._match_start.is_waiting):
            return
        if layout in _SOKUROLL_INPUTS:
            self._start_sokuroll()
        if scene != self.scene:
            self._enter(scene, message)
        meter: Handler = self._count_only
        family: tuple[type[Layout], ...] = _LOCKSTEP_INPUTS
        if layout in _GIUROLL_INPUTS and self.match:
            self.mods["Giuroll"], self.match.input_name = None, message.name
            meter, family = RollbackMeter(self, self.match).giuroll_input, _GIUROLL_INPUTS
        elif layout in _SOKUROLL_INPUTS and self.match:
            meter, family = RollbackMeter(self, self.match).sokuroll_input, _SOKUROLL_INPUTS
        elif not self._pings:
            meter = LockstepMeter(self).input
        self.flow.input_handlers |= dict.fromkeys(family, meter)
        meter(message)

    def leave_scene(self, time: int | None = None, is_finished: bool = False) -> None:
        if self.scene == BATTLE and (match := self.match):
            match.input_packets += self.input_packets
            match.is_over = True
            if is_finished:
                match.played.last_frame = match.played.newest
            self.match = self._client_data = None
        else:
            self.select_packets += self.input_packets
        for watch in self._watches.values():
            watch.finish()
        self._left = (None, 0) if time is None else (self.scene, time)
        self.scene, self.input_packets, self._watches = None, 0, {}
        self.flow.input_handlers.clear()
        self.rest()

    def rest(self) -> None:
        for link in self.links.values():
            link.rest()
            link.restart_sequence()

    def note_loss(self, message: Message, path: Path | None = None) -> None:
        self.first_loss.setdefault(path or message.path, mark(message))

    def compare(self, mod: str, message: Message, key: int, state: Hashable) -> None:
        if mod not in self._watches:
            self.mods[mod] = None
            report = partial(self._desynced, mod, self.match)
            self._watches[mod] = StateComparer(_STATE_KEYS[mod][1], report)
        self._watches[mod].add(message, key, state)

    def quit(self, message: Message) -> None:
        self._leave(message, "quit")
        super().quit(message)

    def finish(self) -> None:
        self.leave_scene()
        if self._pings:
            self._pings.finish()
        quality.judge(self)

    def _open_links(self) -> None:
        paths = self.down, self.down.reverse
        self.links = {path: Link("", "", on_lag=self._lagged) for path in paths}

    def _count_only(self, message: Message) -> None:
        if message.fields["scene_id"] == self.scene:
            self.input_packets += 1
        else:
            self.first_input(message)

    def _enter(self, scene: int, message: Message) -> None:
        if self.scene:
            self.leave_scene(message.time, is_finished=True)
        if scene == BATTLE:
            self.match = self.match or self.flow.session.played_match(message, None)
            self.match.host = self.down.source
            self._match_start.battle_began()
        self.scene, self._entered = scene, mark(message)

    def _leave(self, message: Message, action: str) -> None:
        if self.scene == BATTLE and self.match and not self.match.is_over:
            text = f"{self.who(message.path.source)} {action} during {self.match.name.lower()}"
            self.report(findings.PLAYER_LEFT, text, message, key=message.path)
            self.leave_scene(message.time)

    def _setting_up(self, message: Message) -> None:
        layout, fields = message.layout, message.fields
        scene = fields.get("scene_id", BATTLE)
        is_new_seed = layout is game.GameMatch and (
            self.match is None or self.match.seed != fields["random_seed"]
        )
        if scene == self.scene and not is_new_seed:
            # One side's loading repeats for a moment after the other's inputs have begun.
            is_loading = layout in (game.GameLoaded, game.GameLoadedAck)
            if is_loading or (self._entered and message.time - self._entered.time < _LATE_PACKETS):
                return
        if layout is game.GameLoaded and self.scene == BATTLE and self.match:
            # The other player may still be on the result screen.
            self.match.is_over = True
        elif self.scene and scene in SCENES:
            self.leave_scene(message.time, is_finished=True)
        if is_new_seed:
            self.match = self.flow.session.played_match(message, fields)
        elif layout is game.ClientMatch:
            self._client_data = fields["client_data"]
        if self.match and self._client_data and self.match.setup:
            self.match.add_client_deck(self._client_data)
        if scene != SELECT:
            self._match_start.set_up(message)

    def _start_sokuroll(self) -> SokurollPings:
        if not self._pings:
            # Any inputs so far were Sokuroll's too, and were misread as the game's own.
            self._open_links()
            self.flow.input_handlers.clear()
            if self.match:
                self.match.played.clear()
            self._pings, self.mods["Sokuroll"] = SokurollPings(self), None
        return self._pings

    def _sokuroll(self, message: Message) -> None:
        layout, fields, pings = message.layout, message.fields, self._start_sokuroll()
        if layout is rollback.SokurollTime:
            pings.time(message)
        elif layout is rollback.SokurollTimeAck:
            pings.time_ack(message)
        elif layout is rollback.SokurollState:
            state = tuple(fields[name] for name in _POSITIONS)
            self.compare("Sokuroll", message, fields["frame_id"], state)
        elif layout is rollback.SokurollSettings:
            self.flow.mention(message)
        pings.heard(message)

    def _desynced(
        self, mod: str, match: Match | None, difference: Difference, severity: Severity
    ) -> None:
        place = f"{_STATE_KEYS[mod][0]} {difference.key:,}"
        if match:
            place += f" of {match.name.lower()}"
        outcome = "" if severity == "error" else ", then agree again"
        text = f"the players' {mod} states differ at {place}{outcome}"
        self.report(findings.DESYNC, text, *difference.marks, key=match, severity=severity)
