"""One direction between two peers: what a game observes of it, and the figures that follow."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from enum import Enum
from typing import TYPE_CHECKING, Any, cast

from sokudiss.dissection.message import Message, Reply
from sokudiss.limits import MILLISECOND, SECOND
from sokudiss.sessions.evidence import Lag, Move, Silence
from sokudiss.sessions.measure.delivery import WINDOW, Deliveries, SequenceTracker
from sokudiss.sessions.measure.pace import Pace
from sokudiss.sessions.measure.rhythm import Rhythm
from sokudiss.sessions.measure.round_trips import RoundTrips, milliseconds
from sokudiss.sessions.moment import NEVER, Mark, Moment, keep_recent, mark
from sokudiss.sessions.peers import NamedPeer, Peer
from sokudiss.sessions.rules import LinkRules
from sokudiss.sessions.series import Series
from sokudiss.tolerances import FELT_WAIT, FEWEST, REPEATED, SHORTEST_STOPPAGE
from sokudiss.transport.addresses import reach
from sokudiss.transport.packets.ip_marks import ip_marks
from sokudiss.transport.path import FlowEvent, FlowEventKind, Path, Payload

if TYPE_CHECKING:
    from sokudiss.layout import Layout
    from sokudiss.sessions.measure.tcp_meter import TcpDirection

__all__ = ["Link", "LinkRules", "Vantage"]

_PLAIN_RULES = LinkRules()
# A kernel ACKs at once, so a round trip this short is to a machine at most a hop or two away.
_NEARBY = 3 * MILLISECOND
# A game's quickest answer takes longer than TCP's ACK by a frame or two. More is a proxy.
_BEYOND_ACKS = 50 * MILLISECOND
# TCP sends no more segments than this until one is acknowledged.
_MOST_WITHOUT_ACK = 32


class Vantage(Enum):
    """Where the capture was taken."""

    SENDER = "sender"
    RECEIVER = "receiver"
    UNKNOWN = None
    """Between the two, or they are too close together to tell."""


class Link:
    """What `sender` sent to `receiver`. A round trip belongs to the direction that began it."""

    # Without slots, an object with over 30 attributes is much slower. A plugin may add its own.
    __slots__ = (
        "__dict__", "_arrivals", "_counted", "_lags_reported_to", "_on_lag", "_other_end_sent_at",
        "_quiet_after", "_short_gap", "_silences", "deliveries", "ending", "first_heard",
        "first_said", "from_peer", "hang_up", "heard", "hops", "is_proxied", "is_rebuilt",
        "is_relayed", "measures_loss", "move", "numbers", "pace", "path", "port_closed", "remark",
        "reverse", "rhythm", "round_trips", "rules", "tcp", "to_peer", "vanished_at",
    )  # fmt: skip

    def __init__(
        self,
        sender: Peer | str,
        receiver: Peer | str,
        stall_after: int = _PLAIN_RULES.stall_after,
        rate_unit: str = _PLAIN_RULES.rate_unit,
        on_lag: Callable[["Link", Lag], None] | None = None,
        rules: LinkRules | None = None,
    ) -> None:
        """`rules` take the place of `stall_after` and `rate_unit`."""
        self.from_peer, self.to_peer = _as_peer(sender), _as_peer(receiver)
        self.rules = rules or LinkRules(rate_unit, stall_after, 2 * stall_after)
        self._quiet_after = self.rules.notable_stall // 2
        self._short_gap = FELT_WAIT if self.rules.is_steady else SECOND
        """The longest gap of the short path. `rhythm` must see a steady link's longer ones."""
        self.reverse: Link | None = None
        self.path: Path | None = None
        """This direction's flow, if `join` was given one."""
        self.is_relayed = False
        """The sender's messages are seen only as the receiver passes them on."""
        self.is_proxied = False
        """The game says that a relay lies between the two, which answers for the far one."""
        self.is_rebuilt = False
        """It is known only from a browser's log of messages, which hides what TCP did."""
        self.remark = ""
        """Anything that a reader of its figures should know."""
        self.measures_loss = True
        """Clear it if the protocol has nothing by which to tell that a packet is missing."""
        self.deliveries = Deliveries()
        self.numbers = SequenceTracker(
            self.deliveries, self.rules.gaps_are_loss, self.rules.sequence_bits
        )
        self.round_trips = RoundTrips()
        self.pace = Pace(self.rules)
        self.rhythm = Rhythm(self.rules.beat)
        self.tcp: TcpDirection | None = None
        self.hops: int | None = None
        """How many routers its first packet had passed at the capture point."""
        self.first_heard: Mark | None = None
        self.heard: Moment = NEVER
        self.ending: Mark | None = None
        """The goodbye or hang-up after which nothing more was expected."""
        self.hang_up: Mark | None = None
        """The sender's own FIN or RST, if it closed first."""
        self.first_said: dict[type[Layout], int] = {}
        """When each layout of message that does not move the game on first came."""
        self.move: Move | None = None
        self.apparent_move: Move | None = None
        """One that the packets so far suggest, and that later ones may disprove."""
        self.port_closed: Mark | None = None
        """The latest ICMP error that says that the receiver's program is gone."""
        self.vanished_at: deque[int] = deque(maxlen=WINDOW)
        self._on_lag, self._lags_reported_to = on_lag, -1
        self._silences: list[Silence] = []
        self._other_end_sent_at, self._arrivals = -1, 0
        self._counted = self.deliveries
        """Where the game's count of packets goes. Over TCP, segments are counted in its place."""

    # What a game observes.

    def arrived(self, at: Moment, frames: int = 1, packets: int = 1) -> int:
        """Count packets that moved the game on by `frames`. Return the stall they ended, or 0."""
        self._counted.received += packets
        self._arrivals += 1
        pace, time = self.pace, at.time
        if frames:
            if time < pace.steady_until and 0 <= time - self.heard.time < self._short_gap:
                self.heard = pace.latest = at
                pace.frames += frames
                return 0
        elif type(at) is Message and at.layout not in self.first_said:
            self.first_said[at.layout] = time
        elif time < pace.steady_until and 0 <= time - self.heard.time < self._short_gap:
            self.heard = at
            return 0
        return self._arrived_after_a_while(at, frames)

    def rest(self) -> None:
        """Expect no frames until the next one comes, as in a pause or while loading."""
        self.pace.rest()

    def was_resting(self, since: int) -> None:
        """As `rest`, for a pause that is recognised late: the silences in it need no cause."""
        self.rest()
        while self._silences and self._silences[-1].end.time > since:
            self._silences.pop()

    def waits(self) -> None:
        """Note that the sender cannot go on until another peer does, which is not its fault."""
        self.pace.is_waiting, self.pace.steady_until = True, 0

    def set_stall_time(self, nanoseconds: int) -> None:
        """Count only longer waits as stalls from now on, for a game whose pace changes."""
        self.rules = self.rules._replace(stall_after=nanoseconds, notable_stall=nanoseconds)
        self._quiet_after = nanoseconds // 2
        self.pace.set_rules(self.rules)
        if self.reverse:
            self.reverse.pace.steady_until = 0

    def stood_still(self) -> None:
        """Put the silence that just ended down to the sender, whose own clock shows it."""
        if self._silences and self._silences[-1].end == mark(self.heard):
            self._silences[-1] = replace(self._silences[-1], was_sending=False)

    def sequence(self, number: int, at: Moment | None = None) -> bool:
        """Count loss and reordering by a counter that rises by one. False for a repeat.

        Call it before `arrived`. `numbers` takes what the receiver says that it got or lacks.
        """
        return self.numbers.receive(number, at or self.heard)

    def restart_sequence(self) -> None:
        self.numbers.restart()

    def lose(self, at: Moment, count: int = 1, is_presumed: bool = False) -> None:
        """Count packets that have no number as lost. `is_presumed`: they are only absent here."""
        self.deliveries.lose(at, count, is_presumed)

    def vanished(self, sent: Moment) -> None:
        """Note a packet of which the receiver, who answers every copy, answered only the last.

        The system of a stopped program would have queued the earlier copies, so the link lost them.
        """
        self.vanished_at.append(sent.time)

    def round_trip(self, at: Moment, nanoseconds: int, request: Moment | None = None) -> None:
        # A busy browser logs an answer hundreds of milliseconds after it arrived.
        if not self.is_rebuilt:
            self.round_trips.add(at, nanoseconds)
            if type(at) is Message and at.path.is_annotated and nanoseconds >= 0:
                at.reply = Reply(nanoseconds, request.frame if request else None)

    def answered(self, at: Moment, request: Moment | None) -> None:
        """Time a round trip, given what a request tracker returned."""
        if request:
            self.round_trip(at, at.time - request.time, request)

    def event(self, event: FlowEvent) -> None:
        """Take an event of this direction's path."""
        if event.kind is FlowEventKind.HOLE:
            self.rest()
        elif event.kind in (FlowEventKind.FINISHED, FlowEventKind.RESET):
            if not (self.ending or (self.tcp and self.tcp.foreign_reset)):
                self.hang_up = mark(event)
            self.end(event)
        elif event.kind is FlowEventKind.PORT_CLOSED:
            self.port_closed = mark(event)

    def end(self, at: Moment) -> None:
        """Expect nothing more either way, since one end has said goodbye."""
        for link in filter(None, (self, self.reverse)):
            link.ending = link.ending or mark(at)

    def reopen(self) -> None:
        """Start again after a goodbye, so that the time in between is no silence."""
        for link in filter(None, (self, self.reverse)):
            if link.ending:
                link.heard, link.ending, link.port_closed = NEVER, None, None
                link.rest()

    def join(self, reverse: "Link", path: Path | None = None) -> None:
        """Pair it with the other direction. Given its own path, both also read TCP's evidence."""
        self.reverse, reverse.reverse = reverse, self
        self.pace.other_end, reverse.pace.other_end = reverse.pace, self.pace
        self.path, reverse.path = path, path and path.reverse
        if path and path.is_rebuilt:
            for link in (self, reverse):
                link.is_rebuilt, link.measures_loss = True, False
        elif path and path.meter:
            for link, meter in ((self, path.meter), (reverse, path.reverse.meter)):
                link.tcp = cast("TcpDirection", meter)
                link.deliveries = link.tcp.deliveries

    def catch_up(self) -> None:
        """Take in what was put off for speed. Call it before reading its evidence."""
        if self.tcp:
            self.tcp.read_skipped_ack()
        self._report_lags(self.round_trips.ended_lags)

    def finish(self) -> None:
        """Bring the figures up to date. The session does this at the end of the capture."""
        self.pace.flush()
        self.round_trips.flush()
        if self.tcp:
            self.tcp.round_trips.flush()
        self._report_lags(self.round_trips.lags)

    def forget_timing(self) -> None:
        """Drop every figure that rests on the capture's clock."""
        self.round_trips, self.pace, self._silences = RoundTrips(), Pace(self.rules), []
        self.heard, self.rhythm = NEVER, Rhythm(self.rules.beat)
        if self.tcp:
            self.tcp.round_trips = RoundTrips()

    # What follows.

    @property
    def sender(self) -> str:
        return self.from_peer.label

    @property
    def receiver(self) -> str:
        return self.to_peer.label

    @property
    def is_line_hidden(self) -> bool:
        """Whether a relay, a proxy or a browser's log is all that is seen of the sender."""
        if self.is_relayed or self.is_rebuilt or (self.path and self.path.proxy):
            return True
        if not (self.path and self.reverse and (tcp := self.reverse.tcp) and tcp.least_round_trip):
            return False
        acks, answers = tcp.least_round_trip, self.reverse.round_trips
        ends = reach(self.path.source.address), reach(self.path.destination.address)
        # Only an app on this machine answers so fast for an address beyond the home.
        if (
            acks <= _NEARBY // 3
            and ends == ("public", "private")
            and self.vantage is Vantage.UNKNOWN
        ):
            return True
        is_beyond = answers.count >= FEWEST and answers.quantile(0.01) > acks + _BEYOND_ACKS
        return self.vantage is not Vantage.SENDER and (self.is_proxied or is_beyond)

    @property
    def lacks_reverse(self) -> bool:
        """Whether TCP kept sending new data, so was getting ACKs, of which the capture has none."""
        is_flowing = self.tcp and self.received > _MOST_WITHOUT_ACK
        return bool(is_flowing and self.path and not self.path.reverse.packets)

    @property
    def last_packet(self) -> Mark:
        """Its latest packet of any kind, a bare ACK included."""
        return mark((self.tcp and self.tcp.heard) or self.heard)

    @property
    def received(self) -> int:
        return self.deliveries.received

    @property
    def lost(self) -> int:
        return self.deliveries.lost

    @property
    def reordered(self) -> int:
        return self.deliveries.reordered

    @property
    def loss(self) -> float | None:
        total = self.received + self.lost
        return self.lost / total if total and self.measures_loss else None

    @property
    def frames(self) -> int:
        return self.pace.frames

    @property
    def rate(self) -> float | None:
        return self.pace.rate

    @property
    def rate_unit(self) -> str:
        return self.rules.rate_unit

    @property
    def stalls(self) -> int:
        return self.pace.stall_count

    @property
    def longest_stall(self) -> int:
        return self.pace.longest_stall

    @property
    def jitter(self) -> float | None:
        return self.round_trips.jitter

    @property
    def loss_series(self) -> Series:
        """A series whose means are the loss rate, taking packets to come at their mean rate."""
        series = Series()
        if self.first_heard and self.measures_loss:
            seconds = range(self.first_heard.time, self.heard.time + 1, SECOND)
            step = len(seconds) // 1000 + 1
            for time in seconds[::step]:
                series.add(time, 0, self.received * step / len(seconds))
            earlier = self.deliveries.earlier_losses
            for middle, count in earlier.rates(per=earlier.width):
                series.add(int(middle), count, count)
            for loss in self.deliveries.losses:
                series.add(loss.at.time, loss.count, loss.count)
        return series

    @property
    def vantage(self) -> Vantage:
        """Where the capture was taken: at the end that answers at once or, with no answers to
        time, whose packets have passed no router."""
        if not self.reverse:
            return Vantage.UNKNOWN
        own, other = self._fastest_answers(), self.reverse._fastest_answers()
        if own is not None and other is not None:
            if self._is_answered_nearby(own, other):
                return Vantage.RECEIVER
            is_sender = self.reverse._is_answered_nearby(other, own)
            return Vantage.SENDER if is_sender else Vantage.UNKNOWN
        hops, back = self.hops, self.reverse.hops
        if hops is None or back is None or bool(hops) == bool(back):
            return Vantage.UNKNOWN
        return Vantage.RECEIVER if hops else Vantage.SENDER

    def silences(self, now: Mark) -> list[Silence]:
        """The recent silences, including one that lasts to the link's end or until `now`."""
        last = self._silence(self.ending or now, is_over=False)
        is_real = last and not self.numbers.is_acknowledged_ahead
        return [*self._silences, last] if last and is_real else self._silences

    def facts(self) -> dict[str, Any]:
        trips = self.round_trips
        if self.tcp and not trips.count:
            trips = self.tcp.round_trips
        return {
            "from": self.sender,
            "to": self.receiver,
            "from_peer": self.from_peer.id,
            "to_peer": self.to_peer.id,
            "captured_at": self.vantage.value,
            "round_trip_ms": trips.facts(),
            "jitter_ms": milliseconds(trips.jitter),
            "received": self.received,
            "lost": self.lost if self.measures_loss else None,
            "loss": self.loss,
            "reordered": self.reordered,
            "stalls": self.stalls,
            "longest_stall_ms": milliseconds(self.longest_stall),
            "rate": self.rate and round(self.rate, 2),
            "rate_unit": f"{self.rate_unit}/s",
            "remark": self.remark,
        }

    def _report_lags(self, lags: list[Lag]) -> None:
        for lag in lags:
            if self._on_lag and lag.start.time > self._lags_reported_to:
                self._lags_reported_to = lag.start.time
                self._on_lag(self, lag)

    def _fastest_answers(self) -> float | None:
        trips = self.tcp.round_trips if self.tcp else self.round_trips
        return trips.quantile(0.05 if self.tcp else 0.5) if trips.count else None

    def _is_answered_nearby(self, here: float, there: float) -> bool:
        return here <= (_NEARBY if self.tcp else self.rules.reply_time) < there > 2 * here

    def _arrived_after_a_while(self, at: Moment, frames: int) -> int:
        heard, reverse, rhythm, time = self.heard, self.reverse, self.rhythm, at.time
        gap = time - heard.time
        if gap < 0 and self.tcp:
            # It waited behind a lost segment, so the game got it no sooner than that.
            at = heard
        elif heard is NEVER or gap > self._quiet_after:
            self._resumed(at)
        self.heard = at
        if (gap >= FELT_WAIT and self.rules.is_steady) or rhythm.is_in_burst:
            rhythm.add(heard, at, self._arrivals)
        stall = self.pace.advance(at, frames) if frames else 0
        if reverse:
            quiet_after = reverse.heard.time + reverse._quiet_after
            if time > quiet_after:
                if quiet_after > reverse._other_end_sent_at:
                    reverse._other_end_sent_at = time
                quiet_after = time + reverse._quiet_after
            if quiet_after < self.pace.steady_until:
                # The first packet after the other end may have fallen quiet must come this way.
                self.pace.steady_until = quiet_after
        if rhythm.is_in_burst:
            self.pace.steady_until = 0
        return stall

    def _resumed(self, at: Moment) -> None:
        if not self.first_heard:
            self.first_heard, self.hops = mark(at), hops_of(at)
        if not (silence := self._silence(mark(at), is_over=True)):
            return
        is_blank = self.reverse and self.reverse.first_heard and not silence.is_other_end_sending
        if is_blank and silence.skipped:
            # The game ran on while nothing was recorded, either way.
            self.numbers.blame_capture(silence.start.time)
        missed = sum(time >= silence.start.time for time in self.deliveries.uncaptured_at)
        is_enough = missed and 2 * missed * SECOND >= (self.rate or 0) * silence.length
        if is_enough and not self.numbers.gaps_since(silence.start.time):
            self.rest()
        else:
            keep_recent(self._silences, silence)

    def _silence(self, end: Mark, is_over: bool) -> Silence | None:
        rules, start = self.rules, self.heard
        threshold = rules.notable_stall if self.pace.is_running else rules.timeout
        is_expected = self.ending and self.ending.time <= start.time
        if start is NEVER or is_expected or not threshold:
            return None
        skipped = len(self.numbers.gaps_since(start.time))
        if end.time - start.time < (SHORTEST_STOPPAGE if skipped >= REPEATED else threshold):
            return None
        # What comes just before the end may only be the first sign of a general return.
        within = range(start.time + 1, end.time - rules.notable_stall // 4)
        is_kernel_alive = self.tcp is not None and self.tcp.answered_at in within
        return Silence(
            mark(start),
            end,
            self.pace.is_waiting,
            is_over,
            # A game in lockstep sends a few more packets before it stops to wait.
            False if is_kernel_alive else skipped >= REPEATED or None,
            self._other_end_sent_at in within or self._was_reverse_steady(start, end),
            skipped,
        )

    def _was_reverse_steady(self, start: Moment, end: Moment) -> bool:
        reverse = self.reverse
        is_recent = (
            reverse and reverse.rules.is_steady and end.time - reverse.heard.time < FELT_WAIT
        )
        return bool(reverse and is_recent and reverse.rhythm.latest_wait[1].time <= start.time)


def hops_of(at: Moment) -> int | None:
    """How many routers a message or packet had passed at the capture point."""
    payload = at.payload if isinstance(at, Message) else at
    marks = ip_marks(payload) if isinstance(payload, Payload) else None
    return marks.hops if marks else None


def _as_peer(end: Peer | str) -> Peer:
    return NamedPeer(name=end) if isinstance(end, str) else end
