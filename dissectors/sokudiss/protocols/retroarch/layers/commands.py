"""Every command but INPUT and LOAD_SAVESTATE."""

from sokudiss.layout import (
    I32BE,
    U8,
    U16BE,
    U32BE,
    Bytes,
    IfMore,
    Layout,
    ListOf,
    Masked,
    Personal,
    Text,
    Traffic,
    Values,
    WireField,
    label,
)
from sokudiss.protocols.retroarch.labels import (
    ANALOG_JOYPAD,
    DEVICES,
    PORT_COUNT,
    PORTS,
    REFUSALS,
    SHARE_MODES,
    Command,
)
from sokudiss.protocols.retroarch.layers.common import (
    client_number,
    content_crc,
    core,
    frame_number,
    framing,
    nickname,
)
from sokudiss.text import quoted

YOU, PLAYING, SLAVE = 0x8000, 0x4000, 0x2000
_TOP_BIT = 1 << 31


def _devices() -> WireField:
    labels = DEVICES | {ANALOG_JOYPAD: "joypad with sticks"}
    device = U32BE("controller_devices", 1, labels=labels, doc="The device in each port")
    return ListOf(device, count=PORT_COUNT)


def _share_modes() -> WireField:
    mode = U8("share_modes", labels=SHARE_MODES, doc="How each port merges several clients")
    return ListOf(mode, count=PORT_COUNT)


def _paused(word: str) -> WireField:
    return Masked("paused", word, _TOP_BIT, doc="The game is paused")


def _sram() -> WireField:
    return Bytes("sram", personal=Personal.STATE, doc="The game's save RAM")


def _mode_flags(you: int, playing: int, slave: int) -> list[WireField]:
    names = {you: "you", playing: "playing", slave: "slave"}
    return [
        U16BE("mode_flags", you | playing, flags=names, doc="The three flags that follow"),
        Masked("you", "mode_flags", you, doc="The change is about the receiver"),
        Masked("playing", "mode_flags", playing, doc="Playing, as opposed to spectating"),
        Masked("slave", "mode_flags", slave, doc="The host decides when its input counts"),
    ]


def _text() -> WireField:
    return Text("text", personal=Personal.CHAT, doc="A chat line")


def _data(doc: str) -> WireField:
    return Bytes("data", doc=doc)


def _as_slave(fields: Values) -> str:
    return " as a slave" if fields.get("as_slave") or fields.get("slave") else ""


def _play_line(fields: Values) -> str:
    ports = fields.get("wanted_ports")
    return f"wants {label(Play, 'wanted_ports', ports) if ports else 'any port'}{_as_slave(fields)}"


def _mode_line(fields: Values) -> str:
    if "player_number" in fields:
        who, seat = f"player {fields['player_number']}", ""
    else:
        who = f"client {fields['client_number']} {quoted(fields['nickname'])}"
        seat = " " + label(Mode, "client_ports", fields["client_ports"])
    role = f"plays{seat}{_as_slave(fields)}" if fields["playing"] else "spectates"
    return f"{who}{' (you)' if fields['you'] else ''} {role} from frame {fields['frame_number']}"


def _sync_line(fields: Values) -> str:
    client = f" as client {fields['client_number']}" if "client_number" in fields else ""
    return (
        f"{quoted(fields['nickname'])} joins{client} at frame {fields['frame_number']}, "
        f"{len(fields['sram']):,} bytes of save RAM{', paused' if fields['paused'] else ''}"
    )


class _Bare(Layout):
    line = ""


class Ack(_Bare):
    message_name = "ACK"
    fields_desc = [*framing(Command.ACK)]


class Nak(_Bare):
    message_name = "NAK"
    fields_desc = [*framing(Command.NAK)]


class Disconnect(_Bare):
    message_name = "DISCONNECT"
    fields_desc = [*framing(Command.DISCONNECT)]


class NoInput(Layout):
    message_name = "NOINPUT"
    traffic = Traffic.ROUTINE
    line = "frame {frame_number}"
    fields_desc = [*framing(Command.NOINPUT), frame_number()]


class Nick(Layout):
    message_name = "NICK"
    line = "{nickname}"
    fields_desc = [*framing(Command.NICK), nickname()]


