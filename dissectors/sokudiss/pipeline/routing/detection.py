"""Detecting a flow's protocol. A port is a hint; content decides."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from sokudiss.dissection.evidence import Evidence, Verdict
from sokudiss.dissection.protocol import Protocol
from sokudiss.limits import limit
from sokudiss.pipeline.faults import Faults
from sokudiss.pipeline.options import Options, parse_decode_as
from sokudiss.protocols import registry
from sokudiss.transport.addresses import Endpoint
from sokudiss.transport.path import Path, Transport

if TYPE_CHECKING:
    from sokudiss.dissection.dissector import Dissector

_MAX_ENDPOINTS = limit(
    16_384, "endpoints", "Flows", "Endpoints remembered as a game's", "the oldest are forgotten"
)


def uses_usual_port(protocol: Protocol, path: Path) -> bool:
    ports = protocol.udp_ports if path.transport == "udp" else protocol.tcp_ports
    return path.source.port in ports or path.destination.port in ports


class Detector:
    def __init__(
        self, options: Options, faults: Faults, on_claim: Callable[[Path], None] = lambda _: None
    ) -> None:
        self.plugin_problems: Sequence[str] = ()
        """Why plugins that might have claimed a flow were left out."""
        self._rules = [parse_decode_as(rule) for rule in options.decode_as]
        self._encoding = options.encoding
        self._faults, self._on_claim = faults, on_claim
        self._built_in = {
            transport: [getattr(p, look) for p in registry.built_in() if look in vars(type(p))]
            for transport, look in (("udp", "suspects_datagram"), ("tcp", "suspects_stream"))
        }
        """By transport, the quick checks of the built-in games."""
        self._endpoints: dict[Endpoint, Protocol] = {}
        self._ports = {port for _, ports, _ in self._rules for port in ports}
        """The ports of the rules, and of endpoints that are or were known as a game's."""

    def forced(self, path: Path) -> Protocol | None:
        """The protocol that a decode-as rule gives the flow."""
        for transport, ports, protocol in reversed(self._rules):
            is_on_port = path.source.port in ports or path.destination.port in ports
            if transport == path.transport and is_on_port:
                return protocol
        return None

    def related(self, path: Path) -> Protocol | None:
        """The protocol that one of the flow's endpoints is already known to speak."""
        protocol = self._endpoints.get(path.destination) or self._endpoints.get(path.source)
        return protocol if protocol and _dissector_type(protocol, path) else None

    def spoken_at(self, endpoint: Endpoint) -> Protocol | None:
        return self._endpoints.get(endpoint)

    def may_claim(self, transport: Transport, ports: tuple[int, int], data: bytes) -> bool:
        """Whether any protocol might take a closer look at a flow that starts with `data`."""
        if not self._ports.isdisjoint(ports):
            return True
        try:
            for suspects in self._built_in[transport]:
                if suspects(data):
                    return True
        except Exception:
            return True  # The closer look reports it.
        return bool((plugins := self._plugins()) and self.suspects(plugins, transport, data))

    def suspects(
        self, protocols: Iterable[Protocol], transport: Transport, data: bytes
    ) -> list[Protocol]:
        found = []
        is_udp = transport == "udp"
        for protocol in protocols:
            try:
                if protocol.suspects_datagram(data) if is_udp else protocol.suspects_stream(data):
                    found.append(protocol)
            except Exception as error:
                self._faults.record(protocol.name, error)
        return found

    def decide(
        self, path: Path, data: bytes, candidates: list[Protocol], evidence: Callable[..., Evidence]
    ) -> Protocol | None:
        """Return the protocol that claims the flow, if any.

        Protocols whose quick check accepts `data` join `candidates`. Each candidate's `detect` is
        then asked, and those that answer NO are removed.
        """
        related = self.related(path)
        if related and related not in candidates:
            candidates.insert(0, related)
        asked: list[Protocol] = []
        for group in (registry.built_in, self._plugins):
            suspects = self.suspects(group(), path.transport, data)
            suspects += [p for p in group() if p.suspects_usual_ports and uses_usual_port(p, path)]
            candidates += [p for p in dict.fromkeys(suspects) if p not in candidates]
            for protocol in [p for p in candidates if p not in asked]:
                asked.append(protocol)
                shown = evidence(uses_usual_port(protocol, path), protocol is related)
                verdict = self._ask(protocol, path, shown)
                if verdict is Verdict.YES:
                    return protocol
                if verdict is Verdict.NO:
                    candidates.remove(protocol)
        return None

    def claim(self, protocol: Protocol, path: Path) -> Any:
        """Give the flow to the protocol, and return its new dissector."""
        path.protocol = path.reverse.protocol = protocol.name
        self._on_claim(path)
        expect = partial(self._remember, protocol)
        expect(path.source)
        expect(path.destination)
        try:
            dissector_type = _dissector_type(protocol, path)
            assert dissector_type
            return dissector_type(path, self._encoding, expect)
        except Exception as error:
            from sokudiss.dissection.dissector import FallbackDissector

            self._faults.record(protocol.name, error)
            return FallbackDissector(path, self._encoding, expect)

    def _plugins(self) -> Sequence[Protocol]:
        protocols, self.plugin_problems = registry.plugins()
        return protocols

    def _ask(self, protocol: Protocol, path: Path, evidence: Evidence) -> Verdict:
        try:
            dissector_type = _dissector_type(protocol, path)
            return dissector_type.detect(evidence) if dissector_type else Verdict.NO
        except Exception as error:
            self._faults.record(protocol.name, error)
            return Verdict.NO

    def _remember(self, protocol: Protocol, endpoint: Endpoint) -> None:
        if len(self._endpoints) >= _MAX_ENDPOINTS:
            self._endpoints = dict(list(self._endpoints.items())[_MAX_ENDPOINTS // 2 :])
        self._endpoints.pop(endpoint, None)
        self._endpoints[endpoint] = protocol
        self._ports.add(endpoint.port)


def _dissector_type(protocol: Protocol, path: Path) -> type[Dissector] | None:
    return protocol.parts.datagrams if path.transport == "udp" else protocol.parts.streams
