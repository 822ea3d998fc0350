"""A model's verdict on the samples of a file."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fastdr._comparison.explanation import explanation
from fastdr._comparison.model import Model
from fastdr._files.result import Table
from fastdr._report.plain import plain
from fastdr._report.validation import validate

# So many neighbours fit on a line; the files have all.
NEAREST_SHOWN = 3
_FEATURES_NAMED = 5


class Predictions(NamedTuple):
    source: str
    classes: list[Any]
    # A row per new sample: sample, prediction, n_imputed, share_<class> for each class, a note on
    # why there is no prediction, and the label if the samples have any.
    samples: pd.DataFrame
    # A row per predicted sample and neighbour, the nearest first: as `explain` gives them, in text.
    neighbors: pd.DataFrame
    validation: dict[str, Any] | None

    def records(self, most: int | None = None) -> Iterator[dict[str, Any]]:
        """The first samples as plain values, each with its shares and neighbours."""
        samples, k = self.samples.iloc[:most], int(self.neighbors["rank"].to_numpy().max(initial=0))
        near = self.neighbors.iloc[: k * len(samples)][["case", "label", "distance", "features"]]
        cases, classes = iter(near.to_dict("records")), list(map(str, self.classes))
        columns = samples.iloc[:, : len(classes) + 4]
        for name, label, n_imputed, *shares, note in columns.itertuples(index=False):
            yield {
                "sample": name,
                "prediction": label,
                "n_imputed": n_imputed,
                "shares": {} if note else dict(zip(classes, shares, strict=True)),
                "neighbors": [] if note else [next(cases) for _ in range(k)],
                "note": note or None,
            }

    def as_json(self) -> dict[str, Any]:
        found = {"predictions": plain(list(self.records()))}
        return found | ({"validation": self.validation} if self.validation else {})


def predict(model: Model, new: Table) -> Predictions:
    try:
        values = model.numbers(new.X, by_name=True)
        votes = model.vote(values)
    except ValueError as error:
        raise ValueError(f"{new.source}: {error}") from None
    names = new.X.index.to_numpy()
    samples = pd.DataFrame(
        {
            "sample": names,
            "prediction": pd.Series([*model.classes, None], dtype=object).to_numpy()[votes.codes],
            "n_imputed": np.count_nonzero(np.isnan(values) & model.is_used, axis=1),
            **{
                f"share_{name}": one
                for name, one in zip(model.classes, votes.shares.T, strict=True)
            },
            "note": [reason and f"No prediction: {reason}." for reason in votes.refusals],
        }
    )
    near = explanation(model, votes, names, _FEATURES_NAMED).drop(columns="contributions")
    near["features"] = ["; ".join(map(str, features)) for features in near["features"]]
    validation = None
    if new.y is not None and new.y.notna().any():
        samples["label"] = new.y.to_numpy()
        validation = plain(validate(model, values, votes, new.y, new.groups))
    return Predictions(new.source, model.classes.tolist(), samples, near, validation)
