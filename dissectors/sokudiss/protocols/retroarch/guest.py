"""One connection between a host and a client."""

from collections.abc import Callable
from typing import Any

from sokudiss.dissection.message import Message
from sokudiss.limits import MILLISECOND, SECOND
from sokudiss.protocols.retroarch import events, findings
from sokudiss.protocols.retroarch.checks import Checks
from sokudiss.protocols.retroarch.endings import Endings
from sokudiss.protocols.retroarch.framing import MAX_CLIENTS
from sokudiss.protocols.retroarch.handshake import STEPS, Handshake
from sokudiss.protocols.retroarch.labels import NOT_PERMITTED, PORT_COUNT
from sokudiss.protocols.retroarch.meter import Meter
from sokudiss.protocols.retroarch.players import Player
from sokudiss.protocols.retroarch.room import MAX_PEERS, Room
from sokudiss.sessions.findings import Finding, FindingType
from sokudiss.sessions.link import Lag, Link
from sokudiss.sessions.moment import Mark, Moment, mark
from sokudiss.transport.path import FlowEvent, FlowEventKind, Path

HOST_ONLY = {
    "NOINPUT",
    "SYNC",
    "MODE",
    "MODE_REFUSED",
    "STALL",
    "FLIP_PLAYERS",
    "SETTING_ALLOW_PAUSING",
    "SETTING_INPUT_LATENCY_FRAMES",
}
_NEEDS = {"PLAYER_CHAT": "text", "MODE_REFUSED": "reason", "STALL": "frames"} | dict.fromkeys(
    ("INPUT", "NOINPUT", "SYNC", "MODE", "LOAD_SAVESTATE", "RESET"), "frame_number"
)
"""The field without which a damaged message says nothing."""
_MANY_RESENT, _RESENT_SHARE = 10, 0.02
_MANY_STALLS, _STALLED_SHARE, _LONGEST_STALL = 3, 0.05, 60
_RESUME_TIME = 300 * MILLISECOND


