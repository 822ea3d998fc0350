"""The disk cache of compiled kernels.

Numba's own cache misses a change in a callee in another file, mixes up entries when processes
compile at once, and raises when no folder is writable. Here each specialisation is one
checksummed file, written atomically and named after everything that its machine code depends on.

Numba has no public way to store compiled code, so its private names are looked up only when they
are needed. If a release changes them, kernels are compiled anew in each process.
"""

import logging
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import numba
from numba import config
from platformdirs import user_cache_path

from fastdr._machine.atomic import write_atomically

log = logging.getLogger("fastdr.compile")

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(r"^from fastdr\.([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)
_CHECKSUM_BYTES = sha256().digest_size
# Nothing that can change in these files reaches machine code.
_NEVER_COMPILED = {Path(__file__), Path(__file__).with_name("memory.py")}


def folders() -> list[Path]:
    """Where compiled kernels are sought. The first that is writable receives new ones."""
    install = f"fastdr-{_digest(_PACKAGE)}"
    if config.CACHE_DIR:
        return [Path(config.CACHE_DIR, install)]
    # Without a home folder, platformdirs raises or leaves "~" unexpanded.
    with suppress(RuntimeError):
        if (personal := user_cache_path("numba", appauthor=False)).is_absolute():
            return [_PACKAGE / "__pycache__", personal / install]
    return [_PACKAGE / "__pycache__"]


class KernelCache:
    """Takes the place of a Numba dispatcher's cache."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.source = Path(function.__code__.co_filename)
        self.name = f"{self.source.stem}.{function.__name__}"

    def __getattr__(self, name: str) -> Any:
        """Whatever else Numba asks of a cache needs no action."""
        return lambda *_, **__: None

    def load_overload(self, *arguments: Any, **keywords: Any) -> Any:
        compiled = self._attempt(self._load, *arguments, **keywords)
        if compiled is None:
            log.info("Compiling %s", self.name)
        return compiled

    def save_overload(self, *arguments: Any, **keywords: Any) -> None:
        self._attempt(self._save, *arguments, **keywords)

    def _attempt(self, step: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        try:
            return step(*arguments, **keywords)
        except Exception:
            log.debug("The cache of %s cannot be used", self.name, exc_info=True)
            return None

    def _load(self, signature: Any, context: Any) -> Any:
        from numba.core.compiler import CompileResult

        for folder in folders():
            with suppress(OSError):
                stored = (folder / self._file_name(signature, context)).read_bytes()
                checksum, payload = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
                if sha256(payload).digest() == checksum:
                    return CompileResult._rebuild(context, *pickle.loads(payload))
        return None

    def _save(self, signature: Any, compiled: Any) -> None:
        from numba.core.serialize import dumps

        if compiled.library.has_dynamic_globals:
            raise TypeError(f"{self.name} refers to an address, so it cannot be cached.")
        payload = dumps(compiled._reduce())
        name = self._file_name(signature, compiled.target_context)
        for folder in folders():
            with suppress(OSError):
                write_atomically(folder / name, sha256(payload).digest() + payload)
                for entry in folder.glob(f"{self.name}-*.kernel"):
                    if not entry.name.startswith(self._prefix()):
                        entry.unlink(missing_ok=True)
                return

    def _prefix(self) -> str:
        return f"{self.name}-{_source_digest(self.source)}"

    def _file_name(self, signature: Any, context: Any) -> str:
        target = context.codegen().magic_tuple()
        build = (numba.__version__, sys.version, config.BOUNDSCHECK, str(config.OPT))
        return f"{self._prefix()}-{_digest(signature, target, build)}.kernel"


def _digest(*facts: object) -> str:
    return sha256(repr(facts).encode()).hexdigest()[:16]


@cache
def _source_digest(source: Path) -> str:
    """Changes with the file and with every file of ours that it imports, however indirectly."""
    if source in _NEVER_COMPILED:
        return ""
    text = source.read_text(encoding="utf-8")
    imported = []
    for module, names in _IMPORT.findall(text):
        path = _PACKAGE.joinpath(*module.split("."))
        # What is imported from a package may itself be a module.
        inner = [path / name for name in re.findall(r"\w+", names)] if path.is_dir() else []
        for stem in (path, *inner):
            imported += [stem.with_suffix(".py"), stem / "__init__.py"]
    return _digest(text, [_source_digest(file) for file in imported if file.is_file()])
