"""python -m tools.games FOLDER  writes synthetic games under random faults, with their truth."""

from pathlib import Path

import click

from tools.games.draw import draw
from tools.games.scenario import GAMES, simulate
from tools.network.faults import CAUSES


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, writable=True, path_type=Path))
@click.option("--count", type=click.IntRange(1), default=20, show_default=True)
@click.option("--seed", default=0, show_default=True, help="The first game's; the rest count on.")
@click.option("--game", type=click.Choice(list(GAMES)))
@click.option("--fault", type=click.Choice(list(CAUSES)))
def main(folder: Path, count: int, seed: int, game: str | None, fault: str | None) -> None:
    """Write synthetic games under random faults: a capture for each machine, and the truth."""
    for number in range(seed, seed + count):
        run = simulate(draw(number, game, fault))
        run.save(folder)
        click.echo(f"{run.truth['name']:32} {run.truth['description']}")


if __name__ == "__main__":
    main()