class Guest:
    def __init__(self, room: Room, from_host: Path, client: Player) -> None:
        self.room, self.from_host, self.client = room, from_host, client
        self.handshake = Handshake(room.host, client, self._report)
        self.checks = Checks(client, self._report)
        down, up = (Meter(Link("", "", on_lag=self._lag)) for _ in range(2))
        self.meters = {from_host: down, from_host.reverse: up}
        self.is_open = True
        self._endings = Endings(room.host, client, self._report)
        self._own_frames = {from_host: -1, from_host.reverse: -1}
        self._skip: tuple[str, Mark] | None = None
        self._resume: tuple[Mark, Path] | None = None
        self._stalls = self._stalled_frames = 0
        self._resume_timer = 0
        self._has_holes = self._is_shown = False
        self._handlers: dict[str, Callable[[Message], None]] = {
            "SYNC": self._sync,
            "MODE": self._mode,
            "MODE_REFUSED": self._refused,
            "CRC": self._crc,
            "REQUEST_SAVESTATE": self._request,
            "LOAD_SAVESTATE": self._state,
            "RESET": self._reset,
            "PAUSE": self._pause,
            "RESUME": self._pause,
            "STALL": self._stall,
            "SPECTATE": self._spectate,
            "PING_REQUEST": lambda message: self.meters[message.path].ping(message),
            "PING_RESPONSE": self._pong,
            "PLAYER_CHAT": lambda message: events.chat(room, self._sender(message.path), message),
            "NAK": lambda message: self._endings.nak(self._sender(message.path), message),
        }

    def message(self, message: Message) -> None:
        name, path = message.layout.message_name, message.path
        if message.notes and name in _NEEDS and _NEEDS[name] not in message.fields:
            self._lose_track()
        elif name == "INPUT" or (name == "NOINPUT" and path is self.from_host):
            self._input(message)
        elif name in HOST_ONLY and path is not self.from_host:
            text = f"{self.client} sent {name}, which only a host sends"
            self._report(findings.OUT_OF_ORDER, text, message)
        else:
            if message.notes and message.is_damaged and name not in STEPS:
                self._has_holes = True
            self.meters[path].count(message, 0)
            if name in STEPS:
                self.handshake.step(message, path is self.from_host)
            if handle := self._handlers.get(name):
                handle(message)

    def event(self, event: FlowEvent) -> None:
        meter = self.meters[event.path]
        if event.kind is FlowEventKind.RESENT:
            self.resent(event.path, event)
        elif event.kind is FlowEventKind.REORDERED:
            meter.link.reordered += 1
        elif event.kind is FlowEventKind.HOLE:
            self._lose_track()
        elif event.kind in (FlowEventKind.FINISHED, FlowEventKind.RESET) and self.is_open:
            self._closed(event)

    def resent(self, path: Path, at: Moment) -> None:
        # A peer that has frozen or left draws repeats over the best of links.
        if self.is_open and "froze" not in (self.client.outcome, self.room.host.outcome):
            self.meters[path].resent(at)
            links = [meter.link for meter in self.meters.values()]
            lost = sum(link.lost for link in links)
            share = lost / (lost + sum(link.received for link in links))
            if lost >= _MANY_RESENT and share >= _RESENT_SHARE:
                text = f"the link to {self.client} loses packets: {share:.1%} were sent again"
                self._report(findings.BAD_LINK, text, at, replace=True)

    def finish(self, now: int) -> None:
        if self.is_open:
            self.handshake.check_answered(now, bool(self.from_host.packets))
            self._conclude(now)
        for path, meter in self.meters.items():
            meter.link.sender = str(self._sender(path))
            meter.link.receiver = str(self._sender(path.reverse))

    def _report(self, kind: FindingType, text: str, *evidence: Moment, **options: Any) -> Finding:
        return self.room.session.report(kind, text, *evidence, key=self.client, **options)

    def _sender(self, path: Path) -> Player:
        return self.room.host if path is self.from_host else self.client

    def _input(self, message: Message) -> None:
        room, fields, path = self.room, message.fields, message.path
        if path is not self.from_host:
            player = self.client
            if player.number is None and 0 < fields.get("client_number", 0) < MAX_CLIENTS:
                room.seat(player, fields["client_number"])
        else:
            number = fields.get("client_number", 0)
            if fields.get("is_server_data"):
                room.host.ports = 1 << fields["player"] % PORT_COUNT
            elif "player" in fields:
                number = events.v4_number(room, fields["player"])
            if number >= MAX_CLIENTS:
                return
            player = room.numbered.get(number) or room.player(number)
            if number:
                self.meters[path].count(message, 0)
                if player is self.client:
                    self._endings.echo(message)
                elif not player.endpoint:
                    room.advance(player, message, (), is_direct=False)
                return
        self.meters[path].count(message, 1)
        frame, last = fields["frame_number"], self._own_frames[path]
        self._own_frames[path] = frame
        if frame != last + 1 or last < 0:
            self._jumped(player, last, message)
        if self._resume and self._resume[1] is path:
            self._resume = None
        if not path.reverse.packets:
            # The reason for a silence may be in the direction that the capture lacks.
            player.latest = None
        room.advance(player, message, self.meters.values(), is_direct=True)

    def _jumped(self, player: Player, last: int, message: Message) -> None:
        frame = message.fields["frame_number"]
        player.has_joined = True
        self._show_links()
        is_excused = player.is_slave or any(last < jump <= frame for jump in self.room.jumps)
        if 0 <= last < frame and not is_excused and not self._skip:
            self._skip = f"{player} skipped from frame {last:,} to {frame:,}", mark(message)

    def _pong(self, message: Message) -> None:
        self.meters[message.path.reverse].pong(message)
        self._show_links()

    def _show_links(self) -> None:
        """Only once there is something to measure, which a failed join never has."""
        links = self.room.session.links
        if not self._is_shown and len(links) < 2 * MAX_PEERS:
            self._is_shown = True
            links += [meter.link for meter in self.meters.values()]

    def _lose_track(self) -> None:
        self._has_holes, self.handshake.is_whole = True, False
        self._resume = None
        self.room.is_paused = self._endings.is_joining = False
        self.room.rest()
        self.checks.equalised(is_by_state=False)
        for meter in self.meters.values():
            meter.lose_track()

    def _rest(self) -> None:
        for meter in self.meters.values():
            meter.link.rest()

    def _sync(self, message: Message) -> None:
        self._endings.is_joining = True
        events.sync(self.room, self.client, message)

    def _mode(self, message: Message) -> None:
        if message.fields.get("you") and "playing" in message.fields:
            self._own_frames[self.from_host.reverse] = -1
            self.meters[self.from_host.reverse].link.rest()
        events.mode(self.room, self.client, message)

    def _spectate(self, message: Message) -> None:
        self.client.latest, self.client.is_playing = None, False
        self._own_frames[message.path] = -1
        self._endings.spectate(message)
        self.room.session.timeline.add(message, f"{self.client} asks to spectate")

    def _refused(self, message: Message) -> None:
        reason = events.refusal(message)
        severity = "note" if message.fields["reason"] == NOT_PERMITTED else None
        self.room.session.timeline.add(message, f"{self.client} may not play", reason)
        text = f"{self.client} asked to play and was refused: {reason}"
        self._report(findings.PLAY_REFUSED, text, message, severity=severity)

    def _crc(self, message: Message) -> None:
        self.checks.crc(message)
        self.room.totals["sync_checks"] += self.room.is_news(message, message.data)

    def _request(self, message: Message) -> None:
        self.room.state_reason = "to cure a desync"
        self.room.totals["desyncs"] += 1
        self.room.session.timeline.add(message, f"{self.client} is out of sync", key=self)
        self.checks.request(message)

    def _state(self, message: Message) -> None:
        self.checks.equalised(is_by_state=True)
        self._endings.state(message)
        self._rest()
        events.state(self.room, message)

    def _reset(self, message: Message) -> None:
        self.checks.equalised(is_by_state=False)
        self._endings.reset(message, self._own_frames[message.path])
        events.reset(self.room, message)

    def _pause(self, message: Message) -> None:
        self._rest()
        self._check_resumed(message.time)
        events.pause(self.room, self._sender(message.path), message)
        receiver = message.path.reverse
        if message.name == "RESUME" and self._own_frames[receiver] >= 0:
            self._resume = mark(message), receiver
            if self._resume_timer < message.time + SECOND:
                context, self._resume_timer = self.room.session.context, message.time + 2 * SECOND
                context.at(self._resume_timer, lambda: self._check_resumed(context.now))

    def _check_resumed(self, now: int) -> None:
        patience = _RESUME_TIME + 2 * max(meter.round_trip for meter in self.meters.values())
        if self._resume and now - self._resume[0].time >= patience:
            (at, path), self._resume = self._resume, None
            player = self._sender(path)
            if not self.room.is_paused and not self._has_holes:
                text = f"{player} sent no more input after the pause ended"
                self.room.session.report(findings.STUCK_AFTER_RESUME, text, at, key=player)

    def _stall(self, message: Message) -> None:
        self._stalls += 1
        self._stalled_frames += min(message.fields["frames"], _LONGEST_STALL)
        self.client.latest = None
        self.meters[self.from_host.reverse].link.rest()
        count, frames = self._stalls, self._stalled_frames
        if count >= _MANY_STALLS and frames >= _STALLED_SHARE * self.client.inputs:
            text = (
                f"the host runs slower than {self.client}, and told it {count:,} times to wait, "
                f"{frames:,} frames in all"
            )
            self._report(findings.SLOW_PEER, text, message, replace=True)

    def _lag(self, _: Link, lag: Lag) -> None:
        text = f"pings between the host and {self.client} {lag}"
        self._report(findings.BAD_LINK, text, lag.start, lag.end)

    def _conclude(self, now: int) -> None:
        self._check_resumed(now)
        # Only now, since a hole that hides a savestate may be noticed after the skip.
        if self._skip and not self._has_holes and self.from_host.packets:
            self._report(findings.OUT_OF_ORDER, *self._skip)

    def _closed(self, event: FlowEvent) -> None:
        room, client = self.room, self.client
        closer, other = self._sender(event.path), self._sender(event.path.reverse)
        self.is_open = False
        self._conclude(event.time)
        self.handshake.closed(closer is room.host, event, bool(event.path.reverse.packets))
        outcome = "left" if closer is client else "was disconnected by the host"
        if closer is client and self._endings.explain(event):
            outcome = "hung up on the host"
        elif room.pace.hung_up(closer, other, event):
            outcome = "gave up on the frozen host" if closer is client else "froze and was dropped"
        if client.outcome in ("", "froze"):
            client.outcome = outcome
        room.leave(client)
        what, _, detail = client.outcome.partition(": ")
        room.session.timeline.add(event, f"{client} {what}", detail)
