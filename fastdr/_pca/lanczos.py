"""Block Lanczos with thick restarts, for a positive semi-definite operator. Vectors are rows."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import get_lapack_funcs

from fastdr._linalg.eigen import leading_eigenpairs
from fastdr._machine.memory import Array, require_memory
from fastdr._machine.tuning import LANCZOS_BLOCK, LANCZOS_STEP_SECONDS, SMALL_EIGH_SECONDS

# Before this step, a random start can hide a value behind a residual that seems negligible.
FIRST_CHECK = 3


class Operator(NamedTuple):
    times: Callable[[Array], Array]
    # A guess at the time of one step.
    seconds: float
    # A pair has converged when its residual is this share of its value.
    tolerance: float
    # Values under this share of the largest are too blurred by its rounding errors to be used.
    reach: float
    # Vectors per step.
    width: int = LANCZOS_BLOCK


def basis_size(count: int, width: int = LANCZOS_BLOCK) -> int:
    """The most vectors that are held at once."""
    return 2 * count + 10 * width + 16


def lanczos(
    operator: Operator, count: int, known: Array, negligible: float, max_steps: int
) -> tuple[Array, Array] | None:
    """Up to `count` leading pairs orthogonal to `known`, or None if the steps run out.

    Those within the operator's reach have converged, or have residuals under `negligible`.
    """
    width, size = operator.width, known.shape[1]
    room = basis_size(count, width)
    keep = count + (room - count) // 3
    require_memory(12 * (len(known) + room) * size, f"Finding {count:,} components")
    everything = np.empty((len(known) + room, size))
    everything[: len(known)] = known
    basis, projected = everything[len(known) :], np.zeros((room, room))
    rng = np.random.default_rng(len(known))
    block = orthonormalised(rng.standard_normal((width, size)), known)
    # The new block is coupled to basis[recent:used] alone. Only the lower triangle is filled.
    recent = used = checked = 0
    for step in range(1, max_steps + 1):
        new = slice(used, used + width)
        basis[new], image = block, operator.times(block)
        projected[new, new] = image.dot(block.T)
        image -= projected[new, recent : new.stop].dot(basis[recent : new.stop])
        recent, used = used, new.stop
        block = orthonormalised(image, everything[: len(known) + used])
        coupling = block.dot(image.T)
        # Checking this often balances the cost of checks against that of needless steps.
        check_steps = (LANCZOS_STEP_SECONDS / 3 + SMALL_EIGH_SECONDS * used**2) / operator.seconds
        full = used + width > room
        due = step >= FIRST_CHECK and (step - checked) ** 2 >= 2 * check_steps * step
        if full or (used >= count and due):
            values, vectors = leading_eigenpairs(projected[:used, :used], keep if full else count)
            leaks, checked = coupling @ vectors[new], step
            residuals = np.linalg.norm(leaks[:, :count], axis=0)
            if found := _converged(operator, values[:count], residuals, negligible):
                return values[:found], vectors[:, :found].T @ basis[:used]
        if full:
            basis[:keep] = vectors.T @ basis[:used]
            projected.fill(0)
            projected[:keep, :keep] = np.diag(values)
            recent, used, coupling = 0, keep, leaks
        projected[used : used + width, recent:used] = coupling
    return None


def _converged(operator: Operator, values: Array, residuals: Array, negligible: float) -> int:
    """How many pairs to return: none until all that matter have converged."""
    matter = values >= min(operator.reach * values[0], values[0])
    if (residuals > np.maximum(operator.tolerance * values, negligible))[matter].any():
        return 0
    # A block finds at most its width in copies of a value, so after as many one may be missing.
    last = values[operator.width - 1 :]
    first = values[: len(last)]
    repeated = (first - last <= 100 * operator.tolerance * first) & (last > negligible)
    return int(repeated.argmax()) + operator.width if repeated.any() else len(values)


@cache
def _qr_routines(dtype: np.dtype) -> tuple[Any, ...]:
    return np.finfo(dtype).eps, *get_lapack_funcs(("geqrf", "orgqr"), dtype=dtype)


def orthonormalised(rows: Array, basis: Array) -> Array:
    """Gram-Schmidt of `rows` after an orthonormal `basis`. Dependent rows get new directions."""
    (epsilon, factorise, expand), attempt = _qr_routines(rows.dtype), 0
    while True:
        # numpy.linalg.qr adds copies that outweigh the work on a block.
        reflectors, scales, *_ = factorise(rows.T, lwork=64 * len(rows))
        news = reflectors.diagonal().copy()
        signs = np.copysign(1, news)[:, None]
        rows = expand(reflectors, scales, lwork=64 * len(rows), overwrite_a=True)[0].T * signs
        overlap = rows.dot(basis.T)
        rows -= overlap.dot(basis)
        if not np.vdot(overlap, overlap) > epsilon:
            return rows
        lost, attempt = np.linalg.norm(rows, axis=1) < 100 * epsilon, attempt + 1
        if attempt > 2:  # Rounding errors cannot lead out of a subspace that exact zeros fence in.
            lost |= abs(news) < 0.5
        if lost.any():
            rng = np.random.default_rng([len(basis), attempt])
            rows[lost] = rng.standard_normal(rows[lost].shape)
