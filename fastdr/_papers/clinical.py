"""Pechenizkiy, Tsymbal and Puuronen (2004): 3-NN in five feature spaces on five clinical sets."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from fastdr._factors.estimators.correlation_pca import CorrelationPCA
from fastdr._factors.functions import kmo
from fastdr._papers.findings import POINT, PROTOCOL, Finding, aligned, share
from fastdr._workflow.compare import compare

TITLE = "Pechenizkiy, Tsymbal and Puuronen (2004), PCA-based Feature Transformation"
SPACES = {
    "raw": "original",
    "pca": "PCA",
    "parametric": "parametric",
    "raw+pca": "orig. + PCA",
    "raw+parametric": "orig. + param.",
}
# How far an accuracy may be from the paper's and still count as reproduced, and as roughly so.
CLOSE, NEAR = 0.02, 0.045


class Row(NamedTuple):
    """A row of Table 1, with an accuracy and a number of features for each of `SPACES`."""

    kmo: float
    accuracies: tuple[float, ...]
    widths: tuple[int, ...]


PRINTED = {
    "diabetes": Row(0.549, (0.738, 0.706, 0.714, 0.734, 0.737), (8, 8, 1, 11, 9)),
    "heart": Row(0.533, (0.781, 0.659, 0.825, 0.788, 0.778), (13, 12, 1, 17, 14)),
    "liver": Row(0.551, (0.612, 0.591, 0.632, 0.594, 0.644), (6, 5, 1, 8, 7)),
    "thyroid": Row(0.568, (0.969, 0.951, 0.967, 0.970, 0.961), (5, 4, 2, 6, 7)),
    "cancer": Row(0.513, (0.968, 0.935, 0.978, 0.968, 0.971), (30, 10, 1, 32, 31)),
}
SETS = tuple(PRINTED)


def study(X: Any, y: Any, n_repeats: int) -> Row:
    """Like the table, this has one size per space: the rules see all the rows, but no labels."""
    most, strongest = (CorrelationPCA(rule).fit(X).n_components_ for rule in (0.95, "saporta"))
    width, n_discriminants = X.shape[1], len(set(y)) - 1
    sizes = dict(
        zip(SPACES, (width, most, n_discriminants, strongest, n_discriminants), strict=True)
    )
    options: dict[str, Any] = {**PROTOCOL, "standardize": "unclipped"}
    grids = {space: [size] for space, size in sizes.items()}
    table = compare(X, y, tuple(SPACES), grids, [3], 10, n_repeats, **options).table
    accuracies = table.set_index("method")["score"][list(SPACES)].round(12)
    widths = (size + width * space.startswith("raw+") for space, size in sizes.items())
    return Row(kmo(X).overall, tuple(accuracies), tuple(widths))


def report(ours: Mapping[str, Row]) -> str:
    return "\n\n".join([_table(ours), "\n".join(map(str, _agreement(ours) + _findings(ours)))])


def _table(ours: Mapping[str, Row]) -> str:
    rows = [["", "", "KMO", *SPACES.values()]]
    for name in SETS:
        for label, whose, row in ((name, "paper", PRINTED[name]), ("", "ours", ours[name])):
            entries = zip(row.accuracies, row.widths, strict=True)
            rows.append([label, whose, share(row.kmo), *(f"{share(a)} ({w})" for a, w in entries)])
    return f"Table 1: 3-NN accuracy (and number of features).\n{aligned(rows)}"


def _agreement(ours: Mapping[str, Row]) -> list[Finding]:
    gaps, same_width = {}, {}
    for name, printed in PRINTED.items():
        for at, space in enumerate(SPACES.values()):
            gaps[f"{space} on {name}"] = abs(ours[name].accuracies[at] - printed.accuracies[at])
            same_width[f"{space} on {name}"] = ours[name].widths[at] == printed.widths[at]
    return [
        Finding(
            f"The accuracies are as printed, within {share(NEAR)}.",
            {entry: gap <= NEAR for entry, gap in gaps.items()},
            f"{sum(gap <= CLOSE for gap in gaps.values())} are within {share(CLOSE)}.",
        ),
        Finding("The numbers of features are as printed.", same_width),
        Finding(
            f"KMO is as printed, within {share(CLOSE)}.",
            {name: abs(ours[name].kmo - PRINTED[name].kmo) <= CLOSE for name in SETS},
        ),
    ]


def _findings(ours: Mapping[str, Row]) -> list[Finding]:
    gains = {
        name: {
            space: a - row.accuracies[0] for space, a in zip(SPACES, row.accuracies, strict=True)
        }
        for name, row in ours.items()
    }

    def is_best(space: str, *names: str) -> dict[str, bool]:
        return {name: gains[name][space] == max(gains[name].values()) for name in names}

    return [
        Finding(
            "Nothing improves diabetes or thyroid, by a point or more.",
            {name: max(gains[name].values()) < POINT for name in ("diabetes", "thyroid")},
        ),
        Finding(
            "Parametric is best on heart and cancer.", is_best("parametric", "heart", "cancer")
        ),
        Finding("Original + parametric is best on liver.", is_best("raw+parametric", "liver")),
        Finding(
            "PCA never helps, by a point or more.",
            {name: gains[name]["pca"] < POINT for name in SETS},
        ),
    ]
