"""Handing each of a channel's messages to the part of the game that it concerns."""

from sokudiss.dissection.message import Message
from sokudiss.limits import MILLISECOND, SECOND
from sokudiss.protocols.aoe2 import dissector, findings
from sokudiss.protocols.aoe2.channel import Channel
from sokudiss.protocols.aoe2.layers import LOBBY, lobby, play, probable
from sokudiss.protocols.aoe2.layers.action_fields import Action
from sokudiss.protocols.aoe2.layers.headers import LONG_SIZE, SHORT_SIZE, Unknown

_NOTE_FINDINGS = {
    dissector.TURN_LAG: (findings.TURN_LAG, "a message"),
    dissector.CHECKSUM_TURN: (findings.CHECKSUM_TURN, "a checksum"),
}
_FIRST_TIMED_TURN = 9
"""In a header. Earlier TURN_DONE messages hold leftover memory in place of their timings."""
_FAR_AHEAD, _SHORTEST_TURN = 16, 50 * MILLISECOND
_STILL_THERE = 10 * SECOND


def receive(channel: Channel, message: Message) -> None:
    layout, game, sender = message.layout, channel.game, channel.sender
    game.latest = message
    if not game.is_watched:
        game.watch()
    if layout is play.Chat and not message.is_damaged:
        _chat(channel, message)
        return
    channel.last_time, sender.last_heard = message.time, message
    sender.messages += 1
    if message.notes and not _is_usable(channel, message):
        return
    if layout is play.Acknowledgement:
        if back := channel.answered_by(message):
            back.delivery.acknowledge(message.fields["individual_counter"])
    elif layout is play.TurnDone:
        _turn_done(channel, message)
    elif "communication_turn" in message.fields:
        _reliable(channel, message)
    else:
        _unreliable(channel, message)


def _is_usable(channel: Channel, message: Message) -> bool:
    fields, sender = message.fields, channel.sender
    if message.layout is Unknown and len(message.data) >= LONG_SIZE:
        channel.delivery.skip(int.from_bytes(message.data[LONG_SIZE - 4 : LONG_SIZE], "little"))
    if message.is_damaged:
        channel.game.lobby.is_seen |= message.layout in LOBBY
        if "communication_turn" in fields and "individual_counter" in fields:
            channel.delivery.carry(message)
        return False
    for note in message.notes:
        if note.id in _NOTE_FINDINGS and sender.is_news((note, fields["individual_counter"])):
            kind, what = _NOTE_FINDINGS[note.id]
            channel.game.report(kind, f"{what} from {sender} {note.text}", message, key=sender)
    return True


def _turn_done(channel: Channel, message: Message) -> None:
    fields, sender, lockstep = message.fields, channel.sender, channel.game.lockstep
    channel.delivery.carry(message)
    turn = fields["communication_turn"]
    if turn != sender.turn:
        lockstep.advance(sender, message, turn)
        if turn >= _FIRST_TIMED_TURN:
            sender.frame_time = fields["frame_time"]
    if turn == sender.turn != channel.turn:
        step, channel.turn = turn - channel.turn, turn
        # Turns are missing between the two, so the time between them is no measure of a stall.
        if step != 1:
            channel.link.rest()
        channel.link.arrived(message, packets=0)


def _reliable(channel: Channel, message: Message) -> None:
    layout, game, sender = message.layout, channel.game, channel.sender
    game.lobby.is_seen |= layout is lobby.Settings
    is_first_copy = channel.delivery.carry(message)
    if issubclass(layout, Action) and is_first_copy:
        _check_lateness(channel, message, "an action")
    if not sender.is_news((layout, hash(message.data[SHORT_SIZE:]))):
        return
    if issubclass(layout, Action):
        game.story.action(sender, message)
    elif layout is play.Checksum:
        game.checksums.add(sender, message)
    elif layout is play.Speed:
        game.story.speed(sender, message)
    elif layout is play.Leave:
        game.story.leave(sender, message)
    elif layout is lobby.Settings:
        game.lobby.set_up(sender, message)
    elif layout is probable.Kick:
        game.story.kick(sender, message)
    elif layout is probable.Pause:
        game.lockstep.is_paused = True


def _unreliable(channel: Channel, message: Message) -> None:
    layout, back = message.layout, channel.answered_by(message)
    # Whoever joins again from the same address has a new id, and takes the old one's place.
    if back:
        back.meet(channel)
    if layout in (play.Ping, play.Pong):
        channel.sender.last_pinged = message.time
    if layout is play.Ping:
        channel.pings.ping(message)
    elif layout is play.Pong and back:
        back.pings.pong(message)
    elif layout is probable.ResendRequest and back:
        back.delivery.request(message.fields["individual_counter"])
    elif layout in LOBBY:
        channel.game.lobby.is_seen = True
        if layout is lobby.Ready:
            channel.game.lobby.ready(channel.sender, message)


def _chat(channel: Channel, message: Message) -> None:
    fields, game, sender = message.fields, channel.game, channel.sender
    serial, signs = fields["individual_counter"], _signs_of_forgery(channel, message)
    if signs:
        channel.delivery.skip(serial)
    elif channel.delivery.carry(message) and not fields["lobby_flag"]:
        _check_lateness(channel, message, "a chat line")
    if sender.is_news((serial, fields["communication_turn"], len(message.data), bool(signs))):
        if signs:
            text = f"a chat line in the name of {sender} looks forged: {'; '.join(signs)}"
            game.report(findings.FORGED_CHAT, text, message, key=sender)
        game.story.chat(sender, message, bool(signs))


def _signs_of_forgery(channel: Channel, message: Message) -> list[str]:
    sender, path, turn = channel.sender, message.path, message.fields["communication_turn"]
    signs = [note.text for note in message.notes]
    turns_unseen = max(0, message.time - sender.turn_time) // _SHORTEST_TURN
    if sender.turn >= 0 and turn > sender.turn + turns_unseen + _FAR_AHEAD:
        signs.append(f"it is for turn {turn}, and the player is on turn {sender.turn}")
    usual = (
        other.path.source
        for other in channel.game.channels
        if other.sender is sender and other.path.destination == path.destination
        if other.path.transport == path.transport
        if other.last_time >= max(0, message.time - _STILL_THERE)
    )
    if channel.last_time < 0 and (source := next(usual, None)):
        signs.append(f"it came from {path.source}, and the player is at {source}")
    return signs


def _check_lateness(channel: Channel, message: Message, what: str) -> None:
    turn = message.fields["communication_turn"]
    receiver = channel.receiver
    # A header's turn is two ahead of the one being played.
    playing = (receiver if receiver and receiver.turn >= 0 else channel.sender).turn - 2
    if turn < playing and channel.sender.doubted_turn is None:
        text = f"{what} {channel} was for turn {turn} but came during turn {playing}"
        channel.game.report(findings.LATE_MESSAGE, text, message, key=channel)
