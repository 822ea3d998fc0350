"""The winner's verdict on new samples."""

import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import fastdr
from fastdr._comparison.result import Comparison
from fastdr._files.result import Table
from fastdr._input.columns import as_numbers, find_levels
from fastdr._steps.encoding import logged

# So many neighbours fit on a line; the files have all.
NEAREST_SHOWN = 3


class Predictions(NamedTuple):
    # A row per new sample: sample, prediction, n_imputed, and share_<class> for each class.
    samples: pd.DataFrame
    # A row per new sample and neighbour, the nearest first: as `explain` gives them, in text.
    neighbors: pd.DataFrame

    def records(self, most: int | None = None) -> Iterator[dict[str, Any]]:
        """The first samples as plain values, each with its shares and neighbours."""
        k, samples = len(self.neighbors) // len(self.samples), self.samples.iloc[:most]
        near = self.neighbors.iloc[: k * len(samples)][["case", "label", "distance", "features"]]
        cases = near.to_dict("records")
        classes = [name.removeprefix("share_") for name in samples.columns[3:]]
        for at, (name, label, n_imputed, *shares) in enumerate(samples.itertuples(index=False)):
            yield {
                "sample": name,
                "prediction": label,
                "n_imputed": n_imputed,
                "shares": dict(zip(classes, shares, strict=True)),
                "neighbors": cases[at * k : (at + 1) * k],
            }


def predict(result: Comparison, new: pd.DataFrame) -> Predictions:
    """Refit the winner to all labelled samples and ask it about the new ones."""
    model = fastdr.ReducedKNNCV.from_result(result)
    near, k = model.explain(new), result.best["n_neighbors"]
    labels = near["label"].to_numpy().reshape(-1, k)
    samples = near.iloc[::k][["sample", "prediction"]].assign(
        n_imputed=np.count_nonzero(new.isna().to_numpy(), axis=1),
        **{f"share_{name}": (labels == name).mean(axis=1) for name in result.classes},
    )
    near["features"] = ["; ".join(names) for names in near["features"]]
    return Predictions(samples.reset_index(drop=True), near.drop(columns="contributions"))


def check_new(new: pd.DataFrame, source: str, table: Table, log: bool) -> str:
    """Raise now what `predict` would raise after the search. Returns a line on what was read."""
    try:
        values = as_numbers(new, levels := find_levels(new))
        if log:
            logged(values, levels)
    except ValueError as error:
        raise ValueError(f"In {source}: {error}") from None
    missing = np.isnan(values)
    if (empty := missing.all(axis=1)).any():
        raise ValueError(f"In {source}, sample {str(new.index[empty][0])!r} has no values.")
    known, numbers = (frame.select_dtypes("number").to_numpy() for frame in (table.X, new))
    outside = (numbers < np.fmin.reduce(known)) | (numbers > np.fmax.reduce(known))
    if 2 * outside.sum() > outside.size:
        warnings.warn(
            f"{outside.mean():.0%} of the values in {source} lie outside their feature's range in "
            f"{table.source}. Unless both are on one scale, the predictions mean nothing.",
            stacklevel=2,
        )
    return f"New samples in {source}: {len(new):,}. Missing values: {missing.sum():,}."
