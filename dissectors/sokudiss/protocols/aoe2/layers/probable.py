"""Commands known only from the first Age of Empires. Each may be longer in this game."""

from sokudiss.layout import U32, IfMore, Layout
from sokudiss.protocols.aoe2.layers.headers import SERIAL, long_header, short_header, undecoded

_MORE = IfMore(undecoded())
_AT_TURN = "(probable) at turn {communication_turn}"
_OF_SERIAL = "(probable) serial {individual_counter}"
_BARE = "(probable)"


class Pause(Layout):
    message_name = "PAUSE"
    line = _AT_TURN
    fields_desc = [*long_header(0x50), _MORE]


class Resume(Layout):
    message_name = "RESUME"
    line = _AT_TURN
    fields_desc = [*long_header(0x55), _MORE]


class PauseRequest(Layout):
    message_name = "PAUSE_REQUEST"
    line = _AT_TURN
    fields_desc = [*long_header(0x57), _MORE]


class ResumeRequest(Layout):
    message_name = "RESUME_REQUEST"
    line = _AT_TURN
    fields_desc = [*long_header(0x2B), _MORE]


class Kick(Layout):
    message_name = "KICK"
    line = "(probable) player {kicked_player} at turn {kick_turn}"
    fields_desc = [
        *long_header(0x4B),
        U32("kicked_player", doc="The player who is removed"),
        U32("kicked_network_id", hex=True, doc="That player's DirectPlay id"),
        U32("kick_turn", doc="The turn on which they are removed"),
        _MORE,
    ]


class ResendRequest(Layout):
    message_name = "RESEND_REQUEST"
    line = _OF_SERIAL
    fields_desc = [*short_header(0x58), SERIAL, _MORE]


class NoSuchSerial(Layout):
    message_name = "NO_SUCH_SERIAL"
    line = _OF_SERIAL
    fields_desc = [*short_header(0x59), SERIAL, _MORE]


class MissingPlayer(Layout):
    message_name = "MISSING_PLAYER"
    line = "(probable) player {missing_player}"
    fields_desc = [*short_header(0x3F), U32("missing_player", doc="Who is missed"), _MORE]


class DebugPing(Layout):
    message_name = "DEBUG_PING"
    line = _BARE
    fields_desc = [*short_header(0x33), _MORE]


class DebugPong(Layout):
    message_name = "DEBUG_PONG"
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
