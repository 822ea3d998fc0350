"""The options that bear on how a file is opened."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Hints:
    """What the user, or the format, says about a file."""

    decimal: str | None = None
    header: bool | None = None
    worksheet: str | None = None
    encoding: str | None = None
    columns: Sequence[str] = ()  # Names expected in the header. Their cells keep their spelling.
    features: Sequence[str] = ()  # Further names expected in it, or else down a column.
    samples_in: Literal["rows", "columns"] | None = None
    missing: Sequence[str] = ()
    is_sheet: bool = False
