"""A game of two in the text dialect, captured at the server."""

from tools.games.programs.rtype_text import Client, Server, Slot
from tools.network.internet import Machine, Network
from tools.synthetic import Recording


class TextMatch:
    def __init__(self, seconds: float, delay: float, loss: float = 0, seed: int = 2) -> None:
        """`delay` is one way. `loss` applies to each direction, once the gamestate is through."""
        self._network = network = Network(seed)
        self._server = Server(Machine(network, "host", "192.0.2.1", delay=0), ["alice", "bob"])
        self._server.launch()
        alice = self._add_client("alice", "198.51.100.7", 50_001, 0, delay, loss)
        bob = self._add_client("bob", "203.0.113.9", 50_002, 0.5, delay, loss)
        alice.after(0.25 * seconds, alice.chat, "take the top; I have the bottom")
        bob.after(0.4 * seconds, bob.chat, "on my way")
        bob.after(0.8 * seconds, bob.quit)
        self._server.after(seconds, self._server.quit)

    @property
    def players(self) -> list[Slot]:
        """As the server saw them."""
        return list(self._server.slots.values())

    def play(self) -> Recording:
        self._network.run()
        return self._server.machine.capture

    def _add_client(
        self, name: str, address: str, port: int, start: float, delay: float, loss: float
    ) -> Client:
        machine = Machine(self._network, name, address, delay)
        for wire in (machine.outbound, machine.inbound):
            self._network.at(start + 7 * delay + 0.01, setattr, wire, "loss", loss)
        client = Client(machine, port, name, self._server.address)
        client.launch(start)
        return client
