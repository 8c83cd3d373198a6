"""Whether neighbouring groups have thin ground between them.

Any cloud can be cut into pieces that are stable and have a fair silhouette. What marks real groups
is that the rows thin out on the way from one centre to the next. So for each pair of neighbours
(the edges of the centres' spanning tree), rows are counted along a tube through both centres.
"""

from dataclasses import dataclass

import numpy as np

_TUBE_SHARE = 0.8  # of a group's rows that the tube is wide enough to hold
_BINS_BETWEEN = 12
_WINDOW = 4  # bins; a third of the way from centre to centre
_FEW_VALUES = 20


@dataclass(frozen=True)
class Valleys:
    """For each pair of neighbours: rows in the thinnest window, and in the lower peak beside it."""

    floors: np.ndarray
    peaks: np.ndarray

    def deep(self, ratio: float, deviations: float) -> np.ndarray:
        """Which floors are under `ratio` of their peak, by more than chance in counting."""
        noise = np.sqrt(np.maximum(self.peaks + self.floors, 1))
        return (self.floors <= ratio * self.peaks) & (
            self.peaks - self.floors >= deviations * noise
        )


def value_steps(X: np.ndarray) -> np.ndarray:
    """The usual distance between a feature's values if it has few, as flags do; otherwise 0."""
    gaps = np.diff(np.sort(X, axis=0), axis=0).T
    most = min(_FEW_VALUES, len(X) // 4)
    steps = [np.median(g[g > 0]) if 0 < np.count_nonzero(g) < most else 0.0 for g in gaps]
    return np.array(steps)


def find_valleys(
    X: np.ndarray, labels: np.ndarray, steps: np.ndarray, blocks: np.ndarray
) -> Valleys:
    present, labels = np.unique(labels, return_inverse=True)
    members = labels == np.arange(len(present))[:, None]
    sizes = members.sum(axis=1)
    centres = members @ X / sizes[:, None]
    squares = (X * X).sum(axis=1) - 2 * centres @ X.T + (centres * centres).sum(axis=1)[:, None]
    # A row pulls its own centre towards itself, which in many dimensions would dig a valley.
    stretch = np.where(members, (sizes / np.maximum(sizes - 1, 1))[:, None], 1.0)
    # Width is measured only in the directions that the centres span. The others hold just noise,
    # which would widen the tube until it took in other groups.
    offsets, spanned = X - centres[0], np.linalg.qr((centres[1:] - centres[0]).T)[0]
    noise = (offsets**2).sum(axis=1) - ((offsets @ spanned) ** 2).sum(axis=1)
    dither = (np.arange(len(X)) * 0.6180339887) % 1 - 0.5

    counts = []
    for a, b in _spanning_tree(centres):
        direction = centres[b] - centres[a]
        length = max(direction @ direction, 1e-300)
        along = (squares[a] - squares[b]) / (2 * length) + 0.5
        aside = squares[a] - noise - along**2 * length
        radius = max(np.quantile(aside[members[group]], _TUBE_SHARE) for group in (a, b))
        left_out = squares[a] * stretch[a] ** 2 - squares[b] * stretch[b] ** 2
        # The gap between 0 and 1 in a single flag is no valley, so it is smeared shut.
        smear = _widest_step(direction * steps, blocks) / length
        positions = left_out / (2 * length) + 0.5 + smear * dither
        counts.append(_floor_and_peak(positions[aside <= radius + 1e-6 * length]))
    floors, peaks = np.array(counts).reshape(-1, 2).T
    return Valleys(floors, peaks)


def _spanning_tree(centres: np.ndarray) -> list[tuple[int, int]]:
    """Prim's algorithm."""
    edges, newest = [], 0
    outside, nearest = np.ones(len(centres), bool), np.zeros(len(centres), int)
    distances = np.full(len(centres), np.inf)
    for _ in range(len(centres) - 1):
        outside[newest] = False
        from_newest = ((centres - centres[newest]) ** 2).sum(axis=1)
        nearest[from_newest < distances] = newest
        distances = np.minimum(distances, from_newest)
        newest = int(np.where(outside, distances, np.inf).argmin())
        edges.append((int(nearest[newest]), newest))
    return edges


def _widest_step(moves: np.ndarray, blocks: np.ndarray) -> float:
    """The furthest that changing one column by one step can move a row along the line."""
    forward, back = np.zeros((2, blocks.max() + 1))
    np.maximum.at(forward, blocks, moves)
    np.maximum.at(back, blocks, -moves)
    return float((forward + back).max())


def _floor_and_peak(positions: np.ndarray) -> tuple[int, int]:
    """Positions are 0 at one centre and 1 at the other."""
    margin = _BINS_BETWEEN // 2
    bins = np.floor(positions * _BINS_BETWEEN) + margin
    inside = bins[(bins >= 0) & (bins < 2 * _BINS_BETWEEN)].astype(int)
    windows = np.convolve(
        np.bincount(inside, minlength=2 * _BINS_BETWEEN), np.ones(_WINDOW), "valid"
    )
    middle = len(windows) // 2
    lowest = middle - 2 + int(windows[middle - 2 : middle + 3].argmin())
    return int(windows[lowest]), int(min(windows[:lowest].max(), windows[lowest + 1 :].max()))
