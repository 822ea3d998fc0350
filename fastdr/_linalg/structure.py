"""The index arrays of sparse matrices, which kernels follow unchecked."""

from typing import Any


def check_structure(matrix: Any, name: str) -> None:
    """Refuse a CSR or CSC matrix whose index arrays point outside it: SciPy does not check."""
    starts, indices = matrix.indptr, matrix.indices
    n_lines, length = matrix.shape if matrix.format == "csr" else matrix.shape[::-1]
    if not (
        starts.shape == (n_lines + 1,)
        and matrix.data.ndim == indices.ndim == 1
        and starts.dtype.kind == indices.dtype.kind == "i"
        and starts[0] == 0
        and starts[-1] <= min(len(indices), len(matrix.data))
        and (starts[1:] >= starts[:-1]).all()
        # Read as unsigned, a negative index is too large.
        and (not starts[-1] or indices[: starts[-1]].view(f"u{indices.itemsize}").max() < length)
    ):
        raise ValueError(f"{name} is a damaged sparse matrix: its indices do not fit its shape.")
