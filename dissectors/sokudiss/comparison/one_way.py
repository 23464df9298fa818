"""What became of the packets of one direction, between the sender's capture and the receiver's."""

from array import array
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, compress
from operator import lt, sub
from typing import cast

from sokudiss.comparison.alterations import AlterationMatcher
from sokudiss.comparison.capture_point import CapturePoint
from sokudiss.comparison.matching import (
    CLOCK_ERROR,
    DOUBLED,
    MAX_DELAY,
    UNSENT,
    origins_of,
    places_of,
)
from sokudiss.comparison.offload import ByteMatcher, Remainder
from sokudiss.comparison.trace import SIZE_MASK, Packets
from sokudiss.limits import MILLISECOND, SECOND, limit
from sokudiss.sessions.evidence import Hold
from sokudiss.sessions.measure.round_trips import RoundTrips
from sokudiss.sessions.moment import Mark, Span
from sokudiss.sessions.series import Series
from sokudiss.tolerances import FELT_ROUND_TRIP, FELT_WAIT, SHORTEST_STOPPAGE
from sokudiss.transport.path import Path

_WINDOW = limit(
    20_000, "packets", "Comparing", "Packets of a flow on their way", "the slowest count as lost"
)
_RECENT_PACKETS = 100
_RESOLUTION = MILLISECOND // 10
_SHORTEST_PAUSE = 250 * MILLISECOND


class Pause(Span):
    """A span in which the sender's own capture shows that it sent no data."""

    sent_before: int
    """How many packets it sent in the two seconds before."""
    is_over: bool = True


class MissingPackets:
    """Packets that only the sender's capture has. They are columns, as there may be a million."""

    def __init__(self) -> None:
        self.times, self.sizes = array("q"), array("i")
        self.received = array("q")
        """For each, how many of the packets sent before it arrived."""
        self.is_certain = array("b")
        """For each, whether TCP resent it, so that it is not just missing from a capture."""

    def __len__(self) -> int:
        return len(self.times)

    def add(self, time: int, size: int, received: int, is_certain: bool) -> None:
        self.times.append(time)
        self.sizes.append(size)
        self.received.append(received)
        self.is_certain.append(is_certain)

    def remove(self, indexes: range | set[int]) -> None:
        for column in (self.times, self.sizes, self.received, self.is_certain):
            column[:] = array(
                column.typecode, (v for i, v in enumerate(column) if i not in indexes)
            )


