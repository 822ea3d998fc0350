"""The text formats of the field: ARFF, GCT, CLS and GEO series matrices."""

import csv
import re
from dataclasses import replace
from itertools import islice

from fastdr._files.cells import MISSING, Notation
from fastdr._files.delimited import parse
from fastdr._files.grid import Grid, text_grid
from fastdr._files.layout import Hints, Layout, choose_separator, line_at, lines_from, sniff
from fastdr._files.names import listing, repeated, tidy, unique

_ARFF_DATA = re.compile(r"(?<![^\r\n])[ \t]*@data\b[^\r\n]*(\s|%[^\r\n]*+)*+", re.IGNORECASE)
_ARFF_WORD = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|"""
_ARFF_ATTRIBUTE = re.compile(rf"\s*@attribute\s+({_ARFF_WORD}[^\s{{]+)\s*(.*)", re.IGNORECASE)
_ARFF_LEVEL = re.compile(rf"{_ARFF_WORD}[^\s,{{}}][^,{{}}]*")
_ARFF_COMMENT = re.compile(r"(?<![^\r\n])[ \t]*%[^\r\n]*")
_ESCAPE = re.compile(r"\\(.)")
_GEO_BEGIN = re.compile(r"!series_matrix_table_begin[^\r\n]*\s*")
_GEO_ANNOTATIONS = {"title", "geo_accession", "source_name_ch1", "organism_ch1", "platform_id"}


def read_arff(source: str, text: str, hints: Hints) -> Grid:
    """WEKA's format. SciPy's reader takes no strings or non-ASCII levels, and is slow when wide."""
    data = _ARFF_DATA.search(text)
    if data is None or data.end() == len(text):
        raise ValueError(f"{source} has no rows of data below an @data line.")
    start = data.end()
    if text[start] == "{":
        raise ValueError(f"{source} is sparse ARFF. Save it through WEKA's SparseToNonSparse.")
    found = filter(None, map(_ARFF_ATTRIBUTE.match, text[: data.start()].splitlines()))
    attributes = [(_unquote(attribute[1]), attribute[2]) for attribute in found]
    if not attributes:
        raise ValueError(f"{source} has no @attribute lines.")
    nominal = {at: kind for at, (_, kind) in enumerate(attributes) if kind.startswith("{")}
    if text.find("%", start) > 0:
        text = text[:start] + _ARFF_COMMENT.sub("", text[start:])
    quote = "'" if text.count("'", start) >= text.count('"', start) else '"'
    if text.find("\\", start) > 0:  # CSV doubles a quote where ARFF escapes it.
        text = text[:start] + _ESCAPE.sub(lambda at: at[1] * (1 + (at[1] == quote)), text[start:])
    first = next(lines_from(text, start))
    layout = Layout(
        source,
        "," if "," in first else choose_separator([first]),
        [name for name, _ in attributes],
        start,
        line_at(text, start),
        Notation(missing=frozenset({"?", ""})),
        set(nominal),
        quote=quote,
    )
    grid = parse(text, layout)
    for at, kind in nominal.items():
        _check_levels(grid, at, kind)
    return replace(grid, nominal=set(nominal), samples_in="rows", label=len(attributes) - 1)


def _unquote(word: str) -> str:
    word = tidy(word)
    is_quoted = len(word) > 1 and word[0] == word[-1] and word[0] in "'\""
    return _ESCAPE.sub(r"\1", word[1:-1]).strip() if is_quoted else word


def _check_levels(grid: Grid, column: int, declaration: str) -> None:
    declared = [_unquote(level) for level in _ARFF_LEVEL.findall(declaration.rpartition("}")[0])]
    words = grid.words(column)
    if unknown := set(words).difference(declared, [""]):
        row = min(map(words.index, unknown))
        raise ValueError(
            f"{grid.place(row, column)}: {words[row]!r} is not one of the declared values, "
            f"{listing(declared)}."
        )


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
    found = sum(map(bool, grid.words(0))), sum(map(bool, grid.names[samples.start :]))
    if found != (n_genes, n_samples) or any(len(cells) < samples.stop for cells in rows):
        raise ValueError(
            f"{source} should hold {n_genes:,} genes and {n_samples:,} samples, by its line 2, "
            f"but holds {found[0]:,} and {found[1]:,}. It may be cut short."
        )
    sheet = text_grid(source, [(tidy(cells[0]), cells[samples]) for cells in rows])
    return replace(grid, samples_in="columns", sheet=sheet)


def read_cls(source: str, text: str) -> Grid:
    """Class labels, in the order of the samples."""
    lines = [line.split() for line in text.replace("#", "# ", 1).splitlines() if line.strip()]
    if len(lines) < 3 or not lines[0][0].isdecimal() or lines[1][0] != "#":
        raise ValueError(f"{source} is not a CLS file of classes: counts, # names, then labels.")
    names, labels = lines[1][1:], [label for line in lines[2:] for label in line]
    seen = list(dict.fromkeys(labels))
    if len(labels) != int(lines[0][0]) or len(seen) > len(names):
        raise ValueError(
            f"{source} announces {lines[0][0]} samples in {len(names)} classes, "
            f"but labels {len(labels)} in {len(seen)}."
        )
    from_zero, from_one = ([str(first + at) for at in range(len(names))] for first in (0, 1))
    codes = next(codes for codes in (names, from_zero, from_one, seen) if set(seen) <= set(codes))
    meaning = dict(zip(codes, names, strict=False))
    grid = text_grid(source, [("class", [meaning[label] for label in labels])])
    if codes is not names and seen[0] != codes[0]:  # GSEA would name them in order of appearance.
        grid.notes.append(f"In {source}, read {listing(codes)} as {listing(names)}.")
    return replace(grid, label=0, nominal={0})


def read_geo(source: str, text: str, hints: Hints) -> Grid:
    """A series matrix: its table, with its samples' characteristics as a sheet."""
    begin = _GEO_BEGIN.search(text)
    sheet = _geo_sheet(source, text[: begin.start()] if begin else text)
    if hints.is_sheet:
        return sheet
    stop = text.rfind("!series_matrix_table_end")
    if begin is None or stop < 0:
        raise ValueError(f"{source} ends before its table does. Download it again.")
    if len(list(islice(lines_from(text, begin.end()), 3))) < 3:
        raise ValueError(
            f"{source} describes {len(sheet)} samples, but its expression table is empty, as is "
            "usual for RNA-seq. Read the series' supplementary counts, with this file as the "
            "samples option."
        )
    layout = sniff(source, text[:stop], Hints(".", header=True), begin.end())
    grid = parse(text, replace(layout, as_text={0}), stop)
    return replace(grid, samples_in="columns", sheet=sheet)


def _geo_sheet(source: str, text: str) -> Grid:
    lines = (line for line in lines_from(text, 0) if line.lstrip('"').startswith("!Sample_"))
    rows = [(row[0].removeprefix("!Sample_"), row[1:]) for row in csv.reader(lines, delimiter="\t")]
    accessions = dict(rows).get("geo_accession")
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
    named = list(zip(unique([key for _, key in columns]), columns.values(), strict=True))
    named += [
        (heading, (cells + [""] * n_samples)[:n_samples])
        for heading, cells in rows
        if heading in _GEO_ANNOTATIONS
    ]
    # Submitters write n/a for "does not apply", as for the cell line of an untreated control.
    return replace(text_grid(source, named), notation=Notation(missing=MISSING - {"n/a", "N/A"}))
