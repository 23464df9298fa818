"""The filter bar, which checks as you type and completes field names."""

import json
from math import isfinite
from typing import Any

from textual.events import Key
from textual.suggester import Suggester
from textual.widgets import Input

from sokudiss.filters.catalog import Catalog
from sokudiss_cli.completers import split_last_word


def filter_for(field: str, value: Any) -> str:
    """A filter for messages in which the field has this value, or failing that, has any."""
    if isinstance(value, bytes):
        return f"{field} == {value.hex(':')}" if 0 < len(value) <= 64 else field
    if isinstance(value, str):
        return f"{field} == {json.dumps(value, ensure_ascii=not value.isprintable())}"
    if isinstance(value, int | float) and isfinite(value):
        return f"{field} == {int(value) if isinstance(value, bool) else value!r}".replace("e+", "e")
    return field


class _FieldNames(Suggester):
    def __init__(self, catalog: Catalog) -> None:
        super().__init__(case_sensitive=True)
        self._catalog = catalog

    async def get_suggestion(self, value: str) -> str | None:
        before, word = split_last_word(value)
        if not word[:1].isalpha() or before.count('"') % 2:
            return None
        return next(
            (before + name for name in self._catalog.names_like(word) if name != word), None
        )


class FilterBar(Input):
    def __init__(self, catalog: Catalog) -> None:
        super().__init__(
            placeholder='f to filter, such as: game.message != "GAME_INPUT"',
            suggester=_FieldNames(catalog),
            id="filter",
            compact=True,
            select_on_focus=False,
        )

    async def on_key(self, event: Key) -> None:
        """Handled here because a key binding would run only after the keys typed next."""
        assert self.suggester
        if event.key == "tab" and (suggestion := await self.suggester.get_suggestion(self.value)):
            event.stop()
            self.value = suggestion
            self.cursor_position = len(suggestion)
