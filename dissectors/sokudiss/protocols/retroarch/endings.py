"""Commands that a client answers by hanging up. Its NAK never reaches the wire."""

from collections.abc import Callable
from typing import NamedTuple

from sokudiss.dissection.message import Message
from sokudiss.limits import MILLISECOND
from sokudiss.protocols.retroarch import findings
from sokudiss.protocols.retroarch.labels import PLATFORMS
from sokudiss.protocols.retroarch.players import Player
from sokudiss.sessions.findings import FindingType
from sokudiss.sessions.moment import Mark, Moment, mark

# Too soon for a person to have quit.
_AT_ONCE = 500 * MILLISECOND


class _Offence(NamedTuple):
    kind: FindingType
    text: str
    at: Mark
    inputs: int | None
    """Set if any later input from the client shows that it took no offence."""


class Endings:
    def __init__(self, host: Player, client: Player, report: Callable[..., object]) -> None:
        self.is_joining = False
        self._host, self._client, self._report = host, client, report
        self._state_size: int | None = None
        self._echo: Message | None = None
        self._offences: list[_Offence] = []

    def state(self, message: Message) -> None:
        before, size = self._state_size, message.fields.get("uncompressed_size")
        self._state_size = before or size
        if before and size and size != before:
            text = f"a savestate of {size:,} bytes, where the game began with {before:,}"
            self._suspect(findings.STATE_REJECTED, text, message)
        elif self.is_joining:
            text = "its first savestate, whose size its own core probably does not share"
            platforms = [PLATFORMS.get(p.platform or 0) for p in (self._host, self._client)]
            if all(platforms) and platforms[0] != platforms[1]:
                text += f" (host: {platforms[0]}; client: {platforms[1]})"
            self._suspect(findings.STATE_REJECTED, text, message, self._client.inputs)
        self.is_joining = False

    def reset(self, message: Message, last_input: int) -> None:
        if (frame := message.fields["frame_number"]) <= last_input:
            text = f"a RESET for frame {frame:,}, whose input the host had already sent"
            self._suspect(findings.COMMAND_REJECTED, text, message)

    def echo(self, message: Message) -> None:
        """The host has sent the client its own input, as it does for a slave."""
        self._echo = message

    def spectate(self, message: Message) -> None:
        # An echo is always under way, so it may pass the capture point before SPECTATE does.
        if self._echo and message.time - self._echo.time <= _AT_ONCE:
            text = "an echo of its own input, which came when it had begun to spectate"
            self._suspect(findings.COMMAND_REJECTED, text, message)

    def nak(self, sender: Player, message: Message) -> None:
        self._report(findings.COMMAND_REJECTED, f"{sender} refused a command with NAK", message)

    def explain(self, hang_up: Moment) -> bool:
        """Report what the client's hanging up answers, if anything."""
        for kind, text, at, inputs in self._offences:
            if hang_up.time - at.time <= _AT_ONCE and inputs in (None, self._client.inputs):
                self._report(kind, f"{self._client} hung up on {text}", at, hang_up)
                return True
        return False

    def _suspect(
        self, kind: FindingType, text: str, message: Message, inputs: int | None = None
    ) -> None:
        self._offences = [*self._offences[-3:], _Offence(kind, text, mark(message), inputs)]
