"""Commands known only from the first Age of Empires. Each may be longer in this game."""

from sokudiss.layout import U32, IfMore, Layout, Traffic
from sokudiss.protocols.aoe2.layers.headers import SERIAL, long_header, short_header, undecoded

_MORE = IfMore(undecoded())
_AT_TURN = "(probable) at turn {communication_turn}"
_OF_SERIAL = "(probable) serial {individual_counter}"
_BARE = "(probable)"


class Pause(Layout):
    message_name = "PAUSE"
    serial_field = SERIAL.name
    line = _AT_TURN
    fields_desc = [*long_header(0x50), _MORE]


class Resume(Layout):
    message_name = "RESUME"
    serial_field = SERIAL.name
    line = _AT_TURN
    fields_desc = [*long_header(0x55), _MORE]


class PauseRequest(Layout):
    message_name = "PAUSE_REQUEST"
    serial_field = SERIAL.name
    line = _AT_TURN
    fields_desc = [*long_header(0x57), _MORE]


class ResumeRequest(Layout):
    message_name = "RESUME_REQUEST"
    serial_field = SERIAL.name
    line = _AT_TURN
    fields_desc = [*long_header(0x2B), _MORE]


class Kick(Layout):
    message_name = "KICK"
    serial_field = SERIAL.name
    line = "(probable) player {kicked_player} at turn {kick_turn}"
    fields_desc = [
        *long_header(0x4B),
        U32("kicked_player", doc="The player who is removed"),
        U32("kicked_network_id", hex=True, passing=True, doc="That player's DirectPlay id"),
        U32("kick_turn", passing=True, doc="The turn on which they are removed"),
        _MORE,
    ]


class ResendRequest(Layout):
    message_name = "RESEND_REQUEST"
    traffic = Traffic.INCIDENTAL
    line = _OF_SERIAL
    fields_desc = [*short_header(0x58), SERIAL, _MORE]


class NoSuchSerial(Layout):
    message_name = "NO_SUCH_SERIAL"
    traffic = Traffic.INCIDENTAL
    line = _OF_SERIAL
    fields_desc = [*short_header(0x59), SERIAL, _MORE]


class MissingPlayer(Layout):
    message_name = "MISSING_PLAYER"
    traffic = Traffic.INCIDENTAL
    line = "(probable) player {missing_player}"
    fields_desc = [*short_header(0x3F), U32("missing_player", doc="Who is missed"), _MORE]


class DebugPing(Layout):
    message_name = "DEBUG_PING"
    answered_by = ["DEBUG_PONG"]
    traffic = Traffic.INCIDENTAL
    line = _BARE
    fields_desc = [*short_header(0x33), _MORE]


class DebugPong(Layout):
    message_name = "DEBUG_PONG"
    traffic = Traffic.INCIDENTAL
    line = _BARE
    fields_desc = [*short_header(0x34), _MORE]


class Kicked(Layout):
    message_name = "KICKED"
    line = _BARE
    fields_desc = [*short_header(0x49), _MORE]


class RecreatePlayer(Layout):
    message_name = "RECREATE_PLAYER"
    line = _BARE
    fields_desc = [*short_header(0x4E), _MORE]
