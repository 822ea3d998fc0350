"""The cases along components, and the features behind components."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fastdr._comparison.features import Fold, Shared
from fastdr._comparison.result import Findings
from fastdr._input.validation import as_matrix, check_count, label_codes
from fastdr._input.values import check_finite, is_sparse
from fastdr._machine.blas import blas_threads
from fastdr._machine.memory import Array
from fastdr.plots._canvas import (
    PLAIN,
    Figure,
    add_legend,
    new_axes,
    new_figure,
    short,
    style,
    whole_figure,
)

# More cases than this only hide one another, and swell a vector drawing.
_MOST_CASES = 3000
# Of which a class keeps at least this many, so that a rare one does not vanish.
_LEAST_PER_CLASS = 20
_LARGEST_MARK = 6.5


def cases(data: Any, y: Any = None, *, n_dimensions: int = 2, ax: Any = None) -> Figure:
    """Draw the cases in two or three dimensions, coloured by class.

    Beyond 3,000 cases a random sample is drawn, and the legend says so.

    Parameters
    ----------
    data : Comparison, or array-like of shape (n_samples, n_components)
        A comparison is shown on the principal components of its prepared features. They know
        nothing of the classes, so a gap between classes is real. Of an array, the first columns
        are shown; if a supervised fit to these same cases made them, even noise will separate.
    y : array-like of shape (n_samples,), optional
        What to colour by. For a comparison, its classes by default.
    n_dimensions : {2, 3}, default=2
        Where the data has fewer, those are drawn; a single one as a strip for each class.
    ax : matplotlib Axes, optional
        Where to draw; for three dimensions, with ``projection="3d"``. By default on a new figure.

    Returns
    -------
    matplotlib Figure

    Examples
    --------
    >>> import fastdr
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> figure = fastdr.plots.cases(fastdr.PCA(3).fit_transform(X), y, n_dimensions=3)
    >>> [text.get_text() for text in figure.axes[0].get_legend().get_texts()]
    ['0 (59)', '1 (71)', '2 (48)']
    """
    if check_count(n_dimensions, "n_dimensions", 2) > 3:
        raise ValueError(f"n_dimensions must be 2 or 3, got {n_dimensions}.")
    if isinstance(data, Findings):
        points, titles = _principal_view(data, n_dimensions)
        y = data.y if y is None else y
    else:
        points = as_matrix(data, "data")[:, :n_dimensions]
        check_finite(points, "data")
        numbered = [f"Component {number + 1}" for number in range(points.shape[1])]
        titles = list(getattr(data, "columns", numbered))
    classes, codes = label_codes(["all"] * len(points) if y is None else y, len(points))
    is_own, is_solid = ax is None, points.shape[1] == 3
    ax = new_axes("3d" if is_solid else None) if is_own else ax
    if is_solid != (ax.name == "3d"):
        raise ValueError('ax must have projection="3d" for three dimensions, and only for them.')
    for axis, title in zip("xyz"[: points.shape[1]], titles, strict=False):
        getattr(ax, f"set_{axis}label")(short(title), **PLAIN)
    if points.shape[1] == 1:
        jitter = np.random.default_rng(0).uniform(-0.3, 0.3, len(points))
        points = np.column_stack([points, jitter - codes])
        ax.set_yticks([])
    if is_solid and is_own:
        ax.set_box_aspect(None, zoom=0.88)  # The layout leaves no room for the third title.
    add_legend(ax, *_scatter(ax, points, classes, codes), beside=is_own)
    for mark in ax.get_legend().legend_handles:
        mark.set_markersize(_LARGEST_MARK)
    return whole_figure(ax)


def _principal_view(result: Findings, count: int) -> tuple[Array, list[str]]:
    rows = np.arange(len(result.y))
    with blas_threads(1):
        fold = Fold(Shared(replace(result._study, sizes={})), rows, rows[:0])
        scores = fold.features("pca", count, seed=0)
    if not scores.shape[1]:
        return np.zeros((len(rows), 1)), ["Every feature is constant"]
    shares = scores.var(axis=0) / fold.table.var(axis=0).sum()
    return scores, [f"PC {at + 1} ({share:.0%} of variance)" for at, share in enumerate(shares)]


def _scatter(ax: Any, points: Array, classes: Array, codes: Array) -> tuple[list[Any], list[str]]:
    rng, marks, names = np.random.default_rng(0), [], []
    size = float(np.clip(80 / len(points) ** 0.5, 2.5, _LARGEST_MARK))
    for code, name in enumerate(classes):
        rows = np.flatnonzero(codes == code)
        shown = rng.permutation(rows)[
            : max(_LEAST_PER_CLASS, len(rows) * _MOST_CASES // len(codes))
        ]
        # Small classes lie on top of large ones.
        look = {"ls": "", "ms": size, "mew": 0, "alpha": 0.75, "zorder": 3 - len(rows) / len(codes)}
        marks += ax.plot(*points[shown].T, **style(code), **look)
        part = f"{len(shown):,} of " * (len(shown) < len(rows))
        names.append(f"{name} ({part}{len(rows):,})")
    return marks, names


def loadings(
    estimator: Any,
    n_components: int = 3,
    n_features: int = 15,
    *,
    feature_names: Sequence[Any] | None = None,
) -> Figure:
    """Draw the heaviest features of the first components, as a panel of bars for each.

    Parameters
    ----------
    estimator : fitted transformer
        Its `loadings_` or `x_loadings_` are drawn, or else its `components_`.
    n_components : int, default=3
        The most components to show.
    n_features : int, default=15
        The most features to show of each.
    feature_names : sequence of str, optional
        By default the names that `fit` saw, or else x0, x1 and so on.

    Returns
    -------
    matplotlib Figure

    Examples
    --------
    >>> import fastdr
    >>> from sklearn.datasets import load_wine
    >>> fitted = fastdr.CorrelationPCA(2).fit(load_wine(as_frame=True).data)
    >>> fastdr.plots.loadings(fitted).axes[0].get_yticklabels()[0].get_text()
    'flavanoids'
    """
    rows = _loadings(estimator)[: check_count(n_components, "n_components")]
    rows = rows.toarray() if is_sparse(rows) else rows
    count = min(check_count(n_features, "n_features"), rows.shape[1])
    if feature_names is None:
        numbered = [f"x{column}" for column in range(rows.shape[1])]
        feature_names = getattr(estimator, "feature_names_in_", numbered)
    if len(names := list(feature_names)) != rows.shape[1]:
        raise ValueError(f"feature_names has {len(names)} names for {rows.shape[1]} features.")
    figure = new_figure(1 + 3.2 * len(rows), 1.2 + 0.22 * count)
    for number, ax in enumerate(figure.subplots(1, len(rows), sharex=True, squeeze=False)[0]):
        heaviest = np.argsort(-abs(rows[number]), kind="stable")[:count]
        weights = rows[number, heaviest]
        ax.barh(range(count), weights, color=[style(int(w < 0))["color"] for w in weights])
        ax.set_yticks(range(count), [short(names[at]) for at in heaviest], size="small", **PLAIN)
        ax.set(title=f"Component {number + 1}", xlabel="Loading", ylim=(count - 0.4, -0.6))
        ax.axvline(0, color="black", linewidth=0.6)
    return figure


def _loadings(estimator: Any) -> Any:
    """A row for each component."""
    for name in ("loadings_", "x_loadings_"):
        if hasattr(estimator, name):
            return getattr(estimator, name).T
    if not hasattr(estimator, "components_"):
        raise ValueError(f"This {type(estimator).__name__} is not fitted, or has no components.")
    return estimator.components_
