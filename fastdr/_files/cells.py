"""What the text in a cell means: a number, a level or nothing."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from fastdr._files.names import fold, tidy
from fastdr._input.categories import MISSING

# 1,234 or 1.234: a fraction in one country and over a thousand in the next.
TWO_READINGS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf(inity)?)", re.IGNORECASE)
# What proteomics programs write for a quantity that they lack. Elsewhere these may be levels.
NO_QUANTITY = frozenset({"Filtered", "n. def."})

_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([, '])\d{3}(\1\d{3})*(\.\d+)?")
_SWAP_MARKS = str.maketrans(".,", ",.")
# "#3" may name a sample, and #N/A is a spreadsheet's missing value.
_COMMENT = re.compile(r"#(?!\d+$)")
_SENTENCE = re.compile(r"\S+:\s+\S|(\S+\s+){2}\S")
_GENOTYPE = re.compile(r"(([a-z])[/|]?\2)+")


@dataclass(frozen=True)
class Notation:
    """How a file writes numbers and missing values."""

    decimal: str = "."
    stated: bool = False  # The user named the decimal mark, so the other mark groups thousands.
    evident: bool = False  # Some number in the file shows which mark is the decimal one.
    missing: frozenset[str] = MISSING
    missing_numbers: frozenset[Any] = frozenset()

    def with_missing(self, words: Iterable[str]) -> "Notation":
        """With further spellings of a missing value. -999 stands for -999.0 as well."""
        words = set(map(tidy, words))
        numbers = self.missing_numbers | {self._value(word) for word in words} - {None}
        return replace(self, missing=self.missing | words, missing_numbers=numbers)

    def word(self, cell: Any) -> str:
        """A cell as text, empty if it is missing."""
        word = spelling(cell)
        if self.missing_numbers and self._value(word) in self.missing_numbers:
            return ""
        return "" if word in self.missing else word

    def words(self, cells: list[Any]) -> list[str]:
        words = spellings(cells)
        is_complete = not self.missing_numbers and self.missing.isdisjoint(words)
        return words if is_complete else list(map(self.word, words))

    def number(self, cell: Any) -> float | None:
        """A cell as a number: NaN if it is missing, None if it is anything else."""
        if isinstance(cell, float):
            return cell
        if self.decimal == "." and not self.missing_numbers and NUMBER.fullmatch(str(cell)):
            return float(cell)
        word = self.word(cell)
        return self._value(word) if word and word not in NO_QUANTITY else math.nan

    def _value(self, word: str) -> float | None:
        word = unicodedata.normalize("NFKC", word) if word[-1:].isdecimal() else word
        word = word.replace("\N{MINUS SIGN}", "-")
        word = word.translate(_SWAP_MARKS) if self.decimal == "," else word
        if NUMBER.fullmatch(word):
            return float(word)
        if _GROUPED.fullmatch(word) and (self.stated or not TWO_READINGS.fullmatch(word)):
            return float(re.sub("[, ']", "", word))
        return None


def spelling(cell: Any) -> str:
    """A cell as text, whatever it says."""
    if isinstance(cell, float):
        return "" if math.isnan(cell) else str(cell).removesuffix(".0")
    return "" if cell is None else tidy(str(cell))


def spellings(cells: list[Any]) -> list[str]:
    """`spelling` of each cell, without a call for each of a million plain sample names."""
    if set(map(type, cells)) == {str} and "".join(cells).isascii():
        return list(map(str.strip, cells))
    return list(map(spelling, cells))


def is_comment(first_cell: str) -> bool:
    return bool(_COMMENT.match(first_cell)) and first_cell not in MISSING


def is_remark(cells: Sequence[str]) -> bool:
    """Whether a line is a comment, or a footnote: a sentence with nothing beside it."""
    return is_comment(cells[0]) or bool(_SENTENCE.match(cells[0]) and not any(cells[1:]))


def level_key(level: str) -> str:
    """Spellings with the same key are one level. Aa and AA are two genotypes."""
    key = fold(level).removesuffix(".")
    return level if _GENOTYPE.fullmatch(key) else key


def usual_spellings(counts: Counter[str]) -> dict[str, str]:
    """Each level's commonest spelling, for all its spellings."""
    usual: dict[str, str] = {}
    return {level: usual.setdefault(level_key(level), level) for level, _ in counts.most_common()}
