"""Large tables with real structure, as principal scores: images, and simulated single cells."""

import gzip
import os
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np

import fastdr

# Where Debian's dataset-fashion-mnist puts its files.
FASHION = Path(os.environ.get("FASTDR_FASHION", "/usr/share/datasets/fashion-mnist"))
BLOCK_ROWS = 20_000


@cache
def pixels():
    """Fashion-MNIST (Xiao, Rasul and Vollgraf 2017) as 70,000 x 28 x 28, or None if absent."""
    files = [FASHION / f"{part}-images-idx3-ubyte.gz" for part in ("train", "t10k")]
    if not all(file.exists() for file in files):
        return None
    parts = [
        np.frombuffer(gzip.decompress(file.read_bytes()), np.uint8, offset=16) for file in files
    ]
    return np.concatenate(parts).reshape(-1, 28, 28)


def images(n_rows, width=50):
    """Past 70,000 rows, the images come again, shifted by a pixel or two."""
    if pixels() is None:
        return None
    shifts = sorted(product(range(-2, 3), repeat=2), key=np.linalg.norm)
    blocks = (np.roll(pixels(), shift, (1, 2)).reshape(-1, 784) for shift in shifts)
    return _reduced((block.astype(np.float32) for block in blocks), n_rows, width)


def single_cells(n_rows, width=40, seed=0, n_genes=500, n_types=20):
    """Overdispersed counts, normalised and logged. Types differ in size, and have two gradients."""
    rng = np.random.default_rng(seed)

    def programmes(*shape, share):
        return rng.normal(size=(*shape, n_genes)) * (rng.random((*shape, n_genes)) < share)

    profiles = (rng.normal(-0.5, 1.2, n_genes) + 1.2 * programmes(n_types, share=0.15)).astype("f4")
    gradients = (0.5 * programmes(2, n_types, share=0.15)).astype("f4")
    shares = 1 / np.arange(1, n_types + 1)

    def block():
        types = rng.choice(n_types, BLOCK_ROWS, p=shares / shares.sum())
        positions = rng.normal(size=(2, BLOCK_ROWS, 1)).astype("f4")
        means = np.exp(profiles[types] + (positions * gradients[:, types]).sum(axis=0))
        means *= rng.lognormal(0, 0.3, (BLOCK_ROWS, 1)).astype("f4")
        counts = rng.poisson(means * (0.25 + 1.5 * rng.random(means.shape, np.float32)))
        return np.log1p(counts * (1000 / counts.sum(axis=1, keepdims=True)), dtype="f4")

    return _reduced((block() for _ in range(0, n_rows, BLOCK_ROWS)), n_rows, width)


def _reduced(blocks, n_rows, width):
    """The axes are those of the first block."""
    scores, pca = [], None
    while sum(map(len, scores)) < n_rows:
        block = next(blocks)
        pca = pca or fastdr.PCA(width).fit(block)
        scores.append(pca.transform(block))
    return np.concatenate(scores)[:n_rows]
