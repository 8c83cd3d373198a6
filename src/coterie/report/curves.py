"""Charts over k. They take what `coterie.choose_k` returns, and a Matplotlib axis."""

from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.ticker import FixedLocator, MaxNLocator, NullLocator, PercentFormatter

from coterie.report.axes import plain
from coterie.report.palette import COLOURS, FAINT, INK, MUTED, colour

# Each figure's title, and how to read it.
CURVES = {
    "stability": ("Stability", "Overlap with the segments of resampled rows. From 85% is good."),
    "silhouette": ("Silhouette", "How much nearer rows are to their own segment than to the next."),
    "gap": ("Gap", "How much tighter than in tables with no groups. A peak marks real ones."),
    "elbow": ("Elbow", "The share of variation left within segments. It always falls."),
    "calinski_harabasz": ("Calinski-Harabasz", "Spread between segments over spread within them."),
}


def plot_curve(choice: Any, figure: str = "elbow", ax: Axes | None = None) -> Axes:
    """One of `CURVES` against k, with the chosen k ringed."""
    if figure not in CURVES:
        raise ValueError(f"figure must be one of {', '.join(CURVES)}; not {figure!r}.")
    ax, values = plain(ax), getattr(choice, figure)
    values = np.where(np.isfinite(values), values, np.nan)
    ax.plot(choice.ks, values, "o-", color=INK, markersize=3.5, linewidth=1.3)
    chosen = values[choice.ks == choice.k]
    ax.plot(choice.k, chosen, "o", markersize=10, color=COLOURS[5], fillstyle="none", mew=1.6)
    _mark_ks(ax, choice.ks, choice.ks)
    ax.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10], min_n_ticks=3))
    if figure in ("stability", "elbow"):
        ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        ax.yaxis.set_major_locator(FixedLocator([0, 0.5, 0.85 if figure == "stability" else 1]))
        ax.set_ylim(min(0.45, values.min() - 0.05) if figure == "stability" else 0, 1.04)
    ax.margins(0.07, 0.12)
    ax.grid(axis="y", color=FAINT, linewidth=0.6)
    return ax


def plot_splits(choice: Any, ax: Axes | None = None, segments: np.ndarray | None = None) -> Axes:
    """How rows flow between segments as k grows. Rows keep the colour of their chosen segment."""
    ax, chosen = plain(ax), int(np.flatnonzero(choice.ks == choice.k)[0])
    first = max(0, min(chosen - 4, len(choice.ks) - 7))
    ks, labelings = choice.ks[first : first + 7], choice.labels[first : first + 7]
    final = choice.labels[chosen] if segments is None else segments
    levels = [_in_order_of(labelings[0], final)]
    for labels in labelings[1:]:
        levels.append(_in_order_of(labels, levels[-1] + final / (final.max() + 1) / 2))
    gap = 0.25 / ks.max()
    tops = [_tops(np.bincount(labels) / len(labels), gap) for labels in levels]

    ease = (1 - np.cos(np.linspace(0, np.pi, 12))) / 2
    ribbons, colours = [], []
    for step, (before, after) in enumerate(pairwise(levels)):
        shape = before.max() + 1, after.max() + 1, final.max() + 1
        flows, counts = np.unique(
            np.ravel_multi_index((before, after, final), shape), return_counts=True
        )
        starts, ends = tops[step].copy(), tops[step + 1].copy()
        xs = np.linspace(step + 0.04, step + 0.96, len(ease))
        for a, b, own, share in zip(
            *np.unravel_index(flows, shape), counts / len(final), strict=True
        ):
            if share >= 0.004:
                ys = starts[a] + (ends[b] - starts[a]) * ease
                ribbons.append(np.column_stack([[*xs, *xs[::-1]], [*ys, *ys[::-1] + share]]))
                colours.append(colour(own))
            starts[a] += share
            ends[b] += share
    ax.add_collection(PolyCollection(ribbons, facecolors=colours, alpha=0.65, linewidths=0))
    for step, labels in enumerate(levels):
        bottoms = tops[step] + np.bincount(labels) / len(labels)
        paint, width = (INK, 6) if ks[step] == choice.k else (MUTED, 3.5)
        ax.vlines(np.full(len(bottoms), step), tops[step], bottoms, paint, linewidth=width)
    _mark_ks(ax, np.arange(len(ks)), ks)
    ax.yaxis.set_major_locator(NullLocator())
    ax.set(xlim=(-0.15, len(ks) - 0.85), ylim=(0.64, -0.64))
    ax.spines["bottom"].set_visible(False)
    return ax


def _mark_ks(ax: Axes, positions: np.ndarray, ks: np.ndarray) -> None:
    step = -(-len(ks) // 9)
    ax.set_xticks(positions[::step], [str(k) for k in ks[::step]])
    ax.set_xlabel("Number of segments", labelpad=2)


def _in_order_of(labels: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Groups renumbered by the mean of their rows' places, so that few ribbons cross."""
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    return np.argsort(np.argsort(np.bincount(labels, places) / sizes))[labels]


def _tops(shares: np.ndarray, gap: float) -> np.ndarray:
    tops = np.cumsum(shares + gap) - shares - gap
    return tops - (tops[-1] + shares[-1]) / 2
