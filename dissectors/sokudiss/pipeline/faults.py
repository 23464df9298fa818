"""Keeping an exception in one dissector or analysis from ending the run."""

from collections import Counter

from sokudiss.dissection.message import FAULT, Message
from sokudiss.errors import describe_fault
from sokudiss.transport.path import Payload


class Faults:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._first: dict[str, str] = {}

    def record(self, protocol: str, error: Exception, frame: int | None = None) -> str:
        text = describe_fault(error)
        self._counts[protocol] += 1
        self._first.setdefault(protocol, f"in frame {frame}, {text}" if frame else text)
        return text

    def message(self, payload: Payload, error: Exception) -> Message:
        """A stand-in for the message that the exception cost."""
        from sokudiss.dissection.undecoded import Undecoded

        text = self.record(payload.path.protocol, error, payload.frame)
        message = Message(payload, Undecoded, payload.data, {"data": payload.data})
        message.note(FAULT, "error", f"the dissector failed ({text})")
        return message

    def warnings(self) -> list[str]:
        return [
            f"a bug in the code for {protocol} was hit {count:,}× ({self._first[protocol]}); "
            "please report it with the capture"
            for protocol, count in self._counts.items()
        ]
