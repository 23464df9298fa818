"""What the readers of a file's parts gather besides its frames."""

from dataclasses import dataclass, field


@dataclass
class Contents:
    last_number: int = 0
    """Frame numbers run on through files that were joined."""
    declared_drops: int = 0
    formats: list[str | None] = field(default_factory=list)
    """The first few formats met, from the outside in. None stands for one with no signature."""
    secrets: list[bytes] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
