"""Simple components: sums and contrasts of features that stand in for principal components."""

from typing import Any, Self

import numpy as np

from fastdr._factors.correlation import correlation_matrix
from fastdr._factors.estimators.linear_components import LinearComponents, check_number, check_size
from fastdr._factors.simple_components import CRITERIA, LINKAGES, simple_components
from fastdr._input.validation import check_choice
from fastdr._machine.blas import blas_threads
from fastdr._machine.memory import Array


class SimpleComponents(LinearComponents):
    """Rousson and Gasser's block and difference components, as R's ``sca`` finds them.

    They give up a little of the principal components' variance for weights that can be read: a
    block adds up a group of correlated features, and a difference sets some against others.
    Features are standardised by their standard deviation with divisor n - 1, and constant ones
    get no weight. The whole correlation matrix is formed, so select features from wide data first.

    Parameters
    ----------
    n_components : int, optional
        Blocks and differences together. By default, differences are added until there are five.
    n_blocks : int, optional
        By default, blocks are merged until none correlate above `max_block_correlation` and there
        are no more than `n_components`.
    max_block_correlation : float, default=0.3
        In absolute value. Unused with `n_blocks`.
    linkage : {"median", "single", "complete"}, default="median"
        The two blocks to merge are those whose features have the largest median, greatest or
        least correlation.
    criterion : {"csv", "blp"}, default="csv"
        A difference is worth the variance that it adds (corrected sum of variances), or all the
        variance that it predicts (best linear predictor).
    within_blocks : bool, default=True
        Whether each difference keeps to the features of one block.
    invert_signs : bool, default=False
        Whether first to flip the features that have the minority sign in the first principal
        component. The flips are part of the weights.

    Attributes
    ----------
    weights_ : ndarray of int of shape (n_components_, n_features)
        Blocks first. `formulae` writes these.
    components_ : ndarray of shape (n_components_, n_features)
        The weights at length 1. `transform` is ``(X - mean_) / scale_ @ components_.T``.
    explained_variance_ratio_ : ndarray of shape (n_components_,)
        Each component's own share. Components correlate, so the shares do not add up.
    optimality_ : float
        What the components are worth together, over what as many principal components are.
    mean_, scale_ : ndarray of shape (n_features,)
    n_components_, n_blocks_ : int

    Examples
    --------
    >>> from sklearn.datasets import load_linnerud
    >>> from fastdr import SimpleComponents
    >>> exercises = load_linnerud(as_frame=True).data
    >>> SimpleComponents(n_components=2).fit(exercises).formulae()
    ['Chins + Situps + Jumps', 'Chins - Jumps']
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        n_blocks: int | None = None,
        max_block_correlation: float = 0.3,
        linkage: str = "median",
        criterion: str = "csv",
        within_blocks: bool = True,
        invert_signs: bool = False,
    ) -> None:
        self.n_components = n_components
        self.n_blocks = n_blocks
        self.max_block_correlation = max_block_correlation
        self.linkage = linkage
        self.criterion = criterion
        self.within_blocks = within_blocks
        self.invert_signs = invert_signs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the blocks, then the differences.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        y : ignored

        Returns
        -------
        self
        """
        check_choice(self.linkage, "linkage", LINKAGES)
        check_choice(self.criterion, "criterion", CRITERIA)
        for name in ("within_blocks", "invert_signs"):
            check_choice(getattr(self, name), name, (True, False, np.True_, np.False_))
        limit = check_number(self.max_block_correlation, "max_block_correlation", 1)
        X, moments = self._training_data(X)
        width, reason = X.shape[1], f"{X.shape[1]} feature(s)"
        wanted = check_size(self.n_components, "n_components", width, reason)
        reason = f"{wanted} component(s)" if wanted else reason
        n_blocks = check_size(self.n_blocks, "n_blocks", wanted or width, reason)
        S = correlation_matrix(X, moments)
        options = self.linkage, self.criterion, self.within_blocks, self.invert_signs
        with blas_threads(1):
            system = simple_components(S, wanted, n_blocks, limit, *options)
        self.weights_ = np.zeros((len(system.weights), width), np.int64)
        self.weights_[:, self.scale_ > 0] = system.weights
        self.n_blocks_, self.optimality_ = system.n_blocks, system.optimality
        self.explained_variance_ratio_ = system.variances / len(S)
        self._set_components(self.weights_ / np.linalg.norm(self.weights_, axis=1)[:, None], wanted)
        return self

    def _readable_weights(self) -> Array:
        return self.weights_
