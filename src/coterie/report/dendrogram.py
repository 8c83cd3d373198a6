"""A dendrogram on a Matplotlib axis.

A large tree is condensed to its top branches. Each then ends in a wedge that is as tall as the
cluster's own height, and wider the more rows it holds.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba, to_rgba_array

from coterie.hierarchy.cutting import as_tree, group_roots, labels_of, suggest_cut

_TRUNK = "#6b7280"
_BAND = 0.07  # the depth of the strip of group sizes, as a share of the tree's height
_POINTS_PER_LEAF = 5.5
_LONGEST_NAME = 24


def plot_dendrogram(
    Z: Any,
    ax: Axes | None = None,
    *,
    k: int | None = None,
    height: float | None = None,
    names: Iterable[Any] | None = None,
    colours: Sequence[Any] | None = None,
    max_leaves: int | None = None,
) -> Axes:
    """Draw a tree coloured by its cut, with the cut's line and each group's size.

    Parameters
    ----------
    Z : a linkage matrix
    ax : where to draw; by default pyplot's current axis
    k, height : the cut, as for `hierarchy.cut`; by default that of `hierarchy.suggest_cut`
    names : one for each row, shown if every row is drawn; by default the row numbers
    colours : indexed by `cut`'s labels, and repeated if too few; by default Matplotlib's cycle
    max_leaves : more rows than this are condensed; by default as many as have room for a name
    """
    Z = as_tree(Z)
    count = len(Z) + 1
    names = None if names is None else list(names)
    if names is not None and len(names) != count:
        raise ValueError(f"Expected one name for each of {count} rows, not {len(names)}.")
    if k is None and height is None:
        k = suggest_cut(Z).k
    groups = _node_groups(Z, k, height)
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.gca()
    points = ax.bbox.width * 72 / ax.figure.dpi
    shown = min(count, max(2, int(points / _POINTS_PER_LEAF) if max_leaves is None else max_leaves))

    heights = np.concatenate([np.zeros(count), Z[:, 2]])
    sizes = np.concatenate([np.ones(count), Z[:, 3]])
    leaves, forks = _top_of(Z, groups, shown)
    widths = 0.4 / len(leaves) + 0.6 * sizes[leaves] / count
    edges = np.concatenate([[0], np.cumsum(widths)])
    x = dict(zip(leaves, edges[:-1] + widths / 2, strict=True))
    cycle = matplotlib.rcParams["axes.prop_cycle"].by_key().get("color", ["black"])
    palette = to_rgba_array(list(cycle if colours is None else colours))

    def colour(node: int) -> Any:
        return palette[groups[node] % len(palette)] if groups[node] >= 0 else to_rgba(_TRUNK)

    lines, line_colours = [], []
    for node in forks:
        children, top = Z[node - count, :2].astype(int), heights[node]
        x[node] = (x[children[0]] + x[children[1]]) / 2
        for child in children:
            lines.append([(x[child], heights[child]), (x[child], top)])
            line_colours.append(colour(child))
        lines.append([(x[children[0]], top), (x[children[1]], top)])
        line_colours.append(colour(node))
    ax.add_collection(LineCollection(lines, colors=line_colours, linewidths=1.2, capstyle="round"))
    wedges = [
        [(edges[at], 0), (edges[at + 1], 0), (x[leaf], heights[leaf])]
        for at, leaf in enumerate(leaves)
    ]
    fills = [colour(leaf) for leaf in leaves]
    ax.add_collection(PolyCollection(wedges, facecolors=fills, alpha=0.45, linewidths=0))

    top = max(heights.max(), height if height is not None and np.isfinite(height) else 0) or 1.0
    _draw_sizes(ax, groups[leaves], sizes[leaves], edges, fills, top * _BAND, points)
    if height is None and k is not None and k > 1:
        height = (heights[-k + 1] + (heights[-k] if k < count else 0)) / 2
    if height is not None:
        ax.axhline(height, color=_TRUNK, linestyle=(0, (4, 3)), linewidth=0.9)
    _dress(ax, top)
    if shown == count:
        text = [_short(leaf if names is None else names[leaf]) for leaf in leaves]
        size = min(9, points / count)
        turn = 90 if max(map(len, text)) * size * 0.65 > points / count else 0
        places = [x[leaf] for leaf in leaves]
        ax.set_xticks(places, text, rotation=turn, fontsize=size, parse_math=False, usetex=False)
    else:
        ax.set_xticks([])
        ax.set_xlabel(f"{count:,} rows, condensed to {len(leaves)} branches")
    return ax


def _node_groups(Z: np.ndarray, k: int | None, height: float | None) -> np.ndarray:
    """The group of each of the tree's nodes; -1 above the cut."""
    roots = group_roots(Z, k, height)
    of_rows = roots[: len(Z) + 1]
    group_of_root = np.full(len(roots), -1)
    group_of_root[of_rows] = labels_of(of_rows)
    return group_of_root[roots]


def _top_of(Z: np.ndarray, groups: np.ndarray, shown: int) -> tuple[list[int], list[int]]:
    """The leaves to draw from left to right, and the forks above them from the bottom up."""
    count = len(Z) + 1
    # Forks above the cut come first. In either kind, a fork comes before its children.
    latest = np.arange(2 * count - 2, count - 1, -1)
    above = groups[latest] < 0
    forks = set(np.concatenate([latest[above], latest[~above][:shown]])[: shown - 1].tolist())
    leaves, pending = [], [2 * count - 2]
    while pending:
        node = pending.pop()
        if node in forks:
            pending += [int(Z[node - count, 1]), int(Z[node - count, 0])]
        else:
            leaves.append(node)
    return leaves, sorted(forks)


def _draw_sizes(
    ax: Axes,
    groups: np.ndarray,
    sizes: np.ndarray,
    edges: np.ndarray,
    fills: list[Any],
    depth: float,
    points: float,
) -> None:
    """A strip under each group, with its number of rows where there is room."""
    starts = np.flatnonzero(np.diff(groups, prepend=-2) | (groups < 0))
    stops = np.append(starts[1:], len(groups))
    strips = []
    for start, stop in zip(starts, stops, strict=True):
        left, right = edges[start] + 0.5 / points, edges[stop] - 0.5 / points
        strips.append([(left, -depth), (right, -depth), (right, -depth / 8), (left, -depth / 8)])
        label = f"{int(sizes[start:stop].sum()):,}"
        size = min(8, (edges[stop] - edges[start]) * points / (0.62 * len(label)))
        if groups[start] >= 0 and size >= 4.5:
            middle = (left + right) / 2
            ax.text(middle, -0.6 * depth, label, ha="center", va="center", fontsize=size)
    colours = [fills[start] for start in starts]
    ax.add_collection(PolyCollection(strips, facecolors=colours, alpha=0.3, linewidths=0))


def _dress(ax: Axes, top: float) -> None:
    ax.set(xlim=(-0.01, 1.01), ylim=(-_BAND * top, 1.04 * top), ylabel="Height")
    ax.set_yticks([tick for tick in ax.get_yticks() if 0 <= tick <= 1.04 * top])
    ax.spines[["top", "right", "bottom"]].set_visible(False)
    ax.spines["left"].set_bounds(0, 1.04 * top)
    ax.tick_params(axis="x", length=0)
    ax.grid(visible=False)


def _short(name: Any) -> str:
    text = " ".join(str(name).split())
    return text if len(text) <= _LONGEST_NAME else text[: _LONGEST_NAME - 1] + "…"
