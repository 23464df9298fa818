"""Classic pcap (draft-ietf-opsawg-pcap)."""

from collections.abc import Iterator
from io import BufferedIOBase
from struct import Struct, unpack_from

from sokudiss.capture.chunks import refill
from sokudiss.capture.frame import RawFrame
from sokudiss.limits import SECOND

_FILE_HEADER = 24
# By magic number: nanoseconds per tick, and record header size. The last is Kuznetzov's format.
_FLAVOURS = {0xA1B2C3D4: (1000, 16), 0xA1B23C4D: (1, 16), 0xA1B2CD34: (1000, 24)}
MAGICS = {
    Struct(f"{order}I").pack(magic): (order, *flavour)
    for magic, flavour in _FLAVOURS.items()
    for order in "<>"
}


def read_pcap(stream: BufferedIOBase, data: bytes) -> Iterator[list[RawFrame]]:
    """`data` is what has been read from the stream so far."""
    order, tick, header_size = MAGICS[data[:4]]
    data = refill(stream, data, _FILE_HEADER)
    # The upper bits describe the frame check sequence, which the IP length cuts off anyway.
    link_type = unpack_from(f"{order}I", data, 20)[0] & 0xFFFF
    read_header = Struct(f"{order}IIII").unpack_from
    number, position = 0, _FILE_HEADER
    current_second = second_start = 0
    while data:
        frames = []
        size, needed = len(data), header_size
        while (start := position + header_size) <= size:
            seconds, ticks, captured, length = read_header(data, position)
            if (end := start + captured) > size:
                needed += captured
                break
            number += 1
            if seconds != current_second:
                current_second, second_start = seconds, seconds * SECOND
            time = second_start + ticks * tick
            frames.append((number, time, data[start:end], length, link_type))
            position = end
        if frames:
            yield frames
        data, position = refill(stream, data[position:], needed), 0
