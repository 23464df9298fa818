"""The targets: plain functions of bytes, which raise on a fault.

Where the input becomes a capture, its first byte picks the command and whether to force -d.
"""

import struct
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from ipaddress import ip_address
from itertools import count, cycle
from typing import NamedTuple

from sokudiss.capture.file import CaptureFile
from sokudiss.capture.frame import Frame
from sokudiss.dissection.message import Message
from sokudiss.errors import CaptureError
from sokudiss.filters.catalog import Catalog
from sokudiss.filters.display_filter import DisplayFilter
from sokudiss.filters.field import FilterError
from sokudiss.protocols import registry
from sokudiss.protocols.rtype.layers import release
from sokudiss.transport.addresses import Endpoint
from sokudiss.transport.ip import UDP
from sokudiss.transport.link import ETHERNET, LINK_TYPES
from sokudiss.transport.network import NetworkDecoder
from sokudiss.transport.outer_layers import retrace
from sokudiss.transport.path import ACK, SYN
from sokudiss.transport.proxy import build_header
from tools.encapsulations import FORMS
from tools.fuzz import seeds
from tools.fuzz.commands import COMMANDS, Refused, exercise, on_disk, sokudiss
from tools.fuzz.script import SEPARATOR, Step, Wrap, frames_of, script_of
from tools.games import ogar, retroarch
from tools.synthetic import START, Recording, pcap_bytes

_FORCED = 0x80


class Target(NamedTuple):
    run: Callable[[bytes], None]
    seeds: Callable[[], Iterable[bytes]]


def _through_commands(
    capture_of: Callable[[bytes], bytes],
    bodies: Callable[[], Iterable[bytes]],
    forcing: Sequence[str] = (),
    options: Sequence[str] = (),
) -> Target:
    def run(data: bytes) -> None:
        choice = int.from_bytes(data[:1])
        command = list(COMMANDS)[choice % _FORCED % len(COMMANDS)]
        rules = forcing if choice & _FORCED else ()
        exercise(command, capture_of(data[1:]), [*options, *(f"-d{rule}" for rule in rules)])

    def with_choices() -> Iterator[bytes]:
        choices = cycle(range(len(COMMANDS)))
        for body in bodies():
            yield from (bytes([forced | next(choices)]) + body for forced in (0, _FORCED, 0))

    return Target(run, with_choices)


def _refusable(target: Target) -> Target:
    def run(data: bytes) -> None:
        with suppress(Refused):
            target.run(data)

    return target._replace(run=run)


def _read_frames(data: bytes) -> None:
    """Without the commands, which would take nearly all the time."""
    with on_disk(data) as path, suppress(CaptureError), CaptureFile(path) as capture:
        numbers = [frame[0] for frames in capture.batches() for frame in frames]
        assert numbers == sorted(set(numbers))


def _raw_frames(data: bytes) -> bytes:
    """A link type, then frames, each led by how much the snap length took from it."""
    link_type = list(LINK_TYPES)[int.from_bytes(data[:1]) % len(LINK_TYPES)]
    frames = (
        Frame(n, START + n * 1_000_000, piece[1:], len(piece) - 1 + piece[0], link_type)
        for n, piece in enumerate(filter(None, data[1:].split(SEPARATOR)), 1)
    )
    return pcap_bytes(frames, link_type)


