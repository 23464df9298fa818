"""Guessing how an unknown TCP stream is cut into messages."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, islice, pairwise, product, takewhile
from typing import NamedTuple

from sokudiss.limits import limit
from sokudiss.stats.offsets import Order
from sokudiss.transport.path import Path, Segment

# A guess costs by its messages. A cap on bytes would leave too few of a game's long ones.
_MAX_TRIED = limit(
    2000,
    "messages",
    "Output",
    "Read to test each guess at a TCP stream's lengths in `stats --bytes`",
    "the guess is judged at the end of that segment",
)
_TRIED_RUNS, _TRIED_SEGMENTS = 4, 200
_LATEST_LENGTH, _LENGTH_SIZES = 8, (4, 2, 1)
_MOST_UNCOUNTED = 4
"""The bytes after a length that it may leave out, as those of a type or a checksum."""
_FEWEST_MESSAGES = 4
_SHARE_OF_BYTES, _SHARE_OF_ENDS = 0.9, 0.5
"""For a fit: the bytes that lie in whole messages, and the segments that end with one."""
_SEQUENCE_SPACE = 1 << 32

Run = tuple[Path, list[bytes]]
"""Segments of one direction, with none missing between them."""


class Framing(NamedTuple):
    """Where a message's length lies."""

    start: int
    size: int
    order: Order
    plus: int
    """What to add to it for the whole message's length."""

    @property
    def end(self) -> int:
        return self.start + self.size

    def ends(self, data: bytes) -> Iterator[int]:
        """Where each whole message ends, up to the first length that cannot be one."""
        start, end, order, plus, at = self.start, self.end, self.order, self.plus, 0
        while at + end <= len(data):
            size = int.from_bytes(data[at + start : at + end], order) + plus
            if size < end or (at := at + size) > len(data):
                return
            yield at

    def messages(self, data: bytes) -> Iterator[bytes]:
        return (data[start:end] for start, end in pairwise(chain([0], self.ends(data))))


def runs_of(segments: Sequence[Segment]) -> list[Run]:
    """The segments in the order of their streams, without resent bytes."""
    by_path: defaultdict[Path, list[Segment]] = defaultdict(list)
    for segment in segments:
        by_path[segment.path].append(segment)
    runs: list[Run] = []
    for path, sent in by_path.items():
        origin, reached = sent[0].sequence - _SEQUENCE_SPACE // 2, -1
        for offset, data in sorted(((s.sequence - origin) % _SEQUENCE_SPACE, s.data) for s in sent):
            if offset > reached:
                runs.append((path, []))
            if fresh := data[max(reached - offset, 0) :]:
                runs[-1][1].append(fresh)
                reached = offset + len(data)
    return runs


def guess_framing(runs: Sequence[Run]) -> Framing | None:
    """The length field by which messages end where most segments do. None if there is none."""
    longest = sorted(runs, key=lambda run: -len(run[1]))[:_TRIED_RUNS]
    tried = [
        (b"".join(p := pieces[:_TRIED_SEGMENTS]), [*accumulate(map(len, p))])
        for _, pieces in longest
    ]
    orders: tuple[Order, ...] = ("little", "big")
    best, most = None, 0.0
    for start, size, order in product(range(_LATEST_LENGTH + 1), _LENGTH_SIZES, orders):
        for plus in range(start + size + _MOST_UNCOUNTED + 1):
            framing = Framing(start, size, order, plus)
            if (fit := _fit(framing, tried)) > most:
                best, most = framing, fit
    return best


def _fit(framing: Framing, tried: list[tuple[bytes, list[int]]]) -> float:
    """How many segments end with a message, and a little more for few messages. 0 for no fit."""
    total = framed = count = segments = met = 0
    for data, segment_ends in tried:
        walk = framing.ends(data)
        ends = list(islice(walk, _MAX_TRIED - count))
        if is_capped := count + len(ends) == _MAX_TRIED:
            segment_ends = segment_ends[: bisect_left(segment_ends, ends[-1]) + 1]
            ends += takewhile(segment_ends[-1].__ge__, walk)
        total, segments = total + segment_ends[-1], segments + len(segment_ends)
        framed, count = framed + max(ends, default=0), count + len(ends)
        met += len(set(segment_ends).intersection(ends))
        if is_capped:
            break
    is_fit = framed >= _SHARE_OF_BYTES * total and met >= _SHARE_OF_ENDS * min(segments, count)
    # A field that is always zero cuts any stream into pieces of `plus` bytes.
    is_ever_set = framed > framing.plus * count
    return met + 1 / count if is_fit and is_ever_set and count >= _FEWEST_MESSAGES else 0
