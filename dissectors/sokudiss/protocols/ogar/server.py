"""What the clients of one server learn about it."""

from __future__ import annotations

import re
from math import inf, isfinite
from typing import TYPE_CHECKING, Any

from sokudiss.layout import Values
from sokudiss.limits import MILLISECOND, SECOND
from sokudiss.protocols.ogar import findings
from sokudiss.protocols.ogar.labels import MODES
from sokudiss.protocols.ogar.view import MAX_NAME_LENGTH
from sokudiss.sessions.moment import Moment
from sokudiss.sessions.series import Series

if TYPE_CHECKING:
    from sokudiss.protocols.ogar.session import OgarSession

_USUAL_TICK, _SLOW_TICK = 40 * MILLISECOND, 50 * MILLISECOND
_LOAD_IS_A_SHARE_FROM = (1, 3, 0)
_SUSTAINED = 3
_SOFTWARE = re.compile(r"(.+) (\d{1,4})\.(\d{1,4})\.(\d{1,4})")
_OGARII = "OgarII"


class Server:
    def __init__(self, session: OgarSession) -> None:
        self.software: str | None = None
        self.version: tuple[int, ...] | None = None
        self.mode: str | None = None
        self.border: dict[str, float] | None = None
        self.world: dict[str, Any] = {}
        self.loads = Series()
        self.peak_load: float | None = None
        self._session = session
        self._overruns = 0
        self._fastest, self._slowest = inf, 0.0

    @property
    def version_text(self) -> str | None:
        return ".".join(map(str, self.version)) if self.version else None

    @property
    def is_ogarii(self) -> bool:
        """False for another program of the legacy protocol, and while the program is unknown."""
        return self.software == _OGARII

    @property
    def mode_text(self) -> str | None:
        return self.world.get("gamemode") or self.mode

    def introduced(self, server: Values) -> None:
        self.software = _OGARII
        self.version = (server["major"], server["minor"], server["patch"])
        self.mode = MODES.get(server["mode"])

    def introduced_to_legacy(self, border: Values) -> None:
        if not (software := border.get("software", "")[:MAX_NAME_LENGTH]):
            return
        match = _SOFTWARE.fullmatch(software)
        self.software = match[1] if match else software
        self.version = tuple(map(int, match.groups()[1:])) if match else None
        # Each program numbers its modes in its own way.
        self.mode = MODES.get(border["mode"]) if self.is_ogarii else None

    def bounded(self, border: Values) -> None:
        edges = {side: border[side] for side in ("left", "right", "top", "bottom")}
        if all(abs(edge) < 1 << 31 for edge in edges.values()):
            self.border = edges

    def reported(self, at: Moment, world: Values, is_legacy: bool) -> None:
        self.world = {
            name: value[:MAX_NAME_LENGTH] if isinstance(value, str) else value
            for name, value in world.items()
            if name != "load"
        }
        load = world.get("load", -1)
        # Without the version, a modern load may be a share or milliseconds.
        if not isfinite(load) or load < 0 or not (is_legacy or self.version):
            return
        if is_legacy or (self.version or ()) < _LOAD_IS_A_SHARE_FROM:
            load *= MILLISECOND / _USUAL_TICK
        self.loads.add(at.time, load)
        self.peak_load = max(self.peak_load or 0, load)
        self._overruns = self._overruns + 1 if load > 1 else 0
        if self._overruns:
            is_sustained = self._overruns >= _SUSTAINED
            how = "tick after tick" if is_sustained else "a tick"
            text = f"the server reported {how} that overran its time, at a load of {load:.0%}"
            self._session.report(
                findings.SERVER_LOAD, text, at, severity="warning" if is_sustained else "note"
            )

    def ticked(self, at: Moment, tick: float) -> None:
        """`tick` is the usual length of a tick over the last few seconds."""
        was_varied = self._is_varied
        self._fastest, self._slowest = min(self._fastest, tick), max(self._slowest, tick)
        if tick <= _SLOW_TICK and (was_varied or not self._is_varied):
            return
        rate = f"{SECOND / self._slowest:.0f} ticks a second"
        if self._is_varied:
            text = f"the server slowed to {rate}, against {SECOND / self._fastest:.0f} at its best"
            self._session.report(findings.SLOW_TICKS, text, at, severity="warning", replace=True)
        else:
            text = f"the server ran {rate}, not the usual 25; it is overloaded or set that way"
            self._session.report(findings.SLOW_TICKS, text, at, severity="note")

    @property
    def _is_varied(self) -> bool:
        return self._slowest > max(_SLOW_TICK, 1.25 * self._fastest)
