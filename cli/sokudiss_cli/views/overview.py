"""The overview: an annotated tree for each session, then the findings.

Everything from the wire goes in as Text, never as markup.
"""

from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.text import Text
from rich.tree import Tree

from sokudiss.limits import MILLISECOND
from sokudiss.pipeline.report import Report
from sokudiss.sessions.findings import Finding
from sokudiss.sessions.link import Link
from sokudiss.sessions.session import Session
from sokudiss.sessions.tree import Node
from sokudiss.text import plural, printable
from sokudiss_cli.views import wording
from sokudiss_cli.views.sparkline import sparkline

_GUIDE = "dim"
_NARROWEST = 24


class _Hanging:
    """Text that wraps under itself, to the right of a lead."""

    def __init__(self, lead: Text, body: Text) -> None:
        self._lead, self._body = lead, body

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        indent = self._lead.cell_len
        if (
            indent + self._body.cell_len <= options.max_width
            or options.max_width - indent < _NARROWEST
        ):
            yield self._lead + self._body
            return
        for index, line in enumerate(self._body.wrap(console, options.max_width - indent)):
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


def _add_link(tree: Tree, link: Link) -> None:
    """Sparklines come first, where they line up and are not wrapped."""
    branch = tree.add(_text((f"{link.sender} → {link.receiver}", "cyan")))
    if link.round_trips.count:
        spark = sparkline(link.round_trip_series.means(), 50 * MILLISECOND)
        branch.add(_text((spark, "green"), (f"round trip {wording.round_trip_figures(link)}", "")))
    rate, delivery = wording.rate_figure(link), wording.delivery_figures(link)
    if not link.lost:
        rate, delivery = ", ".join(filter(None, [rate, delivery])), ""
    if rate:
        spark = sparkline(link.rate_series.means(), dips_matter=True)
        branch.add(_text((spark, "blue"), (rate, "")))
    if delivery:
        branch.add(_text((sparkline(link.loss_series.means(), 0.1), "yellow"), (delivery, "")))


def _session_tree(session: Session, report: Report) -> Tree:
    facts = [(fact, "") for fact in wording.session_facts(session, report)]
    title = _text((session.protocol.title, "bold magenta"), *facts, separator=" · ")
    tree = Tree(title, guide_style=_GUIDE)
    widths = (
        len(f"{wording.seconds_in(session.end, report):.3f}"),
        len(str(report.census.last_frame)),
    )
    if peers := report.overviews[session.number].peers:
        _add_node(tree, Node("Peers", children=peers), report, widths, 0)
    if links := wording.shown_links(session):
        branch = tree.add(Text("Links", "bold"))
        for link in links:
            _add_link(branch, link)
        for remark in dict.fromkeys(link.remark for link in links if link.remark):
            branch.add(_text((remark, "dim")))
    for node in (*session.timeline, *report.overviews[session.number].summary):
        _add_node(tree, node, report, widths, 0)
    return tree


def finding_text(finding: Finding) -> Text:
    return _text(
        (finding.severity, wording.SEVERITY_STYLES[finding.severity]),
        (finding.id, "bold"),
        (finding.text, ""),
        (wording.evidence(finding), "dim"),
    )


def _findings_tree(findings: list[Finding]) -> Tree:
    tree = Tree(Text("Findings" if findings else "Findings: none", "bold"), guide_style=_GUIDE)
    advised = set()
    for finding in findings:
        branch = tree.add(finding_text(finding))
        if finding.advice and finding.id not in advised:
            advised.add(finding.id)
            branch.add(_text((finding.advice, "dim")))
    return tree


def _nothing_recognised(report: Report) -> Tree:
    tree = Tree(Text("No game was recognised", "bold"), guide_style=_GUIDE)
    if flows := report.census.busiest:
        branch = tree.add(Text("Busiest flows", "bold"))
        for flow in flows:
            ends = f"{flow.transport.upper()} {flow.source} ↔ {flow.destination}"
            branch.add(
                _text((ends, "cyan"), (plural(flow.packets, "packet"), ""), (flow.looks_like, ""))
            )
    if report.skipped:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in report.skipped.most_common(6))
        tree.add(_text(("Neither UDP nor TCP", "bold"), (kinds, "")))
    if not report.findings:
        branch = tree.add(Text("What to try", "bold"))
        for hint in wording.what_to_try(report):
            branch.add(_text((hint, "")))
    return tree


def print_overview(report: Report, console: Console) -> None:
    for session in report.sessions[: wording.MAX_SESSIONS]:
        console.print(_session_tree(session, report))
        console.print()
    if (more := len(report.sessions) - wording.MAX_SESSIONS) > 0:
        console.print(Text(f"… and {plural(more, 'more session')}; `report --json` has them all\n"))
    if not report.sessions:
        console.print(_nothing_recognised(report))
    if report.sessions or report.findings:
        console.print(_findings_tree(report.findings))
    console.print(Text("\n" + " · ".join(wording.capture_facts(report)), "dim"))
    for hint in wording.tls_hints(report) if report.sessions else ():
        console.print(_text((hint, "dim")))
