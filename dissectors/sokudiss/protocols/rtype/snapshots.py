"""The text dialect's snapshots: their pace, and which of them the client got."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from sokudiss.layout import Values
from sokudiss.limits import MILLISECOND, SECOND, forget_oldest
from sokudiss.protocols.rtype import findings
from sokudiss.protocols.rtype.direction import WINDOW, Direction, remember
from sokudiss.sessions.moment import Mark, Moment, mark
from sokudiss.text import duration

if TYPE_CHECKING:
    from sokudiss.protocols.rtype.client import Client

_KEPT_BY_CLIENT, _MOST_MISSED = 32, 5
_SLOWEST, _FASTEST = 18, 33
_RATE_WINDOW, _PATIENCE = 5 * SECOND, SECOND


class _Snapshot(NamedTuple):
    frame: int
    time: int
    base: int | None
    server_time: int
    skipped: int


class Snapshots:
    def __init__(self, client: Client, down: Direction, up: Direction) -> None:
        self.count = self.full = 0
        self._client, self._down, self._up = client, down, up
        self.restart()

    def restart(self) -> None:
        self._unacknowledged: dict[int, _Snapshot] = {}
        self._missed: dict[int, Mark] = {}
        """Seen in the capture, but passed over by the client's acknowledgements."""
        self._never_seen: dict[int, Mark] = {}
        """Passed over too, and absent from the capture."""
        self._heard: dict[int, Mark] = {}
        self._latest: _Snapshot | None = None
        self._window: tuple[_Snapshot, int] | None = None
        self._acknowledged: int | None = None
        self._skipped_at_acknowledgement = 0
        self._ignored_since: Mark | None = None
        self._request: Mark | None = None
        self._owed_request: tuple[Mark, str] | None = None

    def sent(self, at: Moment, number: int, operation: Values) -> None:
        delta = operation["delta_frame"]
        base = number - delta if delta else None
        snapshot = _Snapshot(at.frame, at.time, base, operation["server_time"], self._down.skipped)
        self.count += 1
        self._unacknowledged[number] = snapshot
        forget_oldest(self._unacknowledged, WINDOW)
        if number == self._down.highest:
            self._keep_pace(snapshot)
        if not delta:
            self.full += 1
            self._request = self._owed_request = None
        elif delta > _KEPT_BY_CLIENT:
            text = f"a snapshot for {self._client.label} builds on the one {delta} packets before"
            self._client.report(findings.DELTA_TOO_OLD, text, at)
        if self._request and at.time - self._request.time > _PATIENCE:
            text = f"{self._client.label} asked for a full snapshot, but the deltas went on"
            self._client.report(findings.FULL_SNAPSHOT_NOT_SENT, text, self._request, at)
            self._request = None

    def acknowledged(self, at: Moment, sequence: int) -> None:
        self._ignored_since = None
        if not sequence:
            self._asked_for_full(at)
            return
        down, number = self._down, self._down.unwrap(sequence)
        down.loss_caveat = ""
        down.delivered(number, at)
        if self._missed.pop(number, None):
            down.link.received += 1
            down.on_late()
        self._never_seen.pop(number, None)
        if snapshot := self._unacknowledged.pop(number, None):
            down.link.round_trip(at, at.time - snapshot.time)
        before = self._acknowledged
        if before is not None and number <= before:
            return
        # With a client packet absent, an acknowledgement may be too, so a skip proves nothing.
        is_unbroken = self._up.skipped == self._skipped_at_acknowledgement
        self._acknowledged, self._skipped_at_acknowledgement = number, self._up.skipped
        if is_unbroken and before is not None and 1 < number - before <= WINDOW:
            self._passed_over(range(before + 1, number), at)
        if snapshot and (snapshot.base in self._missed or snapshot.base in self._never_seen):
            self._owe_request(at, f"lacked the base of snapshot {sequence}")

    def heard(self, at: Moment, number: int) -> None:
        """A client's header names this packet as the last that it got."""
        self._down.delivered(number, at)
        remember(self._heard, number, mark(at))

    def client_spoke(self, at: Moment) -> None:
        """Called for each client packet, after its operations."""
        if self._owed_request and at.time - self._owed_request[0].time > _PATIENCE:
            (since, why), self._owed_request = self._owed_request, None
            text = f"{self._client.label} {why}, and no request for a full snapshot followed"
            self._client.report(findings.FULL_SNAPSHOT_NOT_REQUESTED, text, since)
        since_ignored, latest = self._ignored_since, self._latest
        if not latest or at.time - latest.time > _PATIENCE:
            self._ignored_since = None
        elif not since_ignored:
            self._ignored_since = mark(at)
        elif latest.time - since_ignored.time > 2 * _PATIENCE:
            text = f"{self._client.label} keeps sending, but does not acknowledge snapshots"
            self._client.report(
                findings.SNAPSHOTS_UNACKNOWLEDGED, text, since_ignored, at, key="none"
            )
            self._ignored_since = None

    def _asked_for_full(self, at: Moment) -> None:
        self._owed_request = None
        # The request may stand in place of an acknowledgement.
        self._acknowledged = None
        if not self._request:
            self._request = mark(at)
            text = f"{self._client.label} lost track of the deltas and asked for a full snapshot"
            self._client.report(findings.FULL_SNAPSHOT_REQUESTED, text, at)

    def _passed_over(self, numbers: range, at: Moment) -> None:
        missed = 0
        for number in numbers:
            snapshot = self._unacknowledged.pop(number, None)
            if snapshot and number in self._heard:
                text = f"{self._client.label} got snapshots that it did not acknowledge"
                kind = findings.SNAPSHOTS_UNACKNOWLEDGED
                self._client.report(kind, text, snapshot, at, severity="note")
                continue
            if snapshot:
                self._down.lose(snapshot, was_seen=True)
                remember(self._missed, number, mark(snapshot))
            elif number in self._down.gaps:
                remember(self._never_seen, number, mark(at))
            else:
                continue
            missed += 1
        if missed > _MOST_MISSED:
            self._owe_request(at, f"missed {missed} snapshots in a row")

    def _owe_request(self, at: Moment, why: str) -> None:
        self._owed_request = self._owed_request or (mark(at), why)

    def _keep_pace(self, snapshot: _Snapshot) -> None:
        before, self._latest = self._latest, snapshot
        stall = self._down.link.arrived(snapshot, packets=0)
        if stall and before and before.skipped == snapshot.skipped:
            stood_still = (snapshot.server_time - before.server_time) * MILLISECOND > stall / 2
            cause = "the server stood still" if stood_still else "the link held them up"
            text = f"no snapshot came for {self._client.label} for {duration(stall)}: {cause}"
            self._client.report(findings.STALL, text, before, snapshot, key=stood_still)
        if stall or not self._window:
            self._window = (snapshot, self.count)
        elif snapshot.time - self._window[0].time >= _RATE_WINDOW:
            (first, count), self._window = self._window, (snapshot, self.count)
            self._judge_rate(first, snapshot, self.count - count)

    def _judge_rate(self, first: _Snapshot, last: _Snapshot, seen: int) -> None:
        seconds = (last.time - first.time) / SECOND
        least, most = seen / seconds, (seen + last.skipped - first.skipped) / seconds
        if (is_slow := most < _SLOWEST) or least > _FASTEST:
            text = f"the server sent {self._client.label} {least:.0f} snapshots a second, not 20-30"
            self._client.report(
                findings.SNAPSHOT_RATE,
                text,
                first,
                last,
                key=is_slow,
                severity=None if is_slow else "note",
            )
