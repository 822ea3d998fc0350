"""Putting off scikit-learn's search trees, which can take longer to build than our whole search."""

from collections.abc import Callable
from copy import deepcopy
from functools import cached_property
from typing import Any


class UnbuiltTree:
    """Builds a tree when it is first used. A pickle holds the tree itself, and nothing of ours."""

    def __init__(self, build: Callable[[Any], Any], points: Any) -> None:
        self._build, self._points = build, points

    @cached_property
    def built(self) -> Any:
        return self._build(self._points)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.built, name)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self.built.__reduce_ex__(protocol)

    def __deepcopy__(self, memo: dict[int, Any]) -> "UnbuiltTree":
        return UnbuiltTree(self._build, deepcopy(self._points, memo))


def deferring(kind: type) -> type:
    """A stand-in for the class `KDTree` or `BallTree`, to be called and given to `isinstance`."""

    class StandIn(type):
        def __call__(cls, points: Any, *arguments: Any, **options: Any) -> Any:
            def build(points: Any) -> Any:
                return kind(points, *arguments, **options)

            # With other metrics the tree is needed, and `fit` must raise any error in them.
            is_ours = options in ({"metric": "euclidean"}, {"metric": "manhattan"})
            return UnbuiltTree(build, points) if is_ours else build(points)

        def __instancecheck__(cls, value: Any) -> bool:
            return isinstance(value, kind)

    return StandIn(kind.__name__, (kind,), {})
