"""Small or narrow point sets, by measuring against every cluster with no index and no matrix.

One short kernel does the whole job, so this wins up to a few thousand rows and compiles soonest.
The living are kept side by side: the last takes the place of one that goes.
"""

from typing import Any

import numpy as np

from coterie.compute.condensed import row_start
from coterie.compute.intrinsics import reinterpret
from coterie.compute.jit import inline, kernel
from coterie.compute.panels import (
    as_panels,
    coordinates,
    keep_lowest,
    lowest,
    squared_distances,
)
from coterie.compute.progress import report
from coterie.compute.simd import (
    LANES,
    Pointer,
    bits,
    convert,
    lane_numbers,
    load,
    lowest_bit,
    minimum,
    pointer,
    smallest,
    splat,
    store,
    where,
)
from coterie.hierarchy.joins import by_height, record
from coterie.hierarchy.measures import as_measured, to_panel
from coterie.hierarchy.methods import SINGLE, WARD, share

_CELLS_PER_CALL = 1 << 29


def join_directly(rows: np.ndarray, method: int, weights: np.ndarray) -> np.ndarray:
    """Joins in merge order, for single, Ward, centroid or median linkage."""
    count = len(rows)
    if method == SINGLE:
        return span_directly(rows, count)
    joins = np.empty((count - 1, 4))
    _closest_first(as_panels(rows), weights, method, np.zeros((7, count + LANES)), joins)
    return joins


def span_directly(data: np.ndarray, count: int, metric: str | None = None) -> np.ndarray:
    """Single linkage's joins in merge order, from condensed distances or from rows.

    Between rows the distance is Euclidean, unless `metric` names one of `MEASURES`.
    """
    joins, table = np.empty((count - 1, 4)), np.empty((5, count + LANES))
    data, code = as_measured(data, metric) if metric else (data, None)
    rows, panels, y = (None, None, data) if data.ndim == 1 else (data, as_panels(data), None)
    steps = 1 + _CELLS_PER_CALL // (count if data.ndim == 1 else data.size)
    for start in range(0, count - 1, steps):
        if start:
            report("Merging clusters", start, count - 1)
        _prim(rows, panels, code, y, table, joins, start, min(start + steps, count - 1))
    if metric and not np.isfinite(joins[:, 2]).all():
        raise ValueError(f"Some {metric} distances between these rows are not finite.")
    return by_height(joins)


@inline
def _move(panels: np.ndarray, source: int, target: int) -> None:
    old, new = coordinates(panels, source), coordinates(panels, target)
    for column in range(panels.shape[1]):
        new[column * LANES] = old[column * LANES]
    old[0] = np.inf


@kernel
def _prim(
    rows: np.ndarray | None,
    panels: Any,
    code: int | None,
    y: np.ndarray | None,
    table: np.ndarray,
    joins: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Grow a minimum spanning tree from row 0. The rows still outside it stand before `left`.

    Each row is joined to the one taken before it, not to its nearest in the tree. After a stable
    sort that gives the same clusters (Müllner, arXiv 1109.2378), with ties as SciPy breaks them.
    """
    count, size = len(joins) + 1, table.shape[1]
    gaps, given = pointer(table, 0), pointer(table, size)
    names = reinterpret(pointer(table, 2 * size), np.int64)
    position, starts = pointer(names, size), pointer(names, 2 * size)
    for at in range(0 if start else size):
        names[at], position[at], gaps[at], given[at] = at, at, np.inf, np.inf
        starts[at] = row_start(at, count)
    newest = int(joins[start - 1, 1]) if start else 0
    for left in range(count - 1 - start, count - 1 - stop, -1):
        hole = position[newest]
        names[hole], gaps[hole], position[names[left]] = names[left], gaps[left], hole
        gaps[left] = given[left] = np.inf
        if rows is not None:
            _move(panels, left, hole)
        if y is not None:
            starts[hole] = starts[left]
            own = row_start(newest, count)
            for at in range(left):  # rows start in order, so the lower start is the earlier row's
                later = names[at] if names[at] > newest else newest
                given[at] = pointer(y, 0)[(starts[at] if starts[at] < own else own) + later]
        lows = splat(np.inf)
        for first in range(0, left, LANES):
            new = load(given, first)
            if rows is not None:
                width = rows.shape[1]
                point = pointer(rows, newest * width)
                if code is None:
                    new = squared_distances(pointer(panels, first * width), point, 1, width)
                else:
                    new = to_panel(code, pointer(panels, first * width), point, width)
                    outside = convert(lane_numbers(), np.float64) < left - first
                    new = where(outside, where(new == new, new, -np.inf), np.inf)
            new = minimum(new, load(gaps, first))
            store(gaps, first, new)
            lows = minimum(new, lows)
        gap, nearest = smallest(lows), count
        for first in range(0, left, LANES):
            tied = bits(load(gaps, first) == gap)
            while tied:
                name = names[first + lowest_bit(tied)]
                nearest, tied = name if name < nearest else nearest, tied & (tied - 1)
        record(
            joins,
            count - 1 - left,
            newest,
            nearest,
            np.sqrt(gap) if y is None and code is None else gap,
        )
        newest = nearest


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
            lows, starts = keep_lowest(lows, starts, load(key, first), first)
        cost, at = lowest(lows, starts)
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
        lows, starts = keep_lowest(lows, starts, costs, first)
    return lowest(lows, starts)
