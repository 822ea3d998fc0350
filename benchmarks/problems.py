"""Seeded inputs of many shapes and kinds, for the benchmarks."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

MICROARRAYS = ("colon", "leukemia", "cns", "prostate", "srbct", "lymphoma", "brain", "nci60")
REAL_SETS = (*MICROARRAYS, "diabetes", "heart", "liver", "thyroid", "cancer")
KINDS = ("gaussian", "heavy-tailed", "outlier", "unequal scales", "counts", "sorted")


def real_set(name):
    """(X, class codes) of one of the papers' sets, or None without FASTDR_SHARED."""
    if "FASTDR_SHARED" not in os.environ:
        return None
    with np.load(Path(os.environ["FASTDR_SHARED"], "data", f"{name}.npz")) as stored:
        return stored["X"], np.unique(stored["y"], return_inverse=True)[1]


@dataclass
class Problem:
    """A labelled table. `kind` is one of KINDS or REAL_SETS; `layout` is C, F or strided."""

    n_rows: int
    n_features: int
    dtype: str = "float64"
    kind: str = "gaussian"
    layout: str = "C"
    n_classes: int = 2
    n_components: int = 10
    n_neighbors: int = 5
    n_queries: int = 0
    seed: int = 0

    def __str__(self):
        return (
            f"{self.n_rows:,} x {self.n_features:,} {self.dtype} {self.layout} {self.kind}, "
            f"{self.n_classes} classes, {self.n_components} components, "
            f"k = {self.n_neighbors}, {self.n_queries:,} queries"
        )

    @cached_property
    def X(self):
        return self._arranged(self._table[0][: self.n_rows])

    @cached_property
    def y(self):
        return self._table[1][: self.n_rows]

    @cached_property
    def queries(self):
        return self._arranged(self._table[0][self.n_rows :])

    def frame(self, values):
        import pandas as pd

        return pd.DataFrame(values, columns=[f"gene{j}" for j in range(self.n_features)])

    def _arranged(self, values):
        if self.layout == "strided":
            return np.repeat(values.astype(self.dtype), 2, axis=1)[:, ::2]
        return np.asarray(values, self.dtype, order=self.layout)

    @cached_property
    def _table(self):
        rng = np.random.default_rng(self.seed)
        if self.kind in REAL_SETS:
            X, y = real_set(self.kind)
            noise = rng.normal(size=(self.n_queries, X.shape[1])) * X.std(axis=0) / 2
            return np.vstack([X, X[rng.integers(len(X), size=self.n_queries)] + noise]), y
        shape = (self.n_rows + self.n_queries, self.n_features)
        y = rng.integers(self.n_classes, size=shape[0])
        y[: self.n_classes] = range(self.n_classes)
        if self.kind == "counts":
            X = rng.poisson(rng.gamma(0.5, 2, self.n_features), shape).astype(float)
        else:
            X = rng.standard_t(2, shape) if self.kind == "heavy-tailed" else rng.normal(size=shape)
        # A twentieth of the features tell the classes apart.
        effects = rng.normal(size=(self.n_classes, -(-self.n_features // 20)))
        X[:, ::20] += (abs(effects).round() if self.kind == "counts" else effects)[y]
        if self.kind == "outlier":
            X[rng.integers(self.n_rows), rng.integers(self.n_features)] = 1e6
        elif self.kind == "unequal scales":
            X *= 10 ** rng.uniform(-2, 2, self.n_features)
        elif self.kind == "sorted":
            order = np.argsort(X[: self.n_rows, 0])
            X[: self.n_rows], y[: self.n_rows] = X[order], y[order]
        return X, y


def draw_problem(rng, max_cells):
    """Shapes are log-uniform: 10 to a million rows, 1 to 100,000 features."""

    def log_uniform(low, high):
        return int(np.exp(rng.uniform(np.log(low), np.log(high + 1))))

    if rng.random() < 0.15 and real_set(kind := str(rng.choice(REAL_SETS))):
        X, y = real_set(kind)
        (n_rows, n_features), n_classes = X.shape, int(y.max()) + 1
    else:
        kind, n_classes = str(rng.choice(KINDS)), log_uniform(2, 5)
        n_rows = n_features = max_cells
        while n_rows * n_features > max_cells:
            n_rows, n_features = log_uniform(10, 1_000_000), log_uniform(1, 100_000)
    return Problem(
        n_rows,
        n_features,
        dtype=str(rng.choice(["float32", "float64"])),
        kind=kind,
        layout=str(rng.choice(["C", "F", "strided"], p=[0.6, 0.3, 0.1])),
        n_classes=n_classes,
        n_components=log_uniform(1, max(1, min(n_rows // 2, n_features, 100))),
        n_neighbors=log_uniform(1, min(n_rows // 2, 100)),
        n_queries=log_uniform(
            1, max(1, min(n_rows, 5000, 500 * max_cells // (n_rows * n_features)))
        ),
        seed=int(rng.integers(2**31)),
    )
