"""The world as one client sees it."""

from random import Random

from sokudiss.protocols.ogar.view import View


def test_the_running_mass_is_the_sum_over_own_cells():
    random, view, own, sizes = Random(0), View(), set(), {}
    for _ in range(2000):
        id, size, step = random.randrange(6), random.randrange(65_536), random.randrange(20)
        if step < 4:
            view.add_own(id)
            own.add(id)
        elif step < 14:
            view.apply_modern([], [{"id": id, "size": size}, {"id": id, "x": 1, "y": 2}])
            sizes |= {id: size} if id in own else {}
        elif step < 19:
            view.remove([id, id])
            own.discard(id)
            sizes.pop(id, None)
        else:
            view.forget_positions()
            sizes.clear()
        assert view.mass == sum(size * size for size in sizes.values()) / 100
