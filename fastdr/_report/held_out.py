"""The winner's held-out predictions, sample by sample and as the figures that a journal asks for.

The winner was picked for these very predictions, so all of this is as optimistic as its score.
"""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fastdr._comparison.performance import area_under, class_rates, roc_curve
from fastdr._comparison.result import Findings
from fastdr._machine.memory import Array


class HeldOut:
    """A run is a repeat of the folds with one random matrix."""

    def __init__(self, result: Findings) -> None:
        self.result, self.codes = result, result._study.codes
        self.predicted = result._predicted(result.best)
        self.is_tested = self.predicted >= 0

    @cached_property
    def shares(self) -> Array:
        """Runs x samples x classes. These take another pass over the folds."""
        return self.result._held_out_shares()

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row per tested sample: its mean vote shares over the runs, the class that these favour,
        and the share of the runs that got it right."""
        result, rows = self.result, np.flatnonzero(self.is_tested.any(axis=0))
        predicted, n_runs = self.predicted[:, rows], self.is_tested[:, rows].sum(axis=0)
        shares = (np.nansum(self.shares[:, rows], axis=0) / n_runs[:, None]).round(12)
        return pd.DataFrame(
            {
                "sample": rows if result._sample_names is None else result._sample_names[rows],
                "label": result.y[rows],
                "prediction": result.classes[shares.argmax(axis=1)],
                "correct": np.sum(predicted == self.codes[rows], axis=0) / n_runs,
                **{
                    f"share_{name}": one for name, one in zip(result.classes, shares.T, strict=True)
                },
            }
        )

    def rates(self) -> dict[str, list[Any]]:
        """Each class's sensitivity and specificity against the rest."""
        rows = self.is_tested.any(axis=0)
        units = self.result._study.units[rows]
        return class_rates(self.result.confusion.to_numpy(), self.codes[rows], units)

    def roc(self, code: int) -> dict[str, Any] | None:
        """One class against the rest, with the votes of all runs pooled."""
        positive = np.broadcast_to(self.codes == code, self.is_tested.shape)[self.is_tested]
        if positive.all() or not positive.any():
            return None
        curve = roc_curve(self.shares[..., code][self.is_tested], positive)
        names = ("threshold", "false_positive_rate", "true_positive_rate")
        return {"auc": area_under(curve)} | {
            name: values.tolist() for name, values in zip(names, curve, strict=True)
        }
