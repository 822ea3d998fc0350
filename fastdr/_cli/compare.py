"""`fastdr compare`: from a file to an answer."""

import argparse
import json
import warnings
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import fastdr
from fastdr._cli.arguments import given
from fastdr._cli.compare_options import FILE_OPTIONS, SEARCH_OPTIONS, TEXT_OPTIONS, add_arguments
from fastdr._cli.console import as_flags, show, tell, uncollected

if TYPE_CHECKING:
    from fastdr._files.result import Table

__all__ = ["add_arguments", "run"]


def run(options: argparse.Namespace) -> int:
    _check_usage(options)
    with uncollected():
        from fastdr._cli.answers import answer
        from fastdr._comparison.refit import refit
        from fastdr._report.predictions import predict
        from fastdr._report.save import check_for_report, destination, save_report
        from fastdr._report.summary import Report, describe

    # Whatever could be refused is looked at before the search.
    if options.out:
        inputs = given(options, ("file", "samples", "predict", "predict_samples"))
        place = destination(options.out, list(inputs.values()))
        check_for_report(place, predicting=bool(options.predict))
    table = _read(options)
    lines = describe(table, options.log)
    if new := options.predict and _read_new(options, table):
        lines += [f"New samples in {new.source}: {len(new.X):,}."]
        lines += [note for note in new.notes if note not in lines]
    if not options.json:
        show(lines)

    search = partial(fastdr.compare, table.X, table.y, **_settings(options, table))
    # What the winner needs of NEW is known long before the p-value is.
    is_early = bool(new and options.n_permutations)
    result = search(n_permutations=0) if is_early else search()
    model = refit(result)[1] if new or options.out else None
    predictions = predict(model, new) if new and model else None
    if is_early:
        result = search()
    lines = list(map(as_flags, lines + result.notes))
    report = Report(result, table, lines, options.warnings, predictions)

    try:
        for note in save_report(place, report, model) if options.out and model else ():
            tell(note)
    finally:  # A full disk need not cost the answer too.
        if options.json:
            extra = predictions.as_json() if predictions else {}
            print(json.dumps(report.full_summary | extra), flush=True)
        else:
            show(answer(report, saved=bool(options.out)))
    if options.out:
        tell(f"saved {options.out / 'report.html'}, with the model and the tables beside it")
    return 0


def _check_usage(options: argparse.Namespace) -> None:
    for_a_file = [name for name in given(options, FILE_OPTIONS) if name != "keep"]
    for_new = list(given(options, ("predict_samples", "predict_worksheet")))
    problem = None
    if (options.file is None) == (options.dataset is None):
        problem = "give either a FILE, before the options, or --dataset NAME"
    elif options.dataset is not None and for_a_file:
        problem = f"{_flag(for_a_file[0])} is for a FILE, not for --dataset"
    elif options.data and options.dataset is None:
        problem = "--data is for --dataset, not for a FILE"
    elif for_new and not options.predict:
        problem = f"{_flag(for_new[0])} needs --predict"
    elif options.groups and options.no_groups:
        problem = "give either --groups or --no-groups, not both"
    if problem:
        raise argparse.ArgumentError(None, problem)


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _read(options: argparse.Namespace) -> "Table":
    from fastdr._files.names import listing

    if options.dataset is not None:
        return fastdr.datasets.load(options.dataset, options.data)
    reading = given(options, FILE_OPTIONS)
    if options.no_groups:
        reading["groups"] = False
    table = fastdr.read_table(options.file, **reading)
    if table.y is None:
        likely = list(table.annotations.select_dtypes("category").columns)
        advice = f"perhaps one of {listing(likely, 12)}" if likely else "-1 is the last column"
        raise ValueError(
            f"Name the column of classes in {table.source} with --label ({advice}), "
            "or a sample sheet with --samples."
        )
    return table


def _settings(options: argparse.Namespace, table: "Table") -> dict[str, Any]:
    settings = given(options, SEARCH_OPTIONS)
    settings["groups"] = False if options.no_groups else table.groups
    # In a file, a position counts columns that are gone by now, so the reader passes on names.
    return settings | (given(options, ("keep",)) if options.dataset else {})


def _read_new(options: argparse.Namespace, table: "Table") -> "Table":
    """The new samples, with their labels if these are in NEW or in either sample sheet."""
    from fastdr._files.new_samples import read_new
    from fastdr._input.columns import find_levels

    reading = given(options, TEXT_OPTIONS)
    reading.update(worksheet=options.predict_worksheet, left_out=table.left_out)
    reading.update(usual_label=getattr(table.y, "name", None))
    read = partial(read_new, options.predict, table.X.columns, find_levels(table.X), **reading)
    new = read(samples=options.predict_samples)
    # A .cls file labels by position, so it says nothing of another file's samples.
    is_sheet = options.samples and ".cls" not in options.samples.name.lower()
    if new.y is None and is_sheet and not options.predict_samples:
        # The training sheet need not list the new samples, or not all of them.
        with suppress(ValueError), warnings.catch_warnings(action="ignore"):
            listed = read(samples=options.samples)
            if len(listed.X) == len(new.X):
                return listed
            new.y = None if listed.y is None else listed.y.reindex(new.X.index)
    return new
