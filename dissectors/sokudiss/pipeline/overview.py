"""What a session has to show, asked for once."""

from collections.abc import Callable
from typing import Any, NamedTuple

from sokudiss.sessions.charts import Chart
from sokudiss.sessions.session import Session
from sokudiss.sessions.tree import Node


class Overview(NamedTuple):
    """Each is what the session's method of that name returned."""

    headline: list[str]
    peers: list[Node]
    summary: list[Node]
    facts: dict[str, Any]
    charts: list[Chart]


def overview_of(session: Session, on_error: Callable[[Exception], object]) -> Overview:
    """A part that fails gives way to the plain one, so that the rest is still shown."""

    def part(name: str) -> Any:
        try:
            return getattr(session, name)() if name != "charts" or session.context.charts else []
        except Exception as error:
            on_error(error)
            return getattr(Session, name)(session)

    return Overview(*map(part, Overview._fields))
