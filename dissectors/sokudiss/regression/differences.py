"""The differences between expected and actual messages."""

import json
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import Any

from sokudiss.dissection.credentials import HIDDEN
from sokudiss.dissection.message import FAULT, MALFORMED, TRUNCATED
from sokudiss.records import jsonable, to_json
from sokudiss.regression.expectation import Record
from sokudiss.regression.redaction import redacted_record

_SHOWN = 120
ABSENT = object()
# Beyond this many messages without a counterpart, the two are not the same capture.
_MAX_UNPAIRED = 10_000


def shown(value: Any) -> str:
    text = "nothing" if value is ABSENT else to_json(value)
    return text if len(text) <= _SHOWN else text[:_SHOWN] + "…"


def differing_values(
    name: str, first: Any, second: Any, is_first_partial: bool
) -> Iterator[tuple[str, Any, Any]]:
    """Each innermost pair of values that differs, with its dotted name."""
    if isinstance(first, dict) and isinstance(second, dict):
        for key in first if is_first_partial else first | second:
            pair = first.get(key, ABSENT), second.get(key, ABSENT)
            yield from differing_values(f"{name}.{key}".lstrip("."), *pair, is_first_partial)
    elif isinstance(first, list) and isinstance(second, list):
        for index, pair in enumerate(zip_longest(first, second, fillvalue=ABSENT)):
            yield from differing_values(f"{name}[{index}]", *pair, is_first_partial)
    elif first != second and not (is_first_partial and _stands_for(first, second)):
        yield name, first, second


def _stands_for(expected: Any, actual: Any) -> bool:
    """Whether `expected` hides this text, which a later release may have found to be public."""
    return bool(expected == HIDDEN and isinstance(actual, str) and actual)


def _note_ids(record: Record) -> list[str]:
    notes = record.get("notes")
    return sorted(
        {str(n.get("id")) for n in notes if isinstance(n, dict)} if isinstance(notes, list) else ()
    )


def record_differences(expected: Record, actual: Record) -> Iterator[str]:
    # Bytes are stored as text. The trip through JSON is much faster than the walk below.
    if expected == actual or expected == json.loads(to_json(actual)):
        return
    expected, actual = redacted_record(expected, actual), jsonable(redacted_record(actual, actual))
    lead = f"frame {actual['frame']} {actual['message']}"
    envelope = {key: value for key, value in expected.items() if key not in ("fields", "notes")}
    pairs = [("", envelope, actual)]
    if expected.get("message", actual["message"]) == actual["message"]:
        pairs.append((actual["protocol"], expected.get("fields", {}), actual["fields"]))
    for pair in pairs:
        # Keys that only `actual` has were added by a later release, and are no difference.
        for where, old, new in differing_values(*pair, is_first_partial=True):
            yield f"{lead}: {where}: expected {shown(old)}, actual {shown(new)}"
    # A later release may reword a note or add a kind of remark, but new damage is a difference.
    wanted = _note_ids(expected)
    found = [id for id in _note_ids(actual) if id in (*wanted, MALFORMED, TRUNCATED, FAULT)]
    if wanted != found:
        yield f"{lead}: notes: expected {shown(wanted)}, actual {shown(found)}"


def _unpaired(records: dict[int, list[Record]], is_expected: bool) -> Iterator[str]:
    for frame, waiting in records.items():
        for record in waiting:
            name = shown(record.get("message"))
            expected, actual = (name, "nothing") if is_expected else ("nothing", name)
            yield f"frame {frame}: message: expected {expected}, actual {actual}"
    records.clear()


def differences(expected: Iterable[Record], actual: Iterable[Record]) -> Iterator[str]:
    """A line for each difference. Messages pair by frame, so a missing one upsets no others."""
    waiting: tuple[dict[int, list[Record]], ...] = ({}, {})
    for pair in zip_longest(expected, actual):
        for side, record in enumerate(pair):
            if record is None:
                continue
            frame, others = record["frame"], waiting[1 - side]
            if frame not in others:
                waiting[side].setdefault(frame, []).append(record)
                continue
            other = others[frame].pop(0)
            if not others[frame]:
                del others[frame]
            yield from record_differences(*((other, record) if side else (record, other)))
        for side in (0, 1):
            if len(waiting[side]) > _MAX_UNPAIRED:
                yield from _unpaired(waiting[side], side == 0)
    yield from _unpaired(waiting[0], True)
    yield from _unpaired(waiting[1], False)
