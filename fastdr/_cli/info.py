"""`fastdr info`: what fastdr makes of this machine."""

import argparse
import platform

import fastdr
from fastdr._cli.console import show
from fastdr._report.columns import columns


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--compile",
        action="store_true",
        help="compile every kernel now, so that no later call waits for one",
    )


def run(options: argparse.Namespace) -> int:
    from fastdr._machine import cache, cpu
    from fastdr._machine.threads import thread_count

    if options.compile:
        from fastdr._cli.warm_up import reach_every_kernel

        reach_every_kernel()
    rows = [
        ("CPU", cpu.NAME),
        ("Path", f"{cpu.PATH}{' with VNNI' * cpu.HAS_VNNI}, {8 * cpu.VECTOR_BYTES}-bit vectors"),
        ("Threads", str(thread_count())),
    ]
    stored = {folder: list(folder.glob("*.kernel")) for folder in cache.folders()}
    rows += [("Cache", f"{folder} ({len(files)} kernels)") for folder, files in stored.items()]
    show(
        [f"fastdr {fastdr.__version__} on Python {platform.python_version()}", *columns(rows, "<<")]
    )
    if options.compile and not any(stored.values()):
        raise PermissionError("No cache folder is writable: set NUMBA_CACHE_DIR to one that is.")
    return 0
