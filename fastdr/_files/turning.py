"""Tables with a sample in each column: which columns are samples, and turning them into rows."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from fastdr._files.cells import spelling
from fastdr._files.grid import Grid, text_grid
from fastdr._files.margins import marked_rows
from fastdr._files.names import describes_features, fold, listing, names_rows, repeated, unique
from fastdr._machine.memory import Array

# Headings of the text that says what a feature is, the most telling first.
_DESCRIPTIONS = [re.compile(word) for word in ("symbol|gene", "descr", "name|taxon", "")]
# Perseus writes #!{C:Group} for the annotation Group, and MicrobiomeAnalyst writes #CLASS.
_ROW_MARKS = re.compile(r"^#!\{(?:\w:)?([^}]*)\}.*|^#\s*(.*)")
_MOST_NAMING_COLUMNS, _ROWS_JUDGED = 10, 200


def sample_columns(grid: Grid, dropped: Collection[int]) -> list[int]:
    """The columns that would be samples, were the features in rows and no sheet to say."""
    if grid.sheet is not None:  # The format says where they start.
        named = [at for at, name in enumerate(grid.names) if name]
        return [at for at in named[-len(grid.sheet) :] if at not in dropped]
    # Rows that describe the samples may outnumber the features of a short table.
    is_number = np.isfinite(grid.numbers[:_ROWS_JUDGED])
    sizes = is_number.sum(axis=1)
    is_numeric = is_number[2 * sizes >= sizes.max()].mean(axis=0) > 0.5
    samples = [
        at
        for at in _between_margins(grid, is_numeric)
        if not describes_features(grid.names[at]) and (is_numeric[at] or grid.holds_numbers(at))
    ]
    if len(samples) == len(grid.names) and grid.has_header and _names_by_number(grid):
        del samples[0]
    return [at for at in samples if at not in dropped]


def _between_margins(grid: Grid, is_numeric: Array) -> range:
    """Rows above the header, as MS-DIAL writes them, show where the samples start and stop."""
    start, stop = 0, len(grid.names)
    for row in grid.above:
        cells = list(filter(None, row))
        at = len(row) - len(cells)
        is_classes = row[at:] == cells and cells.count(cells[0]) == 1 and repeated(cells)
        if is_classes and (not is_numeric[at] or describes_features(grid.names[at])):
            start = at + 1
        if "Average" in row and "Stdev" in row:
            stop = row.index("Average")
    return range(start, stop)


def _names_by_number(grid: Grid) -> bool:
    """Whether the first column is an axis, such as wavelengths, or also names the label's row."""
    steps = np.diff(grid.numbers[:, 0])
    is_in_order = len(steps) > 1 and abs(np.sign(steps).sum()) == len(steps)
    return 0 in grid.text or bool(is_in_order and (len(steps) > 6 or not np.ptp(steps)))


def naming_columns(grid: Grid) -> list[int]:
    """The columns that could hold the names of the rows."""
    named = (at for at, name in enumerate(grid.names[:100]) if names_rows(name))
    return sorted({0, *grid.text, *named})[:_MOST_NAMING_COLUMNS]


def row_names(grid: Grid, rows: slice = slice(None)) -> list[str]:
    """What may be the names of these rows and of those above the header. Levels repeat."""
    names = [cell for row in grid.above for cell in row[:100]]
    columns = [at for at in naming_columns(grid) if at == 0 or not grid.holds_numbers(at)]
    names += [spelling(cell) for at in columns for cell in grid.cells(at, rows)]
    return [_row_name(name) for name, count in Counter(names).items() if name and count == 1]


def _row_name(cell: str) -> str:
    return _ROW_MARKS.sub(r"\1\2", cell) if cell.startswith("#") else cell


def heading_column(grid: Grid, others: Sequence[int]) -> int | None:
    """The column that names the features, of these that are not samples."""

    def flaws(at: int) -> tuple[bool, ...]:
        is_names = at == 0 or names_rows(grid.names[at]) or not grid.holds_numbers(at)
        is_repetitive = 2 * (len(grid.distinct(at)[1]) - 1) <= len(grid)
        return is_repetitive, grid.counts_rows(at), not is_names

    filled = [
        at for at in others if (at in grid.text or at == others[0]) and any(grid.distinct(at)[1])
    ]
    return min(filled, key=flaws, default=None)


def turned(grid: Grid, samples: list[int], heading: int | None) -> Grid:
    """The grid with these columns as its rows. Rows of words become columns that are set aside."""
    names = [grid.names[at] for at in samples]
    if not names:
        raise ValueError(f"{grid.source} has no columns of numbers.")
    if twice := repeated(names):
        raise ValueError(
            f"{grid.source} has several columns named {listing(twice)}. Give each sample a name "
            "of its own, in a row above any that holds the classes."
        )
    marked = marked_rows(grid)
    strays = [grid.convert(at) for at in samples if at in grid.text]
    rows = np.unique(np.concatenate([marked, *strays])).astype(np.intp)
    cells = np.array([grid.cells(at, rows) for at in samples], object).T
    features = [""] * len(grid) if heading is None else grid.spelt(heading)
    for row in rows.tolist():
        # A row that describes the samples may have its name in any column before them.
        name = grid.text[0][row] if row in marked else features[row]
        before = (spelling(grid.cells(at, [row])[0]) for at in range(samples[0]))
        features[row] = _row_name(name or next(filter(None, before), ""))
    if samples[0] == 0:  # Perseus puts a row's name and its first value in one cell.
        for at in np.searchsorted(rows, marked):
            cells[at, 0] = cells[at, 0].partition("}")[2]

    result = Grid(grid.source, features, grid.block(samples).T, notation=grid.notation)
    result.text = dict(zip(rows.tolist(), cells, strict=True))
    result.lines, result.row_names, result.notes = grid.lines, names, grid.notes
    result.is_turned = True
    worded = [row for row in result.text if not result.holds_numbers(row)]
    describing = [*marked, *worded] if len(worded) < len(grid) else []
    result.aside = dict.fromkeys(describing, "describes the samples")
    return result


def rows_above(grid: Grid, samples: list[int]) -> list[Grid]:
    """The rows above the header as a sample sheet, each under the last name before the samples."""
    columns = [
        (_row_name(before[-1]), [row[at] for at in samples])
        for row in grid.above
        if (before := list(filter(None, map(spelling, row[: samples[0]]))))
    ]
    return [text_grid(grid.source, columns)] if columns else []


def descriptions(grid: Grid, others: Sequence[int], features: Sequence[str]) -> dict[str, str]:
    """What the most telling of these columns of text says of each feature."""
    worded = [at for at in others if at in grid.text and not grid.holds_numbers(at)]
    for pattern in _DESCRIPTIONS:
        for at in worded:
            is_varied = 2 * grid.n_values(at) > len(grid)
            if pattern.search(fold(grid.names[at])) and (is_varied or pattern.pattern):
                codes, words = grid.distinct_words(at)
                pairs = zip(unique(features), np.array(words, object)[codes], strict=True)
                return {name: word for name, word in pairs if word not in ("", name, "-666")}
    return {}
