"""`fastdr reproduce`: both papers' results beside ours."""

import argparse
from pathlib import Path
from textwrap import fill

from fastdr._cli.arguments import count_from, path
from fastdr._cli.console import show, tell
from fastdr._papers.findings import TEXT_WIDTH

_RESULTS = "fastdr-results.txt"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data",
        metavar="FOLDER",
        type=path,
        help="a folder that holds the data sets (default: download and cache them)",
    )
    parser.add_argument(
        "--out",
        metavar="DIR",
        type=path,
        help="where to write the first paper's Figures 1 to 3, and the printed text",
    )
    parser.add_argument(
        "--repeats",
        **count_from(1),
        default=10,
        help="how often to draw the ten folds (default: %(default)s)",
    )


def run(options: argparse.Namespace) -> int:
    # Imported here so that --help and the other commands do not wait for them.
    from tqdm import tqdm

    from fastdr._papers import clinical, microarrays
    from fastdr._report.folder import Destination
    from fastdr.datasets import load

    repeats = options.repeats
    if options.out:
        from fastdr._papers.figures import TITLES, figures  # Fails early without matplotlib.

        names = [_RESULTS, *TITLES]
        ours = _begins_with(options.out / _RESULTS, microarrays.TITLE)
        destination = Destination(options.out, unverified=names if ours else ())
        destination.check(names)
    papers = {name: paper for paper in (microarrays, clinical) for name in paper.SETS}
    tables = {name: load(name, options.data) for name in papers}
    results = {
        name: papers[name].study(table.X, table.y, repeats)
        for name, table in tqdm(tables.items(), unit="set", leave=False, disable=None)
    }
    sections = [
        microarrays.TITLE,
        microarrays.report({name: results[name].table for name in microarrays.SETS}),
        clinical.TITLE,
        clinical.report({name: results[name] for name in clinical.SETS}),
        f"Ours are means over {repeats} x 10-fold stratified cross-validation.",
        *(fill(note, TEXT_WIDTH) for table in tables.values() for note in table.notes),
    ]
    text = "\n\n".join(sections) + "\n"
    show(text.splitlines())
    if not options.out:
        tell("add --out DIR to draw the first paper's Figures 1 to 3")
        return 0
    for note in destination.write({_RESULTS: text.encode(), **figures(results)}):
        tell(note)
    tell(f"wrote the results and Figures 1 to 3 to {options.out}")
    return 0


def _begins_with(file: Path, title: str) -> bool:
    return file.is_file() and file.read_bytes().startswith(title.encode())
