"""The text formats of the field: GCT, CLS and GEO series matrices."""

import csv
import re
from dataclasses import replace
from itertools import islice, takewhile

from fastdr._files.cells import Notation
from fastdr._files.delimited import parse
from fastdr._files.grid import Grid, text_grid
from fastdr._files.hints import Hints
from fastdr._files.layout import lines_from, sniff
from fastdr._files.names import fold, listing, match, repeated, tidy, unique
from fastdr._input.categories import MISSING

_GEO_BEGIN = re.compile(r"!series_matrix_table_begin.*\s*")
_GEO_SAMPLES = re.compile(r'^"?!Sample_[^\t,;\n]*([\t,;]).*', re.MULTILINE)
# Submitters write these for "does not apply", as for the cell line of an untreated control.
_GEO_LEVELS = {"n/a", "N/A", "not applicable", "Not applicable", "Not Applicable"}
# The Connectivity Map's missing annotation.
_GCT_MISSING = ["-666"]


def read_gct(source: str, text: str, hints: Hints) -> Grid:
    """GenePattern's format: 1.2 has a description column, 1.3 any annotations on both sides."""
    opening = list(islice(lines_from(text, 0), 3))
    sizes = [int(size) for size in re.findall(r"\d+", "".join(opening[1:2]))]
    if len(opening) < 3 or len(sizes) not in (2, 4):
        raise ValueError(f"{source}, line 2: expected the numbers of genes and samples.")
    n_genes, n_samples, n_descriptions, n_annotations = [*sizes, 1, 0][:4]
    start = len(opening[0] + opening[1])
    top = list(islice(lines_from(text, start), 1 + n_annotations))
    if n_annotations:
        text = text[:start] + top[0] + "\n" * n_annotations + text[start + len("".join(top)) :]
    layout = sniff(source, text, replace(hints, header=True), start)
    grid = parse(text, replace(layout, as_text={*range(1 + n_descriptions)}))
    rows = [cells for cells in csv.reader(top, delimiter=layout.separator) if cells]
    samples = slice(1 + n_descriptions, 1 + n_descriptions + n_samples)
    found = sum(map(bool, grid.spelt(0))), sum(map(bool, grid.names[samples.start :]))
    if found != (n_genes, n_samples) or any(len(cells) < samples.stop for cells in rows):
        raise ValueError(
            f"{source} should hold {n_genes:,} genes and {n_samples:,} samples, by its line 2, "
            f"but holds {found[0]:,} and {found[1]:,}. It may be cut short."
        )
    sheet = text_grid(source, [(tidy(cells[0]), cells[samples]) for cells in rows])
    sheet = sheet.with_missing(_GCT_MISSING)
    return replace(grid, samples_in="columns", sheet=sheet)


def read_cls(source: str, text: str) -> Grid:
    """Class labels, in the order of the samples."""
    counts, *lines = [line.strip() for line in text.splitlines() if line.strip()] or [""]
    sizes = counts.split()[:2]
    if len(lines) < 2 or len(sizes) < 2 or not "".join(sizes).isdecimal() or lines[0][0] != "#":
        raise ValueError(
            f"{source} is not a CLS file of classes. That has three lines: the numbers of samples "
            "and classes, a # followed by the classes' names, and a label for each sample."
        )
    n_samples, n_classes = map(int, sizes)
    names = _cls_words(lines[0][1:], n_classes)
    if len(names) != n_classes:
        raise ValueError(
            f"{source} announces {n_classes} classes, but line 2 has {len(names)} names: "
            f"{listing(names)}. If a name holds a space, put tabs between the names."
        )
    labels = _cls_words("\t".join(lines[1:]), n_samples)
    seen = list(dict.fromkeys(labels))
    by_name = {fold(name): name for name in names}
    meaning = {label: label if label in names else by_name.get(fold(label)) for label in seen}
    from_zero, from_one = ([str(first + at) for at in range(n_classes)] for first in (0, 1))
    notes = []
    # GenePattern takes 0, 1, ... for positions on line 2, even if the names are such numbers too.
    if set(seen) <= set(from_zero) or None in meaning.values():
        codes = next(codes for codes in (from_zero, from_one, seen) if set(seen) <= set(codes))
        if codes is seen and any(meaning.values()):
            strange = [label for label in seen if meaning[label] is None]
            raise ValueError(f"{source}: {listing(strange)} is not among the names on line 2.")
        is_surprising = codes is seen or seen[0] != codes[0] or any(meaning.values())
        if is_surprising and codes != names:  # GSEA would name them in order of appearance.
            notes.append(f"In {source}, read {listing(codes)} as {listing(names)}.")
        meaning = dict(zip(codes, names, strict=False))
    if len(labels) != n_samples or not meaning.keys() >= set(seen):
        raise ValueError(
            f"{source} announces {n_samples} samples in {n_classes} classes, "
            f"but labels {len(labels)} in {len(seen)}."
        )
    grid = text_grid(source, [("class", [meaning[label] for label in labels])])
    return replace(grid, label=0, nominal={0}, notes=notes)


