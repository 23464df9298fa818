"""The released import path of what is now in `tree`."""

from sokudiss.sessions.tree import Node, Timeline, field_nodes

__all__ = ["Node", "Timeline", "field_nodes"]
