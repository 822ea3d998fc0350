"""Exact principal components."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastdr._input.values import check_finite
from fastdr._linalg.blocks import BLOCK_BYTES, largest_magnitude
from fastdr._linalg.moments import column_moments, unit_scale
from fastdr._linalg.products import Centred
from fastdr._linalg.signs import oriented
from fastdr._machine.blas import blas_threads
from fastdr._machine.memory import Array, require_memory
from fastdr._pca.lanczos import orthonormalised
from fastdr._pca.spectrum import REACH, Spectrum

# Up to this many products, float32 saves less time than the further rounds that it may need.
SMALL_SQUARE = 1e6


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
    size = min(X.shape)
    mean, deviations = column_moments(X)
    if not math.isfinite(largest_magnitude(deviations)):
        check_finite(X)
        raise ValueError("Input X spans too wide a range of values for float64.")
    if not isinstance(wanted, float):
        require_memory(8 * wanted * X.shape[1], f"Finding {wanted:,} components")
    weights = np.sign(deviations) if weights is None else weights * np.sign(deviations)
    # Sparse products are summed in float64 anyway.
    dtype = X.dtype if isinstance(X, np.ndarray) and X.size * size > SMALL_SQUARE else np.float64
    # Bringing the data near 1 keeps every square in range.
    unit = float(unit_scale(largest_magnitude(deviations * weights), dtype))
    Z = Centred(X, mean, weights * unit, dtype)
    # Rounding the mean to float32 moves the centre, which adds to the sum of squares.
    total = X.shape[0] * float(np.square([deviations, mean - Z.centre] * Z.weights).sum())
    with blas_threads(1):
        spectrum = Spectrum(Z, wanted, total)
        singular = np.sqrt(spectrum.values)
        axes = spectrum.vectors.astype(dtype, "C") if spectrum.tall else _wide_axes(Z, spectrum)
        signs = oriented(axes[None])
        residual = _residual(Z, axes, spectrum.rest)
    if not scores:
        found = None
    elif spectrum.tall:
        found = Centred(X, mean, weights, X.dtype).times(axes.T)
    else:
        found = np.ascontiguousarray(spectrum.vectors.T * (signs * singular / unit), X.dtype)
    axes, shares = axes.astype(X.dtype, copy=False), spectrum.shares(spectrum.values)
    return Components(mean, axes, singular / unit, shares, math.sqrt(residual) / unit, found)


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
