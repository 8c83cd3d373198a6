"""Clusters that live in a space, each with a remembered nearest neighbour."""

from typing import NamedTuple

import numpy as np

from coterie.compute.checks import read_only
from coterie.compute.exact import squared_distance
from coterie.compute.jit import inline, kernel, subroutine
from coterie.compute.kdtree import tree_order
from coterie.compute.simd import pointer
from coterie.compute.threads import Team
from coterie.hierarchy.descent import descend
from coterie.hierarchy.joins import record
from coterie.hierarchy.members import Members, Workspace, unite
from coterie.hierarchy.methods import WARD, share
from coterie.hierarchy.space import Space, make_space, moved, remove


class Clusters(NamedTuple):
    """Indexed by entry of the space. Time is counted in merges."""

    names: np.ndarray
    weight: np.ndarray
    nearest: np.ndarray
    cost: np.ndarray  # to the nearest, when it was found
    searched: np.ndarray  # when that was; -1 if never, or if the cluster has changed since
    changed: np.ndarray
    method: int


def singletons(
    rows: np.ndarray, weights: np.ndarray, method: int, spread: bool, team: Team
) -> tuple[Space, Clusters]:
    """One cluster for each row, named by its row."""
    count = len(rows)
    order = tree_order(rows, team)
    nearest, changed = np.zeros((2, count), np.int32)
    never = np.full(count, -1, np.int32)
    clusters = Clusters(order, weights[order], nearest, np.zeros(count), never, changed, method)
    return _space(rows.take(order, axis=0), np.zeros(count) if spread else None, clusters), clusters


def compacted(space: Space, clusters: Clusters, team: Team) -> tuple[Space, Clusters]:
    """The living clusters in a fresh tree."""
    living = np.flatnonzero(space.points[:, 0] < np.inf)
    living = living.take(tree_order(read_only(space.points.take(living, axis=0)), team))
    names, nearest, searched, changed = np.empty((4, len(living)), np.int32)
    weight, cost = np.empty((2, len(living)))
    fresh = Clusters(names, weight, nearest, cost, searched, changed, clusters.method)
    _carry_over(clusters, living, np.zeros(len(clusters.names), np.int32), fresh)
    spread = space.spread.take(living) if len(space.spread) else None
    return _space(space.points.take(living, axis=0), spread, fresh), fresh


def _space(points: np.ndarray, spread: np.ndarray | None, clusters: Clusters) -> Space:
    return make_space(points, 0.5 / clusters.weight if clusters.method == WARD else None, spread)


@kernel
def _carry_over(old: Clusters, living: np.ndarray, renumbered: np.ndarray, new: Clusters) -> None:
    for entry in range(len(living)):
        renumbered[living[entry]] = entry
    for entry in range(len(living)):
        was = living[entry]
        new.names[entry], new.weight[entry] = old.names[was], old.weight[was]
        new.nearest[entry], new.cost[entry] = renumbered[old.nearest[was]], old.cost[was]
        new.searched[entry], new.changed[entry] = -1 if is_stale(old, was) else 0, 0


@inline
def is_stale(clusters: Clusters, entry: int) -> bool:
    nearest = pointer(clusters.nearest, 0)[entry]
    return pointer(clusters.changed, 0)[nearest] > pointer(clusters.searched, 0)[entry]


@kernel
def remember(
    clusters: Clusters, entries: np.ndarray, found: np.ndarray, costs: np.ndarray, done: int
) -> None:
    for at in range(len(entries)):
        entry = entries[at]
        clusters.nearest[entry], clusters.cost[entry] = found[at, 0], costs[at, 0]
        clusters.searched[entry] = done


@inline
def renew(
    space: Space,
    clusters: Clusters,
    members: Members | None,
    entry: int,
    done: int,
    work: Workspace | None,
) -> int:
    """Find one cluster's nearest neighbour, and estimate the cycles."""
    clusters.cost[entry], clusters.searched[entry] = np.inf, done
    nearest, cost = pointer(clusters.nearest, entry), pointer(clusters.cost, entry)
    return descend(space, members, np.int32(entry), 1, nearest, cost, work)


@subroutine
def merge(
    space: Space, clusters: Clusters, members: Members | None, a: int, done: int, joins: np.ndarray
) -> tuple[int, int]:
    """Merge a cluster with its nearest. Return the entry that holds them, and the one removed."""
    b, cost, weight = clusters.nearest[a], clusters.cost[a], clusters.weight
    if weight[b] > weight[a]:  # the heavier centre moves less, and so stretches its box less
        a, b = b, a
    record(joins, done, clusters.names[a], clusters.names[b], np.sqrt(cost))
    share_a = share(clusters.method, weight[a], weight[b])
    share_b = share(clusters.method, weight[b], weight[a])
    if members is not None:
        unite(members, clusters.names[a], clusters.names[b], share_a, share_b)
    width = space.points.shape[1]
    kept, gone = pointer(space.points, a * width), pointer(space.points, b * width)
    if len(space.spread):
        within = share_a * space.spread[a] + share_b * space.spread[b]
        space.spread[a] = within + share_a * share_b * squared_distance(kept, gone, width, 1.0)
    for column in range(width):
        kept[column] += share_b * (gone[column] - kept[column])
    weight[a] += weight[b]
    if len(space.ease):
        space.ease[a] = 0.5 / weight[a]
    moved(space, a)
    remove(space, b)
    clusters.cost[a] = cost
    clusters.changed[a] = clusters.changed[b] = done + 1
    clusters.searched[a] = clusters.searched[b] = -1
    return a, b
