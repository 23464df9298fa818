"""Names and chat stay out of the copy however the packets that carry them are damaged."""

from random import Random

import pytest

from sokudiss.layout import Personal, Text
from sokudiss.layout.trace import trace
from tests.cli.test_anonymize import leaves
from tests.support import touhou
from tests.support.paths import SAMPLES
from tests.support.reading import copy_of, frames_of, messages_of

CAPTURES = [path for path in sorted(SAMPLES.glob("*.pcap")) if "tls" not in path.name]
SEEDS = 10
_FRAMES = 150
_PIECE = 6


def readable_bytes(frames):
    """All that can be read in a capture, unmasked and inflated too, with UTF-16's NULs left out."""
    decoded = [part.data for m in messages_of(frames) for part in (m, *m.parts)]
    return b"\xff".join([*(frame.data for frame in frames), *decoded]).replace(b"\0", b"")


def personal_pieces(message):
    """Overlapping pieces of its names and chat, since most of a name gives it away too."""
    texts = [
        span.value.encode(span.field.encoding, "ignore").replace(b"\0", b"")
        for part in (message, *message.parts)
        for span in leaves(trace(part.layout, part.data).spans)
        if isinstance(span.field, Text) and span.field.personal in (Personal.NAME, Personal.CHAT)
    ]
    pieces = {text[at : at + _PIECE] for text in texts for at in range(max(len(text) - 5, 1))}
    return {piece for piece in pieces if len(piece) >= 4}


def damage(frame, size, others, random):
    """Spoil a frame whose payload is its last `size` bytes. `others` are the capture's payloads."""
    head, payload = frame.data[:-size], bytearray(frame.data[-size:])
    how = random.choice(["type", "type", "early byte", "any byte", "shift", "splice"])
    if how == "type":
        start = random.choice(others)[: min(random.choice([1, 2, 3, 4, 8, 12, 24]), size)]
        payload[: len(start)] = start
    elif how == "shift":
        by = random.randrange(size)
        payload = payload[by:] + payload[:by]
    elif how == "splice":
        payload = (random.choice(others)[: random.randrange(1, 32)] + payload)[:size]
    else:
        at = random.randrange(min(size, 16) if how == "early byte" else size)
        payload[at] = random.choice([0, random.randrange(8), random.randrange(256)])
    cut = random.randrange(size) if random.random() < 0.25 else 0
    return frame._replace(data=head + bytes(payload[: size - cut]))


@pytest.mark.parametrize("path", CAPTURES, ids=lambda path: path.name)
@pytest.mark.sweep
def test_no_name_or_chat_survives_seeded_damage(path, tmp_path):
    frames = frames_of(path)[:_FRAMES]
    messages = messages_of(frames)
    sizes = {}
    for message in messages:
        data = frames[message.frame - 1].data
        if personal_pieces(message) and data.endswith(message.payload.data):
            sizes[message.frame] = len(message.payload.data)
    # Words such as "Player" are also the protocol's own, and stay in any copy.
    harmless = readable_bytes(copy_of(frames, tmp_path))
    pieces = {piece for m in messages for piece in personal_pieces(m) if piece not in harmless}
    others = list({message.name: message.payload.data for message in messages}.values())
    leaks = {}
    for seed in range(SEEDS):
        random = Random(seed)
        share = random.choice([0.2, 0.5, 1])
        spoiled = [
            damage(frame, sizes[frame.number], others, random)
            if frame.number in sizes and random.random() < share
            else frame
            for frame in frames
        ]
        readable = readable_bytes(copy_of(spoiled, tmp_path))
        if found := sorted(piece for piece in pieces if piece in readable):
            leaks[seed] = found
    assert leaks == {}


@pytest.mark.parametrize(
    "name",
    [b"Bob", "れいむ".encode("cp932"), "Иван".encode(), "Иван".encode("utf-16-le"), b"J\0o\0e\0"],
)
def test_a_malformed_message_keeps_its_type_and_numbers_but_no_text(name, tmp_path):
    recording = touhou.joined("bobby")
    recording.udp(touhou.CLIENT, touhou.HOST, b"\x0e\x03\x07\0\0\0\x05\x40\0\0" + name + bytes(4))
    copy = copy_of(recording.frames(), tmp_path)
    last = messages_of(copy)[-1]
    assert (last.name, last.fields["frame_id"], last.is_damaged) == ("GAME_INPUT", 7, True)
    assert not any(last.data[8:])


@pytest.mark.parametrize("text", [b"bobby\0", b"JaneRealname"])
def test_a_name_goes_from_a_message_that_it_happens_to_fit(text, tmp_path):
    recording = touhou.joined("bobby")
    header = b"\x0e\x03\x07\0\0\0\x05" + bytes([len(text) // 2])
    recording.udp(touhou.CLIENT, touhou.HOST, header + text)
    last = messages_of(copy_of(recording.frames(), tmp_path))[-1]
    assert (last.data, last.notes) == (header + bytes(len(text)), ())


@pytest.mark.parametrize("numbers", ["hdkemfgj".encode("utf-16-le"), b"ddefghkm", b"aAaAaAaAaA"])
def test_sound_numbers_that_are_letters_by_chance_stay(numbers, tmp_path):
    recording = touhou.joined("bobby")
    inputs = b"\x0e\x03\x07\0\0\0\x05" + bytes([len(numbers) // 2]) + numbers
    recording.udp(touhou.CLIENT, touhou.HOST, inputs)
    assert messages_of(copy_of(recording.frames(), tmp_path))[-1].data == inputs
