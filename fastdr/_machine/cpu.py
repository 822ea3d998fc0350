"""What the target CPU offers. NUMBA_CPU_NAME and NUMBA_CPU_FEATURES override the host's."""

import platform

from llvmlite import binding as llvm
from numba import config


def _features() -> str:
    """The list that Numba hands to LLVM, such as "+avx2,-avx512f"."""
    if config.CPU_FEATURES is not None:
        return config.CPU_FEATURES
    try:
        found = llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot list them on every system.
        return ""
    return found if config.ENABLE_AVX else found.replace("+avx", "-avx")


def _emits_sdot() -> bool:
    """Ask LLVM, which on Arm infers dot products from the CPU's name and does not list them."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    probe = llvm.parse_assembly("""
        declare i32 @llvm.vector.reduce.add.v16i32(<16 x i32>)
        define i32 @probe(<16 x i8> %bytes) {
            %words = sext <16 x i8> %bytes to <16 x i32>
            %squares = mul <16 x i32> %words, %words
            %sum = call i32 @llvm.vector.reduce.add.v16i32(<16 x i32> %squares)
            ret i32 %sum
        }""")
    return "sdot" in target.create_target_machine(NAME, _features()).emit_assembly(probe)


NAME: str = config.CPU_NAME or llvm.get_host_cpu_name()
FEATURES = frozenset(flag[1:] for flag in _features().split(",") if flag.startswith("+"))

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
# Arm's sdot does the same for four bytes.
HAS_SDOT = PATH == "NEON" and _emits_sdot()
HAS_BYTE_DOT = HAS_VNNI or HAS_SDOT
# Other CPUs with AVX2 multiply bytes in pairs, whose sums have only 16 bits.
HAS_BYTE_PAIRS = VECTOR_BYTES >= 32 and not HAS_VNNI
# `dot_add` reads its first operand's bytes as signed with sdot, and otherwise as unsigned. Adding
# this to a signed byte brings it into that range.
BYTE_SHIFT = 0 if HAS_SDOT else 128

# A product tile's sums, one row of its operand and a broadcast value fill the registers.
TILE_ROWS = 6
TILE_REGISTERS = REGISTERS // 8
