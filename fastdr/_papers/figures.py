"""The first paper's Figures 1 to 3."""

import io
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from fastdr._papers.microarrays import MANY_CLASS_SETS, METHODS, TWO_CLASS_SETS
from fastdr._workflow.comparison import Comparison
from fastdr.plots import accuracy_curves, neighbor_curves
from fastdr.plots._canvas import Figure, new_figure

TITLES = {
    "fastdr-figure1.png": "Figure 1. 1-NN accuracy on the two-class sets",
    "fastdr-figure2.png": "Figure 2. 1-NN accuracy on the sets with more classes",
    "fastdr-figure3.png": "Figure 3. Accuracy on brain for each k",
}
LONG_NAMES = {
    "raw": "raw features",
    "pca": "PCA",
    "pls": "PLS",
    "ig": "information gain",
    "rp": "random projection",
}


def figures(results: Mapping[str, Comparison]) -> dict[str, bytes]:
    """Each file's name and content."""
    drawn = [new_figure(11, 7.5) for _ in TITLES]
    for figure, names in zip(drawn, (TWO_CLASS_SETS, MANY_CLASS_SETS), strict=False):
        for name, ax in _panels(figure, names, same_scale=False):
            accuracy_curves(results[name], 1, ax=ax)
    for method, ax in _panels(drawn[-1], METHODS, same_scale=True):
        neighbor_curves(results["brain"], method, ax=ax)
    return {name: _png(figure, TITLES[name]) for name, figure in zip(TITLES, drawn, strict=True)}


def _panels(figure: Figure, names: Sequence[str], same_scale: bool) -> Iterator[tuple[str, Any]]:
    """Axes to draw on. Once drawn on, they get their titles and one legend for all."""
    grid = figure.subplots(2, 2, sharey=same_scale, gridspec_kw={"hspace": 0.08, "wspace": 0.04})
    for name, ax in zip(names, grid.flat, strict=True):
        yield name, ax
        ax.set_title(LONG_NAMES.get(name, name))
        ax.get_legend().remove()
    labels = [LONG_NAMES.get(label := line.get_label(), label) for line in ax.lines]
    figure.legend(ax.lines, labels, loc="outside lower center", ncols=len(labels), frameon=False)


def _png(figure: Figure, title: str) -> bytes:
    figure.suptitle(title, weight="bold")
    figure.savefig(stream := io.BytesIO(), format="png", dpi=120)
    return stream.getvalue()
