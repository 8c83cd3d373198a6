"""Points stored so that one vector operation measures `LANES` of them.

`panels[b, column, lane]` is a coordinate of point `b * LANES + lane`. Unused lanes hold infinity.
Distances come from differences, never from |x|² − 2x·y + |y|², so nothing cancels.
"""

import math

import numpy as np

from coterie.compute.jit import inline, kernel, subroutine
from coterie.compute.simd import (
    LANES,
    Pointer,
    Vector,
    convert,
    lane_numbers,
    load,
    minimum,
    multiply_add,
    pointer,
    smallest,
    splat,
    where,
)


def aligned(shape: tuple[int, ...], dtype: type = np.float64) -> np.ndarray:
    """An empty array that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape)


def as_panels(rows: np.ndarray, dtype: type = np.float64) -> np.ndarray:
    shape = (-(-len(rows) // LANES), rows.shape[1], LANES)
    # Aligning takes microseconds, which a job of a few hundred rows would notice.
    panels = aligned(shape, dtype) if rows.size > 1024 else np.empty(shape, dtype)
    _transpose(rows, panels)
    return panels


@kernel
def _transpose(rows: np.ndarray, panels: np.ndarray) -> None:
    count, width = rows.shape
    for point in range(len(panels) * LANES):
        target = coordinates(panels, point)
        for column in range(width):
            target[column * LANES] = rows[point, column] if point < count else np.inf


@inline
def coordinates(panels: np.ndarray, point: int) -> Pointer:
    """Where a point's coordinates start. They lie `LANES` apart."""
    lane = point & (LANES - 1)
    return pointer(panels, (point - lane) * panels.shape[1] + lane)


@inline
def squared_distances(panel: Pointer, point: Pointer, stride: int, width: int) -> Vector:
    """From each point of a panel to one whose coordinates lie `stride` apart."""
    gap = load(panel, 0) - point[0]
    squares = gap * gap
    for column in range(1, width):
        gap = load(panel, column * LANES) - point[column * stride]
        squares = multiply_add(gap, gap, squares)
    return squares


@inline
def keep_lowest(lows: Vector, starts: Vector, values: Vector, first: int) -> tuple[Vector, Vector]:
    """Keep each lane's lowest value so far, and the start of the vector that it came in."""
    return minimum(values, lows), where(values < lows, first, starts)


@inline
def lowest(lows: Vector, starts: Vector) -> tuple[float, int]:
    """The lowest value that `keep_lowest` saw, and its first position."""
    low = smallest(lows)
    positions = starts + convert(lane_numbers(), np.float64)
    return low, int(smallest(where(lows == low, positions, np.inf)))


@subroutine
def first_smallest(values: Pointer, start: int, stop: int) -> int:
    """The first position of the smallest of values[start:stop], which must not be empty."""
    last = stop - LANES
    if last < start:
        found = start
        for position in range(start + 1, stop):
            found = position if values[position] < values[found] else found
        return found
    lows, starts = splat(np.inf), splat(np.float64(start))
    for first in range(start, last, LANES):
        lows, starts = keep_lowest(lows, starts, load(values, first), first)
    lows, starts = keep_lowest(lows, starts, load(values, last), last)
    return lowest(lows, starts)[1]
