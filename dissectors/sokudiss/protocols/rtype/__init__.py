"""R-Type."""

from sokudiss.dissection.protocol import Parts, Protocol


class RType(Protocol):
    name = "rtype"
    title = "R-Type"

    def load(self) -> Parts:
        return Parts(layouts=[])


PROTOCOL = RType()
