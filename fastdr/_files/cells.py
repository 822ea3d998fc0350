"""What the text in a cell means: a number, a level or nothing."""

import math
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from typing import Any

from fastdr._files.names import fold, tidy

# "None" and "-" are absent on purpose: they are levels of a treatment and of a test result.
MISSING = frozenset(
    {"", "?", ".", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null"}
)
# 1,234 or 1.234: a fraction in one country and over a thousand in the next.
TWO_READINGS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")

_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf(inity)?)", re.IGNORECASE)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([, '])\d{3}(\1\d{3})*(\.\d+)?")
_SWAP_MARKS = str.maketrans(".,", ",.")
_GENOTYPE = re.compile(r"(([a-z])[/|]?\2)+")


@dataclass(frozen=True)
class Notation:
    """How a file writes numbers and missing values."""

    decimal: str = "."
    stated: bool = False  # The user named the decimal mark, so the other mark groups thousands.
    missing: frozenset[str] = MISSING

    def word(self, cell: Any) -> str:
        """A cell as text, empty if it is missing."""
        if isinstance(cell, float):
            return "" if math.isnan(cell) else str(cell).removesuffix(".0")
        word = tidy(str(cell))
        return "" if word in self.missing else word

    def words(self, cells: list[Any]) -> list[str]:
        """`word` of each cell, without a call for each of a million plain sample names."""
        if set(map(type, cells)) == {str} and "".join(cells).isascii():
            words = list(map(str.strip, cells))
            if self.missing.isdisjoint(words):
                return words
        return list(map(self.word, cells))

    def number(self, cell: Any) -> float | None:
        """A cell as a number: NaN if it is missing, None if it is anything else."""
        if isinstance(cell, float):
            return cell
        if not (word := self.word(cell)):
            return math.nan
        word = unicodedata.normalize("NFKC", word) if word[-1].isdecimal() else word
        word = word.replace("\N{MINUS SIGN}", "-")
        word = word.translate(_SWAP_MARKS) if self.decimal == "," else word
        if _NUMBER.fullmatch(word):
            return float(word)
        if _GROUPED.fullmatch(word) and (self.stated or not TWO_READINGS.fullmatch(word)):
            return float(re.sub("[, ']", "", word))
        return None


def level_key(level: str) -> str:
    """Spellings with the same key are one level. Aa and AA are two genotypes."""
    key = fold(level).removesuffix(".")
    return level if _GENOTYPE.fullmatch(key) else key


def usual_spellings(counts: Counter[str]) -> dict[str, str]:
    """Each level's commonest spelling, for all its spellings."""
    usual: dict[str, str] = {}
    return {level: usual.setdefault(level_key(level), level) for level, _ in counts.most_common()}
