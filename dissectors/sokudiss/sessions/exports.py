"""Where sessions send what `sokudiss extract` writes. Sessions do no I/O themselves."""

from collections.abc import Mapping
from typing import Any, Protocol


class Exports(Protocol):
    def row(self, name: str, row: Mapping[str, Any]) -> None:
        """Add to a CSV file. Every row of one file has the same keys."""

    def file(self, name: str, content: bytes, remark: str) -> None: ...

    def remark(self, text: str) -> None: ...
