"""Tracing a neighbour's closeness back to the original features.

Every reduction is linear, z = A x, so a squared distance |dz|^2 is the sum over the features of
dx * (A' dz). A feature's contribution is its term for the average training case, less its term
for the neighbour.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from fastdr._comparison.result import Comparison
from fastdr._linalg.blocks import row_blocks
from fastdr._machine.blas import blas_threads
from fastdr._machine.memory import Array
from fastdr._steps.encoding import sources

# The several temporaries of a block of differences then stay in the cache.
_BLOCK_BYTES = 1 << 18


def explanation(pipeline: Any, result: Comparison, X: Any, count: int) -> pd.DataFrame:
    n_preparing = 1 + ("standardize" in pipeline.named_steps)
    prepare, reduce, knn = pipeline[:n_preparing], pipeline[n_preparing:-1], pipeline[-1]
    cases, samples = (np.asarray(prepare.transform(rows)) for rows in (result._as_given(), X))
    reduced = reduce.transform(samples) if len(reduce) else samples
    distances, neighbors = knn.kneighbors(reduced)
    neighbors = getattr(pipeline, "order_", np.arange(len(cases)))[neighbors]

    n_samples, k = neighbors.shape
    names = result._columns().to_numpy()
    firsts = sources(len(names), pipeline[0].levels_).searchsorted(np.arange(len(names)))
    terms, centre = _distance_terms(pipeline, cases.shape[1]), cases.mean(axis=0)
    features, contributions = [], []
    with blas_threads(1):
        scatter = sum(terms(block - centre).sum(axis=0) for _, block in row_blocks(cases))
        for start, block in row_blocks(samples, _BLOCK_BYTES // k):
            average = terms(block - centre) + scatter / len(cases)
            near = cases[neighbors[start : start + len(block)].ravel()]
            parts = average.repeat(k, axis=0) - terms(block.repeat(k, axis=0) - near)
            if pipeline[0].levels_:
                parts = np.add.reduceat(parts, firsts, axis=1)
            leading = np.argsort(-parts, kind="stable")[:, :count]
            parts = np.take_along_axis(parts, leading, axis=1)
            ends = np.count_nonzero(parts > 0, axis=1).tolist()
            features += _tuples(names[leading], ends)
            contributions += _tuples(parts, ends)

    case_names = np.arange(len(cases)) if result._sample_names is None else result._sample_names
    sample_names = X.index if isinstance(X, pd.DataFrame) else pd.RangeIndex(n_samples)
    return pd.DataFrame(
        {
            "sample": sample_names.to_numpy().repeat(k),
            "prediction": knn.predict(reduced).repeat(k),
            "rank": np.tile(np.arange(1, k + 1), n_samples),
            "case": case_names[neighbors.ravel()],
            "label": result.y[neighbors.ravel()],
            "distance": distances.ravel(),
            "features": features,
            "contributions": contributions,
        }
    )


def _tuples(rows: Array, ends: list[int]) -> list[tuple[Any, ...]]:
    return [tuple(row[:end]) for row, end in zip(rows.tolist(), ends, strict=True)]


def _distance_terms(pipeline: Any, width: int) -> Callable[[Array], Array]:
    """From differences of prepared rows to each column's term of their squared distance."""
    reducer = pipeline.named_steps.get("reduce")
    reducers = [part for _, part in getattr(reducer, "transformer_list", [(None, reducer)])]
    maps = [_linear_map(part, width) for part in reducers]
    ends = np.cumsum([len(one) for one in maps])
    scaler = pipeline.named_steps.get("rescale")
    factors = np.ones(ends[-1]) if scaler is None else scaler.scaling_[3]
    weighted = list(zip(maps, np.split(factors, ends[:-1]), strict=True))

    def terms(differences: Array) -> Array:
        back = np.zeros_like(differences)
        for one, factor in weighted:
            if one.ndim == 1:
                back[:, one] += differences[:, one] * factor * factor
            else:
                back += (differences @ one.T * factor * factor) @ one
        return differences * back

    return terms


def _linear_map(reducer: Any, width: int) -> Array:
    """A matrix with a row per output, or the numbers of the columns that are passed on."""
    if hasattr(reducer, "get_support"):
        return reducer.get_support(indices=True)
    if hasattr(reducer, "x_weights_"):
        return reducer.x_weights_.T
    return getattr(reducer, "components_", np.arange(width))
