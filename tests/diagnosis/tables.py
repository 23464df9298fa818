"""Synthetic evidence, and verdicts as text, for tables of the rules.

A verdict is written as "causes suspects severity", and then the sender if it has a direction.
"""

import pytest

from sokudiss.diagnosis.casebook import Casebook
from sokudiss.diagnosis.diagnose import Observations, diagnose
from sokudiss.diagnosis.doubts import CaptureHealth
from sokudiss.diagnosis.wording import incident_of
from sokudiss.limits import MILLISECOND, SECOND
from sokudiss.sessions.evidence import (
    Evidence,
    Fate,
    Lag,
    Leg,
    Loss,
    Pair,
    Silence,
    Slowdown,
    Stall,
    Stoppage,
    TimedSecond,
    Timing,
)
from sokudiss.sessions.findings import Findings
from sokudiss.sessions.moment import ALL_TIME, Mark, Span
from sokudiss.sessions.peers import Peer
from sokudiss.sessions.rules import LinkRules
from sokudiss.transport.addresses import Endpoint
from sokudiss.transport.path import Path
from sokudiss.transport.transfers import Transfer

RATE, END = 50, 60
HANA = Peer("host", Endpoint("192.0.2.1", 1), "Hana")
CARL = Peer("client", Endpoint("198.51.100.2", 2), "Carl")
DORA = Peer("client", Endpoint("203.0.113.3", 3), "Dora")
LOCKSTEP = LinkRules(is_lockstep=True)


def at(seconds):
    return Mark(round(seconds * RATE) + 1, round(seconds * SECOND))


def pair(client=CARL, up=None, down=None, **both):
    """A sound link of a minute, but for what is given of the client's direction and the host's."""
    sound = {"in_use": Span(at(0), at(END)), "last_heard": at(END), "received": END * RATE}
    sound |= {"rules": LinkRules(), "losses": (), "stalls": (), **both}
    return Pair(
        Evidence(HANA, client, **sound | (down or {})), Evidence(client, HANA, **sound | (up or {}))
    )


def losing(nth, start=10, end=30, **flags):
    numbers = range(round(start * RATE), round(end * RATE), nth)
    losses = (Loss(at(n / RATE), 1, n - count, **flags) for count, n in enumerate(numbers))
    return {"losses": tuple(losses)}


def timed(usual, level=None, leg=Leg.LINK, start=10, end=20, **flags):
    """Round trips in milliseconds: `usual`, and from `start` to `end` any other `level`."""
    low, high = usual * MILLISECOND, (level or usual) * MILLISECOND
    values = (high if start <= second < end else low for second in range(END))
    seconds = tuple(TimedSecond(*at(second), ms, ms) for second, ms in enumerate(values))
    lags = (Lag(at(start), at(end), low, high, high),) if level else ()
    return {"timings": (Timing(leg, seconds, lags, **flags),)}


def stopped(length, fate=Fate.LOST, start=10, **flags):
    return {"stoppages": (Stoppage(at(start), at(start + length), fate, **flags),)}


def silent(length, start=10, **flags):
    span = at(start), at(start + length)
    return {"silences": (Silence(*span, **flags),), "stalls": (Stall(*span),)}


def gone(**flags):
    return {**silent(50, is_over=False, **flags), "stalls": (), "last_heard": at(10)}


def slowed(rate=40):
    return {"slowdowns": (Slowdown(at(10), at(20), 10 * rate, 10 * SECOND),)}


def transfer(peer, is_upload, start=10, end=20):
    ends = Endpoint(peer.endpoint.address, 9), Endpoint("203.0.113.99", 443)
    path = Path.pair("tcp", *(ends if is_upload else ends[::-1]), 2)
    return Transfer(path, start * SECOND, end * SECOND, 9_000_000)


def incidents(*pairs, transfers=(), health=None, witnesses=()):
    observed = Observations(1, pairs, transfers, health or CaptureHealth(), witnesses)
    casebook = Casebook()
    casebook.add(diagnose(observed), ALL_TIME, Findings())
    return [incident_of(case) for case in casebook.cases]


def verdicts(*pairs, **more):
    return [
        " ".join(
            [
                "/".join(each.causes),
                "+".join(peer.name for peer in each.suspects),
                each.severity,
                *(["from", each.direction[0].name] if each.direction else []),
            ]
        )
        for each in incidents(*pairs, **more)
    ]


def table(*rows):
    params = [pytest.param(*row, id=name) for name, *row in rows]
    return pytest.mark.parametrize(("evidence", "expected"), params)


TCP = {"is_stream": True, "stoppages": ()}
PAUSE = "frozen/outage/delay"
