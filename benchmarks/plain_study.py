"""The microarray study as a careful NumPy user would write it: a speed baseline and a cross-check.

One fit per fold and method, distances accumulated across nested sizes, one sort for every k.
Information gain is a textbook compiled loop, standing in for the C++ and Java tools.

    python -m benchmarks.plain_study colon.npz
"""

import sys
import time

import numba
import numpy as np
from scipy.linalg import eigh

NEIGHBORS = (1, 3, 5, 7, 9)
FEW = (1, 2, 3, 4, 5, 6, 8, 10, 15, 20, 25, 30)
MANY = (1, 2, 3, 5, 10, 20, 30, 50, 100, 200, 500, 1000)
SIZES = {"pca": FEW, "pls": FEW, "ig": MANY, "rp": MANY}


@numba.njit(cache=True)
def _bits(counts):
    """Entropy of the class counts, times their total."""
    total = counts.sum()
    bits = 0.0
    for count in counts:
        if count > 0:
            bits -= count * np.log2(count / total)
    return bits


@numba.njit(cache=True)
def _split_bits(left, right):
    """The entropy that a cut leaves, summed in WEKA's order, which settles ties between cuts."""
    nats = 0.0
    for side in (left, right):
        for count in side:
            if count > 0:
                nats += count * np.log(count)
        nats -= side.sum() * np.log(side.sum())
    return -nats / ((left.sum() + right.sum()) * np.log(2))


@numba.njit(cache=True)
def _column_gain(x, y, n_classes):
    order = np.argsort(x)
    x, y = x[order], y[order]
    spans, gain = [(0, len(x))], 0.0
    while spans:
        lo, hi = spans.pop()
        total = np.bincount(y[lo:hi], minlength=n_classes).astype(np.float64)
        left, right, best_left = np.zeros(n_classes), total.copy(), np.zeros(n_classes)
        best, cut, candidates = np.inf, 0, 0
        for i in range(lo, hi - 1):
            left[y[i]] += 1
            right[y[i]] -= 1
            if x[i] < x[i + 1]:
                candidates += 1
                bits = _split_bits(left, right)
                if bits < best:
                    best, cut = bits, i + 1
                    best_left[:] = left
        if candidates == 0:
            continue
        best *= hi - lo
        cost = np.log2(candidates) + np.log2(3.0 ** (total > 0).sum() - 2)
        for sign, part in ((-1.0, total), (1.0, best_left), (1.0, total - best_left)):
            cost += sign * (part > 0).sum() * _bits(part) / part.sum()
        if _bits(total) - best > max(cost, 0.0):
            gain += _bits(total) - best
            spans += [(lo, cut), (cut, hi)]
    return gain / len(x)


@numba.njit(cache=True, parallel=True)
def _gains(columns, y, n_classes):
    gains = np.empty(len(columns))
    for j in numba.prange(len(columns)):
        gains[j] = _column_gain(columns[j], y, n_classes)
    return gains


def info_gain(X, y):
    """Gain in bits of each column after MDL discretisation; y holds class codes, X no NaN."""
    return _gains(np.ascontiguousarray(X.T), y, y.max() + 1)


def folds(y, n_folds=10, seed=0):
    """Stratified (train, test) pairs, dealt like cards so that a class may be under n_folds."""
    shuffled = np.random.default_rng(seed).permutation(len(y))
    fold = np.empty(len(y), dtype=int)
    fold[shuffled[np.argsort(y[shuffled], kind="stable")]] = np.arange(len(y)) % n_folds
    return [(np.flatnonzero(fold != f), np.flatnonzero(fold == f)) for f in range(n_folds)]


def in_training_order(X, y, splits):
    """The splits with their training rows in the order in which fastdr settles equal distances.

    They are sorted by their values, and then by the fractions of the golden ratio's multiples.
    """
    place = np.lexsort((y, *X.T[::-1])).argsort()
    scatter = np.arange(1, len(y)) * (5**0.5 - 1) / 2 % 1
    return [
        (train[place[train].argsort()][scatter[: len(train)].argsort()], test)
        for train, test in splits
    ]


