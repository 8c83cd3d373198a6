"""Bisecting k-means: a divisive tree for tables far too large for DIANA."""

import heapq
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from coterie.compute.checks import EQUAL_WEIGHTS, read_only
from coterie.compute.exact import distances_to_own_centres
from coterie.compute.pairwise import in_safe_range
from coterie.compute.progress import report, watching
from coterie.compute.threads import Team
from coterie.hierarchy.joins import as_linkage, at_height
from coterie.kmeans.fit import KMeansFit
from coterie.kmeans.predict import nearest_centres
from coterie.metrics.squares import sums_of_squares


@dataclass(frozen=True)
class Bisection:
    """Clusters are numbered as they arise: split `s` takes cluster `s + 1` out of `parents[s]`."""

    parents: list[int]
    halves: list[np.ndarray]  # the two centres of each split
    heights: list[float]  # the sum of squares of the cluster that it divided
    label_of: np.ndarray  # for each cluster, its place among the leaves from left to right
    centres: np.ndarray  # by label
    labels: np.ndarray
    inertia: float

    def linkage_matrix(self) -> np.ndarray:
        """The tree whose leaves are the labels, with the first split last."""
        a, b = self.label_of[self.parents], self.label_of[1:]
        return as_linkage(at_height(a[::-1], b[::-1], np.array(self.heights[::-1])), rising=False)

    def assign(self, X: np.ndarray, n_jobs: int | None) -> np.ndarray:
        """Send each row down the tree, to the nearer centre at every split."""
        members = [np.arange(len(X))]
        for parent, centres in zip(self.parents, self.halves, strict=True):
            rows = members[parent]
            sides = nearest_centres(_subset(X, rows), centres, n_jobs) if len(rows) else rows
            members[parent] = rows[sides == 0]
            members.append(rows[sides == 1])
        return _labels(members, self.label_of)


def bisect(
    X: np.ndarray,
    k: int,
    weights: np.ndarray | None,
    by_size: bool,
    halve: Callable[[np.ndarray, np.ndarray | None], KMeansFit],
    team: Team,
) -> Bisection:
    """Keep halving the cluster of most weight or most error, until there are k or none divides."""
    (scaled,), factor = in_safe_range(X)  # sums of squares decide the order, so must not overflow
    whole = sums_of_squares(scaled, np.zeros(len(X), np.int32), weights)
    members, centres, errors = [np.arange(len(X))], [whole.centers[0] / factor], [whole.totss]
    queue, leaves = [(0.0, 0)], [0]
    parents, halves, heights = [], [], []
    while queue and len(members) < k:
        _, parent = heapq.heappop(queue)
        rows, child = members[parent], len(members)
        if len(rows) < 2:
            continue
        part, part_weights = _subset(X, rows), None if weights is None else weights[rows]
        with watching(None):
            fit = halve(part, part_weights)
        if fit.found < 2:
            continue
        squares = np.empty(len(rows))
        arguments = part, EQUAL_WEIGHTS, fit.centres.astype(np.float64), fit.labels, factor
        distances_to_own_centres(*arguments, team, squares)
        sides = [np.flatnonzero(fit.labels == side) for side in (0, 1)]
        if part_weights is None:
            sizes = [len(side) for side in sides]
        else:
            sizes, squares = [part_weights[side].sum() for side in sides], squares * part_weights
        apart = [squares.take(side).sum() for side in sides]
        parents.append(parent)
        halves.append(fit.centres)
        heights.append(float(errors[parent]) / factor / factor)
        leaves.insert(leaves.index(parent) + 1, child)
        members[parent], centres[parent] = rows.take(sides[0]), fit.centres[0]
        errors[parent] = apart[0]
        members.append(rows.take(sides[1]))
        centres.append(fit.centres[1])
        errors.append(apart[1])
        for cluster, score in zip((parent, child), sizes if by_size else apart, strict=True):
            heapq.heappush(queue, (-float(score), cluster))
        report("Splitting clusters", child, k - 1)
    label_of = np.argsort(leaves)
    ordered = np.array(centres, dtype=X.dtype)[leaves]
    labels, inertia = _labels(members, label_of), float(sum(errors)) / factor / factor
    return Bisection(parents, halves, heights, label_of, ordered, labels, inertia)


def _subset(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return X if len(rows) == len(X) else read_only(X.take(rows, axis=0))


def _labels(members: list[np.ndarray], label_of: np.ndarray) -> np.ndarray:
    labels = np.empty(sum(map(len, members)), np.int32)
    for rows, label in zip(members, label_of, strict=True):
        labels[rows] = label
    return labels
