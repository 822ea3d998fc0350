"""Score against size."""

from typing import Any

import pandas as pd

from fastdr._comparison.result import Findings
from fastdr._comparison.scoring import SCORINGS
from fastdr._comparison.study import METHODS
from fastdr._input.validation import check_choice
from fastdr.plots._canvas import GREY, Figure, add_legend, new_axes, style, whole_figure

# Sizes that span more than this factor get a logarithmic axis.
_LINEAR_SPAN = 15


def accuracy_curves(result: Findings, n_neighbors: int | None = None, *, ax: Any = None) -> Figure:
    """Draw the score against size, a curve for each method and a level line for raw features.

    Parameters
    ----------
    result : Comparison
    n_neighbors : int, optional
        The k to show. By default the winner's.
    ax : matplotlib Axes, optional
        Where to draw. By default on a new figure.

    Returns
    -------
    matplotlib Figure

    Examples
    --------
    >>> import fastdr
    >>> from sklearn.datasets import load_wine
    >>> result = fastdr.compare(*load_wine(return_X_y=True), methods=("raw", "pca", "pls"))
    >>> figure = fastdr.plots.accuracy_curves(result, n_neighbors=3)
    >>> [line.get_label() for line in figure.axes[0].lines]
    ['raw', 'pca', 'pls']
    """
    k = result.best["n_neighbors"] if n_neighbors is None else n_neighbors
    # A method keeps its colour from one figure to the next.
    order = list(dict.fromkeys([*METHODS[1:], *result._configurations["method"]]))
    curves = [
        (method, rows, {"color": GREY} if method == "raw" else style(order.index(method)))
        for method, rows in _having(result._configurations, "n_neighbors", k).groupby(
            "method", sort=False
        )
    ]
    return _draw(result, curves, f"k = {k}", ax)


def neighbor_curves(result: Findings, method: str | None = None, *, ax: Any = None) -> Figure:
    """Draw one method's score against size, a curve for each k.

    Parameters
    ----------
    result : Comparison
    method : str, optional
        The method to show. By default the best one that reduces the features.
    ax : matplotlib Axes, optional
        Where to draw. By default on a new figure.

    Returns
    -------
    matplotlib Figure

    Examples
    --------
    >>> import fastdr
    >>> from sklearn.datasets import load_wine
    >>> result = fastdr.compare(*load_wine(return_X_y=True), methods=["pca"], n_neighbors=[1, 5])
    >>> [line.get_label() for line in fastdr.plots.neighbor_curves(result).axes[0].lines]
    ['k = 1', 'k = 5']
    """
    if method is None:
        method = next((name for name in result.ranking["method"] if name != "raw"), "raw")
    by_k = _having(result._configurations, "method", method).groupby("n_neighbors")
    curves = [(f"k = {k}", rows, style(series)) for series, (k, rows) in enumerate(by_k)]
    return _draw(result, curves, method, ax)


def roc_curves(classes: list[Any], curves: list[dict[str, Any] | None]) -> Figure:
    """Each class against the rest, from a summary's curves."""
    ax, lines, names = new_axes(), [], []
    ax.plot([0, 1], [0, 1], ls="--", c=GREY, lw=1)
    for series, (name, curve) in enumerate(zip(classes, curves, strict=True)):
        if curve:
            rates = curve["false_positive_rate"], curve["true_positive_rate"]
            lines += ax.plot(*rates, ms=4, **style(series))
            names.append(f"{name}: AUC {curve['auc']:.3f}")
    ax.set(xlabel="1 \N{MINUS SIGN} specificity", ylabel="Sensitivity", aspect="equal")
    add_legend(ax, lines, names, beside=True)
    return whole_figure(ax)


def _having(rows: pd.DataFrame, column: str, value: Any) -> pd.DataFrame:
    if value not in (known := rows[column].unique().tolist()):
        check_choice(value, column, known)
    return rows[rows[column] == value]


def _draw(
    result: Findings, curves: list[tuple[str, pd.DataFrame, dict[str, Any]]], title: str, ax: Any
) -> Figure:
    is_own, lines, sizes = ax is None, [], []
    ax = new_axes() if is_own else ax
    for name, rows, look in curves:
        rows = rows.sort_values("n_components")
        if rows["method"].iloc[0] == "raw":
            lines.append(ax.axhline(rows["score"].iloc[0], label=name, ls="--", c=look["color"]))
        else:
            lines += ax.plot(rows["n_components"], rows["score"], label=name, ms=4, **look)
            sizes += rows["n_components"].tolist()
    _mark_sizes(ax, sizes)
    scoring = SCORINGS[result.settings["scoring"]]
    ax.set(title=title, xlabel="Components or features kept", ylabel=f"Cross-validated {scoring}")
    ax.grid(axis="y", alpha=0.25)
    add_legend(ax, lines, [name for name, *_ in curves], beside=is_own)
    return whole_figure(ax)


def _mark_sizes(ax: Any, sizes: list[int]) -> None:
    ticks = sorted(set(sizes))
    if ticks and ticks[-1] > _LINEAR_SPAN * ticks[0]:
        ax.set_xscale("log")
        ax.minorticks_off()
        steps = (1, 2, 5) if ticks[-1] < 1000 * ticks[0] else (1, 3)
        rounded = [step * 10**power for power in range(len(str(ticks[-1]))) for step in steps]
        ticks = [tick for tick in rounded if ticks[0] <= tick <= ticks[-1]]
    elif len(ticks) > _LINEAR_SPAN:
        ticks = ticks[:: -(-len(ticks) // _LINEAR_SPAN)]
    ax.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
