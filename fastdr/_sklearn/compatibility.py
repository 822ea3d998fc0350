"""Noticing that scikit-learn has changed under a stage, before that stage is first sped up."""

import inspect
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache
from pkgutil import resolve_name
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context

from fastdr._sklearn.stage_table import Stage


def our_twin(stage: Stage, name: str) -> Callable[..., Any]:
    """fastdr's version of a method, or of a private function of scikit-learn."""
    return getattr(resolve_name(stage.ours), name.lstrip("_"))


@cache
def what_has_changed(stage: Stage, forced: ContextVar[bool | None]) -> str | None:
    """Compare the signatures, then the results and fitted state on a tiny table.

    Setting `forced` sends every installed stage to fastdr (True) or to scikit-learn (False).
    """
    try:
        if stage.example:
            known = set(stage.parameters.split())
            if odd := known ^ _parameters(resolve_name(stage.example)):
                return f"its parameters differ in {', '.join(sorted(odd))}"
        for name in stage.costs:
            theirs = getattr(resolve_name(stage.theirs), name)
            # scikit-learn 1.6 has a second spelling of y, which the drop-in hands back.
            if odd := (_parameters(theirs) - {"Y"}) ^ _parameters(our_twin(stage, name)):
                return f"the parameters of {name} differ in {', '.join(sorted(odd))}"
        expected, found = (_trial(stage, forced, in_fastdr) for in_fastdr in (False, True))
        odd = {name for name in expected if not _same(found.get(name, ...), expected[name])}
        return f"a trial differs in {', '.join(sorted(odd))}" if odd else None
    except Exception as error:
        return f"a trial raised {error!r}"


def _parameters(function: Any) -> set[str]:
    return set(inspect.signature(function).parameters)


def _trial(stage: Stage, forced: ContextVar[bool | None], in_fastdr: bool) -> dict[str, Any]:
    X, new = np.random.default_rng(0).normal(size=(2, 24, 5))
    try_out = _try_class if stage.example else _try_mutual_information
    token = forced.set(in_fastdr)
    try:
        with config_context(transform_output="default"):
            return try_out(stage, X, np.arange(24) % 3, new)
    finally:
        forced.reset(token)


def _try_class(stage: Stage, X: Any, y: Any, new: Any) -> dict[str, Any]:
    """What each attribute holds after `fit`, and what each other method returns."""
    model = resolve_name(stage.example)(**stage.settings).fit(X, y)
    if hasattr(model, "missing_values"):
        new[::2, 1] = np.nan
    methods = [name for name in stage.costs if name != "fit"]
    return vars(model).copy() | {name: getattr(model, name)(new) for name in methods}


def _try_mutual_information(stage: Stage, X: Any, y: Any, new: Any) -> dict[str, Any]:
    module = resolve_name(stage.theirs)
    return {
        "classification": module.mutual_info_classif(X, y, random_state=0),
        "regression": module.mutual_info_regression(X, new[:, 0], random_state=0),
    }


def _same(ours: Any, theirs: Any) -> bool:
    if isinstance(theirs, list | tuple) or getattr(theirs, "dtype", None) == np.dtype(object):
        return len(ours) == len(theirs) and all(map(_same, ours, theirs))
    if sparse.issparse(theirs):
        return type(ours) is type(theirs) and _same(ours.toarray(), theirs.toarray())
    if isinstance(theirs, np.ndarray | float):
        alike = (
            np.shape(ours) == np.shape(theirs)
            and np.asarray(ours).dtype == np.asarray(theirs).dtype
        )
        return alike and np.allclose(ours, theirs, equal_nan=True)
    return ours == theirs
