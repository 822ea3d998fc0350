"""The data sets of the two papers, from their pinned sources."""

from fastdr.datasets._catalogue import NAMES
from fastdr.datasets._loading import load

__all__ = ["NAMES", "load"]
