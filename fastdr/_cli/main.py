"""The `fastdr` command: its subcommands, messages and exit codes.

A subcommand is a module with `add_arguments(parser)` and `run(options)`. It imports what is heavy
inside `run`, so that help and mistakes in the command line come at once.
"""

import argparse
import atexit
import gc
import logging
import os
import sys
import traceback
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module

import fastdr
from fastdr._cli.arguments import Parser
from fastdr._cli.console import tell

COMMANDS = {
    "compare": "find the reduction that suits a labelled table, and how accurate it will be",
    "predict": "label new samples with a saved model, and validate it if their labels are known",
    "run": "run a Python script with scikit-learn's slow stages on fastdr",
    "reproduce": "rerun the two papers behind fastdr and check their findings",
    "info": "show the CPU path, threads and kernel cache",
}

BAD_INPUT, BAD_USAGE, LACKING, FAULT = 1, 2, 3, 70
# As a shell reports death by SIGINT and SIGPIPE.
INTERRUPTED, PIPE_CLOSED = 130, 141
_EXIT_CODES = f"""exit codes: 0 done, {BAD_INPUT} unusable data or folder, {BAD_USAGE} wrong command
line, {LACKING} a package or memory is lacking, {FAULT} a fault in fastdr, {INTERRUPTED} Ctrl-C"""


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    if arguments[:1] == ["run"]:  # The script owns its arguments, errors and warnings.
        return import_module("fastdr._cli.run").main(arguments[1:])
    # Collecting the libraries' objects on the way out would take a fifth of a short run.
    atexit.register(gc.freeze)
    try:
        options = _parser(arguments[:1]).parse_args(arguments or ["--help"])
        with _notices() as options.warnings:
            return options.run(options)
    except KeyboardInterrupt:
        tell("interrupted")
        return INTERRUPTED
    except BrokenPipeError:
        # Python flushes stdout once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except argparse.ArgumentError as error:
        return _fail(f"{str(error).removesuffix('.')}. See --help.", BAD_USAGE)
    except (ImportError, MemoryError) as error:
        return _fail(str(error) or "Out of memory.", LACKING)
    except (ValueError, OSError) as error:
        return _fail(str(error), BAD_INPUT)
    except Exception:
        traceback.print_exc()
        return FAULT


def _parser(chosen: Sequence[str]) -> argparse.ArgumentParser:
    parser = Parser(prog="fastdr", description=fastdr.__doc__, epilog=_EXIT_CODES)
    parser.add_argument("--version", action="version", version=f"fastdr {fastdr.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, purpose in COMMANDS.items():
        sentence = f"{purpose[0].upper()}{purpose[1:]}."
        command = commands.add_parser(name, help=purpose, description=sentence, allow_abbrev=False)
        if name in chosen:
            module = import_module(f"fastdr._cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser


def _fail(message: str, code: int) -> int:
    tell(f"error: {message}")
    return code


class _CompileNotice(logging.Handler):
    said = False

    def emit(self, record: logging.LogRecord) -> None:
        if not self.said:
            tell("compiling kernels for this machine; later runs will find them cached")
        self.said = True


@contextmanager
def _notices() -> Iterator[list[str]]:
    """Say once that kernels are compiling, and print and collect each warning as a line."""
    given: list[str] = []

    def warn(message: Warning | str, *_: object, **__: object) -> None:
        if str(message) not in given:
            given.append(str(message))
            tell(f"warning: {message}")

    log, notice = logging.getLogger("fastdr.compile"), _CompileNotice()
    level = log.level
    log.setLevel(logging.INFO)
    log.addHandler(notice)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = warn
            yield given
    finally:
        log.removeHandler(notice)
        log.setLevel(level)
