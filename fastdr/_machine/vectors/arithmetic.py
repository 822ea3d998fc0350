"""Lane-by-lane operations on vectors."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, type_callable

from fastdr._machine.vectors.value import (
    FALSE,
    I64,
    Emitter,
    Vector,
    common,
    element,
    operation,
    suffix,
)

# LLVM's instruction for floats, for signed integers and for unsigned ones.
_INSTRUCTIONS = {
    "add": ("fadd", "add", "add"),
    "sub": ("fsub", "sub", "sub"),
    "mul": ("fmul", "mul", "mul"),
    "truediv": ("fdiv", "", ""),
    "and": ("", "and_", "and_"),
    "or": ("", "or_", "or_"),
    "xor": ("", "xor", "xor"),
    "lshift": ("", "shl", "shl"),
    "rshift": ("", "ashr", "lshr"),
}
_COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}


def combine(e: Emitter, name: str, dtype: Any, x: Any, y: Any) -> Any:
    """Apply an operator, "min" or "max" to two rows. With a NaN, "min" and "max" give `y`."""
    family = 0 if isinstance(dtype, types.Float) else 1 if getattr(dtype, "signed", False) else 2
    if name in _INSTRUCTIONS:
        return getattr(e.builder, _INSTRUCTIONS[name][family])(x, y)
    if name in ("min", "max"):
        return e.builder.select(combine(e, "lt" if name == "min" else "gt", dtype, x, y), x, y)
    floats = "fcmp_unordered" if name == "ne" else "fcmp_ordered"
    compare = getattr(e.builder, (floats, "icmp_signed", "icmp_unsigned")[family])
    return compare(_COMPARISONS[name], x, y)


def _lanewise(emit_row: Callable[..., Any], *kinds: Any) -> tuple[Vector, Callable[..., Any]]:
    shape = common(*kinds)

    def emit(e: Emitter, *values: Any) -> list[Any]:
        operands = [e.rows(value, kind, shape) for value, kind in zip(values, kinds, strict=True)]
        return [emit_row(e, *rows) for rows in zip(*operands, strict=True)]

    return shape, emit


def _binary(name: str, x: Any, y: Any) -> tuple[Vector, Callable[..., Any]]:
    shape, emit = _lanewise(lambda e, a, b: combine(e, name, common(x, y).dtype, a, b), x, y)
    return Vector(types.boolean, shape.lanes, shape.rows) if name in _COMPARISONS else shape, emit


def _call(e: Emitter, name: str, *rows: Any) -> Any:
    return e.call(f"llvm.{name}.{suffix(rows[0].type)}", rows[0].type, *rows)


def _llvm_function(name: str, *kinds: Any) -> tuple[Vector, Callable[..., Any]]:
    return _lanewise(lambda e, *rows: _call(e, name, *rows), *kinds)


def _overload(function: Any, define: Callable[..., Any], *patterns: tuple[Any, ...]) -> None:
    """Teach Numba an operator directly: `numba.extending.overload` compiles far more slowly."""

    def result(*kinds: Any) -> Any:
        fits = any(all(map(isinstance, kinds, pattern)) for pattern in patterns)
        return define(*kinds)[0] if fits else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        emitter = Emitter(context, builder)
        return emitter.result(define(*signature.args)[1](emitter, *values))

    typer = (lambda x: result(x)) if len(patterns[0]) == 1 else (lambda x, y: result(x, y))
    type_callable(function)(lambda _: typer)
    for pattern in patterns:
        lower_builtin(function, *pattern)(lower)


for _name in (*_INSTRUCTIONS, *_COMPARISONS):
    for _spelling in (_name, f"i{_name}") if _name in _INSTRUCTIONS else (_name,):
        _overload(
            getattr(operator, f"__{_spelling}__"),
            lambda x, y, name=_name: _binary(name, x, y),
            *((Vector, Vector), (Vector, types.Number), (types.Number, Vector)),
        )
_overload(abs, lambda x: _llvm_function("fabs", x), (Vector,))
_overload(operator.neg, lambda x: _lanewise(lambda e, row: e.builder.fneg(row), x), (Vector,))


@operation
def minimum(_: Any, x: Any, y: Any) -> Any:
    return _binary("min", x, y)


@operation
def maximum(_: Any, x: Any, y: Any) -> Any:
    return _binary("max", x, y)


@operation
def fma(_: Any, x: Any, y: Any, addend: Any) -> Any:
    """`x * y + addend` for floats, rounded once where the CPU can."""
    return _llvm_function("fmuladd", x, y, addend)


def _outer(factors: Callable[..., Any], sums: Any, x: Any, y: Any) -> Any:
    """Add the product of `factors(e, x[i], y[j], *others)` to row `j * len(x) + i` of `sums`.

    Each pair is used up before the next. From whole tiles of factors LLVM runs out of registers.
    """

    def emit(e: Emitter, total: Any, a: Any, b: Any, *others: Any) -> Any:
        rows = e.rows(total, sums)
        for i, left in enumerate(e.rows(a, x)):
            for j, right in enumerate(e.rows(b, y)):
                at = j * x.rows + i
                rows[at] = _call(e, "fmuladd", *factors(e, left, right, *others), rows[at])
        return rows

    return sums, emit


@operation
def outer_add(_: Any, sums: Any, x: Any, y: Any) -> Any:
    """Add `x[i] * y[j]` to row `j * len(x) + i` of `sums`."""
    return _outer(lambda e, left, right: (left, right), sums, x, y)


@operation
def outer_squares(_: Any, sums: Any, x: Any, y: Any) -> Any:
    """Like `outer_add`, for `(x[i] - y[j]) ** 2`."""
    return _outer(lambda e, left, right: [e.builder.fsub(left, right)] * 2, sums, x, y)


@operation
def outer_magnitudes(_: Any, sums: Any, x: Any, y: Any, factor: Any) -> Any:
    """Like `outer_add`, for `abs(x[i] - y[j]) * factor`."""

    def factors(e: Emitter, left: Any, right: Any, scalar: Any) -> Any:
        return _call(e, "fabs", e.builder.fsub(left, right)), e.rows(scalar, factor, sums)[0]

    return _outer(factors, sums, x, y)


@operation
def sqrt(_: Any, x: Any) -> Any:
    return _llvm_function("sqrt", x)


@operation
def rint(_: Any, x: Any) -> Any:
    return _llvm_function("rint", x)


@operation
def where(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    values = common(chosen, other)
    shape = Vector(values.dtype, values.lanes, max(values.rows, mask.rows))

    def emit(e: Emitter, flags: Any, x: Any, y: Any) -> Any:
        operands = e.rows(flags, mask, shape), e.rows(x, chosen, shape), e.rows(y, other, shape)
        return list(map(e.builder.select, *operands))

    return shape, emit


@operation
def bits(_: Any, mask: Any) -> Any:
    """A row of comparisons as an int64, lane 0 in the lowest bit. A tile gives a tuple."""

    def emit(e: Emitter, flags: Any) -> Any:
        word = ir.IntType(mask.lanes)
        words = [e.builder.zext(e.builder.bitcast(row, word), I64) for row in e.rows(flags, mask)]
        return words if mask.rows > 1 else words[0]

    return types.UniTuple(types.int64, mask.rows) if mask.rows > 1 else types.int64, emit


@operation
def lowest_bit(_: Any, word: Any) -> Any:
    """The position of the lowest set bit of an integer."""
    return types.unliteral(word), lambda e, value: e.builder.cttz(value, FALSE)


@operation
def cast(_: Any, x: Any, like: Any) -> Any:
    """Convert to the number type of `like`. Floats must fit the integer, and round toward 0."""
    old, new = x.dtype, element(like)
    shape = Vector(new, x.lanes, x.rows)
    grows = new.bitwidth > getattr(old, "bitwidth", 1)
    if isinstance(old, types.Float):
        resize = "fpext" if grows else "fptrunc"
        name = resize if isinstance(new, types.Float) else "fptosi" if new.signed else "fptoui"
    elif isinstance(new, types.Float):
        name = "sitofp" if getattr(old, "signed", False) else "uitofp"
    else:
        name = ("sext" if getattr(old, "signed", False) else "zext") if grows else "trunc"
    return shape, _converter(name, x, shape)


@operation
def reinterpret(_: Any, x: Any, like: Any) -> Any:
    """The same bits, read as the number type of `like`."""
    shape = Vector(element(like), x.lanes * x.dtype.bitwidth // element(like).bitwidth, x.rows)
    return shape, _converter("bitcast", x, shape)


@operation
def patterns(_: Any, x: Any) -> Any:
    """The same bits, read as signed integers of the same size."""
    shape = Vector(types.Integer.from_bitwidth(x.dtype.bitwidth), x.lanes, x.rows)
    return shape, lambda e, value: _converter("bitcast", x, shape)(e, value, None)


def _converter(instruction: str, old: Vector, new: Vector) -> Callable[..., Any]:
    def emit(e: Emitter, value: Any, _: Any) -> Any:
        return [getattr(e.builder, instruction)(row, e.row_type(new)) for row in e.rows(value, old)]

    return emit
