"""RetroArch."""

from sokudiss.dissection.protocol import Parts, Protocol


class RetroArch(Protocol):
    name = "retroarch"
    title = "RetroArch"

    def load(self) -> Parts:
        return Parts(layouts=[])


PROTOCOL = RetroArch()
