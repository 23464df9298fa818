"""A line between two tap devices, with delay, jitter and a rate limit."""

import os
import random
import select
import time
from collections import deque
from dataclasses import dataclass, field
from threading import Event

_IDLE_WAKE_UP = 0.1  # seconds; also how long stopping can take


@dataclass
class Lane:
    """One direction of a line. Frames leave in the order they came, whatever their delay."""

    delay_ms: float = 0
    jitter_ms: float = 0
    rate_kbit: int | None = None
    queue_ms: float = 0
    overflow: int = 0
    in_flight: deque[tuple[float, bytes]] = field(default_factory=deque)
    _busy_until: float = 0

    def accept(self, frame: bytes, now: float) -> None:
        sent = now
        if self.rate_kbit:
            if self._busy_until - now > self.queue_ms / 1000:
                self.overflow += 1
                return
            sent = max(now, self._busy_until) + len(frame) * 8 / (self.rate_kbit * 1000)
            self._busy_until = sent
        due = sent + (self.delay_ms + random.uniform(0, self.jitter_ms)) / 1000
        self.in_flight.append((max(due, self.in_flight[-1][0]) if self.in_flight else due, frame))


class Forwarder:
    def __init__(self, machine_tap: int, router_tap: int) -> None:
        self.outward, self.inward = Lane(), Lane()
        self._routes = {
            machine_tap: (self.outward, router_tap),
            router_tap: (self.inward, machine_tap),
        }
        self._lateness: list[float] = []

    def run(self, stop: Event) -> None:
        while not stop.is_set():
            waits = [_IDLE_WAKE_UP]
            for lane, exit_tap in self._routes.values():
                while lane.in_flight and lane.in_flight[0][0] <= time.monotonic():
                    due, frame = lane.in_flight.popleft()
                    os.write(exit_tap, frame)
                    self._lateness.append(time.monotonic() - due)
                if lane.in_flight:
                    waits.append(max(0, lane.in_flight[0][0] - time.monotonic()))
            for tap in select.select(self._routes, [], [], min(waits))[0]:
                self._routes[tap][0].accept(os.read(tap, 65536), time.monotonic())

    def statistics(self) -> dict[str, float]:
        return {
            "frames": len(self._lateness),
            "late_over_5ms": sum(late > 0.005 for late in self._lateness),
            "worst_late_ms": round(max(self._lateness, default=0) * 1000, 1),
            "overflow": self.outward.overflow + self.inward.overflow,
        }
