"""One TCP connection between a host and a client."""

from collections.abc import Callable

from sokudiss.dissection.message import Message
from sokudiss.layout import label
from sokudiss.limits import MILLISECOND, SECOND
from sokudiss.protocols.retroarch import events, findings
from sokudiss.protocols.retroarch.disconnects import DisconnectCause
from sokudiss.protocols.retroarch.framing import MAX_CLIENTS
from sokudiss.protocols.retroarch.handshake import STEPS, Handshake
from sokudiss.protocols.retroarch.labels import NOT_PERMITTED, PORT_COUNT
from sokudiss.protocols.retroarch.pace import RULES, obey_stall
from sokudiss.protocols.retroarch.players import Player
from sokudiss.protocols.retroarch.room import Room
from sokudiss.protocols.retroarch.sync_checks import SyncChecks
from sokudiss.sessions.moment import Mark, mark
from sokudiss.sessions.trackers import OrderedRequests
from sokudiss.text import translatable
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
_REQUIRED = {
    "PLAYER_CHAT": "text",
    "MODE_REFUSED": "reason",
    "STALL": "frames",
} | dict.fromkeys(("INPUT", "NOINPUT", "SYNC", "MODE", "LOAD_SAVESTATE", "RESET"), "frame_number")
"""By command, the field that a damaged message needs in order to be of any use."""
_RESUME_TIME, _ANSWER_TIME = 300 * MILLISECOND, SECOND
# A peer stops when it is 60 frames ahead, and hangs up if that lasts for seconds.
_STALL_TIMEOUT = 3 * SECOND


