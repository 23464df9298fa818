"""INPUT, and the words of each kind of device."""

from collections.abc import Callable

from sokudiss.layout import (
    I16BE,
    U8,
    U32BE,
    Group,
    Layout,
    ListOf,
    Masked,
    Padding,
    Traffic,
    Values,
    When,
    WireField,
    label,
)
from sokudiss.protocols.retroarch.labels import (
    ANALOG_PAD,
    BUTTONS,
    DEVICE_WORDS,
    DEVICES,
    GUN_BUTTONS,
    JOYPAD,
    KEYBOARD,
    LIGHT_GUN,
    MOUSE,
    MOUSE_BUTTONS,
    Command,
    keys_held,
)
from sokudiss.protocols.retroarch.layers.common import client_number, frame_number, framing

_STICKS = "{controller_input} left {analog_1_input} right {analog_2_input}"


class Axes(Layout):
    line = "({x}, {y})"
    fields_desc = [I16BE("y", doc="Down is positive"), I16BE("x", doc="Right is positive")]


def _start() -> list[WireField]:
    return [*framing(Command.INPUT), frame_number(), Padding("reserved", 2), client_number()]


def _buttons() -> WireField:
    return U32BE("controller_input", flags=BUTTONS, doc="The pad's buttons")


def _sticks() -> list[WireField]:
    return [
        Group("analog_1_input", Axes, doc="The left stick"),
        Group("analog_2_input", Axes, doc="The right stick"),
    ]


def _is(*devices: int) -> Callable[[Values], bool]:
    return lambda fields: fields["device"] in devices


def _word_count(fields: Values) -> int:
    return DEVICE_WORDS[fields["device"]]


def _port_line(fields: Values) -> str:
    parts = [
        "+".join(keys_held(value)) or "-" if name == "keys" else label(PortInput, name, value)
        for name, value in fields.items()
        if name != "port" and value != []
    ]
    return f"P{fields['port']} {' '.join(parts)}"


def _words_line(fields: Values) -> str:
    ports = ", ".join(map(_port_line, fields.get("ports", ())))
    held = ports or label(InputWords, "input_words", fields["input_words"])
    return f"frame {fields['frame_number']} client {fields['client_number']} {held}"


class PortInput(Layout):
    """One port's words. The wire leaves out `port` and `device`: they come from SYNC and MODE."""

    line = _port_line
    fields_desc = [
        U8("port", 1, doc="The player number"),
        U8("device", JOYPAD, labels=DEVICES, doc="What is plugged in"),
        When(_is(JOYPAD, ANALOG_PAD), _buttons()),
        *(When(_is(ANALOG_PAD), stick) for stick in _sticks()),
        When(_is(MOUSE), U32BE("mouse_buttons", flags=MOUSE_BUTTONS, doc="Buttons and wheels")),
        When(_is(LIGHT_GUN), U32BE("gun_buttons", flags=GUN_BUTTONS, doc="The gun's buttons")),
        When(_is(MOUSE, LIGHT_GUN), Group("motion", Axes, doc="Movement in this frame")),
        When(
            _is(KEYBOARD),
            ListOf(U32BE("keys", hex=True, doc="A bit for each key"), count=_word_count),
        ),
    ]


class InputByPort(Layout):
    fields_desc = [ListOf(Group("ports", PortInput, doc="The input of each port"))]


class Input(Layout):
    """From a client with one joypad."""

    message_name = "INPUT"
    traffic = Traffic.ROUTINE
    line = "frame {frame_number} client {client_number} {controller_input}"
    fields_desc = [*_start(), _buttons()]


class AnalogInput(Layout):
    """From a client with one analog pad."""

    message_name = "INPUT"
    traffic = Traffic.ROUTINE
    line = "frame {frame_number} client {client_number} " + _STICKS
    fields_desc = [*_start(), _buttons(), *_sticks()]


class InputWords(Layout):
    """From a client with any other devices."""

    message_name = "INPUT"
    traffic = Traffic.ROUTINE
    line = _words_line
    generated = [InputByPort]
    fields_desc = [*_start(), ListOf(U32BE("input_words", hex=True, doc="Lowest port first"))]


class InputV4(Layout):
    message_name = "INPUT"
    traffic = Traffic.ROUTINE
    line = "frame {frame_number} player {player} " + _STICKS
    fields_desc = [
        *framing(Command.INPUT),
        frame_number(),
        U32BE("player_word", hex=True, doc="Holds is_server_data and player"),
        Masked("is_server_data", "player_word", 1 << 31, doc="The host's own input"),
        Masked("player", "player_word", (1 << 31) - 1, doc="The port, counted from 0"),
        _buttons(),
        *_sticks(),
    ]
