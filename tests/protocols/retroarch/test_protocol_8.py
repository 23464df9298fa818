"""Joypads flagged as analog. The capture is synthetic: no real protocol 8 was seen."""

import struct

import pytest

from sokudiss.protocols.retroarch.layers import commands
from tests.support.reading import messages_of
from tools.games.retroarch import INFO, Game


@pytest.mark.parametrize("device", [0x40000001, 0x40000101])
def test_a_flagged_joypad_has_buttons_and_sticks(device):
    game = Game().greet()
    game.host(INFO)
    game.client(INFO)
    game.host(commands.Sync(controller_devices=[device] * 16, port_clients=[1] + [0] * 15))
    game.host(struct.pack("!7I", 3, 20, 0, 0, 0x100, 0x10002000, 0))
    fields = messages_of(game.recording)[-1].fields
    assert fields["controller_input"] == 0x100
    assert fields["analog_1_input"] == {"y": 0x1000, "x": 0x2000}
