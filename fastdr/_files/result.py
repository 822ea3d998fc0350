"""What reading a file gives."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from fastdr._files.names import listing

# The hint about logarithms is judged on about this many rows and columns, evenly spaced.
_SKEW_SAMPLE = 500
# Statistics texts call a distribution highly skewed from here on.
_HIGH_SKEW = 1.0
_CLASSES_SHOWN = 12


@dataclass(eq=False)
class Table:
    """Samples and their labels, with an account of how they were read.

    Attributes
    ----------
    X : DataFrame
        A row for each labelled sample, under its name. Columns are floats or categories.
    y : Series or None
        The labels: integers if all are whole numbers, else text. None if none was named.
    groups : Series or None
        The group of each sample, from the columns named and from identifiers that repeat.
    annotations : DataFrame
        What else is known of the samples, as categories or floats.
    unlabelled : DataFrame
        The samples that have no label, with the columns of `X`.
    left_out : dict
        For each column that is not a feature, the reason.
    notes : list of str
        Anything else that a reader of the results should know.
    descriptions : dict
        What the file says of a feature, such as its gene's name, by the feature's name.
    source, credit : str
        The name of the file or data set, and the study that a data set comes from.
    """

    X: pd.DataFrame
    y: pd.Series | None = None
    groups: pd.Series | None = None
    annotations: pd.DataFrame = field(default_factory=pd.DataFrame)
    unlabelled: pd.DataFrame = field(default_factory=pd.DataFrame)
    left_out: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    source: str = ""
    credit: str = ""
    descriptions: dict[str, str] = field(default_factory=dict)

    @property
    def n_missing(self) -> int:
        """The number of missing values in `X`."""
        return int(np.count_nonzero(self.X.isna().to_numpy()))

    @property
    def skewed(self) -> bool:
        """Whether the numbers are non-negative and skewed, so that logarithms may help."""
        values = self.X.select_dtypes("number").to_numpy()
        if not values.size or (values < 0).any():
            return False
        rows, columns = (-(-size // _SKEW_SAMPLE) for size in values.shape)
        sample = pd.DataFrame(values[::rows, ::columns])
        sample = sample.loc[:, sample.nunique() > 2]
        # A few samples cannot show one gene's skew, but thousands of genes show it together.
        is_wide = values.shape[1] > len(values)
        return bool(sample.skew(axis=1 if is_wide else 0).median() > _HIGH_SKEW)

    def describe(self) -> list[str]:
        """What was read, as lines of text."""
        n_samples, n_features = self.X.shape
        n_categorical = self.X.select_dtypes("category").shape[1]
        kinds = f" ({n_categorical:,} categorical)" if n_categorical else ""
        plural = "s" * (n_features != 1)
        lines = [f"{self.source}: {n_samples:,} samples, {n_features:,} feature{plural}{kinds}."]
        if self.y is not None:
            counts = list(self.y.value_counts().sort_index().items())
            shown = ", ".join(f"{name} ({count:,})" for name, count in counts[:_CLASSES_SHOWN])
            more = f" and {len(counts) - _CLASSES_SHOWN:,} more" * (len(counts) > _CLASSES_SHOWN)
            lines.append(f"Classes of {self.y.name!r}: {shown}{more}.")
        if self.groups is not None:
            lines.append(f"Groups of {self.groups.name!r}: {self.groups.nunique():,}.")
        for reason in dict.fromkeys(self.left_out.values()):
            names = [name for name, why in self.left_out.items() if why == reason]
            lines.append(f"Left out {listing(names)} ({reason}).")
        if n_missing := self.n_missing:
            lines.append(f"Missing values: {n_missing:,}.")
        if len(self.unlabelled):
            names = list(self.unlabelled.index)
            lines.append(f"Set aside {len(names):,} unlabelled sample(s): {listing(names)}.")
        return lines + self.notes + [f"Data from {self.credit}."] * bool(self.credit)

    def __repr__(self) -> str:
        return "\n".join(self.describe())
