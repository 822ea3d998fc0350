"""The class-conditional projection, parametric and nonparametric."""

from typing import Any, Self

from sklearn.utils import Tags

from fastdr._factors.class_conditional import class_conditional
from fastdr._factors.estimators.linear_components import LinearComponents, check_number, check_size
from fastdr._input.validation import check_choice, check_count, class_codes
from fastdr._machine.memory import Array


class ClassConditionalProjection(LinearComponents):
    """Project onto the directions that best separate the classes.

    Solves B v = lambda W v with v' W v = 1, where W is the pooled within-class covariance and B
    the between-class scatter. Features' units do not affect the result. With more features than
    samples, it is solved in the span of the samples.

    Parameters
    ----------
    n_components : int, optional
        By default all there are: at most classes - 1 for the parametric form, and as many as the
        samples span for the nonparametric one.
    method : {"parametric", "nonparametric"}, default="parametric"
        The parametric B is the scatter of the class means, which gives Fisher's discriminants as
        R's ``MASS::lda`` scales them. The nonparametric B is the weighted mean of d d' over each
        sample and each class but its own, where d runs to the sample from the mean of its
        `n_neighbors` nearest samples in that class. Distances are Mahalanobis' under W.
    n_neighbors : int, default=10
        Nonparametric only. A class with fewer samples gives all that it has.
    alpha : float, default=1.0
        Nonparametric only. The weight of d is min(a, b)^alpha / (a^alpha + b^alpha), where a and
        b are the distances to the last neighbour in the other class and in the sample's own. 0
        weighs all samples alike; larger values favour those near the boundary.
    shrinkage : "auto" or float from 0 to 1, default="auto"
        On standardised features, W becomes (1 - shrinkage) W + shrinkage mean(diag W) I. "auto"
        is 0 unless W is singular in the span of the samples, and then the OAS estimate.

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, n_features)
        Weights in the features' own units: `transform` is ``(X - mean_) @ components_.T``.
    eigenvalues_ : ndarray of shape (n_components_,)
        Between-class over within-class variance, in falling order.
    mean_, scale_ : ndarray of shape (n_features,)
        Means and standard deviations (divisor n - 1). `formulae` weighs (X - mean_) / scale_.
    shrinkage_ : float
        The shrinkage used.
    classes_ : ndarray of shape (n_classes,)
    n_components_ : int

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastdr import ClassConditionalProjection
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> projection = ClassConditionalProjection().fit(X, y)
    >>> projection.transform(X).shape
    (150, 2)
    >>> projection.formulae(max_terms=2)[0]
    '3.89 petal length (cm) + 2.14 petal width (cm) + (2 more)'
    """

    def __init__(
        self,
        n_components: int | None = None,
        method: str = "parametric",
        *,
        n_neighbors: int = 10,
        alpha: float = 1.0,
        shrinkage: float | str = "auto",
    ) -> None:
        self.n_components = n_components
        self.method = method
        self.n_neighbors = n_neighbors
        self.alpha = alpha
        self.shrinkage = shrinkage

    def fit(self, X: Any, y: Any) -> Self:
        """Find the directions.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
            Class labels.

        Returns
        -------
        self
        """
        check_choice(self.method, "method", ("parametric", "nonparametric"))
        parametric, shrinkage = self.method == "parametric", self.shrinkage
        if shrinkage != "auto":
            shrinkage = check_number(shrinkage, 'shrinkage, unless "auto",', 1)
        X, moments = self._training_data(X)
        classes, codes = class_codes(y, X.shape[0])
        count, kind = (len(classes), "classes") if parametric else (len(codes), "samples")
        most, reason = min(count - 1, X.shape[1]), f"{count} {kind} and {X.shape[1]} feature(s)"
        wanted = check_size(self.n_components, "n_components", most, reason)
        found = class_conditional(
            X,
            codes,
            wanted,
            method=self.method,
            n_neighbors=check_count(self.n_neighbors, "n_neighbors"),
            alpha=check_number(self.alpha, "alpha"),
            shrinkage=shrinkage,
            moments=moments,
        )
        self.classes_, self.eigenvalues_ = classes, found.eigenvalues
        self.shrinkage_ = found.shrinkage
        self._set_components(found.components, wanted)
        return self

    def _raw_weights(self) -> Array:
        return self._fitted_array("components_", None, self.n_features_in_)

    def _readable_weights(self) -> Array:
        return self.components_ * self.scale_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
