"""Deegalla and Boström (2007): four reductions before kNN on eight microarray sets."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import pandas as pd

from fastdr._papers.findings import POINT, PROTOCOL, Finding, aligned, share
from fastdr._workflow.compare import compare
from fastdr._workflow.comparison import Comparison

TITLE = "Deegalla and Boström (2007), Classification of Microarrays with kNN"
TWO_CLASS_SETS = ("colon", "leukemia", "cns", "prostate")
MANY_CLASS_SETS = ("srbct", "lymphoma", "brain", "nci60")
SETS = TWO_CLASS_SETS + MANY_CLASS_SETS
METHODS = ("pca", "pls", "ig", "rp")
NEIGHBORS = (1, 3, 5, 7, 9)

TABLE_METHODS = ("ig", "pca", "pls")
# Values of k, best first. The first entry for lymphoma has 5 twice in the paper too.
PRINTED_ORDERS = {
    "colon": ("7 5 9 3 1", "5 9 7 3 1", "7 9 5 3 1"),
    "leukemia": ("1 3 5 7 9", "1 3 5 7 9", "3 1 5 7 9"),
    "cns": ("7 9 5 1 3", "3 7 9 5 1", "9 7 5 3 1"),
    "srbct": ("3 5 1 7 9", "1 9 3 7 5", "9 7 5 3 1"),
    "lymphoma": ("5 9 1 7 5", "1 3 5 7 9", "1 3 5 7 9"),
    "brain": ("3 1 5 7 9", "1 3 5 7 9", "1 3 5 7 9"),
    "nci60": ("9 7 1 5 3", "1 3 5 7 9", "1 3 5 7 9"),
    "prostate": ("3 7 9 5 1", "9 5 7 3 1", "9 3 1 7 5"),
}
# On how many sets a k above 1 gains a point or more.
PRINTED_GAINS = {"ig": 5, "pca": 3, "pls": 4}
# PCA's decline is measured from this size to the largest: from its peak it could hardly rise.
MODERATE_SIZE = 10


def study(X: Any, y: Any, n_repeats: int) -> Comparison:
    options: dict[str, Any] = {**PROTOCOL, "standardize": False}
    return compare(X, y, ("raw", *METHODS), None, NEIGHBORS, 10, n_repeats, **options)


def report(tables: Mapping[str, pd.DataFrame]) -> str:
    """From each set's `Comparison.table`."""
    rows = pd.concat(tables, names=["set"]).reset_index()
    # A row per set, method and size, a column per k; rounded so that equal counts tie.
    scores = rows.pivot_table("score", ["set", "method", "n_components"], "n_neighbors").round(12)
    orders = {
        name: tuple(_order_of_k(scores.loc[name, method]) for method in TABLE_METHODS)
        for name in PRINTED_ORDERS
    }
    findings = [*_about_methods(scores[1]), *_about_sizes(scores[1]), *_about_k(scores, orders)]
    sections = [_best_table(scores[1]), _order_table(orders), "\n".join(map(str, findings))]
    return "\n\n".join(sections)


def _order_of_k(scores: pd.DataFrame) -> str:
    means = scores.mean().round(12)
    return " ".join(map(str, means.sort_values(ascending=False, kind="stable").index))


def _peaks(one_nn: pd.Series) -> tuple[pd.DataFrame, pd.DataFrame]:
    """For each set and method, the best score and the least size that reaches it."""
    curves = one_nn.unstack()
    return curves.max(axis=1).unstack().loc[list(SETS)], curves.idxmax(axis=1).unstack()


def _best_table(one_nn: pd.Series) -> str:
    best, sizes = _peaks(one_nn)
    rows = [["", "raw", *map(str.upper, METHODS)]]
    for name in SETS:
        peaks = [f"{share(best.at[name, m])} ({sizes.at[name, m]})" for m in METHODS]
        rows.append([name, share(best.at[name, "raw"]), *peaks])
    return f"Best 1-NN accuracy (and its size). Maxima over a grid are optimistic.\n{aligned(rows)}"


def _order_table(orders: Mapping[str, tuple[str, ...]]) -> str:
    rows = [["", *(f"{m.upper()} {whose}" for m in TABLE_METHODS for whose in ("paper", "ours"))]]
    pairs = []
    for name, printed in PRINTED_ORDERS.items():
        pairs += (row := list(zip(printed, orders[name], strict=True)))
        rows.append([name, *(order for pair in row for order in pair)])
    return (
        f"Table 2: k by accuracy averaged over sizes, best first.\n{aligned(rows)}\n"
        f"The best k agrees in {sum(a[0] == b[0] for a, b in pairs)} of {len(pairs)} entries, "
        f"and the whole order in {sum(a == b for a, b in pairs)}."
    )


def _about_methods(one_nn: pd.Series) -> list[Finding]:
    best = _peaks(one_nn)[0]
    wins = best[list(METHODS)].eq(best[list(METHODS)].max(axis=1), axis=0)
    return [
        Finding(
            "All four methods beat the raw features.",
            {
                f"{method.upper()} on {name}": best.at[name, method] > best.at[name, "raw"]
                for method in METHODS
                for name in SETS
            },
        ),
        Finding(
            "No method wins everywhere.",
            {"all": not wins.all().any()},
            f"Sets won: {_by_method(wins.sum())}.",
        ),
        Finding(
            "PLS is best on the four two-class sets.",
            {name: wins.at[name, "pls"] for name in TWO_CLASS_SETS},
        ),
    ]


def _about_sizes(one_nn: pd.Series) -> list[Finding]:
    peak = _peaks(one_nn)[1][list(METHODS)].median()
    pca = one_nn.xs("pca", level="method").unstack().dropna(axis=1)
    losses = pca[MODERATE_SIZE] - pca.iloc[:, -1]
    return [
        Finding(
            "PCA and PLS peak with few components, IG with more and RP with far more.",
            {
                "PCA before IG": peak["pca"] < peak["ig"],
                "PLS before IG": peak["pls"] < peak["ig"],
                "IG before RP": peak["ig"] < peak["rp"],
            },
            f"Median best size: {_by_method(peak)}.",
        ),
        Finding(
            "PCA worsens at larger sizes.",
            {name: losses[name] >= POINT for name in SETS},
            f"From {MODERATE_SIZE} to {pca.columns[-1]} components it loses "
            f"{losses.mean() / POINT:.1f} points on average.",
        ),
    ]


def _about_k(scores: pd.DataFrame, orders: Mapping[str, tuple[str, ...]]) -> list[Finding]:
    firsts = Counter(order[0] for row in orders.values() for order in row)
    best = scores.groupby(["set", "method"]).max()
    gaining = (best.max(axis=1) - best[1] >= POINT).groupby("method").sum()[list(TABLE_METHODS)]
    places = ", ".join(f"{firsts[str(k)]} for k = {k}" for k in NEIGHBORS)
    return [
        Finding(
            "k = 1 is usually best: more often than any other k.",
            {"all": firsts["1"] == max(firsts.values())},
            f"First places in our Table 2: {places}.",
        ),
        Finding(
            f"A larger k gains a point or more on this many sets: {_by_method(PRINTED_GAINS)}.",
            {method.upper(): gaining[method] >= count for method, count in PRINTED_GAINS.items()},
            f"Ours, each k at its best size: {_by_method(gaining)}.",
        ),
    ]


def _by_method(values: Any) -> str:
    return ", ".join(f"{method.upper()} {value:g}" for method, value in values.items())
