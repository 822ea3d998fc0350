"""The options of `fastdr compare`. They bear the names of the library's arguments."""

import argparse
from functools import partial
from typing import Any

from fastdr._cli.arguments import Switch, count, count_from, path

# These apply to the new samples too.
TEXT_OPTIONS = ("decimal", "header", "encoding", "missing")
FILE_OPTIONS = (
    *("label", "samples", "groups", "drop", "keep", "categorical", "worksheet", "samples_in"),
    *TEXT_OPTIONS,
)
SEARCH_OPTIONS = (
    *("methods", "n_components", "n_neighbors", "cv", "n_repeats", "scoring", "log"),
    *("standardize", "rescale", "rp_runs", "n_permutations", "random_state", "n_jobs", "progress"),
    "normalize",
)

_COLUMNS = {"nargs": "+", "action": "extend", "metavar": "COLUMN"}
_EXAMPLES = """examples:
  fastdr compare --dataset cancer
  fastdr compare patients.csv --label outcome --groups patient --out results
  fastdr compare counts.tsv --samples sheet.csv --label genotype --log
  fastdr compare train.gct --samples train.cls --predict new.gct"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s (FILE | --dataset NAME) [options]"
    parser.epilog, parser.formatter_class = _EXAMPLES, argparse.RawDescriptionHelpFormatter
    for add_group in (_add_data, _add_output, _add_search, _add_preparation, _add_reading):
        add_group(parser.add_argument_group)


# fmt: off
def _add_data(group: Any) -> None:
    add = group("data", "A COLUMN is a name, or a position from 0; -1 is the last.").add_argument
    add("file", nargs="?", type=path, metavar="FILE",
        help="CSV or TSV (also compressed), Excel, Parquet, ARFF, GCT, GEO series matrix or h5ad")
    add("--label", metavar="COLUMN", help="the classes, in FILE or in the sample sheet")
    add("--samples", type=path, metavar="SHEET",
        help="a sample sheet, matched by name, or a .cls file")
    add("--groups", action="append", metavar="COLUMN",
        help="samples that share a value here, such as a patient's, stay in one fold; give it "
             "again for a further column")
    add("--no-groups", action="store_true",
        help="do not keep copies of a row, or rows with one identifier, in one fold")
    add("--drop", **_COLUMNS, help="columns that are not features")
    add("--dataset", metavar="NAME",
        help="one of the papers' sets, such as cancer (needs no download) or colon")
    add("--data", type=path, metavar="FOLDER", help="read --dataset from here, with no download")


def _add_output(group: Any) -> None:
    add = group("output").add_argument
    add("--predict", type=path, metavar="NEW",
        help="label this file's samples with the winner, and score it if they have labels")
    add("--predict-samples", type=path, metavar="SHEET",
        help="a sample sheet or .cls file with the labels of NEW")
    add("--out", type=path, metavar="DIR",
        help="save the report, the model, the tables and any predictions")
    add("--json", action="store_true", help="print the result as JSON, and nothing else")
    add("--progress", action=Switch,
        help="a bar on stderr (default: for long runs on a terminal)")


def _add_search(group: Any) -> None:
    add = group("search", "Separate the items of a list by commas or spaces.").add_argument
    add("--methods", nargs="+", type=_words, action=_Join, metavar="METHOD",
        help="raw, pca, pls, ig and rp (the default); also parametric, nonparametric, and joined "
             "sets such as raw+pca")
    add("--n-components", nargs="+", type=_sizes, action=_Sizes, metavar="N",
        help="how many components or features to keep: 2,5,10 for all methods, or pca=2,5 "
             "ig=10,100 for some (default: a range that suits each method)")
    add("-k", "--n-neighbors", nargs="+", type=_counts, action=_Join, metavar="K",
        help="how many neighbours vote (default: 1,3,5,7,9, or fewer for small classes)")
    add("--scoring", choices=("accuracy", "balanced_accuracy", "roc_auc"), help="default: accuracy")
    add("--cv", **count_from(2), help="the number of folds (default: 10, fewer for small classes)")
    add("--n-repeats", **count_from(1),
        help="how often to draw the folds (default: 10 for under 200 samples, else 1)")
    add("--n-permutations", **count_from(0),
        help="how often to repeat the search on shuffled labels, for a p-value (default: 0)")
    add("--rp-runs", **count_from(1),
        help="random matrices to average over (default: 30, or 1 for very many rows)")
    add("--seed", "--random-state", dest="random_state", **count_from(0),
        help="fixes everything that is drawn at random (default: 0)")
    add("--n-jobs", type=int, metavar="N", help="the most threads to use (default: all)")


def _add_preparation(group: Any) -> None:
    usual = "By default each feature is clipped to its training range and z-scored."
    add = group("preparation", usual).add_argument
    scaling = partial(add, dest="standardize", nargs=0)
    add("--normalize", action=Switch,
        help="correct for sequencing depth (default: if the values look like counts of reads)")
    add("--log", action="store_true", help="take log2(x + 1) of the values")
    scaling("--no-clip", const="unclipped", help="z-score without clipping")
    scaling("--no-standardize", const=False, help="neither clip nor z-score")
    add("--rescale", action="store_true", help="scale reduced features to their range, like WEKA")


def _add_reading(group: Any) -> None:
    add = group("where a file leaves doubt").add_argument
    add("--keep", **_COLUMNS,
        help="columns that are features, although fastdr would leave them out")
    add("--categorical", **_COLUMNS, help="columns to read as categories")
    add("--samples-in", choices=("rows", "columns"), help="where the samples of FILE are")
    add_text_options(add)
    add("--worksheet", metavar="NAME", help="the worksheet of FILE")
    add("--predict-worksheet", metavar="NAME", help="the worksheet of NEW")


def add_text_options(add: Any) -> None:
    add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark: . or ,")
    add("--header", action=Switch,
        help="whether the first row names the columns")
    add("--encoding", metavar="NAME", help="the encoding of text files, such as cp1251")
    add("--missing", nargs="+", action="extend", metavar="TEXT",
        help="further spellings of a missing value, such as -999")
# fmt: on


def _words(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _counts(text: str) -> list[int]:
    return list(map(count, _words(text)))


def _sizes(text: str) -> tuple[str, list[int]]:
    method, _, sizes = text.rpartition("=")
    return method, _counts(sizes)


class _Join(argparse.Action):
    """One list from all the words of all uses of an option."""

    def __call__(self, parser: Any, options: Any, values: Any, flag: str | None = None) -> None:
        earlier = getattr(options, self.dest) or []
        setattr(options, self.dest, earlier + [item for items in values for item in items])


class _Sizes(argparse.Action):
    """A list, or a list for each method named. Bare sizes go to the method named before them."""

    def __call__(self, parser: Any, options: Any, values: Any, flag: str | None = None) -> None:
        earlier, method = options.n_components or {}, ""
        sizes = earlier if isinstance(earlier, dict) else {"": earlier}
        for named, counts in values:
            method = named or method
            sizes.setdefault(method, []).extend(counts)
        if "" in sizes and len(sizes) > 1:
            raise argparse.ArgumentError(self, "name a method for all of the sizes, or for none")
        options.n_components = sizes.get("", sizes)
