"""What every field type has in common."""

from collections import ChainMap
from collections.abc import Callable, Mapping
from enum import Enum
from types import EllipsisType
from typing import Any, NamedTuple, Protocol, TypedDict

from scapy.fields import Field
from scapy.packet import Packet

Values = Mapping[str, Any]
Size = int | str | Callable[[Values], int] | None
"""A number, the name of an earlier field, a function of the earlier fields, or None for "the
rest"."""


class LayoutError(Exception):
    """The bytes break their layout. The text goes into a note."""


class Reading(NamedTuple):
    """The settings that a decoder needs besides the bytes."""

    code_page: str | None = None
    """The user's choice for text whose encoding the protocol leaves open."""
    depth: int = 0
    """How deep a layout that contains itself is nested so far."""


class Personal(Enum):
    """What `sokudiss anonymize` does with a field."""

    NAME = "names"
    CHAT = "chat lines"
    ADDRESS = "addresses"
    SECRET = "secrets"
    """Replaced consistently, so that equal ids stay equal. Zero stays zero. It is also kept out of
    expectations and the Wireshark script."""
    STATE = "savestates and save RAM"
    """Blanked, unless the user keeps states."""
    OPAQUE = "leftover or undecoded byte runs"
    """Blanked."""


_VOLATILE_KINDS = (Personal.ADDRESS, Personal.SECRET, Personal.STATE, Personal.OPAQUE)


class Masks(Protocol):
    """Stand-ins for personal values. Each has the size of what it replaces."""

    def text(self, kind: Personal, raw: bytes, encoding: str) -> bytes: ...

    def binary(self, kind: Personal, raw: bytes) -> bytes: ...


class Span:
    """A field's value and its place in the bytes."""

    def __init__(
        self,
        field: "WireField",
        value: Any,
        start: int,
        end: int,
        children: "list[Span] | None" = None,
    ) -> None:
        self.field = field
        self.name = field.name
        self.value = value
        self.start = start
        self.end = end
        self.children = children


class About(TypedDict, total=False):
    """The keyword arguments that most field types take."""

    doc: str
    personal: Personal | None
    passing: bool | None


class WireField(Field[Any, Any]):
    """A Scapy field that can also read at an offset, label a value and clean its bytes.

    A new type needs only `read` and `write`: Scapy, the compiled decoder and the views all go
    through those.
    """

    __slots__ = ["__dict__"]  # Scapy gives a field class no attributes of its own otherwise

    kind = "bytes"
    """Its type in filters: integer, float, boolean, text, bytes, address, group or list."""
    listed = True
    """Whether the value goes into a message's fields."""
    struct_code: str | None = None
    """Its struct format if its size is fixed, so that it can be read with its neighbours."""
    byte_order = ""
    convert: Callable[[Any], Any] | None = None
    """The function that turns what `struct_code` unpacks into the value."""
    sole_layout: Any = None
    """The layout that is the whole field, if any, so that the compiler can read it in place."""

    def __init__(
        self,
        name: str,
        default: Any = None,
        *,
        doc: str = "",
        personal: Personal | EllipsisType | None = ...,
        passing: bool | None = None,
    ) -> None:
        self.doc = doc
        self.personal = None if personal is ... else personal
        self.is_declared = personal is not ...
        """Whether its layout says if it is personal. Only `personal=None` makes text public."""
        self.passing = passing
        self.labels: Mapping[int, str] = {}
        self.flags: Mapping[int, str] = {}
        super().__init__(name, default, "0s")

    @property
    def is_volatile(self) -> bool:
        """Whether the value may change from run to run, so that `sokudiss diff` leaves it out."""
        return self.personal in _VOLATILE_KINDS if self.passing is None else self.passing

    @property
    def can_be_secret(self) -> bool:
        return self.personal is Personal.SECRET

    def is_secret(self, value: Any) -> bool:
        """Whether this value, decoded or as JSON, may be a credential. Zero means there is none."""
        return self.can_be_secret and bool(value)

    def read(self, data: bytes, position: int, fields: Values, reading: Reading) -> tuple[Any, int]:
        """Return the value and where it ends, or raise LayoutError."""
        raise NotImplementedError

    def write(self, value: Any, fields: Values) -> bytes:
        raise NotImplementedError

    def label(self, value: Any) -> str:
        """The value as a person would read it."""
        return str(value)

    def clean(self, raw: bytes, masks: Masks, reading: Reading) -> bytes:
        """This field's bytes with nothing personal left in them, at the same length."""
        return masks.binary(self.personal, raw) if self.personal else raw

    def trace(
        self, data: bytes, position: int, fields: Values, reading: Reading, spans: list[Span]
    ) -> int:
        """Add the field's span and return its end. A group or list that fails adds what it read."""
        value, end = self.read(data, position, fields, reading)
        spans.append(Span(self, value, position, end))
        return end

    def end_of(self, data: bytes, position: int, size: Size, fields: Values) -> int:
        end = len(data) if size is None else position + measure(size, fields)
        if end > len(data):
            raise self.too_short(data, position, end)
        return end

    def too_short(self, data: bytes, position: int, end: int) -> LayoutError:
        left = len(data) - position
        return LayoutError(f"{self.name} needs {end - position:,} bytes but {left:,} are left")

    # The methods that Scapy calls.

    def dissect_value(self, data: bytes, fields: Values, depth: int) -> tuple[bytes, Any]:
        """The remaining bytes and the value, for Scapy. A group comes back as a Packet."""
        value, end = self.read(data, 0, fields, Reading())
        return data[end:], value

    def getfield(self, pkt: Packet, s: bytes) -> tuple[bytes, Any]:
        return self.dissect_value(s, values_of(pkt), getattr(pkt, "nesting", 0))

    def addfield(self, pkt: Packet, s: bytes, val: Any) -> bytes:
        return s + self.write(val, values_of(pkt))

    def i2repr(self, pkt: Packet | None, x: Any) -> str:
        return "None" if x is None else self.label(x)


def values_of(packet: Packet) -> Values:
    return ChainMap(packet.fields, packet.default_fields)


def measure(size: int | str | Callable[[Values], int], fields: Values) -> int:
    value: int = (
        size if isinstance(size, int) else fields[size] if isinstance(size, str) else size(fields)
    )
    if value < 0:
        raise LayoutError(f"a length works out as {value}")
    return value
