"""The game that one host runs: what all of its connections share."""

import hashlib
from collections import Counter, deque
from collections.abc import Hashable, Iterable

from sokudiss.dissection.message import Message
from sokudiss.limits import SECOND, forget_oldest, limit
from sokudiss.protocols.retroarch.labels import BUTTONS
from sokudiss.protocols.retroarch.meter import Meter
from sokudiss.protocols.retroarch.pace import NOTABLE_GAP, Pace
from sokudiss.protocols.retroarch.players import Player, buttons_in, input_rows
from sokudiss.sessions.charts import ButtonLog
from sokudiss.sessions.session import Session
from sokudiss.transport.path import Path

MAX_PEERS = limit(
    64, "peers", "RetroArch", "Clients shown for one host", "the rest are analysed, not shown"
)
_MAX_FILES = limit(
    10_000,
    "files",
    "RetroArch",
    "States and save RAM extracted for one host",
    "no more are written",
)
_ECHO_TIME, _MAX_ECHOES = 5 * SECOND, 256
# Several connections carry the same input. A frame further back than this is a fresh start.
_REPEAT_FRAMES = 600
_FRAME_RATE = 60


class Room:
    def __init__(self, session: Session, host: Player) -> None:
        self.session = session
        self.host = host
        self.clients: list[Player] = []
        self.numbered = {0: host}
        self.pace = Pace(host, self.numbered.values, session.report)
        self.totals: Counter[str] = Counter()
        self.jumps: deque[int] = deque(maxlen=16)
        """Frames of recent loads and resets, which a player may skip to."""
        self.is_paused = False
        self.state_reason = ""
        """What has made the host owe everyone a savestate."""
        self._is_watching = False
        self._echoes: dict[Hashable, tuple[int, set[Path]]] = {}
        self._files: set[bytes] = set()

    def admit(self, client: Player) -> Player:
        if len(self.clients) < MAX_PEERS:
            self.clients.append(client)
        return client

    def player(self, number: int) -> Player:
        if number not in self.numbered:
            self.numbered[number] = self.admit(Player(number))
        return self.numbered[number]

    def seat(self, client: Player, number: int) -> None:
        """Give a connection's client its number, which until now may have been a stranger's."""
        known = self.numbered.get(number)
        if known and not known.endpoint and not known.nickname and known in self.clients:
            self.clients.remove(known)
        client.number, client.has_joined = number, True
        self.numbered[number] = client

    def leave(self, client: Player) -> None:
        """It keeps its number until another takes it, since the host has yet to tell the rest."""
        client.has_left = True
        # The host may have been waiting for this client.
        client.latest = self.host.latest = None

    def is_news(self, message: Message, *what: Hashable) -> bool:
        """False for what another connection has just carried too."""
        key = (message.name, *what)
        time, paths = self._echoes.pop(key, (0, set()))
        is_news = not paths or message.path in paths or abs(message.time - time) > _ECHO_TIME
        self._echoes[key] = (message.time, {message.path} if is_news else paths | {message.path})
        forget_oldest(self._echoes, _MAX_ECHOES)
        return is_news

    def rest(self) -> None:
        """A silence that follows is no one's fault."""
        for player in self.numbered.values():
            player.latest = None

    def advance(
        self, player: Player, message: Message, meters: Iterable[Meter], is_direct: bool
    ) -> None:
        """Take an INPUT or NOINPUT."""
        fields = message.fields
        frame, latest = fields["frame_number"], player.latest
        if frame != player.frame + 1:
            if 0 <= player.frame - frame < _REPEAT_FRAMES:
                return
        elif latest and message.time - latest.time >= NOTABLE_GAP:
            self.pace.gap(player, message, meters, is_direct)
        player.frame = frame
        if not latest or message.time >= latest.time:
            player.latest = None if self.is_paused else message
        if not latest and player.outcome == "froze":
            player.outcome = ""
        if not frame % _FRAME_RATE:
            self.pace.check_distance(player, message)
            self._watch(message.time)
        if message.layout.message_name == "NOINPUT":
            return
        player.inputs += 1
        buttons = fields.get("controller_input")
        if buttons != player.held:
            player.press(buttons_in(fields))
        context = self.session.context
        if context.charts:
            player.log = player.log or ButtonLog(BUTTONS)
            player.log.add(message.time, player.held)
        if context.exports:
            for row in input_rows(player, fields):
                self.session.export_row("inputs", row, message)

    def export(self, frame: int, suffix: str, content: bytes, remark: str) -> None:
        """Write a file unless one with the same content has been written."""
        if self.session.is_exporting and content and len(self._files) < _MAX_FILES:
            digest = hashlib.sha256(content).digest() + suffix.encode()
            if digest not in self._files:
                self._files.add(digest)
                name = f"{len(self._files):03}-frame{frame}.{suffix}"
                self.session.export_file(name, content, remark)

    def _watch(self, now: int) -> None:
        if not self._is_watching:
            self._is_watching = True
            self.session.context.at(now + 4 * SECOND, self._look)

    def _look(self) -> None:
        now = self.session.context.now
        self._is_watching = False
        self.pace.check_silence(now)
        # One more look is due for as long as someone has only just fallen silent.
        if any(p.latest and 0 <= now - p.latest.time < 4 * SECOND for p in self.numbered.values()):
            self._watch(now)
