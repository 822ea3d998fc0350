"""Sums of products of small integers: the only operations written for particular CPUs."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types

from fastdr._machine.cpu import HAS_SDOT, HAS_VNNI, VECTOR_BYTES
from fastdr._machine.vectors.arithmetic import combine
from fastdr._machine.vectors.value import I32, Emitter, Vector, constants, operation


@operation
def dot_add(_: Any, sums: Any, x: Any, y: Any, minima: Any) -> Any:
    """Add to each int32 lane the products of the two int16, or four bytes, that it spans.

    The bytes of `x` run from `cpu.BYTE_SHIFT - 128` to `cpu.BYTE_SHIFT + 127`, and all else is
    signed. Rows fill whole registers. Unless `minima` is None, the lesser of each two values, which
    must not be negative, takes the place of their product.
    """
    width, per_word = VECTOR_BYTES // 4, x.lanes // sums.lanes

    def one_register(e: Emitter, total: Any, a: Any, b: Any) -> Any:
        if HAS_VNNI:
            name = f"llvm.x86.avx512.vpdp{'busd' if per_word == 4 else 'wssd'}.{VECTOR_BYTES * 8}"
            words = [e.builder.bitcast(row, total.type) for row in (a, b)]
            return e.call(name, total.type, total, *words)
        if HAS_SDOT and per_word == 4:
            return e.call("llvm.aarch64.neon.sdot.v4i32.v16i8", total.type, total, a, b)
        # LLVM knows this pattern as pmaddwd on x86 and as smull with addp on Arm.
        wide = ir.VectorType(I32, width * per_word)
        extend = e.builder.zext if per_word == 4 else e.builder.sext
        products = e.builder.mul(extend(a, wide), e.builder.sext(b, wide))
        while (count := products.type.count) > width:
            even, odd = (e.shuffle(products, products, range(i, count, 2)) for i in (0, 1))
            products = e.builder.add(even, odd)
        return e.builder.add(total, products)

    return sums, _by_registers(one_register, sums, x, y, minima)


@operation
def pair_add(_: Any, sums: Any, x: Any, y: Any, minima: Any) -> Any:
    """Add to each int16 lane the products of the two bytes that it spans. Needs AVX2.

    The bytes of `x` are unsigned and those of `y` signed. Two products together must fit 16 bits,
    but the running sum wraps around. `minima` is as for `dot_add`.
    """
    name = "llvm.x86." + ("avx512.pmaddubs.w.512" if VECTOR_BYTES == 64 else "avx2.pmadd.ub.sw")

    def one_register(e: Emitter, total: Any, a: Any, b: Any) -> Any:
        return e.builder.add(total, e.call(name, total.type, a, b))

    return sums, _by_registers(one_register, sums, x, y, minima)


def _by_registers(
    step: Callable[..., Any], sums: Vector, x: Any, y: Any, minima: Any
) -> Callable[..., Any]:
    """Each register is finished before the next. A whole tile of minima would be spilled."""
    n_registers = sums.lanes * sums.dtype.bitwidth // (8 * VECTOR_BYTES)

    def add(e: Emitter, total: Any, a: Any, b: Any) -> Any:
        if minima != types.none:
            a, b = combine(e, "min", x.dtype, a, b), constants(b.type.element, [1] * b.type.count)
        return step(e, total, a, b)

    def emit(e: Emitter, total: Any, a: Any, b: Any, _: Any) -> Any:
        rows = []
        for operands in zip(
            e.rows(total, sums), e.rows(a, x, sums), e.rows(b, y, sums), strict=True
        ):
            pieces = zip(*(e.split(row, n_registers) for row in operands), strict=True)
            rows.append(e.join([add(e, *piece) for piece in pieces]))
        return rows

    return emit