def _cls_words(line: str, count: int) -> list[str]:
    """Spaces separate words, unless tabs alone give as many as there should be."""
    tabbed = [word.strip() for word in line.split("\t") if word.strip()]
    return tabbed if len(tabbed) == count else line.split()


def read_geo(source: str, text: str, hints: Hints) -> Grid:
    """A series matrix: its table, with its samples' characteristics as a sheet."""
    begin = _GEO_BEGIN.search(text)
    sheet = _geo_sheet(source, text[: begin.start()] if begin else text)
    if hints.is_sheet:
        return sheet
    stop = text.rfind("\n", 0, max(text.rfind("!series_matrix_table_end"), 0)) + 1
    if begin is None or not stop:
        raise ValueError(f"{source} ends before its table does. Download it again.")
    if len(list(islice(lines_from(text, begin.end()), 3))) < 3:
        raise ValueError(
            f"{source} describes {len(sheet)} samples, but its expression table is empty, as is "
            "usual for RNA-seq. Read the series' supplementary counts, with this file as the "
            "samples option."
        )
    layout = sniff(source, text[:stop], Hints(".", header=True), begin.end())
    grid = parse(text, replace(layout, as_text={0}), stop)
    # The table may have been edited. Unless its samples were only renamed, go by their names.
    names = list(filter(None, grid.names[1:]))
    rows = match(names, sheet.spelt(sheet.names.index("geo_accession")))
    if (rows >= 0).all():
        sheet = sheet.take(rows)
    elif len(names) != len(sheet):
        unknown = [name for name, row in zip(names, rows, strict=True) if row < 0]
        raise ValueError(f"{source} has no accession for {listing(unknown)}. Delete such columns.")
    return replace(grid, samples_in="columns", sheet=sheet)


def _geo_sheet(source: str, text: str) -> Grid:
    # A spreadsheet may have saved the file with another separator.
    lines = (csv.reader([line[0]], delimiter=line[1]) for line in _GEO_SAMPLES.finditer(text))
    rows = [(row[0].removeprefix("!Sample_"), row[1:]) for (row,) in lines]
    accessions = list(takewhile(bool, dict(rows).get("geo_accession", [])))
    if not accessions or repeated(accessions):
        raise ValueError(f"{source} lacks a !Sample_geo_accession line that names each sample.")
    n_samples = len(accessions)
    # A line may hold different characteristics for different samples, so go by each cell's key.
    columns: dict[tuple[str, str], list[str]] = {}
    for heading, cells in rows:
        for at, cell in enumerate(cells[:n_samples] if "characteristics" in heading else []):
            key, value = cell.split(":", 1) if ":" in cell else (heading, cell)
            if value.strip():
                column = columns.setdefault((heading, tidy(key)), [""] * n_samples)
                column[at] = "; ".join(filter(None, [column[at], value.strip()]))
    named = [(key, cells) for (_, key), cells in columns.items()]
    named += [
        (heading, (cells + [""] * n_samples)[:n_samples])
        for heading, cells in rows
        if "characteristics" not in heading
    ]
    names = unique([name for name, _ in named])
    grid = text_grid(source, named)
    return replace(grid, names=names, notation=Notation(missing=MISSING - _GEO_LEVELS))
