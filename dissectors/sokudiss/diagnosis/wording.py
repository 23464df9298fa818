"""A verdict in words that a player understands."""

from collections.abc import Sequence

from sokudiss.diagnosis.episode import Blame, Episode, Symptom
from sokudiss.diagnosis.incident import Evidence
from sokudiss.sessions.findings import MACHINE_CAUSES, Cause
from sokudiss.text import duration, listed, sentence

_MOST_NAMED = 4
_CAUSES = {
    Cause.FROZEN: "the program stood still",
    Cause.SLOW_MACHINE: "a machine was overloaded",
    Cause.ENDED: "the program crashed or was shut",
    Cause.LOSS: "packets were lost",
    Cause.DELAY: "the link held packets up",
    Cause.OUTAGE: "the link was out for a while",
    Cause.LINK_DOWN: "the link or the whole machine went down",
    Cause.MTU: "the link drops large packets",
}
_ADVICE = {
    Cause.FROZEN: "look at that machine for a dialog, a minimised window, a sleeping disk or a "
    "program that takes the processor.",
    Cause.SLOW_MACHINE: "close other programs, lower the settings and turn off power saving.",
    Cause.ENDED: "look for a crash report, and start the game again.",
    Cause.LOSS: "use a cable in place of Wi-Fi. If it goes on, restart the router or call the "
    "provider.",
    Cause.DELAY: "use a cable in place of Wi-Fi, avoid VPNs and distant relays, and stop "
    "downloads on every device at home.",
    Cause.CONGESTION: "stop uploads, downloads, streams and cloud sync while playing.",
    Cause.OUTAGE: "check the Wi-Fi, the cable and the router's log at that time.",
    Cause.LINK_DOWN: "check that the machine stayed on and online: its Wi-Fi, cable and router.",
    Cause.MTU: "lower the MTU of the network adapter or VPN to 1280, or turn on MSS clamping in "
    "the router.",
}
_CAPTURE_BOTH_ENDS = "Capture on both machines at once, and give both files to `sokudiss compare`."


def text(evidence: Evidence) -> str:
    if not evidence.episodes:
        return _capitalised("; ".join(dict.fromkeys(f.text for f in evidence.findings[:3]))) + "."
    sentences = [_what_happened(evidence) + _consequences(evidence), _whose_fault(evidence)]
    if len(evidence.causes) > 1:
        causes = listed((_CAUSES[cause] for cause in evidence.causes), "or")
        doubt = f"{_captures(evidence, 'this')} cannot tell whether {causes}"
        if evidence.severity == "note" and Cause.FROZEN in evidence.causes:
            doubt += "; a capture that pauses, or whose clock jumps ahead, looks the same"
        sentences.insert(1, doubt)
    return " ".join(f"{_capitalised(each)}." for each in sentences if each)


def advice(evidence: Evidence) -> str:
    if not evidence.episodes:
        return evidence.findings[0].advice
    who, causes = _capitalised(listed(evidence.suspects)), evidence.causes
    if len(causes) > 1 and MACHINE_CAUSES & set(causes) and not set(causes) <= MACHINE_CAUSES:
        return _CAPTURE_BOTH_ENDS
    if evidence.episodes[0].link.rules.may_idle and causes == (Cause.FROZEN,):
        return f"{who}: keep the game's window or tab in front."
    return f"{who}: {_ADVICE[causes[0]]}"


def _what_happened(evidence: Evidence) -> str:
    episodes = evidence.episodes
    alike = [each for each in episodes if each.symptom is episodes[0].symptom]
    if evidence.causes != (Cause.CONGESTION,):
        return _symptom(alike, evidence.causes)
    transfers = {id(t): t for each in episodes for t in each.figures["transfers"]}.values()
    largest = max(transfers, key=lambda transfer: transfer.size).path
    size = sum(transfer.size for transfer in transfers)
    amount = f"{size / 1e6:.1f} MB" if size >= 1e6 else f"{size / 1e3:.0f} kB"
    if episodes[0].figures["is_upload"]:
        load = f"uploading {amount} to {largest.destination}"
    else:
        load = f"downloading {amount} from {largest.source}"
    lags = [each for each in episodes if each.symptom is Symptom.LAG]
    effect = _symptom(lags or alike, (Cause.DELAY,))
    return f"{evidence.suspects[0]} was {load}, which filled the line: {effect}"


def _symptom(episodes: Sequence[Episode], causes: tuple[Cause, ...]) -> str:
    first = episodes[0]
    if first.symptom is Symptom.LOSS:
        return _loss(episodes)
    worst = max(episodes, key=lambda each: each.figures.get("worst", each.length))
    link, figures = worst.link, worst.figures
    hubs = [peer for peer in first.pair.peers if all(peer in e.pair.peers for e in episodes)]
    hub = (hubs or first.pair.peers)[0]
    ends = dict.fromkeys(peer for each in episodes for peer in each.pair.peers if peer is not hub)
    others = f"each of {listed(ends)}" if len(ends) > 1 else listed(ends)
    times = _separate_times(episodes)
    how_long = "{wait:duration}" if times == 1 else f"up to {{wait:duration}}, {times:,} times"
    template = _template(worst, causes, how_long)
    if first.symptom is Symptom.LAG and times > 1:
        template += f", {times:,} times"
    if all(each.is_one_way and each.link is link for each in episodes) and Cause.MTU not in causes:
        template += ", on the way from {0} to {1}"
    return sentence(template, link.from_peer, link.to_peer, ends=f"{hub} and {others}", **figures)


