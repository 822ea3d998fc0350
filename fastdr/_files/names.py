"""Names as people type them: comparing, matching and quoting them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from difflib import get_close_matches

import numpy as np

from fastdr._input.identifiers import names_samples
from fastdr._machine.memory import Array

_FEATURE_HEADING = re.compile(
    r"#? ?(gene|probe|feature|entrez|mirna|protein|transcript|otu|asv|clade|metabolite)s?"
    r"[ _.-]?(ids?|name|family)?|id_ref|olinkid|(pg\.)?protein\.?groups?"
)
# Headings of numbers that describe a gene, a peak or a protein, and so are not samples.
_FEATURE_PROPERTY = re.compile(
    r"(row|average|gene|transcript|effective|exon|sequence|mol|molecular|raman|chemical)?[ _.]*"
    r"(length|width|start|end|stop|pos|position|chr|chrom|chromosome|strand|gc|taxid|m[/.]?z"
    r"|(mz|rt)(min|max|med)?|retention[ _.]time|mass|weight|charge|score|npeaks|wave(length|number)"
    r"|shift|ppm|nm|cm-1|total|sum|(base)?mean|log2?(fc|foldchange)|[pq][ _.-]?val(ue)?|padj|fdr"
    r"|n\.(proteotypic\.)?sequences)s?( ?[(\[].*)?"
)
TALLY = "a counting tool's tally"
# The reads that HTSeq, DEXSeq, STAR, featureCounts, HUMAnN and MetaPhlAn gave to no feature.
_TALLY = re.compile(
    r"X?__[a-z][a-zA-Z_]+|(N?_)?(no_?[fF]eature|ambiguous|unmapped|multimapping|not_?aligned)"
    r"|too_low_aQual|alignment_not_unique|_(empty|lowaqual|ambiguous_\w+)|Unassigned_[A-Z]\w+"
    r"|UN(MAPPED|INTEGRATED|GROUPED|CLASSIFIED|KNOWN)(\|.*)?|numOtus|\*"
)
# How the samples were processed, which goes with their class only through a flaw of the design.
_PROCESSING = re.compile(
    r"((seq|sequencing|extraction|library|pcr|ms|sample)[ _.-]?)?"
    r"(batch|plate|lane|flow[ _.-]?cell|replicate)([ _.-]?(id|no\.?|nr|num|number))?"
    r"|(run|injection|acquisition)[ _.-]?order|qc[ _.-]warning|lib(rary)?[ _.-]?size",
    re.IGNORECASE,
)
# STAR appends "Aligned" to a sample's name without a mark between them.
_WORD_BREAK = re.compile(r"[\W_]+|(?<=\d)(?=[A-Z][a-z]{2})")
_INNER_PUNCTUATION = re.compile(r"(?<=\w)[ _./-]+(?=\w)")
# Text pasted from a web page, or files joined end to end, bring these along.
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff]")


def tidy(name: str) -> str:
    return unicodedata.normalize("NFC", _visible(name).strip())


def _visible(name: str) -> str:
    return name if name.isascii() else _INVISIBLE.sub("", name)


def fold(name: str) -> str:
    """What is left of a name without its letter case, character width and stray spaces."""
    name = name if name.isascii() else unicodedata.normalize("NFKC", _visible(name))
    return " ".join(name.casefold().split())


def _as_r_writes(name: str) -> str:
    """R turns the column name 12-a into X12.a."""
    name = fold(name)
    name = name[1:] if name[:1] == "x" and name[1:2].isdecimal() else name
    return name if name.isalnum() else _INNER_PUNCTUATION.sub(".", name)


def names_features(heading: str) -> bool:
    return _FEATURE_HEADING.fullmatch(fold(heading)) is not None


def names_rows(heading: str) -> bool:
    return names_samples(heading) or names_features(heading)


def describes_features(heading: str) -> bool:
    return names_rows(heading) or _FEATURE_PROPERTY.fullmatch(fold(heading)) is not None


def not_measurements(names: Sequence[str]) -> dict[int, str]:
    """The positions of the names that are those of no feature, with the reason."""
    return {
        at: TALLY if tally else "says how the samples were processed"
        for at, name in enumerate(names)
        if not name[-1:].isdecimal() or "|" in name
        if (tally := _TALLY.fullmatch(name)) or _PROCESSING.fullmatch(name)
    }


def match(wanted: Sequence[str], offered: Sequence[str]) -> Array:
    """The position in `offered` of each wanted name, or -1.

    A looser spelling counts only among names still unmatched, and only where it leaves no choice:
    CD4 and Cd4 may be two genes.
    """
    if len(wanted) == 1 and (parts := re.findall(r"[a-wyz]+", fold(wanted[0]))):
        # A list of 50,000 genes need not be respelt to find that a word is nowhere in it.
        every = "".join(offered)
        if every.isascii() and max(parts, key=len) not in every.lower():
            return np.array([-1], dtype=np.intp)
    found: dict[str, int] = {}
    spellings: tuple[Callable[[str], str], ...] = (str, fold, _as_r_writes)
    for spell in spellings:
        if not (rest := set(wanted).difference(found, [""])):
            break
        taken = set(found.values())
        keys = [(spell(name), at) for at, name in enumerate(offered) if at not in taken]
        uses, position = Counter(key for key, _ in keys), dict(keys)
        found |= {name: position[key] for name in rest if uses[key := spell(name)] == 1}
    return np.array([found.get(name, -1) for name in wanted], dtype=np.intp)


def containing(long: Sequence[str], short: Sequence[str]) -> Array:
    """For each long name, the position of the longest short name that is whole words of it, or -1.

    /data/run/HBR_1.bam contains HBR_1, and not HBR_10. A bare number must be the file's own name.
    """

    def words(name: str) -> tuple[str, ...]:
        return tuple(fold(word) for word in _WORD_BREAK.split(name) if word)

    known = {words(name): at for at, name in enumerate(short)}
    sizes = sorted(set(map(len, known)) - {0}, reverse=True)

    def find(name: str) -> int:
        parts, stem = words(name), words(re.split(r"[/\\]", name)[-1].partition(".")[0])
        for size in sizes:
            runs = known.keys() & {parts[at : at + size] for at in range(len(parts) - size + 1)}
            if runs := {run for run in runs if run == stem != parts or not "".join(run).isdigit()}:
                return known[runs.pop()] if len(runs) == 1 else -1
        return -1

    return np.array([find(name) for name in long], dtype=np.intp)


def repeated(names: Sequence[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def unique(names: Sequence[str]) -> list[str]:
    """Name the nameless by position, and number repeats as pandas does: a, a.1, a.2."""
    result = [name or f"x{at}" for at, name in enumerate(names)]
    taken = set(result)
    if len(taken) == len(result):
        return result
    repeats: dict[str, int] = {}
    for at, name in enumerate(result):
        while name in repeats and result[at] in taken:
            repeats[name] += 1
            result[at] = f"{name}.{repeats[name]}"
        repeats.setdefault(name, 0)
        taken.add(result[at])
    return result


def listing(names: Sequence[object], most: int = 5) -> str:
    """The first few names, quoted so that they stay on one line."""
    shown = ", ".join(repr(str(name)) for name in names[:most])
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")


def suggestion(name: str, known: Sequence[str]) -> str:
    by_fold = {fold(other): other for other in known if other}
    if near := get_close_matches(fold(name), by_fold, n=1, cutoff=0.7):
        return f"Did you mean {by_fold[near[0]]!r}?"
    return f"Choose from {listing(list(by_fold.values()), 12)}."
