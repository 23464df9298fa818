"""A capture with bytes changed at random: in payloads, headers, times and lengths."""

from collections.abc import Iterable, Iterator
from random import Random

from sokudiss.capture.frame import Frame
from sokudiss.limits import SECOND

_HEADERS = 54
_EXTREMES = (b"\0" * 4, b"\xff" * 8, b"\xff\xff\xff\x7f", b"\x7f\xff\xff\xff", b"\x1b[/]")


def damaged(frames: Iterable[Frame], share: float, random: Random) -> Iterator[Frame]:
    for frame in frames:
        yield _damage(frame, random) if random.random() < share else frame


def _damage(frame: Frame, random: Random) -> Frame:
    data, luck = bytearray(frame.data), random.random()
    if luck < 0.08:
        seconds, fraction = divmod(frame.time or 0, SECOND)
        return frame._replace(time=(seconds ^ 1 << random.randrange(32)) * SECOND + fraction)
    if luck < 0.1:
        return frame._replace(length=random.getrandbits(random.randint(1, 32)))
    if luck < 0.13:
        return frame._replace(data=frame.data[: random.randrange(len(data) + 1)])
    # Most changes spare the headers, or few packets would get as far as a game's code.
    first = 0 if luck < 0.35 else min(_HEADERS, len(data) * 3 // 4)
    for _ in range(random.randint(1, 3) if data else 0):
        at = random.randrange(first, len(data))
        new = random.choice(_EXTREMES) if random.random() < 0.3 else random.randbytes(1)
        data[at : at + len(new)] = new[: len(data) - at]
    return frame._replace(data=bytes(data))
