"""The clusters of a matrix under merging, laid out so that no column is ever written.

Writing columns is what makes a large matrix slow. Here clusters stand in a line, newest first and
then the unmerged rows in order, and each holds its distances to those behind it: a row in the
input, which is never changed or copied, and a merged cluster in a row of its own.
"""

from typing import NamedTuple

import numpy as np

from coterie.compute.intrinsics import reinterpret
from coterie.compute.jit import inline, subroutine
from coterie.compute.panels import first_smallest
from coterie.compute.simd import (
    LANES,
    Pointer,
    bits,
    convert,
    lane_numbers,
    load,
    lowest_bit,
    pointer,
    store,
    where,
)
from coterie.hierarchy.methods import WARD, merged_distances

MOST_THREADS = 8


class Clusters(NamedTuple):
    """Indexed by a cluster's name, which is the lowest of its rows, unless noted."""

    line: Pointer  # names; after s merges the living stand at s and beyond
    start: Pointer  # where a cluster's distances start, in `given` or in `made`
    nearest: Pointer
    searched: Pointer  # the number of merges done when `nearest` was found
    changed: Pointer  # the number of merges done when the cluster last changed; 0 for a row
    spare: Pointer  # a stack of unused rows of `made`, with its depth at 0
    merge: Pointer  # the merge under way, for helpers to read: see below
    weight: Pointer
    to_a: Pointer  # these three are by position in the line
    to_b: Pointer
    lined_weights: Pointer
    given: Pointer
    made: Pointer


TABLES = 11
PADDING = 2 * LANES + 2 * MOST_THREADS
# Positions in the line, where the new row starts, and each part's nearest position.
FRONT, FIRST_ROW, AT_A, AT_B, TARGET, FOUND = range(6)


@inline
def as_clusters(y: np.ndarray, pool: np.ndarray, table: np.ndarray) -> Clusters:
    # One array crosses from Python more cheaply than eleven, which shows on a few hundred rows.
    size, whole = table.shape[1], reinterpret(pointer(table, 0), np.int64)
    return Clusters(
        pointer(whole, size),  # not first, since `shift` reads a little before it
        whole,
        pointer(whole, 2 * size),
        pointer(whole, 3 * size),
        pointer(whole, 4 * size),
        pointer(whole, 5 * size),
        pointer(whole, 6 * size),
        pointer(table, 10 * size),
        pointer(table, 7 * size),
        pointer(table, 8 * size),
        pointer(table, 9 * size),
        pointer(y, 0),
        pointer(pool, 0),
    )


@subroutine
def update(clusters: Clusters, count: int, method: int, part: int, parts: int) -> None:
    """Work out and store the merged cluster's distances to one part of the line."""
    line, merge, to_a, to_b = clusters.line, clusters.merge, clusters.to_a, clusters.to_b
    at_a, at_b = merge[AT_A], merge[AT_B]
    first = _part_start(merge, count, part, parts) if part else merge[FRONT]
    stop = _part_start(merge, count, part + 1, parts) if part + 1 < parts else count
    _read(clusters, at_a, first, stop, to_a)
    _read(clusters, at_b, first, stop, to_b)
    if method == WARD:
        read_own(clusters.weight, line, first, stop, clusters.lined_weights)
    a, b, height = clusters.weight[line[at_a]], clusters.weight[line[at_b]], clusters.weight[count]
    for at in range(first, stop, LANES):
        others = load(clusters.lined_weights, at)
        store(
            to_a, at, merged_distances(method, load(to_a, at), load(to_b, at), height, a, b, others)
        )
    for at in (at_a, at_b):
        if first <= at < stop:
            to_a[at] = np.inf
    _write_own(to_a, line, first, stop, pointer(clusters.made, merge[TARGET]))
    merge[FOUND + part] = first_smallest(to_a, first, stop) if first < stop else at_a


@inline
def _part_start(merge: Pointer, count: int, part: int, parts: int) -> int:
    """Parts of equal work, in whole vectors. A column costs about three times what a row does."""
    front = merge[FRONT]
    to_a, to_b = merge[AT_A] - front, merge[AT_B] - front
    work = (count - front + 2 * to_a + 2 * to_b) * part // parts
    # Work is concave in length: 5 a position before a, 3 from there to b, and then 1.
    length = max(work // 5, (work - 2 * to_a) // 3, work - 2 * to_a - 2 * to_b)
    return front + (length & -LANES)


@inline
def position(line: Pointer, at: int, name: int) -> int:
    while not bits(load(line, at) == name):
        at += LANES
    return at + lowest_bit(bits(load(line, at) == name))


@inline
def own_row(clusters: Clusters, name: int) -> Pointer:
    return pointer(
        clusters.made if clusters.changed[name] else clusters.given, clusters.start[name]
    )


@inline
def _read(clusters: Clusters, own: int, first: int, stop: int, out: Pointer) -> None:
    """Put the distances from the cluster at position `own` to those at first..stop in order."""
    line, name = clusters.line, clusters.line[own]
    ahead = own if own < stop else stop
    rows = clusters.merge[FIRST_ROW] if clusters.merge[FIRST_ROW] < ahead else ahead
    _read_column(pointer(clusters.made, name), clusters.start, line, first, rows, out)
    rows = rows if rows > first else first
    _read_column(pointer(clusters.given, name), clusters.start, line, rows, ahead, out)
    read_own(own_row(clusters, name), line, own + 1 if own >= first else first, stop, out)


@subroutine
def _read_column(
    column: Pointer, start: Pointer, line: Pointer, first: int, stop: int, out: Pointer
) -> None:
    for at in range(first, stop):
        out[at] = column[start[line[at]]]


@subroutine
def read_own(by_name: Pointer, line: Pointer, first: int, stop: int, out: Pointer) -> None:
    for at in range(first, stop):
        out[at] = by_name[line[at]]


@subroutine
def _write_own(lined: Pointer, line: Pointer, first: int, stop: int, by_name: Pointer) -> None:
    for at in range(first, stop):
        by_name[line[at]] = lined[at]


@subroutine
def shift(line: Pointer, first: int, stop: int, places: int) -> None:
    while stop - LANES >= first:
        stop -= LANES
        store(line, stop + places, load(line, stop))
    # What lies before `first` stays, so the last vector is blended with what it lands on.
    stop -= LANES
    moving = convert(lane_numbers(), np.float64) >= first - stop
    store(line, stop + places, where(moving, load(line, stop), load(line, stop + places)))
