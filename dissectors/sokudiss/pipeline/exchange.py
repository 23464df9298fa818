"""A UDP flow: undecided at first, then a dissector's."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from sokudiss.dissection.evidence import Evidence
from sokudiss.dissection.message import Message
from sokudiss.dissection.protocol import Protocol
from sokudiss.limits import limit
from sokudiss.pipeline.services import Services
from sokudiss.transport.path import Path, Payload

if TYPE_CHECKING:
    from sokudiss.dissection.dissector import DatagramDissector

_MAX_SAMPLES = limit(
    64, "datagrams", "Flows", "Held while deciding whose a UDP flow is", "detection starts afresh"
)
_PATIENCE, _LONGEST_REST = 16, 256


class Exchange:
    def __init__(self, path: Path, services: Services) -> None:
        path.conversation = path.reverse.conversation = self
        self.path = path
        self.dissector: DatagramDissector | None = None
        self.first_bytes = b""
        self._services = services
        self._candidates: list[Protocol] = []
        self._samples: list[Payload] = []
        self._passed = 0
        self._refusals = self._rest = 0
        if protocol := services.detector.forced(path):
            self._claim(protocol)

    @property
    def is_suspected(self) -> bool:
        return bool(self._candidates)

    @property
    def held_bytes(self) -> int:
        return sum(len(sample.raw[2]) for sample in self._samples)

    def passes_over(self) -> bool:
        """Whether to let a datagram go by unseen, as a flow that was refused many times earns."""
        if self._rest:
            self._rest -= 1
            return True
        return False

    def examine(self, payload: Payload) -> None:
        """Look at a datagram of the undecided flow, ahead of its delivery."""
        self.first_bytes = self.first_bytes or payload.data[:8]
        if self.passes_over():
            return
        was_suspected = bool(self._candidates)
        self._samples.append(payload)
        self.reconsider()
        if self.dissector or (self._candidates and len(self._samples) < _MAX_SAMPLES):
            return
        self._samples, self._passed = [], 0
        self._candidates.clear()
        self._refusals += 1
        if self._refusals > _PATIENCE:
            # Other programs' traffic must stay cheap, yet a game may take the port over later.
            self._rest = min(self._refusals - _PATIENCE, _LONGEST_REST)
        elif was_suspected:
            # The refusal may have been for the earlier datagrams only.
            self.examine(payload)

    def reconsider(self) -> None:
        if self._samples and not self.dissector:
            evidence = partial(Evidence, datagrams=self._samples)
            latest = self._samples[-1].data
            if found := self._services.detector.decide(
                self.path, latest, self._candidates, evidence
            ):
                self._claim(found)

    def deliver(self, payload: Payload) -> Iterator[Message]:
        if self.dissector:
            yield from self.catch_up()
            yield from self._dissect(payload)
        elif self._samples and payload.frame >= self._samples[0].frame:
            self._passed += 1

    def catch_up(self) -> Iterator[Message]:
        """Dissect the datagrams that went by before the flow was claimed."""
        if self.dissector and self._samples:
            late, self._samples = self._samples[: self._passed], []
            for payload in late:
                yield from self._dissect(payload)

    def close(self, now: int) -> Iterator[Message]:
        self.reconsider()
        yield from self.catch_up()
        try:
            yield from self.dissector.close() if self.dissector else ()
        except Exception as error:
            self._services.faults.record(self.path.protocol, error)

    def _claim(self, protocol: Protocol) -> None:
        self._candidates.clear()
        self.dissector = dissector = self._services.detector.claim(protocol, self.path)
        self.path.dissect = self.path.reverse.dissect = dissector.datagram

    def _dissect(self, payload: Payload) -> Iterator[Message]:
        assert self.dissector
        try:
            yield from self.dissector.datagram(payload)
        except Exception as error:
            yield self._services.faults.message(payload, error)
