"""Small or narrow point sets, by measuring against every cluster with no index and no matrix.

One short kernel does the whole job, so this wins up to a few thousand rows and compiles soonest.
The living are kept side by side: the last takes the place of one that goes.
"""

import numpy as np

from coterie.compute.jit import inline, kernel, subroutine
from coterie.compute.panels import (
    as_panels,
    coordinates,
    first_smallest,
    measure,
    squared_distances,
)
from coterie.compute.simd import LANES, Pointer, load, pointer, store, where
from coterie.compute.tournament import set_key, tournament, winner
from coterie.hierarchy.joins import by_height, record
from coterie.hierarchy.methods import SINGLE, WARD, share


def join_directly(rows: np.ndarray, method: int, weights: np.ndarray) -> np.ndarray:
    """Joins in merge order, for single, Ward, centroid or median linkage."""
    count = len(rows)
    panels, joins = as_panels(rows), np.empty((count - 1, 4))
    scratch = np.zeros((3, count + LANES))
    if method == SINGLE:
        _prim(rows, panels, scratch, joins)
        return by_height(joins)
    table = np.empty((5, count), np.int64)
    _closest_first(panels, weights, method, table, scratch, tournament(count), joins)
    return joins


@inline
def _move(panels: np.ndarray, source: int, target: int) -> None:
    old, new = coordinates(panels, source), coordinates(panels, target)
    for column in range(panels.shape[1]):
        new[column * LANES] = old[column * LANES]


@kernel
def _prim(rows: np.ndarray, panels: np.ndarray, scratch: np.ndarray, joins: np.ndarray) -> None:
    """Grow a minimum spanning tree from row 0. The rows still outside it stand before `left`."""
    count, width = rows.shape
    size = scratch.shape[1]
    names, gaps, sources = pointer(scratch, 0), pointer(scratch, size), pointer(scratch, 2 * size)
    for at in range(count):
        names[at], gaps[at] = at, np.inf
    at = 0
    for left in range(count - 1, 0, -1):
        newest = names[at]
        _move(panels, left, at)
        names[at], gaps[at], sources[at] = names[left], gaps[left], sources[left]
        point = pointer(rows, int(newest) * width)
        for first in range(0, left, LANES):
            squares = squared_distances(pointer(panels, first * width), point, 1, width)
            nearer = squares < load(gaps, first)
            store(gaps, first, where(nearer, squares, load(gaps, first)))
            store(sources, first, where(nearer, newest, load(sources, first)))
        at = first_smallest(gaps, 0, left)
        record(joins, count - 1 - left, int(sources[at]), int(names[at]), np.sqrt(gaps[at]))


@kernel
def _closest_first(
    panels: np.ndarray,
    weight: np.ndarray,
    method: int,
    table: np.ndarray,
    scratch: np.ndarray,
    queue: np.ndarray,
    joins: np.ndarray,
) -> None:
    """Of any two clusters, the one searched later has a key no greater than their cost."""
    count = len(weight)
    name, position, nearest = pointer(table, 0), pointer(table, count), pointer(table, 2 * count)
    searched, changed = pointer(table, 3 * count), pointer(table, 4 * count)
    ease = pointer(scratch, scratch.shape[1])
    for row in range(count):
        name[row] = position[row] = row
        searched[row] = changed[row] = 0
        ease[row] = 0.5 / weight[row]
    for row in range(count - 1):
        nearest[row] = _nearest(panels, ease, method, row, row + 1, count, scratch)
        set_key(queue, row, scratch[0, nearest[row]])
    done = 0
    while True:
        a = winner(queue)
        b = nearest[a]
        if changed[b] <= searched[a]:
            a, b = (a, b) if a < b else (b, a)
            record(joins, done, a, b, np.sqrt(queue[1]))
            done += 1
            if done == count - 1:
                return
            kept, gone = coordinates(panels, position[a]), coordinates(panels, position[b])
            pull = share(method, weight[b], weight[a])
            for at in range(0, panels.shape[1] * LANES, LANES):
                kept[at] += pull * (gone[at] - kept[at])
            weight[a] += weight[b]
            ease[position[a]] = 0.5 / weight[a]
            changed[a] = changed[b] = done
            set_key(queue, b, np.inf)
            last, hole = count - done, position[b]
            _move(panels, last, hole)
            name[hole], ease[hole] = name[last], ease[last]
            position[name[hole]] = hole
        at = _nearest(panels, ease, method, position[a], 0, count - done, scratch)
        nearest[a], searched[a] = name[at], done
        set_key(queue, a, scratch[0, at])


@subroutine
def _nearest(
    panels: np.ndarray,
    ease: Pointer,
    method: int,
    own: int,
    start: int,
    stop: int,
    costs: np.ndarray,
) -> int:
    measure(panels, coordinates(panels, own), start, stop, costs)
    if method == WARD:
        for first in range(start & -LANES, stop, LANES):
            store(costs, first, load(costs, first) / (load(ease, first) + ease[own]))
    pointer(costs, 0)[own] = np.inf
    return first_smallest(pointer(costs, 0), start, stop)
