"""`fastdr info --compile` leaves nothing to compile later."""

import subprocess
import sys

# Prints the kernels that other modules import but that were never called.
UNREACHED = """
import importlib, pkgutil, fastdr
from fastdr._cli.main import main
from fastdr._machine import threads
from fastdr._machine.cache import KernelCache
threads._allowed_threads = lambda: 2
assert main(["info", "--compile"]) == 0
modules = [one.name for one in pkgutil.walk_packages(fastdr.__path__, "fastdr.")]
kernels = {
    value
    for module in modules
    if ".kernels" not in module and "__main__" not in module
    for value in vars(importlib.import_module(module)).values()
    if isinstance(getattr(value, "_cache", None), KernelCache)
}
assert len(kernels) > 30
print([kernel.__name__ for kernel in kernels if not kernel.signatures])
"""


def test_compile_reaches_every_kernel():
    run = subprocess.run([sys.executable, "-c", UNREACHED], capture_output=True, text=True)
    assert run.stdout.splitlines()[-1:] == ["[]"], run.stderr
