"""Writing to the terminal. Names from a file can neither steer it nor break its encoding."""

import re
import sys
from collections.abc import Iterable
from typing import TextIO

from fastdr._cli.compare_options import FILE_OPTIONS

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
# The reader's messages speak of "the drop option", which here is --drop.
_NAMES = "|".join(FILE_OPTIONS)
_OPTION = re.compile(rf"\b({_NAMES})(?=( or ({_NAMES}))? option\b)")


def show(lines: Iterable[str]) -> None:
    """Results, on stdout."""
    _write(lines, sys.stdout)


def tell(message: str) -> None:
    """One line about the run, on stderr."""
    _write([f"fastdr: {' '.join(message.splitlines())}"], sys.stderr)


def _write(lines: Iterable[str], stream: TextIO) -> None:
    text = "\n".join(_OPTION.sub(r"--\1", _CONTROL.sub(" ", line)) for line in lines)
    encoding = stream.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
