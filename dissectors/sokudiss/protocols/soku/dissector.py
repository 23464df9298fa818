"""Recognising Touhou 12.3 flows and picking each datagram's layout."""

from collections.abc import Iterable

from sokudiss.dissection.dissector import DatagramDissector
from sokudiss.dissection.evidence import Evidence, Verdict
from sokudiss.dissection.message import Message
from sokudiss.dissection.undecoded import Undecoded
from sokudiss.layout import exact_fields
from sokudiss.protocols.soku.layers import layout_of
from sokudiss.transport.path import Payload


class SokuDissector(DatagramDissector):
    @classmethod
    def detect(cls, evidence: Evidence) -> Verdict:
        layouts = ((layout_of(sample.data), sample.data) for sample in evidence.datagrams)
        fits = sum(bool(layout and exact_fields(layout, data)) for layout, data in layouts)
        if fits >= 3 or evidence.related:
            return Verdict.YES
        return Verdict.MAYBE if fits else Verdict.NO

    def datagram(self, payload: Payload) -> Iterable[Message]:
        return (self.read(layout_of(payload.data) or Undecoded, payload),)
