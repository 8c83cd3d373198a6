"""Points stored so that one vector operation measures `LANES` of them.

`panels[b, column, lane]` is a coordinate of point `b * LANES + lane`. Unused lanes hold infinity.
Distances come from differences, never from |x|² − 2x·y + |y|², so nothing cancels.
"""

import numpy as np

from coterie.compute.jit import inline, kernel, subroutine
from coterie.compute.simd import (
    LANES,
    Pointer,
    Vector,
    bits,
    load,
    lowest_bit,
    minimum,
    multiply_add,
    pointer,
    smallest,
    store,
)


def aligned(shape: tuple[int, ...], dtype: type = np.float64) -> np.ndarray:
    """An empty array that starts on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.empty(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape)


def as_panels(rows: np.ndarray, dtype: type = np.float64) -> np.ndarray:
    shape = (-(-len(rows) // LANES), rows.shape[1], LANES)
    panels = aligned(shape, dtype) if len(rows) > 512 else np.empty(shape, dtype)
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
def measure(panels: np.ndarray, point: Pointer, start: int, stop: int, out: np.ndarray) -> None:
    """Squared distances from a point in panel layout to the whole panels that hold start..stop."""
    width = panels.shape[1]
    for first in range(start & -LANES, stop, LANES):
        store(out, first, squared_distances(pointer(panels, first * width), point, LANES, width))


@subroutine
def first_smallest(values: Pointer, start: int, stop: int) -> int:
    """The first position of the smallest of values[start:stop], which must not be empty."""
    last = stop - LANES
    found = start
    if last < start:
        for position in range(start + 1, stop):
            found = position if values[position] < values[found] else found
        return found
    lows = load(values, last)
    for position in range(start, last, LANES):
        lows = minimum(load(values, position), lows)
    low = smallest(lows)
    while found < last and not bits(load(values, found) == low):
        found += LANES
    found = found if found < last else last
    # The extra bit keeps the answer in range if the values hold NaN.
    return found + lowest_bit(bits(load(values, found) == low) | 1 << (LANES - 1))
