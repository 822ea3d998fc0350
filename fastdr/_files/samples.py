"""Find out whether a file's samples are in rows or columns, and put them in rows."""

from dataclasses import dataclass, field, replace
from difflib import get_close_matches

import numpy as np

from fastdr._files import sheets, turning
from fastdr._files.cells import spelling
from fastdr._files.formats import FilePath, read_grid
from fastdr._files.grid import Column, Grid
from fastdr._files.hints import Hints
from fastdr._files.margins import only_samples
from fastdr._files.names import fold, listing, match, names_features, names_rows, repeated, unique
from fastdr._input.categories import FEW_VALUES

UNLISTED = "not in the sample sheet"


@dataclass
class Samples:
    grid: Grid  # A sample in each row.
    sheets: list[Grid]  # Their annotations, row for row.
    drop: list[Column]  # What is still to be dropped from the grid.
    key: int | None = None  # The grid's column of names by which the user's sheet was matched.
    left_out: dict[str, str] = field(default_factory=dict)
    descriptions: dict[str, str] = field(default_factory=dict)


def read_samples(
    path: FilePath, samples: FilePath | None, label: Column | None, hints: Hints, drop: list[Column]
) -> Samples:
    if hints.samples_in not in (None, "rows", "columns"):
        raise ValueError(f"samples_in must be 'rows' or 'columns', not {hints.samples_in!r}.")
    file = read_grid(path, hints)
    if hints.samples_in != "rows" and samples is None and _is_headed_by_classes(file, label):
        hints = replace(hints, header=False, samples_in="columns")
        file = read_grid(path, hints)
    if hints.samples_in and file.samples_in not in (None, hints.samples_in):
        raise ValueError(
            f"The format of {file.source} always has its samples in {file.samples_in}. "
            "Leave out the samples_in option."
        )
    given = None if samples is None else sheets.read_sheet(samples, hints)
    by_position = samples is not None and sheets.is_cls(samples)
    sheet = None if by_position else given
    dropped = {at for column in drop for at in file.find(column)}
    heading, side = _find_features(file, hints)
    side = file.samples_in or hints.samples_in or side

    link = None
    if sheet is not None:
        side, link = _side_by_names(file, sheet, side, dropped)
    elif side is None:
        side = _side_by_size(file, given, dropped) if given else _side_by_label(file, label)

    if side == "columns":
        found = _from_columns(file, sheet, link, dropped, heading)
        found.drop = [column for column in drop if not file.find(column)]
    else:
        found = Samples(only_samples(file), [] if file.sheet is None else [file.sheet], drop)
        if sheet is not None and link is not None:
            if len(found.grid) < len(file):
                link = sheets.link_rows(found.grid, sheet, link.is_partial)
            found.sheets.insert(0, sheets.lined_up(found.grid, sheet, link))
            found.key = link.column
    if given is not None and by_position:
        if len(given) != len(found.grid):
            raise ValueError(
                f"{given.source} labels {len(given):,} samples, but {file.source} has "
                f"{len(found.grid):,}."
            )
        found.sheets.insert(0, given)
    return found


def _find_features(file: Grid, hints: Hints) -> tuple[int | None, str | None]:
    """Where the names of the expected features are: down which column, or else across the top."""
    if not hints.features or (hints.samples_in or file.samples_in) == "rows":
        return None, None
    across = np.sum(match(hints.features, unique(file.names)) >= 0)
    if across == len(hints.features) and (hints.samples_in or file.samples_in) is None:
        return None, "rows"
    down = {
        at: np.sum(match(hints.features, unique(file.spelt(at))) >= 0)
        for at in turning.naming_columns(file)
    }
    heading = max(down, key=lambda at: down[at])
    return heading, "columns" if down[heading] > across else "rows"


def _is_headed_by_classes(file: Grid, label: Column | None) -> bool:
    """Whether the first rows hold classes, the label among them, of samples that have no names."""
    if not isinstance(label, str) or file.samples_in or not repeated(file.names[1:]):
        return False
    corners = [file.names[0], *(row[0] for row in file.above)]
    if not file.find(label) and 2 * len(set(file.names[1:])) < len(file.names):
        corners += turning.row_names(file, slice(FEW_VALUES))
    return fold(label) in map(fold, corners) and 2 * file.n_values(0) > len(file) + 2


