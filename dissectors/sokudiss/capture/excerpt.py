"""Which part of a recording is being read, and the pcapng comments that say so in a saved one."""

import re
from dataclasses import dataclass, field

from sokudiss.limits import forget_oldest, limit

_MAX_NAMES = limit(20_000, "names", "Captures", "Names from before --from", "the oldest go")
_LONGEST_NAME = 256
_SELECTION = "sokudiss: only chosen messages"
_START = r"sokudiss: starts at (-?\d{1,20}) ns"
_NAME = r"(?s)sokudiss: (\S{1,100}) is named (.+)"


@dataclass(eq=False, repr=False)
class Excerpt:
    """What a saved part of a capture says of itself."""

    is_selection: bool = False
    """Whether it holds only the messages that a filter chose, so that its gaps mean nothing."""
    start: int | None = None
    """Earlier frames are its lead-in: they are decoded, but neither shown nor judged."""
    end: int | None = None
    needs_whole_lead_in: bool = False
    names: dict[str, str] = field(default_factory=dict)
    """What peers were called before the start, by address and port."""

    def add_names(self, names: dict[str, str]) -> None:
        for endpoint, name in names.items():
            self.names[endpoint] = name[:_LONGEST_NAME]
            forget_oldest(self.names, _MAX_NAMES)

    def comments(self) -> list[str]:
        return [
            *[_SELECTION] * self.is_selection,
            *[f"sokudiss: starts at {self.start} ns"] * (self.start is not None),
            *(f"sokudiss: {endpoint} is named {name}" for endpoint, name in self.names.items()),
        ]

    def read_comment(self, comment: str) -> None:
        self.is_selection |= comment == _SELECTION
        if (start := re.fullmatch(_START, comment)) and self.start is None:
            self.start = int(start[1])
        elif named := re.fullmatch(_NAME, comment):
            self.add_names({named[1]: named[2]})
