"""The cards' English names, from the file names in WagnerAWG/A3_IA_soku-reps, `Visuais/card/`."""

from functools import cache
from pathlib import Path

from sokudiss.protocols.soku.labels import CHARACTERS


def card_kind(card: int) -> str:
    return "system" if card < 100 else "skill" if card < 200 else "spell"


@cache
def _rows() -> list[list[str]]:
    import csv

    table = Path(__file__).with_name("cards.csv").read_text(encoding="utf-8")
    return list(csv.reader(table.splitlines()))


@cache
def card_names(character_id: int | None) -> dict[int, str]:
    """A character's card names by id. For an unknown one, only the system cards that all share."""
    owners = ("", None if character_id is None else CHARACTERS.get(character_id))
    return {int(card): name for character, card, name in _rows() if character in owners}
