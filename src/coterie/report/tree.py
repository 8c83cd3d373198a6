"""The dendrogram of a segmentation, in its segments' colours."""

from matplotlib.axes import Axes

from coterie.report.axes import plain
from coterie.report.dendrogram import plot_dendrogram
from coterie.report.palette import colour
from coterie.segments.findings import Dendrogram


def plot_tree(dendrogram: Dendrogram, ax: Axes | None = None) -> Axes:
    ax = plain(ax)
    plot_dendrogram(
        dendrogram.tree,
        ax=ax,
        k=len(dendrogram.segments) if dendrogram.height is None else None,
        height=dendrogram.height,
        colours=[colour(segment) for segment in dendrogram.segments],
        names=dendrogram.names,
    )
    return ax
