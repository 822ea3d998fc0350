"""From the user's table to the samples: which columns count, and which rows belong together."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fastdr._comparison.copies import find_copies
from fastdr._input.categories import chosen_columns, column_values, indexable
from fastdr._input.columns import Levels, as_frame, as_numbers, find_levels
from fastdr._input.groups import joined_groups
from fastdr._input.identifiers import find_identifiers
from fastdr._input.label_copies import label_copies
from fastdr._input.validation import class_codes, label_codes
from fastdr._machine.memory import Array
from fastdr._steps.order import row_ranks

GIVEN, COPIES = "the groups given", "copies of a row"


@dataclass
class Samples:
    """Results pickle these fields, so they are plain values."""

    # The features as numbers, and the levels of the categorical ones.
    values: Array
    levels: Levels
    # Which of the columns that were given are features (None for all), and why the others are not.
    columns: Array | None
    left_out: dict[Any, str]
    classes: Array
    codes: Array
    # From `row_ranks`. A result of format 1 has none, and keeps the order of its file.
    ranks: Array | None
    groups: Array | None
    grouped_by: list[str]
    # Each row's group number, or a number of its own. They follow the rows' contents.
    units: Array

    def by_unit(self) -> Array:
        """All rows, unit by unit, in an order that does not depend on the file's."""
        keys = () if self.ranks is None or self.groups is None else (self.codes, self.ranks)
        return np.lexsort((*keys, self.units))


def read_samples(X: Any, y: Any, groups: Any, keep: Any) -> tuple[Samples, Array | None]:
    """The samples, and the units that `groups` alone would give, if it gives any."""
    frame = as_frame(X)
    table = X if frame is None else frame
    identifiers = find_identifiers(table, keep)
    reasons = {j: identifier.reason for j, identifier in identifiers.items()}
    values, levels = _features(table, reasons)
    classes, codes = class_codes(y, len(values))
    names = range(values.shape[1] + len(reasons)) if frame is None else frame.columns
    if recoded := _recodings(values, levels, codes):
        at = np.delete(np.arange(len(names)), [*reasons]).tolist()
        kept = chosen_columns(indexable(table), keep, "keep")
        kept |= [name in getattr(table, "attrs", {}).get("keep", ()) for name in names]
        named = {at[j]: (names[at[j]], own) for j, own in recoded.items() if not kept[at[j]]}
        labels = label_copies(named, getattr(y, "name", None), classes.tolist(), len(codes))
        if 0 < len(labels) < len(at):  # A table of nothing else can only be meant as markers.
            reasons |= dict.fromkeys(labels, "it holds the label")
            values, levels = _features(table, reasons)
    _check_varies(values)

    ranks, given = row_ranks(values), _given_groups(groups, len(values))
    found: dict[str, list[Array]] = {}
    if groups is not False:
        repeated = [j for j, identifier in identifiers.items() if identifier.groups]
        found = {f"column {names[j]!r}": [_numbered(indexable(table), j)] for j in repeated}
        found |= {"the row names": _repeated_index(frame)}
    stated = [numbers for _, numbers in given]
    keys = [*stated, *(column for columns in found.values() for column in columns)]
    order = np.lexsort((*keys, ranks * len(classes) + codes))
    if groups is not False:
        found[COPIES] = find_copies(values, ranks, codes)

    units, grouped_by = _units(stated, order), [GIVEN] * bool(given)
    stated_units = units if given else None
    for reason, groupings in found.items():
        if groupings and (joined := _units([units, *groupings], order)).max() < units.max():
            units, grouped_by = joined, [*grouped_by, reason]
    group_names = units if grouped_by else None
    if len(given) == len(grouped_by) == 1:
        group_names = given[0][0][stated[0]]
    columns = ~np.isin(np.arange(len(names)), list(reasons)) if reasons else None
    left_out = {names[j]: reason for j, reason in sorted(reasons.items())}
    return Samples(
        values, levels, columns, left_out, classes, codes, ranks, group_names, grouped_by, units
    ), stated_units


def _features(table: Any, left_out: dict[int, str]) -> tuple[Array, Levels]:
    if left_out:
        table = indexable(table)
        if len(left_out) == table.shape[1]:
            raise ValueError(
                f"No feature is left: every column of X is {' or '.join({*left_out.values()})}. "
                "Name those that are features in keep."
            )
        table = getattr(table, "iloc", table)[:, np.delete(np.arange(table.shape[1]), [*left_out])]
    levels = find_levels(as_frame(table))
    return as_numbers(table, levels), levels


def _check_varies(values: Array) -> None:
    if (values[0] < values[-1]).any():  # Nearly always, which spares a sweep.
        return
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if np.isnan(low).all():
        raise ValueError("X has no values: all are NaN.")
    if not (high > low).any():
        raise ValueError("Every feature of X is constant, so nothing tells the classes apart.")


def _recodings(values: Array, levels: Levels, codes: Array) -> dict[int, list[Any]]:
    """The columns that have a value of their own for each class, with those values."""
    members = np.empty(codes.max() + 1, np.intp)
    members[codes] = np.arange(len(codes))
    by_class = values[members]
    matching = np.flatnonzero(by_class[0] != by_class[1])
    for rows in (slice(16), slice(None)):  # A few rows rule out nearly every column.
        matching = matching[(values[rows, matching] == by_class[:, matching][codes[rows]]).all(0)]
    return {
        j: (levels[j][own.astype(int)] if j in levels else own).tolist()
        for j in matching.tolist()
        if len(set(own := by_class[:, j])) == len(members)
    }


def _given_groups(groups: Any, n_rows: int) -> list[tuple[Array, Array]]:
    """For each column of groups, its sorted names and each row's position among them."""
    if groups is None or groups is False:
        return []
    columns = [groups]
    if (frame := as_frame(groups)) is not None:
        columns = [column for _, column in frame.items()]
    elif np.ndim(groups) == 2:
        table = indexable(groups)
        columns = list(table.T if len(table) == n_rows else table)
    return [label_codes(column, n_rows, "groups") for column in columns]


def _numbered(table: Any, j: int) -> Array:
    """A column's values as numbers in their order, and NaN for missing."""
    numbers = pd.factorize(pd.Series(column_values(table, j), dtype=object), sort=True)[0]
    return np.where(numbers < 0, np.nan, numbers)


def _repeated_index(frame: pd.DataFrame | None) -> list[Array]:
    """Row names that are repeated identifiers. Joining two frames repeats row numbers too."""
    if frame is None or (frame.index.nlevels == 1 and frame.index.is_unique):
        return []
    index = frame.index.to_frame(index=False)
    return [
        _numbered(index, j)
        for j, identifier in find_identifiers(index).items()
        if identifier.groups
        and (frame.index.names[j] is not None or index.dtypes.iloc[j].kind not in "iu")
    ]


def _units(groupings: list[Array], order: Array) -> Array:
    """A number for each row, shared by those that any grouping ties, and counting up in `order`."""
    units = np.empty_like(order)
    in_order = [grouping[order] for grouping in groupings]
    units[order] = joined_groups(in_order) if groupings else np.arange(len(order))
    return units
