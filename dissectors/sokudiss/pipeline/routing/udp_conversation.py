"""A UDP flow in the pipeline: detect its protocol, then dissect its datagrams."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from sokudiss.dissection.evidence import Evidence
from sokudiss.dissection.message import Message
from sokudiss.dissection.protocol import Protocol
from sokudiss.limits import SECOND, limit
from sokudiss.pipeline.capture_stats import WIREGUARD
from sokudiss.pipeline.routing.offload import OffloadSplitter
from sokudiss.pipeline.routing.services import Services
from sokudiss.tolerances import LASTING, REPEATED
from sokudiss.transport.packets.wireguard import is_wireguard_message
from sokudiss.transport.path import FlowEvent, FlowEventKind, Path, Payload

if TYPE_CHECKING:
    from sokudiss.dissection.dissector import DatagramDissector

_MAX_SAMPLES = limit(
    64, "datagrams", "Flows", "Held while deciding whose a UDP flow is", "detection starts afresh"
)
# Other programs' traffic must stay cheap, yet a game may take the port over later. So once
# detection has failed this often, it skips ever more datagrams between attempts.
_FAILURES_BEFORE_BACKOFF, _MAX_BACKOFF = 16, 256
# A router takes three seconds to give up on ARP. A later error ends a flow that did get through.
_REJECTION_TIME = 5 * SECOND
# More datagrams with no answer are a stream that needs none.
_MOST_TRIES = 60


class UdpConversation:
    def __init__(self, path: Path, services: Services) -> None:
        self.path = path
        self.dissector: DatagramDissector | None = None
        self.looks_like = WIREGUARD
        """The kind of traffic: WIREGUARD until a datagram is not WireGuard's, and then empty."""
        self._rejection: FlowEvent | None = None
        self._services = services
        self._candidates: list[Protocol] = []
        self._samples: list[Payload] = []
        self._samples_passed = 0
        self._failures = 0
        self._first: tuple[int, int] | None = None
        """The frame and size of its first datagram."""
        self._may_be_tries = True
        """Whether all its datagrams are alike, and none has drawn an error."""
        self._splitter: OffloadSplitter | None = None
        if protocol := services.detector.forced(path):
            self._claim(protocol)

    @property
    def has_candidates(self) -> bool:
        """Whether some protocol has answered MAYBE and waits for more datagrams."""
        return bool(self._candidates)

    @property
    def held_bytes(self) -> int:
        return sum(len(sample.raw[2]) for sample in self._samples)

    def count_unsuspected(self) -> None:
        """Count a first datagram that was set aside as one failure of `detect`."""
        self.looks_like = ""
        self._failures += 1

    def detect(self, payload: Payload) -> None:
        """Try to identify the protocol with one more datagram."""
        data = payload.data
        self._first = self._first or (payload.frame, len(data))
        self._may_be_tries &= len(data) == self._first[1]
        if self.looks_like and not is_wireguard_message(data, len(data) + payload.missing):
            self.looks_like = ""
        had_candidates = bool(self._candidates)
        self._samples.append(payload)
        self.retry_detection()
        if self.dissector or (self._candidates and len(self._samples) < _MAX_SAMPLES):
            # A candidate needs to see both directions.
            payload.path.reverse.to_skip = 0
            return
        self._samples, self._samples_passed = [], 0
        self._candidates.clear()
        self._failures += 1
        if self._failures > _FAILURES_BEFORE_BACKOFF:
            payload.path.to_skip = min(self._failures - _FAILURES_BEFORE_BACKOFF, _MAX_BACKOFF)
            if had_candidates:
                payload.path.reverse.to_skip = payload.path.to_skip
        elif had_candidates:
            # The earlier datagrams may have been what failed, so try this one alone.
            self.detect(payload)

    def retry_detection(self) -> None:
        if self._samples and not self.dissector:
            evidence = partial(Evidence, datagrams=self._samples)
            latest = self._samples[-1].data
            if found := self._services.detector.decide(
                self.path, latest, self._candidates, evidence
            ):
                self._claim(found)

    def pass_over(self, payload: Payload) -> None:
        """Note a datagram whose turn came before the flow was claimed."""
        if self._samples and payload.frame >= self._samples[0].frame:
            self._samples_passed += 1

    def take_passed(self) -> list[Payload]:
        """The datagrams that were passed over and are still held, once the flow is claimed."""
        passed, self._samples = self._samples[: self._samples_passed], []
        return passed

    def receive_icmp_error(self, error: FlowEvent) -> None:
        self._may_be_tries = False
        if not self._rejection and error.time - error.path.first_time < _REJECTION_TIME:
            self._rejection = error

    def close(self, now: int) -> Iterator[Message]:
        failure = None if self.dissector else self._rejection or self._unanswered()
        if failure and not failure.path.reverse.packets:
            self._services.failures.unreachable(failure, tries=failure.path.packets)
        try:
            yield from self.dissector.close() if self.dissector else ()
        except Exception as error:
            self._services.faults.record(self.path.protocol, error)

    def _unanswered(self) -> FlowEvent | None:
        """The failure of a flow that was only a few tries, spread out as those to join are."""
        path, first = self.path, self._first
        is_few = REPEATED <= path.packets <= _MOST_TRIES
        if first and self._may_be_tries and is_few and path.last_time - path.first_time >= LASTING:
            return FlowEvent(FlowEventKind.UNANSWERED, path, first[0], path.first_time)
        return None

    def _claim(self, protocol: Protocol) -> None:
        self._candidates.clear()
        dissector = self.dissector = self._services.detector.claim(protocol, self.path)
        self._splitter = OffloadSplitter(dissector.blank_copy)

    def dissect(self, payload: Payload) -> Iterator[Message]:
        """The messages of a datagram that the dissector's `whole_message` has declined."""
        assert self.dissector and self._splitter
        try:
            for message in self.dissector.datagram(payload):
                if message.notes and (joined := self._splitter.split(payload, message)):
                    for datagram in joined:
                        yield from self.dissector.datagram(datagram)
                    break
                yield message
        except Exception as error:
            yield self._services.faults.message(payload, error)
