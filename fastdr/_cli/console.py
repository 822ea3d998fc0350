"""Writing to the terminal. Names from a file can neither steer it nor break its encoding."""

import gc
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TextIO

from fastdr._cli.compare_options import FILE_OPTIONS

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
# The library's messages speak of "the drop option" and of normalize=False, which here are --drop
# and --no-normalize.
_NAMES = "|".join(FILE_OPTIONS)
_OPTION = re.compile(rf"\b({_NAMES})(?=( or ({_NAMES}))? option\b)")
_SWITCH = re.compile(r"\b(normalize|groups)=(True|False)\b")
_KEYWORD = re.compile(r"(?<=name it in )(keep)\b|(?<=give )(cv)=")


def show(lines: Iterable[str]) -> None:
    """Results, on stdout."""
    _write(lines, sys.stdout)


def tell(message: str) -> None:
    """One line about the run, on stderr."""
    _write([f"fastdr: {' '.join(message.splitlines())}"], sys.stderr)


def _write(lines: Iterable[str], stream: TextIO) -> None:
    text = "\n".join(as_flags(_CONTROL.sub(" ", line)) for line in lines)
    encoding = stream.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


def as_flags(line: str) -> str:
    line = _KEYWORD.sub(lambda found: f"--{found[0].replace('=', ' ')}", line)
    line = line.replace("turn the groups option off", "give groups=False")
    line = _OPTION.sub(lambda found: f"--{found[1].replace('_', '-')}", line)
    return _SWITCH.sub(lambda found: f"--{'no-' * (found[2] == 'False')}{found[1]}", line)


@contextmanager
def uncollected() -> Iterator[None]:
    """Searching the libraries for garbage as they load would take an eighth of a short run."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
