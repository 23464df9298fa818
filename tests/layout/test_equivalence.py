"""Scapy's dissection, the compiled decoder and the tracer agree on every layout."""

import random

import pytest

from sokudiss.dissection.message import Message
from sokudiss.dissection.readers import READERS
from sokudiss.dissection.scrubber import Scrubber
from sokudiss.layout import LayoutError, Reading
from sokudiss.layout.compiler import DECODE_ERRORS, DECODERS
from sokudiss.layout.scapy_fields import plain
from sokudiss.layout.summary import SUMMARIES
from sokudiss.layout.trace import trace
from sokudiss.protocols import registry
from sokudiss.records import jsonable
from sokudiss.transport.path import Payload
from tests.support.specimens import specimen

LAYOUTS = [
    pytest.param(layout, id=f"{protocol.name}-{layout.__name__}")
    for protocol in registry.built_in()
    for layout in protocol.parts.layouts
]


def specimens(layout, count=25):
    generator = random.Random(layout.__name__)
    found = []
    for _ in range(count * 40):
        try:
            data = specimen(layout, generator)
            DECODERS[layout](data, 0, Reading())
        except DECODE_ERRORS:
            continue
        found.append(data)
        if len(found) == count:
            break
    assert found, "no random bytes fitted the layout"
    return found


def dissected(layout, data):
    packet = layout()
    packet.fields.clear()
    return packet, packet.do_dissect(data)


def rebuilt(packet):
    packet.clear_cache()
    return packet.self_build()


@pytest.mark.slow
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_path_reads_the_same_and_building_loses_nothing(layout):
    for data in specimens(layout):
        fields, end = DECODERS[layout](data, 0, Reading())
        expected = jsonable(fields)
        packet, rest = dissected(layout, data)
        assert (jsonable(plain(packet)), len(data) - len(rest)) == (expected, end)
        traced = trace(layout, data)
        assert (jsonable(traced.fields), traced.end, traced.problem) == (expected, end, None)
        again, _ = DECODERS[layout](rebuilt(packet), 0, Reading())
        assert jsonable(again) == expected
        assert packet.show(dump=True)
        assert isinstance(SUMMARIES[layout](fields), str)


@pytest.mark.slow
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_path_refuses_the_same_damaged_bytes(layout):
    generator = random.Random(layout.__name__)
    for whole in specimens(layout, 10):
        at = generator.randrange(len(whole) + 1)
        for data in (whole[:at], whole[:at] + generator.randbytes(2) + whole[at + 2 :]):
            traced = trace(layout, data)
            assert isinstance(SUMMARIES[layout](traced.fields), str)
            assert len(Scrubber().clean(layout, data)) == len(data)
            if traced.problem:
                with pytest.raises(DECODE_ERRORS):
                    DECODERS[layout](data, 0, Reading())
                with pytest.raises(LayoutError):
                    dissected(layout, data)
            else:
                fields, _ = DECODERS[layout](data, 0, Reading())
                assert jsonable(fields) == jsonable(traced.fields)
                assert jsonable(plain(dissected(layout, data)[0])) == jsonable(fields)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_reader_makes_the_message_only_of_bytes_that_are_exactly_one(layout):
    for whole in specimens(layout, 5):
        for data in (whole, whole[:-1], whole + b"\1"):
            payload = Payload((1, 0, data, len(data), 1), 7, "a path", data)
            message, traced = READERS[layout](payload, data, Reading()), trace(layout, data)
            if traced.problem or traced.end < len(data):
                assert message is None
                continue
            # A rare layout is traced, so the types and the order must be the same too.
            assert repr(message.fields) == repr(traced.fields)
            made = Message(payload, layout, data, message.fields)
            for name in Message.__slots__:
                assert getattr(message, name, None) == getattr(made, name, None)
            payload.missing = 1
            assert READERS[layout](payload, data, Reading()) is None
