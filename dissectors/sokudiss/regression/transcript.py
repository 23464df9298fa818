"""Taking down a capture's conversation as its messages go by."""

from collections.abc import Sequence
from heapq import merge
from typing import NamedTuple

from sokudiss.dissection.message import Message
from sokudiss.errors import SokudissError, describe_fault
from sokudiss.limits import SECOND, limit
from sokudiss.pipeline.report import Report
from sokudiss.records import to_json
from sokudiss.regression.conversation import Conversation, Direction, Notable, Said
from sokudiss.regression.roles import Roles
from sokudiss.regression.statements import Statement, statements
from sokudiss.transport.path import Path

MAX_SIZE = limit(
    64 << 20, "bytes", "Output", "A conversation in `diff` or `check --loose`", "it is refused"
)
MESSAGE_COST, FLOW_COST = 500, 4000
"""Roughly what each takes in memory besides its text."""
_RESEND_GAP, _LONGEST_RESEND_GAP = 2 * SECOND, 10 * SECOND
_SERIAL_LIFE = 30 * SECOND
"""After this long, the same number is taken to come from a new game on the same ports."""
_MOST_OVERTAKEN = 256
_INCOMPLETE = ("capture.truncated", "capture.hole", "capture.dropped", "capture.too_many_flows")


class _Heard(NamedTuple):
    notable: Notable
    time: int
    serial: int | None


class _Flow:
    """One direction of a flow, without resends and in the order of sending."""

    def __init__(self) -> None:
        self.heard: list[_Heard] = []
        self.routine: set[str] = set()
        self._numbered: dict[tuple[int, str, str], int] = {}
        self._latest: dict[str, _Heard] = {}

    def add(self, new: _Heard, is_reliable: bool) -> bool:
        """False if it is a resend."""
        place = len(self.heard)
        if new.serial is not None:
            key = (new.serial, *new.notable[:2])
            before, self._numbered[key] = self._numbered.get(key), new.time
            if before is not None and new.time - before < _SERIAL_LIFE:
                return False
            place -= _overtakers(self.heard[-_MOST_OVERTAKEN:], new.serial, new.time)
        elif not is_reliable and self._is_repeat(new):
            return False
        self.heard.insert(place, new)
        return True

    def _is_repeat(self, new: _Heard) -> bool:
        """It equals the last of its kind, which came just now, or lately with nothing since."""
        name = new.notable.name
        before, self._latest[name] = self._latest.get(name), new
        if not before or before.notable.encoded_fields != new.notable.encoded_fields:
            return False
        is_last = self.heard[-1].notable.name == name
        return new.time - before.time < (_LONGEST_RESEND_GAP if is_last else _RESEND_GAP)


def _overtakers(recent: Sequence[_Heard], serial: int, time: int) -> int:
    """How many of the latest messages were sent after the one with this serial."""
    for count, each in enumerate(reversed(recent)):
        if each.serial is None or each.serial <= serial or time - each.time > _SERIAL_LIFE:
            return count
    return len(recent)


class Transcript:
    def __init__(self, name: object) -> None:
        """`name` is the capture's, for errors and warnings."""
        self._name = name
        self._flows: dict[Path, _Flow] = {}
        self._size = 0

    def add(self, message: Message) -> None:
        path = message.path
        for name, fields, serial in self._statements(message):
            if path not in self._flows:
                self._flows[path] = _Flow()
                self._grow(FLOW_COST)
            if fields is None:
                if name not in self._flows[path].routine:
                    self._flows[path].routine.add(name)
                    self._grow(MESSAGE_COST + len(name))
                continue
            notable = Notable(name, to_json(fields), message.frame)
            if self._flows[path].add(
                _Heard(notable, message.time, serial), path.transport == "tcp"
            ):
                self._grow(MESSAGE_COST + len(notable.encoded_fields))

    def _statements(self, message: Message) -> list[Statement]:
        try:
            return list(statements(message))
        except Exception as error:
            # Going on without the message could make two different runs look the same.
            raise SokudissError(
                f"{self._name}, frame {message.frame}: a bug in the declarations of "
                f"{message.protocol} {message.name} ({describe_fault(error)})"
            ) from None

    def _grow(self, size: int) -> None:
        self._size += size
        if self._size > MAX_SIZE:
            raise SokudissError(
                f"the conversation in {self._name} is over the limit of {MAX_SIZE >> 20} MB; "
                "record less, or declare a plugin's frequent messages routine"
            )

    def conversation(self, roles: Roles) -> Conversation:
        """Call it at the end, when the sessions know who is who."""
        grouped: dict[Direction, list[_Flow]] = {}
        for path, flow in self._flows.items():
            grouped.setdefault(roles.direction(path), []).append(flow)
        return {
            direction: Said(
                [each.notable for each in merge(*(f.heard for f in flows), key=lambda h: h.time)],
                {name for flow in flows for name in flow.routine},
            )
            for direction, flows in sorted(grouped.items())
        }

    def warnings(self, report: Report) -> list[str]:
        ids = sorted({finding.id for finding in report.findings if finding.id in _INCOMPLETE})
        text = f"{self._name} is incomplete ({', '.join(ids)}), so its conversation may be too"
        return [text] if ids else []
