"""Delay, loss and queueing: the one model of a link."""

from dataclasses import dataclass, field
from math import inf
from random import Random


@dataclass
class Wire:
    """One direction of a line. It keeps packets in order, and its queue has no bottom."""

    delay: float = 0
    jitter: float = 0
    """Up to this much more delay, at random."""
    loss: float = 0
    mtu: float = inf
    """Larger IP packets vanish without an ICMP error."""
    bits_per_second: float = inf
    _idle_at: float = field(default=0, init=False)
    _last_arrival: float = field(default=0, init=False)

    def carry(self, now: float, dice: Random, size: int = 0) -> float | None:
        """Return when a packet that enters now comes out, or None if it is lost."""
        if dice.random() < self.loss or size > self.mtu:
            return None
        self._idle_at = max(self._idle_at, now) + 8 * size / self.bits_per_second
        arrival = self._idle_at + self.delay + (self.jitter and self.jitter * dice.random())
        self._last_arrival = max(self._last_arrival, arrival)
        return self._last_arrival
