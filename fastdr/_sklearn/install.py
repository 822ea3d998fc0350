"""`install` and `uninstall`: fastdr's methods on scikit-learn's own classes.

Until a large call comes, nothing here imports Numba, NumPy or scikit-learn.
"""

import logging
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import partial, wraps
from time import perf_counter
from types import ModuleType
from typing import Any

from fastdr._sklearn import collector, profile
from fastdr._sklearn.patching import Patches
from fastdr._sklearn.stage_table import STAGES, Stage, search_seconds
from fastdr._sklearn.trees import UnbuiltTree, deferring
from fastdr._sklearn.tuning import WORTHWHILE_SECONDS

log = logging.getLogger("fastdr")

_patches = Patches()
# During a compatibility trial: whether all calls must run in fastdr, or all in scikit-learn.
_forced: ContextVar[bool | None] = ContextVar("forced", default=None)
_CHANGED = "left alone, because scikit-learn has changed"


def install() -> None:
    """Run scikit-learn's slow stages on fastdr from now on, in this process and its workers.

    It makes no difference whether scikit-learn's names were imported before or after. Objects stay
    scikit-learn's own, so their pickles open where fastdr is absent. A call that is small, or that
    has no fast path, runs in scikit-learn; the "fastdr" logger says why at level DEBUG.

    See Also
    --------
    uninstall : Undoes this.

    Examples
    --------
    >>> import fastdr
    >>> from sklearn.datasets import make_blobs
    >>> from sklearn.neighbors import LocalOutlierFactor
    >>> fastdr.install()
    >>> LocalOutlierFactor().fit_predict(make_blobs(5000, 30, random_state=0)[0]).shape
    (5000,)
    >>> fastdr.uninstall()
    """
    if not _patches.active:
        _patches.start()


def uninstall() -> None:
    """Restore all that `install` replaced. Models that were fitted meanwhile go on working.

    Examples
    --------
    >>> import fastdr
    >>> fastdr.install()
    >>> fastdr.uninstall()
    """
    if _patches.active:
        _patches.stop()


def _patch_stage(stage: Stage, module: ModuleType) -> None:
    owner = getattr(module, stage.owner, None) if stage.owner else module
    if missing := [name for name in stage.costs if not hasattr(owner, name)]:
        reason = f"{_CHANGED}: it has no {missing[0]}"
        return profile.record(stage.owner or stage.module, reason, 0, calls=0)
    for name in stage.costs:
        _patches.replace(owner, name, _switch(stage, name, getattr(owner, name)))


def _switch(stage: Stage, name: str, original: Callable[..., Any]) -> Callable[..., Any]:
    """What takes the place of one method: it tries fastdr's twin, and otherwise the original."""

    @wraps(original)
    def switch(*arguments: Any, **options: Any) -> Any:
        model = arguments[0] if arguments and stage.owner else None
        # A drop-in gets here only with work that it has already handed back.
        if _forced.get() is False or hasattr(model, "_is_drop_in") or not _patches.active:
            return original(*arguments, **options)
        if _forced.get():
            return _our_twin(stage, name)(*arguments, **options)
        start = perf_counter()
        reason = _reason_to_stay(stage, name, model, arguments, options)
        try:
            if not reason:
                try:
                    return _our_twin(stage, name)(*arguments, **options)
                except Exception as error:  # Bad input, too: scikit-learn gives its own error.
                    reason = str(error).partition("\n")[0] or type(error).__name__
            return original(*arguments, **options)
        finally:
            _record(name, model, options, reason, perf_counter() - start)

    if stage.owner:  # The method may be inherited, and pickle finds a function by these names.
        switch.__module__, switch.__qualname__ = stage.module, f"{stage.owner}.{name}"
    return switch


def _our_twin(stage: Stage, name: str) -> Callable[..., Any]:
    from fastdr._sklearn.compatibility import our_twin

    return our_twin(stage, name)


def _reason_to_stay(stage: Stage, name: str, model: Any, arguments: Any, options: Any) -> str:
    """Why a call should run in scikit-learn without trying fastdr; empty if there is no reason."""
    try:
        if reason := _lack_of_gain(stage.costs[name](*arguments, **options)):
            return reason
        unusual = ""
    except Exception as error:
        unusual = f"its size is unknown: {error}"
    from fastdr._sklearn.compatibility import what_has_changed

    if change := what_has_changed(stage, _forced):
        return f"{_CHANGED}: {change}"
    if overridden := _overridden_steps(type(model)):
        return f"the subclass overrides {overridden[0]}"
    return unusual


