"""One pair of sockets: handing each message to the part of the analysis that it concerns."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sokudiss.dissection.message import Message
from sokudiss.layout import Layout
from sokudiss.layout.summary import SUMMARIES
from sokudiss.limits import SECOND
from sokudiss.protocols.soku import findings
from sokudiss.protocols.soku.bonds import players, spectator
from sokudiss.protocols.soku.bonds.bond import Bond, Handler
from sokudiss.protocols.soku.bonds.players import Players
from sokudiss.protocols.soku.bonds.spectator import Spectator
from sokudiss.protocols.soku.joining.attempt import ANSWERS
from sokudiss.protocols.soku.labels import AS_SPECTATOR, HOST_GAME
from sokudiss.protocols.soku.layers import game, joining, mods
from sokudiss.protocols.soku.torn import is_torn
from sokudiss.sessions.moment import Mark, mark
from sokudiss.text import duration
from sokudiss.transport.path import FlowEvent, FlowEventKind, Path

if TYPE_CHECKING:
    from sokudiss.protocols.soku.joining.joins import Joins
    from sokudiss.protocols.soku.session import SokuSession

_SILENCE, _FEWEST_UNANSWERED = 3 * SECOND, 6
_STRAGGLERS = SECOND
_SETTLED = 3 * SECOND
_WORTH_A_MENTION = (
    mods.Soku2Version,
    mods.PracticeRequest,
    mods.PracticeResponse,
    mods.DesyncDetectorPresent,
    mods.FourPlayerJoin,
    mods.FourPlayerSuccess,
    mods.FourPlayerMatch,
)


class Flow:
    def __init__(self, session: SokuSession, joins: Joins, first: Message) -> None:
        self.session = session
        self.path = first.path
        self.players: Players | None = None
        self.spectator: Spectator | None = None
        """A relay can put both kinds of link on one flow."""
        self.shortcuts: dict[type[Layout], Handler] = {}
        """Where the per-frame messages go."""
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
            (self.shortcuts.get(message.layout) or self._sort)(message)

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
        bond, last, latest = self.players or self.spectator, self._last_from_other, self.latest
        if not bond or not last or bond.is_ended or self._in_a_row < _FEWEST_UNANSWERED:
            return
        if (silence := latest.time - last.time) >= _SILENCE:
            cause = "it crashed or froze, or its connection dropped"
            if self._closed_port is latest.path:
                cause = "ICMP says that its port is closed, so the game crashed or was shut"
            text = (
                f"{bond.who(last.path.source)} sent nothing for {duration(silence)} "
                f"and no QUIT, while the other side kept sending; {cause}"
            )
            bond.report(findings.PEER_SILENT, text, last, latest, key=last.path)
            self._last_from_other = None

    def _is_usable(self, message: Message) -> bool:
        if message.is_damaged and message.name in ANSWERS:
            self._joins.answered_illegibly(message)
        if not is_torn(message):
            return not message.is_damaged
        self.session.torn[message.layout is game.GameReplay] += 1
        if message.layout in spectator.LAYOUTS:
            return not message.is_damaged
        if self.players and (link := self.players.links.get(message.path)):
            link.arrived(message)
            self.players.input_packets += 1
        return False

    def _sort(self, message: Message) -> None:
        layout = message.layout
        if layout in players.LAYOUTS or layout in spectator.LAYOUTS or layout is game.GameMatch:
            if self._is_in_session(message):
                self._bond_for(message).message(message)
        elif layout is joining.Chain:
            self._chain(message)
        elif layout is joining.Quit:
            self._on_quit(message)
        else:
            self._joins.message(self, message)
            if layout in (joining.InitSuccess, mods.FourPlayerSuccess):
                self._accepted(message)
            if layout in _WORTH_A_MENTION:
                self.mention(message)
        self.check_silence()

    def _is_in_session(self, message: Message) -> bool:
        if self._quit:
            sender, at = self._quit
            if message.path is not sender or message.time - at.time < _STRAGGLERS:
                return False
            text = f"{sender.source} went on playing after its own QUIT"
            self.session.report(findings.HANDSHAKE_ORDER, text, at, message, key=sender)
            self._reopen()
        return True

    def _reopen(self) -> None:
        if self.players:
            self.players.leave_scene()
        self.players = self.spectator = self._quit = None

    def _bond_for(self, message: Message) -> Players | Spectator:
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
        known = players.host_side(message)
        guess = path if path.source.port < path.destination.port else path.reverse
        bond = self.players or self._start_players(known or guess, message)
        bond.down, self._is_side_guessed = known or bond.down, known is None
        return bond

    def _start_players(self, down: Path, message: Message) -> Players:
        self.players = Players(self, down, message)
        self._bonded(self.players, message)
        return self.players

    def _start_spectator(self, down: Path, message: Message) -> Spectator:
        self.spectator = Spectator(self, down, message)
        self._bonded(self.spectator, message)
        return self.spectator

    def _bonded(self, bond: Bond, message: Message) -> None:
        self.session.attach(bond)
        self._joins.in_session(bond.down.reverse, message)

    def _accepted(self, message: Message) -> None:
        fields, path = message.fields, message.path
        if fields["data_size"]:
            self.profiles = fields["host_profile"], fields["client_profile"]
        is_watching = fields["spectate_info"] == AS_SPECTATOR
        bond = self.spectator if is_watching else self.players
        if bond and bond.down is path and not self._quit:
            return
        if bond or self._quit:
            self._reopen()
        if is_watching:
            self._start_spectator(path, message)
        else:
            self._start_players(path, message)

    def _chain(self, message: Message) -> None:
        self._joins.in_session(message.path, message)
        count = joining.spectators(message.fields["spectator_count"]) or 0
        self.session.most_spectators = max(self.session.most_spectators, count)
        bond = self.players or self.spectator
        if bond and not self._is_tree_checked and message.time - bond.start.time > _SETTLED:
            self._is_tree_checked = True
            self.session.check_children(bond, message)

    def _on_quit(self, message: Message) -> None:
        bond, sender = self.players or self.spectator, message.path.source
        detail = f"from {bond.who(sender) if bond else sender}"
        self.session.timeline.add(message, "QUIT", detail, key=message.path)
        if self._quit is None:
            self._quit = message.path, mark(message)
            for ended in filter(None, (self.players, self.spectator)):
                ended.quit(message)
            self.shortcuts.clear()
            if self.spectator:
                self._joins.orphans[self.spectator.down.destination] = self.spectator
