"""Flat groups from a tree."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from coterie.compute.checks import read_only
from coterie.compute.jit import kernel


@dataclass(frozen=True)
class SuggestedCut:
    k: int
    height: float  # halfway across the gap
    gap: float  # the first merge undone, less the last one kept


def as_tree(Z: Any) -> np.ndarray:
    """A checked linkage matrix."""
    Z = read_only(np.asarray(Z, np.float64, "C"))
    if Z.ndim == 2 and Z.shape[1] == 4 and _is_tree(Z, np.zeros(2 * len(Z), np.bool_)):
        return Z
    if Z.ndim != 2 or Z.shape[1] != 4 or not np.isfinite(Z).all():
        raise ValueError(f"Z must be a linkage matrix: 4 finite columns, not shape {Z.shape}.")
    raise ValueError("Z is not a linkage matrix: it uses a cluster twice or before it forms.")


@kernel
def _is_tree(Z: np.ndarray, used: np.ndarray) -> bool:
    for step in range(len(Z)):
        for side in range(2):
            child, figure = Z[step, side], Z[step, 2 + side]
            if not 0 <= child <= len(Z) + step or child != int(child) or used[int(child)]:
                return False
            if figure - figure != 0:
                return False
            used[int(child)] = True
    return True


def cut(Z: Any, k: int | None = None, height: float | None = None) -> np.ndarray:
    """Each row's group, numbered from 0 in order of first appearance. Give `k` or `height`.

    `k` undoes the last k − 1 merges, so there are exactly k groups even where heights tie or fall.
    `height` keeps each cluster in which no merge is above it, as SciPy's `fcluster` does.
    """
    Z = as_tree(Z)
    return labels_of(group_roots(Z, k, height)[: len(Z) + 1])


def labels_of(names: np.ndarray) -> np.ndarray:
    """Non-negative integer names, renumbered from 0 in order of first appearance."""
    labels = names.astype(np.int64)
    _renumber(labels, np.zeros(labels.max() + 1, np.int64))
    return labels


@kernel
def _renumber(names: np.ndarray, numbers: np.ndarray) -> None:
    found = 0
    for row in range(len(names)):
        if not numbers[names[row]]:
            found += 1
            numbers[names[row]] = found
        names[row] = numbers[names[row]] - 1


def group_roots(Z: np.ndarray, k: int | None, height: float | None) -> np.ndarray:
    """For each of the 2n − 1 nodes, the top node of its group; itself if it is above the cut."""
    count = len(Z) + 1
    if (k is None) == (height is None):
        raise ValueError("Give exactly one of k and height.")
    if height is None:
        if isinstance(k, bool) or not isinstance(k, Integral) or not 1 <= int(k) <= count:
            raise ValueError(f"k must be a whole number from 1 to the {count} rows, not {k!r}.")
    elif math.isnan(height):
        raise ValueError("height must be a number, not NaN.")
    roots, limit = np.zeros(2 * count - 1, np.int64), math.inf if height is None else float(height)
    _find_roots(read_only(Z), count - int(k or 1), limit, roots)
    return roots


@kernel
def _find_roots(Z: np.ndarray, merges: int, height: float, roots: np.ndarray) -> None:
    """Keep those of the first `merges` that have no merge above `height` at or beneath them."""
    count = len(Z) + 1
    for step in range(len(Z)):  # first, 1 marks a merge that is undone
        beneath = roots[int(Z[step, 0])] | roots[int(Z[step, 1])]
        roots[count + step] = beneath | (step >= merges) | (Z[step, 2] > height)
    roots[-1] = -1 if roots[-1] else len(roots) - 1
    for step in range(len(Z) - 1, -1, -1):
        root = roots[count + step]
        for side in range(2):
            child = int(Z[step, side])
            roots[child] = root if root >= 0 else -1 if roots[child] else child
        roots[count + step] = root if root >= 0 else count + step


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
    heights = np.append(0.0, Z[-most:, 2])
    heights[1:] = np.maximum.accumulate(heights[1:]).clip(Z[:-most, 2].max(initial=-np.inf))
    heights = heights[::-1][:most]
    if heights[0] <= 0:
        return SuggestedCut(1, 0.0, 0.0)
    undone, gaps = heights[:-1], heights[:-1] - heights[1:]
    best = int(np.argmax(gaps / np.where(undone > 0, undone, np.inf)))
    return SuggestedCut(best + 2, float(undone[best] - gaps[best] / 2), float(gaps[best]))