def _lack_of_gain(cost: float | str) -> str:
    if isinstance(cost, str):
        return cost
    return "too small to gain" if cost < WORTHWHILE_SECONDS else ""


def _overridden_steps(kind: type) -> list[str]:
    """Private methods of scikit-learn that a user's subclass replaces, and ours would not call."""
    theirs = [base for base in kind.__mro__ if base.__module__.startswith("sklearn.")]
    return [
        name
        for base in kind.__mro__
        if base not in theirs
        for name, value in vars(base).items()
        if name.startswith("_") and not name.startswith("__") and callable(value)
        if any(name in vars(parent) for parent in theirs)
    ]


def _record(name: str, model: Any, options: Any, reason: str, seconds: float) -> None:
    if model is not None:
        label = f"{type(model).__name__}.{name}"
    else:
        label = (
            "mutual_info_classif" if options.get("discrete_target") else "mutual_info_regression"
        )
    profile.record(label, reason, seconds)
    if reason:
        log.debug("%s ran in scikit-learn: %s.", label, reason)


def _patch_neighbor_fit(module: ModuleType) -> None:
    """A search is fitted by scikit-learn, but a large one copies the points and builds no tree yet.

    Our index lasts from one query to the next, so the points must not change under it.
    """
    original = getattr(getattr(module, "NeighborsBase", None), "_fit", None)
    if original is None:
        return  # The first search will copy the points instead.

    @wraps(original)
    def fit(search: Any, *arguments: Any, **options: Any) -> Any:
        from fastdr._sklearn.private import set_own_neighbor_data

        result, is_large = original(search, *arguments, **options), False
        with suppress(AttributeError, MemoryError):
            if not (_lack_of_gain(search_seconds(search)) or hasattr(search, "_is_drop_in")):
                set_own_neighbor_data(search)
                is_large = True
        if isinstance(tree := vars(search).get("_tree"), UnbuiltTree) and not is_large:
            search._tree = tree.built
        return result

    _patches.replace(module.NeighborsBase, "_fit", fit)
    for name in vars(module).keys() & {"KDTree", "BallTree"}:
        _patches.replace(module, name, deferring(getattr(module, name)))


class _CallOnArrival:
    """Unpickling this makes a call, and gives its result."""

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self.call = function, arguments

    def __reduce__(self) -> Any:
        return self.call


def _install_in_worker(profile_path: str | None) -> bool:
    """Returns whether fastdr was installed already."""
    was_active, profile.path = _patches.active, profile_path
    collector.exit_quickly()
    install()
    return was_active


def _patch_joblib(module: ModuleType) -> None:
    """Have joblib's workers install fastdr before they unpickle each batch of tasks."""
    backend = getattr(module, "LokyBackend", None)
    name = "submit" if hasattr(backend, "submit") else "apply_async"  # Before joblib 1.5.
    if (original := getattr(backend, name, None)) is None:
        return  # Under a joblib that has changed, workers use scikit-learn.

    @wraps(original)
    def submit(backend: Any, batch: Any, *arguments: Any, **options: Any) -> Any:
        task = partial(_run_batch, _CallOnArrival(_install_in_worker, profile.path), batch)
        return original(backend, task, *arguments, **options)

    _patches.replace(backend, name, submit)


def _run_batch(was_installed: Any, batch: Callable[[], Any]) -> Any:
    """joblib reuses its workers, so they must not stay patched after the parent's `uninstall`."""
    try:
        with collector.around_batch():
            return batch()
    finally:
        if not was_installed:
            uninstall()


def _patch_multiprocessing(module: ModuleType) -> None:
    """A forked process inherits fastdr. A spawned one is sent its `Process`, and so installs it."""

    def start(process: Any) -> None:
        process._fastdr = _CallOnArrival(_install_in_worker, profile.path)
        module.process.BaseProcess.start(process)

    for name in vars(module).keys() & {"Process", "SpawnProcess", "ForkServerProcess"}:
        _patches.replace(getattr(module, name), "start", start)


for _stage in STAGES:
    _patches.hooks.setdefault(_stage.module, []).append(partial(_patch_stage, _stage))
_patches.hooks["sklearn.neighbors._base"].append(_patch_neighbor_fit)
_patches.hooks["joblib._parallel_backends"] = [_patch_joblib]
_patches.hooks["multiprocessing.context"] = [_patch_multiprocessing]
_patches.hooks |= {"sklearn": [], "numba": []}  # Watched only to pause the garbage collector.
