"""Which rows start a cluster that has fallen empty."""

import math
from collections.abc import Callable, Iterator

import numpy as np


def farthest_rows(
    distances: np.ndarray, count: int, equal: Callable[[np.ndarray, int], np.ndarray]
) -> Iterator[np.ndarray]:
    """Up to `count` distinct rows that are off their centres: farthest, then earliest, first.

    Each comes with its copies, as one row with their summed weight would. `equal(rows, row)` tells
    which of `rows` are copies. `distances` is written over.
    """
    while count and distances.any():
        rank = min(count, len(distances))
        far = np.flatnonzero(distances >= (np.partition(distances, -rank)[-rank] or math.ulp(0)))
        while count and len(far):
            row = far[distances[far].argmax()]
            copies = far[distances[far] == distances[row]]
            yield (copies := copies[equal(copies, row)])
            distances[copies], count = 0, count - 1
            far = far[distances[far] > 0]


def equal_rows(X: np.ndarray, rows: np.ndarray, row: int) -> np.ndarray:
    return (X[rows] == X[row]).all(axis=1)
