"""Every row's 15 neighbours, exactly, beside the approximate searches. Building is included."""

from functools import partial

import numpy as np

import fastdr
from benchmarks import scores
from benchmarks.harness import Contest, Row, optional

# The peers count each row among its own neighbours, so fastdr is asked to do the same.
K = 15
SOURCES = {"images": scores.images, "single cells": scores.single_cells}


def descent(pynndescent, X):
    return pynndescent.NNDescent(X, n_neighbors=K, n_jobs=-1).neighbor_graph[0]


def hnsw(hnswlib, X):
    """At the settings of its README."""
    index = hnswlib.Index("l2", X.shape[1])
    index.init_index(len(X), M=16, ef_construction=200)
    index.add_items(X)
    index.set_ef(50)
    return index.knn_query(X, K)[0]


def faiss_hnsw(faiss, X):
    index = faiss.IndexHNSWFlat(X.shape[1], 16)
    index.add(X)
    return index.search(X, K)[1]


def contest(X, with_hnsw=True):
    if X is None:
        return None
    searches = {"pynndescent": ("pynndescent", descent)}
    if with_hnsw:
        searches |= {"hnswlib": ("hnswlib", hnsw), "faiss HNSW": ("faiss", faiss_hnsw)}
    peers = {}
    for name, (module, search) in searches.items():
        if library := optional(module):
            if name == "pynndescent":  # It compiles itself, and some parts only for many rows.
                search(library, X[:40_000])
            peers[name] = partial(search, library, X)
    sample = np.arange(0, len(X), len(X) // 2000)

    def lengths(indices):
        gaps = X[indices[sample].astype(np.int64)] - X[sample, None].astype(float)
        return np.sort(np.linalg.norm(gaps, axis=2), axis=1)

    def check(ours, name, theirs):
        """No peer may find a nearer row. Recall counts those no farther than our last."""
        ours, theirs = lengths(ours[1]), lengths(theirs)
        assert (ours <= theirs * (1 + 1e-12)).all(), name
        return f"recall {np.mean(theirs <= ours[:, -1:] * (1 + 1e-12)):.3f}"

    small = X[:30_000]
    ours, warm_up = (partial(fastdr.knn, rows, rows, K) for rows in (X, small))
    return Contest(ours, peers, check, warm_up=warm_up)


def row(source, n_rows, with_hnsw):
    return Row(
        "Neighbour graph",
        f"{n_rows:,} {source}, {50 if source == 'images' else 40} principal scores",
        lambda: contest(SOURCES[source](n_rows), with_hnsw),
        2,
        slow=n_rows > 60_000 or source == "images",
        whole_job=True,
        growth=(f"Neighbour graph of {source}", n_rows) if n_rows >= 100_000 else None,
    )


def raw_images():
    pixels = scores.pixels()
    return None if pixels is None else contest(pixels.reshape(-1, 784).astype("f4"), False)


def noise():
    return contest(np.random.default_rng(0).standard_normal((100_000, 50), np.float32), False)


ROWS = [
    # The HNSW searches take minutes on the larger tables, where pynndescent is far ahead of them.
    *(
        row(source, n_rows, with_hnsw=n_rows <= 100_000)
        for source in SOURCES
        for n_rows in (60_000, 100_000, 300_000, 1_000_000)
    ),
    Row("Neighbour graph", "70,000 images, 784 pixels", raw_images, slow=True, whole_job=True),
    Row("Neighbour graph", "100,000 x 50, no structure", noise, slow=True, whole_job=True),
]
