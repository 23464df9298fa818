import pytest
from scapy import fields as stock

from sokudiss.layout import (
    FOLLOWING,
    U8,
    U16,
    U16BE,
    U32,
    Bytes,
    Choice,
    CodePage,
    CountedText,
    EndedText,
    Flag,
    Group,
    IfMore,
    Layout,
    ListOf,
    Masked,
    OneOf,
    PaddedText,
    Padding,
    Reading,
    When,
    exact_fields,
)
from sokudiss.layout.compiler import DECODERS
from sokudiss.layout.groups import MAX_NESTING
from sokudiss.layout.scapy_fields import plain
from sokudiss.layout.summary import SUMMARIES
from sokudiss.layout.trace import trace


class Point(Layout):
    line = "({x}, {y})"
    fields_desc = [U8("x"), U16BE("y")]


class Stop(Layout):
    fields_desc = [U8("tag", 9)]


class Everything(Layout):
    fields_desc = [
        U8("size", length_of=FOLLOWING),
        U8("flags", flags={1: "named", 2: "placed"}),
        Masked("high", of="flags", mask=0xF0),
        Padding("padding", 1),
        When(Flag("flags", 1), PaddedText("nick", 4, encoding=CodePage("cp932"))),
        When(Flag("flags", 2), ListOf(Group("points", Point), prefix=U8)),
        U8("count", count_of="words"),
        ListOf(U16("words"), count="count"),
        ListOf(EndedText("lines", encoding="utf-16-le", terminator=b"\0\0"), terminator=b"\xff"),
        Choice("value", "count", {2: CountedText("text", U8)}, otherwise=U32("number")),
        OneOf("last", {9: Stop}),
        IfMore(Bytes("tail")),
    ]


BYTES = bytes.fromhex("1b 53 ee 82a000ee 01 070102 02 01000200 4100000100 00 ff 026869 09 ab")
FIELDS = {
    "size": 27, "flags": 0x53, "high": 5, "nick": "あ", "points": [{"x": 7, "y": 258}], "count": 2,
    "words": [1, 2], "lines": ["AĀ"], "value": "hi", "last": {"tag": 9}, "tail": b"\xab",
}  # fmt: skip


def test_each_field_type_reads_its_bytes():
    assert exact_fields(Everything, BYTES) == FIELDS
    assert plain(Everything(BYTES)) == FIELDS
    assert trace(Everything, BYTES).fields == FIELDS


def test_building_fills_in_counts_and_lengths():
    packet = Everything(
        flags=0x53, padding=b"\xee", nick=b"\x82\xa0\0\xee", points=[Point(x=7, y=258)],
        count=2, words=[1, 2], lines=["AĀ"], value="hi", last=Stop(), tail=b"\xab",
    )  # fmt: skip
    assert bytes(packet) == BYTES
    assert bytes(Everything(words=[5])) == bytes.fromhex("0b 00 00 01 0500 ff 00000000 09")


def test_an_absent_list_is_empty_and_other_absent_fields_are_left_out():
    fields = exact_fields(Everything, bytes(Everything()))
    assert fields["points"] == []
    assert "nick" not in fields


def test_damaged_bytes_keep_the_fields_read_so_far():
    traced = trace(Everything, BYTES[:10])
    assert traced.fields == {
        "size": 27,
        "flags": 0x53,
        "high": 5,
        "nick": "あ",
        "points": [{"x": 7}],
    }
    assert traced.problem == "y needs 2 bytes but 1 are left"


def test_spans_give_each_fields_bytes():
    places = {span.name: (span.start, span.end) for span in trace(Everything, BYTES).spans}
    assert (places["high"], places["points"], places["value"]) == ((1, 2), (7, 11), (23, 26))


def test_the_users_code_page_wins():
    assert DECODERS[Everything](BYTES, 0, Reading("latin-1"))[0]["nick"] == "\x82\xa0"


def test_labels_and_summaries():
    assert "flags=named+placed+0x50" in SUMMARIES[Everything](FIELDS)
    assert "points=[(7, 258)]" in SUMMARIES[Everything](FIELDS)
    assert SUMMARIES[Point]({"x": 1}) == "x=1"


class Tree(Layout):
    fields_desc = [ListOf(Group("branches", lambda: Tree), prefix=U8)]


@pytest.mark.parametrize(
    ("depth", "fits"), [(MAX_NESTING, True), (MAX_NESTING + 1, False), (9999, False)]
)
def test_nesting_has_a_limit(depth, fits):
    data = b"\1" * depth + b"\0"
    assert (exact_fields(Tree, data) is not None) == fits
    assert (trace(Tree, data).problem is None) == fits


def test_a_count_from_the_wire_sizes_nothing():
    class Huge(Layout):
        fields_desc = [U32("count"), ListOf(U16("words"), count="count")]

    assert exact_fields(Huge, b"\xff\xff\xff\xff\1\0") is None
    assert trace(Huge, b"\xff\xff\xff\xff\1\0").fields["words"] == [1]


def test_scapys_own_field_types_work_too():
    class Stock(Layout):
        fields_desc = [
            stock.ByteEnumField("kind", 0, {1: "one"}),
            stock.BitField("high", 0, 4),
            stock.BitField("low", 0, 4),
            stock.FieldLenField("length", None, length_of="text", fmt="<H"),
            stock.StrLenField("text", b"", length_from=lambda packet: packet.length),
            stock.ConditionalField(stock.IntField("extra", 0), lambda packet: packet.kind == 1),
        ]

    data = bytes.fromhex("01 a5 0200 6869 00000007")
    expected = {"kind": 1, "high": 10, "low": 5, "length": 2, "text": b"hi", "extra": 7}
    assert exact_fields(Stock, data) == plain(Stock(data)) == expected
    assert SUMMARIES[Stock](expected).startswith("kind=one")


def test_setting_some_bits_sets_them_in_the_whole_field():
    packet = Everything(high=5, flags=0x80)
    assert bytes(packet)[1] == 0x50
    packet.high = 3
    assert exact_fields(Everything, bytes(packet))["high"] == 3


@pytest.mark.parametrize(
    ("word", "x", "y"), [(0x000, 0, 0), (0x7F1, 127, 1), (0x808, -128, -8), (0xFFF, -1, -1)]
)
def test_masked_bits_can_be_signed(word, x, y):
    class Step(Layout):
        fields_desc = [
            U16("both"),
            Masked("x", "both", 0xFF0, signed=True),
            Masked("y", "both", 0xF, signed=True),
        ]

    data, expected = word.to_bytes(2, "little"), {"both": word, "x": x, "y": y}
    assert exact_fields(Step, data) == trace(Step, data).fields == Step(data).fields == expected
    assert bytes(Step(x=x, y=y)) == data