class ClientConnection:
    def __init__(self, room: Room, from_host: Path, client: Player) -> None:
        self.room, self.from_host, self.client = room, from_host, client
        self.is_open = True
        session = self._session = room.session
        self.handshake = Handshake(session, room.host, client)
        self.down = session.connect(room.host, client, from_host, RULES)
        assert self.down.reverse
        self.up = self.down.reverse
        room.open_links |= {self.down: None, self.up: None}
        self._links = {from_host: self.down, from_host.reverse: self.up}
        self._pings = {path: OrderedRequests() for path in self._links}
        self._checks = SyncChecks(session, room.host, client)
        self._disconnect = DisconnectCause(session, room.host, client)
        self._own_frames = {from_host: -1, from_host.reverse: -1}
        """By direction, the newest frame of the sender's own input, or -1."""
        self._skip: tuple[Player, int, int, Mark] | None = None
        """The first unexplained jump in frames: whose, from, to and when."""
        self._resume: tuple[Mark, Path] | None = None
        """A RESUME, and the direction that has sent no input since."""
        self._resume_timer = 0
        self._play_asked: Mark | None = None
        """A PLAY that the host has not answered."""
        self._has_gaps = False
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
            "SETTING_ALLOW_PAUSING": self._allow_pausing,
            "STALL": self._stall,
            "SPECTATE": self._spectate,
            "PLAY": self._play,
            "NETPACKET": self._netpacket,
            "PING_REQUEST": lambda message: self._pings[message.path].ask(message),
            "PING_RESPONSE": self._pong,
            "PLAYER_CHAT": lambda message: events.chat(room, self._sender(message.path), message),
            "NAK": lambda message: self._disconnect.nak(self._sender(message.path), message),
        }

    def message(self, message: Message) -> None:
        name, path = message.layout.message_name, message.path
        if message.notes and name in _REQUIRED and _REQUIRED[name] not in message.fields:
            self._on_gap()
        elif name == "INPUT" or (name == "NOINPUT" and path is self.from_host):
            self._input(message)
        elif name in HOST_ONLY and path is not self.from_host:
            self._session.find(findings.HOST_COMMAND, message, peers=(self.client,), command=name)
        else:
            if message.notes and message.is_damaged and name not in STEPS:
                self._has_gaps = True
            self._links[path].arrived(message, 0)
            if name in STEPS:
                self.handshake.step(message, path is self.from_host)
            if handle := self._handlers.get(name):
                handle(message)

    def event(self, event: FlowEvent) -> None:
        self._links[event.path].event(event)
        if event.kind is FlowEventKind.HOLE:
            self._on_gap()
            if event.path is self.from_host:
                self._disconnect.hole(event, self._own_frames[event.path])
        elif event.kind in (FlowEventKind.FINISHED, FlowEventKind.RESET) and self.is_open:
            self._closed(event)

    def finish(self, now: int) -> None:
        if self.is_open:
            self.handshake.check_answered(now, bool(self.from_host.packets))
            self._conclude(now)

    def _sender(self, path: Path) -> Player:
        return self.room.host if path is self.from_host else self.client

    def _input(self, message: Message) -> None:
        room, fields, path = self.room, message.fields, message.path
        if path is not self.from_host:
            player = self.client
            if player.number is None and 0 < fields.get("client_number", 0) < MAX_CLIENTS:
                room.assign_number(player, fields["client_number"])
        else:
            number = fields.get("client_number", 0)
            if fields.get("is_server_data"):
                room.host.ports = 1 << fields["player"] % PORT_COUNT
            elif "player" in fields:
                number = events.v4_number(room, fields["player"])
            if number not in room.numbered and message.is_corrupted():
                self._has_gaps = True
                return
            if number >= MAX_CLIENTS:
                return
            player = room.numbered.get(number) or room.player(number)
            if number:
                self.down.arrived(message, 0)
                if player is self.client:
                    self._disconnect.echo(message)
                elif not player.endpoint:
                    room.advance(player, message, room.relayed_link(player))
                return
        frame, last = fields["frame_number"], self._own_frames[path]
        self._own_frames[path] = frame
        if frame != last + 1 or last < 0:
            self._frame_jumped(player, last, message)
        if self._resume and self._resume[1] is path:
            self._resume = None
        room.advance(player, message, self._links[path])

    def _frame_jumped(self, player: Player, last: int, message: Message) -> None:
        frame = message.fields["frame_number"]
        player.has_joined = True
        is_excused = player.is_slave or any(last < jump <= frame for jump in self.room.jumps)
        if last >= 0 and not self._has_gaps:
            # A flipped bit gives this input another frame, or made the one before something else.
            for each in (message, self._links[message.path].heard):
                self._has_gaps |= type(each) is Message and each.is_corrupted()
        if 0 <= last < frame and not is_excused and not self._skip:
            self._skip = player, last, frame, mark(message)

    def _pong(self, message: Message) -> None:
        path = message.path.reverse
        self._links[path].answered(message, self._pings[path].answer(message))

    def _on_gap(self) -> None:
        self._has_gaps, self.handshake.is_gapless = True, False
        self._resume = None
        self.room.is_paused = self._disconnect.is_joining = False
        self.room.rest()
        self._checks.resynchronised(None)
        for pings in self._pings.values():
            pings.lose_track()

    def _sync(self, message: Message) -> None:
        self._disconnect.is_joining = self._disconnect.allows_pausing = True
        events.sync(self.room, self.client, message)

    def _mode(self, message: Message) -> None:
        if message.fields.get("you") and "playing" in message.fields:
            self._play_asked = None
            self._own_frames[self.from_host.reverse] = -1
            self.up.rest()
        events.mode(self.room, self.client, message)

    def _play(self, message: Message) -> None:
        self._play_asked = mark(message)

    def _netpacket(self, message: Message) -> None:
        self.room.is_netpacket = True

    def _spectate(self, message: Message) -> None:
        self.client.is_sending = self.client.is_playing = False
        self.up.rest()
        self._own_frames[message.path] = -1
        self._disconnect.spectate(message)
        self._session.timeline.add(message, f"{self.client} asks to spectate")

    def _refused(self, message: Message) -> None:
        self._play_asked = None
        reason = translatable(label(message.layout, "reason", message.fields["reason"]))
        may_only_watch = message.fields["reason"] == NOT_PERMITTED
        self._session.timeline.add(message, f"{self.client} may not play", reason)
        kind = findings.PLAY_NOT_PERMITTED if may_only_watch else findings.PLAY_REFUSED
        self._session.find(kind, message, peers=(self.client, self.room.host), reason=reason)

    def _crc(self, message: Message) -> None:
        self._checks.crc(message)
        self.room.totals["sync_checks"] += self.room.is_first_copy(message, message.data)

    def _request(self, message: Message) -> None:
        self.room.state_reason = "to cure a desync"
        self.room.totals["desyncs"] += 1
        self._session.timeline.add(message, f"{self.client} is out of sync", key=self)
        self._checks.request(message)

    def _state(self, message: Message) -> None:
        self._checks.resynchronised(message)
        self._disconnect.state(message)
        self.down.rest()
        self.up.rest()
        events.state(self.room, message)

    def _reset(self, message: Message) -> None:
        self._checks.resynchronised(None)
        self._disconnect.reset(message, self._own_frames[message.path])
        events.reset(self.room, message)

    def _allow_pausing(self, message: Message) -> None:
        self._disconnect.allows_pausing = message.fields.get("allow_pausing") != 0

    def _pause(self, message: Message) -> None:
        self._check_resumed(message.time)
        events.pause(self.room, self._sender(message.path), message)
        receiver = message.path.reverse
        if message.name == "PAUSE" and receiver is self.from_host:
            self._disconnect.client_paused(message)
        if message.name == "RESUME" and self._own_frames[receiver] >= 0:
            self._resume = mark(message), receiver
            if self._resume_timer < message.time + SECOND:
                context, self._resume_timer = self._session.context, message.time + 2 * SECOND
                context.at(self._resume_timer, lambda: self._check_resumed(context.now))

    def _check_resumed(self, now: int) -> None:
        timeout = _RESUME_TIME + 2 * max(link.round_trips.median for link in self._links.values())
        if self._resume and now - self._resume[0].time >= timeout:
            (at, path), self._resume = self._resume, None
            if not self.room.is_paused and not self._has_gaps:
                self._session.find(findings.STUCK_AFTER_RESUME, at, peers=(self._sender(path),))

    def _stall(self, message: Message) -> None:
        self.up.waits()
        obey_stall(self.client, message.time, message.fields["frames"])

    def _conclude(self, now: int) -> None:
        self._check_resumed(now)
        if self.room.is_netpacket and (versions := self.handshake.other_version):
            peers = self.client, self.room.host
            self._session.update(findings.NETPACKET_MISMATCH, peers, None, None, **versions)
        # Only now, since a hole that hides a savestate may be noticed after the skip.
        if self._skip and not self._has_gaps and self.from_host.packets:
            player, last, frame, at = self._skip
            self._session.find(findings.FRAMES_SKIPPED, at, peers=(player,), last=last, to=frame)

    def _is_refused_by_core(self, hang_up: FlowEvent) -> bool:
        """Report and return whether the core refused PLAY, by a hang-up before any input."""
        asked, is_bare = self._play_asked, self._disconnect.is_joining
        if not asked or not is_bare or self._own_frames[self.from_host] >= 0:
            return False
        if hang_up.time - asked.time > _ANSWER_TIME:
            return False
        self.room.is_netpacket, self.client.has_joined = True, False
        peers = self.client, self.room.host
        self._session.find(findings.CORE_REFUSED, asked, hang_up, peers=peers)
        return True

    def _closed(self, event: FlowEvent) -> None:
        room, client, by_host = self.room, self.client, event.path is self.from_host
        self.is_open = False
        del room.open_links[self.down], room.open_links[self.up]
        is_refused = by_host and self._is_refused_by_core(event)
        self._conclude(event.time)
        self.handshake.closed(by_host, event, bool(event.path.reverse.packets))
        own, other = self._links[event.path], self._links[event.path.reverse]
        had_waited = own.pace.is_waiting and event.time - other.heard.time >= _STALL_TIMEOUT
        what, why = "was disconnected by the host" if by_host else "left", ""
        if own.tcp and own.tcp.foreign_reset:
            what, why = "was cut off", "something on the way reset the connection"
        elif self.handshake.outcome:
            what, why = self.handshake.outcome
        elif is_refused:
            what, why = "did not get in", "refused by the core"
        elif by_host and self._disconnect.explain_host(event):
            why = "it paused"
        elif not by_host and self._disconnect.explain(event):
            what = "hung up on the host"
        elif had_waited:
            what = "fell silent and was dropped" if by_host else "gave up on the silent host"
        client.outcome = f"{what}: {why}" if why else what
        room.leave(client)
        self._session.timeline.add(event, f"{client} {what}", why)
