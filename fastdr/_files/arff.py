"""WEKA's ARFF format, as WEKA reads it.

SciPy's reader takes no strings, sparse rows or non-ASCII levels, and is slow on wide tables.
"""

import re
from dataclasses import replace

from fastdr._files.cells import Notation
from fastdr._files.columns import numbers
from fastdr._files.delimited import parse
from fastdr._files.grid import Grid
from fastdr._files.hints import Hints
from fastdr._files.layout import Layout, line_at
from fastdr._files.names import listing, tidy
from fastdr._machine.memory import require_memory

_DATA = re.compile(r"^[ \t]*@data\b.*(\s|%.*+)*+", re.IGNORECASE | re.MULTILINE)
# KEEL's variant of the format names the label.
_OUTPUT = re.compile(r"\n@outputs?[ \t]+(.*\S)")
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|"""
# Commas and spaces both separate words, a brace stands alone, and % starts a comment.
_WORD = re.compile(rf"{_QUOTED}%.*|[{{}}]|[^\s,%{{}}]+")
# Other programs leave out the quotes around a level with spaces, and the ? of a missing value.
_CELL = re.compile(rf"(?:^|[,{{])\s*({_QUOTED}[^,%{{}}]*)")
_IS_PLAIN = re.compile(r"""[^\s'"%{}?]*""")
_ESCAPE = re.compile(r"\\(.)")
_NO_VALUE = ("?", "<null>")


def read_arff(source: str, text: str, hints: Hints) -> Grid:
    data = _DATA.search(text)
    if data is None or data.end() == len(text):
        raise ValueError(f"{source} has no rows of data below an @data line.")
    names, levels, zeros = _attributes(source, text[: data.start()])
    lines, first = text[data.end() :].split("\n"), line_at(text, data.end())
    require_memory(len(lines) * len(names) * 8, f"A dense table of {source}")
    rows = [
        line if _IS_PLAIN.fullmatch(line) else _as_csv(line, zeros, f"{source}, line {at}")
        for at, line in enumerate(lines, first)
    ]
    worded = {at for at, zero in enumerate(zeros) if zero != "0"} | levels.keys()
    notation = Notation(missing=frozenset({""})).with_missing(hints.missing)
    layout = Layout(source, ",", names, first - 1, notation, worded)
    grid = parse("\n" * (first - 1) + "\n".join(rows), layout)
    numbers(grid, sorted(grid.text.keys() - worded))
    for at, declared in levels.items():
        if unknown := grid.counts(at).keys() - declared:
            row = min(map(grid.spelt(at).index, unknown))
            raise ValueError(
                f"{grid.place(row, at)}: {grid.spelt(at)[row]!r} is not one of the declared "
                f"values, {listing(list(filter(None, dict.fromkeys(declared))))}."
            )
    output = _OUTPUT.search(text, 0, data.start())
    label = names.index(output[1]) if output and output[1] in names else len(names) - 1
    return replace(grid, nominal=set(levels), samples_in="rows", label=label)


def _attributes(source: str, header: str) -> tuple[list[str], dict[int, list[str]], list[str]]:
    """The names, the levels of the nominal attributes, and the values that sparse rows omit."""
    names: list[str] = []
    levels, zeros = {}, []
    for line in header.split("\n"):
        keyword, name, kind, *rest = [*_words(line), "", "", ""]
        if keyword.lower() != "@attribute":
            continue
        if kind.lower() == "relational":
            raise ValueError(
                f"{source}: {_unquoted(name)!r} is a relational attribute, which holds a table for "
                "each sample. Flatten it, as WEKA's MultiInstanceToPropositional filter does."
            )
        if kind == "{":
            declared = rest[: [*rest, "}"].index("}")] + _CELL.findall(line[line.index("{") :])
            levels[len(names)] = list(map(_unquoted, declared))
        names.append(_unquoted(name))
        zeros.append(rest[0] if kind == "{" else "?" if kind.lower() in ("string", "date") else "0")
    if not names:
        raise ValueError(f"{source} has no @attribute lines.")
    return names, levels, zeros


def _words(line: str) -> list[str]:
    return [word for word in _WORD.findall(line) if word[0] != "%"]


def _unquoted(word: str) -> str:
    if len(word) > 1 and word[0] == word[-1] and word[0] in "'\"":
        word = _ESCAPE.sub(lambda at: " " if at[1] in "nrt" else at[1], word[1:-1])
    return tidy(word)


def _as_csv(line: str, zeros: list[str], place: str) -> str:
    if not (words := _words(line)):
        return ""
    if "{" in words[1:]:
        raise ValueError(
            f"{place}: the row ends in a weight, and fastdr counts every row once. "
            "Remove the weights, which are the numbers in braces."
        )
    if words[0] == "{":
        positions, values, words = words[1:-1:2], words[2:-1:2], list(zeros)
        is_known = all(at.isdecimal() and int(at) < len(zeros) for at in positions)
        if len(positions) != len(values) or not is_known:
            raise ValueError(
                f"{place}: a sparse row must hold pairs of a position, from 0 to "
                f"{len(zeros) - 1}, and a value."
            )
        for at, value in zip(positions, values, strict=True):
            words[int(at)] = value
    elif len(words) != len(zeros) and len(cells := _CELL.findall(line)) == len(zeros):
        words = [cell.strip() for cell in cells]
    spelt = ("" if word in _NO_VALUE else _unquoted(word).replace('"', '""') for word in words)
    return '"' + '","'.join(spelt) + '"'
