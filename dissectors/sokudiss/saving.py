"""Choosing the frames that `-w` saves: those of some messages, and those needed to read them."""

from array import array
from collections import Counter
from collections.abc import Iterable, Iterator

from sokudiss.capture.frame import RawFrame
from sokudiss.dissection.message import Message
from sokudiss.transport.network import NetworkDecoder
from sokudiss.transport.path import FIN, RST, SYN, Path, Payload, Segment

# Enough for each game's greeting, by which a saved connection is recognised again.
_OPENING_MESSAGES = 3


class FrameChooser(NetworkDecoder):
    """Takes the place of the pipeline's NetworkDecoder, so as to learn each frame's flow."""

    def __init__(self) -> None:
        super().__init__()
        self._flow_of_frame = array("q")
        """The flow number of each frame; negated for a SYN, FIN or RST."""
        self._chosen = array("q")
        self._openings: dict[int, list[int]] = {}
        self._messages: Counter[int] = Counter()
        self._last_chosen: dict[int, tuple[Path, int]] = {}

    def payloads(self, frames: Iterable[RawFrame]) -> Iterator[Payload]:
        flows = self._flow_of_frame
        for payload in super().payloads(frames):
            yield payload
            is_control = isinstance(payload, Segment) and payload.flags & (SYN | FIN | RST)
            flows.frombytes(bytes(flows.itemsize * (payload.frame + 1 - len(flows))))
            flows[payload.frame] = -payload.path.flow if is_control else payload.path.flow

    def watch(self, messages: Iterable[Message]) -> Iterator[Message]:
        """Note each connection's first messages. Call it before the filter."""
        for message in messages:
            flow = message.path.flow
            if message.path.transport == "tcp" and self._messages[flow] < _OPENING_MESSAGES:
                self._messages[flow] += 1
                self._openings.setdefault(flow, []).extend(message.frames)
            yield message

    def choose(self, messages: Iterable[Message]) -> Iterator[Message]:
        for message in messages:
            self._chosen.extend(message.frames)
            self._last_chosen[message.path.flow] = (message.path, message.frame)
            yield message

    def frames(self, whole_flows: bool) -> Iterator[int]:
        """The numbers of the frames to save. `whole_flows` adds ACKs, resends and ICMP errors."""
        yield from self._chosen
        for flow, (path, _) in self._last_chosen.items():
            yield from self._openings.get(flow, ())
            for side in (path, path.reverse):
                yield from side.proxy.frames if side.proxy else ()
        for frame, flow in enumerate(self._flow_of_frame):
            if chosen := self._last_chosen.get(abs(flow)):
                path, last = chosen
                if whole_flows or flow < 0 or (path.needs_history and frame <= last):
                    yield frame
