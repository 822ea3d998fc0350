"""Tracing a neighbour's closeness back to the original features.

Every reduction is linear, z = A x, so a squared distance |dz|^2 is the sum over the features of
dx * (A' dz). A feature's contribution is its term for the average training case, less its term
for the neighbour.
"""

from typing import Any

import numpy as np
import pandas as pd

from fastdr._comparison.model import Model, Votes
from fastdr._linalg.blocks import row_blocks
from fastdr._machine.blas import blas_threads
from fastdr._machine.memory import Array
from fastdr._machine.tuning import EXPLANATION_BLOCK_BYTES


def explanation(model: Model, votes: Votes, sample_names: Array, count: int) -> pd.DataFrame:
    """A row for each predicted sample and each of its neighbours."""
    cases, neighbors, k = model.cases, votes.neighbors, model.k
    names, centre = model.names, cases.mean(axis=0)
    firsts = model.sources.searchsorted(np.arange(len(names)))
    features, contributions = [], []
    with blas_threads(1):
        scatter = sum(_terms(model, block - centre).sum(axis=0) for _, block in row_blocks(cases))
        for start, block in row_blocks(votes.prepared, EXPLANATION_BLOCK_BYTES // k):
            average = _terms(model, block - centre) + scatter / len(cases)
            near = cases[neighbors[start : start + len(block)].ravel()]
            parts = average.repeat(k, axis=0) - _terms(model, block.repeat(k, axis=0) - near)
            if model.levels:
                parts = np.add.reduceat(parts, firsts, axis=1)
            leading = _largest(parts, count)
            parts = np.take_along_axis(parts, leading, axis=1)
            ends = np.count_nonzero(parts > 0, axis=1).tolist()
            features += _tuples(names[leading], ends)
            contributions += _tuples(parts, ends)

    answered = votes.codes >= 0
    return pd.DataFrame(
        {
            "sample": sample_names[answered].repeat(k),
            "prediction": model.classes[votes.codes[answered]].repeat(k),
            "rank": np.tile(np.arange(1, k + 1), len(neighbors)),
            "case": model.case_names[neighbors.ravel()],
            "label": model.classes[model.codes[neighbors.ravel()]],
            "distance": votes.distances.ravel(),
            "features": features,
            "contributions": contributions,
        }
    )


def _largest(parts: Array, count: int) -> Array:
    """The columns of each row's largest values, in order. Of equal values the first leads."""
    last = min(count, parts.shape[1]) - 1
    keys = -parts
    # Once all the others are equal, they take almost no time to sort.
    keys[keys > np.partition(keys, last)[:, [last]]] = np.inf
    return keys.argsort(kind="stable")[:, :count]


def _tuples(rows: Array, ends: list[int]) -> list[tuple[Any, ...]]:
    return [tuple(row[:end]) for row, end in zip(rows.tolist(), ends, strict=True)]


def _terms(model: Model, differences: Array) -> Array:
    """From differences of prepared rows to each column's term of their squared distance."""
    back = np.zeros_like(differences)
    for one, factor in model.weighted_maps:
        if one.ndim == 1:
            back[:, one] += differences[:, one] * factor * factor
        else:
            back += (differences @ one.T * factor * factor) @ one
    return differences * back
