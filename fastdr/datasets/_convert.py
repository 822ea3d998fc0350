"""Turn each source's files into values, class names and feature names."""

import csv
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fastdr._files.binary_formats import optional_library
from fastdr._files.table import read_table
from fastdr._machine.memory import Array


class Arrays(NamedTuple):
    X: Array
    y: Array
    feature_names: Array


def _arrays(X: Any, y: Iterable[str], names: Iterable[str] | None = None) -> Arrays:
    X = np.ascontiguousarray(X, dtype=np.float64)
    names = [f"g{at + 1}" for at in range(X.shape[1])] if names is None else names
    return Arrays(X, np.array(list(y), dtype=str), np.array(list(names), dtype=str))


def _decode(codes: Any, classes: str, first: int) -> list[str]:
    return [classes.split()[int(code) - first] for code in codes]


def _r_objects(path: Path) -> Any:
    rdata = optional_library("rdata", path.name)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Unknown encoding")  # Old files, and all ASCII.
        return rdata.read_rda(path)


def _cells(path: Path, separator: str = ",") -> Array:
    """These files never change, and NumPy reads their numbers alike in every version."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        return np.array([row for row in csv.reader(file, delimiter=separator) if row], object)


def colon(path: Path) -> Arrays:
    data = _r_objects(path)["Colon"]
    return _arrays(data["X"], _decode(data["Y"], "normal tumor", 1), data["gene.names"])


def golub(part: str, path: Path) -> Arrays:
    data = _r_objects(path)[part]
    return _arrays(data["x"], data["y"], data["x"].coords["dim_1"].values)


def cns(path: Path) -> Arrays:
    genes = _cells(path)[3:]
    # The file holds no labels; the study lists the patients who died first.
    return _arrays(genes[:, 2:].T, ["died"] * 21 + ["survived"] * 39, genes[:, 0])


def srbct(values: Path, classes: Path) -> Arrays:
    genes = _cells(values, "\t")[1:]
    y = _decode(classes.read_bytes().split(), "EWS RMS NB BL", 0)
    return _arrays(genes[:, 1:].T, y, genes[:, 0])


def dettling(classes: str, path: Path) -> Arrays:
    (data,) = _r_objects(path).values()
    return _arrays(data["x"], _decode(data["y"], classes, 0))


def brain(path: Path) -> Arrays:
    data = _r_objects(path)
    classes = "medulloblastoma malignant_glioma AT/RT normal_cerebellum PNET"
    return _arrays(data["brain.x"], _decode(data["brain.y"], classes, 1))


def nci60(path: Path) -> Arrays:
    data = _r_objects(path)["NCI60"]
    replicates = {"K562": "LEUKEMIA", "MCF7": "BREAST"}
    y = np.array([replicates.get(label[:4], label) for label in data["labs"]])
    kept = ~np.isin(y, ["PROSTATE", "UNKNOWN"])
    return _arrays(np.asarray(data["data"])[kept], y[kept])


def arff(path: Path) -> Arrays:
    table = read_table(path)
    assert table.y is not None
    return _arrays(table.X, table.y, table.X.columns)


def liver(path: Path) -> Arrays:
    rows = _cells(path)[1:]
    names = ["mcv", "alkphos", "sgpt", "sgot", "gammagt", "drinks"]
    return _arrays(rows[:, :-1], "selector_" + rows[:, -1], names)


def thyroid(path: Path) -> Arrays:
    rows = _cells(path)
    names = "t3_resin_uptake total_thyroxin total_triiodothyronine basal_tsh max_tsh_difference"
    return _arrays(rows[:, :-1], _decode(rows[:, -1], "normal hyper hypo", 1), names.split())


def cancer() -> Arrays:
    from sklearn.datasets import load_breast_cancer

    data = load_breast_cancer()
    measures = [name.removeprefix("mean ").replace(" ", "_") for name in data.feature_names[:10]]
    names = [f"{name}_{summary}" for summary in ("mean", "se", "worst") for name in measures]
    return _arrays(data.data, data.target_names[data.target], names)
