"""Sparing Python's garbage collector its passes over the libraries' objects.

scikit-learn and Numba make some 160,000 objects that are never garbage. Looking through them takes
half a second in each process, partly while they are imported and partly at exit.
"""

import atexit
import gc
import io
import os
import sys
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import compress
from types import GeneratorType, ModuleType

# The standard library and fastdr. Other libraries lie in site-packages or dist-packages.
_LIBRARIES = tuple(
    os.path.dirname(path) + os.sep for path in (os.__file__, os.path.dirname(__file__))
)

# The finalizers of these modules only give back memory and helper processes.
_HARMLESS_MODULES = ("numba.", "llvmlite.", "joblib.", "multiprocessing.resource_tracker")

_n_batches, _is_hiding = 0, False
# What was open before the script began, such as the standard streams.
_inherited: dict[object, object] = {}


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


def before_script() -> None:
    exit_quickly()
    with suppress(OSError, ValueError):
        _inherited.update(_left_open())


def _left_open() -> dict[object, object]:
    """The objects that act when they die, by id, and the file descriptors, by name.

    The descriptors reveal files that compiled libraries hold. Windows has no list of them.
    """
    found: dict[object, object] = dict.fromkeys(os.listdir("/dev/fd"))
    objects = gc.get_objects()
    kinds = list(map(type, objects))
    acting = {
        kind
        for kind in set(kinds) - {io.BytesIO, io.StringIO}
        if hasattr(kind, "__del__") and not str(kind.__module__).startswith(_HARMLESS_MODULES)
    }
    for item in compress(objects, map(acting.__contains__, kinds)):
        is_closed = type(item).__module__ == "_io" and item.closed
        # Libraries keep generators as counters.
        is_idle = type(item) is GeneratorType and _is_library(item.gi_code.co_filename)
        if not (is_closed or is_idle):
            found[id(item)] = item
    return found


def _has_anything_to_close() -> bool:
    try:
        return not _left_open().keys() <= _inherited.keys()
    except Exception:  # The script's own classes may raise anything.
        return True


def _leave_libraries_to_the_system() -> None:
    """If the script left anything open, end its modules as Python is about to, which closes it.

    If anything still holds one of them, Python does the whole job as usual.
    """
    if "sklearn" not in sys.modules:
        return
    if names := list(filter(_is_the_scripts, list(sys.modules))):
        gc.unfreeze()
    if names and _has_anything_to_close():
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
    return isinstance(file, str) and not _is_library(file)


def _is_library(file: str) -> bool:
    return file.startswith(_LIBRARIES) or "-packages" in file


def _dropped(name: str) -> weakref.ref[set[None]]:
    """Forget a module. The reference that is returned dies with the module's variables."""
    witness = vars(sys.modules.pop(name)).setdefault("__witness__", set())
    return weakref.ref(witness)
