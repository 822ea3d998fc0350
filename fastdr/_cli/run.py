"""`fastdr run`: a script runs as `python` would run it, but after `fastdr.install()`."""

import argparse
import atexit
import builtins
import os
import pkgutil
import runpy
import sys
from collections.abc import Sequence
from importlib.machinery import SourceFileLoader
from itertools import takewhile
from types import ModuleType, TracebackType
from typing import Any

import fastdr
from fastdr._sklearn import collector, profile

# The modules whose functions stand between a script and scikit-learn.
_WRAPPERS = ("fastdr._sklearn.install", "fastdr._sklearn.patching")


def main(arguments: Sequence[str]) -> int:
    """Whatever the script raises, `SystemExit` included, passes through to the interpreter."""
    # Our options end at the script's name. All that follows is the script's, even "--" or "-h".
    names = (at for at, word in enumerate(arguments) if word[:1] != "-" or word == "-")
    n_ours = next(names, len(arguments))
    parser = _parser()
    options = parser.parse_args(arguments[: n_ours + 1])
    if not (options.module or options.script == "-" or os.path.exists(options.script)):
        parser.error(f"can't open file {options.script!r}: there is no such file")
    sys.argv = ["-m" if options.module else options.script, *arguments[n_ours + 1 :]]
    collector.before_script()
    if options.profile:
        _start_profile()
    fastdr.install()
    try:
        _run(options.script, options.module)
    except BaseException:
        _hide_our_frames()
        raise
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="fastdr run",
        usage="%(prog)s [--profile] (script.py | -m module) [arguments ...]",
        description="Run a Python script, with scikit-learn's slow stages on fastdr.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "script",
        help="the script to run, or - to read it from stdin; what follows it is passed to it",
    )
    parser.add_argument(
        "-m", dest="module", action="store_true", help="run a module, as `python -m` does"
    )
    parser.add_argument(
        "--profile",
        action="store_true",
        help="end with a table of the stages: their calls and seconds, and where they ran",
    )
    return parser


def _run(script: str, is_module: bool) -> None:
    """Like `runpy.run_path`, but `__main__` lives on for the script's threads and exit handlers."""
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__builtins__=builtins)
    if sys.version_info < (3, 14):
        main.__annotations__ = {}
    if script == "-" and not is_module:
        if not sys.flags.safe_path:
            sys.path[0] = ""
        return _execute(sys.stdin.buffer.read(), "<stdin>", main)
    path = os.path.join(os.getcwd(), script)
    is_archive = not is_module and pkgutil.get_importer(path) is not None  # A folder or a zip file.
    if is_archive:
        sys.path[: 0 if sys.flags.safe_path else 1] = [path]
    elif not sys.flags.safe_path:
        sys.path[0] = os.getcwd() if is_module else os.path.dirname(os.path.realpath(script))
    if is_module or is_archive:
        # This is the function that the interpreter itself calls.
        runpy._run_module_as_main(script if is_module else "__main__", is_module)  # type: ignore[attr-defined]
        return
    loader = main.__loader__ = SourceFileLoader("__main__", path)
    _execute(loader.get_data(path), path, main)


def _execute(source: bytes, path: str, main: ModuleType) -> None:
    vars(main).update(__file__=path, __cached__=None)
    exec(compile(source, path, "exec", dont_inherit=True), vars(main))


def _hide_our_frames() -> None:
    """Have the uncaught exception reported without the frames that `python` would not show."""
    report = sys.excepthook

    def hook(kind: Any, error: BaseException, trace: TracebackType | None) -> None:
        frames = []
        while trace is not None:
            frames.append(trace)
            trace = trace.tb_next
        # The script's frames begin after the last of this file.
        for frame in takewhile(lambda frame: _file_of(frame) != __file__, reversed(frames)):
            if frame.tb_frame.f_globals.get("__name__") not in _WRAPPERS:
                frame.tb_next, trace = trace, frame
        report(kind, error.with_traceback(trace), trace)

    sys.excepthook = hook


def _file_of(trace: TracebackType) -> str:
    return trace.tb_frame.f_code.co_filename


def _start_profile() -> None:
    import tempfile

    descriptor, path = tempfile.mkstemp(prefix="fastdr-profile-")
    os.close(descriptor)
    profile.path, process = path, os.getpid()

    @atexit.register
    def show() -> None:
        if os.getpid() == process:  # A child that the script forked inherits this handler.
            with open(path, encoding="utf-8") as file:
                lines = file.readlines()
            os.remove(path)
            print(profile.table(lines), file=sys.__stderr__)
