"""The vector type, and the means by which operations on it emit LLVM code."""

from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Any

from llvmlite import ir
from numba import TypingError, types
from numba.extending import intrinsic, models, register_model

I32, I64 = ir.IntType(32), ir.IntType(64)
FALSE = ir.IntType(1)(0)


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int, rows: int = 1) -> None:
        self.dtype, self.lanes, self.rows = dtype, lanes, rows
        super().__init__(f"vector({dtype}, {rows} x {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        row = ir.VectorType(manager.lookup(kind.dtype).get_value_type(), kind.lanes)
        super().__init__(manager, kind, ir.ArrayType(row, kind.rows))


class Emitter:
    """Writes one operation's instructions. A vector is handled as the list of its rows."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.context, self.builder = context, builder

    def row_type(self, kind: Vector) -> Any:
        return self.context.get_value_type(kind).element

    def rows(self, value: Any, kind: Any, like: Vector | None = None) -> list[Any]:
        """The rows of `value`, a scalar or single row being repeated to the shape of `like`."""
        like = like or kind
        if not isinstance(kind, Vector):
            scalar = self.context.cast(self.builder, value, kind, like.dtype)
            return [self.splat(scalar, like.lanes)] * like.rows
        return self.items(value, kind.rows) * (like.rows // kind.rows)

    def items(self, aggregate: Any, count: int) -> list[Any]:
        return [self.builder.extract_value(aggregate, at) for at in range(count)]

    def splat(self, scalar: Any, lanes: int) -> Any:
        empty = ir.Constant(ir.VectorType(scalar.type, lanes), None)
        return self.shuffle(self.builder.insert_element(empty, scalar, I32(0)), empty, [0] * lanes)

    def shuffle(self, first: Any, second: Any, picks: Iterable[int]) -> Any:
        return self.builder.shuffle_vector(first, second, constants(I32, list(picks)))

    def split(self, row: Any, parts: int) -> list[Any]:
        size = row.type.count // parts
        return [self.shuffle(row, row, range(at, at + size)) for at in range(0, size * parts, size)]

    def join(self, parts: list[Any]) -> Any:
        """The inverse of `split`, for a power of two of parts."""
        while len(parts) > 1:
            both = range(2 * parts[0].type.count)
            parts = [self.shuffle(parts[i], parts[i + 1], both) for i in range(0, len(parts), 2)]
        return parts[0]

    def call(self, name: str, result: Any, *arguments: Any) -> Any:
        kind = ir.FunctionType(result, [argument.type for argument in arguments])
        module = self.builder.module
        function = module.globals.get(name) or ir.Function(module, kind, name)
        return self.builder.call(function, arguments)

    def result(self, value: Any) -> Any:
        if value is None:
            return self.context.get_dummy_value()
        if not isinstance(value, list):
            return value
        packed = ir.ArrayType(value[0].type, len(value))(ir.Undefined)
        for at, item in enumerate(value):
            packed = self.builder.insert_value(packed, item, at)
        return packed


def operation(define: Callable[..., tuple[Any, Callable[..., Any]]]) -> Any:
    """Make a function for kernels from `define(_, *types) -> (result type, emit)`.

    `emit(emitter, *values)` returns a list of rows, a scalar or None.
    """

    @wraps(define)
    def typer(context: Any, *kinds: Any) -> Any:
        result, emit = define(context, *kinds)

        def lower(target: Any, builder: Any, _: Any, values: Any) -> Any:
            emitter = Emitter(target, builder)
            return emitter.result(emit(emitter, *values))

        return result(*kinds), lower

    return intrinsic(prefer_literal=True)(typer)


def constant(kind: Any) -> int:
    if not isinstance(kind, types.IntegerLiteral):
        raise TypingError(f"A lane or row count must be a constant, not {kind}.")
    return kind.literal_value


def constants(kind: Any, values: Sequence[int]) -> Any:
    return ir.Constant(ir.VectorType(kind, len(values)), values)


def element(kind: Any) -> Any:
    """The number type of an array, a vector, a scalar or a class such as `np.float32`."""
    return types.unliteral(getattr(kind, "dtype", kind))


def common(*kinds: Any) -> Vector:
    """The shape that operands broadcast to. The vectors among them must agree."""
    vectors = [kind for kind in kinds if isinstance(kind, Vector)]
    widest = max(vectors, key=lambda kind: kind.rows)
    for kind in vectors:
        alike = (kind.dtype, kind.lanes) == (widest.dtype, widest.lanes)
        if not alike or kind.rows not in (1, widest.rows):
            raise TypingError(f"Cannot combine {kind} with {widest}.")
    return widest


def suffix(row: Any) -> str:
    """How LLVM spells a vector type in the name of an intrinsic."""
    return f"v{row.count}{row.element.intrinsic_name}"
