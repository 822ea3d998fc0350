"""Products of a centred, weighted matrix that is never formed."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from fastdr._machine.memory import Array


class Centred:
    """Stands for Z = (X - centre) * weights, with a centre and a weight per column.

    X is a float matrix: dense in any layout, or CSR or CSC. Arithmetic is in `dtype`, by default
    that of X.
    """

    def __init__(
        self,
        X: Any,
        centre: Array | None = None,
        weights: Array | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        self.X, self.shape, self.dtype = X, X.shape, np.dtype(dtype or X.dtype)
        self.centre = np.asarray(np.zeros(X.shape[1]) if centre is None else centre, self.dtype)
        self.weights = np.asarray(np.ones(X.shape[1]) if weights is None else weights, self.dtype)

    def gram(self) -> Array:
        """Z @ Z.T, in float64."""
        Z = self.toarray()
        return (Z @ Z.T).astype(np.float64)

    def scatter(self) -> Array:
        """Z.T @ Z, in float64."""
        Z = self.toarray()
        return (Z.T @ Z).astype(np.float64)

    def times(self, W: Array) -> Array:
        """Z @ W for a 2-D W, in `dtype`."""
        return self.toarray() @ W.astype(self.dtype)

    def transposed_times(self, T: Array) -> Array:
        """Z.T @ T for a 2-D T, in `dtype`."""
        return self.toarray().T @ T.astype(self.dtype)

    def toarray(self) -> Array:
        X = self.X.toarray() if hasattr(self.X, "toarray") else self.X
        return (X - self.centre) * self.weights
