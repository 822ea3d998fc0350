"""Explicit vector values for kernels: `from fastdr._machine import vectors as vec`.

A value has `rows` rows of `lanes` numbers, both fixed at compile time; one with several rows is a
tile. LLVM splits a wide row over registers on any CPU, but spills one whose lanes are not a power
of two. Counts must be constants: literals, module-level integers or the result of `lanes`.

- Operators `+ - * / & | ^ << >>`, unary `-`, `abs` and comparisons work lane by lane. A scalar
  stands for every lane and a single row for every row. `tile[2]` is one row.
- `at` is an offset in elements into a C-contiguous array of any shape, or a tuple of offsets (see
  `strided`) with a row for each.
- Loads and stores are unchecked, unless NUMBA_BOUNDSCHECK=1.
"""

from fastdr._machine.vectors.across import (
    as_rows,
    largest,
    register_maxima,
    row_sums,
    slide,
    smallest,
    stack,
    total,
    transpose,
)
from fastdr._machine.vectors.arithmetic import (
    bits,
    cast,
    fma,
    lowest_bit,
    maximum,
    minimum,
    outer_add,
    outer_magnitudes,
    outer_squares,
    patterns,
    reinterpret,
    rint,
    sqrt,
    where,
)
from fastdr._machine.vectors.integer_products import dot_add, pair_add
from fastdr._machine.vectors.moves import (
    broadcast,
    broadcast_word,
    clamped,
    gather,
    iota,
    keep_rolled,
    lanes,
    load,
    load_first,
    offsets,
    per_word,
    prefetch,
    splat,
    store,
    store_first,
    store_where,
    strided,
    zeros,
)

__all__ = [
    "as_rows",
    "bits",
    "broadcast",
    "broadcast_word",
    "cast",
    "clamped",
    "dot_add",
    "fma",
    "gather",
    "iota",
    "keep_rolled",
    "lanes",
    "largest",
    "load",
    "load_first",
    "lowest_bit",
    "maximum",
    "minimum",
    "offsets",
    "outer_add",
    "outer_magnitudes",
    "outer_squares",
    "pair_add",
    "patterns",
    "per_word",
    "prefetch",
    "register_maxima",
    "reinterpret",
    "rint",
    "row_sums",
    "slide",
    "smallest",
    "splat",
    "sqrt",
    "stack",
    "store",
    "store_first",
    "store_where",
    "strided",
    "total",
    "transpose",
    "where",
    "zeros",
]
