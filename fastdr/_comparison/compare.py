"""The comparison of reductions before kNN."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from fastdr._comparison.execution import execute
from fastdr._comparison.folds import class_sizes, fold_plan
from fastdr._comparison.result import Comparison
from fastdr._comparison.scoring import SCORINGS
from fastdr._comparison.study import Study, as_seed, choose_neighbors, choose_sizes
from fastdr._input.categories import is_number
from fastdr._input.columns import Levels, as_frame, as_numbers, find_levels
from fastdr._input.validation import check_choice, check_count, class_codes, label_codes
from fastdr._machine.memory import Array

DEFAULT_METHODS = ("raw", "pca", "pls", "ig", "rp")
# This many levels are plausible for a category even in a small table.
_FEW_LEVELS = 10


def compare(
    X: Any,
    y: Any,
    methods: Sequence[str] = DEFAULT_METHODS,
    n_components: Sequence[int] | Mapping[str, Sequence[int]] | None = None,
    n_neighbors: Sequence[int] | None = None,
    cv: Any = None,
    n_repeats: int | None = None,
    groups: Any = None,
    scoring: str = "accuracy",
    log: bool = False,
    standardize: bool | str = True,
    rescale: bool = False,
    rp_runs: int = 30,
    n_permutations: int = 0,
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: bool | str = "auto",
) -> Comparison:
    """Cross-validate kNN after each reduction, at each size and k.

    Every fitted step, imputation and scaling included, sees the training rows of its fold only.

    Parameters
    ----------
    X : array-like or DataFrame of shape (n_samples, n_features)
        Missing values take the training median or mode, and a frame's categorical and text
        columns are binarised.
    y : array-like of shape (n_samples,)
        Class labels.
    methods : sequence of str, default=("raw", "pca", "pls", "ig", "rp")
        No reduction, PCA, SIMPLS, information gain and Achlioptas projection. There are also
        "parametric" and "nonparametric". "raw+pca" or "pls+ig" joins feature sets.
    n_components : sequence of int, or dict from method to sequence, optional
        The sizes to try; in a joined set, of each reduced part. By default each method gets a
        grid. Sizes that some fold cannot support are left out.
    n_neighbors : sequence of int, optional
        By default 1, 3, 5, 7 and 9, less any too large for the second-largest class to win a vote.
    cv : int, splitter or iterable of (train, test) pairs, optional
        A count gives stratified folds, even if a class is smaller. By default the size of the
        second-largest class, within 2 to 10.
    n_repeats : int, optional
        How often to draw the folds. By default 10 for under 200 samples if `cv` is None or a
        count, and otherwise 1.
    groups : array-like of shape (n_samples,), optional
        Samples of one group, such as a patient's, stay in one fold and count as one.
    scoring : {"accuracy", "balanced_accuracy", "roc_auc"}, default="accuracy"
        AUC is averaged within folds, over each class against the rest.
    log : bool, default=False
        Take log2(x + 1) first.
    standardize : bool or "unclipped", default=True
        Clip each feature to its training range and z-score it.
    rescale : bool, default=False
        Scale each reduced feature to its training range before kNN, as WEKA does.
    rp_runs : int, default=30
        How many random matrices to average over. They are shared out among the repeats.
    n_permutations : int, default=0
        How often to repeat the whole search on shuffled labels, for `p_value`.
    random_state : int, Generator, RandomState or None, default=0
        Fixes the folds, matrices, permutations and bootstrap.
    n_jobs : int, optional
        The most threads to use, by default all. Under ``joblib.parallel_config(backend=...)``,
        repeats and permutations go to that backend instead, and this counts its workers.
    progress : bool or "auto", default="auto"
        Draw a bar on stderr. "auto" does so on a terminal or in a notebook, for long runs.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import fastdr
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> result = fastdr.compare(X, y, methods=("raw", "pca", "pls"))
    >>> result.estimate.low > result.majority_share
    True
    >>> model = result.pipeline().fit(X, y)
    """
    check_choice(scoring, "scoring", SCORINGS)
    standardize = _switch(standardize, "standardize", "unclipped")
    log, rescale = bool(_switch(log, "log")), bool(_switch(rescale, "rescale"))
    progress = _switch(progress, "progress", "auto")
    rp_runs = check_count(rp_runs, "rp_runs")
    n_permutations = check_count(n_permutations, "n_permutations", 0)
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or not n_jobs):
        raise ValueError(f"n_jobs must be None or an integer other than 0, got {n_jobs!r}.")

    frame = as_frame(X)
    levels = find_levels(frame)
    _check_text(frame, levels)
    values = as_numbers(X if frame is None else frame, levels, copy=True)
    classes, codes = class_codes(y, len(values))
    _check_varies(values)
    group_names, units = None, np.arange(len(values))
    if groups is not None:
        group_names, units = label_codes(groups, len(values), "groups")
    cv, n_repeats = fold_plan(cv, n_repeats, codes, units)
    study = Study(
        values=values,
        levels=levels,
        classes=classes,
        codes=codes,
        groups=None if group_names is None else group_names[units],
        units=units,
        log=log,
        standardize=standardize,
        rescale=rescale,
        scoring=scoring,
        rp_runs=rp_runs,
        seed=as_seed(random_state),
        cv=cv,
        n_repeats=n_repeats,
    )
    study.sizes = choose_sizes(methods, n_components, study.width)
    study.draw_folds(np.random.default_rng(study.seed))
    _check_folds(study)
    study.ks = choose_neighbors(n_neighbors, study)

    samples, features = (None, None) if frame is None else (np.array(axis) for axis in frame.axes)
    for doubt in _doubts(study, features):
        warnings.warn(doubt, stacklevel=2)
    outcomes, permutation_scores = execute(study, n_permutations, n_jobs, progress)
    result = Comparison(study, outcomes, permutation_scores, samples, features)
    if absent := [method for method in study.sizes if method not in set(result.table["method"])]:
        message = f"Left out, as some fold supports none of the sizes: {', '.join(absent)}."
        warnings.warn(message, stacklevel=2)
    return result


def _switch(value: Any, name: str, *others: str) -> bool | str:
    value = bool(value) if isinstance(value, np.bool_) else value
    check_choice(value, name, (True, False, *others))
    return value


def _check_text(frame: Any, levels: Levels) -> None:
    """pandas reads measurements with one "?" among them as text, which must not be binarised."""
    for position, known in levels.items():
        column, words = frame.iloc[:, position], [word for word in known if not is_number(word)]
        are_measurements = len(known) - len(words) >= max(_FEW_LEVELS, len(words))
        if words and are_measurements and column.dtype != "category":
            raise ValueError(
                f"Column {column.name!r} mixes numbers with text such as {words[0]!r}. Convert it "
                "to numbers (NaN is a missing value), or to the category dtype."
            )


def _check_varies(values: Array) -> None:
    if np.fmax.reduce(abs(values[0] - values[-1])) > 0:  # Nearly always, which spares a sweep.
        return
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if np.isnan(low).all():
        raise ValueError("X has no values: all are NaN.")
    if not (high > low).any():
        raise ValueError("Every feature of X is constant, so nothing tells the classes apart.")


def _check_folds(study: Study) -> None:
    splits = [split for repeat in study.repeats for split in repeat]
    if any(np.ptp(study.codes[train]) == 0 for train, _ in splits):
        sizes = dict(zip(study.classes.tolist(), np.bincount(study.codes).tolist(), strict=True))
        raise ValueError(
            "The training rows of some fold hold only one class. Two classes must each reach "
            f"more than one fold, and so have two samples or groups; the class sizes are {sizes}."
        )
    if study.scoring == "roc_auc" and not any(np.ptp(study.codes[test]) for _, test in splits):
        raise ValueError("AUC needs two classes among the test rows of a fold: use fewer folds.")
    if study.n_repeats > 1 and not isinstance(study.cv, int):
        tests = [test.tolist() for _, test in splits]
        if tests == tests[: len(tests) // study.n_repeats] * study.n_repeats:
            raise ValueError(
                f"n_repeats={study.n_repeats} would repeat the same folds: "
                "give cv as a count, or list every repeat's folds in it."
            )


def _doubts(study: Study, feature_names: Any) -> Iterator[str]:
    if len(rare := study.classes[class_sizes(study.codes, study.units) == 1]):
        unit = "sample" if study.groups is None else "group"
        yield (
            f"A class with only one {unit} is never predicted when it is held out: "
            f"{', '.join(map(repr, rare.tolist()))}."
        )
    for position, known in study.levels.items():
        if len(known) > max(_FEW_LEVELS, len(study.codes) / 2):
            yield (
                f"Column {feature_names[position]!r} is binarised into {len(known):,} levels. "
                "If it holds identifiers, drop it; if numbers stored as text, convert it."
            )
