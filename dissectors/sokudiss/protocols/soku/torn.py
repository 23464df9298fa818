"""Torn packets: a node that sends to a player and a spectator at once can mix the two datagrams."""

from sokudiss.dissection.message import Message
from sokudiss.layout import Values, exact_fields
from sokudiss.limits import MILLISECOND
from sokudiss.protocols.soku.layers.game import MAX_INFLATED, ReplayData
from sokudiss.transport.inflate import InflateError, inflate

TORN = "torn"
FURTHEST_BACK, FURTHEST_AHEAD = -8, 3
"""How far a client's acknowledgement moves from one packet to the next, reordering included."""
_REPLAY_HEADER = 3
_REPLAY_SIZES = range(11, 142)
_CONSECUTIVE = 60 * MILLISECOND


def is_torn(message: Message) -> bool:
    return any(note.id == TORN for note in message.notes)


def has_replay_size(data: bytes) -> bool:
    """Whether a host's GAME_LOADED or GAME_INPUT has a size byte that would fit a GAME_REPLAY."""
    size = len(data) - _REPLAY_HEADER
    return data[:2] in (b"\x0d\x01", b"\x0d\x03") and size in _REPLAY_SIZES and data[2] == size


def replay_fields(data: bytes) -> Values | None:
    """What the datagram inflates to, if it is a whole GAME_REPLAY but for its sub-type."""
    try:
        return exact_fields(ReplayData, inflate(data[_REPLAY_HEADER:], MAX_INFLATED))
    except InflateError:
        return None


def is_torn_acknowledgement(message: Message, before: Message, from_host: Message | None) -> bool:
    """Whether a client's frame id jumped because a GAME_REPLAY's size replaced its low byte."""
    frame, earlier = message.fields["frame_id"], before.fields["frame_id"]
    return (
        message.layout is before.layout
        and 0 <= message.time - before.time < _CONSECUTIVE
        and frame & 0xFF in _REPLAY_SIZES
        and frame >> 8 in (earlier >> 8, (earlier + 1) >> 8)
        and (frame < earlier or (from_host is not None and frame > from_host.fields["frame_id"]))
    )
