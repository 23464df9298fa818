"""The cases of a capture, to which each window of time adds its episodes."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import replace

from sokudiss.diagnosis.case import Case
from sokudiss.diagnosis.diagnose import Diagnosis
from sokudiss.diagnosis.episode import FULL_LINE, Episode, EpisodeIndex, Symptom
from sokudiss.diagnosis.folding import cause_of_stall, who_hung_up, with_leads
from sokudiss.diagnosis.symptoms import gaps_of, report_episode
from sokudiss.dissection.message import SEVERITIES
from sokudiss.limits import limit
from sokudiss.sessions.findings import Findings
from sokudiss.sessions.moment import Span
from sokudiss.sessions.peers import Peer

MAX_INCIDENTS = limit(
    2000, "incidents", "Sessions", "Incidents of a capture", "the slightest go, with a warning"
)


class Casebook:
    def __init__(self, cases: Iterable[Case] = (), dropped: int = 0) -> None:
        self.cases = list(cases)
        self.dropped = dropped
        """How many cases went because there were too many."""
        self._latest = {_key(each.session, each): each for each in self.cases}

    def recent(self, since: int) -> "Casebook":
        """A copy of the cases that were still open at that time, to add a draft to."""
        return Casebook(each.copy() for each in self.cases if each.is_open_at(since))

    def congested(self, time: int) -> set[Peer]:
        """The peers whose line was full at that time."""
        cases = (each for each in self._latest.values() if each.causes in FULL_LINE)
        return {each.suspects[0] for each in cases if each.end >= time}

    def add(self, diagnosis: Diagnosis, window: range, symptoms: Findings) -> None:
        """Add what happened within the window. The findings about its links go to `symptoms`."""
        session, led = diagnosis.observed.session, with_leads(diagnosis.episodes)
        leads = {episode: lead for episode, lead in led if lead}
        index, cases = EpisodeIndex(leads), dict[Episode, Case]()
        for whole, lead in led:
            if not (episode := _part_within(whole, window)):
                continue
            hung_up = who_hung_up(episode)
            finding = report_episode(symptoms, session, episode, index, window.start)
            if lead:
                case = cases[whole] = self._case(session, lead, episode)
                case.add(episode)
                case.hung_up = hung_up or case.hung_up
                case.findings |= {finding: None} if finding else {}
        stalls: dict[Case, list[Span]] = defaultdict(list)
        for gap in gaps_of(diagnosis):
            pair, link, span = gap.pair, gap.link, gap.span
            is_timed = not diagnosis.doubts.is_mistimed(span)
            cause = cause_of_stall(index, pair, link, span) if is_timed else None
            # It counts in the window that has both it and its cause.
            if max(span.start, (cause or span).start).time not in window:
                continue
            known = self._latest.get(_key(session, leads[cause])) if cause else None
            owner = cases.get(cause, known) if cause else None
            finding = gap.report(symptoms, session, bool(owner and owner.is_felt))
            if owner:
                owner.findings |= {finding: None} if finding else {}
                stalls[owner] += [span] * gap.is_stall
        for case, spans in stalls.items():
            for span in sorted(spans, key=lambda each: each.start.time):
                case.stalls.add(span)

    def trim(self) -> None:
        """Hold the cases to their limit, by dropping the slightest and then the oldest."""
        if (excess := len(self.cases) - MAX_INCIDENTS) > 0:
            by_worth = sorted(self.cases, key=lambda c: (SEVERITIES.index(c.severity), c.end))
            gone = set(by_worth[:excess])
            self.cases = [each for each in self.cases if each not in gone]
            self._latest = {key: each for key, each in self._latest.items() if each not in gone}
            self.dropped += excess

    def _case(self, session: int | None, lead: Episode, episode: Episode) -> Case:
        """The open case with the lead's causes and suspects, or else a new one."""
        case = self._latest.get(key := _key(session, lead))
        if not case or not case.is_open_at(episode.start.time):
            case = Case(session, lead.causes, lead.suspects, lead.is_felt, lead.place)
            self._latest[key] = case
            self.cases.append(case)
        return case


def _key(session: int | None, trouble: Case | Episode) -> Hashable:
    return session, trouble.causes, frozenset(trouble.suspects), trouble.is_felt, trouble.place


def _part_within(episode: Episode, window: range) -> Episode | None:
    """The episode if it reaches into the window, with only the window's losses or holds."""
    if episode.start.time >= window.stop or episode.end.time < window.start:
        return None
    if episode.symptom is Symptom.HOLDS:
        times = sum(hold.start.time in window for hold in episode.waits)
        return replace(episode, times=times) if times else None
    if episode.symptom is not Symptom.LOSS:
        return episode
    lost = sum(loss.packets for loss in episode.losses if loss.at.time in window)
    total, missing = (each * lost // episode.lost for each in (episode.total, episode.missing))
    return replace(episode, lost=lost, total=total, missing=missing) if lost else None
