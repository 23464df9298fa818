"""OgarII."""

from sokudiss.dissection.protocol import Parts, Protocol


class Ogar(Protocol):
    name = "ogar"
    title = "OgarII"

    def load(self) -> Parts:
        return Parts(layouts=[])


PROTOCOL = Ogar()
