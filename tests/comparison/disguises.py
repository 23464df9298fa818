"""Changes to a capture that must not hide which packets it shares with another.

Each takes Ethernet frames with plain IPv4 headers.
"""

from random import Random

from sokudiss.limits import SECOND
from tools.synthetic import pcap_bytes

_ICMP, _UDP = 1, 17
_SUBSTITUTES = bytes(Random(1).sample(range(256), 256))


def saved(folder, *captures):
    paths = [folder / f"{number}.pcap" for number in range(len(captures))]
    for path, frames in zip(paths, captures, strict=True):
        path.write_bytes(pcap_bytes(frames))
    return paths


def retimed(frames, seconds, parts_per_million=0):
    start, offset = frames[0].time if frames else 0, round(seconds * SECOND)
    return [
        frame._replace(time=frame.time + offset + (frame.time - start) * parts_per_million // 10**6)
        for frame in frames
    ]


def without_ids(frames):
    return [frame._replace(data=frame.data[:18] + bytes(2) + frame.data[20:]) for frame in frames]


def scrambled(frames):
    """A game that nothing decodes: other ports and other bytes, but equal datagrams stay equal."""

    def scramble(data):
        start = {_UDP: 34, _ICMP: 62}.get(data[23])
        if start is None:
            return data
        ports, header, payload = data[start:][:4], data[start + 4 :][:4], data[start + 8 :]
        return (
            data[:start] + ports.translate(_SUBSTITUTES) + header + payload.translate(_SUBSTITUTES)
        )

    return [frame._replace(data=scramble(frame.data)) for frame in frames]
