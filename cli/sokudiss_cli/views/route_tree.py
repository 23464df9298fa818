"""A probed route as a branch of the overview."""

from rich.text import Text
from rich.tree import Tree

from sokudiss.text import printable
from sokudiss.tolerances import FELT_LOSS
from sokudiss_cli.views.routes import HOW_TO_READ, RouteChart
from sokudiss_cli.views.sparkline import bar
from sokudiss_cli.views.wrapping import Figures


def route_tree(chart: RouteChart, guide_style: str) -> Tree:
    tree, scale = Tree(Text(printable(chart.title), "bold"), guide_style=guide_style), chart.scale
    width = max(len(row.label) for row in chart.rows)
    for row in chart.rows:
        name = Text.assemble((f"{row.label:<{width}} ", "cyan"))
        for worst, loss in row.cells:
            if loss >= FELT_LOSS:
                name.append("×", "red")
            else:
                name.append(" " if worst is None else bar(worst / scale), "green")
        tree.add(Figures(name, [Text(each) for each in (row.address, *row.figures) if each]))
    tree.add(Text(f"× is loss. {HOW_TO_READ}", "dim"))
    return tree
