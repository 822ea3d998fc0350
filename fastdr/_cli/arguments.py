"""Reading a command line. No option that a user gives is ever silently overruled by a later one."""

import argparse
import os
from functools import partial
from pathlib import Path
from typing import Any, NoReturn


class Parser(argparse.ArgumentParser):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.register("action", None, Store)

    def error(self, message: str) -> NoReturn:
        raise argparse.ArgumentError(None, message)


class Store(argparse.Action):
    """Keep an option's value, or its `const` if it takes none. Refuse a second, different one."""

    def __call__(self, parser: Any, options: Any, values: Any, flag: str | None = None) -> None:
        if self.nargs == 0:
            self.store(options, self.const, str(flag))
        else:
            self.store(options, values, f"{flag} {values}")

    def store(self, options: Any, value: Any, typed: str) -> None:
        given = vars(options).setdefault("typed", {})
        if self.dest in given and getattr(options, self.dest) != value:
            raise argparse.ArgumentError(
                None, f"give either {given[self.dest]} or {typed}, not both"
            )
        given[self.dest] = typed
        setattr(options, self.dest, value)


class Switch(Store, argparse.BooleanOptionalAction):
    """--NAME and --no-NAME."""

    def __call__(self, parser: Any, options: Any, values: Any, flag: str | None = None) -> None:
        self.store(options, not str(flag).startswith("--no-"), str(flag))


def given(options: argparse.Namespace, names: tuple[str, ...]) -> dict[str, Any]:
    """The options that the user gave. Defaults are left to the library."""
    return {name: value for name in names if (value := getattr(options, name)) is not None}


def path(text: str) -> Path:
    if not text:  # An unset shell variable must not come to mean the current folder.
        raise argparse.ArgumentTypeError("the path is empty")
    return Path(os.path.expanduser(text))


def count(text: str, least: int = 1) -> int:
    if not text.isdecimal() or int(text) < least:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of at least {least}")
    return int(text)


def count_from(least: int) -> dict[str, Any]:
    return {"type": partial(count, least=least), "metavar": "N"}
