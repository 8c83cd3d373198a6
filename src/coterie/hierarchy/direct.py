"""Small or narrow point sets, by measuring against every cluster with no index and no matrix.

One short kernel does the whole job, so this wins up to a few thousand rows and compiles soonest.
The living are kept side by side: the last takes the place of one that goes.
"""

import numpy as np

from coterie.compute.intrinsics import reinterpret
from coterie.compute.jit import inline, kernel
from coterie.compute.panels import (
    as_panels,
    coordinates,
    squared_distances,
)
from coterie.compute.simd import (
    LANES,
    Pointer,
    Vector,
    convert,
    lane_numbers,
    load,
    minimum,
    pointer,
    smallest,
    splat,
    store,
    where,
)
from coterie.hierarchy.joins import by_height, record
from coterie.hierarchy.methods import SINGLE, WARD, share


def join_directly(rows: np.ndarray, method: int, weights: np.ndarray) -> np.ndarray:
    """Joins in merge order, for single, Ward, centroid or median linkage."""
    count = len(rows)
    panels, joins = as_panels(rows), np.empty((count - 1, 4))
    table = np.zeros((7, count + LANES))
    if method == SINGLE:
        _prim(rows, panels, table, joins)
        return by_height(joins)
    _closest_first(panels, weights, method, table, joins)
    return joins


@inline
def _move(panels: np.ndarray, source: int, target: int) -> None:
    old, new = coordinates(panels, source), coordinates(panels, target)
    for column in range(panels.shape[1]):
        new[column * LANES] = old[column * LANES]
    old[0] = np.inf


@inline
def _lower(lows: Vector, starts: Vector, values: Vector, first: int) -> tuple[Vector, Vector]:
    """Keep each lane's lowest value so far, and the start of the vector that it came in."""
    return minimum(values, lows), where(values < lows, first, starts)


@inline
def _lowest(lows: Vector, starts: Vector) -> tuple[float, int]:
    low = smallest(lows)
    positions = starts + convert(lane_numbers(), np.float64)
    return low, int(smallest(where(lows == low, positions, np.inf)))


@kernel
def _prim(rows: np.ndarray, panels: np.ndarray, table: np.ndarray, joins: np.ndarray) -> None:
    """Grow a minimum spanning tree from row 0. The rows still outside it stand before `left`."""
    count, width = rows.shape
    size = table.shape[1]
    names, gaps, sources = pointer(table, 0), pointer(table, size), pointer(table, 2 * size)
    for at in range(size):
        names[at], gaps[at] = at, np.inf
    at = 0
    for left in range(count - 1, 0, -1):
        newest = names[at]
        _move(panels, left, at)
        names[at], gaps[at], sources[at] = names[left], gaps[left], sources[left]
        gaps[left] = np.inf
        point, lows, starts = pointer(rows, int(newest) * width), splat(np.inf), splat(0.0)
        for first in range(0, left, LANES):
            squares = squared_distances(pointer(panels, first * width), point, 1, width)
            known = load(gaps, first)
            store(sources, first, where(squares < known, newest, load(sources, first)))
            store(gaps, first, minimum(squares, known))
            lows, starts = _lower(lows, starts, minimum(squares, known), first)
        gap, at = _lowest(lows, starts)
        record(joins, count - 1 - left, int(sources[at]), int(names[at]), np.sqrt(gap))


@kernel
def _closest_first(
    panels: np.ndarray, weight: np.ndarray, method: int, table: np.ndarray, joins: np.ndarray
) -> None:
    """Of any two clusters, the one searched later has a key no greater than their cost."""
    count, size, whole = len(weight), table.shape[1], reinterpret(pointer(table, 0), np.int64)
    ease, key, name = pointer(table, 0), pointer(table, size), pointer(whole, 2 * size)
    position, nearest = pointer(whole, 3 * size), pointer(whole, 4 * size)  # from here, by name
    searched, changed = pointer(whole, 5 * size), pointer(whole, 6 * size)
    uneven = False
    for row in range(size):
        name[row] = position[row] = row
        ease[row], key[row] = 0.5 / weight[row if row < count else 0], np.inf
        uneven |= ease[row] != 0.5
    for row in range(count - 1):
        divided = method == WARD and uneven
        key[row], nearest[row] = _nearest(panels, ease, divided, row, row & -LANES, count)
    done = 0
    while True:
        lows, starts = splat(np.inf), splat(0.0)
        for first in range(0, count - done, LANES):
            lows, starts = _lower(lows, starts, load(key, first), first)
        cost, at = _lowest(lows, starts)
        a = name[at]
        b = nearest[a]
        if changed[b] <= searched[a]:
            a, b = (a, b) if a < b else (b, a)
            record(joins, done, a, b, np.sqrt(cost))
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
            last, hole = count - done, position[b]
            _move(panels, last, hole)
            name[hole], ease[hole], key[hole] = name[last], ease[last], key[last]
            position[name[hole]], key[last] = hole, np.inf
        key[position[a]], at = _nearest(panels, ease, method == WARD, position[a], 0, count - done)
        nearest[a], searched[a] = name[at], done


@inline
def _nearest(
    panels: np.ndarray, ease: Pointer, divided: bool, own: int, start: int, stop: int
) -> tuple[float, int]:
    width, point = panels.shape[1], coordinates(panels, own)
    lows, starts, lanes = splat(np.inf), splat(0.0), convert(lane_numbers(), np.float64)
    for first in range(start, stop, LANES):
        costs = squared_distances(pointer(panels, first * width), point, LANES, width)
        if divided:
            costs /= load(ease, first) + ease[own]
        if first == own & -LANES:
            costs = where(lanes == own - first, np.inf, costs)
        lows, starts = _lower(lows, starts, costs, first)
    return _lowest(lows, starts)
