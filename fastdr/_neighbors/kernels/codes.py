"""Rounding rows to small integers, with the corrections that bound what the rounding lost.

The design note of this package derives the bounds.
"""

from typing import Any, NamedTuple

import numpy as np

from fastdr._machine import vectors as vec
from fastdr._machine.cpu import BYTE_SHIFT, HAS_BYTE_PAIRS
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array
from fastdr._machine.tuning import ROUNDING_PREFETCH_BYTES, RUN_COLUMNS, SCREEN_PANEL

# What is known of each row besides its codes.
SCALE, HALF_NORM, ERROR = range(3)
N_CORRECTIONS = 3

# The largest byte code, and what is added to a point's codes to make them unsigned. Where bytes are
# multiplied in pairs, two products must fit 16 bits.
TOP_BYTE, POINT_SHIFT = (90, 90) if HAS_BYTE_PAIRS else (127, BYTE_SHIFT)

# A typical row's largest value is brought between 1/2 and 1. Within these limits of that, no
# float32 term overflows or underflows.
_SMALLEST, _LARGEST = 2.0**-30, 2.0**40
# Manhattan codes span this much, which clips few values.
_SPAN = 2.5


class Codes(NamedTuple):
    """Each row has a row of `words`, padded to four bytes, and a column of `corrections`.

    A query's row goes on with a start for each run of columns. Its sums begin there, which undoes
    the points' shift. A start is one int32, or with byte pairs two int16.
    """

    words: Array
    corrections: Array


@inline
def are_paired(words: Array) -> bool:
    return HAS_BYTE_PAIRS and vec.per_word(words) == 4


@inline
def run_length(words: Array) -> int:
    """How many columns are summed in one go."""
    return RUN_COLUMNS if are_paired(words) else words.shape[1]


@inline
def padded_width(words: Array, width: int) -> int:
    return width + (-width & vec.per_word(words) - 1)


@inline
def set_start(words: Array, row: int, width: int, run: int, code_sums: Any) -> None:
    """Store the start of a query's run, given the sums of its codes in each lane."""
    start = 0
    if are_paired(words):
        first, second = halves(code_sums * -POINT_SHIFT)
        start = int(first) & 0xFFFF | int(second) << 16
    elif vec.per_word(words) == 4:
        start = -POINT_SHIFT * int(vec.total(code_sums))
    at = row * words.shape[1] + padded_width(words, width) + run * vec.per_word(words)
    vec.store(words, at, vec.reinterpret(vec.splat(np.int32(start), 1), words))


