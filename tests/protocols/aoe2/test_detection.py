import random
from struct import pack

import pytest

from tests.protocols.aoe2 import wire
from tests.protocols.aoe2.wire import A_ID, B_ID, A, B, C, note_ids, recording_of, short
from tests.support.paths import SAMPLES, shared_files
from tests.support.reading import frames_of, messages_of
from tools.synthetic import Recording

SAMPLE = SAMPLES / "aoe2_synthetic.pcap"
X, Y = ("10.0.0.1", 41000), ("10.0.0.2", 41001)
KEEP_ALIVE = short(0x35, pack("<3I", 0, 9, 0xFFFFFFFF), destination=0)
CLOCK = pack("<I", 3220)


def names(capture, **options):
    return [m.name for m in messages_of(capture, **options) if m.protocol == "aoe2"]


@pytest.mark.parametrize(
    "datagrams",
    [
        [(X, Y, wire.turn_done(70, 2071))],
        [(X, Y, wire.checksum(70))],
        [(X, Y, wire.chat(b"hi"))],
        [(X, Y, wire.query())],
        [(X, Y, short(0x31, CLOCK)), (Y, X, short(0x32, CLOCK, B_ID, A_ID))],
        [(X, Y, short(0x31, pack("<I", n))) for n in range(3)],
        [(X, Y, short(0x41, CLOCK)), (X, Y, wire.turn_done(70, 2071))],
        [(X, Y, KEEP_ALIVE, 2.0 * n) for n in range(3)],
        [(A, B, KEEP_ALIVE)] * 2,
        [(A, B, wire.long(0x3E, b"\1\0"))],
    ],
)
def test_a_few_packets_are_enough(datagrams):
    assert len(names(recording_of(*datagrams))) == len(datagrams)


@pytest.mark.parametrize("start", [31, 40, 1000, 1003, 2222])
def test_a_capture_may_start_anywhere(start):
    assert len(names(frames_of(SAMPLE)[start : start + 40])) == 40


def test_a_short_snap_length_costs_no_message():
    whole = frames_of(SAMPLE)[:200]
    cut = messages_of([frame._replace(data=frame.data[:128]) for frame in whole])
    assert [message.name for message in cut] == names(whole)
    assert {id for message in cut for id in note_ids(message)} == {"truncated"}


@pytest.mark.parametrize(
    "datagrams",
    [
        [(X, Y, b"A" * 16)] * 20,
        [(X, Y, b"keepingA---" + pack("<xI", n)) for n in range(20)],
        [(X, Y, short(0x41, CLOCK)), (Y, X, short(0x41, CLOCK))] * 10,
        [(A, B, wire.long(0x44, bytes(40)))] * 20,
        [(A, B, wire.directplay(0x16, bytes(8)))] * 20,
        [(A, ("255.255.255.255", 47624), wire.query(wire.OTHER_GAME))],
    ],
)
def test_lookalikes_are_not_claimed(datagrams):
    assert not names(recording_of(*datagrams))


@pytest.mark.parametrize("flows", [1, 5000])
def test_random_datagrams_to_the_games_port_are_not_claimed(flows):
    dice = random.Random(flows)
    sizes = [16, 16, 24, 32, 56, *range(1, 1400, 97)]
    noise = [
        (("10.0.0.1", 1024 + n % flows), B, dice.randbytes(dice.choice(sizes))) for n in range(5000)
    ]
    assert not names(recording_of(*noise))


@pytest.mark.parametrize("path", shared_files("captures/third_party/formats/*.pcap*"))
def test_other_programs_are_not_claimed(path):
    assert not names(path)


def join(recording, guid, guest, host):
    recording.udp((guest, 50000), ("255.255.255.255", 47624), wire.query(guid))
    recording.connect((host, 50001), (guest, 2300)).send((host, 50001), wire.reply(guid))
    request = wire.directplay(0x05, pack("<I", 9))
    recording.connect((guest, 50002), (host, 2300)).send((guest, 50002), request)


def test_of_two_directplay_games_only_this_one_is_claimed():
    recording = Recording()
    join(recording, wire.CONQUERORS, A[0], B[0])
    join(recording, wire.OTHER_GAME, C[0], "192.0.2.4")
    assert names(recording) == ["DPLAY_SESSION_QUERY", "DPLAY_SESSION_REPLY", "DPLAY_ID_REQUEST"]


def test_a_stream_is_framed_however_it_is_cut():
    recording = Recording()
    data = wire.reply() + wire.directplay(0x16, bytes(8)) + wire.envelope(wire.chat(b"hi"))
    recording.connect(X, Y).send(X, data, size=5)
    assert names(recording) == ["DPLAY_SESSION_REPLY", "DPLAY_PING", "CHAT"]


def test_after_a_hole_the_next_message_is_found():
    recording, ping = Recording(), wire.directplay(0x16, bytes(8))
    connection = recording.connect(X, Y)
    connection.send(X, wire.reply() + ping[:30])
    connection.lose(X, 2)
    connection.send(X, ping[32:] + ping)
    assert [(m.name, note_ids(m)) for m in messages_of(recording)[1:]] == [
        ("DPLAY_PING", ["truncated"]),
        ("UNDECODED", ["skipped"]),
        ("DPLAY_PING", []),
    ]
