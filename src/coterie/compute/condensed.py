"""Condensed distances: the upper triangle of a distance matrix, row after row."""

import numpy as np

from coterie.compute.cloud import Cloud, as_cloud, distance_tile
from coterie.compute.intrinsics import on_stack
from coterie.compute.jit import inline, kernel
from coterie.compute.simd import LANES, Pointer, Vector, pointer, store
from coterie.compute.threads import Team, spans

_BAND = 48  # rows that share one pass over the others; even, since they go in twos
_THREADED_WORK = 1 << 21


@inline
def row_start(row: int, count: int) -> int:
    """The pair (row, later) lies at `row_start + later`."""
    return (row * (2 * count - row - 3) >> 1) - 1


def row_starts(count: int) -> np.ndarray:
    """`row_start` of every row."""
    return row_start.py_func(np.arange(count), count)  # type: ignore[attr-defined]


def condensed_distances(rows: np.ndarray, team: Team, out: np.ndarray) -> None:
    """Fill `out` with the Euclidean distances between float64 rows."""
    count, width = rows.shape
    cloud = as_cloud(rows)
    if len(out) * (width + 8) < _THREADED_WORK:
        _fill(cloud, 0, count, out)
    else:
        team.map(lambda span: _fill(cloud, *span, out), spans(count, _BAND))


@kernel
def _fill(cloud: Cloud, start: int, stop: int, out: np.ndarray) -> None:
    count, width = cloud.rows.shape
    edge = on_stack(np.float64, LANES)
    strip = LANES * (1 + 128 // width)  # stays in the first-level cache
    for begin in range(start & -LANES, count, strip):
        end = begin + strip if begin + strip < count else count
        for row in range(start, stop if stop < end else end, 2):
            for first in range(begin if begin > row else row & -LANES, end, LANES):
                to_a, to_b = distance_tile(cloud, first, row)
                store_pairs(to_a, row, first, count, edge, out)
                store_pairs(to_b, row + 1, first, count, edge, out)


@inline
def store_pairs(
    distances: Vector, row: int, first: int, count: int, edge: Pointer, out: np.ndarray
) -> None:
    target = pointer(out, row_start(row, count))
    if first > row and first + LANES <= count:
        store(target, first, distances)
        return
    store(edge, 0, distances)
    stop = first + LANES if first + LANES < count else count
    for other in range(first if first > row else row + 1, stop):
        target[other] = edge[other - first]
