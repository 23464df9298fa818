"""One pair of sockets: handing each message to the part of the analysis that it concerns."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sokudiss.dissection.message import Message
from sokudiss.layout import Layout
from sokudiss.layout.summary import SUMMARIES
from sokudiss.limits import SECOND
from sokudiss.protocols.soku import findings
from sokudiss.protocols.soku.joining.attempt import ANSWERS
from sokudiss.protocols.soku.labels import AS_SPECTATOR, HOST_GAME
from sokudiss.protocols.soku.layers import game, joining, mods
from sokudiss.protocols.soku.links import host_client, spectator
from sokudiss.protocols.soku.links.host_client import HostClientLink
from sokudiss.protocols.soku.links.peer_link import Handler, PeerLink
from sokudiss.protocols.soku.links.spectator import SpectatorLink
from sokudiss.protocols.soku.torn import is_torn
from sokudiss.sessions.moment import Mark, mark
from sokudiss.text import duration
from sokudiss.transport.path import FlowEvent, FlowEventKind, Path

if TYPE_CHECKING:
    from sokudiss.protocols.soku.joining.joins import JoinTracker
    from sokudiss.protocols.soku.session import SokuSession

_SILENCE, _FEWEST_UNANSWERED = 3 * SECOND, 6
_LATE_PACKETS = SECOND
_CHECK_TREE_AFTER = 3 * SECOND
_ON_TIMELINE = (
    mods.Soku2Version,
    mods.PracticeRequest,
    mods.PracticeResponse,
    mods.DesyncDetectorPresent,
    mods.FourPlayerJoin,
    mods.FourPlayerSuccess,
    mods.FourPlayerMatch,
)


class FlowObserver:
    def __init__(self, session: SokuSession, joins: JoinTracker, first: Message) -> None:
        self.session = session
        self.path = first.path
        self.players: HostClientLink | None = None
        self.spectator: SpectatorLink | None = None
        """A relay can put both kinds of link on one flow."""
        self.input_handlers: dict[type[Layout], Handler] = {}
        """The meter for each layout of input packet, so that these skip `_dispatch`."""
        self.profiles: tuple[str, str] | None = None
        self.latest = first
        self._joins = joins
        self._last_from_other: Message | None = None
        self._in_a_row = 0
        self._closed_port: Path | None = None
        self._quit: tuple[Path, Mark] | None = None
        self._is_side_guessed = self._is_tree_checked = False

    def message(self, message: Message) -> None:
        if message.path is self.latest.path:
            self._in_a_row += 1
        else:
            self._last_from_other, self._in_a_row = self.latest, 1
        self.latest = message
        if not message.notes or self._is_usable(message):
            (self.input_handlers.get(message.layout) or self._dispatch)(message)

    def event(self, event: FlowEvent) -> None:
        if event.kind in (FlowEventKind.PORT_CLOSED, FlowEventKind.HOST_UNREACHABLE):
            self._joins.rejected(event)
        if event.kind is FlowEventKind.PORT_CLOSED:
            self._closed_port = event.path

    def mention(self, message: Message) -> None:
        line = SUMMARIES[message.layout](message.fields)
        detail = f"from {message.path.source}" + (f": {line}" if line else "")
        self.session.timeline.add(message, message.name, detail, key=(message.name, detail))

    def check_silence(self) -> None:
        peer_link, last, latest = self.players or self.spectator, self._last_from_other, self.latest
        if not peer_link or not last or peer_link.is_ended or self._in_a_row < _FEWEST_UNANSWERED:
            return
        if (silence := latest.time - last.time) >= _SILENCE:
            cause = "it crashed or froze, or its connection dropped"
            if self._closed_port is latest.path:
                cause = "ICMP says that its port is closed, so the game crashed or was shut"
            text = (
                f"{peer_link.who(last.path.source)} sent nothing for {duration(silence)} "
                f"and no QUIT, while the other side kept sending; {cause}"
            )
            peer_link.report(findings.PEER_SILENT, text, last, latest, key=last.path)
            self._last_from_other = None

    def _is_usable(self, message: Message) -> bool:
        if message.is_damaged and message.name in ANSWERS:
            self._joins.damaged_answer(message)
        if not is_torn(message):
            return not message.is_damaged
        self.session.torn[message.layout is game.GameReplay] += 1
        if message.layout in spectator.LAYOUTS:
            return not message.is_damaged
        if self.players and (link := self.players.links.get(message.path)):
            link.arrived(message)
            self.players.input_packets += 1
        return False

    def _dispatch(self, message: Message) -> None:
        layout = message.layout
        if layout in host_client.LAYOUTS or layout in spectator.LAYOUTS or layout is game.GameMatch:
            if self._is_in_session(message):
                self._link_for(message).message(message)
        elif layout is joining.Chain:
            self._chain(message)
        elif layout is joining.Quit:
            self._on_quit(message)
        else:
            self._joins.message(self, message)
            if layout in (joining.InitSuccess, mods.FourPlayerSuccess):
                self._accepted(message)
            if layout in _ON_TIMELINE:
                self.mention(message)
        self.check_silence()

    def _is_in_session(self, message: Message) -> bool:
        if self._quit:
            sender, at = self._quit
            if message.path is not sender or message.time - at.time < _LATE_PACKETS:
                return False
            text = f"{sender.source} went on playing after its own QUIT"
            self.session.report(findings.HANDSHAKE_ORDER, text, at, message, key=sender)
            self._reopen()
        return True

    def _reopen(self) -> None:
        if self.players:
            self.players.leave_scene()
        self.players = self.spectator = self._quit = None

    def _link_for(self, message: Message) -> HostClientLink | SpectatorLink:
        path, fields = message.path, message.fields
        is_watching = message.layout in spectator.LAYOUTS
        if message.layout is game.GameMatch:
            is_to_client = self.players is not None and self.players.down is path
            is_to_spectator = self.spectator is not None and self.spectator.down is path
            is_watching = is_to_spectator or (not is_to_client and fields["client_data"]["deck"])
        if is_watching:
            down = path if fields["type"] == HOST_GAME else path.reverse
            return self.spectator or self._start_spectator(down, message)
        if self.players and not self._is_side_guessed:
            return self.players
        known = host_client.host_side(message)
        guess = path if path.source.port < path.destination.port else path.reverse
        peer_link = self.players or self._start_players(known or guess, message)
        peer_link.down, self._is_side_guessed = known or peer_link.down, known is None
        return peer_link

    def _start_players(self, down: Path, message: Message) -> HostClientLink:
        self.players = HostClientLink(self, down, message)
        self._link_opened(self.players, message)
        return self.players

    def _start_spectator(self, down: Path, message: Message) -> SpectatorLink:
        self.spectator = SpectatorLink(self, down, message)
        self._link_opened(self.spectator, message)
        return self.spectator

    def _link_opened(self, peer_link: PeerLink, message: Message) -> None:
        self.session.attach(peer_link)
        self._joins.in_session(peer_link.down.reverse, message)

    def _accepted(self, message: Message) -> None:
        fields, path = message.fields, message.path
        if fields["data_size"]:
            self.profiles = fields["host_profile"], fields["client_profile"]
        is_watching = fields["spectate_info"] == AS_SPECTATOR
        peer_link = self.spectator if is_watching else self.players
        if peer_link and peer_link.down is path and not self._quit:
            return
        if peer_link or self._quit:
            self._reopen()
        if is_watching:
            self._start_spectator(path, message)
        else:
            self._start_players(path, message)

    def _chain(self, message: Message) -> None:
        self._joins.in_session(message.path, message)
        count = joining.spectators(message.fields["spectator_count"]) or 0
        self.session.most_spectators = max(self.session.most_spectators, count)
        peer_link = self.players or self.spectator
        if (
            peer_link
            and not self._is_tree_checked
            and message.time - peer_link.start.time > _CHECK_TREE_AFTER
        ):
            self._is_tree_checked = True
            self.session.check_children(peer_link, message)

    def _on_quit(self, message: Message) -> None:
        peer_link, sender = self.players or self.spectator, message.path.source
        detail = f"from {peer_link.who(sender) if peer_link else sender}"
        self.session.timeline.add(message, "QUIT", detail, key=message.path)
        if self._quit is None:
            self._quit = message.path, mark(message)
            for ended in filter(None, (self.players, self.spectator)):
                ended.quit(message)
            self.input_handlers.clear()
            if self.spectator:
                self._joins.orphans[self.spectator.down.destination] = self.spectator
