"""Finding the directions of flows that a capture holds twice over.

One equal packet proves little: games resend, hosts broadcast and IP ids wrap. So a direction counts
as mirrored only if most of its packets come twice, in a way that no sender would cause.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise

from sokudiss.health.duplicates.records import (
    MAX_COPIES,
    ONE_MACHINE,
    Record,
    Route,
    View,
    Views,
    are_numbered,
)
from sokudiss.limits import MILLISECOND, SECOND
from sokudiss.transport.packets import ip

_JITTER = 100 * MILLISECOND
_SHORTEST_LEAP = 10 * SECOND
_FAR = 500 * MILLISECOND
_FEWEST, _FEWEST_WITHOUT_ID, _FEWEST_COMMONPLACE = 3, 8, 32
_SHARE, _SHARE_WITHOUT_ID = 0.5, 0.7

Pair = tuple[Record, Record]


@dataclass
class Mirror:
    """Two views of one direction. They are equal if only time tells the records apart."""

    first: View
    second: View
    pairs: list[Pair]
    """The two records of some packets, in the order of the file."""
    has_ids: bool

    @cached_property
    def lags(self) -> list[int]:
        return sorted(second.time - first.time for first, second in self.pairs)

    @property
    def lag(self) -> int:
        return self.lags[(len(self.lags) - 1) // 2]


def find_mirrors(views: Views) -> list[Mirror]:
    numbered = {view: distinctive(records, by_id=True) for view, records in views.items()}
    by_id = [m for m in _candidate_mirrors(numbered, has_ids=True) if _is_shown_by_ids(m, numbered)]
    by_id = _without_coincidences(by_id, views)
    known = {view for mirror in by_id for view in (mirror.first, mirror.second)}
    rest = {view: distinctive(views[view], by_id=False) for view in views if view not in known}
    likely = [m for m in _candidate_mirrors(rest, has_ids=False) if _is_likely(m, views)]
    by_paths = {frozenset((m.first.path, m.second.path)): m for m in [*likely, *by_id]}
    shown = by_id + [m for m in likely if _is_shown_by_content(m, by_paths)]
    return [*shown, *_by_analogy(shown, views)]


def _by_analogy(shown: list[Mirror], views: Views) -> Iterator[Mirror]:
    """The mirrors of flows too short or repetitive for proof, doubled just as proven ones are."""
    lags: dict[object, list[int]] = defaultdict(list)
    for mirror in shown:
        lags[_relation(mirror.first, mirror.second)] += mirror.lags
    spans = {relation: (min(each), max(each)) for relation, each in lags.items()}

    def fits(first: Record, second: Record) -> bool:
        one, other = first.view, second.view
        is_other_interface = one.path == other.path and one != other
        if is_other_interface and second.follows_at_once(first):
            return True
        span = spans.get(_relation(one, other)) if spans else None
        if span is None:
            return False
        is_distinct = first.ip_id == second.ip_id != 0 or abs(second.time - first.time) > _FAR
        slack = _JITTER if is_distinct else MILLISECOND // 10
        return span[0] - slack <= second.time - first.time <= span[1] + slack

    known = {view for mirror in shown for view in (mirror.first, mirror.second)}
    openings: dict[int, deque[Record]] = defaultdict(lambda: deque(maxlen=MAX_COPIES))
    for view, records in views.items():
        if view in known:
            continue
        opening = records[0]
        if earlier := next((e for e in openings[opening.content] if fits(e, opening)), None):
            openings[opening.content].remove(earlier)
            yield Mirror(earlier.view, view, [(earlier, opening)], has_ids=False)
            continue
        openings[opening.content].append(opening)
        equals = (
            r for r in records[1:] if r.content == opening.content and r.ip_id == opening.ip_id
        )
        if later := next((each for each in equals if fits(opening, each)), None):
            yield Mirror(view, view, [(opening, later)], has_ids=bool(opening.ip_id))


def _relation(first: View, second: View) -> object:
    """A key for how two views differ (NAT, TTL, interface) that is the same in both directions."""
    if first == second:
        return None
    translation = frozenset(first.addresses ^ second.addresses)
    interfaces = frozenset((first.interface, second.interface))
    return translation, first.path == second.path, first.ttl == second.ttl, len(interfaces)


def distinctive(records: list[Record], by_id: bool) -> list[Record]:
    """The records that their IP id or content sets apart, so that an equal one is suspect."""
    if len(records) == 1:
        # As in a flood, whose flows are too many to count each one's contents.
        return records if records[0].ip_id or not by_id else []
    if by_id:
        records = [record for record in records if record.ip_id]
        if not are_numbered(records):
            return []
        # Ids that span less than half their range have not wrapped.
        if len({record.ip_id >> 8 for record in records}) < 128:
            return records
    repeats = Counter(record.content for record in records)
    return [record for record in records if repeats[record.content] <= MAX_COPIES]


def all_pairs(mirror: Mirror, records: list[Record]) -> list[Pair]:
    """Every pair of duplicates in one view, including packets that its sender also repeats."""
    is_distinct = abs(mirror.lag) > _FAR or mirror.first.protocol == ip.TCP
    slack = _JITTER if is_distinct else MILLISECOND
    earliest, latest = mirror.lags[0] - slack, mirror.lags[-1] + slack
    waiting: dict[tuple[int, int], deque[Record]] = defaultdict(deque)
    pairs = []
    for record in records:
        equals = waiting[record.content, record.ip_id]
        while equals and record.time - equals[0].time > latest and not record.ip_id:
            equals.popleft()
        if equals and (record.ip_id or record.time - equals[0].time >= earliest):
            pairs.append((equals.popleft(), record))
        else:
            equals.append(record)
    return pairs


def _candidate_mirrors(views: Views, has_ids: bool) -> Iterator[Mirror]:
    equals: dict[tuple[int, int], list[Record]] = defaultdict(list)
    for records in views.values():
        for record in records:
            equals[record.content, record.ip_id if has_ids else 0].append(record)
    found: dict[tuple[View, View], list[Pair]] = defaultdict(list)
    for group in equals.values():
        if not 2 <= len(group) <= MAX_COPIES:
            continue
        group.sort()
        for first, second in combinations(group, 2):
            if first.view.path == second.view.path and first.ip_id != second.ip_id:
                continue
            if first.view == second.view:
                is_pair = len(group) == 2
            else:
                is_pair = has_ids or len({record.view for record in group}) == len(group)
            if is_pair:
                one, other = (second, first) if second.view < first.view else (first, second)
                found[one.view, other.view].append((one, other))
    for pairs in found.values():
        if 2 * sum(first.frame > second.frame for first, second in pairs) > len(pairs):
            pairs[:] = [(second, first) for first, second in pairs]
        pairs.sort()
        yield Mirror(pairs[0][0].view, pairs[0][1].view, pairs, has_ids)


def _share_doubled(mirror: Mirror, views: Views) -> float:
    """The share of distinct packets that come twice, in the stretch that both views cover."""
    shares = []
    for side, view in enumerate((mirror.first, mirror.second)):
        frames = [pair[side].frame for pair in mirror.pairs]
        start, end = min(frames), max(frames)
        repeats = Counter(record.content for record in views[view])
        copies = 1 + (mirror.first == mirror.second)
        packets = {
            (record.content, record.ip_id)
            for record in views[view]
            if start <= record.frame <= end
            and (mirror.has_ids or repeats[record.content] <= copies)
        }
        shares.append(len(mirror.pairs) / max(len(packets), 1))
    return max(shares)


def _is_shown_by_ids(mirror: Mirror, views: Views) -> bool:
    first, second = mirror.first, mirror.second
    if first.path != second.path and first.ttl == second.ttl and abs(mirror.lag) > ONE_MACHINE:
        return False
    fewest = _FEWEST
    if first != second:
        fewest = min(fewest, len(views[first]), len(views[second]))
    return len(mirror.pairs) >= fewest and _share_doubled(mirror, views) >= _SHARE


def _without_coincidences(mirrors: list[Mirror], views: Views) -> list[Mirror]:
    """The mirrors, less those that rest only on payloads that many flows send.

    Every visitor of a server opens with the same bytes, and in a crowd two share an IP id.
    """

    def is_weak(mirror: Mirror) -> bool:
        is_apart = mirror.first.path != mirror.second.path and abs(mirror.lag) > ONE_MACHINE
        return is_apart and len(mirror.pairs) < _FEWEST_COMMONPLACE

    if not any(map(is_weak, mirrors)):
        return mirrors
    senders = Counter(c for records in views.values() for c in {r.content for r in records})
    return [
        mirror
        for mirror in mirrors
        if not is_weak(mirror) or any(senders[r.content] <= MAX_COPIES for r, _ in mirror.pairs)
    ]


def _is_likely(mirror: Mirror, views: Views) -> bool:
    """Whether enough contents come twice for a mirror without IP ids to be considered."""
    first, second = mirror.first, mirror.second
    # A NAT is a router, so it lowers the TTL. A host that tells all its peers the same does not,
    # and a relay sends from where it received.
    is_relay = first.destination == second.source or first.source == second.destination
    if first.path != second.path and (first.ttl == second.ttl or is_relay):
        return False
    fewest = _FEWEST_WITHOUT_ID
    if first == second and first.protocol == ip.TCP:
        fewest = _FEWEST
    elif first != second and abs(mirror.lag) < MILLISECOND:
        fewest = min(_FEWEST, len(views[first]), len(views[second]))
    return len(mirror.pairs) >= fewest and _share_doubled(mirror, views) >= _SHARE_WITHOUT_ID


def _is_shown_by_content(mirror: Mirror, by_paths: dict[frozenset[Route], Mirror]) -> bool:
    """Whether a likely mirror is sure, which mostly takes a mirror of the other direction too."""
    reverse = by_paths.get(frozenset((mirror.first.reverse_path, mirror.second.reverse_path)))
    if mirror.first != mirror.second:
        return reverse is not None or mirror.first.path == mirror.second.path
    if reverse is None:
        return False
    if mirror.first.protocol == ip.TCP or reverse.has_ids:
        return True
    # Both ends of a game might send everything twice, but equally soon, and would answer the first.
    one, other = sorted((mirror, reverse), key=lambda each: each.pairs[0])
    return (
        abs(one.lag - other.lag) > ONE_MACHINE
        or not 0 <= one.lag <= 200 * MILLISECOND
        or 0 <= other.pairs[0][0].time - one.pairs[0][1].time <= min(one.lag // 8, ONE_MACHINE)
    )


def second_file_start(records: list[Record], pairs: list[Pair]) -> int | None:
    """The frame at which a second file begins, if it comes wholly after the first."""
    end, start = max(first.frame for first, _ in pairs), min(second.frame for _, second in pairs)
    if end > start:
        return None
    return largest_jump([record for record in records if end <= record.frame <= start])


def largest_jump(records: list[Record]) -> int | None:
    """The frame at which time runs back furthest or, failing that, leaps furthest ahead."""
    steps = [(later.time - earlier.time, later.frame) for earlier, later in pairwise(records)]
    if steps and min(steps)[0] < -ONE_MACHINE:
        return min(steps)[1]
    return max(steps)[1] if steps and max(steps)[0] > _SHORTEST_LEAP else None
