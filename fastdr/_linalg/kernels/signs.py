"""The sign rule for components."""

from fastdr._machine import vectors as vec
from fastdr._machine.jit import kernel
from fastdr._machine.memory import Array


@kernel
def orient(vectors: Array, key: int, signs: Array) -> None:
    """Flip `vectors[:, a]` if the first largest magnitude in `vectors[key, a]` is negative.

    `signs[a]` is set to the factor, 1 or -1.
    """
    (n_kinds, count, width), lanes = vectors.shape, vec.lanes(vectors, 2)
    for a in range(count):
        start = (key * count + a) * width
        high = low = vec.zeros(vectors, lanes, 1)
        for at in range(0, width, lanes):
            run = vec.load_first(vectors, start + at, lanes, width - at)
            high, low = vec.maximum(high, run), vec.minimum(low, run)
        highest, lowest = vec.largest(high), vec.smallest(low)
        negative = -lowest > highest
        if -lowest == highest:
            for value in vectors[key, a]:
                if abs(value) == highest:
                    negative = value < 0
                    break
        signs[a] = -1 if negative else 1
        for kind in range(n_kinds if negative else 0):
            start = (kind * count + a) * width
            for at in range(0, width, lanes):
                run = vec.load_first(vectors, start + at, lanes, width - at)
                vec.store_first(vectors, start + at, -run, width - at)
