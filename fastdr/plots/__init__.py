"""Figures of a comparison and of fitted components. They need the ``plot`` extra.

Each function returns a matplotlib figure that pyplot knows nothing of. Save it with ``savefig``,
let a notebook show it, or pass ``ax=`` to draw on axes of your own.
"""

from fastdr.plots._components import cases, loadings
from fastdr.plots._curves import accuracy_curves, neighbor_curves

__all__ = ["accuracy_curves", "cases", "loadings", "neighbor_curves"]
