"""The drop-in for scikit-learn's PCA."""

from sklearn import decomposition

from fastdr._estimators.base import DropIn


class PCA(DropIn, decomposition.PCA):
    """Principal component analysis."""
