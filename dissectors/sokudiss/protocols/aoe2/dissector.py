"""Framing, and the notes that one message is enough for."""

import re
from collections.abc import Callable, Iterable, Iterator

from sokudiss.dissection.dissector import DatagramDissector, Dissector, Patch, StreamDissector
from sokudiss.dissection.evidence import Evidence, Verdict
from sokudiss.dissection.message import SKIPPED, UNKNOWN, Message
from sokudiss.dissection.protocol import Typed
from sokudiss.dissection.scrubber import Scrubber
from sokudiss.dissection.undecoded import Undecoded
from sokudiss.layout import Layout
from sokudiss.protocols.aoe2 import detection, labels, layers
from sokudiss.protocols.aoe2.layers import play, town_actions
from sokudiss.protocols.aoe2.layers.action_fields import ACTION_COMMAND
from sokudiss.protocols.aoe2.layers.directplay import DirectPlay, described_players
from sokudiss.protocols.aoe2.layers.directplay_fields import Envelope
from sokudiss.protocols.aoe2.layers.headers import LONG_SIZE, Unknown
from sokudiss.protocols.aoe2.signatures import ENVELOPE_MARKS
from sokudiss.text import plural
from sokudiss.transport.addresses import Endpoint
from sokudiss.transport.path import Payload
from sokudiss.transport.stream import Stream

TURN_LAG = "turn_lag"
CHECKSUM_TURN = "checksum_turn"
FORGED_CHAT = "forged_chat"
OTHER_GAME = "other_game"
_LONGEST_GAME_CHAT, _LONGEST_LOBBY_CHAT = 65, 247
_MARK_END = 6
_COMMAND_OFFSET = 8
_NEXT_ENVELOPE = re.compile(b"(?s)..(?:%b)" % b"|".join(sorted(ENVELOPE_MARKS)))


def _check_turn_done(message: Message) -> None:
    turn, closed = message.fields["communication_turn"], message.fields["communication_turn_offset"]
    if closed < turn:
        message.note(TURN_LAG, "warning", f"closes turn {closed} while on turn {turn}")


def _check_checksum(message: Message) -> None:
    turn, checked = message.fields["communication_turn"], message.fields["communication_turn_check"]
    if checked != turn - 2:
        message.note(CHECKSUM_TURN, "warning", f"checks turn {checked} instead of {turn - 2}")


def _check_chat(message: Message, in_lobby: bool) -> None:
    fields, size = message.fields, play.chat_size(message.data)
    flags = message.data[22:30]
    fields["recipients"] = [n for n, flag in enumerate(flags, 1) if flag == ord("Y")]
    if fields["text_length"] != size:
        text = f"its length field says {fields['text_length']} but the text has {size} bytes"
        message.note(FORGED_CHAT, "warning", text)
    # This game may never set the lobby flag, which is known from the first one.
    longest = _LONGEST_LOBBY_CHAT if in_lobby or fields["lobby_flag"] else _LONGEST_GAME_CHAT
    if size > longest:
        message.note(FORGED_CHAT, "warning", f"the game lets nobody type over {longest} characters")


def _list_flare_recipients(message: Message) -> None:
    message.fields["recipients"] = [n for n, on in enumerate(message.fields["visible"], 1) if on]


def _note_probable(message: Message) -> None:
    message.note("probable", "note", "this command is known only from the first Age of Empires")


def _note_unknown(message: Message) -> None:
    if message.fields["command"] in labels.PROBABLE_COMMANDS:
        _note_probable(message)
    else:
        message.note(UNKNOWN, "note", "this command is not documented")


def _note_other_action(message: Message) -> None:
    message.note(UNKNOWN, "note", "the layout of this action is not documented")


_AFTER_READING: dict[type[Layout], Callable[[Message], None]] = {
    play.TurnDone: _check_turn_done,
    play.Checksum: _check_checksum,
    town_actions.Flare: _list_flare_recipients,
    town_actions.OtherAction: _note_other_action,
    Unknown: _note_unknown,
    **dict.fromkeys(layers.PROBABLE.values(), _note_probable),
}