def pca(X, y, train, size):
    X = X - X[train].mean(axis=0)
    gram = X @ X[train].T
    values, vectors = eigh(gram[train])
    return gram @ (vectors[:, ::-1][:, :size] / np.sqrt(values[::-1][:size]))


def pls(X, y, train, size):
    """SIMPLS scores of every row; the training scores have unit length."""
    X = X - X[train].mean(axis=0)
    fit = X[train]
    cross = fit.T @ np.eye(y.max() + 1)[y[train]]
    weights, basis = np.zeros((2, size, X.shape[1]))
    for a in range(size):
        weight = cross @ np.linalg.eigh(cross.T @ cross)[1][:, -1]
        score = fit @ weight
        weights[a] = weight / np.linalg.norm(score)
        loading = score @ fit
        for _ in range(2):
            loading -= (basis[:a] @ loading) @ basis[:a]
        basis[a] = loading / np.linalg.norm(loading)
        cross -= basis[: a + 1].T @ (basis[: a + 1] @ cross)
    return X @ weights.T


def ig(X, y, train, size):
    """Columns by gain; equal gains by the between-class share of variance, as F orders them."""
    fit, onehot = X[train] - X[train].mean(axis=0), np.eye(y.max() + 1)[y[train]]
    between = (1 / np.maximum(onehot.sum(axis=0), 1)) @ (onehot.T @ fit) ** 2
    share = between / np.maximum(np.einsum("ij,ij->j", fit, fit), 1e-300)
    return X[:, np.lexsort((-share, -info_gain(X[train], y[train]).round(12)))[:size]]


def correct(Z, y, train, test, sizes, rescale):
    """Right answers on the test rows, by size and k."""
    if rescale:
        span = np.ptp(Z[train], axis=0)
        Z = Z / np.where(span > 0, span, np.inf)
    fit, query, onehot = Z[train], Z[test], np.eye(y.max() + 1)[y[train]]
    distances, hits = np.zeros((len(test), len(train))), []
    for lo, hi in zip((0, *sizes), sizes, strict=False):
        distances += (fit[:, lo:hi] ** 2).sum(axis=1) - 2 * query[:, lo:hi] @ fit[:, lo:hi].T
        nearest = np.argsort(distances, axis=1, kind="stable")[:, : max(NEIGHBORS)]
        votes = onehot[nearest].cumsum(axis=1)[:, np.array(NEIGHBORS) - 1]
        hits.append((votes.argmax(axis=2) == y[test, None]).sum(axis=0))
    return np.array(hits)


def study(X, y, splits, methods=("raw", "pca", "pls", "ig", "rp"), rp_runs=30, rescale=True):
    """Pooled accuracy as {method: sizes x NEIGHBORS}."""

    def accuracy(reduce, sizes):
        hits = [correct(reduce(train), y, train, test, sizes, rescale) for train, test in splits]
        return sum(hits) / sum(len(test) for _, test in splits)

    def random_run(seed):
        faces = np.array([1.0, -1, 0, 0, 0, 0]) * np.sqrt(3)
        dice = np.random.default_rng(seed).integers(6, size=(X.shape[1], MANY[-1]), dtype=np.uint8)
        Z = X @ faces[dice]
        return accuracy(lambda train: Z, MANY)

    table = {}
    for name in methods:
        if name == "raw":
            table[name] = accuracy(lambda train: X, (X.shape[1],))
        elif name == "rp":
            table[name] = np.mean([random_run(seed) for seed in range(rp_runs)], axis=0)
        else:
            reducer, sizes = {"pca": pca, "pls": pls, "ig": ig}[name], SIZES[name]
            table[name] = accuracy(lambda train: reducer(X, y, train, sizes[-1]), sizes)  # noqa: B023
    return table


if __name__ == "__main__":
    data = np.load(sys.argv[1])
    X, y = data["X"], np.unique(data["y"], return_inverse=True)[1]
    start = time.perf_counter()
    table = study(X, y, folds(y))
    print(f"{time.perf_counter() - start:.2f} s; 1-NN accuracy by size")
    for name, scores in table.items():
        print(f"{name:4}", scores[:, 0].round(3))
