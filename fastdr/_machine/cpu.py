"""What the target CPU offers. NUMBA_CPU_NAME and NUMBA_CPU_FEATURES override the host's."""

import platform

from llvmlite.binding import get_host_cpu_name
from numba.core import codegen, config

NAME: str = config.CPU_NAME or get_host_cpu_name()
_flags = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
FEATURES = frozenset(flag[1:] for flag in _flags.split(",") if flag.startswith("+"))

if "avx512bw" in FEATURES:
    PATH, VECTOR_BYTES, REGISTERS = "AVX-512", 64, 32
elif "avx2" in FEATURES:
    PATH, VECTOR_BYTES, REGISTERS = "AVX2", 32, 16
elif platform.machine().lower() in ("aarch64", "arm64"):
    PATH, VECTOR_BYTES, REGISTERS = "NEON", 16, 32
else:
    PATH, VECTOR_BYTES, REGISTERS = "baseline", 16, 16

# VNNI multiplies and adds four bytes, or two shorts, in each 32-bit lane with one instruction.
HAS_VNNI = {64: "avx512vnni", 32: "avxvnni"}.get(VECTOR_BYTES) in FEATURES

# A product tile's sums, one row of its operand and a broadcast value fill the registers.
TILE_ROWS = 6
TILE_REGISTERS = REGISTERS // 8
