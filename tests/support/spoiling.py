"""Ways in which a capture goes wrong while the game is unharmed. Each takes frames and a Random."""

from sokudiss.limits import MILLISECOND, SECOND
from tests.support.segments import snapped


def _sender(frame):
    return frame.data[26:30] + frame.data[34:36]


def _renumbered(frames):
    return [frame._replace(number=number) for number, frame in enumerate(frames, 1)]


def _stretch(frames, random):
    start = random.choice(frames).time
    return range(start, start + round(random.uniform(0.3, 4) * SECOND))


def _retimed(frames, time_of):
    return [frame._replace(time=time_of(frame)) for frame in frames]


def one_missed(frames, random):
    missed = random.choice(frames[:40] if random.random() < 0.5 else frames)
    return _renumbered([frame for frame in frames if frame is not missed])


def some_missed(frames, random):
    share = random.choice([0.01, 0.05, 0.1, 0.3])
    return _renumbered([frame for frame in frames if random.random() > share])


def stretch_missed(frames, random):
    stretch = _stretch(frames, random)
    return _renumbered([frame for frame in frames if frame.time not in stretch])


def started_late(frames, random):
    return _renumbered(frames[random.randrange(len(frames)) :])


def stopped_early(frames, random):
    return frames[: random.randrange(len(frames)) + 1]


def snap_length(frames, random):
    return snapped(frames, random.choice([54, 64, 68, 96, 128, 256]))


def written_late(frames, random):
    sender, delay = _sender(random.choice(frames)), random.choice([1, 2, 10, 50]) * MILLISECOND
    return _renumbered(sorted(frames, key=lambda f: f.time + delay * (_sender(f) == sender)))


def stray_time(frames, random):
    stray, error = random.choice(frames), random.choice([-3600, -2, -0.3, 0.3, 2, 3600]) * SECOND
    return _retimed(frames, lambda frame: frame.time + round(error) * (frame is stray))


def stray_times(frames, random):
    first, error = random.choice(frames).number, random.choice([-3600, -2, 2, 3600]) * SECOND
    strays = range(first, first + random.choice([2, 5, 20]))
    return _retimed(frames, lambda frame: frame.time + error * (frame.number in strays))


def first_time_early(frames, random):
    time = random.choice([0, frames[0].time - 3600 * SECOND])
    return [frames[0]._replace(time=time), *frames[1:]]


def clock_step(frames, random):
    first = random.choice(frames).number
    step = round(random.choice([-3600, -5, -1, -0.2, 0.7, 3, 3600]) * SECOND)
    return _retimed(frames, lambda frame: frame.time + step * (frame.number >= first))


def clock_standstill(frames, random):
    stretch = _stretch(frames, random) if random.random() < 0.7 else range(frames[0].time, 1 << 63)
    return _retimed(frames, lambda f: stretch.start if f.time in stretch else f.time)


def coarse_clock(frames, random):
    tick = random.choice([SECOND, SECOND // 10, SECOND // 64])
    return _retimed(frames, lambda frame: frame.time - frame.time % tick)


SPOILERS = [
    one_missed,
    some_missed,
    stretch_missed,
    started_late,
    stopped_early,
    snap_length,
    written_late,
    stray_time,
    stray_times,
    first_time_early,
    clock_step,
    clock_standstill,
    coarse_clock,
]
