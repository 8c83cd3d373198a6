"""Joins: what every algorithm here produces, and how they become SciPy's linkage matrix.

Joins have the shape of a linkage matrix, but name each cluster by one of its rows. Except in a
spanning tree, the first of the two goes on to name their union.
"""

import numpy as np

from coterie.compute.jit import inline, kernel
from coterie.compute.simd import Pointer, pointer
from coterie.hierarchy.methods import share


@inline
def record(joins: np.ndarray, step: int, a: int, b: int, height: float) -> None:
    join = pointer(joins, 4 * step)
    join[0], join[1], join[2] = a, b, height


def at_height(a: np.ndarray, b: np.ndarray, height: float | np.ndarray) -> np.ndarray:
    joins = np.empty((len(b), 4))
    joins[:, 0], joins[:, 1], joins[:, 2] = a, b, height
    return joins


def renamed(joins: np.ndarray, names: np.ndarray) -> np.ndarray:
    """Rewrite joins of a selection of rows, in place, in terms of those rows' numbers."""
    _rename(joins, names.astype(np.int64, copy=False))
    return joins


@kernel
def _rename(joins: np.ndarray, names: np.ndarray) -> None:
    for step in range(len(joins)):
        record(joins, step, names[int(joins[step, 0])], names[int(joins[step, 1])], joins[step, 2])


def by_height(joins: np.ndarray) -> np.ndarray:
    """Sorted by height, with ties in their present order."""
    heights = joins[:, 2]
    if len(joins) > 1000:
        # Several times faster than a stable sort, and the same when there are no ties.
        ordered = joins.take(heights.argsort(), axis=0)
        if (ordered[1:, 2] != ordered[:-1, 2]).all():
            return ordered
    return joins.take(heights.argsort(kind="stable"), axis=0)


def children_first(joins: np.ndarray) -> np.ndarray:
    """Sort joins by height, given that each comes after those that made its two clusters."""
    _lift(joins, np.zeros(len(joins) + 1))
    return by_height(joins)


@kernel
def _lift(joins: np.ndarray, tops: np.ndarray) -> None:
    # Rounding can leave a join a hair below its child, and sorting would then swap them.
    for step in range(len(joins)):
        a, b = int(joins[step, 0]), int(joins[step, 1])
        tops[a] = joins[step, 2] = max(joins[step, 2], tops[a], tops[b])


@inline
def find(parent: Pointer, item: int) -> int:
    """The root of an item's set. Roots have a negative parent."""
    root = item
    while parent[root] >= 0:
        root = parent[root]
    while item != root:
        parent[item], item = root, parent[item]
    return root


@kernel
def unite_components(
    component: np.ndarray,
    best: np.ndarray,
    best_point: np.ndarray,
    partner: np.ndarray,
    parents: np.ndarray,
    joins: np.ndarray,
) -> int:
    """End a round of Borůvka's, renumber the points' components, and return how many remain.

    Each component joins along the edge from its `best_point` to that point's `partner`, unless
    its length, `best`, is NaN.
    """
    count, components = len(joins) + 1, len(best)
    belongs, parent = pointer(component, 0), pointer(parents, 0)
    for own in range(components):
        parent[own] = -1
    done = count - components
    for own in range(components):
        if best[own] == best[own]:
            point = best_point[own]
            a, b = find(parent, own), find(parent, belongs[partner[point]])
            if a != b:  # equal edges can close a cycle, and any one of them may be left out
                parent[a if a > b else b] = b if a > b else a
                record(joins, done, point, partner[point], best[own])
                done += 1
    number, remaining = pointer(best_point, 0), 0
    for own in range(components):  # a parent comes before its children
        number[own] = remaining if parent[own] < 0 else number[parent[own]]
        remaining += parent[own] < 0
    for point in range(count):
        belongs[point] = number[belongs[point]]
    return remaining


def as_linkage(joins: np.ndarray, rising: bool) -> np.ndarray:
    """Turn joins in merge order into a linkage matrix, in place.

    `rising` says that heights cannot fall in exact arithmetic, and evens out those that do.
    """
    _number_clusters(joins, rising, np.empty(len(joins) + 1, np.int32))
    return joins


@kernel
def _number_clusters(joins: np.ndarray, rising: bool, sets: np.ndarray) -> None:
    count = len(sets)
    parent = pointer(sets, 0)
    for row in range(count):
        parent[row] = -1 - row  # a root holds its cluster's number
    floor = -np.inf
    for step in range(count - 1):
        join = pointer(joins, 4 * step)
        a, b = find(parent, int(join[0])), find(parent, int(join[1]))
        left, right = -1 - parent[a], -1 - parent[b]
        size_a = 1.0 if left < count else pointer(joins, 4 * (left - count))[3]
        size_b = 1.0 if right < count else pointer(joins, 4 * (right - count))[3]
        larger = a if size_a >= size_b else b
        parent[a + b - larger] = larger
        parent[larger] = -1 - count - step
        floor = floor if rising and floor > join[2] else join[2]
        low = left if left < right else right
        record(joins, step, low, left + right - low, floor)
        join[3] = size_a + size_b


def partition(
    joins: np.ndarray, weights: np.ndarray, method: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """After these joins: the name of each row's cluster, the row's share of it, and its weight."""
    names, shares, totals = np.arange(len(weights)), np.ones(len(weights)), weights.copy()
    _hand_down(joins, method, names, shares, totals, np.empty((len(joins), 2)))
    return names, shares, totals[names]


@kernel
def _hand_down(
    joins: np.ndarray,
    method: int,
    names: np.ndarray,
    shares: np.ndarray,
    totals: np.ndarray,
    parts: np.ndarray,
) -> None:
    for step in range(len(joins)):
        a, b = int(joins[step, 0]), int(joins[step, 1])
        parts[step, 0] = share(method, totals[a], totals[b])
        parts[step, 1] = share(method, totals[b], totals[a])
        totals[a] += totals[b]
    for step in range(len(joins) - 1, -1, -1):
        a, b = int(joins[step, 0]), int(joins[step, 1])
        names[b] = names[a]
        shares[b] = shares[a] * parts[step, 1]
        shares[a] *= parts[step, 0]
