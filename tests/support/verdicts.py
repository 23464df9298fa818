"""Judging a report against the truth of a game with a known fault."""

MACHINE_CAUSES = {"frozen", "slow_machine", "ended"}


def judge(report, truth, view):
    """One of "right", "hedged" (true, but less exact than it could be), "silent" or "wrong".

    `report` is that of `report --json`, for the capture taken on the machine named `view`.
    """
    expected = truth["expected"]
    grades = [(_grade(each, truth, view), each["severity"]) for each in report["incidents"]]
    if any(grade == "wrong" and severity != "note" for grade, severity in grades):
        return "wrong"
    sight, found = expected["views"].get(view), {grade for grade, _ in grades}
    if expected["cause"] is None or sight == "blind" or "right" in found:
        return "right"
    if "hedged" in found:
        return "right" if sight == "partial" else "hedged"
    return "silent"


def machine_of(peer, truth):
    if peer["role"] in ("host", "server"):
        return "host"
    machines = {address: name for name, address in truth["addresses"].items()}
    return machines.get(peer["address"], "client")


def _grade(incident, truth, view):
    expected = truth["expected"]
    cause, culprit = expected["cause"], expected["culprit"]
    suspects = {machine_of(peer, truth) for peer in incident["suspects"]}
    direction = None
    if incident["direction"]:
        direction = "down" if machine_of(incident["direction"]["from"], truth) == "host" else "up"
    is_true = (
        {cause, *expected["also"]} & set(incident["causes"])
        and culprit in {None, *suspects}
        and (None in (direction, expected["direction"]) or direction == expected["direction"])
        and float(incident["end"]) >= expected["from"] - 0.5
    )
    if not is_true:
        return "wrong"
    could_single_out = view == "host" or cause in MACHINE_CAUSES or cause == "congestion"
    is_vague = (
        incident["causes"] != [cause]
        or (culprit and could_single_out and len(suspects) > 1)
        or (cause == "loss" and expected["direction"] and not direction)
    )
    return "hedged" if is_vague else "right"
