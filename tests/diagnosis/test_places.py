"""Tables of probes and place. All of it is synthetic.

Carl probes. A route is a letter for each hop, for how it answers from 10 s to 20 s:
`.` well, `L` late, `x` losing a quarter, `X` not at all; and at all times `-` never, `l` late,
`f` ignoring a third, `r` once a second.
"""

import pytest

from sokudiss.diagnosis import catalogue
from sokudiss.diagnosis.casebook import Casebook
from sokudiss.diagnosis.diagnose import Observations, diagnose
from sokudiss.diagnosis.wording import incident_of
from sokudiss.limits import MILLISECOND, SECOND
from sokudiss.sessions.evidence import Hold, Leg
from sokudiss.sessions.findings import Findings
from sokudiss.sessions.moment import ALL_TIME
from sokudiss.sessions.routes import ProbedRoute
from sokudiss.transport.probes.route import LOST, Hop, Route, Samples
from tests.diagnosis.test_rules import CARL, END, HANA, at, losing, pair, silent, timed

OWN, FAR, OTHER = "192.168.1.20", HANA.endpoint.address, "203.0.113.8"
ROUTERS = "192.168.1.1", "198.51.100.1", "198.18.2.2", "198.18.3.2", FAR
LAG, LOSS = pair(down=timed(40, 400)), pair(up=losing(8, 10, 20), down=losing(8, 10, 20))
SILENCE = pair(down=silent(10))


