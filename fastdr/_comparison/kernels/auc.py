"""The area under the ROC curve of vote counts, under many weightings of the samples at once."""

from fastdr._machine import vectors as vec
from fastdr._machine.jit import kernel
from fastdr._machine.memory import Array
from fastdr._machine.tuning import AUC_LANES as LANES


@kernel
def ordered_pairs(votes: Array, positive: Array, weights: Array, tally: Array, out: Array) -> None:
    """Weigh the (positive, negative) pairs that each row of `votes` orders rightly; ties by half.

    `votes` is configurations x samples, `weights` samples x weightings and `out` configurations
    x weightings. Each lane is a weighting. `tally` is scratch: (most votes + 1) x 2 x LANES zeros.
    """
    n_weightings = weights.shape[1]
    nothing = vec.zeros(weights, LANES, 1)
    for first in range(0, n_weightings, LANES):
        count = n_weightings - first
        for row in range(len(votes)):
            for sample in range(len(positive)):
                at = (2 * votes[row, sample] + positive[sample]) * LANES
                weight = vec.load_first(weights, sample * n_weightings + first, LANES, count)
                vec.store(tally, at, vec.load(tally, at, LANES) + weight)
            pairs = below = nothing
            for at in range(0, tally.size, 2 * LANES):
                negatives = vec.load(tally, at, LANES)
                pairs = pairs + vec.load(tally, at + LANES, LANES) * (below + negatives * 0.5)
                below = below + negatives
                vec.store(tally, at, nothing)
                vec.store(tally, at + LANES, nothing)
            vec.store_first(out, row * n_weightings + first, pairs, count)
