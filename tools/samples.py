"""python -m tools.samples  makes the synthetic sample captures again."""

from importlib import import_module
from pathlib import Path

from tools.games import soku_mod

_FOLDER = Path(__file__).parents[1] / "sample_captures"

if __name__ == "__main__":
    for game in ("soku", "aoe2", "rtype"):
        print(
            import_module(f"tools.games.{game}").sample().save(_FOLDER / f"{game}_synthetic.pcap")
        )
    print(soku_mod.sample().save(_FOLDER.parent / "docs" / "example_mod" / "mod.pcap"))