def _template(episode: Episode, causes: tuple[Cause, ...], how_long: str) -> str:
    symptom = episode.symptom
    if symptom is Symptom.LAG and causes == (Cause.SLOW_MACHINE,):
        return "{1} took up to {worst:duration} to answer what had already reached it"
    if symptom is Symptom.LAG:
        return "the round trip between {ends} rose from {usual:duration} to {worst:duration}"
    if symptom is Symptom.LONG_ROUND_TRIP:
        return "the round trip between {ends} is {usual:duration}, which players will feel"
    if symptom is Symptom.SLOWDOWN and len(causes) > 1:
        return "only {rate:.0f} {unit} a second came from {0}"
    if symptom is Symptom.SLOWDOWN:
        who = "{0}" if len(episode.suspects) == 1 else "one of {ends}"
        return who + " slowed to {rate:.0f} {unit} a second, with no fault seen on the link"
    if causes == (Cause.FROZEN,):
        who = "{1}" if symptom is Symptom.BLOCKAGE else "{0}"
        return f"{who} froze for {how_long}: the link was up, but the program stood still"
    if causes == (Cause.ENDED,):
        return "{0} went without a goodbye: the program crashed or was shut, and its port is closed"
    if causes == (Cause.MTU,):
        return "large packets from {0} to {1} vanish, while small ones get through"
    if causes == (Cause.DELAY,):
        return f"the link between {{ends}} held packets up for {how_long} without losing any"
    if causes == (Cause.LINK_DOWN,):
        return (
            "the link between {ends}, or a whole machine, went down and was not seen to come back"
        )
    if symptom is Symptom.BLOCKAGE or causes == (Cause.OUTAGE,):
        return f"nothing got through between {{ends}} for {how_long}"
    if symptom is Symptom.STALL:
        return f"the game of {{0}} did not move on for {how_long}"
    return f"nothing came from {{0}} for {how_long}" + (
        "" if episode.is_over else ", and nothing after that"
    )


def _loss(episodes: Sequence[Episode]) -> str:
    parts: list[str] = []
    links = list(dict.fromkeys(each.link for each in episodes))
    for link in links[:_MOST_NAMED]:
        lost, total = (
            sum(each.figures[name] for each in episodes if each.link is link)
            for name in ("lost", "total")
        )
        share = f"{lost / total:.0%}" if lost / total >= 0.1 else f"{lost / total:.1%}"
        packets = "" if parts else " of the packets"
        parts.append(f"{share}{packets} from {link.from_peer} to {link.to_peer} ({lost:,})")
    more = [f"more on {len(links) - _MOST_NAMED:,} other links"] * (len(links) > _MOST_NAMED)
    return f"the link lost {listed([*parts, *more], most=_MOST_NAMED + 1)}"


def _consequences(evidence: Evidence) -> str:
    words, stalls = "", evidence.stalls
    is_the_stall = evidence.episodes[0].symptom in (Symptom.SILENCE, Symptom.STALL)
    if stalls and not is_the_stall:
        longest = duration(max(stall.length for stall in stalls))
        template = "for {1}" if len(stalls) == 1 else "{0:times}, for up to {1}"
        words = f", and the game stood still {sentence(template, len(stalls), longest)}"
    return words + (f". In the end {evidence.hung_up} hung up" if evidence.hung_up else "")


def _whose_fault(evidence: Evidence) -> str:
    first, suspect = evidence.episodes[0], evidence.suspects[0]
    if first.link.is_relayed:
        return f"{suspect} is seen only through {first.link.to_peer}, whose capture would tell"
    if first.blame is Blame.ALL_SUFFERED:
        return f"several links of {suspect} suffered together, so the fault is at that end"
    if first.blame is Blame.OTHERS_UNHARMED:
        return f"the other players' links were fine, which points to {suspect}"
    if first.link.rules.may_idle and evidence.causes == (Cause.FROZEN,):
        return "a hidden window or tab can do that too"
    if first.symptom is Symptom.SLOWDOWN and evidence.severity == "note":
        return "it never ran faster, so it may simply be set to that rate"
    is_link = not MACHINE_CAUSES & set(evidence.causes)
    return (
        f"{_captures(evidence, 'one')} cannot tell which end's line it was"
        if first.blame is Blame.EITHER_END and is_link
        else ""
    )


def _captures(evidence: Evidence, article: str) -> str:
    return "the captures" if evidence.episodes[0].is_from_both_ends else f"{article} capture"


def _separate_times(episodes: Sequence[Episode]) -> int:
    """How many times it happened. Episodes that overlap are one event, seen on several links."""
    times, end = 0, None
    for episode in sorted(episodes, key=lambda each: each.start.time):
        times += end is None or episode.start.time > end
        end = max(end or episode.end.time, episode.end.time)
    return times


def _capitalised(words: str) -> str:
    """A name or an address at the start stays as it is."""
    return words[:1].upper() + words[1:] if words.split(" ", 1)[0].isalpha() else words
