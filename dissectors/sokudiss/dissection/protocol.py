"""How a game presents itself to the pipeline."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from sokudiss.dissection.game import Game
from sokudiss.errors import SokudissError, describe_fault

if TYPE_CHECKING:
    from sokudiss.dissection.dissector import DatagramDissector, StreamDissector
    from sokudiss.layout import Layout
    from sokudiss.sessions.analysis import Analysis
    from sokudiss.sessions.findings import FindingType


class Parts(NamedTuple):
    layouts: Sequence[type[Layout]]
    """Every layout, those of groups and parts too."""
    datagrams: type[DatagramDissector] | None = None
    streams: type[StreamDissector] | None = None
    analysis: type[Analysis] | None = None
    """Without one, each flow is a session that counts its messages."""
    findings: Sequence[FindingType] = ()
    shell_layout: Callable[[bytes, str, bool], type[Layout] | None] | None = None
    """For a Scapy shell, which has no flow state: the likeliest layout, given the bytes, "udp" or
    "tcp", and whether they were sent to the usual port rather than from it."""


class Protocol(Game):
    """This much is imported on every run, so Scapy and the layouts wait for `load`."""

    def suspects_datagram(self, data: bytes) -> bool:
        """A quick look at each datagram of unclaimed flows. True leads on to `detect`."""
        return False

    def suspects_stream(self, data: bytes) -> bool:
        """The same for TCP. `data` is the start of a stream, or any run of one joined later."""
        return False

    def load(self) -> Parts:
        raise NotImplementedError

    @cached_property
    def parts(self) -> Parts:
        try:
            return self.load()
        except Exception as error:
            cause = describe_fault(error)
            raise SokudissError(f"the code for {self.name} cannot be loaded ({cause})") from error
