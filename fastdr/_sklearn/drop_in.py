"""How a drop-in's methods choose between fastdr and scikit-learn."""

import logging
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from sklearn import get_config

from fastdr._input.validation import unmasked
from fastdr._sklearn.base import Estimator

log = logging.getLogger("fastdr")

Method = TypeVar("Method", bound=Callable[..., Any])


class HandBack(Exception):
    """Raised by a fast path that cannot do a job. The argument names what it cannot do."""

    def __str__(self) -> str:
        return f"no fast path for {self.args[0]}"


class DropIn(Estimator):
    """Goes before scikit-learn's class among the bases, and hands it what has no fast path."""

    backend_: str
    # This lets `install` recognise a drop-in without importing this module, and Numba with it.
    _is_drop_in = True

    def _hand_back(self, name: str, *arguments: Any, **options: Any) -> Any:
        """Call scikit-learn's own method, which would use the values under a mask."""
        options = {key: unmasked(value) for key, value in options.items()}
        return sklearn_method(self, name)(*map(unmasked, arguments), **options)

    def _adopted_backend(self) -> str:
        """For `accelerate`: who should work with the state that scikit-learn has fitted."""
        return "fastdr"


def sklearn_method(estimator: Any, name: str) -> Any:
    """The method that a drop-in inherits from scikit-learn."""
    return getattr(super(DropIn, estimator), name)


def fast_path(method: Method) -> Method:
    """Mark a drop-in's method, which may raise `HandBack` to have scikit-learn's run instead.

    `install` calls the same method on instances of scikit-learn's own class. It may therefore use
    only that class's attributes, and its helpers must be functions rather than methods.
    """
    name = method.__name__
    is_fit = name.startswith("fit")

    @wraps(method)
    def dispatch(self: Any, *arguments: Any, **options: Any) -> Any:
        if not isinstance(self, DropIn):
            return method(self, *arguments, **options)
        backend = "fastdr" if is_fit else vars(self).get("backend_", "fastdr")
        if backend == "fastdr":
            try:
                result = method(self, *arguments, **options)
            except (HandBack, ValueError) as reason:
                if not _is_for_sklearn(reason):
                    raise
                log.info("%s is handed to scikit-learn: %s.", type(self).__name__, reason)
                backend = "sklearn"
        if backend == "sklearn":
            result = self._hand_back(name, *arguments, **options)
        if is_fit:
            self.backend_ = backend
        return result

    return cast(Method, dispatch)


def _is_for_sklearn(reason: Exception) -> bool:
    """The kernels cannot take NaN, but under `assume_finite` it must not be refused either."""
    if isinstance(reason, HandBack):
        return True
    about_values = "contains NaN" in str(reason) or "contains infinity" in str(reason)
    return about_values and get_config()["assume_finite"]
