"""The messages of Touhou 12.3."""

from sokudiss.layout import U8, U16, U16BE, U32, Group, IPv4, Layout, ListOf, Padding

SCENES = {3: "character select", 5: "battle"}
TYPES = {0x01: "HELLO", 0x0D: "HOST_GAME", 0x0E: "CLIENT_GAME"}
BUTTONS = {1: "up", 2: "down", 4: "left", 8: "right", 0x10: "A", 0x20: "B", 0x40: "C"}


class Address(Layout):
    line = "{address}:{port}"
    fields_desc = [U16("family", 2), U16BE("port"), IPv4("address"), Padding("padding", 8)]


class Hello(Layout):
    message_name = "HELLO"
    line = "to {peer_address} for {target_address}"
    fields_desc = [
        U8("type", 0x01, labels=TYPES, doc="Packet type"),
        Group("peer_address", Address, doc="Where this datagram is being sent"),
        Group("target_address", Address, doc="The node that the sender wants to reach"),
        U32("port_hint", doc="An offset to the sender's port if small, else a port"),
    ]


class GameInput(Layout):
    message_name = "GAME_INPUT"
    line = "{scene_id} frame {frame_id} {inputs}"
    fields_desc = [
        U8("type", 0x0D, labels=TYPES, doc="Packet type"),
        U8("game_type", 0x03, doc="Sub-type"),
        U32("frame_id", doc="The newest frame here; from a client, the newest it has received"),
        U8("scene_id", 5, labels=SCENES, doc="Scene"),
        U8("inputs_count", count_of="inputs", doc="Number of input words"),
        ListOf(U16("inputs", flags=BUTTONS, doc="Input words, newest first"), count="inputs_count"),
    ]


_BY_START = {b"\x01\x02": Hello, b"\x0d\x03": GameInput, b"\x0e\x03": GameInput}


def layout_of(data: bytes) -> type[Layout] | None:
    return _BY_START.get(data[:2])
