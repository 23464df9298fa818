"""The receiving end of a flow's messages."""

from typing import Protocol

from sokudiss.dissection.message import Message
from sokudiss.transport.path import FlowEvent


class Observer(Protocol):
    """Gets the messages and events of a flow: a session, or a part of one."""

    def message(self, message: Message) -> None: ...

    def event(self, event: FlowEvent) -> None: ...
