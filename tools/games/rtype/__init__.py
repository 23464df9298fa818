"""Synthetic games of R-Type."""

from tools.games.rtype.release import load
from tools.games.rtype.text import TextMatch
from tools.synthetic import Recording

__all__ = ["load", "sample"]


def sample() -> Recording:
    """Two players of the text dialect, 48 ms from the server, on links that lose 2%."""
    return TextMatch(seconds=12, delay=0.024, loss=0.02).play()
