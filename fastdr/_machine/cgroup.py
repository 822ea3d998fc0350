"""The limits that a container or a cluster's scheduler sets through Linux control groups."""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

_MEMBERSHIP, _ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


@cache
def memory_limit() -> float:
    """In bytes; infinite where there is none."""
    found = _settings("memory", ["memory.max"], ["memory.limit_in_bytes"])
    return min((limit for (limit,) in found), default=math.inf)


@cache
def cpu_limit() -> float:
    """The quota of CPU time, in cores; infinite where there is none."""
    found = _settings("cpu", ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"])
    return min((quota / period for quota, period in found if quota > 0), default=math.inf)


def _settings(controller: str, files_v2: list[str], files_v1: list[str]) -> Iterator[list[int]]:
    """The numbers in these files, for this process's group and each group that contains it.

    Slurm limits a parent group, and a container sees its own group at the root.
    """
    with suppress(OSError):
        for line in _MEMBERSHIP.read_text(encoding="utf-8", errors="replace").splitlines():
            _, controllers, path = line.split(":", 2)
            if controllers and controller not in controllers.split(","):
                continue
            mount, files = (_ROOT / controller, files_v1) if controllers else (_ROOT, files_v2)
            group = PurePosixPath(path.lstrip("/"))
            for folder in (group, *group.parents):
                with suppress(OSError, ValueError):  # No limit is written "max".
                    text = b" ".join((mount / folder / file).read_bytes() for file in files)
                    yield [int(word) for word in text.split()]
