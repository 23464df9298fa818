"""Sorting one protocol's flows into sessions."""

from typing import Protocol as Interface

from sokudiss.dissection.message import Message
from sokudiss.dissection.protocol import Protocol
from sokudiss.sessions.context import Context
from sokudiss.sessions.session import Session
from sokudiss.transport.path import FlowEvent


class Observer(Interface):
    """Gets the messages and events of a flow: a session, or a part of one."""

    def message(self, message: Message) -> None: ...

    def event(self, event: FlowEvent) -> None: ...


class Analysis:
    """One instance for each protocol found in a capture."""

    session_type: type[Session] = Session

    def __init__(self, protocol: Protocol, context: Context) -> None:
        self.protocol = protocol
        self.context = context

    def observer(self, first: Message) -> Observer:
        """Called once for each flow. The observer then gets `first` and all that follows."""
        return self.session_type(self.protocol, self.context, first.path, first)

    def failed_connection(self, event: FlowEvent) -> None:
        """A TCP connection that never opened, so nothing shows whose it was.

        Called if it went to one of the protocol's usual ports, or the protocol is in the capture.
        """

    def finish(self) -> None:
        """The capture has ended. Called before each session's `finish`."""