class OneWayFlow:
    """One direction's one-way loss and delay.

    Times are those of sending, on the host's clock. Marks have no frame number yet.
    """

    reverse: "OneWayFlow"

    def __init__(
        self, sender: CapturePoint, receiver: CapturePoint, paths: tuple[Path, Path], delay: int
    ) -> None:
        """Measure the direction, which each capture has as in `paths`. `delay` is a guess."""
        self.sender, self.receiver, self.paths = sender, receiver, paths
        self.paired = 0
        """How many packets are in both captures."""
        self.doubled = self.reordered = 0
        self.last_of_size: dict[int, int] = {}
        """By size, when the last packet that arrived was sent."""
        self.bare_acks = 0
        """How many packets arrived that had no data."""
        self.missed_by_receiver = array("q")
        """The sending times of packets that only the receiver's capture missed."""
        self.missed_by_sender = array("q")
        """The arrival times of packets that the sender's capture missed."""
        self.losses = MissingPackets()
        self.altered = 0
        """How many datagrams only their timing could pair."""
        self.is_renumbered = False
        """Whether TCP's numbers differ between the captures, so that segments cannot be paired."""
        self.delays = RoundTrips(keeps_all=True)
        """One-way delays: only each second's least, median and worst."""
        self.delay_series, self.received_series = Series(), Series()
        self.delay_spikes: list[Span] = []
        """The spans in transit of packets that took far longer than the fastest."""
        self.holds: list[Hold] = []
        self.resumed_at: dict[int, int] = {}
        """When the packet after a run of losses was sent, by how many had arrived before it."""
        self.pauses: list[Pause] = []
        self.first_time = self.last_time = 0
        """When the first and the last packet that arrived were sent."""
        self.latest_delay = self._least_delay = delay
        self._histogram: Counter[int] = Counter()
        self._recent_data: list[int] = []
        self._measure()

    @property
    def lost(self) -> int:
        return len(self.losses)

    @property
    def missed(self) -> int:
        return len(self.missed_by_receiver) + len(self.missed_by_sender)

    @property
    def sent(self) -> int:
        return self.paired + self.lost + self.missed

    @property
    def largest_received(self) -> int:
        return max(self.last_of_size, default=0)

    def delay(self, share: float) -> int:
        """A quantile of the one-way delay, to a tenth of a millisecond."""
        steps = sorted(self._histogram)
        totals = list(accumulate(self._histogram[step] for step in steps))
        return steps[bisect_left(totals, share * totals[-1])] * _RESOLUTION if steps else 0

    def loss_series(self) -> Series:
        """A series whose means are the share of packets that were lost."""
        series = Series(self.received_series.width)
        for time, count in self.received_series.rates(per=series.width):
            series.add(int(time), 0, count)
        for lost_at in self.losses.times:
            series.add(lost_at, 1)
        return series

    def _measure(self) -> None:
        """Match a window of packets at a time. Those still in flight wait for the next."""
        sources = self.sender.packets(self.paths[0]), self.receiver.packets(self.paths[1])
        sent, arrived = Packets([], [], []), Packets([], [], [])
        while True:
            ends = [*_fill(sent, sources[0]), *_fill(arrived, sources[1])]
            if not ends:
                self._settle(sent, arrived, None)
                break
            start, end = min(sent.times[:1] + arrived.times[:1]), min(ends)
            # Equal times, or times that run back, must not keep the window from moving on.
            cut = max(end - MAX_DELAY, (start + end) // 2, start)
            self._settle(sent, arrived, (cut, max(cut, end)))
        self.delays.flush()
        if self._recent_data:
            self._note_pause(self._recent_data, self.sender.span[1], False)

    def _settle(
        self, all_sent: Packets, all_arrived: Packets, bounds: tuple[int, int] | None
    ) -> None:
        """Count what was sent up to the first bound, and take it and its arrivals off the lists.

        Packets up to the second bound take part in the matching. Without bounds, count them all.
        """
        sent, arrived = all_sent, all_arrived
        count, due = len(sent.times), len(arrived.times)
        if bounds:
            sent, arrived = (_until(packets, bounds[1]) for packets in (sent, arrived))
            count, due = (_count_until(packets, bounds[0]) for packets in (sent, arrived))
        origins = origins_of(sent, arrived, self.latest_delay)
        delays: list[int | None] = [None] * len(sent.times)
        for origin, time in zip(origins, arrived.times, strict=True):
            if origin >= 0:
                delays[origin] = time - sent.times[origin]
        if UNSENT in origins and None in delays:
            altered = AlterationMatcher(sent, arrived, origins, delays, self.latest_delay)
            if self.paths[0].transport == "tcp":
                altered.pair_by_numbers()
                self.is_renumbered = self.is_renumbered or altered.is_renumbered()
            else:
                # Those after `count` will come again in the next window.
                self.altered += sum(index < count for index in altered.pair_by_timing())
        in_order = [origin for origin in origins if 0 <= origin < count]
        if in_order != sorted(in_order):
            self.reordered += sum(map(lt, in_order, accumulate(in_order, max)))
        self._count_sent(sent, arrived, origins, delays, count)
        self._count_unmatched_arrivals(arrived.times[:due], origins)
        self._note_pauses(sent, count)
        is_kept = [o >= count or (o < 0 and place >= due) for place, o in enumerate(origins)]
        for column in all_arrived:
            column[: len(origins)] = compress(column, is_kept)
        for column in all_sent:
            del column[:count]

    def _count_sent(
        self,
        sent: Packets,
        arrived: Packets,
        origins: list[int],
        delays: list[int | None],
        count: int,
    ) -> None:
        unpaired = places_of(delays, None)
        matcher, remainders = ByteMatcher(sent, arrived), dict[int, Remainder]()
        if unpaired and self.paths[0].transport == "tcp":
            unmatched = places_of(origins, UNSENT)
            remainders, found = matcher.pair(unpaired, unmatched, self.latest_delay)
            for place, origin in found.items():
                origins[place] = origin
        replies = self.sender.trace.packet_logs.get(self.paths[0].reverse)
        acknowledged, done = replies.acknowledged if replies else None, 0
        for index in unpaired[: bisect_left(unpaired, count)]:
            self.paired, done = self.paired + index - done, index + 1
            time, size = sent.times[index], sent.extents[index] & SIZE_MASK
            if index + 1 < len(delays) and delays[index + 1] is not None:
                self.resumed_at[self.paired] = sent.times[index + 1]
            if not (rest := remainders.get(index)):
                self.losses.add(time, size, self.paired, is_certain=False)
                continue
            self.paired, delays[index] = self.paired + len(rest.pieces), rest.delay
            if rest.absent and matcher.was_delivered(index, rest.absent[0], acknowledged):
                self.missed_by_receiver.extend(
                    [time] * rest.absent_packets * self._is_covered(time)
                )
                continue
            for _ in range(rest.absent_packets):
                self.losses.add(time, size, self.paired, is_certain=True)
        self.paired += count - done
        has_arrived = [delay is not None for delay in delays[:count]]
        times = list(compress(sent.times, has_arrived))
        sizes = [extent & SIZE_MASK for extent in compress(sent.extents, has_arrived)]
        self.bare_acks += sizes.count(0)
        self.last_of_size.update(zip(sizes, times, strict=True))
        self._count_delays(times, cast("list[int]", list(compress(delays, has_arrived))))

    def _is_covered(self, time: int) -> bool:
        first, last = self.receiver.span
        return first <= time + self.latest_delay <= last

    def _count_unmatched_arrivals(self, times: list[int], origins: list[int]) -> None:
        """Count each as a duplicate, or as missed by the sender's capture if that was running."""
        first, last = self.sender.span
        self.doubled += origins[: len(times)].count(DOUBLED)
        has_begun = False
        for time, origin in zip(times, origins, strict=False) if UNSENT in origins else ():
            has_begun = has_begun or origin >= 0 or time > first + SECOND
            if origin == UNSENT and has_begun and time - self.latest_delay < last - CLOCK_ERROR:
                self.missed_by_sender.append(time)

    def _count_delays(self, times: list[int], delays: list[int]) -> None:
        if not times:
            return
        self.first_time, self.last_time = self.first_time or times[0], times[-1]
        self.latest_delay = delays[-1]
        half = _RESOLUTION // 2
        self._histogram.update([(delay + half) // _RESOLUTION for delay in delays])
        start = 0
        while start < len(times):
            time = times[start]
            end = bisect_left(times, time - time % SECOND + SECOND, start + 1)
            second = sorted(delays[start:end])
            least, middle, worst = second[0], second[len(second) // 2], second[-1]
            for at, delay in ((time, least), (time, middle), (times[end - 1], worst)):
                self.delays.add(Mark(0, at), max(delay, 0))
            self.delay_series.add(time, sum(second), len(second), worst)
            self.received_series.add(time, len(second))
            if worst >= self._least_delay + FELT_WAIT:
                self._note_holds(times, delays, range(max(start, 1), end))
            if worst > self._least_delay + SHORTEST_STOPPAGE:
                at = times[delays.index(worst, start)]
                self.delay_spikes.append(Span(Mark(0, at), Mark(0, at + worst)))
            start = end

    def _note_holds(self, times: list[int], delays: list[int], places: range) -> None:
        """Note each packet that took far longer than the one before, which had been prompt."""
        for place in places:
            before, delay, time = delays[place - 1], delays[place], times[place]
            if delay - before >= FELT_WAIT and before < self._least_delay + FELT_ROUND_TRIP:
                due, came = Mark(0, time + before), Mark(0, time + delay)
                self.holds.append(Hold(due, came, is_one_way=True))

    def _note_pauses(self, sent: Packets, count: int) -> None:
        """Record the sender's pauses. Bare ACKs do not end one, as the system sends those."""
        times = sent.times[:count]
        if self.paths[0].transport == "tcp":
            times = list(compress(times, (extent & SIZE_MASK for extent in sent.extents)))
        known, times = max(len(self._recent_data), 1), self._recent_data + times
        gaps = map(sub, times[known:], times[known - 1 :])
        for index in compress(range(known, len(times)), map(_SHORTEST_PAUSE.__le__, gaps)):
            self._note_pause(times[max(index - _RECENT_PACKETS, 0) : index], times[index], True)
        self._recent_data = times[-_RECENT_PACKETS:]

    def _note_pause(self, before: list[int], end: int, is_over: bool) -> None:
        recent = len(before) - bisect_left(before, before[-1] - 2 * SECOND)
        self.pauses.append(Pause(Mark(0, before[-1]), Mark(0, end), recent, is_over))


def _fill(packets: Packets, source: Iterator[Packets]) -> list[int]:
    """Read on until the window is full, and return the time at which it ends. Nothing if the
    packets ran out first."""
    while len(packets.times) < _WINDOW:
        if not (chunk := next(source, None)):
            return []
        for column, more in zip(packets, chunk, strict=True):
            column += more
    return [packets.times[_WINDOW - 1]]


def _count_until(packets: Packets, time: int) -> int:
    is_first_due = bool(packets.times) and packets.times[0] <= time
    return max(bisect_right(packets.times, time), is_first_due)


def _until(packets: Packets, time: int) -> Packets:
    count = _count_until(packets, time)
    return Packets(*(column[:count] for column in packets))
