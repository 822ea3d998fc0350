"""`fastdr compare`: from a file to an answer."""

import argparse
import gc
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import fastdr
from fastdr._cli.arguments import given
from fastdr._cli.compare_options import FILE_OPTIONS, SEARCH_OPTIONS, TEXT_OPTIONS, add_arguments
from fastdr._cli.console import show, tell

if TYPE_CHECKING:
    from fastdr._files.result import Table

__all__ = ["add_arguments", "run"]


def run(options: argparse.Namespace) -> int:
    _check_source(options)
    with _uncollected():
        from fastdr._cli.compare_text import answer
        from fastdr._files.new_samples import read_new
        from fastdr._report.predictions import check_new, predict
        from fastdr._report.save import check_destination, save
        from fastdr._report.summary import describe, plain, summarise

    # Whatever could be refused is looked at before the search.
    inputs = list(given(options, ("file", "samples", "predict")).values())
    if options.out:
        check_destination(options.out, inputs, predicting=bool(options.predict))
    table, new = _read(options), None
    lines = describe(table, options.log)
    if options.predict:
        reading = given(options, TEXT_OPTIONS)
        new = read_new(options.predict, table, worksheet=options.predict_worksheet, **reading)
        lines.append(check_new(new, options.predict.name, table, options.log))
    if not options.json:
        show(lines)

    settings = given(options, SEARCH_OPTIONS)
    result = fastdr.compare(table.X, table.y, groups=table.groups, **settings)
    predictions = None if new is None else predict(result, new)
    summary = summarise(result, table, lines, options.warnings)

    try:
        if options.out:
            for note in save(result, options.out, summary, predictions, inputs):
                tell(note)
    finally:  # A full disk need not cost the answer too.
        if options.json:
            extra = {"predictions": plain(list(predictions.records()))} if predictions else {}
            print(json.dumps(summary | extra), flush=True)
        else:
            show(answer(result, summary, predictions, saved=bool(options.out)))
    if options.out:
        tell(f"saved {options.out / 'report.html'}, with its tables beside it")
    return 0


@contextmanager
def _uncollected() -> Iterator[None]:
    """Searching the libraries for garbage as they load would take an eighth of a short run."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _check_source(options: argparse.Namespace) -> None:
    problem = None
    if (options.file is None) == (options.dataset is None):
        problem = "give either a FILE, before the options, or --dataset NAME"
    elif options.dataset is not None and (unused := given(options, FILE_OPTIONS)):
        problem = f"--{next(iter(unused))} is for a FILE, not for --dataset"
    elif options.data and options.dataset is None:
        problem = "--data is for --dataset, not for a FILE"
    elif options.predict_worksheet and not options.predict:
        problem = "--predict-worksheet needs --predict"
    if problem:
        raise argparse.ArgumentError(None, problem)


def _read(options: argparse.Namespace) -> "Table":
    from fastdr._files.names import listing

    if options.dataset is not None:
        return fastdr.datasets.load(options.dataset, options.data)
    table = fastdr.read_table(options.file, **given(options, FILE_OPTIONS))
    if table.y is None:
        likely = list(table.annotations.columns)
        advice = f"perhaps one of {listing(likely, 12)}" if likely else "-1 is the last column"
        raise ValueError(
            f"Name the column of classes in {table.source} with --label ({advice}), "
            "or a sample sheet with --samples."
        )
    return table
