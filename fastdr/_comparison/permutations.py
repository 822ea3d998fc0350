"""The permutation test: the best score of the whole search, for many labellings at once.

All labellings, the true one included, are scored on the same folds by the same code, and those
folds are drawn without regard to any labels. So the test is exact, and the prepared tables, the
principal components, the projections and their neighbours are found once. Only votes are recounted.
Gain and PLS are fitted to many labellings together, and the other methods are refitted.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from threading import Lock

import numpy as np

from fastdr._comparison.auc import labelled_auc
from fastdr._comparison.batched_gain import GainRankings
from fastdr._comparison.batched_pls import PLSScores
from fastdr._comparison.features import UNSUPERVISED, Fold, Shared, most_voters, rescaled
from fastdr._comparison.folds import FEW_SAMPLES, Repeat
from fastdr._comparison.scoring import DECIMALS
from fastdr._comparison.search import Report
from fastdr._comparison.study import PERMUTATIONS, UNSTRATIFIED, Study, parts
from fastdr._linalg.blocks import contiguous_rows, largest_magnitude
from fastdr._machine.blas import blas_threads
from fastdr._machine.memory import CACHE_LINE, Array, aligned_empty
from fastdr._machine.threads import map_tasks, thread_count
from fastdr._machine.tuning import (
    BATCH_LABEL_BYTES,
    BATCH_PERMUTATIONS,
    CHUNK_PERMUTATION_BYTES,
    CHUNK_PERMUTATIONS,
    GAIN_SCREEN_LANES,
)
from fastdr._steps.neighbors import chosen_neighbors, majority_votes, sweep_pays
from fastdr._steps.order import scattered

# With few samples, the luck of a single set of folds costs the test much of its power. Given
# folds lose more, as their own score also caps the true labels'. They are drawn anew until there
# are as many repeats, or folds, as a default search has, if the methods share their work.
_FEWEST_REPEATS, _GIVEN_REPEATS, _GIVEN_FOLDS = 3, 10, 100
_BATCHED = ("ig", "pls")
# Shares of a score are rounded to multiples of this, so that they add up alike in any order.
_GRAIN = 2.0**-52
# The batched methods square values freely, and take tables within this factor of 1.
_MODERATE = 1e60

# From the training rows' labels (labellings x rows) to the neighbours (labellings, or one for all,
# x test rows x sizes x k) and how many of the sizes each labelling supports.
Finder = Callable[[Array], tuple[Array, Array]]


def batches(study: Study, n_permutations: int, n_workers: int) -> list[range]:
    """The numbers of the labellings, 0 for the true one, in batches of like size."""
    count = n_permutations + 1
    most = int(np.clip(BATCH_LABEL_BYTES // (4 * len(study.codes)), 1, BATCH_PERMUTATIONS))
    n_batches = min(count, -(-count // (most * n_workers)) * n_workers)
    return [range(count * b // n_batches, count * (b + 1) // n_batches) for b in range(n_batches)]


def labellings(study: Study, numbers: range) -> Array:
    """A row of class codes for each number: the true ones for 0, and otherwise shuffled ones."""
    rows, out = study.by_unit(), np.empty((len(numbers), len(study.codes)), np.int32)
    codes, units = study.codes[rows], study.units[rows]
    for labels, number in zip(out, numbers, strict=True):
        rng = np.random.default_rng([study.seed, PERMUTATIONS, number])
        labels[rows] = shuffled_labels(codes, units, rng) if number else codes
    return out


def shuffled_labels(codes: Array, units: Array, rng: np.random.Generator) -> Array:
    """Groups of one class swap labels as wholes; mixed groups shuffle theirs within.

    The rows come unit by unit.
    """
    label = np.empty(units[-1] + 1, codes.dtype)
    label[units] = codes
    pure = np.bincount(units, codes != label[units]) == 0
    label[pure] = rng.permutation(label[pure])
    if pure.all():
        return label[units]
    return np.where(pure[units], label[units], codes[np.lexsort((rng.random(len(codes)), units))])


def unstratified_folds(study: Study) -> list[Repeat]:
    """The study's folds, with the part that each unit plays in them given to a unit at random.

    Folds that were stratified by the true labels suit those better than shuffled ones, which would
    make p too small. These have the same shape, and are independent of the labels.
    """
    rng, units = np.random.default_rng([study.seed, UNSTRATIFIED]), study.units
    rows = rng.permutation(study.by_unit())

    def recast(repeat: Repeat) -> Repeat:
        plays, splits = rng.permutation(units.max() + 1)[units], []
        for train, test in repeat:
            # Where groups are tested in part, so are those that take their place.
            tested = rows[np.isin(plays[rows], units[test])][: len(test) if study.sampled else None]
            splits.append((np.flatnonzero(np.isin(plays, units[train])), tested))
        return splits

    rounds = -(-_wanted_repeats(study) // len(study.repeats))
    return [recast(repeat) for repeat in study.repeats * rounds]


def _wanted_repeats(study: Study) -> int:
    if len(study.units) >= FEW_SAMPLES:
        return 1
    shares = all(name in _BATCHED or set(parts(name)) <= UNSUPERVISED for name in study.sizes)
    if study.cv is not None or not shares:
        return _FEWEST_REPEATS
    return max(_FEWEST_REPEATS, min(_GIVEN_REPEATS, _GIVEN_FOLDS // len(study.repeats[0])))


def best_scores(study: Study, numbers: range, report: Report = lambda _: None) -> Array:
    """The best score of the search for each of these labellings, or NaN if it has none."""
    study = replace(study, repeats=unstratified_folds(study))
    with blas_threads(1):
        batch = _Batch(study, labellings(study, numbers), report)
        folds = [(r, *split) for r, repeat in enumerate(study.repeats) for split in repeat]
        batch.shared.map(lambda fold: batch.add_fold(1 / len(folds), *fold), folds)
    scores = np.hstack([total.reshape(len(numbers), -1) for total in batch.totals.values()])
    best = np.fmax.reduce(scores, axis=1).round(DECIMALS)
    return np.where(batch.has_score.any(axis=0), best, np.nan)


class _Batch:
    """Adds up, fold by fold, each labelling's score for each method, size and k."""

    def __init__(self, study: Study, labels: Array, report: Report) -> None:
        self.study, self.labels, self.report = study, labels, report
        self.shared, self.lock = Shared(study), Lock()
        # NaN marks a size that some fold does not support.
        self.totals = {
            method: np.zeros((len(labels), len(sizes), len(study.ks)))
            for method, sizes in study.sizes.items()
            if sizes
        }
        self.weights = [self._weights(repeat) for repeat in study.repeats]
        self.has_score = np.array([weights.any(axis=1) for weights in self.weights])
        repeats = range(len(study.repeats))
        self.seeds = {
            method: [study.matrices(method, r) for r in repeats] for method in self.totals
        }
        self.n_runs = {
            method: np.maximum(list(map(len, seeds)) @ self.has_score, 1)
            for method, seeds in self.seeds.items()
        }

    def _weights(self, repeat: Repeat) -> Array:
        """Labellings x classes: what a right prediction, or a fold's AUC, adds to a run's score."""
        counts = np.array([self._class_counts(self.labels[:, test]) for _, test in repeat])
        if self.study.scoring == "roc_auc":
            parts = (np.count_nonzero(counts, axis=2) > 1).sum(axis=0)[:, None]
        elif self.study.scoring == "accuracy":
            parts = counts.sum(axis=(0, 2))[:, None]
        else:
            parts = counts.sum(axis=0) * counts.any(axis=0).sum(axis=1, keepdims=True)
        return np.broadcast_to((parts > 0) / np.maximum(parts, 1), counts.shape[1:])

    def _class_counts(self, labels: Array) -> Array:
        shape = len(labels), len(self.study.classes)
        slots = labels + np.arange(shape[0])[:, None] * shape[1]
        return np.bincount(slots.ravel(), minlength=shape[0] * shape[1]).reshape(shape)

    def add_fold(self, share: float, repeat: int, train: Array, test: Array) -> None:
        study, n_classes = self.study, len(self.study.classes)
        fold = Fold(self.shared, study.in_order(train), test)
        finders = [
            (method, _finder(fold, method, seed))
            for method in self.totals
            for seed in self.seeds[method][repeat]
        ]
        assert study.ranks is not None
        keys, order = study.ranks[train] * n_classes, scattered(len(train))

        def add(chunk: slice) -> None:
            # Among equal rows, each labelling has the training order that it would have alone.
            codes = np.sort(keys + self.labels[chunk][:, train])[:, order] % n_classes
            codes = codes.astype(np.int32, order="C")
            truth, weights = self.labels[chunk][:, test], self.weights[repeat][chunk]
            for method, find in finders:
                neighbors, n_sizes = find(codes)
                scores = self._scores(_voters(codes, neighbors), truth, weights)
                scores = (
                    np.rint(scores / (self.n_runs[method][chunk, None, None] * _GRAIN)) * _GRAIN
                )
                n_sizes = np.where(np.ptp(codes, axis=1), n_sizes, scores.shape[1])
                scores[np.arange(scores.shape[1]) >= n_sizes[:, None]] = np.nan
                with self.lock:
                    self.totals[method][chunk] += scores
            self.report(share * len(codes) / len(self.labels))

        # A large table's chunks share the threads, unless each must search it in turn.
        is_swept = sweep_pays(len(train), len(test), [1])
        most_sizes = max(total.shape[1] for total in self.totals.values())
        each = 8 * most_sizes * (2 * len(test) * study.ks[-1] + 8 * len(fold.rows))
        step = min(CHUNK_PERMUTATIONS, max(1, CHUNK_PERMUTATION_BYTES // each))
        n_threads = thread_count() if is_swept else 1
        step = -(-len(self.labels) // (-(-len(self.labels) // (step * n_threads)) * n_threads))
        if 2 * step > GAIN_SCREEN_LANES:  # The screen takes as long for one lane as for all.
            step += -step % GAIN_SCREEN_LANES
        chunks = [slice(start, start + step) for start in range(0, len(self.labels), step)]
        if is_swept or self.shared.small:
            map_tasks(add, chunks)
        else:
            list(map(add, chunks))

    def _scores(self, voters: Array, truth: Array, weights: Array) -> Array:
        """Labellings x sizes x k: one fold's part of a run's score."""
        n_classes, ks = len(self.study.classes), np.minimum(self.study.ks, voters.shape[-1])
        shape = len(voters), voters.shape[2], len(ks)
        if self.study.scoring != "roc_auc":
            right = majority_votes(voters, ks) == truth[..., None]
            weights = np.take_along_axis(weights, truth, axis=1)[:, None]
            return (weights @ right.astype(float))[:, :, 0].transpose(1, 2, 0)
        # Two classes share one AUC.
        areas = sum(
            labelled_auc(
                (voters == code).cumsum(axis=3)[..., ks - 1].reshape(*truth.shape, -1),
                truth == code,
            )
            for code in range(n_classes if n_classes > 2 else 1)
        )
        n_areas = np.count_nonzero(self._class_counts(truth), axis=1) if n_classes > 2 else 1
        return (areas * (weights[:, 0] / n_areas)[:, None]).reshape(shape)


def _voters(codes: Array, neighbors: Array) -> Array:
    """The neighbours' classes under each labelling."""
    if len(neighbors) == 1:
        return codes.take(neighbors[0], axis=1)
    neighbors += np.arange(0, codes.size, codes.shape[1])[:, None, None, None]
    return codes.take(neighbors)


def _finder(fold: Fold, method: str, seed: int) -> Finder:
    study, n_test = fold.shared.study, len(fold.rows) - fold.n_train
    sizes = study.sizes[method]
    if set(parts(method)) <= UNSUPERVISED:
        found = _padded([fold.neighbors(method, seed)], len(sizes))
        return lambda _: found
    is_batched = method in _BATCHED and sweep_pays(fold.n_train, n_test, sizes)
    if is_batched and 1 / _MODERATE < largest_magnitude(fold.table) < _MODERATE:
        return _by_gain(fold) if method == "ig" else _by_pls(fold)
    if {"pca", "pls"} & set(parts(method)):
        fold.coordinates()  # Found now, they serve every labelling.
    return partial(_refitted, fold, method, seed)


def _padded(lists: list[Array], n_sizes: int) -> tuple[Array, Array]:
    neighbors = np.zeros((len(lists), len(lists[0]), n_sizes, lists[0].shape[2]), np.int64)
    for room, found in zip(neighbors, lists, strict=True):
        room[:, : found.shape[1]] = found
    return neighbors, np.array([found.shape[1] for found in lists])


def _refitted(fold: Fold, method: str, seed: int, codes: Array) -> tuple[Array, Array]:
    study = fold.shared.study
    nothing = np.empty((len(fold.rows) - fold.n_train, 0, most_voters(study, fold.n_train)), int)

    def refit(own: Array) -> Array:
        # Training rows of one class give it every vote, whichever are the neighbours.
        return fold.relabelled(own).neighbors(method, seed) if np.ptp(own) else nothing

    return _padded(fold.shared.map(refit, list(codes.astype(np.intp))), len(study.sizes[method]))


def _by_gain(fold: Fold) -> Finder:
    study, n_train = fold.shared.study, fold.n_train
    sizes = [size for size in study.sizes["ig"] if size <= fold.table.shape[1]]
    if len(sizes) < len(study.sizes["ig"]):  # The training rows lack some level of a category.
        return partial(_refitted, fold, "ig", 0)
    rankings = GainRankings(fold.table[:n_train], len(study.classes))
    # Rows of whole cache lines, so that a tile of points lies in one line of each chosen feature.
    n_rows, width = fold.table.shape
    features = aligned_empty((width, n_rows + -n_rows % (CACHE_LINE // 8)), np.float64)
    features[:, :n_rows] = (rescaled(fold.table, n_train) if study.rescale else fold.table).T

    def find(codes: Array) -> tuple[Array, Array]:
        chosen, k = rankings.leading(codes, sizes[-1]), most_voters(study, n_train)
        neighbors = chosen_neighbors(features, chosen, n_train, n_rows - n_train, sizes, k)
        return neighbors, np.array([len(sizes)])

    return find


def _by_pls(fold: Fold) -> Finder:
    study, n_train, sizes = fold.shared.study, fold.n_train, fold.shared.study.sizes["pls"]
    pls = PLSScores(fold.coordinates(), n_train, len(study.classes))

    def find(codes: Array) -> tuple[Array, Array]:
        scores, n_components = pls.scores(codes, sizes[-1])
        features = scores.reshape(-1, len(fold.rows))
        if study.rescale:
            features = contiguous_rows(rescaled(contiguous_rows(features.T), n_train).T)
        chosen = np.arange(len(features)).reshape(-1, len(codes)).T.copy()
        n_test, k = len(fold.rows) - n_train, most_voters(study, n_train)
        neighbors = chosen_neighbors(features, chosen, n_train, n_test, sizes, k)
        return neighbors, np.searchsorted(sizes, n_components, side="right")

    return find
