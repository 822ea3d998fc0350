"""The comparison of reductions before kNN."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import numpy as np

from fastdr._comparison.execution import execute, local_threads
from fastdr._comparison.folds import (
    Repeat,
    class_sizes,
    drawn_folds,
    fold_count,
    given_folds,
    is_sampled,
)
from fastdr._comparison.genes import gene_columns
from fastdr._comparison.samples import Samples, read_samples
from fastdr._comparison.scoring import SCORINGS
from fastdr._comparison.study import Study, as_seed, choose_neighbors, choose_sizes, tested_rows
from fastdr._comparison.wording import grouping_note
from fastdr._input.columns import as_frame
from fastdr._input.validation import check_choice, check_count
from fastdr._linalg.blocks import copied
from fastdr._machine.threads import thread_limit
from fastdr._workflow.comparison import Comparison

DEFAULT_METHODS = ("raw", "pca", "pls", "ig", "rp")
# The random matrices to average over. A tall table pays for a search of all its rows with each, and
# its 20,000 tests say how well the one matrix does that the winner's pipeline would use.
RP_RUNS, RP_RUNS_IF_SAMPLED = 30, 1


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
    rp_runs: int | None = None,
    n_permutations: int = 0,
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: bool | str = "auto",
    normalize: bool | str = "auto",
    keep: Any = (),
) -> Comparison:
    """Cross-validate kNN after each reduction, at each size and k.

    Every fitted step, imputation and scaling included, sees the training rows of its fold only.

    Parameters
    ----------
    X : array-like or DataFrame of shape (n_samples, n_features)
        Missing values take the training median or mode, and a frame's categorical and text
        columns are binarised. Identifiers, serial numbers and the label itself are left out.
    y : array-like of shape (n_samples,)
        Class labels.
    methods : sequence of str, default=("raw", "pca", "pls", "ig", "rp")
        No reduction, PCA, SIMPLS, information gain and Achlioptas projection. There are also
        "parametric" and "nonparametric". "raw+pca" or "pls+ig" joins feature sets.
    n_components : sequence of int, or dict from method to sequence, optional
        The sizes to try; in a joined set, of each reduced part. By default each method gets a
        grid. Sizes that some fold cannot support are left out.
    n_neighbors : sequence of int, optional
        By default 1, 3, 5, 7 and 9, so far as the second-largest class has enough training samples
        to win a vote among that many.
    cv : int, splitter or iterable of (train, test) pairs, optional
        A count gives stratified folds, even if a class is smaller. By default the size of the
        second-largest class, within 2 to 10; and of more than 20,000 samples, only about that many
        are tested.
    n_repeats : int, optional
        How often to draw the folds. By default 10 for under 200 samples if `cv` is None or a
        count, and otherwise 1.
    groups : array-like of shape (n_samples,) or (n_samples, n_groupings), or False, optional
        Samples of one group, such as a patient's, stay in one fold and count as one. So do copies
        and near-copies of a row, and rows that share an identifier in X. False groups nothing.
    scoring : {"accuracy", "balanced_accuracy", "roc_auc"}, default="accuracy"
        AUC is averaged within folds, over each class against the rest.
    log : bool, default=False
        Take log2(x + 1), after any correction for depth.
    standardize : bool or "unclipped", default=True
        Clip each feature to its training range and z-score it.
    rescale : bool, default=False
        Scale each reduced feature to its training range before kNN, as WEKA does.
    rp_runs : int, optional
        How many random matrices to average over; each repeat uses its share of them. By default
        30, or 1 where only some of the samples are tested.
    n_permutations : int, default=0
        How often to repeat the whole search on shuffled labels, for `p_value`.
    random_state : int, Generator, RandomState or None, default=0
        Fixes the folds, matrices, permutations and bootstrap.
    n_jobs : int, optional
        The most threads to use, by default all. Under ``joblib.parallel_config(backend=...)``,
        the work goes to that backend instead, and this counts its workers.
    progress : bool or "auto", default="auto"
        Draw a bar on stderr. "auto" does so on a terminal or in a notebook, for long runs.
    normalize : bool or "auto", default="auto"
        Correct for sequencing depth. "auto" does so if the values look like counts of reads.
    keep : sequence of names or positions, default=()
        Columns that are features although they look like identifiers or like the label.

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
    normalize = _switch(normalize, "normalize", "auto")
    rp_runs = None if rp_runs is None else check_count(rp_runs, "rp_runs")
    n_permutations = check_count(n_permutations, "n_permutations", 0)
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or not n_jobs):
        raise ValueError(f"n_jobs must be None or an integer other than 0, got {n_jobs!r}.")
    seed, frame = as_seed(random_state), as_frame(X)

    with thread_limit(local_threads(n_jobs)):
        samples, stated_units = read_samples(X if frame is None else frame, y, groups, keep)
    is_drawn, sampled = cv is None or isinstance(cv, Integral), is_sampled(cv, len(samples.codes))
    with _naming_the_groups(samples):
        if is_drawn:
            n_folds = fold_count(samples, cv)
            repeats = drawn_folds(samples, n_folds, n_repeats, sampled, seed)
        else:
            n_folds, repeats = None, given_folds(samples, cv, n_repeats, stated_units)
        _check_folds(samples, repeats, scoring)
    rows, features = (None, None) if frame is None else (np.array(axis) for axis in frame.axes)
    if features is not None and samples.columns is not None:
        features = features[samples.columns]
    study = Study(
        **vars(samples),
        genes=gene_columns(samples, features, normalize),
        log=log,
        standardize=standardize,
        rescale=rescale,
        scoring=scoring,
        rp_runs=rp_runs or (RP_RUNS_IF_SAMPLED if sampled else RP_RUNS),
        seed=seed,
        cv=n_folds,
        repeats=repeats,
        tested=tested_rows(repeats),
        sampled=sampled,
    )
    study.sizes = choose_sizes(methods, n_components, study.width)
    study.ks = choose_neighbors(n_neighbors, study)
    if len(rare := study.classes[class_sizes(study.codes, study.units) == 1]):
        unit = "sample" if study.groups is None else "group"
        message = f"A class with only one {unit} is never predicted when it is held out: "
        warnings.warn(f"{message}{', '.join(map(repr, rare.tolist()))}.", stacklevel=2)

    outcomes, scores = execute(study, n_permutations, n_jobs, progress)
    # The result's own copy is made last, when the folds' tables are gone.
    study.values = copied(study.values, np.float64)
    result = Comparison(study, outcomes, scores[1:], rows, features)
    if n_permutations:
        # Given folds may keep apart what the permutations' folds cannot know to.
        result.unshuffled_score = float(
            min(scores[0], np.inf if is_drawn else result.best["score"])
        )
    if absent := [method for method in study.sizes if method not in set(result.table["method"])]:
        message = f"Left out, as some fold supports none of the sizes: {', '.join(absent)}."
        warnings.warn(message, stacklevel=2)
    return result


def _switch(value: Any, name: str, *others: str) -> bool | str:
    value = bool(value) if isinstance(value, np.bool_) else value
    check_choice(value, name, (True, False, *others))
    return value


@contextmanager
def _naming_the_groups(samples: Samples) -> Iterator[None]:
    """Groups that the user did not ask for may be why the folds fail."""
    try:
        yield
    except ValueError as error:
        if note := grouping_note(samples):
            raise ValueError(f"{error} {note}") from None
        raise


def _check_folds(samples: Samples, repeats: list[Repeat], scoring: str) -> None:
    codes, splits = samples.codes, [split for repeat in repeats for split in repeat]
    if any(not len(train) or np.ptp(codes[train]) == 0 for train, _ in splits):
        sizes = dict(zip(samples.classes.tolist(), np.bincount(codes).tolist(), strict=True))
        raise ValueError(
            "The training rows of some fold hold only one class. Two classes must each reach "
            f"more than one fold, and so have two samples or groups; the class sizes are {sizes}."
        )
    if scoring == "roc_auc" and not any(np.ptp(codes[test]) for _, test in splits):
        raise ValueError("AUC needs two classes among the test rows of a fold: use fewer folds.")
