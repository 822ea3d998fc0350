"""Rousson and Gasser's simple components of a correlation matrix, by the rules of R's `sca`.

A block component adds up a group of correlated features. A difference component sets some
features against others, with integer weights that sum to zero.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from fastdr._machine.memory import Array

LINKAGES: dict[str, Callable[..., Array]] = {
    "median": np.median,
    "single": np.max,
    "complete": np.min,
}
CRITERIA = ("csv", "blp")
# Without a count, differences are added until there are this many components, as in R.
USUAL_COUNT = 5
# A variance or an eigenvector's entry below this is rounding: both are of order 1.
NEGLIGIBLE = 1e-10


class SimpleSystem(NamedTuple):
    weights: Array  # Integers, a row per component, blocks first.
    n_blocks: int
    variances: Array
    optimality: float


def simple_components(
    S: Array,
    n_components: int | None,
    n_blocks: int | None,
    max_block_correlation: float,
    linkage: str,
    criterion: str,
    within_blocks: bool,
    invert_signs: bool,
) -> SimpleSystem:
    """Fewer components than asked come back when no further difference adds any variance."""
    S, signs = (S + S.T) / 2, np.ones(len(S), np.int64)
    if invert_signs:
        leading = _leading_vector(S)
        signs[leading < 0 if (leading < 0).sum() <= (leading > 0).sum() else leading > 0] = -1
        S = S * np.outer(signs, signs)
    blocks = _Blocks(S, LINKAGES[linkage])
    while len(blocks.order) > (n_blocks or n_components or len(S)) or (
        not n_blocks and blocks.correlations.largest() > max_block_correlation
    ):
        blocks.merge_closest()
    members = [blocks.members[block] for block in blocks.order]
    rows = [np.bincount(block, minlength=len(S)) for block in members]
    residual = _Residual(S, criterion)
    for row in rows:
        residual.remove(row)
    scopes = members if within_blocks else [np.arange(len(S))]
    while len(rows) < (n_components or USUAL_COUNT):
        if (difference := _best_difference(residual, scopes)) is None:
            break
        residual.remove(difference)
        rows.append(difference)
    weights = np.array(rows)
    variances = (weights @ S * weights).sum(axis=1) / (weights**2).sum(axis=1)
    order = np.lexsort((-variances, np.arange(len(rows)) >= len(members)))
    optimality = _optimality(S, weights[order], criterion)
    return SimpleSystem(weights * signs, len(members), variances, optimality)


def _leading_vector(S: Array) -> Array:
    """The first eigenvector, signed so that its first entry that is not zero is positive."""
    vector = eigh(S, subset_by_index=[len(S) - 1] * 2, driver="evx")[1][:, 0]
    vector[abs(vector) < NEGLIGIBLE] = 0
    return vector * np.sign(vector[vector != 0][0])


class _Pairs:
    """A symmetric table that keeps each row's maximum, so that a merge need not scan it all."""

    def __init__(self, values: Array) -> None:
        self.values = values
        np.fill_diagonal(values, -np.inf)
        self.tops = values.max(axis=1)

    def largest(self) -> float:
        return self.tops.max()

    def replace(self, index: int, others: Array, values: Array) -> None:
        row = np.full(len(self.tops), -np.inf)
        row[others] = values
        stale = (self.values[index] == self.tops) & (row < self.tops)
        stale[index] = True
        self.values[index] = self.values[:, index] = row
        np.maximum(self.tops, row, out=self.tops)
        self.tops[stale] = self.values[stale].max(axis=1)


