"""Sorting one protocol's flows into sessions."""

from sokudiss.dissection.game import Game
from sokudiss.dissection.message import Message
from sokudiss.sessions.context import Context
from sokudiss.sessions.link import Link
from sokudiss.sessions.observer import Observer
from sokudiss.sessions.peers import Peer
from sokudiss.sessions.session import Session
from sokudiss.transport.path import FlowEvent

__all__ = ["Analysis", "Observer"]


class Analysis:
    """One instance for each protocol found in a capture."""

    session_type: type[Session] = Session

    def __init__(self, protocol: Game, context: Context) -> None:
        self.protocol = protocol
        self.context = context

    def observer(self, first: Message) -> Observer:
        """Called once for each flow. The observer then gets `first` and all that follows."""
        session = self.session_type(self.protocol, self.context, first.path, first)
        if first.path.transport == "tcp" and not session.links:
            # TCP shows loss, delay and outages without any help from the game.
            path = first.path.reverse if first.path.opened is False else first.path
            is_known = path.opened is not None
            server = session.add_peer(Peer("server" if is_known else "peer", path.destination))
            client = Peer("client" if is_known else "peer", path.true_source, parent=server)
            session.tcp_link = Link(session.add_peer(client), server)
            session.tcp_link.join(Link(server, client), path)
        return session

    def failed_connection(self, event: FlowEvent) -> None:
        """A TCP connection that never opened, so nothing shows whose it was.

        Called if it went to one of the protocol's usual ports, or the protocol is in the capture.
        """

    def finish(self) -> None:
        """The capture has ended. Called before each session's `finish`."""
