"""Writing what sessions export into a folder: all of it, or nothing if a file already exists."""

import csv
import os
import re
import shutil
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from sokudiss.errors import SokudissError
from sokudiss.limits import MIB, limit
from sokudiss.records import to_json
from sokudiss.text import plural, spreadsheet_safe

_LEFT_OUT = "the rest are left out, with a warning"
_MAX_FILES = limit(10_000, "files", "Output", "Files from one `extract`", _LEFT_OUT)
_MAX_BYTES = limit(
    4096 * MIB, "bytes", "Output", "Replays and states from one `extract`", _LEFT_OUT
)
_TOO_MANY = "some files were left out: there are too many; split the capture"
_BUFFERED_ROWS = 20_000


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return spreadsheet_safe(value)
    if isinstance(value, bytes):
        return value.hex()
    return to_json(value) if isinstance(value, dict | list | tuple) else value


class Extraction:
    def __init__(self, folder: Path, force: bool) -> None:
        if folder.exists() and not folder.is_dir():
            raise SokudissError(f"{folder} is a file; give -o a folder")
        self.warnings: list[str] = []
        self._folder, self._force = folder, force
        self._staging = TemporaryDirectory(prefix="sokudiss-")
        self._about: dict[str, str] = {}
        self._tables: dict[str, tuple[str, list[str]]] = {}
        self._rows: dict[str, list[list[Any]]] = {}
        self._row_counts: Counter[str] = Counter()
        self._buffered = self._bytes = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._staging.cleanup()

    def row(self, name: str, row: Mapping[str, Any]) -> None:
        if name not in self._tables:
            if not self._has_room():
                return
            self._tables[name] = (self._reserve(name), list(row))
            self._rows[self._tables[name][0]] = [list(row)]
        file_name, columns = self._tables[name]
        self._rows.setdefault(file_name, []).append([_cell(row.get(column)) for column in columns])
        self._row_counts[file_name] += 1
        self._buffered += 1
        if self._buffered >= _BUFFERED_ROWS:
            self._flush_rows()

    def file(self, name: str, content: bytes, remark: str) -> None:
        if self._has_room():
            name = self._reserve(name)
            self._about[name] = ", ".join(filter(None, [plural(len(content), "byte"), remark]))
            self._bytes += Path(self._staging.name, name).write_bytes(content)

    def remark(self, text: str) -> None:
        self.warnings.append(text)

    def deliver(self) -> list[tuple[Path, str]]:
        """Move the files into the folder. Return each with a few words about it."""
        self._flush_rows()
        targets = [self._folder / name for name in sorted(self._about)]
        in_the_way = [target for target in targets if os.path.lexists(target)]
        if in_the_way and not self._force:
            raise SokudissError(
                f"{in_the_way[0]} exists; use --force to replace it, or another folder"
            )
        for target in targets:
            self._folder.mkdir(parents=True, exist_ok=True)
            # Unlinked first, so that nothing is written through a link to somewhere else.
            target.unlink(missing_ok=True)
            shutil.move(Path(self._staging.name, target.name), target)
        return [
            (t, self._about[t.name] or plural(self._row_counts[t.name], "row")) for t in targets
        ]

    def _has_room(self) -> bool:
        if len(self._about) < _MAX_FILES and self._bytes < _MAX_BYTES:
            return True
        if _TOO_MANY not in self.warnings:
            self.warnings.append(_TOO_MANY)
        return False

    def _reserve(self, wanted: str) -> str:
        """Reserve a unique file name that is safe on every system, whatever was asked for."""
        stem, suffix = os.path.splitext(
            re.sub(r"[^a-z0-9_.-]", "_", wanted.lower())[-100:].strip(".")
        )
        name, copies = stem + suffix, 1
        while name in self._about:
            copies += 1
            name = f"{stem}-{copies}{suffix}"
        self._about[name] = ""
        return name

    def _flush_rows(self) -> None:
        for name, rows in self._rows.items():
            # The byte-order mark makes Excel read Japanese names as UTF-8.
            with Path(self._staging.name, name).open("a", encoding="utf-8-sig", newline="") as file:
                csv.writer(file).writerows(rows)
        self._rows.clear()
        self._buffered = 0
