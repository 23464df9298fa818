"""A comparison as text: the verdicts, each direction's figures, and the captures."""

from collections.abc import Sequence

from rich.console import Group
from rich.text import Text
from rich.tree import Tree

from sokudiss.comparison.comparison import Comparison
from sokudiss.text import printable
from sokudiss_cli.views import comparison_wording as words
from sokudiss_cli.views.overview import verdicts_view
from sokudiss_cli.views.sparkline import sparkline
from sokudiss_cli.views.wrapping import Figures

_LEAST_DELAY_SCALE_MS = 100


def comparison_view(result: Comparison) -> Group:
    paths, captures = _tree("Each direction"), _tree("Captures")
    for flow in words.shown_paths(result):
        spark = sparkline(words.delay_points(flow), _LEAST_DELAY_SCALE_MS)
        paths.add(_line(words.path_name(result, flow), words.path_figures(flow), spark))
    if more := words.more_paths(result):
        paths.add(Text(more, "dim"))
    for end in result.ends:
        captures.add(_line(words.file_name(end), words.capture_facts(result, end)))
    remarks = (Text(printable(remark), "dim") for remark in words.remarks(result))
    return Group(
        verdicts_view(result.report, words.opening(result)), "", paths, "", captures, *remarks
    )


def _tree(title: str) -> Tree:
    return Tree(Text(title, "bold"), guide_style="dim")


def _line(name: str, figures: Sequence[str], spark: str = "") -> Figures:
    texts = [Text(printable(figure)) for figure in figures]
    if spark:
        texts[-1].append(f" {spark}", "green")
    return Figures(Text(printable(name), "cyan"), texts)