def _side_by_label(file: Grid, label: Column | None) -> str:
    if label is None and fold(spelling(file.cells(0, [0])[0])) in ("label", "class"):
        return "columns"
    if isinstance(label, str) and not file.find(label):
        if fold(label.removeprefix("#")) in map(fold, turning.row_names(file)):
            return "columns"
        top = turning.row_names(file, slice(FEW_VALUES))
        if names_features(file.names[0]) or get_close_matches(label, top, cutoff=0.7):
            raise ValueError(
                f"There is no column or row {label!r} in {file.source}, whose first rows are "
                f"{listing(top, 3)}. If its samples are in columns, name the row that holds "
                "their classes, or give a sample sheet in the samples option."
            )
    if names_features(file.names[0]):
        file.notes.append(
            f"Took each row for a sample, although the first column is headed {file.names[0]!r}. "
            "If the samples are in columns, say so with the samples_in option."
        )
    return "rows"


def _side_by_size(file: Grid, labels: Grid, dropped: set[int]) -> str:
    n_rows, n_columns = len(file), len(turning.sample_columns(file, dropped))
    if len(labels) not in (n_rows, n_columns):
        raise ValueError(
            f"{labels.source} labels {len(labels):,} samples, but {file.source} has "
            f"{n_rows:,} rows and {n_columns:,} columns of numbers."
        )
    if n_rows == n_columns:
        raise _fits_both(file, labels)
    return "rows" if n_rows == len(labels) else "columns"


def _side_by_names(
    file: Grid, sheet: Grid, side: str | None, dropped: set[int]
) -> tuple[str, sheets.Link]:
    """The side on which the sheet's names are found: whole if at all, and otherwise in part."""
    is_fixed = file.sheet is not None and side == "columns"
    allowed = (
        set(turning.sample_columns(file, ()) if is_fixed else range(len(file.names))) - dropped
    )
    names = [name if at in allowed else "" for at, name in enumerate(file.names)]
    names[0] = names[0] if not names_rows(names[0]) and file.holds_numbers(0) else ""
    links: dict[str, sheets.Link] = {}
    for partly in (False, True):
        found = {}
        if side != "rows":
            found["columns"] = sheets.link_names(names, sheet, partly)
        # A million features need not be looked up in a sheet whose samples are all found.
        is_settled = found and found["columns"].merit[:3] == (True, True, len(sheet))
        if side != "columns" and not (is_settled and len(file) > len(sheet)):
            found["rows"] = sheets.link_rows(file, sheet, partly)
        links = found if not links or _best(found) > _best(links) else links
        _, are_words, _, share = _best(links)
        if are_words or share > 0.5:
            break
    best = [side for side, link in links.items() if link.merit == _best(links)]
    if len(best) > 1 and any(_best(links)):
        raise _fits_both(file, sheet)
    side = best[0] if len(file) > len(names) or names_features(file.names[0]) else best[-1]
    return side, links[side]


def _best(links: dict[str, sheets.Link]) -> tuple[bool, bool, int, float]:
    return max(link.merit for link in links.values())


def _fits_both(file: Grid, sheet: Grid) -> ValueError:
    return ValueError(
        f"{sheet.source} fits both the rows and the columns of {file.source}. "
        "Say which are the samples with the samples_in option."
    )


def _from_columns(
    file: Grid, sheet: Grid | None, link: sheets.Link | None, dropped: set[int], heading: int | None
) -> Samples:
    samples = possible = [at for at in turning.sample_columns(file, dropped) if at != heading]
    lined_up = []
    if sheet is not None and link is not None:
        samples = np.flatnonzero(link.rows >= 0).tolist()
        unlisted = [file.names[at] for at in possible if link.rows[at] < 0]
        sheets.check_columns(file, sheet, link, unlisted)
        link = link._replace(names=[file.names[at] for at in samples], rows=link.rows[samples])
        lined_up.append(sheets.lined_up(file, sheet, link))
    others = sorted(set(range(len(file.names))).difference(samples))
    if heading is None:
        heading = turning.heading_column(file, [at for at in others if at not in dropped])
    grid = turning.turned(file, samples, heading)
    if file.sheet is not None:
        lined_up.append(file.sheet.take(np.searchsorted(turning.sample_columns(file, ()), samples)))

    others = [at for at in others if at != heading and file.names[at]]
    reasons = dict.fromkeys(others, "describes the features")
    reasons |= dict.fromkeys(possible, UNLISTED) | dict.fromkeys(dropped, "dropped")
    return Samples(
        grid,
        lined_up + turning.rows_above(file, samples),
        [],
        left_out={file.names[at]: reasons[at] for at in others},
        descriptions=turning.descriptions(file, others, grid.names),
    )
