"""One step of Lloyd's k-means, from squared distances that are already summed."""

import numpy as np

from fastdr._machine import vectors as vec
from fastdr._machine.jit import kernel
from fastdr._machine.memory import Array
from fastdr._machine.tuning import CLUSTER_BRANCHES


@kernel
def assign(X: Array, squares: Array, labels: Array, least: Array, sums: Array) -> None:
    """Note each row's nearest centre and its square, and add the row to that centre's sums."""
    width, n_centres, lanes = X.shape[1], len(sums), vec.lanes(sums, 2)
    is_centre = vec.iota(squares, CLUSTER_BRANCHES) < n_centres
    for row in range(len(X)):
        run = vec.load(squares, row * CLUSTER_BRANCHES, CLUSTER_BRANCHES)
        run = vec.where(is_centre, vec.minimum(run, np.inf), np.inf)
        least[row] = vec.smallest(run)
        labels[row] = label = vec.lowest_bit(vec.bits(run == least[row]))
        for column in range(0, width, lanes):
            left, at = width - column, label * width + column
            x = vec.cast(vec.load_first(X, row * width + column, lanes, left), sums)
            vec.store_first(sums, at, vec.load_first(sums, at, lanes, left) + x, left)
