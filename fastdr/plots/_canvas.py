"""What all figures share: their axes, their colours, and names drawn as plain text."""

import io
from collections.abc import Sequence
from typing import Any

try:
    from matplotlib.figure import Figure
except ImportError:
    raise ImportError("Plots need matplotlib: install fastdr with its 'plot' extra.") from None

# Okabe and Ito's colours, which stay apart under colour blindness, less their faint yellow.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
# Their count shares no factor with that of the colours, so 56 series all look different.
_MARKERS = "os^DvPX*"
GREY = "#666666"
# Neither "$" nor a TeX setting may turn a user's name into markup.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
_LONGEST_NAME = 32
_LEGEND_ROWS = 20


class Canvas(Figure):
    """A figure that a notebook can show although pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        self.savefig(stream := io.BytesIO(), format="png")
        return stream.getvalue()


def new_figure(width: float = 7.2, height: float = 4.2) -> Figure:
    return Canvas(figsize=(width, height), layout="constrained")


def new_axes(projection: str | None = None) -> Any:
    ax = new_figure().add_subplot(projection=projection)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def whole_figure(ax: Any) -> Figure:
    return ax.figure.figure  # The first may be a subfigure, which cannot be saved.


def style(series: int) -> dict[str, Any]:
    return {"color": _COLOURS[series % len(_COLOURS)], "marker": _MARKERS[series % len(_MARKERS)]}


def short(name: object) -> str:
    """A name on one line, without its middle if it is too long for a figure."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    half = _LONGEST_NAME // 2
    return text if len(text) <= _LONGEST_NAME else f"{text[: half - 1]}…{text[-half:]}"


def add_legend(ax: Any, handles: Sequence[Any], names: Sequence[object], beside: bool) -> None:
    place = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False} if beside else {}
    if len(names) > _LEGEND_ROWS:
        place["title"] = f"The first {_LEGEND_ROWS} of {len(names):,}"
        handles, names = handles[:_LEGEND_ROWS], names[:_LEGEND_ROWS]
    # Names go in afterwards, since matplotlib may skip one that starts with an underscore.
    legend = ax.legend(handles, [" "] * len(names), fontsize="small", **place)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=short(name), **PLAIN)
