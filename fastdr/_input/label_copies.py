"""Telling a copy of the label from a marker that goes with the classes without exception."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

_NAMES_CLASSES = r"y$|label|class|target|outcome|group|diagnos|dx$|phenotype|condition|status"
# More columns than this that all recode the label are markers.
_MOST_COPIES = 2
# With fewer samples, one of thousands of counts may recode the label by chance.
_FEWEST_SAMPLES = 20


def label_copies(
    recoded: Mapping[int, tuple[Any, Sequence[Any]]],
    label: Any,
    classes: Sequence[Any],
    n_rows: int,
) -> list[int]:
    """Of columns that have one value for each class, those that are the label.

    Each is given by its heading and its value for each class. It is the label if its heading says
    so, if it spells the classes, or if it tells three or more apart, as no measurement does. A
    column that codes two classes otherwise may be a perfect marker.
    """
    own = rf"|{re.escape(label)}(?![a-z0-9])" if isinstance(label, str) and label else ""
    heading = re.compile(rf"(?:.*[\W_])??(?:{_NAMES_CLASSES}{own})", re.IGNORECASE)
    named = [j for j, (name, _) in recoded.items() if heading.match(str(name))]
    others = [
        j
        for j, (_, values) in recoded.items()
        if j not in named and (len(classes) > 2 or _spelt(values) == _spelt(classes))
    ]
    return named + (others if len(others) <= _MOST_COPIES and n_rows >= _FEWEST_SAMPLES else [])


def _spelt(values: Sequence[Any]) -> list[str]:
    return [str(value).casefold().removesuffix(".0") for value in values]
