"""Cutting datagrams and DirectPlay's streams into messages."""

import re
from collections.abc import Iterable, Iterator

from sokudiss.dissection.dissector import DatagramDissector, Dissector, Patch, StreamDissector
from sokudiss.dissection.message import SKIPPED, Message
from sokudiss.dissection.protocol import Typed
from sokudiss.dissection.readers import READERS
from sokudiss.dissection.scrubber import Scrubber
from sokudiss.dissection.undecoded import Undecoded
from sokudiss.protocols.aoe2 import detection, labels, layers, notes
from sokudiss.protocols.aoe2.layers import play
from sokudiss.protocols.aoe2.layers.action_fields import ACTION_COMMAND
from sokudiss.protocols.aoe2.layers.directplay import DirectPlay, described_players
from sokudiss.protocols.aoe2.layers.directplay_fields import Envelope
from sokudiss.protocols.aoe2.layers.headers import LONG_SIZE
from sokudiss.protocols.aoe2.signatures import ENVELOPE_MARKS
from sokudiss.text import plural
from sokudiss.transport.addresses import Endpoint
from sokudiss.transport.path import Payload
from sokudiss.transport.stream import Stream

_MARK_END = 6
_COMMAND_OFFSET = 8
_NEXT_ENVELOPE = re.compile(b"(?s)..(?:%b)" % b"|".join(sorted(ENVELOPE_MARKS)))


def announced(message: Message) -> Iterator[Endpoint]:
    """The endpoints at which peers listen, by a DirectPlay message with a whole header."""
    fields = message.fields
    sockets = [{"address": fields["reply_address"], "port": fields["reply_port"]}]
    for player in described_players(fields) if not message.notes else ():
        sockets += [player[transport] for transport in ("tcp", "udp") if transport in player]
    for socket in sockets:
        is_own = socket["address"] == "0.0.0.0"
        yield Endpoint(message.path.source.address if is_own else socket["address"], socket["port"])


_read_acknowledgement, _read_turn_done = READERS[play.Acknowledgement], READERS[play.TurnDone]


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
            notes.check_chat(message, self._in_lobby)
        elif not message.notes and layout in notes.CHECKS:
            notes.CHECKS[layout](message)
        return message

    def _follow_directplay(self, message: Message) -> None:
        fields = message.fields
        if fields.get("application_guid", labels.CONQUERORS) not in labels.APPLICATIONS:
            message.note(notes.OTHER_GAME, "note", "the application GUID is another game's")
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
    detect = staticmethod(detection.detect_datagrams)

    def datagram(self, payload: Payload) -> Iterable[Message]:
        return (self.whole_message(payload) or self.decode(payload),)

    def whole_message(self, payload: Payload) -> Message | None:
        """Decode an acknowledgement, a turn or an action, which nearly all traffic is."""
        data = payload.data
        if (size := len(data)) == 16 and data[8] == 0x41:
            return _read_acknowledgement(payload, data, self.reading)
        message = size == 32 and data[8] == 0x44 and _read_turn_done(payload, data, self.reading)
        if message and not message.fields["network_dest_id"]:
            notes.check_turn_done(message)
            self._in_lobby = False
            return message
        # An action goes to everyone, so byte 4 is 0. In DirectPlay's envelope it is 2.
        is_action = size > LONG_SIZE and not data[4] and data[8] == ACTION_COMMAND
        if is_action and (layout := layers.game_layout(data)) not in notes.CHECKS:
            return READERS[layout](payload, data, self.reading)
        return None


class DirectPlayDissector(_Aoe2Dissector, StreamDissector):
    detect = staticmethod(detection.detect_streams)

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
