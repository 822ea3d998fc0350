"""Which columns of a table are categorical, and numbering the levels of those that hold text."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from typing import Any

import numpy as np

from fastdr._input.validation import as_matrix, is_present
from fastdr._machine.memory import Array

# How pandas, Arrow and polars begin the names of such column types.
_CATEGORY_TYPES = ("categor", "dictionary", "enum", "interval", "period")
_TEXT_TYPES = ("object", "str", "large_string")

# With no more distinct values than this, a column may well be categories or a score.
FEW_VALUES = 10
# "None" and "-" are absent on purpose: they are levels of a treatment and of a test result.
MISSING = frozenset(
    {"", "?", ".", "NA", "na", "N/A", "n/a", "<NA>", "NaN", "nan", "NAN", "NULL", "null", "<null>"}
    # Spreadsheets.
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#NV", "#WERT!"}
    # TCGA and the Genomic Data Commons.
    | {"[Not Available]", "[Not Applicable]", "[Not Evaluated]", "[Not Reported]", "[Unknown]"}
    | {"[Discrepancy]", "[Pending]", "'--"}
    # The sequence archives.
    | {
        spell(f"not {reason}")
        for reason in ("applicable", "available", "collected", "provided", "reported")
        for spell in (str.lower, str.capitalize, str.title)
    }
)
# A column of text is judged by about this many of its distinct values.
_VALUES_JUDGED = 500
# Numbers that cannot be read as they stand: 1,5 among points, (12), 12-, $12, 12%; but no dates.
_DRESSED_NUMBER = re.compile(r"(?!\d\d?\.\d\d?\.\d+$)[-+($€£]*\d[\d.,'\s]*[-)%€]?")
_MEASUREMENT = re.compile(r"[<>≤≥~]=? ?\d[\d.,]*|-?\d[\d.,]*\s\D{1,8}")

# The levels, in order, of each column that needs numbering.
Levels = dict[int, list[Any]]


def find_categories(X: Any, categorical: Any) -> tuple[Array | None, Levels]:
    """A mask of the categorical columns (None for no column), and the levels of the non-numeric.

    They are those named in `categorical` and, in a DataFrame, those of categories or text.
    """
    types = non_numeric_types(X) if is_frame(X) else {}
    if categorical is None and not types:
        return None, {}
    X = indexable(X)
    mask = chosen_columns(X, categorical, "categorical")
    if not is_frame(X) and X.dtype.kind in "OUST":
        types = dict.fromkeys(np.flatnonzero(mask).tolist(), "object")
    levels = {}
    for j, name in types.items():
        counts = value_counts(X, j)
        if mask[j] or name.startswith(_CATEGORY_TYPES) or not holds_numbers(counts):
            mask[j], levels[j] = True, sorted(counts, key=lambda v: (type(v).__name__, v))
        elif words := [value for value in counts if not is_number(value)]:
            raise ValueError(
                f"Column {X.columns[j]!r} mixes numbers with text such as {words[0]!r}. Replace "
                "the text (NaN is a missing value), or give the column the category dtype."
            )
    return mask, levels


def is_number(value: Any) -> bool:
    try:
        float(value)
    except (TypeError, ValueError):
        return False
    return not (isinstance(value, str) and "_" in value)  # Python reads the name 1_2 as twelve.


def holds_numbers(counts: Mapping[Any, int], reads: Callable[[Any], bool] = is_number) -> bool:
    """Whether a column of text is meant to be numeric, from how often each of its values occurs.

    It is if most of its values, or most of its cells, are numbers. Measurements with a stray "?"
    or "<0.1" among them must not pass for categories, which would tell every sample apart.
    """
    by_value = by_cell = n_judged = 0
    for value, count in spaced(counts.items(), len(counts)):
        if (word := str(value).strip()) not in MISSING:
            is_measured = len(counts) >= FEW_VALUES and _MEASUREMENT.fullmatch(word)
            vote = 1 if reads(value) or _DRESSED_NUMBER.fullmatch(word) or is_measured else -1
            by_value, by_cell, n_judged = by_value + vote, by_cell + vote * count, n_judged + 1
    return by_value > 0 or by_cell > 0 or not n_judged


def spaced(values: Iterable[Any], n_values: int) -> list[Any]:
    """Enough of the values to judge them by."""
    return list(islice(values, 0, None, 1 + n_values // _VALUES_JUDGED))


def numbered(X: Any, levels: Mapping[int, Iterable[Any]], unknown: float = np.nan) -> Array:
    """X as floats: a level's position for a level, `unknown` for any other, NaN for missing."""
    X = indexable(X)
    table = np.empty(X.shape, order="F")
    if others := [j for j in range(X.shape[1]) if j not in levels]:
        table[:, others] = as_matrix(getattr(X, "iloc", X)[:, others])
    for j, known in levels.items():
        values = column_values(X, j)
        numbers = {value: unknown if is_present(value) else np.nan for value in set(values)}
        numbers |= {level: number for number, level in enumerate(known)}
        table[:, j] = list(map(numbers.get, values))
    return as_matrix(table)


def is_frame(X: Any) -> bool:
    return hasattr(X, "columns") and hasattr(X, "dtypes")


def indexable(X: Any) -> Any:
    X = X if hasattr(X, "shape") else np.asarray(X, dtype=object)
    if len(X.shape) != 2:
        raise ValueError(f"X must be 2-D, with a row per sample, but has shape {X.shape}.")
    return X


def non_numeric_types(frame: Any) -> dict[int, str]:
    types = getattr(frame.dtypes, "values", frame.dtypes)
    names = {kind: str(kind).lower() for kind in set(types)}
    wanted = {kind for kind in names if names[kind].startswith(_CATEGORY_TYPES + _TEXT_TYPES)}
    return {j: names[kind] for j, kind in enumerate(types) if kind in wanted} if wanted else {}


def chosen_columns(X: Any, chosen: Any, option: str) -> Array:
    """A mask of the columns that an option gives by name, by position or as flags."""
    n_columns = X.shape[1]
    mask = np.zeros(n_columns, bool)
    if chosen is None:
        return mask
    is_several = np.iterable(chosen) and not isinstance(chosen, str)
    items = list(chosen) if is_several else [chosen]
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != n_columns:
            raise ValueError(f"{option} has {len(items)} flags but X has {n_columns} columns.")
        return np.array(items, bool)
    positions: dict[Any, list[int]] = {}
    for j, name in enumerate(X.columns if is_frame(X) else []):
        positions.setdefault(name, []).append(j)
    for item in items:
        is_position = isinstance(item, int | np.integer) and not isinstance(item, bool)
        if isinstance(item, str) and item in positions:
            mask[positions[item]] = True
        elif is_position and -n_columns <= item < n_columns:
            mask[item] = True
        else:
            raise ValueError(
                f"{option} holds {item!r}, which is neither the name nor the position "
                f"of one of the {n_columns} columns of X."
            )
    return mask


def column_values(X: Any, j: int) -> list[Any]:
    column = getattr(X, "iloc", X)[:, j]
    return column.to_list() if hasattr(column, "to_list") else column.tolist()


def value_counts(X: Any, j: int) -> dict[Any, int]:
    """How often each value occurs in a column, without the missing ones."""
    counts = Counter(column_values(X, j))
    for value in [value for value in counts if type(value) is not str and not is_present(value)]:
        del counts[value]
    return counts