def announced(message: Message) -> Iterator[Endpoint]:
    """Where a DirectPlay message with a whole header says that peers listen."""
    fields = message.fields
    sockets = [{"address": fields["reply_address"], "port": fields["reply_port"]}]
    for player in described_players(fields) if not message.notes else ():
        sockets += [player[transport] for transport in ("tcp", "udp") if transport in player]
    for socket in sockets:
        is_own = socket["address"] == "0.0.0.0"
        yield Endpoint(message.path.source.address if is_own else socket["address"], socket["port"])


class _Aoe2Dissector(Dissector):
    _in_lobby = False

    def decode(self, payload: Payload) -> Message:
        layout, data = layers.unwrap(payload.data)
        message = self.read(layout, payload, data)
        if issubclass(layout, DirectPlay):
            self._follow_directplay(message)
        elif layout in layers.LOBBY:
            self._in_lobby = True
        elif not message.notes and layout is play.Chat:
            _check_chat(message, self._in_lobby)
        elif not message.notes and layout in _AFTER_READING:
            _AFTER_READING[layout](message)
        return message

    def _follow_directplay(self, message: Message) -> None:
        fields = message.fields
        if fields.get("application_guid", labels.CONQUERORS) not in labels.APPLICATIONS:
            message.note(OTHER_GAME, "note", "the application GUID is another game's")
        elif not message.notes and fields["size"] != len(message.data):
            message.damaged(f"its size is given as {fields['size']:,}, not {len(message.data):,}")
        elif "dialect" in fields:
            for endpoint in announced(message):
                self.expect(endpoint)

    def rewrite(self, message: Message, scrubber: Scrubber) -> Iterable[Patch]:
        envelope = message.payload.data.removesuffix(message.data)
        cleaned = scrubber.clean(Envelope, envelope) + scrubber.clean(message.layout, message.data)
        yield Patch(message.payload, cleaned)


class Aoe2Dissector(_Aoe2Dissector, DatagramDissector):
    @classmethod
    def detect(cls, evidence: Evidence) -> Verdict:
        return detection.detect_datagrams(evidence)

    def datagram(self, payload: Payload) -> Iterable[Message]:
        data = payload.data
        # Nearly all traffic is one of these two, so they skip the search for a layout.
        if len(data) == 16 and data[8] == 0x41:
            return (self.read(play.Acknowledgement, payload),)
        if len(data) == 32 and data[4:9] == b"\0\0\0\0D":
            message = self.read(play.TurnDone, payload)
            _check_turn_done(message)
            self._in_lobby = False
            return (message,)
        return (self.decode(payload),)


class DirectPlayDissector(_Aoe2Dissector, StreamDissector):
    @classmethod
    def detect(cls, evidence: Evidence) -> Verdict:
        return detection.detect_streams(evidence)

    def stream(self, stream: Stream) -> Iterator[Message]:
        while len(stream) >= _MARK_END:
            size = layers.envelope_size(stream.data)
            if size is None:
                found = _NEXT_ENVELOPE.search(stream.data, 1)
                yield self._skip(stream, found.start() if found else len(stream) - _MARK_END + 1)
            elif size <= len(stream):
                yield self.decode(stream.take(size))
            else:
                return

    def hole(self, stream: Stream, size: int) -> Iterable[Message]:
        if whole := layers.envelope_size(stream.data):
            return [self.decode(stream.take(len(stream), missing=whole - len(stream)))]
        return super().hole(stream, size)

    def _skip(self, stream: Stream, size: int) -> Message:
        message = self.read(Undecoded, stream.take(size))
        message.note(SKIPPED, "note", f"{plural(size, 'byte')} before the next message")
        return message


def typed(message: Message) -> Typed | None:
    data, layout = message.data, message.layout
    if layout is Undecoded or issubclass(layout, DirectPlay) or len(data) <= _COMMAND_OFFSET:
        return None
    if data[_COMMAND_OFFSET] == ACTION_COMMAND:
        return Typed(data, LONG_SIZE, LONG_SIZE + 1, lead=bytes([ACTION_COMMAND]))
    return Typed(data, _COMMAND_OFFSET, _COMMAND_OFFSET + 1)