class Password(Layout):
    message_name = "PASSWORD"
    line = "hash {password_hash}"
    fields_desc = [
        *framing(Command.PASSWORD),
        Text("password_hash", 64, "0" * 64, personal=Personal.SECRET, doc="Salted SHA-256, in hex"),
    ]


class Info(Layout):
    message_name = "INFO"
    line = "core {core_name} {core_version}, content {content_crc}"
    fields_desc = [*framing(Command.INFO), content_crc(), *core()]


class InfoCrcLast(Layout):
    """The order of older builds, whichever protocol was agreed."""

    message_name = "INFO"
    line = Info.line
    fields_desc = [*framing(Command.INFO), *core(), content_crc()]


class EmptyInfo(Layout):
    message_name = "INFO"
    line = "no core loaded"
    fields_desc = [*framing(Command.INFO)]


class Sync(Layout):
    message_name = "SYNC"
    line = _sync_line
    fields_desc = [
        *framing(Command.SYNC),
        frame_number(),
        U32BE("client_word", 1, hex=True, doc="Holds paused and client_number"),
        _paused("client_word"),
        Masked("client_number", "client_word", _TOP_BIT - 1, doc=client_number().doc),
        _devices(),
        _share_modes(),
        ListOf(U32BE("port_clients", doc="For each port, a bit for each client"), count=PORT_COUNT),
        nickname(),
        _sram(),
    ]


class SyncV4(Layout):
    message_name = "SYNC"
    line = _sync_line
    fields_desc = [
        *framing(Command.SYNC),
        frame_number(),
        U32BE("players_word", 1, hex=True, doc="Holds paused and connected_players"),
        _paused("players_word"),
        Masked("connected_players", "players_word", _TOP_BIT - 1, flags=PORTS, doc="Ports in use"),
        U32BE(
            "flip_frame", passing=True, doc="When players 1 and 2 were swapped; 0 if they are not"
        ),
        _devices(),
        nickname(),
        _sram(),
    ]


class Spectate(_Bare):
    message_name = "SPECTATE"
    fields_desc = [*framing(Command.SPECTATE)]


class Play(Layout):
    message_name = "PLAY"
    answered_by = ["MODE", "MODE_REFUSED"]
    line = _play_line
    fields_desc = [
        *framing(Command.PLAY),
        U8("play_flags", hex=True, doc="Holds as_slave"),
        Masked("as_slave", "play_flags", 0x80, doc="Asks that the host time its input"),
        U8("share_mode", labels=SHARE_MODES, doc="How the client would share a port"),
        U16BE("wanted_ports", flags=PORTS, doc="None means any"),
    ]


class PlayV4(Layout):
    message_name = "PLAY"
    answered_by = ["MODE", "MODE_REFUSED"]
    line = _play_line
    fields_desc = [
        *framing(Command.PLAY),
        IfMore(U32BE("as_slave", doc="Asks that the host time its input")),
    ]


class Mode(Layout):
    message_name = "MODE"
    line = _mode_line
    fields_desc = [
        *framing(Command.MODE),
        frame_number(),
        *_mode_flags(YOU, PLAYING, SLAVE),
        client_number(),
        U32BE("client_ports", flags=PORTS, doc="The ports that this client drives"),
        _share_modes(),
        nickname(),
    ]


class ModeV4(Layout):
    message_name = "MODE"
    line = _mode_line
    fields_desc = [
        *framing(Command.MODE),
        frame_number(),
        *_mode_flags(you=1, playing=2, slave=4),
        U16BE("player_number", doc="The port, counted from 0"),
    ]


class ModeRefused(Layout):
    message_name = "MODE_REFUSED"
    line = "{reason}"
    fields_desc = [
        *framing(Command.MODE_REFUSED),
        U32BE("reason", labels=REFUSALS, doc="Why the client may not play"),
    ]


class Crc(Layout):
    message_name = "CRC"
    traffic = Traffic.ROUTINE
    line = "frame {frame_number} state {hash}"
    fields_desc = [
        *framing(Command.CRC),
        frame_number(),
        U32BE("hash", hex=True, doc="CRC-32 of the host's state at that frame"),
    ]


