"""Classic pcap (draft-ietf-opsawg-pcap)."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from struct import Struct, error, unpack_from

from sokudiss.capture.chunks import Chunks
from sokudiss.capture.frame import Contents, RawFrame
from sokudiss.capture.signatures import PCAP_MAGICS, SIGNATURE_SIZE, format_of
from sokudiss.limits import KIB, SECOND

_FILE_HEADER = 24
_LARGEST_USUAL_PACKET = 256 * KIB


def read_pcap(chunks: Chunks, contents: Contents) -> Iterator[list[RawFrame]]:
    """The frames of one pcap file. Any file that follows it stays in `chunks`."""
    data = chunks.refill(b"", _FILE_HEADER)
    order, tick, header_size = PCAP_MAGICS[data[:4]]
    # The upper bits describe the frame check sequence, which the IP length cuts off anyway.
    link_type = unpack_from(f"{order}I", data, 20)[0] & 0xFFFF
    read_header = Struct(f"{order}IIII").unpack_from
    position = _FILE_HEADER
    current_second = second_start = 0
    while data:
        frames, needed = [], header_size
        with suppress(error):  # The next header is not whole.
            for number in count(contents.last_number + 1):
                seconds, ticks, captured, length = read_header(data, position)
                if seconds != current_second:
                    # A time can equal a signature, so the lengths must be wrong for a packet too.
                    is_packet = 0 < captured <= length <= _LARGEST_USUAL_PACKET
                    if not is_packet and format_of(data[position : position + SIGNATURE_SIZE]):
                        needed = 0
                        break
                    current_second, second_start = seconds, seconds * SECOND
                start = position + header_size
                position = start + captured
                time = second_start + ticks * tick
                frames.append((number, time, data[start:position], length, link_type))
        if position > len(data):
            frames.pop()
            position, needed = start - header_size, header_size + captured
        contents.last_number += len(frames)
        if frames:
            yield frames
        if not needed:
            chunks.unread(data[position:])
            return
        data, position = chunks.refill(data[position:], needed), 0
