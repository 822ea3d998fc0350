"""Making vectors, and moving them between registers and arrays."""

from typing import Any

from llvmlite import ir
from numba import TypingError, config, types
from numba.core import cgutils

from fastdr._machine.cpu import VECTOR_BYTES
from fastdr._machine.vectors.value import (
    FALSE,
    I32,
    I64,
    Emitter,
    Vector,
    constant,
    constants,
    element,
    operation,
    suffix,
)


@operation
def lanes(_: Any, like: Any, registers: Any) -> Any:
    """How many numbers of the type of `like` fill that many registers, as a constant."""
    count = constant(registers) * VECTOR_BYTES * 8 // element(like).bitwidth
    return types.literal(count), lambda e, *_: I64(count)


@operation
def per_word(_: Any, like: Any) -> Any:
    """How many numbers of the type of `like` fill four bytes, as a constant."""
    count = 32 // element(like).bitwidth
    return types.literal(count), lambda e, *_: I64(count)


@operation
def zeros(_: Any, like: Any, lanes: Any, rows: Any) -> Any:
    """`rows` is a count, or a tuple of offsets to have a row for each."""
    count = len(rows) if isinstance(rows, types.BaseTuple) else constant(rows)
    kind = Vector(element(like), constant(lanes), count)
    return kind, lambda e, *_: [ir.Constant(e.row_type(kind), None)] * kind.rows


@operation
def splat(_: Any, scalar: Any, lanes: Any) -> Any:
    kind = Vector(element(scalar), constant(lanes))
    return kind, lambda e, value, _: e.rows(value, scalar, kind)


@operation
def iota(_: Any, like: Any, lanes: Any) -> Any:
    """The lane numbers 0, 1, 2, ..."""
    kind = Vector(element(like), constant(lanes))
    return kind, lambda e, *_: [constants(e.row_type(kind).element, list(range(kind.lanes)))]


@operation
def strided(_: Any, at: Any, stride: Any, rows: Any) -> Any:
    """The offsets `at`, `at + stride`, ... of that many rows."""

    def emit(e: Emitter, first: Any, step: Any, _: Any) -> Any:
        first, step = _integers(e, first, at)[0], _integers(e, step, stride)[0]
        return [e.builder.add(first, e.builder.mul(step, I64(r))) for r in range(constant(rows))]

    return types.UniTuple(types.int64, constant(rows)), emit


@operation
def offsets(_: Any, starts: Any, shift: Any) -> Any:
    """`shift` plus each lane of an integer vector (or each item of a tuple), as a tuple.

    Several shifts take turns: the first is added to every start, then the second.
    """

    def emit(e: Emitter, values: Any, amounts: Any) -> Any:
        firsts = _integers(e, values, starts)
        return [e.builder.add(at, step) for step in _integers(e, amounts, shift) for at in firsts]

    return types.UniTuple(types.int64, _count(starts) * _count(shift)), emit


@operation
def clamped(_: Any, starts: Any, limit: Any) -> Any:
    """A tuple of offsets with none above `limit`, for a tile that overhangs its array."""

    def emit(e: Emitter, values: Any, most: Any) -> Any:
        most = _integers(e, most, limit)[0]
        return [e.call("llvm.smin.i64", I64, start, most) for start in _integers(e, values, starts)]

    return types.UniTuple(types.int64, len(starts)), emit


