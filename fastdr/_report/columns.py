"""Tables in plain text."""

from collections.abc import Sequence


def columns(rows: Sequence[Sequence[object]], alignments: str = "<") -> list[str]:
    """Indented lines of a table. Columns beyond those in `alignments` go to the right."""
    cells = [list(map(str, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    layouts = list(map("{}{}".format, alignments.ljust(len(widths), ">"), widths))
    return [("  " + "  ".join(map(format, row, layouts))).rstrip() for row in cells]
