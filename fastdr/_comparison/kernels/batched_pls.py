"""SIMPLS where X'X is diagonal, with a lane per labelling.

A matrix is an array of rows x entries x LANES. Entries are padded with zeros to a multiple of
`PADDING`, so that a product of two rows has that many independent sums.
"""

from typing import Any

import numpy as np

from fastdr._machine import vectors as vec
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array
from fastdr._machine.tuning import DOUBLE_LANES as LANES

PADDING = 4
# A direction, or a covariance with the classes, this small beside the first is rounding error.
NULL_DIRECTION, _NULL_COVARIANCE = 1e-12, 1e-14
# Y'X is made orthogonal to the whole basis again when it has shrunk to this share.
_SHRUNK = 1 / 32
# If all eigenvalues but one add up to less than this share, their squares are rounding error.
_NEARLY_RANK_ONE = 1e-9
# After this many squarings, eigenvalues that are still level differ by less than rounding.
_MOST_SQUARINGS = 60


@kernel
def simpls_weights(
    crosses: Array,
    scatter: Array,
    is_wide: bool,
    scratch: tuple[Array, Array, Array],
    weights: Array,
    n_found: Array,
) -> None:
    """Fill `weights` (components x axes x labellings), and count each labelling's components.

    `crosses` has Y'X for each LANES labellings, and is used up. `scatter` is the diagonal of X'X.
    Scratch is a matrix with a row per component, one with a single row, and three square ones.
    """
    basis, direction, squares = scratch
    size, rank, n_labellings = weights.shape
    zero, spread = vec.zeros(weights, LANES, 1), 0.0
    for value in scatter:
        spread += value
    for block in range(len(crosses)):
        cross, count = crosses[block], zero
        left = cleaned = _norm(cross)
        floor = vec.maximum(left, np.sqrt(spread / 2)) * _NULL_COVARIANCE
        for a in range(size):
            going = (left > floor) & (count == a)
            count = count + vec.where(going, zero + 1, zero)
            _leading_direction(cross, going, squares, direction)
            for axis in range(rank):
                weight = vec.load(direction, axis * LANES, LANES)
                vec.store(weights, (a * rank + axis) * n_labellings + block * LANES, weight)
                vec.store(basis[a], axis * LANES, weight * scatter[axis])
            for _ in range(2):  # Once leaves too much when the loading lies close to the basis.
                _remove(basis[a : a + 1], basis[:a], going)
            _normalise(basis[a : a + 1])
            _remove(cross, basis[a : a + 1], going)
            # What rounding left along the basis would otherwise grow as `cross` shrinks.
            has_shrunk = going & (_norm(cross) < cleaned * _SHRUNK)
            _remove(cross, basis[: a + 1], has_shrunk)
            if is_wide:  # Here rounding errors shrink along with the covariance.
                floor = vec.maximum(left * NULL_DIRECTION, 1e-100)
            left = _norm(cross)
            cleaned = vec.where(has_shrunk, left, cleaned)
        vec.store(n_found, block * LANES, count)


@inline
def _leading_direction(cross: Array, going: Any, squares: Array, out: Array) -> None:
    """The first right singular vector of `cross`, or zeros in lanes that are not going.

    Squaring `cross @ cross.T` again and again leaves a matrix of rank one, whose rows are multiples
    of the first left singular vector. The longest row is the most precise.
    """
    zero, n_mixes = vec.zeros(cross, LANES, 1), len(cross)
    power, spare, unsettled = squares[0], squares[1], going
    _inner_products(cross, power)
    for _ in range(_MOST_SQUARINGS if n_mixes > 1 else 0):
        factor = 1 / vec.maximum(_trace(power), 1e-300)
        for at in range(0, power.size, LANES):
            vec.store(spare, at, vec.load(power, at, LANES) * factor)
        _inner_products(spare, squares[2])
        # A settled lane stays as it is, so that no labelling depends on those beside it.
        for at in range(0, power.size, LANES):
            old, new = vec.load(power, at, LANES), vec.load(squares[2], at, LANES)
            vec.store(power, at, vec.where(unsettled, new, old))
        unsettled = unsettled & (_trace(power) < 1 - _NEARLY_RANK_ONE)
        if not vec.bits(unsettled):
            break
    for at in range(0, out.size, LANES):
        vec.store(out, at, zero)
    for i in range(n_mixes):
        longest = share = zero
        for j in range(n_mixes):
            length = vec.load(power[j], j * LANES, LANES)
            share = vec.where(
                going & (length > longest), vec.load(power[j], i * LANES, LANES), share
            )
            longest = vec.maximum(length, longest)
        _add(out[0], share / vec.maximum(longest, 1e-300), cross[i])
    _normalise(out)


@inline
def _inner_products(rows: Array, out: Array) -> None:
    for i in range(len(rows)):
        for j in range(i + 1):
            product = _dot(rows[i], rows[j])
            vec.store(out[i], j * LANES, product)
            vec.store(out[j], i * LANES, product)


@inline
def _trace(square: Array) -> Any:
    total = vec.zeros(square, LANES, 1)
    for i in range(len(square)):
        total = total + vec.load(square[i], i * LANES, LANES)
    return total


@inline
def _remove(rows: Array, basis: Array, wanted: Any) -> None:
    """In the wanted lanes, make the rows orthogonal to those of an orthonormal basis."""
    for b in range(len(basis) if vec.bits(wanted) else 0):
        for i in range(len(rows)):
            _add(rows[i], vec.where(wanted, -_dot(rows[i], basis[b]), 0.0), basis[b])


@inline
def _normalise(rows: Array) -> None:
    factor = 1 / vec.maximum(_norm(rows), 1e-150)
    for at in range(0, rows.size, LANES):
        vec.store(rows, at, vec.load(rows, at, LANES) * factor)


@inline
def _norm(rows: Array) -> Any:
    return vec.sqrt(_dot(rows, rows))


@inline
def _dot(x: Array, y: Array) -> Any:
    sums = vec.zeros(x, LANES, PADDING)
    for at in range(0, x.size, PADDING * LANES):
        places = vec.strided(at, LANES, PADDING)
        sums = vec.fma(vec.load(x, places, LANES), vec.load(y, places, LANES), sums)
    return (sums[0] + sums[1]) + (sums[2] + sums[3])


@inline
def _add(x: Array, factor: Any, y: Array) -> None:
    for at in range(0, x.size, PADDING * LANES):
        places = vec.strided(at, LANES, PADDING)
        vec.store(
            x, places, vec.fma(vec.load(y, places, LANES), factor, vec.load(x, places, LANES))
        )
