"""A process on a machine: its sockets and timers, and how it freezes, slows down and ends."""

from functools import partial
from typing import Any

from tools.network.internet import Action, Machine, Message
from tools.synthetic import Peer

_TIMER_SLACK = 0.001


class Program:
    """A game overrides `start`, `frame`, `receive` and `quit`.

    Assumptions for every game: ICMP errors are ignored; a socket's queue never overflows; after a
    freeze the queue is read before any timer fires, and missed frames are not made up; a program
    that quits or gives up keeps its ports open, as in a menu, and ignores what comes.
    """

    frame_length = 1 / 60

    def __init__(self, machine: Machine, *ports: int) -> None:
        self.machine, self.network, self.dice = machine, machine.network, machine.network.dice
        self.address = (machine.address, ports[0])
        self.is_running = True
        self.has_joined = self.has_given_up = False
        self.log: list[tuple[float, str]] = []
        self.slowness = 0.0
        """If not 0, a frame keeps the program from all else for this long, give or take 30%."""
        self._busy_until = 0.0
        self._queued_input: list[Action] = []
        self._queued_timers: list[Action] = []
        machine.sockets = dict.fromkeys(ports, partial(self.deliver, self.receive))

    def start(self) -> None:
        """Runs once, before the first frame."""

    def frame(self) -> None:
        """Runs every `frame_length`."""

    def receive(self, source: Peer, message: Message) -> None:
        raise NotImplementedError

    def quit(self) -> None:
        """The user leaves, with the game's goodbye."""
        raise NotImplementedError

    @property
    def now(self) -> float:
        return self.network.now

    def send(self, destination: Peer, message: Message, port: int | None = None) -> None:
        self.machine.send_udp(port or self.address[1], destination, message)

    def after(self, delay: float, action: Action, *arguments: Any) -> None:
        self.network.at(self.now + delay, self._run, self._queued_timers, action, arguments)

    def every(self, period: float, action: Action) -> None:
        def tick(due: float) -> None:
            action()
            self._repeat(tick, due, period)

        tick(self.now)

    def deliver(self, action: Action, *arguments: Any) -> None:
        """Hand over input from the kernel, which waits if the program is busy."""
        self._run(self._queued_input, action, arguments)

    def launch(self, delay: float = 0) -> None:
        self.after(delay, self.start)
        self.after(delay, self._tick, self.now + delay)

    def joined(self) -> None:
        self.has_joined = True
        self.note("joined")

    def note(self, text: str) -> None:
        self.log.append((self.now, text))

    def stop(self) -> None:
        self.is_running = False

    def give_up(self, reason: str) -> None:
        """Note that a peer, or the attempt to reach one, is taken for lost."""
        self.has_given_up = True
        self.note(f"gave up: {reason}")

    def kill(self) -> None:
        self.stop()
        self.machine.sockets.clear()

    def freeze(self, seconds: float) -> None:
        self._busy_until = max(self._busy_until, self.now + seconds)
        self.network.at(self._busy_until, self._thaw)

    def _tick(self, due: float) -> None:
        self.frame()
        self._repeat(self._tick, due, self.frame_length)
        if self.slowness:
            self.freeze(self.slowness * self.dice.uniform(0.7, 1.3))

    def _repeat(self, tick: Action, due: float, period: float) -> None:
        """Keep to the beat unless a whole one was missed."""
        due = period + (due if due + period > self.now else self.now)
        self.after(due - self.now + _TIMER_SLACK * self.dice.random(), tick, due)

    def _run(self, queue: list[Action], action: Action, arguments: tuple[Any, ...]) -> None:
        if self.now < self._busy_until:
            queue.append(partial(action, *arguments))
        elif self.is_running:
            action(*arguments)

    def _thaw(self) -> None:
        if self.now < self._busy_until:
            return
        queued = [*self._queued_input, *self._queued_timers]
        self._queued_input.clear()
        self._queued_timers.clear()
        for action in queued:
            if self.is_running:
                action()
