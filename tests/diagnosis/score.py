"""python -m tests.diagnosis.score  prints the synthetic rows of docs/verdicts.md."""

from collections import Counter

import click

from tests.support.reading import report_of
from tests.support.verdicts import judge
from tools.games.draw import draw
from tools.games.scenario import GAMES, simulate


@click.command()
@click.option("--count", default=100, show_default=True, help="Games of each kind.")
@click.option("--seed", default=0, show_default=True, help="The first game's; the rest count on.")
def main(count, seed):
    """Judge each capture of synthetic games against the fault that was injected."""
    for game in GAMES:
        grades = Counter(dict.fromkeys(("right", "hedged", "silent", "wrong"), 0))
        for number in range(seed, seed + count):
            run = simulate(draw(number, game))
            for view, recording in run.captures.items():
                grade = judge(report_of(recording).as_dict(), run.truth, view)
                grades[grade] += 1
                if grade != "right":
                    click.echo(f"{grade:7}{run.truth['name']} at {view}", err=True)
        click.echo(f"{game}: {grades.total()} captures, {dict(grades)}")


if __name__ == "__main__":
    main()