@operation
def load(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    kind = Vector(array.dtype, constant(lanes), _count(at))

    def emit(e: Emitter, data: Any, where: Any, _: Any) -> Any:
        pointers = _pointers(e, array, data, _integers(e, where, at), I64(kind.lanes))
        return [_load(e, pointer, e.row_type(kind)) for pointer in pointers]

    return kind, emit


@operation
def load_first(_: Any, array: Any, at: Any, lanes: Any, count: Any) -> Any:
    """Like `load`, but touches only the first `count` lanes (any integer); the rest are zero."""
    kind = Vector(array.dtype, constant(lanes), _count(at))

    def emit(e: Emitter, data: Any, where: Any, _: Any, number: Any) -> Any:
        row = e.row_type(kind)
        mask, used = _first_lanes(e, _integers(e, number, count)[0], kind.lanes)
        return [
            e.call(f"llvm.masked.load.{suffix(row)}.p0", row, pointer, I32(1), mask, row(None))
            for pointer in _pointers(e, array, data, _integers(e, where, at), used)
        ]

    return kind, emit


@operation
def broadcast(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    """The element at each offset, in every lane of its row."""
    kind = Vector(array.dtype, constant(lanes), _count(at))

    def emit(e: Emitter, data: Any, where: Any, _: Any) -> Any:
        pointers = _pointers(e, array, data, _integers(e, where, at), I64(1))
        scalar = e.row_type(kind).element
        return [e.splat(_load(e, pointer, scalar), kind.lanes) for pointer in pointers]

    return kind, emit


@operation
def broadcast_word(_: Any, array: Any, at: Any, words: Any) -> Any:
    """The four bytes at each offset, repeated `words` times: an operand for `dot_add`."""
    per_word = 32 // array.dtype.bitwidth
    kind = Vector(array.dtype, constant(words) * per_word, _count(at))

    def emit(e: Emitter, data: Any, where: Any, _: Any) -> Any:
        pointers = _pointers(e, array, data, _integers(e, where, at), I64(per_word))
        rows = [e.splat(_load(e, pointer, I32), constant(words)) for pointer in pointers]
        return [e.builder.bitcast(row, e.row_type(kind)) for row in rows]

    return kind, emit


@operation
def gather(_: Any, array: Any, indices: Any) -> Any:
    """`array[i]` for each lane i of one row of integers."""
    kind = Vector(array.dtype, indices.lanes)

    def emit(e: Emitter, data: Any, where: Any) -> Any:
        row = e.row_type(kind)(None)
        pointers = _pointers(e, array, data, _integers(e, where, indices), I64(1))
        for lane, pointer in enumerate(pointers):
            row = e.builder.insert_element(row, _load(e, pointer, row.type.element), I32(lane))
        return [row]

    return kind, emit


@operation
def store(_: Any, array: Any, at: Any, vector: Any) -> Any:
    _check_store(array, at, vector)

    def emit(e: Emitter, data: Any, where: Any, value: Any) -> None:
        pointers = _pointers(e, array, data, _integers(e, where, at), I64(vector.lanes))
        for pointer, row in zip(pointers, e.rows(value, vector), strict=True):
            e.builder.store(row, e.builder.bitcast(pointer, row.type.as_pointer()), align=1)

    return types.void, emit


@operation
def store_first(_: Any, array: Any, at: Any, vector: Any, count: Any) -> Any:
    """Like `store`, but touches only the first `count` lanes (any integer)."""
    _check_store(array, at, vector)

    def emit(e: Emitter, data: Any, where: Any, value: Any, number: Any) -> None:
        mask, used = _first_lanes(e, _integers(e, number, count)[0], vector.lanes)
        pointers = _pointers(e, array, data, _integers(e, where, at), used)
        for pointer, row in zip(pointers, e.rows(value, vector), strict=True):
            name = f"llvm.masked.store.{suffix(row.type)}.p0"
            e.call(name, ir.VoidType(), row, pointer, I32(1), mask)

    return types.void, emit


@operation
def store_where(_: Any, array: Any, at: Any, vector: Any, mask: Any) -> Any:
    """Store the chosen lanes of one row side by side and count them. Needs room for all lanes."""
    _check_store(array, at, vector)

    def emit(e: Emitter, data: Any, where: Any, value: Any, flags: Any) -> Any:
        (pointer,) = _pointers(e, array, data, _integers(e, where, at), I64(vector.lanes))
        (row,), (chosen,) = e.rows(value, vector), e.rows(flags, mask)
        n_parts, count = 1 if VECTOR_BYTES == 64 else -(-vector.lanes // 8), I64(0)
        for part, flag in zip(e.split(row, n_parts), e.split(chosen, n_parts), strict=True):
            bits = e.builder.zext(e.builder.bitcast(flag, ir.IntType(part.type.count)), I64)
            if VECTOR_BYTES == 64:
                name = f"llvm.experimental.vector.compress.{suffix(part.type)}"
                packed = e.call(name, part.type, part, flag, part.type(ir.Undefined))
            else:
                packed = _packed_by_table(e, part, bits, vector.dtype.bitwidth)
            target = e.builder.bitcast(e.builder.gep(pointer, [count]), part.type.as_pointer())
            e.builder.store(packed, target, align=1)
            count = e.builder.add(count, e.builder.ctpop(bits))
        return count

    return types.int64, emit


def _packed_by_table(e: Emitter, row: Any, bits: Any, bitwidth: int) -> Any:
    """The chosen lanes first. Without AVX-512, LLVM would move them through memory one by one."""
    count = row.type.count
    orders = [sorted(range(count), key=lambda lane: ~mask >> lane & 1) for mask in range(2**count)]
    kind = ir.VectorType(ir.IntType(8), count)
    entries = ir.ArrayType(kind, len(orders))([kind(order) for order in orders])
    table = cgutils.global_constant(e.builder, "lane_orders", entries)
    order = e.builder.load(e.builder.gep(table, [I64(0), bits]))
    order = e.builder.zext(order, ir.VectorType(ir.IntType(bitwidth), count))
    packed = row.type(None)
    for lane in map(I32, range(count)):
        chosen = e.builder.extract_element(row, e.builder.extract_element(order, lane))
        packed = e.builder.insert_element(packed, chosen, lane)
    return packed


@operation
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Ask for the cache line at each offset. Harmless past the array's end."""

    def emit(e: Emitter, data: Any, where: Any) -> None:
        for pointer in _pointers(e, array, data, _integers(e, where, at), I64(0)):
            address = e.builder.bitcast(pointer, ir.IntType(8).as_pointer())
            e.call("llvm.prefetch.p0", ir.VoidType(), address, I32(0), I32(3), I32(1))

    return types.void, emit


@operation
def keep_rolled(_: Any) -> Any:
    """Stop LLVM from unrolling the loop around this. It spills a tile that fills the registers."""

    def emit(e: Emitter) -> None:
        e.builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)

    return types.void, emit


def _count(at: Any) -> int:
    if isinstance(at, Vector):
        return at.lanes
    return len(at) if isinstance(at, types.BaseTuple) else 1


def _integers(e: Emitter, value: Any, kind: Any) -> list[Any]:
    """An integer, a tuple of them or one row of them, as 64-bit scalars."""
    if isinstance(kind, Vector):
        (row,) = e.rows(value, kind)
        items = [(e.builder.extract_element(row, I32(i)), kind.dtype) for i in range(kind.lanes)]
    elif isinstance(kind, types.BaseTuple):
        items = list(zip(e.items(value, len(kind)), kind, strict=True))
    else:
        items = [(value, kind)]
    if not all(isinstance(item_kind, types.Integer) for _, item_kind in items):
        raise TypingError(f"Offsets must be integers, not {kind}.")
    return [e.context.cast(e.builder, item, item_kind, types.int64) for item, item_kind in items]


def _pointers(e: Emitter, array: Any, data: Any, starts: list[Any], length: Any) -> list[Any]:
    if array.layout != "C":
        raise TypingError(f"Vectors move to and from C-contiguous arrays only, not {array}.")
    b, fields = e.builder, e.context.make_array(array)(e.context, e.builder, data)
    if config.BOUNDSCHECK:
        outside = FALSE
        for start in starts:
            beyond = b.icmp_signed(">", b.add(start, length), fields.nitems)
            outside = b.or_(outside, b.or_(beyond, b.icmp_signed("<", start, I64(0))))
        with b.if_then(b.and_(outside, b.icmp_signed(">", length, I64(0))), likely=False):
            e.context.call_conv.return_user_exc(b, IndexError, ("vector is out of bounds",))
    return [b.gep(fields.data, [start]) for start in starts]


def _load(e: Emitter, pointer: Any, kind: Any) -> Any:
    return e.builder.load(e.builder.bitcast(pointer, kind.as_pointer()), align=1)


def _first_lanes(e: Emitter, count: Any, lanes: int) -> tuple[Any, Any]:
    """The mask of the first `count` lanes, and how many that is."""
    used = e.call("llvm.smax.i64", I64, e.call("llvm.smin.i64", I64, count, I64(lanes)), I64(0))
    limit = e.splat(e.builder.trunc(used, I32), lanes)
    return e.builder.icmp_signed("<", constants(I32, list(range(lanes))), limit), used


def _check_store(array: Any, at: Any, vector: Any) -> None:
    if not array.mutable or array.dtype != vector.dtype or _count(at) != vector.rows:
        raise TypingError(f"Cannot store {vector} in {array} at {at}.")
