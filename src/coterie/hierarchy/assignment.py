"""Placing new rows in the groups of a cut tree.

A new row goes to the group that it would merge with first, by the tree's own linkage:

    single              the group of the nearest row
    complete            the group whose farthest row is nearest
    average, weighted   the least mean distance, weighted as the linkage weights its rows
    centroid, median    the nearest centre
    ward                the least increase in the sum of squares
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from coterie.compute.checks import as_matrix, require_finite
from coterie.compute.jit import kernel
from coterie.compute.pairwise import distance_matrix, in_safe_range
from coterie.compute.panels import as_panels, keep_lowest, lowest, squared_distances
from coterie.compute.simd import LANES, load, pointer, splat
from coterie.compute.threads import Team, spans
from coterie.hierarchy.inputs import directions, is_euclidean, scipy_metric
from coterie.hierarchy.methods import COMPLETE, GEOMETRIC, MEDIAN, SINGLE, WARD, WEIGHTED
from coterie.hierarchy.neighbours import nearest_rows

_CELLS_PER_TASK = 1 << 20
_MOST_SCANNED_CELLS = 30_000  # among more points, a k-d tree finds the nearest sooner


@dataclass(frozen=True)
class Rule:
    """Points sorted by group: the training rows, or one centre for each group."""

    method: int
    metric: str
    points: np.ndarray  # with a precomputed metric, the numbers of the training rows
    groups: np.ndarray
    shares: np.ndarray  # a group's distance is its points' distances times these
    options: dict[str, Any]  # what the metric learnt from the training rows

    def assign(self, X: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        """The group of each row; with a precomputed metric, X holds distances to training rows."""
        X = as_matrix(X.astype(np.float64, copy=False))
        if self.method in (SINGLE, *GEOMETRIC) and is_euclidean(self.metric):
            return self.groups[self._nearest_points(X, n_jobs)]
        require_finite(X)
        starts = np.flatnonzero(np.diff(self.groups, prepend=-1))
        fold = {SINGLE: np.minimum, COMPLETE: np.maximum}.get(self.method, np.add)

        def choose(span: tuple[int, int]) -> np.ndarray:
            distances = self._distances(X[span[0] : span[1]])
            if fold is np.add:
                distances *= self.shares
            return fold.reduceat(distances, starts, axis=1).argmin(axis=1)

        with Team(n_jobs) as team:
            pieces = spans(len(X), 1 + _CELLS_PER_TASK // len(self.points))
            return self.groups[starts][np.concatenate(team.map(choose, pieces))]

    def _nearest_points(self, X: np.ndarray, n_jobs: int | None) -> np.ndarray:
        (X, points), _ = in_safe_range(X, self.points)
        with Team(n_jobs) as team:
            if self.method == SINGLE and points.size > _MOST_SCANNED_CELLS:
                return nearest_rows(X, points, team)
            panels, found = as_panels(points), np.empty(len(X), np.int64)
            factors = np.ones(len(panels) * LANES)
            factors[: len(points)] = self.shares**2 if self.method == WARD else 1
            pieces = spans(len(X), 1 + _CELLS_PER_TASK // panels.size)
            team.map(lambda span: _scan(X, panels, factors, found, *span), pieces)
        return found

    def _distances(self, X: np.ndarray) -> np.ndarray:
        if self.metric == "precomputed":
            return X[:, self.points]
        if is_euclidean(self.metric):
            return distance_matrix(X, self.points, n_jobs=1)
        from scipy.spatial.distance import cdist

        distances = cdist(X, self.points, scipy_metric(self.metric), **self.options)
        if not np.isfinite(distances).all():
            if self.metric in ("cosine", "correlation"):
                directions(X, self.metric == "correlation", Team(1))  # names the cause
            raise ValueError(f"The {self.metric} distance to a training row is not finite.")
        return distances


@kernel
def _scan(
    X: np.ndarray, panels: np.ndarray, factors: np.ndarray, found: np.ndarray, start: int, stop: int
) -> None:
    width = X.shape[1]
    for row in range(start, stop):
        lows, starts, point = splat(np.inf), splat(0.0), pointer(X, row * width)
        for first in range(0, len(factors), LANES):
            squares = squared_distances(pointer(panels, first * width), point, 1, width)
            lows, starts = keep_lowest(lows, starts, squares * load(factors, first), first)
        found[row] = lowest(lows, starts)[1]


def make_rule(
    X: np.ndarray,
    Z: np.ndarray,
    labels: np.ndarray,
    method: int,
    metric: str,
    weights: np.ndarray | None,
) -> Rule:
    weights = np.ones(len(X)) if weights is None else weights
    counted = np.flatnonzero(weights)
    counted = counted[np.argsort(labels[counted], kind="stable")]
    groups, shares = labels[counted], weights[counted]
    starts = np.flatnonzero(np.diff(groups, prepend=-1))
    within = np.cumsum(np.diff(groups, prepend=groups[0]) != 0)
    if method in (WEIGHTED, MEDIAN):
        depths = _depths(Z, len(X) - len(counted))[counted]
        shares = 0.5 ** (depths - np.minimum.reduceat(depths, starts)[within])
    totals = np.add.reduceat(shares, starts)
    shares = shares / totals[within]
    if metric == "precomputed":
        return Rule(method, metric, counted, groups, shares, {})
    points = as_matrix(X[counted].astype(np.float64, copy=False))
    if method in GEOMETRIC:
        offsets = (points - points[starts][within]) * shares[:, None]
        centres = as_matrix(points[starts] + np.add.reduceat(offsets, starts))
        pull = np.sqrt(totals / (totals + 1)) if method == WARD else np.ones(len(starts))
        return Rule(method, metric, centres, groups[starts], pull, {})
    options = {}
    if metric == "seuclidean":
        options["V"] = X.var(axis=0, ddof=1, dtype=np.float64)
    elif metric == "mahalanobis":
        options["VI"] = np.linalg.inv(np.atleast_2d(np.cov(X.T)))
    return Rule(method, metric, points, groups, shares, options)


def _depths(Z: np.ndarray, weightless: int) -> np.ndarray:
    """How many merges halve each row's share. The first `weightless` merges add no weight."""
    count = len(Z) + 1
    children = Z[:, :2].astype(np.int64)
    above, depths = np.full(2 * count - 1, 2 * count - 2), np.zeros(2 * count - 1, np.int64)
    above[children], depths[children[weightless:]] = np.arange(count, 2 * count - 1)[:, None], 1
    for _ in range(count.bit_length()):  # each pass doubles the stretch that has been summed
        depths, above = depths + depths[above], above[above]
    return depths[:count]
