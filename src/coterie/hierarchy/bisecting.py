"""Bisecting k-means: a divisive tree for tables far too large for DIANA."""

import heapq
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from coterie.compute import simd
from coterie.compute.checks import read_only, require_finite
from coterie.compute.jit import kernel
from coterie.compute.pairwise import in_safe_range
from coterie.compute.progress import report
from coterie.compute.simd import pointer
from coterie.compute.threads import Team, row_spans
from coterie.hierarchy.halving import ERROR, WEIGHT, Halves, plane
from coterie.hierarchy.joins import as_linkage, at_height
from coterie.kmeans.lloyd import Descent, lloyd
from coterie.kmeans.runs import weight_unit
from coterie.kmeans.sampling import MOST_ROWS_TO_SORT, distinct_rows


class Splitting(NamedTuple):
    """How to choose a cluster, and how to halve it."""

    by_size: bool  # the cluster of most weight, and not that of most error
    init: str | Callable[[np.ndarray], np.ndarray]  # "random", "k-means++", or from rows to centres
    n_init: int
    max_iter: int
    tol: float
    rng: np.random.Generator


@dataclass(frozen=True)
class Bisection:
    """Clusters are numbered as they arise: split `s` takes cluster `s + 1` out of `parents[s]`."""

    parents: list[int]
    descents: list[Descent]  # each ends at the two centres of its split
    heights: list[float]  # the sum of squares of the cluster that it divided
    label_of: np.ndarray  # for each cluster, its place among the leaves from left to right
    centres: np.ndarray  # by label
    inertia: float

    def linkage_matrix(self) -> np.ndarray:
        """The tree whose leaves are the labels, with the first split last."""
        a, b = self.label_of[self.parents], self.label_of[1:]
        return as_linkage(at_height(a[::-1], b[::-1], np.array(self.heights[::-1])), rising=False)

    def assign(self, X: np.ndarray, team: Team) -> np.ndarray:
        """Send each row down the tree, to the nearer centre at every split."""
        if not self.parents:
            require_finite(X)
            return np.zeros(len(X), np.int32)
        # Where each side of a split leads: to a later split, or to -1 - a label.
        ways, next_of = [], (-1 - self.label_of).tolist()
        for split, parent in reversed(list(enumerate(self.parents))):
            ways.append((next_of[parent], next_of[split + 1]))
            next_of[parent] = split
        halves = np.array([own.centres for own in self.descents])
        arguments = X, halves, np.array(ways[::-1]), (labels := np.empty(len(X), np.int32))
        shape = len(halves), X.shape[1] + 1
        spans = row_spans(*X.shape)
        if not all(team.map(lambda span: _descend(*arguments, np.empty(shape), *span), spans)):
            require_finite(X)
        return labels


@kernel
def _descend(
    X: np.ndarray,
    halves: np.ndarray,
    ways: np.ndarray,
    labels: np.ndarray,
    planes: np.ndarray,
    start: int,
    stop: int,
) -> bool:
    """With the very arithmetic of the fit, so that the two agree. False if a sum was not finite."""
    width, finite = X.shape[1], True
    for split in range(len(halves)):
        first, normal = pointer(halves, 2 * split * width), pointer(planes, split * (width + 1))
        normal[width] = plane(first, pointer(first, width), width, normal)
    for row in range(start, stop):
        values, split = pointer(X, row * width), 0
        while split >= 0:
            first, normal = pointer(halves, 2 * split * width), pointer(planes, split * (width + 1))
            along = 0.0
            for column in range(width):
                along = simd.fused(values[column] - first[column], normal[column], along)
            split = pointer(ways, 2 * split)[np.int64(along > normal[width])]
            finite &= along - along == 0
        labels[row] = -1 - split
    return finite


def bisect(
    X: np.ndarray, k: int, weights: np.ndarray | None, how: Splitting, team: Team
) -> tuple[Bisection, np.ndarray]:
    """Keep halving a cluster until there are k or none divides. Gives the tree and the labels."""
    if X.dtype.itemsize == 4:  # sums are in float64, which holds any of its squares
        require_finite(X)
    (rows,), factor = ([X], 1.0) if X.dtype.itemsize == 4 else in_safe_range(X)
    unit = 1.0 if weights is None else weight_unit(weights.max())
    shares = np.ones(len(X)) if weights is None else weights / unit
    if merged := isinstance(how.init, str) and len(X) <= MOST_ROWS_TO_SORT:
        # Random starts then depend neither on row order nor on whether copies came as weights.
        rows, shares = distinct_rows(rows, shares)
    halves = Halves(read_only(rows), shares, team)

    def starts(members: np.ndarray) -> np.ndarray:
        if isinstance(how.init, str):
            return halves.draw(how.init == "k-means++", how.rng)
        return how.init(X[members]) * factor

    halves.take(everyone := np.arange(len(rows)))
    centre = halves.step(rows[[shares.argmax()] * 2].astype(np.float64)).means[0]
    halves.step(np.array([centre, centre]))  # between equal centres, every row takes the first
    members, centres, errors = [everyone], [centre], [halves.error()]
    queue, leaves, parents, descents, heights = [(0.0, 0)], [0], [], [], []
    while queue and len(members) < k:
        parent, child = heapq.heappop(queue)[1], len(members)
        if len(members[parent]) < 2:
            continue
        if child > 1:
            halves.take(members[parent])
        runs = []
        for _ in range(how.n_init):
            descent = lloyd(halves, starts(members[parent]), how.max_iter, how.tol)
            runs.append((halves.error(), descent))
        descent = min(runs, key=lambda run: run[0])[1]
        if not descent.weights.all():
            continue
        if descent is not runs[-1][1]:
            halves.step(descent.centres)
        parents.append(parent)
        descents.append(replace(descent, centres=descent.centres / factor))
        heights.append(errors[parent] / factor / factor * unit)
        leaves.insert(leaves.index(parent) + 1, child)
        members[parent], others = halves.divided()
        centres[parent], errors[parent] = descent.centres[0], float(halves.sums[0, ERROR])
        members.append(others)
        centres.append(descent.centres[1])
        errors.append(float(halves.sums[1, ERROR]))
        scores = halves.sums[:, WEIGHT if how.by_size else ERROR].tolist()
        heapq.heappush(queue, (-scores[0], parent))
        heapq.heappush(queue, (-scores[1], child))
        report("Splitting clusters", child, k - 1)
    ordered = (np.array(centres)[leaves] / factor).astype(X.dtype)
    inertia = sum(errors) / factor / factor * unit
    tree = Bisection(parents, descents, heights, np.argsort(leaves), ordered, inertia)
    if merged:
        return tree, tree.assign(X, team)
    labels = np.empty(len(X), np.int32)
    for own, label in zip(members, tree.label_of, strict=True):
        labels[own] = label
    return tree, labels
