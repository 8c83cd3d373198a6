"""The order of a k-d tree: every aligned run of 2^j · `LANES` rows is one cell.

The tree needs no pointers, since a cell is a range of positions. Cells are split at a median along
the column that varies most in a sample.
"""

import numpy as np

from coterie.compute.jit import kernel, subroutine
from coterie.compute.simd import LANES, Pointer, pointer
from coterie.compute.threads import Team, spans

_CELL_PER_TASK = 1 << 12  # small enough to stay in the cache while it is split to the end


def tree_order(rows: np.ndarray, team: Team) -> np.ndarray:
    count, width = rows.shape
    order, keys = np.arange(count, dtype=np.int32), np.empty(count)

    def split(cell: int, down_to: int) -> None:
        team.map(
            lambda span: _split(rows, order, keys, *span, cell, down_to, np.empty((2, width))),
            spans(count, cell),
        )

    cell = max(_CELL_PER_TASK, 1 << (count - 1).bit_length())
    while cell > _CELL_PER_TASK and (cell > 1 << 16 or count < 4 * team.size * cell):
        split(cell, cell // 2)
        cell //= 2
    split(cell, LANES)
    return order


@kernel
def _split(
    rows: np.ndarray,
    order: np.ndarray,
    keys: np.ndarray,
    start: int,
    stop: int,
    cell: int,
    down_to: int,
    moments: np.ndarray,
) -> None:
    width, row, key = rows.shape[1], pointer(order, 0), pointer(keys, 0)
    for first in range(start, stop, down_to):
        size = cell
        while size > down_to:  # every cell that starts here, largest first
            if first & (size - 1) == 0 and first + (size >> 1) < stop:
                end = first + size if first + size < stop else stop
                column = pointer(rows, _widest(rows, row, first, end, moments))
                for at in range(first, end):
                    key[at] = column[row[at] * width]
                _select(key, row, first, end, first + (size >> 1))
            size >>= 1


@subroutine
def _widest(rows: np.ndarray, row: Pointer, start: int, stop: int, moments: np.ndarray) -> int:
    width = rows.shape[1]
    sums, squares = pointer(moments, 0), pointer(moments, width)
    origin = pointer(rows, row[start] * width)
    for column in range(width):
        sums[column] = squares[column] = 0.0
    samples = 0
    for at in range(start, stop, 1 + ((stop - start) >> 6)):
        point = pointer(rows, row[at] * width)
        samples += 1
        for column in range(width):
            gap = point[column] - origin[column]
            sums[column] += gap
            squares[column] += gap * gap
    widest, most = 0, -1.0
    for column in range(width):
        spread = squares[column] * samples - sums[column] * sums[column]
        if spread > most:
            widest, most = column, spread
    return widest


@subroutine
def _select(key: Pointer, row: Pointer, start: int, stop: int, middle: int) -> None:
    """Reorder so that no key before `middle` exceeds one from `middle` on."""
    draw = start
    while start < middle < stop:
        draw = (draw * 1103515245 + 12345) & 0x7FFFFFFF  # so that no pattern is slow
        third = (stop - start) // 3
        at = start + (draw * third >> 31)
        a, b, c = key[at], key[at + third], key[at + 2 * third]
        low, high = (a, b) if a < b else (b, a)
        pivot = low if c < low else high if c > high else c
        boundary = _partition(key, row, start, stop, pivot, False)
        if boundary == start:
            boundary = _partition(key, row, start, stop, pivot, True)
            if boundary >= middle:
                return
        if boundary < middle:
            start = boundary
        else:
            stop = boundary


@subroutine
def _partition(key: Pointer, row: Pointer, start: int, stop: int, pivot: float, ties: bool) -> int:
    boundary = start
    for at in range(start, stop):  # always swapping is faster than a branch that is a coin toss
        value, name = key[at], row[at]
        key[at], row[at] = key[boundary], row[boundary]
        key[boundary], row[boundary] = value, name
        boundary += value <= pivot if ties else value < pivot
    return boundary
