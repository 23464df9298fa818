"""One socket's attempt to join one node."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from sokudiss.dissection.message import Message
from sokudiss.layout import Values
from sokudiss.protocols.soku import labels
from sokudiss.protocols.soku.layers import joining
from sokudiss.sessions.findings import Finding
from sokudiss.sessions.moment import Mark, mark
from sokudiss.text import quoted
from sokudiss.transport.addresses import Endpoint
from sokudiss.transport.path import FlowEvent

if TYPE_CHECKING:
    from sokudiss.protocols.soku.flow import FlowObserver
    from sokudiss.protocols.soku.joining.punches import HolePunch

ANSWERS = {
    "INIT_SUCCESS": "Joined",
    "INIT_ERROR": "Refused",
    "REDIRECT": "Redirected",
    "IPV6MAP_REDIRECT": "Redirected",
}
"""What an INIT_REQUEST can get, and the word for that outcome."""


def times(name: str, count: int) -> str:
    return name if count == 1 else f"{name} ×{count:,}"


class JoinAttempt:
    def __init__(self, flow: FlowObserver, first: Message) -> None:
        self.flow, self.path = flow, first.path
        self.first = self.last = mark(first)
        self.dialled: Endpoint | None = None
        """The address that its HELLOs name, which a tunnel or a NAT may have changed since."""
        self.hellos = self.requests = 0
        self.is_ping = self.is_reached = self.is_answered = False
        """Reached: its HELLO got an answer. Answered: its INIT_REQUEST did."""
        self.main: JoinAttempt | None = None
        """A joining game also sends HELLOs from a second socket. If this is it, the main one's."""
        self.extra_hellos = 0
        self.punch: HolePunch | None = None
        self.rejection: FlowEvent | None = None
        self.request: Values = {}
        self.first_request: Mark | None = None
        self.answer: Message | None = None
        self.finding: Finding | None = None
        self.earlier_failure: Finding | None = None

    @property
    def is_second_socket(self) -> bool:
        return self.main is not None and not self.requests

    @property
    def is_turned_away(self) -> bool:
        return self.answer is not None and self.answer.name != "INIT_SUCCESS"

    @property
    def asks_to_play(self) -> bool:
        return self.request.get("request_type") == labels.PLAY

    @property
    def asks_to_spectate(self) -> bool:
        return self.request.get("request_type") == labels.SPECTATE

    @property
    def purpose(self) -> str:
        if self.asks_to_play:
            return f"play as {quoted(self.request['profile_name'])}"
        return "spectate"

    def steps(self) -> str:
        steps = []
        if self.hellos:
            hellos = times("HELLO", self.hellos + self.extra_hellos)
            steps.append(f"{hellos} → {'OLLEH' if self.is_reached else 'no answer'}")
        if self.requests:
            unanswered = "answer not captured" if self.is_answered else "no answer"
            answer = self.answer.name if self.answer else unanswered
            steps.append(f"{times('INIT_REQUEST', self.requests)} → {answer}")
        return ", ".join(steps)

    def facts(self) -> dict[str, Any]:
        request, answer = self.request, self.answer
        is_refused = answer is not None and answer.layout is joining.InitError
        return {
            "from": str(self.path.source),
            "to": str(self.path.destination),
            "first_frame": self.first.frame,
            "hellos": self.hellos + self.extra_hellos,
            "reached": self.is_reached,
            "requests": self.requests,
            "request": labels.REQUESTS.get(request.get("request_type", -1)),
            "profile_name": request.get("profile_name"),
            "build": labels.build_name(request["game_id"]) if request else None,
            "answer": answer and answer.name,
            "reason": answer.fields["reason"] if answer and is_refused else None,
        }
