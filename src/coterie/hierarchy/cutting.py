"""Flat groups from a tree."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np


@dataclass(frozen=True)
class SuggestedCut:
    k: int
    height: float  # halfway across the gap
    gap: float  # the first merge undone, less the last one kept


def as_tree(Z: Any) -> np.ndarray:
    """A checked linkage matrix."""
    Z = np.asarray(Z, dtype=np.float64)
    if Z.ndim != 2 or Z.shape[1] != 4 or not np.isfinite(Z).all():
        raise ValueError(f"Z must be a linkage matrix: 4 finite columns, not shape {Z.shape}.")
    children, made = Z[:, :2], np.arange(len(Z) + 1, 2 * len(Z) + 1)[:, None]
    formed = ((children >= 0) & (children < made) & (children == np.floor(children))).all()
    if not formed or np.bincount(children.astype(np.int64).ravel(), minlength=1).max() > 1:
        raise ValueError("Z is not a linkage matrix: it uses a cluster twice or before it forms.")
    return Z


def cut(Z: Any, k: int | None = None, height: float | None = None) -> np.ndarray:
    """Each row's group, numbered from 0 in order of first appearance. Give `k` or `height`.

    `k` undoes the last k − 1 merges, so there are exactly k groups even where heights tie or fall.
    `height` keeps each cluster in which no merge is above it, as SciPy's `fcluster` does.
    """
    Z = as_tree(Z)
    return labels_of(group_roots(Z, k, height)[: len(Z) + 1])


def labels_of(names: np.ndarray) -> np.ndarray:
    """Non-negative integer names, renumbered from 0 in order of first appearance."""
    rows = np.arange(len(names))
    first = np.full(names.max() + 1, len(names))
    np.minimum.at(first, names, rows)
    return (np.cumsum(first[names] == rows) - 1)[first[names]]


def group_roots(Z: np.ndarray, k: int | None, height: float | None) -> np.ndarray:
    """For each of the 2n − 1 nodes, the top node of its group; itself if it is above the cut."""
    count = len(Z) + 1
    if (k is None) == (height is None):
        raise ValueError("Give exactly one of k and height.")
    if height is None:
        if isinstance(k, bool) or not isinstance(k, Integral) or not 1 <= int(k) <= count:
            raise ValueError(f"k must be a whole number from 1 to the {count} rows, not {k!r}.")
        kept = np.arange(count - 1) < count - int(k)
    elif np.isnan(height):
        raise ValueError("height must be a number, not NaN.")
    else:
        kept = _highest_within(Z) <= height
    parents = np.arange(2 * count - 1)
    parents[Z[kept, :2].astype(np.int64)] = count + np.flatnonzero(kept)[:, None]
    while not np.array_equal(higher := parents[parents], parents):  # log(depth) passes
        parents = higher
    return parents


def _highest_within(Z: np.ndarray) -> np.ndarray:
    """The greatest height at or below each merge."""
    count = len(Z) + 1
    tops = np.concatenate([np.full(count, -np.inf), Z[:, 2]])
    children = Z[:, :2].astype(np.int64)
    if (tops[children].max(axis=1, initial=-np.inf) <= Z[:, 2]).all():
        return Z[:, 2]
    above = np.full(2 * count - 1, 2 * count - 2)
    above[children] = np.arange(count, 2 * count - 1)[:, None]
    for _ in range(count.bit_length()):  # each pass doubles how far a height has travelled
        np.maximum.at(tops, above, tops.copy())
        above = above[above]
    return tops[count:]


def suggest_cut(Z: Any, max_k: int = 20) -> SuggestedCut:
    """The cut into 2 to `max_k` groups that lies in the widest gap between successive merges.

    A gap is measured against the merge above it. Heights grow towards the root in any data, so
    the widest plain gap is nearly always the last. To keep small merges among a few rows from
    winning, no more groups are considered than half the rows.
    """
    Z = as_tree(Z)
    if max_k < 2:
        raise ValueError(f"max_k must be at least 2, not {max_k}.")
    most = min(max_k, max(2, (len(Z) + 1) // 2))
    heights = np.concatenate([[0.0], np.maximum.accumulate(Z[:, 2])])[::-1][:most]
    if heights[0] <= 0:
        return SuggestedCut(1, 0.0, 0.0)
    undone, gaps = heights[:-1], heights[:-1] - heights[1:]
    best = int(np.argmax(gaps / np.where(undone > 0, undone, np.inf)))
    return SuggestedCut(best + 2, float(undone[best] - gaps[best] / 2), float(gaps[best]))