def hop(number, address, manner, start=10):
    sent, usual = range(0, END * SECOND, SECOND // 4), (2 if number < 3 else 8) * number

    def round_trip(index, time):
        during = manner if start * SECOND <= time < (start + 10) * SECOND else "."
        is_lost = {"x": index % 4 == 0, "X": True}.get(during)
        if is_lost or {"f": index % 3 == 0, "r": index % 4}.get(manner):
            return LOST
        return (usual + 360 * (during == "L") + index * 37 % 300 * (manner == "l")) * MILLISECOND

    samples = Samples(sent, [round_trip(*each) for each in enumerate(sent)])
    return Hop(number) if manner == "-" else Hop(number, address, (samples,), usual * MILLISECOND)


def route(manners, addresses=ROUTERS, beyond=1, start=10, by=CARL, to=HANA):
    """`beyond` is how many more routers the game's packets pass than the last hop's answers."""
    hops = [hop(n, *each, start) for n, each in enumerate(zip(addresses, manners, strict=True), 1)]
    back = len(hops) - 1 if hops[-1].address else None
    while not hops[-1].address:
        hops.pop()
    target = to.endpoint.address if to else addresses[-1]
    probed = Route(OWN, addresses[-1], tuple(hops), back)
    return ProbedRoute(probed, by.endpoint.address, target, len(manners) - 1 + beyond)


def pings(router, other, by=CARL):
    far = route(f"--{other}", (None, None, OTHER), by=by, to=None)
    return [route(router, ROUTERS[:1], by=by, to=None), far]


def incident(evidence, *routes):
    casebook = Casebook()
    casebook.add(diagnose(Observations(1, [evidence], routes=routes)), ALL_TIME, Findings())
    (case,) = casebook.cases
    return incident_of(case)


def where(evidence, *routes):
    found = incident(evidence, *routes)
    return " ".join(filter(None, [found.place, "+".join(peer.name for peer in found.suspects)]))


@pytest.mark.parametrize(
    ("evidence", "manners", "expected"),
    [
        (LAG, "LLLLL", "home Carl"),
        (LAG, ".LLLL", "access Carl"),
        (LAG, "..LLL", "path"),
        (LAG, "...LL", "path"),
        (LAG, "....L", "access Hana"),
        (LAG, ".....", "home Hana"),
        (LOSS, "xxxxx", "home Carl"),
        (LOSS, "..xxx", "path"),
        (LOSS, ".....", "home Hana"),
        # Routers that mislead.
        (LAG, "l.l..", "home Hana"),
        (LAG, "LLLL.", "home Hana"),
        (LAG, ".-.LL", "path"),
        (LOSS, "fr..x", "access Hana"),
        (LOSS, "XXX..", "home Hana"),
        # Too few clear answers.
        (LAG, "-LLLL", "Carl"),
        (LAG, ".-LLL", "Hana+Carl"),
        (LAG, "....-", "Hana+Carl"),
        (LOSS, "....r", "Hana"),
    ],
)
def test_the_first_hop_from_which_all_suffer_is_blamed(evidence, manners, expected):
    assert where(evidence, route(manners)) == expected


def test_hops_that_suffer_at_another_time_are_not_blamed():
    assert where(LAG, route("LLLLL", start=40)) == "home Hana"


@pytest.mark.parametrize(
    ("second_hop", "manners", "expected"),
    [
        ("192.168.0.1", "LLLLL", "home Carl"),
        ("192.168.0.1", ".LLLL", "Carl"),
        ("10.0.0.1", "..LLL", "Hana+Carl"),
        ("10.0.0.1", "...LL", "path"),
        ("100.64.0.1", ".LLLL", "access Carl"),
    ],
)
def test_a_second_private_hop_may_be_the_homes_or_the_providers(second_hop, manners, expected):
    assert where(LAG, route(manners, (ROUTERS[0], second_hop, *ROUTERS[2:]))) == expected


@pytest.mark.parametrize(
    ("beyond", "manners", "expected"),
    [(2, ".....", "Hana"), (2, "....L", "Hana+Carl"), (0, ".....", "Hana+Carl")],
)
def test_the_games_ttl_tells_what_lies_behind_the_far_address(beyond, manners, expected):
    assert where(LAG, route(manners, beyond=beyond)) == expected


def test_the_far_end_of_a_vpn_is_not_the_home():
    probed = route("LLLLL")
    hops = tuple(each._replace(fastest=25 * MILLISECOND) for each in probed.route.hops)
    assert where(LAG, probed._replace(route=probed.route._replace(hops=hops))) == "Hana+Carl"


def test_a_relays_address_leads_to_no_home():
    assert where(pair(down=timed(40, 400), is_line_hidden=True), route(".....")) == "Hana+Carl"


def test_pings_place_the_own_home_or_clear_the_own_side():
    assert where(LAG, *pings("L", "L")) == "home Carl"
    assert where(LAG, *pings(".", "L")) == "Hana+Carl"
    cleared = incident(LAG, *pings(".", "."))
    assert 'clear the home and the line of "Carl"' in cleared.text
    assert (cleared.place, cleared.advice.startswith('"Hana":')) == (None, True)


def test_both_ends_probes_add_up():
    assert where(LAG, *pings(".", "."), *pings(".", ".", by=HANA)) == "path"
    assert where(LAG, route("....."), *pings(".", ".", by=HANA)) == "Hana+Carl"


def test_the_text_names_the_hops():
    text = incident(LAG, route("..-LL")).text
    assert 'hop 2 (198.51.100.1) and hop 4 (198.18.3.2) of the route from "Carl"' in text


def test_a_long_way_is_nobodys_fault():
    assert where(pair(down=timed(200)), route(".....")) == "Hana+Carl"


HOLDS = tuple(Hold(at(s), at(s + 0.5), Leg.LINK_AND_PROGRAM) for s in (10, 11, 13.3, 14, 17, 19))
UNEVEN = pair(down={"holds": HOLDS})


@pytest.mark.parametrize(
    ("evidence", "probed", "causes", "expected"),
    [
        (SILENCE, route(".XXXX"), "outage", "access Carl"),
        (SILENCE, route(".....", beyond=0), "frozen", "Hana"),
        (SILENCE, route("....."), "frozen/outage/delay", "Hana"),
        (SILENCE, route("...--"), "frozen/outage/delay", "Hana+Carl"),
        (UNEVEN, route("LLLLL"), "jitter", "home Carl"),
        (UNEVEN, route(".....", beyond=0), "slow_machine", "Hana"),
        (UNEVEN, route("....."), "jitter/slow_machine", "Hana"),
    ],
)
def test_probes_tell_a_machine_from_its_link(evidence, probed, causes, expected):
    assert "/".join(incident(evidence, probed).causes) == causes
    assert where(evidence, probed) == expected


@pytest.mark.parametrize(
    ("is_on_wifi", "advice"),
    [
        (None, catalogue.MEND_THE_HOME),
        (True, catalogue.MEND_THE_WIFI),
        (False, catalogue.MEND_THE_CABLE),
    ],
)
def test_the_advice_for_a_home_fits_its_adapter(monkeypatch, is_on_wifi, advice):
    monkeypatch.setattr(CARL, "is_on_wifi", is_on_wifi)
    assert incident(LOSS, route("xxxxx")).advice == advice.format(who='"Carl"')


def test_with_no_place_only_who_may_lack_a_cable_is_told_to_use_one(monkeypatch):
    monkeypatch.setattr(CARL, "is_on_wifi", False)
    for_hana, for_carl = incident(LOSS).advice.split('"Carl":')
    assert ("cable" in for_hana, "cable" in for_carl) == (True, False)