class _Blocks:
    """Groups of features, each known by the number of one of its members."""

    def __init__(self, S: Array, link: Callable[..., Array]) -> None:
        self.S, self.link = S, link
        self.members = [np.array([feature]) for feature in range(len(S))]
        self.block_of, self.order = np.arange(len(S)), np.arange(len(S))
        self.sizes, self.variances = np.ones(len(S), np.int64), np.ones(len(S))
        self.links, self.correlations = _Pairs(S.copy()), _Pairs(abs(S))

    def merge_closest(self) -> None:
        kept, gone = self._closest()
        merged = self.members[kept] = np.union1d(self.members[kept], self.members[gone])
        self.block_of[merged], self.sizes[kept] = kept, len(merged)
        others = self.order[(self.order != kept) & (self.order != gone)]
        rows = self.S[merged]
        covariances = np.bincount(self.block_of, rows.sum(axis=0), len(self.S))
        self.variances[kept] = covariances[kept] / len(merged)
        spreads = np.sqrt(np.maximum(self.variances * self.sizes, NEGLIGIBLE))
        correlations = abs(covariances[others]) / (spreads[others] * spreads[kept])
        for pairs, values in (
            (self.links, self._links_to(rows, others)),
            (self.correlations, correlations),
        ):
            pairs.replace(kept, others, values)
            pairs.replace(gone, others[:0], values[:0])
        order = self.order[self.order != gone]
        self.order = order[np.argsort(-self.variances[order], kind="stable")]

    def _closest(self) -> tuple[int, int]:
        """The pair of blocks with the strongest link; the last in the present order wins a tie."""
        strongest = self.links.largest()
        tied = self.order[self.links.tops[self.order] == strongest]
        first, second = np.argwhere(np.triu(self.links.values[np.ix_(tied, tied)] == strongest))[-1]
        return tied[first], tied[second]

    def _links_to(self, rows: Array, others: Array) -> Array:
        """The link from the features of `rows` to each other block, all of one size at a time."""
        by_block = np.argsort(self.block_of, kind="stable")
        starts = np.searchsorted(self.block_of[by_block], others)
        links = np.empty(len(others))
        for size in np.unique(self.sizes[others]):
            same = self.sizes[others] == size
            columns = by_block[starts[same, None] + np.arange(size)]
            links[same] = self.link(rows.T[columns].reshape(len(columns), -1), axis=1)
        return links


class _Residual:
    """The covariance that the components so far leave unexplained."""

    def __init__(self, S: Array, criterion: str) -> None:
        self.matrix, self.criterion = S.copy(), criterion

    def worth(self, features: Array, patterns: Array) -> Array:
        """What each row of weights on `features` adds: its own variance, or all it predicts."""
        units = patterns / np.linalg.norm(patterns, axis=1, keepdims=True)
        images = units @ self.matrix[features]
        variances = (images[:, features] * units).sum(axis=1)
        adds = variances > NEGLIGIBLE
        if self.criterion == "csv":
            return variances * adds
        return (images**2).sum(axis=1) / np.where(adds, variances, np.inf)

    def remove(self, weights: Array) -> None:
        features = np.flatnonzero(weights)
        unit = weights[features] / np.linalg.norm(weights)
        image = unit @ self.matrix[features]
        if (variance := image[features] @ unit) > NEGLIGIBLE:
            self.matrix -= np.outer(image, image / variance)


def _best_difference(residual: _Residual, scopes: list[Array]) -> Array | None:
    """The contrast, within one scope, that best stands in for the next principal component."""
    target = _leading_vector(residual.matrix)
    best, most = None, NEGLIGIBLE
    for features in scopes:
        patterns = _contrasts(target[features])
        for pattern, worth in zip(patterns, residual.worth(features, patterns), strict=True):
            if worth >= most:
                best, most = np.zeros(len(target), np.int64), worth
                best[features] = pattern
    return best


def _contrasts(target: Array) -> Array:
    """Zero-sum integer weights with the target's signs, dropping its smallest entries in turn."""
    ranks = abs(target).argsort(kind="stable").argsort()
    signs = np.sign(target) * (ranks >= np.arange(len(target))[:, None])
    signs = signs[(signs > 0).any(axis=1) & (signs < 0).any(axis=1)]
    n_up, n_down = ((signs == sign).sum(axis=1, keepdims=True) for sign in (1, -1))
    return ((signs > 0) * n_down - (signs < 0) * n_up) // np.gcd(n_up, n_down)


def _optimality(S: Array, weights: Array, criterion: str) -> float:
    """The components' summed worth, each given those before it, over that of as many PCs."""
    residual, total = _Residual(S, criterion), 0.0
    for row in weights:
        features = np.flatnonzero(row)
        total += residual.worth(features, row[None, features])[0]
        residual.remove(row)
    return float(total / np.linalg.eigvalsh(S)[-len(weights) :].sum())
