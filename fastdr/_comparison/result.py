"""What a comparison found."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fastdr._comparison import wording
from fastdr._comparison.estimate import Estimate, corrected_estimate
from fastdr._comparison.folds import Repeat
from fastdr._comparison.leaders import LeadingFeatures, leading_features
from fastdr._comparison.samples import GIVEN
from fastdr._comparison.scoring import DECIMALS, class_weights, run_scores, score_table
from fastdr._comparison.search import Outcome, Outcomes, search
from fastdr._comparison.study import Study, tested_rows
from fastdr._machine.memory import Array

# Raise this, and migrate in __setstate__, whenever the meaning of a stored value changes.
RESULT_FORMAT = 2


class Findings:
    """All that `fastdr.Comparison` knows. That class documents it, and adds plotting and saving."""

    def __init__(
        self,
        study: Study,
        outcomes: list[Outcomes],
        permutation_scores: Array,
        sample_names: Array | None,
        feature_names: Array | None,
    ) -> None:
        self._study, self._outcomes = study, outcomes
        self.permutation_scores = permutation_scores
        self.unshuffled_score: float | None = None
        self._sample_names, self._feature_names = sample_names, feature_names
        # Users may sort or filter their table without moving the winner.
        self._configurations = score_table(study, outcomes)
        self.table = self._configurations.copy()
        scores = self._configurations["score"].to_numpy().round(DECIMALS)
        self._preference = np.lexsort(
            (
                -self._configurations["n_neighbors"].to_numpy(),
                self._configurations["method"].factorize()[0],
                self._configurations["n_components"].to_numpy(),
            )
        )
        self._order = self._preference[np.argsort(-scores[self._preference], kind="stable")]
        self.best = self._configurations.iloc[self._order[0]]
        self.n_tied = int(np.count_nonzero(scores == scores.max()))

    def __getstate__(self) -> dict[str, Any]:
        """Plain values only, so that no private class is named."""
        return {
            "format": RESULT_FORMAT,
            "study": vars(self._study),
            "outcomes": [
                {name: vars(one) for name, one in all_.items()} for all_ in self._outcomes
            ],
            "rest": (self.permutation_scores, self._sample_names, self._feature_names),
            "unshuffled_score": self.unshuffled_score,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format"] > RESULT_FORMAT:
            raise ValueError("This result was saved by a newer fastdr: upgrade.")
        outcomes = [{name: Outcome(**one) for name, one in s.items()} for s in state["outcomes"]]
        if state["format"] > 1:
            Findings.__init__(self, Study(**state["study"]), outcomes, *state["rest"])
            self.unshuffled_score = state["unshuffled_score"]
            return
        # Format 1 kept predictions for every sample, and compared permutations with the best score.
        study = _from_format_1(state["study"])
        for one in (one for repeat in outcomes for one in repeat.values()):
            one.predicted, one.votes = one.predicted[:, study.tested], one.votes[:, study.tested]
        Findings.__init__(self, study, outcomes, *state["rest"])
        if len(self.permutation_scores):
            self.unshuffled_score = float(self.best["score"])

    @property
    def ranking(self) -> pd.DataFrame:
        """Each method's best row, the best first."""
        rows = self._configurations.iloc[self._order]
        return rows.drop_duplicates("method").reset_index(drop=True)

    @cached_property
    def estimate(self) -> Estimate:
        """What to expect of the winner on new samples, corrected for having picked it.

        It has a `score`, and a 95% interval from `low` to `high` that is never narrower than
        Wilson's for the number of independent samples.
        """
        best = float(self.best["score"])
        return corrected_estimate(self._study, self._outcomes, self._preference, best)

    @property
    def p_value(self) -> float | None:
        """How often the whole search does as well on shuffled labels; None without permutations."""
        if self.unshuffled_score is None:
            return None
        scores = self.permutation_scores
        worse = np.count_nonzero(scores < self.unshuffled_score - 10.0**-DECIMALS)
        return float((1 + len(scores) - worse) / (1 + len(scores)))

    @property
    def majority_share(self) -> float:
        """The largest class's share of the samples."""
        return float(self.class_counts.max() / len(self.y))

    @property
    def chance(self) -> float:
        """What always answering the largest class scores."""
        others = {"balanced_accuracy": 1 / len(self.classes), "roc_auc": 0.5}
        return others.get(self._study.scoring, self.majority_share)

    @cached_property
    def raw_score(self) -> float:
        """The score without reduction, at its best k."""
        study, outcomes = self._study, self._outcomes
        if "raw" not in study.sizes:
            study = replace(study, sizes={"raw": (study.width,)})
            outcomes = search(study, range(len(study.repeats)))
        return float(run_scores(study, outcomes)["raw"].mean(axis=0).max())

    @cached_property
    def confusion(self) -> pd.DataFrame:
        """The winner's counts of true (rows) and predicted classes, averaged over repeats."""
        runs, n_classes = self._predicted(self.best), len(self.classes)
        pairs = (self._study.codes * n_classes + runs)[runs >= 0]
        counts = np.bincount(pairs, minlength=n_classes**2).reshape(n_classes, -1) / len(runs)
        counts *= class_weights(self._study)[:, None]
        true, predicted = (pd.Index(self.classes, name=name) for name in ("true", "predicted"))
        return pd.DataFrame(counts, true, predicted)

    @property
    def recall(self) -> pd.Series:
        """The share of each class that the winner gets right. Like `best`, it is optimistic."""
        return (np.diag(self.confusion) / self.confusion.sum(axis=1)).rename("recall")

    @cached_property
    def leading_features(self) -> LeadingFeatures:
        """The features that matter most to the winner, fitted to all samples.

        Its `table` has each `feature`, its `importance` and the `fold_share` of folds in which it
        also led. `measure` is "gain", "VIP" or "loading". `n_tied` features tie across the cut.
        `used` is False if the winner ranks no features, in which case gain is shown.
        """
        names = self._columns().to_numpy()
        return leading_features(self._study, names, self.best["method"], self.best["n_components"])

    def predictions(
        self,
        method: str | None = None,
        n_components: int | None = None,
        n_neighbors: int | None = None,
    ) -> Array:
        """A configuration's out-of-fold labels, in the first repeat and for the first matrix.

        It is chosen as in `pipeline`. Samples that the repeat does not test get None.
        """
        codes = self._predicted(self._configuration(method, n_components, n_neighbors))[0]
        labels = self.classes[codes]
        return labels if codes.min() >= 0 else np.where(codes < 0, np.array(None), labels)

    def pipeline(
        self,
        method: str | None = None,
        n_components: int | None = None,
        n_neighbors: int | None = None,
    ) -> Any:
        """The unfitted scikit-learn Pipeline of the best configuration that matches the arguments.

        `cross_val_predict` on it gives the same predictions; for "rp", those of the first matrix.
        """
        from fastdr._comparison.pipelines import build_pipeline

        method, size, k = self._configuration(method, n_components, n_neighbors).iloc[:3]
        return build_pipeline(self._study, str(method), int(size), int(k))

    def _configuration(self, method: Any, size: Any, k: Any) -> pd.Series:
        rows = self._configurations.iloc[self._order]
        wanted = (method, None if method == "raw" else size, k)
        for name, value in zip(rows.columns, wanted, strict=False):
            if value is not None:
                if value not in (known := sorted(set(rows[name].tolist()))):
                    raise ValueError(f"No configuration has {name}={value!r}: choose from {known}.")
                rows = rows[rows[name] == value]
        return rows.iloc[0]

    def _predicted(self, row: pd.Series) -> Array:
        """Runs x samples, with -1 for those that a run did not test."""
        method, study = row["method"], self._study
        size = study.sizes[method].index(row["n_components"])
        k = study.ks.index(row["n_neighbors"])
        runs = np.vstack([outcome[method].predicted[..., size, k] for outcome in self._outcomes])
        predicted = np.full((len(runs), len(study.codes)), -1, runs.dtype)
        predicted[:, study.tested] = runs
        return predicted

    def _held_out_shares(self) -> Array:
        """The winner's out-of-fold vote shares: runs x samples x classes, NaN where untested."""
        method, size, k = self.best.iloc[:3]
        study = replace(self._study, scoring="roc_auc", sizes={method: (int(size),)}, ks=(int(k),))
        outcomes = search(study, range(len(study.repeats)))
        votes = np.vstack([outcome[method].votes[:, :, 0, 0] for outcome in outcomes])
        if len(self.classes) == 2:
            votes = np.concatenate([votes, int(k) - votes], axis=2)
        shares = np.empty((len(votes), len(study.codes), len(self.classes)))
        shares[:, study.tested] = votes / k
        shares[self._predicted(self.best) < 0] = np.nan
        return shares

    def _as_given(self) -> pd.DataFrame | Array:
        return self._study.values if self._feature_names is None else self.X

    def _columns(self) -> pd.Index:
        if self._feature_names is not None:
            return pd.Index(self._feature_names)
        width, columns = self._study.values.shape[1], self._study.columns
        return pd.Index(
            [f"x{j}" for j in (range(width) if columns is None else columns.nonzero()[0])]
        )

    @property
    def X(self) -> pd.DataFrame:
        """A copy of the features, with their names."""
        values = self._study.values
        frame = pd.DataFrame(values, self._sample_names, self._columns(), copy=True)
        for position, known in self._study.levels.items():
            numbers = np.nan_to_num(values[:, position], nan=-1).astype(np.intp)
            frame.isetitem(position, pd.Categorical.from_codes(numbers, known))
        return frame

    @property
    def y(self) -> Array:
        """Each sample's label."""
        return self.classes[self._study.codes]

    @property
    def groups(self) -> Array | None:
        """Each sample's group, if any were given or found."""
        return self._study.groups

    @property
    def grouped_by(self) -> list[str]:
        """What tied rows into groups, in words."""
        return list(self._study.grouped_by)

    @property
    def left_out(self) -> dict[Any, str]:
        """For each column that is no feature, by name or else position, the reason."""
        return dict(self._study.left_out)

    @property
    def notes(self) -> list[str]:
        """Sentences on what was left out, grouped, corrected or sampled, and how to overrule it."""
        return wording.notes(self._study)

    @property
    def classes(self) -> Array:
        """The distinct labels, sorted."""
        return self._study.classes

    @property
    def class_counts(self) -> pd.Series:
        """The number of samples in each class."""
        return pd.Series(np.bincount(self._study.codes), self.classes, name="samples")

    @property
    def n_missing(self) -> int:
        """How many values had to be imputed."""
        return int(np.count_nonzero(np.isnan(self._study.values)))

    @property
    def folds(self) -> list[Repeat]:
        """For each repeat, its (train, test) pairs of row numbers."""
        return self._study.repeats

    @property
    def settings(self) -> dict[str, Any]:
        """The options with their defaults filled in, as plain values."""
        study, grouped = self._study, self.groups is not None
        return {
            "methods": list(study.sizes),
            "n_components": {method: list(sizes) for method, sizes in study.sizes.items()},
            "n_neighbors": list(study.ks),
            "cv": "given" if study.cv is None else "stratified" + " by group" * grouped,
            "n_folds": study.cv or len(study.repeats[0]),
            "n_repeats": len(study.repeats),
            "n_groups": int(study.units.max()) + 1 if grouped else None,
            "n_tested": len(study.tested),
            "normalize": study.normalize,
            **{name: vars(study)[name] for name in ("scoring", "log", "standardize", "rescale")},
            "rp_runs": study.rp_runs,
            "n_permutations": len(self.permutation_scores),
            "random_state": study.seed,
        }

    def describe_best(self) -> str:
        """The winner in a few words."""
        return wording.configuration(self.best)

    @property
    def headline(self) -> str:
        """The estimate, as a sentence."""
        return wording.headline(self)

    @property
    def caveat(self) -> str | None:
        """A plain sentence if the estimate does not stand clear of `chance`."""
        return wording.caveat(self)

    def __str__(self) -> str:
        return wording.summary(self)

    __repr__ = __str__


def _from_format_1(fields: dict[str, Any]) -> Study:
    return Study(
        **{name: value for name, value in fields.items() if name != "n_repeats"},
        columns=None,
        left_out={},
        ranks=None,
        grouped_by=[GIVEN] * (fields["groups"] is not None),
        genes=None,
        tested=tested_rows(fields["repeats"]),
        sampled=False,
    )