class RequestSavestate(_Bare):
    message_name = "REQUEST_SAVESTATE"
    answered_by = ["LOAD_SAVESTATE"]
    fields_desc = [*framing(Command.REQUEST_SAVESTATE)]


class Pause(Layout):
    message_name = "PAUSE"
    line = "by {nickname}"
    fields_desc = [*framing(Command.PAUSE), nickname()]


class Resume(_Bare):
    message_name = "RESUME"
    fields_desc = [*framing(Command.RESUME)]


class Stall(Layout):
    message_name = "STALL"
    traffic = Traffic.INCIDENTAL
    line = "wait {frames} frames"
    fields_desc = [*framing(Command.STALL), U32BE("frames", doc="How long the client should wait")]


class Reset(Layout):
    message_name = "RESET"
    line = "at frame {frame_number}"
    fields_desc = [*framing(Command.RESET), frame_number()]


class Recipient(int):
    """A NETPACKET's client id, in a message that is known to come from a client."""


class Origin(int):
    """A NETPACKET's client id, in a message that is known to come from the host."""


def _netpacket_line(fields: Values) -> str:
    number = fields.get("client_id")
    who = {0: "the host", 0xFFFF: "all"}.get(number or 0, f"client {number}")
    way = {Recipient: "to ", Origin: "from "}.get(type(number), "to or from ")
    return f"{way}{who}, {label(NetPacket, 'data', fields['data'])}" if "data" in fields else ""


class NetPacket(Layout):
    """Its payload_size leaves out the client id."""

    message_name = "NETPACKET"
    traffic = Traffic.ROUTINE
    line = _netpacket_line
    fields_desc = [
        *framing(Command.NETPACKET, uncounted=4),
        U32BE("client_id", labels={0xFFFF: "all"}, doc="To the host: recipient. From it: origin"),
        _data("Bytes that only the core understands"),
    ]


class FlipPlayers(Layout):
    message_name = "FLIP_PLAYERS"
    line = "at frame {frame_number}"
    fields_desc = [*framing(Command.FLIP_PLAYERS), frame_number()]


class _Reserved(Layout):
    line = "{data}"


class Cheats(_Reserved):
    message_name = "CHEATS"
    fields_desc = [*framing(Command.CHEATS), _data("A payload with no known layout")]


class Cfg(_Reserved):
    message_name = "CFG"
    fields_desc = [*framing(Command.CFG), _data("A payload with no known layout")]


class CfgAck(_Reserved):
    message_name = "CFG_ACK"
    fields_desc = [*framing(Command.CFG_ACK), _data("A payload with no known layout")]


class UnknownCommand(Layout):
    message_name = "UNKNOWN"
    line = "command {command_id} {data}"
    fields_desc = [*framing(0xFFFF), _data("A payload with no known layout")]


class ClientChat(Layout):
    message_name = "PLAYER_CHAT"
    line = "{text}"
    fields_desc = [*framing(Command.PLAYER_CHAT), _text()]


class HostChat(Layout):
    message_name = "PLAYER_CHAT"
    line = "{nickname} says {text}"
    fields_desc = [*framing(Command.PLAYER_CHAT), nickname(), _text()]


class PingRequest(_Bare):
    message_name = "PING_REQUEST"
    answered_by = ["PING_RESPONSE"]
    traffic = Traffic.ROUTINE
    fields_desc = [*framing(Command.PING_REQUEST)]


class PingResponse(_Bare):
    message_name = "PING_RESPONSE"
    traffic = Traffic.ROUTINE
    fields_desc = [*framing(Command.PING_RESPONSE)]


class AllowPausing(Layout):
    message_name = "SETTING_ALLOW_PAUSING"
    line = "{allow_pausing}"
    fields_desc = [
        *framing(Command.SETTING_ALLOW_PAUSING),
        U32BE("allow_pausing", labels={0: "no", 1: "yes"}, doc="Whether clients may pause"),
    ]


class InputLatency(Layout):
    message_name = "SETTING_INPUT_LATENCY_FRAMES"
    line = "{min_latency} to {max_latency} frames"
    fields_desc = [
        *framing(Command.SETTING_INPUT_LATENCY_FRAMES),
        I32BE("min_latency", doc="The least input latency, in frames"),
        I32BE("max_latency", doc="The most input latency, in frames"),
    ]
