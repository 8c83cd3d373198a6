"""How far two groupings of the same rows agree. Labels count from 0."""

import numpy as np


def cross_table(
    first: np.ndarray, second: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """The rows that each group of `first` shares with each group of `second`."""
    shape = int(first.max()) + 1, int(second.max()) + 1
    pairs = first.astype(np.intp) * shape[1] + second
    return np.bincount(pairs, weights, shape[0] * shape[1]).reshape(shape)


def best_jaccard(
    first: np.ndarray, second: np.ndarray, k: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """For each of the k groups of `first`, its overlap with its best match; NaN if it is absent."""
    shared = cross_table(first, second, weights)
    sizes = shared.sum(axis=1)
    either = sizes[:, None] + shared.sum(axis=0) - shared
    overlaps = np.full(k, np.nan)
    present = np.flatnonzero(sizes)
    overlaps[present] = (shared[present] / either[present]).max(axis=1)
    return overlaps


def adjusted_rand(first: np.ndarray, second: np.ndarray) -> float:
    """Hubert and Arabie's index: 1 for the same grouping, about 0 for unrelated ones."""
    shared = cross_table(first, second).astype(float)
    both, left, right, total = (
        float(np.sum(counts * (counts - 1)))
        for counts in (shared, shared.sum(axis=1), shared.sum(axis=0), shared.sum())
    )
    chance = left * right / total
    room = (left + right) / 2 - chance
    return (both - chance) / room if room else 1.0


def pair_off(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each group of `first`, a different group of `second`, largest overlaps first."""
    found = cross_table(first, second)
    size = max(found.shape)
    shared = np.zeros((size, size))
    shared[: found.shape[0], : found.shape[1]] = found
    partners = np.zeros(size, np.intp)
    for _ in range(size):
        row, column = np.unravel_index(shared.argmax(), shared.shape)
        partners[row] = column
        shared[row] = shared[:, column] = -1
    return partners[: found.shape[0]]
