"""A game that runs faster than any of its kind should."""

from sokudiss.limits import SECOND
from sokudiss.sessions.link_findings import TOO_FAST
from sokudiss.sessions.session import Session

# Longer than any catching up after a stall or a late join.
_SHORTEST = 5 * SECOND


def report_speed(session: Session) -> None:
    """Raise one note for the session, since in lockstep all its players share the pace."""
    for link in session.links:
        if link.rules.fast_rate and link.first_heard:
            fast = [rate for _, rate in link.pace.rates() if rate > link.rules.fast_rate]
            if len(fast) * link.pace.series.width >= _SHORTEST:
                from statistics import median

                session.find(TOO_FAST, link.first_heard, rate=median(fast), unit=link.rate_unit)
                return
