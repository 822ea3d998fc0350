"""Exact principal components."""

import math
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np

from fastdr._input.values import check_finite
from fastdr._linalg.blocks import BLOCK_BYTES, largest_magnitude
from fastdr._linalg.moments import Moments, moments_of, unit_scale
from fastdr._linalg.products import Centred
from fastdr._linalg.signs import leading_signs
from fastdr._machine.blas import blas_threads
from fastdr._machine.memory import Array, require_memory
from fastdr._machine.tuning import SINGLE_PRECISION_WORK, UNTHREADED_SIDE
from fastdr._pca.lanczos import orthonormalised
from fastdr._pca.spectrum import REACH, Spectrum

# Columns whose deviations are over GIANT times all the others' are shrunk to SHRUNK times their
# norm. Both the error of that, 1 / SHRUNK^2, and rounding, 1e-16 * SHRUNK, stay under 1e-9.
GIANT, SHRUNK = 1e9, 1e6


class Components(NamedTuple):
    """`axes`, `shares` and `scores` have the dtype of X; the rest is float64."""

    mean: Array
    # A unit row per component, whose largest loading is positive.
    axes: Array
    singular_values: Array
    # Each component's share of the variance.
    shares: Array
    # The Frobenius norm of what the components leave of the centred, weighted data.
    residual_norm: float
    scores: Array | None


def principal_components(
    X: Any, wanted: int | float, *, weights: Array | None = None, scores: bool = False
) -> Components:
    """The leading components of (X - mean) * weights, for dense or sparse X. Refuses NaN.

    `wanted` is a count up to min(X.shape), or a share of the variance that must be exceeded.
    """
    moments = moments_of(X)
    if not math.isfinite(largest_magnitude(moments.deviations)):
        check_finite(X)
        raise ValueError("Input X spans too wide a range of values for float64.")
    if not isinstance(wanted, float):
        require_memory(8 * wanted * X.shape[1], f"Finding {wanted:,} components")
    varying = np.sign(moments.deviations)
    weights = varying if weights is None else weights * varying
    return _components(X, moments, wanted, weights, scores)


def _components(
    X: Any, moments: Moments, wanted: int | float, weights: Array, scores: bool
) -> Components:
    """Set apart any columns that would drown all the others, as a fill value of 1e20 does.

    If m columns are g times as large as the rest, the first m components are theirs, and the later
    ones depend on their sizes only by 1 / g^2. So those are found with the m columns shrunk.
    """
    spreads = moments.deviations * weights
    if isinstance(wanted, float) or not (m := _count_giants(spreads, wanted)):
        return _solved(X, moments, wanted, weights, scores, X.dtype)
    order = np.argsort(-spreads)
    giants, others = order[:m], spreads[order[m:]]
    size, factors = SHRUNK * others[0] * np.linalg.norm(others / others[0]), np.ones(len(spreads))
    factors[giants] = size / spreads[giants]
    later = _solved(X, moments, wanted, weights * factors, scores, np.float64)
    if later.singular_values[m - 1] < size * math.sqrt(X.shape[0]) / 30:  # They are dependent.
        return _solved(X, moments, wanted, weights, scores, X.dtype)
    first = _components(X, moments, m, weights, scores)
    singular = np.concatenate([first.singular_values, later.singular_values[m:]])
    shares = (first.shares[0] * np.square(singular / singular[0])).astype(X.dtype)
    axes = np.vstack([first.axes, later.axes[m:] * factors], dtype=X.dtype)
    table = None
    if first.scores is not None and later.scores is not None:
        table = np.hstack([first.scores, later.scores[:, m:]], dtype=X.dtype)
    return Components(moments.mean, axes, singular, shares, later.residual_norm, table)


def _count_giants(spreads: Array, wanted: int) -> int:
    """The most columns, fewer than `wanted`, that are GIANT times as large as the others."""
    if np.count_nonzero(spreads > largest_magnitude(spreads) / GIANT) >= wanted:
        return 0
    falling = np.sort(spreads[spreads > 0])[::-1][:wanted]
    return int(np.flatnonzero(falling[:-1] / GIANT > falling[1:]).max(initial=-1)) + 1


def _solved(
    X: Any, moments: Moments, wanted: int | float, weights: Array, scores: bool, kept: Any
) -> Components:
    """The axes and scores have the dtype `kept`."""
    spreads = moments.deviations * weights
    # Sparse products are summed in float64 anyway.
    large = isinstance(X, np.ndarray) and X.size * min(X.shape) > SINGLE_PRECISION_WORK
    dtype = kept if large else np.float64
    # Bringing the data near 1 keeps every square in range.
    unit = unit_scale(largest_magnitude(spreads), dtype)
    Z = moments.centred(X, weights * unit, dtype)
    # BLAS gives so small a square one thread anyway, and limiting it takes a tenth of the time.
    tiny = X.shape[1] <= UNTHREADED_SIDE and X.size * X.shape[1] <= SINGLE_PRECISION_WORK
    with nullcontext() if tiny else blas_threads(1):
        spectrum = Spectrum(Z, wanted, X.shape[0] * float(np.square(spreads * unit).sum()))
        singular = np.sqrt(spectrum.values)
        axes = spectrum.vectors.astype(dtype, "C") if spectrum.tall else _wide_axes(Z, spectrum)
        signs = leading_signs(axes)
        axes *= signs[:, None]
        residual = math.sqrt(_residual(Z, axes, spectrum.rest)) / unit
    if not scores:
        table = None
    elif spectrum.tall:
        table = moments.centred(X, weights, kept).times(axes.T)
    else:
        table = np.ascontiguousarray(spectrum.vectors.T * (signs * singular / unit), kept)
    axes, shares = axes.astype(kept, copy=False), spectrum.shares(spectrum.values)
    return Components(moments.mean, axes, singular / unit, shares, residual, table)


def _wide_axes(Z: Centred, spectrum: Spectrum) -> Array:
    """The axes of wide data, from the eigenvectors of its Gram matrix."""
    values = spectrum.values
    sharp = np.count_nonzero(values > REACH[Z.dtype.itemsize] * values.max(initial=0))
    factor = spectrum.vectors.T.copy()
    factor[:, :sharp] /= np.sqrt(values[:sharp])
    axes = Z.transposed_times(factor, by_column=True).T
    if sharp < len(axes):  # Rounding leaks the large components into the small ones.
        axes[sharp:] = orthonormalised(axes[sharp:], axes[:sharp])
    return axes


def _residual(Z: Centred, axes: Array, known: float | None) -> float:
    """The sum of squares that the axes leave, measured unless it is known."""
    if len(axes) >= min(Z.shape[0] - 1, Z.shape[1]):
        return 0.0
    if known is not None:
        return known
    step, residual = max(1, BLOCK_BYTES // (64 * Z.shape[1])), 0.0
    duals = axes / np.vecdot(axes, axes)[:, None]  # An outlier magnifies an axis's error in length.
    for start in range(0, Z.shape[0], step):
        block = Z.toarray(slice(start, start + step))
        block -= block @ duals.T @ axes
        residual += float(np.vdot(block, block))
    return residual
