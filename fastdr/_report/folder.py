"""Write several files into a folder: all of them, or none."""

import os
import shutil
import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path


def check_writable(folder: Path) -> None:
    """Refuse a folder that could not be written to, without creating it."""
    place = folder.absolute()
    nearest = next(path for path in (place, *place.parents) if os.path.lexists(path))
    try:
        with tempfile.TemporaryDirectory(dir=nearest, prefix=".fastdr-") as trial:
            for name in place.relative_to(nearest).parts:  # A name may be too long or forbidden.
                Path(trial, name).mkdir(exist_ok=True)
    except OSError as error:
        raise type(error)(f"Cannot write to {folder}: {error.strerror}.") from None


def write_together(folder: Path, files: Mapping[str, bytes], stale: Collection[str] = ()) -> None:
    """Put `files` in place and remove the `stale` ones. On any failure, restore what was there.

    Old and new files are never in the folder together, and the first of `files` is there whenever
    any other is.
    """
    folder.mkdir(parents=True, exist_ok=True)
    names = list(dict.fromkeys([*files, *stale]))
    if taken := [name for name in names if (folder / name).is_dir()]:
        raise IsADirectoryError(f"Cannot write {folder / taken[0]}: it is a folder.")
    stage = Path(tempfile.mkdtemp(dir=folder, prefix=".fastdr-"))
    earlier = [name for name in reversed(names) if os.path.lexists(folder / name)]
    moves = [(folder / name, stage / f"old-{name}") for name in earlier]
    moves += [(stage / f"new-{name}", folder / name) for name in files]
    begun = []
    try:
        for name, content in files.items():
            with open(stage / f"new-{name}", "wb") as stream:
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
        for move in moves:
            begun.append(move)
            os.replace(*move)
    except BaseException:
        for source, target in reversed(begun):
            if not os.path.lexists(source):
                os.replace(target, source)
        shutil.rmtree(stage)  # Not reached, so that nothing is lost, if restoring fails too.
        raise
    shutil.rmtree(stage)
