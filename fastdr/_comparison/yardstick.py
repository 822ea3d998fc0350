"""Regularised logistic regression on the comparison's folds: a yardstick that is not kNN.

It is scikit-learn's `LogisticRegression(C=1)` on all the standardised features. Nothing is tuned,
so its score needs no correction. Each fold is turned to its principal axes, which leaves a wide
table no more columns than rows, and makes the curvature of the loss nearly diagonal, so that
L-BFGS needs few steps.
"""

from collections import deque
from dataclasses import replace
from typing import Any

import numpy as np

from fastdr._comparison.features import Fold, Shared
from fastdr._comparison.performance import score
from fastdr._comparison.scoring import class_weights
from fastdr._comparison.study import Study
from fastdr._linalg.products import Centred
from fastdr._machine.blas import blas_threads
from fastdr._machine.memory import Array
from fastdr._machine.tuning import YARDSTICK_MOST_PRODUCTS, YARDSTICK_MOST_ROWS

_MOST_STEPS, _STEPS_REMEMBERED = 100, 5
# Fitting ends when the next step promises less than this share of the loss.
_TOLERANCE = 1e-5


def yardstick(study: Study) -> dict[str, Any]:
    """The `score`, and `n_training_rows` if the folds' training rows had to be limited to that."""
    shared = Shared(replace(study, sizes={}, standardize=study.standardize or True))
    most, n_classes = _most_rows(study), len(study.classes)

    def probabilities(split: tuple[Array, Array]) -> Array:
        train, test = split
        if len(train) > most:
            train = _stratified_part(study.in_order(train), study.codes, most, study.seed)
        fold = Fold(shared, train, test)
        present, codes = np.unique(fold.codes, return_inverse=True)
        sizes = np.bincount(codes)
        is_balanced = study.scoring == "balanced_accuracy"
        weights = (sizes.mean() / sizes)[codes] if is_balanced else np.ones(len(codes))
        found = np.zeros((len(test), n_classes))
        found[:, present] = logistic_probabilities(fold.table, codes, weights)
        return found

    splits = [split for repeat in study.repeats for split in repeat]
    with blas_threads(1):
        by_fold = iter(shared.map(probabilities, splits))
    scores, stands_for = [], class_weights(study)
    for repeat in study.repeats:
        parts: list[Any] = [(study.codes[test], next(by_fold)) for _, test in repeat]
        if study.scoring != "roc_auc":  # AUC is averaged over the folds; the others pool them.
            parts = [tuple(map(np.concatenate, zip(*parts, strict=True)))]
        scores += [
            score(study.scoring, codes, one.argmax(axis=1), one, stands_for) for codes, one in parts
        ]
    is_limited = any(len(train) > most for train, _ in splits)
    return {"score": float(np.nanmean(scores)), "n_training_rows": most if is_limited else None}


def _most_rows(study: Study) -> int:
    """A large table is fitted to a random part of each fold's training rows."""
    rows, width = np.arange(YARDSTICK_MOST_ROWS, 0, -100), study.width
    rank = np.minimum(rows, width)
    products = rank * (
        1.0 * rows * width + 4 * _MOST_STEPS * len(study.classes) * rows + 10 * rank**2
    )
    return int(rows[products <= YARDSTICK_MOST_PRODUCTS].max(initial=100))


def _stratified_part(rows: Array, codes: Array, size: int, seed: int) -> Array:
    rng, own = np.random.default_rng(seed), codes[rows]
    members = [rows[own == code] for code in np.flatnonzero(np.bincount(own))]
    return np.concatenate(
        [rng.choice(one, -(-len(one) * size // len(rows)), replace=False) for one in members]
    )


def logistic_probabilities(table: Array, codes: Array, weights: Array) -> Array:
    """Fit to the first rows, which are centred and have these codes, and predict the others."""
    n = len(codes)
    if table.shape[1] > n:
        products = Centred(table).gram()[:, :n] if len(table) < 2 * n else table @ table[:n].T
        squares, axes = np.linalg.eigh(products[:n])
        kept = squares > 1e-12 * squares[-1]
        squares, turned = squares[kept], products @ (axes[:, kept] / np.sqrt(squares[kept]))
    else:
        squares, axes = np.linalg.eigh(Centred(table[:n]).scatter())
        turned = table @ axes
    turned = np.column_stack([turned, np.ones(len(table))])
    coefficients = _fitted(turned[:n], np.append(squares.clip(0), n), codes, weights)
    return np.exp(_log_probabilities(coefficients, turned[n:])).T


def _log_probabilities(coefficients: Array, X: Array) -> Array:
    """Classes x rows."""
    logits = coefficients @ X.T
    logits -= logits.max(axis=0)
    return logits - np.log(np.exp(logits).sum(axis=0))


def _fitted(X: Array, squares: Array, codes: Array, weights: Array) -> Array:
    """Classes x columns. X has orthogonal columns with these sums of squares; the last is ones."""
    targets = (codes == np.arange(codes.max() + 1)[:, None]) * weights
    # Two classes have opposite coefficients here, each half of the usual single set.
    penalty = np.append(np.full(len(squares) - 1, 2.0 if len(targets) == 2 else 1.0), 0)

    def evaluate(coefficients: Array) -> tuple[float, Array, Array]:
        logs, pull = _log_probabilities(coefficients, X), penalty * coefficients
        fitted = np.exp(logs)
        expected = fitted * weights
        curvature = (weights.sum() - np.vdot(expected, fitted)) / (len(targets) - 1) / len(X)
        loss = np.vdot(pull, coefficients) / 2 - np.vdot(targets, logs)
        return loss, (expected - targets) @ X + pull, (curvature + 1e-12) * squares + penalty

    coefficients = np.zeros((len(targets), len(squares)))
    loss, gradient, diagonal = evaluate(coefficients)
    memory: deque[tuple[Array, Array, float]] = deque(maxlen=_STEPS_REMEMBERED)
    for _ in range(_MOST_STEPS):
        step = -_inverse_curvature_times(gradient, diagonal, memory)
        if (promise := -float(np.vdot(step, gradient))) < _TOLERANCE * loss:
            break
        while (trial := evaluate(coefficients + step))[0] > loss - 1e-4 * promise:
            step, promise = step / 2, promise / 2
        change = trial[1] - gradient
        if (product := np.vdot(step, change)) > 0:
            memory.append((step, change, float(product)))
        coefficients, (loss, gradient, diagonal) = coefficients + step, trial
    return coefficients


def _inverse_curvature_times(vector: Array, diagonal: Array, memory: Any) -> Array:
    """The two loops of L-BFGS (Nocedal and Wright 2006, algorithm 7.4)."""
    factors = []
    for step, change, product in reversed(memory):
        factors.append(np.vdot(step, vector) / product)
        vector = vector - factors[-1] * change
    vector = vector / diagonal
    for step, change, product in memory:
        vector += (factors.pop() - np.vdot(change, vector) / product) * step
    return vector
