"""Replacing attributes of modules that may not have been imported yet, and putting them back."""

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from fastdr._sklearn import collector


class Patches:
    """Runs each module's hooks as soon as it is imported, and remembers what they replace.

    While it is in `sys.meta_path` it finds no module by itself. It only watches the others.
    """

    def __init__(self) -> None:
        self.hooks: dict[str, list[Callable[[ModuleType], None]]] = {}
        self._undo: list[tuple[Any, str, Any]] = []

    @property
    def active(self) -> bool:
        return self in sys.meta_path

    def start(self) -> None:
        sys.meta_path.insert(0, self)
        for name in self.hooks.keys() & sys.modules.keys():
            self._run_hooks(sys.modules[name])

    def stop(self) -> None:
        sys.meta_path.remove(self)
        while self._undo:
            owner, name, own_value = self._undo.pop()
            if own_value is None:
                delattr(owner, name)  # It was inherited.
            else:
                setattr(owner, name, own_value)

    def replace(self, owner: Any, name: str, value: Any) -> None:
        self._undo.append((owner, name, vars(owner).get(name)))
        setattr(owner, name, value)

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name not in self.hooks:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        later = [finder for finder in later if hasattr(finder, "find_spec")]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in later)), None)
        if spec is not None:
            spec.loader = _Watched(spec.loader, self._run_hooks)  # type: ignore[assignment]
        return spec

    def _run_hooks(self, module: ModuleType) -> None:
        for hook in self.hooks[module.__name__] if self.active else ():
            hook(module)


class _Watched:
    """Stands in for a loader until the module runs, and leaves no trace in the module."""

    def __init__(self, loader: Any, then: Callable[[ModuleType], None]) -> None:
        self._loader, self._then = loader, then

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        with collector.paused():
            self._loader.exec_module(module)
        self._then(module)
