"""Turn a grid's columns into features, names and annotations, by the rule in `_input`."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from fastdr._files.cells import spelling
from fastdr._files.grid import Grid
from fastdr._files.names import TALLY, names_features, unique
from fastdr._input import identifiers as rule
from fastdr._input.categories import FEW_VALUES
from fastdr._input.serial_numbers import Identifier
from fastdr._machine.memory import Array

Place = tuple[Grid, int]

# More categorical features than this are measurements, such as genotypes, and not annotations.
_MOST_ANNOTATIONS = 30
# A table of the label against more levels than this shows nothing.
_MOST_LEVELS = 20


def numbers(grid: Grid, columns: Sequence[int]) -> Array:
    """These columns as one block of finite numbers and NaN."""
    for column in sorted(grid.text.keys() & columns):
        if len(rows := grid.convert(column)):
            raise ValueError(_not_a_number(grid, rows[0], column))
    block = grid.block(columns)
    if np.isinf(block).any():
        row, at = np.argwhere(np.isinf(block))[0]
        raise ValueError(
            f"{grid.place(row, columns[at])}: the value is infinite. "
            "Correct it, or give inf and -inf in the missing option."
        )
    return block


def _not_a_number(grid: Grid, row: int, column: int) -> str:
    word = spelling(grid.text[column][row])
    if re.fullmatch(r"[-+]?[\d.,]*\d[\d.,]*", word):
        fix = "Use one decimal mark throughout, and give it in the decimal option."
    else:
        # One run of the advice must be enough, so all such words are named at once.
        strays = {
            spelling(cell)
            for at in grid.text
            if at == column or grid.holds_numbers(at)
            for cell in grid.text[at][grid.convert(at)]
        }
        others = sorted(strays - {word})
        also = f", like {', '.join(map(repr, others))}," if 0 < len(others) <= 5 else ""
        fix = (
            f"If it{also} stands for a missing value, give it in the missing option. Otherwise "
            f"correct it, or name {grid.names[column]!r} in the drop or categorical option."
        )
    return f"{grid.place(row, column)}: {word!r} is not a number. {fix}"


def features(
    grid: Grid, columns: Sequence[int], names: Sequence[str], categorical: Collection[int]
) -> pd.DataFrame:
    """These columns under these names: the `categorical` as categories, the rest as floats."""
    name_of = dict(zip(columns, names, strict=True))
    numeric = [column for column in columns if column not in categorical]
    frame = pd.DataFrame(
        numbers(grid, numeric), columns=[name_of[at] for at in numeric], copy=False
    )
    if len(numeric) == len(columns):
        return frame
    levels = {name_of[at]: grid.levels(at) for at in columns if at in categorical}
    return pd.concat([frame, pd.DataFrame(levels)], axis=1)[list(names)]


def identifiers(grid: Grid) -> dict[int, Identifier]:
    """The columns that tell samples apart rather than describe them."""
    text = {at: grid.counts(at) for at in grid.text}
    for at in text:
        if grid.holds_numbers(at):
            grid.convert(at)
    names = unique(grid.names) if grid.row_names else grid.names if grid.has_header else None
    found = rule.identifiers(names, grid.numbers, text, grid.is_number)
    for at in grid.index:
        found[at] = Identifier("row names", at in found and found[at].groups)
    return dict(sorted(found.items()))


def check_not_long(grid: Grid, naming: Sequence[int]) -> None:
    """Refuse a table that has a row for each pair of a sample and a feature."""
    for at in (at for at in grid.text if names_features(grid.names[at]) and not grid.is_turned):
        for other in naming:
            sizes = grid.n_values(at), grid.n_values(other)
            pairs = grid.distinct(at)[0] * (len(grid) + 1) + grid.distinct(other)[0]
            is_crossed = 2 * len(np.unique(pairs)) > sizes[0] * sizes[1]
            if sizes[0] > FEW_VALUES and sizes[1] > 2 and is_crossed:
                raise ValueError(
                    f"{grid.source} has a row for each pair of {grid.names[other]!r} and "
                    f"{grid.names[at]!r}. Export or pivot it as a wide table. "
                    "If each row is indeed a sample, say so with the samples_in option."
                )


def sample_names(grid: Grid, candidates: Sequence[int]) -> pd.Index:
    """The row names, or else the identifier that best tells the rows apart, or else positions."""
    if grid.row_names is not None:
        return pd.Index(grid.row_names, dtype=object)
    if not candidates:
        return pd.RangeIndex(len(grid))

    def merit(at: int) -> tuple[int, bool]:
        return grid.n_values(at), not grid.counts_rows(at)

    best = candidates[0] if len(candidates) == 1 else max(candidates, key=merit)
    return pd.Index(grid.spelt(best), dtype=object, name=grid.names[best] or None)


def annotations(grids: list[Grid], roles: list[Place], naming: Collection[Place]) -> pd.DataFrame:
    """What else is known of the samples, any of which could stand behind the label."""
    *sheets, main = grids
    aside = {at for at, why in main.aside.items() if why != TALLY}
    worded = sorted(main.text.keys() | main.nominal | aside)
    places = [(sheet, at) for sheet in sheets for at in range(len(sheet.names))]
    places += [(main, at) for at in worded] if len(worded) <= _MOST_ANNOTATIONS else []
    found: dict[str, pd.Categorical | Array] = {}
    for grid, at in places:
        if (grid, at) in roles or at in grid.conflicts or (n_values := grid.n_values(at)) < 2:
            continue
        if n_values <= min(_MOST_LEVELS, len(grid) // 2 + 1):
            found.setdefault(grid.names[at], replace(grid, nominal={at}).levels(at))
        elif (grid is not main or at in main.aside) and (grid, at) not in naming:
            values = grid.numbers[:, at]
            if grid.holds_numbers(at):
                found.setdefault(grid.names[at], np.where(np.isinf(values), np.nan, values))
    return pd.DataFrame(found, index=range(len(main)))