def _fragments(frame: bytes) -> Iterator[list[bytes]]:
    """An Ethernet frame's UDP datagram in pieces of 16 bytes: over IPv4, then over IPv6."""
    body = frame[34:]
    pieces = [(at, body[at : at + 16], at + 16 < len(body)) for at in range(0, len(body), 16)]
    yield [
        frame[14:16] + struct.pack("!HHH", 20 + len(p), 7, at // 8 | more << 13) + frame[22:34] + p
        for at, p, more in pieces
    ]
    addresses = b"".join(ip_address(f"2001:db8::{host}").packed for host in (1, 2))
    yield [
        struct.pack("!IHBB32sBxHI", 6 << 28, 8 + len(p), 44, 64, addresses, UDP, at | more, 7) + p
        for at, p, more in pieces
    ]


def _raw_frame_seeds() -> Iterator[bytes]:
    frames = [frame.data for frame in seeds.sample_frames(seeds.samples("soku")[0])[:6]]
    packets = [frame[14:] for frame in frames]
    wifi = b"\x08\x01" + bytes(22) + b"\xaa\xaa\x03\0\0\0\x08\0"
    by_link_type = [
        (ETHERNET, [frame[:12] + b"\x81\0\0\1" + frame[12:] for frame in frames]),
        (ETHERNET, [f.data for f in seeds.sample_frames(seeds.samples("retroarch")[0])[:12]]),
        (105, [wifi + packet for packet in packets]),
        (127, [b"\0\0\x08\0\0\0\0\0" + wifi + packet for packet in packets]),
        *((101, pieces) for frame in frames[:3] for pieces in _fragments(frame)),
    ]
    for link_type, pieces in by_link_type:
        index = list(LINK_TYPES).index(link_type)
        yield bytes([index]) + SEPARATOR.join(b"\0" + piece for piece in pieces)


def _tunnel_seeds() -> Iterator[bytes]:
    frame = seeds.sample_frames(seeds.samples("soku")[0])[0].data
    for form in FORMS.values():
        packets = [frame[14:], *(piece for pieces in _fragments(frame) for piece in pieces)]
        index = list(LINK_TYPES).index(form.link_type)
        yield bytes([index]) + SEPARATOR.join(b"\0" + form.wrap(packet) for packet in packets)


def _headers(data: bytes) -> None:
    """One frame through the link and tunnel parsers alone, which is far faster than a command."""
    link_type = list(LINK_TYPES)[int.from_bytes(data[:1]) % len(LINK_TYPES)]
    frame = Frame(1, START, data[2:], len(data[2:]) + int.from_bytes(data[1:2]), link_type)
    for payload in NetworkDecoder().payloads([frame]):
        assert payload.data in retrace(frame, payload.path.key)[1]


def _header_seeds() -> Iterator[bytes]:
    return (seed.partition(SEPARATOR)[0] for seed in _tunnel_seeds())


def _proxy_seeds() -> Iterator[bytes]:
    upgrade = b"GET / HTTP/1.1\r\nUpgrade: websocket\r\n\r\n"
    for version in (1, 2):
        for address in ("192.0.2.9", "2001:db8::9", None):
            ends = (Endpoint(address, 1), Endpoint(address, 2)) if address else None
            header = build_header(version, ends)
            for said in ([header + upgrade], [header[:9], header[9:], upgrade]):
                yield script_of(Step(1, 0, True, data) for data in said)


def _offload_seeds() -> Iterator[bytes]:
    for name in ("soku", "aoe2", "rtype"):
        for sample in seeds.samples(name):
            said = [
                m.payload.data for m in seeds.sample_messages(sample) if m.path.transport == "udp"
            ]
            yield script_of(Step(1, 0, False, data) for data in [*said[:8], said[-1] * 3])


_SEGMENT = struct.Struct("BBhhBB")
_INPUTS = b"".join(retroarch.joypad(frame, 1) for frame in range(1700))


def _segments(data: bytes) -> bytes:
    """Any numbers and flags over one stream of inputs, whose sequence numbers wrap at once."""
    recording, ends = Recording(), (retroarch.CLIENT, retroarch.HOST)
    whole = data[: len(data) - len(data) % _SEGMENT.size]
    for side, flags, start, acknowledged, size, pause in _SEGMENT.iter_unpack(whole):
        source, destination = ends[::-1] if side & 1 else ends
        sequence = start - 50 + (side >> 4 << 28 if side & 2 else 0)
        piece, at = _INPUTS[start:][:size], recording.now + pause**3 / 1e5
        recording.tcp(source, destination, sequence, acknowledged - 50, flags, piece, at)
    return pcap_bytes(recording.frames())


def _segment_seeds() -> Iterator[bytes]:
    opening = _SEGMENT.pack(0, SYN, -1, 0, 0, 1) + _SEGMENT.pack(1, SYN | ACK, -1, 0, 0, 1)
    for order in (range(8), (0, 2, 1, 1, 5, 3, 7)):
        talk = b"".join(_SEGMENT.pack(s, ACK, 30 * n, 30 * n, 30, 9) for n in order for s in (0, 1))
        yield from (opening + talk, talk)


def _game(
    name: str,
    port: int,
    scripts: Callable[[], Iterable[bytes]],
    wrap: Wrap = lambda data, _: data,
    options: Sequence[str] = (),
) -> Target:
    parts = registry.named(name).parts
    transports = ["udp"] * bool(parts.datagrams) + ["tcp"] * bool(parts.streams)
    return _through_commands(
        lambda script: pcap_bytes(frames_of(script, port, wrap)),
        scripts,
        [f"{transport}.port==1-65535,{name}" for transport in transports],
        options,
    )


def _protocol(
    name: str, port: int, wrap: Wrap = lambda data, _: data, unwrap: seeds.Unwrap = lambda _: None
) -> Target:
    return _game(name, port, lambda: seeds.message_scripts(seeds.samples(name), port, unwrap), wrap)


def _soku_wrap(plain: bytes, _: bool) -> bytes:
    packed = zlib.compress(plain)
    return bytes([0x0D, 9, len(packed) & 0xFF]) + packed


def _first_part(message: Message) -> bytes | None:
    return message.parts[0].data if message.parts else None


def _rtype_wrap(plain: bytes, _: bool) -> bytes:
    return release.wrap(plain[: release.DATA_HEADER] + zlib.compress(plain[release.DATA_HEADER :]))


def _rtype_unwrap(message: Message) -> bytes | None:
    content = _first_part(message)
    return content and message.data[: release.DATA_HEADER] + content


def _ogar_unwrap(message: Message) -> bytes | None:
    return message.data if message.payload.data[0] == 0x82 else None


def _websocket_seeds() -> Iterator[bytes]:
    yield from seeds.packet_scripts(seeds.samples("ogar_ffa"), 443)
    terms = b"\r\nUpgrade: websocket\r\nSec-WebSocket-Extensions: permessage-deflate\r\n\r\n"
    # The last three: "\2" compressed, whole and then in two fragments around a ping.
    said = [b"GET / HTTP/1.1" + terms, b"HTTP/1.1 101 OK" + terms, b"\x82\x01\2"]
    said += [b"\xc2\3\x62\2\0", b"\x42\1\x62\x89\0", b"\x80\2\2\0"]
    yield script_of(Step(int(not n), int(bool(n)), True, data) for n, data in zip(count(), said))


_FILTERS = [
    "soku.frame_id >= 5 && !(soku.inputs & 0x10) or soku.type in {1, 2..5}",
    'ip.src == 192.0.2.0/24 xor retroarch.nickname matches "(?i)a.*" ^^ frame.time_relative < 1.5',
    'udp.payload[0:2,-1] == 0d:03:00 || lower(retroarch.nickname) contains "\\x41\\u00e9"',
    "{frame.len + 2} * count(ogar.added.id) % 3 != len(ip.src) / 'a'",
    'ogar.added.x > ogar.added.y and rtype.entity not in {0x1f 017} and aoe2.message ~ r"\\d"',
]


@cache
def _filtered() -> tuple[Catalog, list[Message]]:
    kinds = {m.layout: m for sample in seeds.samples("") for m in seeds.sample_messages(sample)}
    return Catalog(), list(kinds.values())


def _filter(data: bytes) -> None:
    catalog, messages = _filtered()
    try:
        display_filter = DisplayFilter(data.decode(errors="surrogateescape"), catalog)
    except FilterError:
        return
    assert list(display_filter.select(messages)) == list(filter(display_filter, messages))


def _filter_seeds() -> Iterator[bytes]:
    yield from map(str.encode, _FILTERS)
    for field, example in zip(list(_filtered()[0])[::10], cycle(["== 1", '> "a"', "[1] & 01"])):
        yield f"{field.name} {example}".encode()


def _small_capture() -> bytes:
    return pcap_bytes(seeds.sample_frames(seeds.samples("retroarch")[0])[:12])


def _expectation(data: bytes) -> None:
    with on_disk(_small_capture()) as capture:
        capture.with_suffix(".expected.jsonl").write_bytes(data)
        sokudiss("check", capture, "--junit", capture.with_suffix(".xml"), may_fail=True)


def _expectation_seeds() -> Iterator[bytes]:
    with on_disk(_small_capture()) as capture:
        for options in ([], ["-dtcp.port==55435,retroarch", "--encoding=cp932"]):
            sokudiss("check", capture, "--update", *options)
            yield capture.with_suffix(".expected.jsonl").read_bytes()


TARGETS = {
    "capture": _refusable(_through_commands(bytes, seeds.capture_files)),
    "containers": Target(_read_frames, seeds.container_files),
    "har": _refusable(_through_commands(bytes, seeds.har_files)),
    "ip": _through_commands(_raw_frames, _raw_frame_seeds, ["udp.port==1-65535,soku"]),
    "headers": Target(_headers, _header_seeds),
    "tunnels": _through_commands(_raw_frames, _tunnel_seeds, ["udp.port==1-65535,soku"]),
    "proxy": _game("ogar", 443, _proxy_seeds),
    "offload": _game("rtype", 4242, _offload_seeds),
    "tcp": _through_commands(_segments, _segment_seeds, ["tcp.port==55435,retroarch"]),
    "tls": _game(
        "ogar",
        443,
        lambda: seeds.packet_scripts(seeds.samples("ogar_tls"), 443),
        options=["--keylog", str(seeds.SAMPLES / "ogar_tls13.keylog")],
    ),
    "websocket": _game("ogar", 443, _websocket_seeds),
    "soku": _protocol("soku", 10800, _soku_wrap, _first_part),
    "retroarch": _protocol("retroarch", 55435),
    "ogar": _protocol("ogar", 443, ogar.frame, _ogar_unwrap),
    "aoe2": _protocol("aoe2", 2350),
    "rtype": _protocol("rtype", 4242, _rtype_wrap, _rtype_unwrap),
    "filter": Target(_filter, _filter_seeds),
    "expectation": _refusable(Target(_expectation, _expectation_seeds)),
}
