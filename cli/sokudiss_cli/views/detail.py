"""-V: every message's full field tree."""

from collections.abc import Iterable, Iterator

from sokudiss.dissection.field_tree import field_tree
from sokudiss.dissection.message import Message
from sokudiss.protocols import registry
from sokudiss.text import printable
from sokudiss.transport.link import LINK_TYPES
from sokudiss_cli.views.hexdump import dump_message
from sokudiss_cli.views.printer import Palette, Printer
from sokudiss_cli.views.times import TimeFormat

_SHOWN_FRAMES = 12


def carrier_lines(message: Message, time: str) -> list[str]:
    """The frame, IP and transport lines."""
    payload, path = message.payload, message.path
    record, source, destination = payload.record, path.source, path.destination
    cut = f" ({len(record.data):,} captured)" if len(record.data) < record.length else ""
    link = LINK_TYPES[record.link_type].name
    transport = (
        f"{path.transport.upper()} {source.port} → {destination.port}, {len(payload.data):,} bytes"
    )
    if path.transport == "tcp":
        transport += f" at {'TLS' if path.encrypted else 'stream'} offset {payload.start:,}"
    if payload.earlier or message.pieces:
        frames = message.frames
        more = f" … {len(frames):,} in all" if len(frames) > _SHOWN_FRAMES else ""
        transport += f", from frames {' '.join(map(str, frames[:_SHOWN_FRAMES]))}{more}"
    return [
        f"Frame {record.number}: {record.length:,} bytes{cut}, {link}, time {time.strip()}",
        f"IPv{6 if ':' in source.address else 4} {source.address} → {destination.address}",
        transport,
    ]


class Detail(Printer):
    def __init__(
        self, time_of: TimeFormat, palette: Palette, with_bytes: bool, code_page: str | None
    ) -> None:
        self._time_of = time_of
        self._palette = palette
        self._with_bytes = with_bytes
        self._code_page = code_page
        self._titles: dict[str, str] = {}

    def texts(self, messages: Iterable[Message]) -> Iterator[str]:
        palette = self._palette
        for message in messages:
            if message.protocol not in self._titles:
                self._titles[message.protocol] = registry.named(message.protocol).title
            carriers = "\n".join(carrier_lines(message, self._time_of(message)))
            title = self._titles[message.protocol]
            lines = [
                f"{palette.dim}{carriers}{palette.off}",
                f"{palette.game}{title}{palette.off} {palette.bold}{message.name}{palette.off}",
            ]
            rows = field_tree(message, self._code_page)
            lines += ["    " * (row.depth + 1) + printable(row.text) for row in rows]
            lines += [f"    {palette.flagged(note)}" for note in message.notes]
            if self._with_bytes:
                lines.append(dump_message(message).rstrip("\n"))
            yield "\n".join(lines) + "\n\n"
