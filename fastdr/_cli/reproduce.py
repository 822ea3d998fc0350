"""`fastdr reproduce`: both papers' results beside ours."""

import argparse
from pathlib import Path
from textwrap import fill

from fastdr._cli.console import show, tell
from fastdr._papers.findings import TEXT_WIDTH


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data",
        metavar="FOLDER",
        type=Path,
        help="a folder that holds the data sets (default: download and cache them)",
    )
    parser.add_argument(
        "--out",
        metavar="DIR",
        type=Path,
        help="where to write the first paper's Figures 1 to 3, and the printed text",
    )
    parser.add_argument(
        "--repeats",
        metavar="N",
        type=int,
        default=10,
        help="how often to draw the ten folds (default: %(default)s)",
    )


def run(options: argparse.Namespace) -> int:
    # Imported here so that --help and the other commands do not wait for them.
    from tqdm import tqdm

    from fastdr._input.validation import check_count
    from fastdr._papers import clinical, microarrays
    from fastdr._report.folder import check_writable, write_together
    from fastdr.datasets import load

    repeats = check_count(options.repeats, "--repeats")
    if options.out:
        from fastdr._papers.figures import figures  # Fails early without matplotlib.

        check_writable(options.out)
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
    # The prefix keeps a figure1.png of the user's own from being replaced.
    files = {"results.txt": text.encode(), **figures(results)}
    write_together(options.out, {f"fastdr-{name}": content for name, content in files.items()})
    tell(f"wrote the results and Figures 1 to 3 to {options.out}")
    return 0