@inline
def longest_codes(words: Array) -> float:
    """How long the codes that one lane sums may be before rounding, for any product to fit it.

    A lane sums a whole row in 32 bits, or with byte pairs every other pair of a run in 16.
    """
    bits, n_columns = (16, RUN_COLUMNS // 2) if are_paired(words) else (32, words.shape[1])
    return (
        2.0 ** ((bits - 1) / 2) * (1 - 1e-4 - rounding_margin(n_columns)) - np.sqrt(n_columns) / 2
    )


@inline
def halves(values: Any) -> tuple[float, float]:
    """The sums of the lanes that share the first, and the second, 16 bits of a word."""
    is_first = (vec.iota(np.int32, vec.lanes(np.float32, 1)) & 2) == 0
    return vec.total(vec.where(is_first, values, 0)), vec.total(vec.where(is_first, 0, values))


@inline
def rounding_margin(width: int) -> float:
    """Twice the relative error of a float32 sum over the width, and of all steps around it."""
    return (width / vec.lanes(np.float32, 1) + 16) * 2.0**-23


@inline
def _centred(X: Array, row: int, column: int, centre: Array, unit: float) -> Any:
    lanes = vec.lanes(np.float32, 1)
    x = vec.load_first(X, row * X.shape[1] + column, lanes, X.shape[1] - column)
    return vec.cast((x - vec.load(centre, column, lanes)) * unit, np.float32)


@kernel
def quantize(
    X: Array,
    centre: Array,
    unit: float,
    top_code: int,
    shift: int,
    codes: Codes,
    values: Array,
    start: int,
    stop: int,
) -> float:
    """Encode `(X[start:stop] - centre) * unit` plus `shift`. Returns the largest error in steps."""
    (words, corrections), width, lanes = codes, X.shape[1], vec.lanes(np.float32, 1)
    stride, padded, length = words.shape[1], padded_width(words, width), run_length(words)
    margin, worst, zero = rounding_margin(width), 0.0, vec.zeros(np.float32, lanes, 1)
    per_length = 1 / max(longest_codes(words), 1e-3)
    for row in range(start, stop):
        top, norms, errors, longest = zero, zero, zero, 0.0
        for run in range(0, width, length):
            squares = zero
            for column in range(run, min(run + length, width), lanes):
                centred = _centred(X, row, column, centre, unit)
                top = vec.maximum(top, vec.minimum(abs(centred), np.inf))  # NaN counts as infinite.
                squares = vec.fma(centred, centred, squares)
                vec.store(values, column, centred)
            if are_paired(words):
                longest = max(longest, max(halves(squares)))
            elif vec.per_word(words) == 2:
                longest = vec.total(squares)
        largest = vec.largest(top)
        if not largest < _LARGEST:
            corrections[SCALE, row] = corrections[HALF_NORM, row] = np.nan
            continue
        ahead = (row + 1) * width + ROUNDING_PREFETCH_BYTES // X.itemsize
        scale = np.float32(max(max(largest, _SMALLEST) / top_code, np.sqrt(longest) * per_length))
        for number, run in enumerate(range(0, width, length)):
            sums = zero
            for column in range(run, min(run + length, width), lanes):
                steps = vec.load(values, column, lanes) * (np.float32(1) / scale)
                code = vec.rint(steps)
                vec.prefetch(X, vec.strided(ahead + column, lanes // 2, 2))
                norms, sums = vec.fma(code, code, norms), sums + code
                errors = vec.fma(steps - code, steps - code, errors)
                stored = vec.cast(vec.cast(code, np.int32) + shift, words)
                vec.store_first(words, row * stride + column, stored, padded - column)
            if stride > padded:
                set_start(words, row, width, number, sums)
        norm = np.float64(vec.total(norms))
        error = np.sqrt(vec.total(errors)) * (1 + margin) + np.sqrt(norm) * 2.0**-21 + 1e-3
        worst = max(worst, error)
        half_norm = (norm * (1 - margin) - (error * error)) / 2
        corrections[SCALE, row], corrections[ERROR, row] = scale, error * scale
        corrections[HALF_NORM, row] = half_norm * scale * scale
    return worst


@kernel
def quantize_clipped(
    X: Array, centre: Array, unit: float, top_code: int, codes: Codes, start: int, stop: int
) -> None:
    """Encode `(X[start:stop] - centre) * unit` for Manhattan distances, from 0 to `top_code`."""
    (words, corrections), width, lanes = codes, X.shape[1], vec.lanes(np.float32, 1)
    stride, padded = words.shape[1], padded_width(words, width)
    root = np.float32(np.sqrt(_SPAN / top_code))
    step, margin = np.float64(root) * root, rounding_margin(width)
    for row in range(start, stop):
        sums = errors = vec.zeros(np.float32, lanes, 1)
        for column in range(0, width, lanes):
            steps = vec.fma(_centred(X, row, column, centre, unit), 1 / step, top_code / 2)
            steps = vec.minimum(vec.maximum(steps, 0), top_code)
            steps = vec.where(vec.iota(np.int32, lanes) < min(width - column, lanes), steps, 0)
            code = vec.rint(steps)
            sums, errors = sums + code, errors + abs(steps - code)
            stored = vec.cast(vec.cast(code, np.int32), words)
            vec.store_first(words, row * stride + column, stored, padded - column)
        error = vec.total(errors) * (1 + margin) + width * top_code * 2.0**-21
        corrections[SCALE, row] = root
        corrections[HALF_NORM, row] = (vec.total(sums) * (1 - margin) - error) * step / 2


@kernel
def interleave(words: Array, scratch: Array, start: int, stop: int) -> None:
    """Transpose each panel of rows in place, so that one load gets the same word of many points."""
    n_words, lanes = words.shape[1], vec.lanes(words, 1)
    for first in range(start, stop, SCREEN_PANEL):
        for row in range(0, SCREEN_PANEL, lanes):
            for word in range(0, n_words, lanes):
                rows = vec.strided((first + row) * n_words + word, n_words, lanes)
                tile = vec.transpose(vec.load_first(words, rows, lanes, n_words - word))
                vec.store(
                    scratch, vec.strided(word * SCREEN_PANEL + row, SCREEN_PANEL, lanes), tile
                )
        for at in range(0, n_words * SCREEN_PANEL, SCREEN_PANEL):
            vec.store(words, first * n_words + at, vec.load(scratch, at, SCREEN_PANEL))
