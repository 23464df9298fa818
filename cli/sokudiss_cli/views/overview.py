"""The overview: the verdicts, an annotated tree for each session, then the findings.

Everything from the wire goes in as Text, never as markup.
"""

from collections.abc import Iterator
from itertools import islice

from rich.cells import set_cell_size
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.segment import Segment, SegmentLines
from rich.text import Text
from rich.tree import Tree

from sokudiss.diagnosis.incident import Incident
from sokudiss.limits import MILLISECOND
from sokudiss.pipeline.report import Report
from sokudiss.sessions.findings import Finding
from sokudiss.sessions.measure.pairs import LinkPair
from sokudiss.sessions.session import Session
from sokudiss.sessions.tree import Node
from sokudiss.text import printable
from sokudiss_cli.views import links, players, verdicts, wording
from sokudiss_cli.views.shortening import (
    MAX_LINES,
    ROOMS,
    SHORTENED,
    Room,
    chosen_findings,
    short_timeline,
    short_trees,
    walk,
)
from sokudiss_cli.views.sparkline import sparkline
from sokudiss_cli.views.wrapping import Figures, wrapped

_GUIDE = "dim"
_NARROWEST = 24
_LEAST_ROUND_TRIP_SCALE = players.LEAST_SCALE_MS * MILLISECOND
_ROUTE_CELLS = 16


class _Hanging:
    """Text that wraps under itself, to the right of a lead."""

    def __init__(self, lead: Text, body: Text) -> None:
        self._lead, self._body = lead, body

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        indent = self._lead.cell_len
        if indent + self._body.cell_len <= options.max_width:
            # Left to rich, even a line that fits would be wrapped, which is most of its cost.
            yield from (self._lead + self._body).render(console, end="\n")
            return
        if options.max_width - indent < _NARROWEST:
            yield self._lead + self._body
            return
        for index, line in enumerate(wrapped(self._body, console, options.max_width - indent)):
            line.rstrip()
            yield from (Text(" " * indent) if index else self._lead).render(console)
            yield from line.render(console)
            yield Segment.line()


def _text(*parts: tuple[str, str], separator: str = "  ") -> Text:
    return Text(separator).join(Text(printable(text), style) for text, style in parts if text)


def _add_node(tree: Tree, node: Node, report: Report, widths: tuple[int, int], depth: int) -> None:
    count = f" ×{node.count:,}" if node.count > 1 else ""
    body = _text((node.text + count, "bold" if depth == 0 else "cyan"), (node.detail, ""))
    lead = Text()
    if node.at:
        time = f"{wording.seconds_in(node.at.time, report):.3f}"
        lead.append(f"{time:>{widths[0]}}  #{node.at.frame:<{widths[1]}}  ", "dim")
    branch = tree.add(_Hanging(lead, body))
    for child in node.children:
        _add_node(branch, child, report, widths, depth + 1)


def _pair_line(pair: LinkPair) -> Figures:
    figures = [_text((figure, "")) for figure in links.pair_figures(pair)]
    if pair.round_trip:
        spark = sparkline(pair.round_trip[0].series.peaks(), _LEAST_ROUND_TRIP_SCALE)
        figures[0] = _text((figures[0].plain, ""), (spark, "green"), separator=" ")
    return Figures(_text((links.pair_name(pair), "cyan")), figures)


def _session_tree(session: Session, report: Report, room: Room) -> Tree:
    facts = [(fact, "") for fact in wording.session_facts(session, report)]
    title = _text((session.protocol.title, "bold magenta"), *facts, separator=" · ")
    tree = Tree(title, guide_style=_GUIDE)
    widths = (
        len(f"{wording.seconds_in(session.end, report):.3f}"),
        len(str(report.census.last_frame)),
    )
    overview = report.overviews[session.number]
    if peers := short_trees(overview.peers, room):
        _add_node(tree, Node("Peers", children=peers), report, widths, 0)
    pairs, _ = links.shown_pairs(session, report)
    if 0 < len(pairs) < players.FEWEST_FOR_A_TABLE:
        branch = tree.add(Text("Links", "bold"))
        for pair in pairs:
            branch.add(_pair_line(pair))
    if report.routes and room.has_details:
        from sokudiss_cli.views.route_tree import route_tree
        from sokudiss_cli.views.routes import session_routes

        charts = session_routes(session, report.routes, _ROUTE_CELLS)
        tree.children += (route_tree(chart, _GUIDE) for chart in charts)
    for node in (
        *short_timeline([*session.timeline], room),
        *short_trees(overview.summary, room),
    ):
        _add_node(tree, node, report, widths, 0)
    return tree


def _verdict_lead(incident: Incident, origin: wording.Origin, span_width: int = 0) -> Text:
    title = (
        set_cell_size(verdicts.title(incident), len("Verdict")),
        wording.SEVERITY_STYLES[incident.severity],
    )
    return _text(title, (wording.span(incident, origin).ljust(span_width), "")) + "  "


def _is_dimmed(incident: Incident) -> bool:
    """Whether to dim it: a note beside a game. With no game, it may be the whole answer."""
    return incident.severity == "note" and incident.session is not None


def _verdict_body(incident: Incident, with_session: bool = False) -> Text:
    style = "dim" if _is_dimmed(incident) else ""
    return _text(
        (verdicts.text_of(incident), style), (wording.evidence(incident, with_session), "dim")
    )


