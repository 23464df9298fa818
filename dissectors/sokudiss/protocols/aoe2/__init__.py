"""Age of Empires II."""

from sokudiss.dissection.protocol import Parts, Protocol


class Aoe2(Protocol):
    name = "aoe2"
    title = "Age of Empires II"

    def load(self) -> Parts:
        return Parts(layouts=[])


PROTOCOL = Aoe2()
