"""What the players do and say. Each message comes here once, however many copies were sent."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from sokudiss.dissection.message import Message
from sokudiss.layout import label
from sokudiss.layout.summary import SUMMARIES
from sokudiss.limits import MILLISECOND
from sokudiss.protocols.aoe2 import findings, labels
from sokudiss.protocols.aoe2.layers import town_actions
from sokudiss.protocols.aoe2.player import Player
from sokudiss.text import quoted

if TYPE_CHECKING:
    from sokudiss.protocols.aoe2.session import Aoe2Session

_AGES = (101, 102, 103)
_COLUMNS = ("player", "target_id", "x", "y")
# The host adjusts the turn's length every few seconds, so only the first large changes are told.
_LARGE_CHANGE, _TOLD_CHANGES = 0.25, 8


class Story:
    def __init__(self, game: Aoe2Session) -> None:
        self._game = game
        self.computer_actions: Counter[str] = Counter()
        self.chat_lines = 0
        self.game_speed: float | None = None
        self.turn_length = self.shortest_turn = self.longest_turn = 0
        """As the host set them, in milliseconds."""
        self.turn_length_changes = 0
        self._told_length = self._told_changes = 0

    def absorb(self, other: Story) -> None:
        self.computer_actions += other.computer_actions
        self.chat_lines += other.chat_lines

    def chat(self, player: Player, message: Message, is_forged: bool) -> None:
        fields, game = message.fields, self._game
        if not is_forged:
            player.take_number(fields["player"])
        self.chat_lines += 1
        others = {other.number for other in game.players.values() if other is not player}
        sender = f"{player} (forged?)" if is_forged else str(player)
        if others - {None, *fields["recipients"]}:
            names = (self._name(n) for n in fields["recipients"] if n != fields["player"])
            sender += f" to {', '.join(names) or 'nobody'}"
        game.timeline.add(message, "Chat", f"{sender}: {fields['text']}")
        game.export_chat(message, player.name or str(player), fields["text"])

    def action(self, player: Player, message: Message) -> None:
        fields, layout = message.fields, message.layout
        name = label(layout, "action", fields["action"])
        # The host's machine plays for the computer, and sends its orders too.
        if name.startswith("AI "):
            self.computer_actions[name] += 1
        else:
            player.actions[name] += 1
            player.action_series.add(message.time, 1)
            if not player.number and name in ("move", "interact"):
                player.take_number(fields["player"])
        if layout is town_actions.Game:
            self._change(player, message)
        elif layout is town_actions.Resign:
            self._resign(player, message)
        elif layout is town_actions.Save:
            self._game.timeline.add(message, "Saved", f"{quoted(fields['filename'])} by {player}")
        elif layout is town_actions.Research and fields["technology"] in _AGES:
            age = labels.TECHNOLOGIES[fields["technology"]]
            who = self._name(fields["player"])
            self._game.timeline.add(message, age, f"started by {who}", key=(age, fields["player"]))
        if self._game.is_exporting:
            self._export(player, message, name)

    def speed(self, host: Player, message: Message) -> None:
        game, fields = self._game, message.fields
        game.host = host
        length = fields["frames_per_turn"] * fields["frame_length"]
        if not length or length == self.turn_length:
            return
        self.turn_length_changes += bool(self.turn_length)
        self.turn_length = length
        self.shortest_turn = min(self.shortest_turn or length, length)
        self.longest_turn = max(self.longest_turn, length)
        game.lockstep.set_turn_length(length * MILLISECOND)
        is_large = abs(length - self._told_length) >= _LARGE_CHANGE * self._told_length
        if is_large and self._told_changes < _TOLD_CHANGES:
            self._told_length = length
            self._told_changes += 1
            frames = f"{fields['frames_per_turn']} frames of {fields['frame_length']} ms"
            game.timeline.add(message, "Turn length", f"{length} ms: {frames}")

    def leave(self, player: Player, message: Message) -> None:
        turn = message.fields["last_synced_communication_turn"]
        player.leave_turn = max(turn, message.fields["communication_turn"])
        text = f"at turn {turn}, announced by {player}"
        self._game.timeline.add(message, "Leave", text, key=("leave", turn))

    def kick(self, host: Player, message: Message) -> None:
        kicked = self._game.players.get(message.fields["kicked_network_id"])
        if kicked:
            kicked.departure = "probably kicked"
        who = kicked or self._name(message.fields["kicked_player"])
        self._game.timeline.add(message, "Kick (probable)", f"{who} by {host}")

    def _numbered(self, number: int) -> Player | None:
        return next((p for p in self._game.players.values() if p.number == number), None)

    def _name(self, number: int) -> str:
        return str(self._numbered(number) or f"player {number}")

    def _change(self, player: Player, message: Message) -> None:
        fields, game = message.fields, self._game
        subtype, change = fields["subtype"], town_actions.game_change(fields)
        if subtype == labels.GAME_SPEED:
            self.game_speed = fields["value"]
            game.timeline.add(message, "Game speed", f"{fields['value']:g}, set by {player}")
        elif subtype == labels.DIPLOMACY:
            stance = label(message.layout, "diplomatic_stance", fields["diplomatic_stance"])
            text = f"{self._name(fields['player'])} is {stance} to {self._name(fields['option'])}"
            game.timeline.add(message, "Diplomacy", text)
        elif subtype in (labels.CHEAT, labels.INSTANT_BUILD):
            text = f"{player} used a cheat at turn {fields['communication_turn']} ({change})"
            game.report(findings.CHEAT, text, message, key=player)
            game.timeline.add(message, "Cheat", f"by {player}", key=("cheat", player))

    def _resign(self, sender: Player, message: Message) -> None:
        number, is_dropped = message.fields["player_id"], message.fields["disconnected"]
        player = self._numbered(number) or (None if is_dropped else sender)
        fate = "disconnected" if is_dropped else "resigned"
        if player:
            player.departure = fate
        who = str(player or f"player {number}")
        self._game.timeline.add(message, fate.capitalize(), who, key=(fate, number))

    def _export(self, player: Player, message: Message, name: str) -> None:
        fields = message.fields
        turn = fields["communication_turn"]
        row = {
            "turn": turn,
            "sender": player.name or str(player),
            "action": name,
            **{column: fields.get(column) for column in _COLUMNS},
            "ids": " ".join(map(str, fields.get("ids", ()))),
            "summary": SUMMARIES[message.layout](fields).removeprefix(f"turn {turn} "),
        }
        self._game.export_row("actions", row, message)
