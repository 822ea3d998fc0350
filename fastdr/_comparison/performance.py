"""The figures that a journal asks for, from predictions and their vote shares."""

from typing import Any

import numpy as np

from fastdr._comparison.estimate import wilson
from fastdr._machine.memory import Array


def roc_curve(shares: Array, positive: Array) -> tuple[Array, Array, Array]:
    """Falling thresholds, with the false and true positive rate of `shares >= threshold` at each.

    The curve starts at (0, 0), with an infinite threshold.
    """
    thresholds, ranks = np.unique(-shares, return_inverse=True)
    false, true = (
        np.bincount(ranks[rows] + 1, minlength=len(thresholds) + 1).cumsum() / rows.sum()
        for rows in (~positive, positive)
    )
    return np.append(np.inf, -thresholds), false, true


def area_under(curve: tuple[Array, Array, Array]) -> float:
    return round(float(np.trapezoid(curve[2], curve[1])), 12)


def score(
    scoring: str, codes: Array, predicted: Array, shares: Array, weights: Array | None = None
) -> float:
    """As the comparison scores, over the classes that occur. One class alone has no AUC.

    `weights` says how many samples of each class a tested one stands for.
    """
    members = [(code, codes == code) for code in np.unique(codes)]
    if scoring == "accuracy":
        return float(
            np.average(predicted == codes, weights=None if weights is None else weights[codes])
        )
    if scoring == "balanced_accuracy":
        return float(np.mean([np.mean(predicted[rows] == code) for code, rows in members]))
    if len(members) < 2:
        return np.nan
    return float(np.mean([area_under(roc_curve(shares[:, code], rows)) for code, rows in members]))


def with_interval(share: float, n_independent: float) -> dict[str, float]:
    """A score and Wilson's 95% interval."""
    low, high = wilson(share, n_independent) if n_independent else (np.nan, np.nan)
    return {"score": share, "low": np.clip(low, 0, share), "high": np.clip(high, share, 1)}


def class_rates(confusion: Array, codes: Array, units: Array) -> dict[str, list[Any]]:
    """Each class's sensitivity and specificity against the rest.

    `codes` and `units` are those of the samples behind the matrix. A group counts once.
    """
    rates: dict[str, list[Any]] = {"sensitivity": [], "specificity": []}
    with np.errstate(invalid="ignore"):
        for code, row in enumerate(confusion):
            others = np.delete(confusion, code, axis=0)
            shares = row[code] / row.sum(), 1 - others[:, code].sum() / others.sum()
            for name, share, rows in zip(
                rates, shares, (codes == code, codes != code), strict=True
            ):
                rates[name].append(with_interval(share, len(np.unique(units[rows]))))
    return rates
