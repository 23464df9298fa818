"""The rows of inputs.csv."""

from collections.abc import Iterator
from typing import Any

from sokudiss.layout import Values, label
from sokudiss.protocols.retroarch.labels import DEVICES, keys_held, set_bits
from sokudiss.protocols.retroarch.layers.inputs import PortInput
from sokudiss.protocols.retroarch.players import Player

_NO_AXES = {"x": "", "y": ""}


def input_rows(player: Player, fields: Values) -> Iterator[dict[str, Any]]:
    """A row of inputs.csv for each port in an INPUT."""
    own_port = set_bits(player.ports)[0] + 1 if player.ports else ""
    for port in fields.get("ports") or (fields,):
        held = [
            label(PortInput, name, port[name])
            for name in ("controller_input", "mouse_buttons", "gun_buttons")
            if port.get(name)
        ]
        left = port.get("analog_1_input") or port.get("motion") or _NO_AXES
        right = port.get("analog_2_input", _NO_AXES)
        pad = "analog pad" if "analog_1_input" in port else "joypad"
        yield {
            "game_frame": fields["frame_number"],
            "client": player.number,
            "nickname": player.name or "",
            "player": port.get("port", own_port),
            "device": "" if "input_words" in port else DEVICES.get(port.get("device", -1), pad),
            "buttons": "+".join(held + keys_held(port.get("keys", ()))),
            "x": left["x"],
            "y": left["y"],
            "right_x": right["x"],
            "right_y": right["y"],
            "unread_words": " ".join(f"{word:08x}" for word in port.get("input_words", ())),
        }
