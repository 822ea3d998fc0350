"""Locks for kernels: a zeroed uint8 array has one for each item that threads may share.

A waiting thread spins, so hold a lock for a few instructions only.
"""

from typing import Any

from llvmlite import ir
from numba import types

from fastdr._machine.jit import inline
from fastdr._machine.memory import Array
from fastdr._machine.vectors.value import Emitter, operation

_BYTE = ir.IntType(8)


def _address(e: Emitter, locks: Any, data: Any, index: Any) -> Any:
    return e.builder.gep(e.context.make_array(locks)(e.context, e.builder, data).data, [index])


@operation
def _was_held(_: Any, locks: Any, index: Any) -> Any:
    def emit(e: Emitter, data: Any, at: Any) -> Any:
        return e.builder.atomic_rmw("xchg", _address(e, locks, data, at), _BYTE(1), "acquire")

    return types.uint8, emit


@operation
def release(_: Any, locks: Any, index: Any) -> Any:
    def emit(e: Emitter, data: Any, at: Any) -> None:
        e.builder.store_atomic(_BYTE(0), _address(e, locks, data, at), "release", 1)

    return types.void, emit


@inline
def acquire(locks: Array, index: int) -> None:
    while _was_held(locks, index):
        pass