def verdict_text(incident: Incident, origin: wording.Origin) -> Text:
    """A verdict on one line, without the advice."""
    return _verdict_lead(incident, origin) + _verdict_body(incident)


def verdict_block(
    incident: Incident, origin: wording.Origin, span_width: int = 0, with_session: bool = False
) -> Group:
    lead = _verdict_lead(incident, origin, span_width)
    block = Group(_Hanging(lead, _verdict_body(incident, with_session)))
    if incident.advice:
        advice = _text((verdicts.advice_of(incident), "dim" if _is_dimmed(incident) else "bold"))
        block.renderables.append(_Hanging(Text(" " * lead.cell_len), advice))
    return block


def verdicts_view(report: Report, first: str) -> Group:
    """The verdicts, after the line `first` if there is one."""
    shown, origin = verdicts.shown_verdicts(report), wording.clock_of(report)
    width = max((len(wording.span(incident, origin)) for incident in shown), default=0)
    last = verdicts.more_verdicts(report)
    return Group(
        *[_Hanging(Text(), Text(first, "bold"))] * bool(first),
        *(verdict_block(each, origin, width, len(report.sessions) > 1) for each in shown),
        *[Text(last, "dim")] * bool(last),
    )


def finding_text(finding: Finding, origin: wording.Origin, with_session: bool = False) -> Text:
    return _text(
        (finding.severity, wording.SEVERITY_STYLES[finding.severity]),
        (wording.span(finding, origin), ""),
        (finding.id, "bold"),
        (finding.text, ""),
        (wording.evidence(finding, with_session), "dim"),
    )


def _findings_tree(report: Report, room: Room) -> Tree:
    tree = Tree(Text("Findings", "bold"), guide_style=_GUIDE)
    explained, advised = verdicts.verdict_numbers(report), set()
    origin = wording.clock_of(report)
    for finding in chosen_findings(report.findings, room):
        branch = tree.add(finding_text(finding, origin, len(report.sessions) > 1))
        if finding.advice and finding not in explained and finding.id not in advised:
            advised.add(finding.id)
            branch.add(_text((finding.advice, "dim")))
    if more := wording.and_more(len(report.findings) - room.findings, "finding"):
        tree.add(Text(more, "dim"))
    return tree


def _nothing_recognised(report: Report) -> Tree:
    tree = Tree(Text("No game was recognised", "bold"), guide_style=_GUIDE)
    lists = {"Busiest flows": report.census.busiest, "Longest gaps": report.census.worst}
    for title, flows in (each for each in lists.items() if each[1]):
        branch = tree.add(Text(title, "bold"))
        for flow in flows:
            figures = [_text((figure, "")) for figure in wording.flow_figures(flow)]
            branch.add(Figures(_text((wording.flow_ends(flow), "cyan")), figures))
    if report.skipped:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in report.skipped.most_common(6))
        tree.add(_text(("Neither UDP nor TCP", "bold"), (kinds, "")))
    if all(finding.severity == "note" for finding in report.findings):
        branch = tree.add(Text("What to try", "bold"))
        for hint in wording.what_to_try(report):
            branch.add(_text((hint, "")))
    return tree


def _blocks(report: Report, room: Room) -> Iterator[RenderableType]:
    if (opening := verdicts_view(report, verdicts.without_verdict(report))).renderables:
        yield opening
    if len(rows := players.rows_of(report)) >= players.FEWEST_FOR_A_TABLE:
        from sokudiss_cli.views.players_table import players_table

        yield players_table(rows)
    for session in wording.shown_sessions(report, room.sessions):
        yield _session_tree(session, report, room)
    if more := wording.and_more(len(report.sessions) - room.sessions, "session"):
        yield Text(more)
    if not report.sessions:
        yield _nothing_recognised(report)
    if report.findings:
        yield _findings_tree(report, room)


def _lines(report: Report, room: Room, console: Console) -> Iterator[list[Segment]]:
    for block in _blocks(report, room):
        yield from Segment.split_lines(console.render(block))
        yield []
    closing = [" · ".join(wording.capture_facts(report))]
    closing += wording.tls_hints(report) if report.sessions else ()
    closing += [SHORTENED] * (room != ROOMS[0])
    for text in closing:
        yield from Segment.split_lines(console.render(_text((text, "dim"))))


def _fewest_lines(report: Report, room: Room) -> int:
    """A lower bound on the overview's lines. Counting nodes is far cheaper than laying them out."""
    lines = 0
    for session in wording.shown_sessions(report, room.sessions):
        overview = report.overviews[session.number]
        trees = (*short_trees(overview.peers, room), *short_trees(overview.summary, room))
        lines += len([*walk([*trees, *short_timeline([*session.timeline], room)])])
    return lines


def print_overview(report: Report, console: Console) -> None:
    warnings = (Text(f"sokudiss: warning: {each}") for each in wording.shown_warnings(report))
    most = MAX_LINES - sum(len(each.wrap(console, console.width)) for each in warnings)
    for room in (each for each in ROOMS[:-1] if _fewest_lines(report, each) <= most):
        # Laying out stops at the first line too many.
        lines = list(islice(_lines(report, room, console), max(most + 1, 0)))
        if len(lines) <= most:
            break
    else:
        lines = list(_lines(report, ROOMS[-1], console))
    console.print(SegmentLines(lines, new_lines=True), end="")
