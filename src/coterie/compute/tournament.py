"""A priority queue over fixed slots: a binary tree in which each node holds its smallest key.

Neither step branches on the data, which makes it faster than a heap. Ties go to the lowest slot.
"""

import numpy as np

from coterie.compute.jit import inline
from coterie.compute.simd import pointer


def tournament(slots: int) -> np.ndarray:
    """A queue in which every key is infinite. Element 1 is always the smallest key."""
    queue = np.empty(2 << (slots - 1).bit_length())
    queue.fill(np.inf)
    return queue


@inline
def set_key(queue: np.ndarray, slot: int, key: float) -> None:
    keys = pointer(queue, 0)
    node = (len(queue) >> 1) + slot
    keys[node] = key
    while node > 1:
        rival = keys[node ^ 1]
        key = rival if rival < key else key
        node >>= 1
        keys[node] = key


@inline
def winner(queue: np.ndarray) -> int:
    """The slot with the smallest key."""
    keys = pointer(queue, 0)
    leaves = len(queue) >> 1
    node = 1
    while node < leaves:
        node = 2 * node + (keys[2 * node + 1] < keys[2 * node])
    return node - leaves
