"""Decide what each column is: numbers, categories or identifiers."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from fastdr._files.grid import Grid
from fastdr._files.names import names_samples
from fastdr._machine.memory import Array

# With no more distinct values than this, a column may well be categories or a score.
FEW_VALUES = 10
# Identifiers repeat when a patient is seen twice, so a column need not be wholly unique.
_NEARLY_UNIQUE = 0.8
# Ages, weights and pressures are whole numbers too, but stay below this.
_LEAST_SERIAL = 1000
# Numbering starts at 1 or in the hundreds; a table sorted by age starts in between.
_LEAST_RISING_SERIAL = 100
# Numbers that cannot be read as they stand: 1,5 among points, (12), 12-, $12, 12%; but no dates.
_DRESSED_NUMBER = re.compile(r"(?!\d\d?\.\d\d?\.\d+$)[-+($€£]*\d[\d.,'\s]*[-)%€]?")
_MEASUREMENT = re.compile(r"[<>≤≥~]=? ?\d[\d.,]*|-?\d[\d.,]*\s\D{1,8}")


def holds_numbers(grid: Grid, column: int) -> bool:
    """Whether a column is meant to be numeric, even if some of its cells are not."""
    if column in grid.nominal or column not in grid.text:
        return column not in grid.nominal
    codes, cells = grid.distinct(column)
    words = grid.distinct_words(column)[1]
    is_numeric = np.array(
        [
            grid.notation.number(cell) is not None
            or bool(_DRESSED_NUMBER.fullmatch(word))
            or (len(words) > FEW_VALUES and bool(_MEASUREMENT.fullmatch(word)))
            for cell, word in zip(cells, words, strict=True)
        ]
    )
    votes = np.where(is_numeric, 1, -1) * np.array(words, dtype=bool)
    return bool(votes.sum() >= 0 or votes[codes].sum() >= 0)


def numbers(grid: Grid, columns: Sequence[int]) -> Array:
    """These columns as one block of finite numbers and NaN."""
    for column in sorted(grid.text.keys() & columns):
        codes, cells = grid.distinct(column)
        values = [grid.notation.number(cell) for cell in cells]
        if None in values:
            row = int(np.argmax(codes == values.index(None)))
            raise ValueError(_not_a_number(grid, row, column))
        grid.numbers[:, column] = np.array(values)[codes]
    block = grid.block(columns)
    if np.isinf(block).any():
        row, at = np.argwhere(np.isinf(block))[0]
        raise ValueError(
            f"{grid.place(row, columns[at])}: the value is infinite. "
            "Correct it, or write ? if it is missing."
        )
    return block


def _not_a_number(grid: Grid, row: int, column: int) -> str:
    word = grid.notation.word(grid.text[column][row])
    if re.fullmatch(r"[-+]?[\d.,]+", word):
        fix = "Use one decimal mark throughout, and give it in the decimal option."
    else:
        fix = (
            "Correct it, write ? if it is missing, "
            "or name the column in the drop or categorical option."
        )
    return f"{grid.place(row, column)}: {word!r} is not a number. {fix}"


def features(
    grid: Grid, columns: Sequence[int], names: Sequence[str], categorical: set[int]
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


def identifiers(grid: Grid) -> dict[int, str]:
    """The columns that tell samples apart rather than describe them, and how each shows it."""
    if grid.row_names is not None:
        return {}
    found = dict.fromkeys(grid.index, "row names")
    for column, name in enumerate(grid.names):
        if not names_samples(name) or not (column in grid.text or _whole(grid.numbers[:, column])):
            continue
        if grid.n_values(column) > min(2, len(grid) - 1):  # "Patient" may be yes or no.
            found[column] = "an identifier, by its name" if name else "row names"
    for column in grid.text.keys() - found.keys() - grid.nominal:
        n_values = grid.n_values(column)
        is_varied = n_values == len(grid) > 2 or FEW_VALUES < n_values >= len(grid) / 2
        if is_varied and not holds_numbers(grid, column):
            found[column] = "an identifier or free text: its values seldom repeat"
    if 0 not in found and 0 not in grid.nominal and _starts_with_serial_numbers(grid):
        found[0] = "an identifier: whole numbers that seldom repeat"
    return dict(sorted(found.items()))


def _whole(values: Array) -> bool:
    return bool((np.isnan(values) | (values == np.round(values))).all())


def _starts_with_serial_numbers(grid: Grid) -> bool:
    if len(grid) < FEW_VALUES or not len(first := _serial_numbers(grid, 0)):
        return False
    if np.ptp(first) + 1 == grid.n_values(0) == len(grid):
        return True
    # A table of counts starts with such a column too, but goes on with more of them.
    others = range(1, min(len(grid.names), 1 + FEW_VALUES))
    if 4 * sum(len(_serial_numbers(grid, column)) > 0 for column in others) > len(others):
        return False
    is_padded = any(re.match(r"0\d", str(cell)) for cell in grid.text.get(0, ()))
    is_long = not grid.has_header and np.median(first) >= _LEAST_SERIAL
    is_rising = (np.diff(first) > 0).all() and not 1 < first[0] < _LEAST_RISING_SERIAL
    return bool(is_padded or is_long or is_rising)


def _serial_numbers(grid: Grid, column: int) -> Array:
    """The column's values if they are nearly unique whole numbers, else none."""
    values = grid.numbers[:, column]
    if column in grid.text:
        codes, cells = grid.distinct(column)
        values = np.array([grid.notation.number(cell) for cell in cells], dtype=float)[codes]
    values = values[np.isfinite(values)]
    is_counting = (values >= 0).all() and _whole(values)
    is_serial = is_counting and len(pd.unique(values)) >= _NEARLY_UNIQUE * len(grid)
    return values if is_serial else values[:0]


def sample_names(grid: Grid, candidates: Sequence[int]) -> pd.Index:
    """The row names, or else the identifier that best tells the rows apart, or else positions."""
    if grid.row_names is not None:
        return pd.Index(grid.row_names, dtype=object)
    if not candidates:
        return pd.RangeIndex(len(grid))

    def merit(at: int) -> tuple[int, bool]:
        return grid.n_values(at), not grid.counts_rows(at)

    best = candidates[0] if len(candidates) == 1 else max(candidates, key=merit)
    return pd.Index(grid.words(best), dtype=object, name=grid.names[best] or None)
