"""Sparing Python's garbage collector its passes over the libraries' objects.

scikit-learn and Numba make some 160,000 objects that are never garbage. Looking through them takes
half a second in each process, partly while they are imported and partly at exit.
"""

import atexit
import gc
import os
import sys
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from types import ModuleType

# The standard library and fastdr. Other libraries lie in site-packages or dist-packages.
_LIBRARIES = tuple(
    os.path.dirname(path) + os.sep for path in (os.__file__, os.path.dirname(__file__))
)

_n_batches, _is_hiding = 0, False


@contextmanager
def paused() -> Iterator[None]:
    """Collect nothing during an import, and then count its objects as old."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():  # What the script itself froze must stay frozen.
            gc.freeze()
            gc.unfreeze()
        gc.enable()


@contextmanager
def around_batch() -> Iterator[None]:
    """After its first batch, a joblib worker collects everything just to measure its memory.

    Its objects are hidden from that pass, until the next batch.
    """
    global _n_batches, _is_hiding
    if _is_hiding:
        gc.unfreeze()
    _n_batches, _is_hiding = _n_batches + 1, False
    yield
    if _n_batches == 1 and not gc.get_freeze_count():
        gc.freeze()
        _is_hiding = True


@cache
def exit_quickly() -> None:
    """Exit handlers run in reverse order, so call this before the script registers any."""
    atexit.register(_leave_libraries_to_the_system)


def _leave_libraries_to_the_system() -> None:
    """End the script's own modules as Python is about to, so that their files are closed.

    If anything still holds one of them, Python does the whole job as usual.
    """
    if "sklearn" not in sys.modules:
        return
    if names := list(filter(_is_the_scripts, list(sys.modules))):
        gc.unfreeze()
        gc.collect()  # This orders objects so that a wrapper is closed before the file inside it.
        witnesses = list(map(_dropped, names))
        gc.collect()
        if any(witness() is not None for witness in witnesses):
            return
    gc.freeze()


def _is_the_scripts(name: str) -> bool:
    if name in ("sitecustomize", "usercustomize"):
        return False
    module = sys.modules[name]
    # Asking a lazy module, which has a class of its own, for its file would import it.
    file = vars(module).get("__file__") if type(module) is ModuleType else None
    return isinstance(file, str) and not (file.startswith(_LIBRARIES) or "-packages" in file)


def _dropped(name: str) -> weakref.ref[set[None]]:
    """Forget a module. The reference that is returned dies with the module's variables."""
    witness = vars(sys.modules.pop(name)).setdefault("__witness__", set())
    return weakref.ref(witness)
