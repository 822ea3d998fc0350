"""Write several files into a folder: all of them or none, and never over anyone's work.

The folder's list of checksums tells which files are still exactly as fastdr wrote them. Only those
are replaced or removed.
"""

import hashlib
import os
import secrets
import shutil
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from fastdr._files.names import listing

CHECKSUMS = "fastdr-checksums.txt"
# Stands for the checksum of a file that fastdr wrote before it kept any.
_UNKNOWN = "unknown"
_HIDDEN = ".fastdr-"
_OLD, _NEW = "old-", "new-"


@dataclass(frozen=True)
class Destination:
    """A folder, and what a run must know before it changes anything there."""

    folder: Path
    # The files that the run read. They are never replaced or removed.
    inputs: Collection[Path] = ()
    # Files that look like the output of a release that kept no checksums. They may have been
    # edited, so they are never removed, and are moved aside instead of being replaced.
    unverified: Collection[str] = ()

    def check(self, names: Collection[str]) -> None:
        """Raise whatever can be known to stop these files from being written. Creates nothing."""
        place = self.folder.absolute()
        nearest = next(path for path in (place, *place.parents) if os.path.lexists(path))
        try:
            trial = _new_hidden_folder(nearest)
            try:
                for name in place.relative_to(nearest).parts:  # It may be too long or forbidden.
                    (trial / name).mkdir(exist_ok=True)
            finally:
                shutil.rmtree(trial, ignore_errors=True)
        except OSError as error:
            raise type(error)(f"Cannot write to {self.folder}: {error.strerror}.") from None
        if self.folder.is_dir():
            with _sole_writer(self.folder):
                self._own_files(names)

    def write(self, files: Mapping[str, bytes], stale: Collection[str] = ()) -> list[str]:
        """Put `files` in place and remove the `stale` ones. Returns notes on what was spared."""
        folder = self.folder
        folder.mkdir(parents=True, exist_ok=True)
        with _sole_writer(folder):
            own = self._own_files(files)
            unsure = [name for name in files if own.get(name) == _UNKNOWN]
            gone = [
                name
                for name, checksum in own.items()
                if (name in files or name in stale)
                and checksum != _UNKNOWN
                and not self._is_input(name)
            ]
            kept = {name: checksum for name, checksum in own.items() if name not in gone}
            record = _listed(kept | {name: _checksum(content) for name, content in files.items()})
            numbered = (folder / f"earlier-results-{number}" for number in count(1))
            aside = next(path for path in numbered if not os.path.lexists(path))
            gone += [CHECKSUMS] * (folder / CHECKSUMS).exists()
            _swap(folder, gone, dict.fromkeys(unsure, aside), {CHECKSUMS: record, **files})
        spared = [name for name in stale if name not in files and (folder / name).exists()]
        notes = {
            f"Moved {listing(unsure)} to {aside}, since fastdr cannot tell whether they were "
            "edited.": unsure,
            f"Left {listing(spared)} in {folder} untouched: not written by this run.": spared,
        }
        return [note for note, applies in notes.items() if applies]

    def _own_files(self, wanted: Collection[str]) -> dict[str, str]:
        """The checksums of fastdr's files. Raises if a wanted name is taken by anything else."""
        folder = self.folder
        recorded = dict.fromkeys(self.unverified, _UNKNOWN) | _read_checksums(folder / CHECKSUMS)
        own = {
            name: checksum
            for name, checksum in recorded.items()
            if (path := folder / name).is_file()
            and not path.is_symlink()
            and (checksum == _UNKNOWN or checksum == _checksum(path.read_bytes()))
        }
        taken = [name for name in wanted if os.path.lexists(folder / name)]
        if read := [name for name in taken if self._is_input(name)]:
            raise FileExistsError(
                f"{folder / read[0]} is an input of this run, and would be overwritten. "
                "Choose another folder."
            )
        if foreign := [name for name in taken if name not in own]:
            raise _taken(folder, foreign)
        return own

    def _is_input(self, name: str) -> bool:
        path = self.folder / name
        return path.exists() and any(one.exists() and one.samefile(path) for one in self.inputs)


def _taken(folder: Path, names: list[str]) -> FileExistsError:
    return FileExistsError(
        f"{folder} holds {listing(names)}, which fastdr did not write or which has been changed "
        "since. Move that away, or choose another folder."
    )


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _listed(checksums: Mapping[str, str]) -> bytes:
    """A line for each file. The last line vouches for the list itself."""
    lines = "".join(f"{checksums[name]}  {name}\n" for name in sorted(checksums)).encode()
    return lines + f"# The SHA-256 of the lines above is {_checksum(lines)}\n".encode()


def _read_checksums(path: Path) -> dict[str, str]:
    if not os.path.lexists(path):
        return {}
    content = path.read_bytes() if path.is_file() and not path.is_symlink() else b""
    lines = [line.partition("  ") for line in content.decode(errors="replace").splitlines()[:-1]]
    checksums = {name: checksum for checksum, _, name in lines if name == Path(name).name}
    if content != _listed(checksums):
        raise _taken(path.parent, [path.name])
    return checksums


def _swap(
    folder: Path, gone: list[str], aside: Mapping[str, Path], files: Mapping[str, bytes]
) -> None:
    """Take the old files out, then put the new ones in. On any failure, restore what was there."""
    stage = _new_hidden_folder(folder)
    moves = [(folder / name, place / name) for name, place in aside.items()]
    moves += [(folder / name, stage / (_OLD + name)) for name in gone]
    moves += [(stage / (_NEW + name), folder / name) for name in files]
    begun = []
    try:
        for name, content in files.items():
            with open(stage / (_NEW + name), "wb") as stream:
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
        for source, target in moves:
            target.parent.mkdir(exist_ok=True)
            begun.append((source, target))
            os.replace(source, target)
    except BaseException:
        for source, target in reversed(begun):
            if not os.path.lexists(source):
                os.replace(target, source)
        shutil.rmtree(stage)  # Not reached, so that nothing is lost, if restoring fails too.
        for place in set(aside.values()):
            with suppress(OSError):
                place.rmdir()
        raise
    shutil.rmtree(stage)


def _new_hidden_folder(parent: Path) -> Path:
    """Not `mkdtemp`: on Windows it can loop for ever where access is denied, and the files that
    are moved out of its folder keep owner-only permissions."""
    path = parent / (_HIDDEN + secrets.token_hex(8))
    path.mkdir()
    return path


@contextmanager
def _sole_writer(folder: Path) -> Iterator[None]:
    """Wait for any other run that is writing here, and clear up after any that was killed."""
    handle = None
    try:
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):  # Some network file systems have no locks.
                fcntl.flock(handle := os.open(folder, os.O_RDONLY), fcntl.LOCK_EX)
        for stage in folder.glob(_HIDDEN + "[0-9a-f]" * 16):
            _clear(stage)
        yield
    finally:
        if handle is not None:
            os.close(handle)


def _clear(stage: Path) -> None:
    if stage.is_symlink() or not stage.is_dir():
        return
    if all(path.name.startswith((_OLD, _NEW)) and path.is_file() for path in stage.iterdir()):
        if (stage / (_NEW + CHECKSUMS)).exists():  # No new file went in, so the old ones go back.
            for path in stage.glob(_OLD + "*"):
                if not os.path.lexists(home := stage.parent / path.name.removeprefix(_OLD)):
                    os.replace(path, home)
        shutil.rmtree(stage, ignore_errors=True)
