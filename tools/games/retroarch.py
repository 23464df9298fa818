"""Synthetic RetroArch traffic."""

import zlib
from functools import cache
from typing import SupportsBytes

from sokudiss.protocols.retroarch.layers import commands, opening
from sokudiss.protocols.retroarch.layers.inputs import Input
from sokudiss.protocols.retroarch.layers.states import LoadSavestate
from tools.synthetic import Peer, Recording

HOST, CLIENT = ("192.0.2.1", 55435), ("192.0.2.2", 50000)
INFO = commands.Info(content_crc=0x12345678, core_name="Example", core_version="1.0")
STATE = bytes(range(256)) * 8
_FRAME_RATE = 60


@cache
def _input_around_frame(client: int, buttons: int) -> tuple[bytes, bytes]:
    built = bytes(Input(client_number=client, controller_input=buttons))
    return built[:8], built[12:]


def joypad(frame: int, client: int, buttons: int = 0) -> bytes:
    return frame.to_bytes(4).join(_input_around_frame(client, buttons))


def savestate(frame: int, state: bytes = STATE) -> LoadSavestate:
    return LoadSavestate(
        frame_number=frame, uncompressed_size=len(state), serialized_save_state=zlib.compress(state)
    )


class Game:
    """A host and one client, captured at the host."""

    def __init__(self, recording: Recording | None = None, client: Peer = CLIENT) -> None:
        self.recording = recording or Recording()
        self.talk = self.recording.connect(client, HOST)
        self.client_end = client
        self.frame = 100

    def host(self, *messages: SupportsBytes | bytes, at: float | None = None) -> None:
        self.talk.send(HOST, b"".join(map(bytes, messages)), at)

    def client(self, *messages: SupportsBytes | bytes, at: float | None = None) -> None:
        self.talk.send(self.client_end, b"".join(map(bytes, messages)), at)

    def wait(self, seconds: float) -> None:
        self.recording.now += seconds

    def greet(self, salt: int = 0) -> "Game":
        self.client(opening.ClientHeader())
        self.host(opening.HostHeader(salt=salt))
        self.client(commands.Nick(nickname="Bob"))
        self.host(commands.Nick(nickname="Alice"))
        return self

    def join(self, info: commands.Info = INFO) -> "Game":
        self.greet().host(INFO)
        self.client(info)
        sync = commands.Sync(
            frame_number=self.frame, port_clients=[1] + [0] * 15, nickname="Bob", sram=bytes(64)
        )
        self.host(sync, commands.AllowPausing(allow_pausing=1), savestate(self.frame))
        self.client(commands.Play())
        self.host(
            commands.Mode(frame_number=self.frame, client_number=1, client_ports=2, nickname="Bob")
        )
        return self

    def play(self, frames: int, behind: int | None = 0) -> "Game":
        """The client's input is `behind` the host's by so many frames, or missing if None."""
        start = self.recording.now
        for step in range(1, frames + 1):
            buttons = 1 << self.frame // 20 % 12
            self.host(joypad(self.frame, 0, buttons), at=start + step / _FRAME_RATE)
            if behind is not None:
                self.client(joypad(self.frame - behind, 1, buttons >> 1))
            self.frame += 1
        return self


def load(messages: int) -> Recording:
    """A steady game, with the default rates of pings and sync checks."""
    game = Game().join()
    ping, pong = bytes(commands.PingRequest()), bytes(commands.PingResponse())
    for second in range(1, messages // (2 * _FRAME_RATE) + 1):
        game.play(_FRAME_RATE)
        if second % 3 == 0:
            game.client(ping)
            game.host(pong, ping)
            game.client(pong)
        if second % 10 == 0:
            game.host(commands.Crc(frame_number=game.frame - 1, hash=second))
    return game.recording
