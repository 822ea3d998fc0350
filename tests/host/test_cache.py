"""The kernel cache, on a private copy of the package."""

import shutil
from pathlib import Path

import pytest

import fastdr

# Prints a distance, then the kernels that had to be compiled.
SCRIPT = """
    import logging, fastdr

    compiled = []
    log = logging.getLogger("fastdr.compile")
    log.setLevel(logging.INFO)
    log.addFilter(lambda record: compiled.extend(record.args))
    print(fastdr.pairwise_distances([[0, 0]], [[3, 4]])[0, 0], *compiled)
"""


@pytest.fixture
def package(tmp_path):
    """Scripts run from its parent folder, so they import this copy."""
    ignore = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(Path(fastdr.__file__).parent, tmp_path / "fastdr", ignore=ignore)


def test_six_cold_starts_then_a_warm_one_then_a_damaged_cache(
    package, start, finish, run, tmp_path
):
    cache = tmp_path / "cache"
    processes = [start(SCRIPT, NUMBA_CACHE_DIR=cache) for _ in range(6)]
    assert [finish(process)[0] for process in processes] == ["5.0"] * 6
    assert run(SCRIPT, NUMBA_CACHE_DIR=cache) == ["5.0"]
    assert not list(package.rglob("*.kernel"))

    truncated, flipped = sorted(file for file in cache.rglob("*") if file.is_file())
    truncated.write_bytes(truncated.read_bytes()[:1000])
    flipped.write_bytes(flipped.read_bytes()[:-500] + bytes(500))
    distance, *compiled = run(SCRIPT, NUMBA_CACHE_DIR=cache)
    assert (distance, len(compiled)) == ("5.0", 2)
    assert run(SCRIPT, NUMBA_CACHE_DIR=cache) == ["5.0"]


def test_a_changed_callee_in_another_file_is_noticed(package, run):
    assert run(SCRIPT, NUMBA_CACHE_DIR=None)[0] == "5.0"
    callee = package / "_machine" / "vectors" / "arithmetic.py"
    callee.write_text(callee.read_text().replace('_llvm_function("sqrt"', '_llvm_function("fabs"'))
    assert run(SCRIPT, NUMBA_CACHE_DIR=None, PYTHONDONTWRITEBYTECODE=1)[0] == "25.0"
    assert len(list(package.rglob("distance_tiles.*.kernel"))) == 1


def test_read_only_install_without_a_home(package, run, tmp_path):
    # Permissions do not bind root, but nobody can make a folder inside a file.
    (blocked := package / "__pycache__").touch()
    nowhere = {"HOME": blocked, "XDG_CACHE_HOME": None, "LOCALAPPDATA": blocked}
    assert run(SCRIPT, NUMBA_CACHE_DIR=None, **nowhere)[0] == "5.0"
    assert not list(tmp_path.rglob("*.kernel"))


def test_a_numba_without_the_private_names_costs_only_a_recompile(run, tmp_path):
    script = """
        from numba.core import compiler, compiler_lock

        del compiler.CompileResult._rebuild, compiler.CompileResult._reduce
        lock = vars(compiler_lock).pop("global_compiler_lock")
        import numpy as np
        from fastdr._linalg.blocks import largest_magnitude

        compiler_lock.global_compiler_lock = lock  # Numba itself still needs it.
        print(largest_magnitude(np.array([3.0, -5.0])))
    """
    assert run(script, NUMBA_CACHE_DIR=tmp_path / "cache") == ["5.0"]
    assert not list(tmp_path.rglob("*.kernel"))
