"""Equal rows, which every linkage merges first and which would only slow its searches."""

import numpy as np

from coterie.compute.jit import kernel
from coterie.compute.simd import pointer


def first_copies(rows: np.ndarray) -> np.ndarray:
    """For each float64 row, the first row with the same bits."""
    firsts = np.empty(len(rows), np.int32)
    _look_up(rows.view(np.uint64), np.full(2 << len(rows).bit_length(), -1, np.int32), firsts)
    return firsts


@kernel
def _look_up(words: np.ndarray, table: np.ndarray, firsts: np.ndarray) -> None:
    count, width = words.shape
    last = len(table) - 1
    for row in range(count):  # hashing ahead lets the cache misses of the look-ups overlap
        mixed = np.uint64(0)
        for column in range(width):
            mixed += words[row, column]
            for _ in range(2):
                mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
        firsts[row] = np.int64(mixed >> np.uint64(32)) & last
    slots = pointer(table, 0)
    for row in range(count):
        slot, own = np.int64(firsts[row]), pointer(words, row * width)
        while slots[slot] >= 0:
            other, column = pointer(words, slots[slot] * width), 0
            while column < width and own[column] == other[column]:
                column += 1
            if column == width:
                break
            slot = (slot + 1) & last
        if slots[slot] < 0:
            slots[slot] = row
        firsts[row] = slots[slot]
