"""Fixed uniform samples of rows. A table in memory and one that is streamed take the same rows."""

from functools import lru_cache

import numpy as np

from coterie.compute.checks import read_only

LEARNING_ROWS = 200_000  # whatever is learnt from a sample is learnt from among these


@lru_cache(maxsize=4)
def _drawn(count: int, size: int) -> np.ndarray:
    return read_only(np.sort(np.random.default_rng(0).choice(count, size, replace=False)))


def sample_rows(count: int, most: int, weights: np.ndarray | None = None) -> np.ndarray:
    """All the rows that have weight, or a fixed uniform sample of `most` of them, in order."""
    if count > LEARNING_ROWS and most <= LEARNING_ROWS:
        rows = _drawn(count, LEARNING_ROWS)
        if weights is None or np.count_nonzero(weights[rows]) >= most:
            return rows[sample_rows(len(rows), most, None if weights is None else weights[rows])]
    rows = np.arange(count) if weights is None else np.flatnonzero(weights)
    if len(rows) <= most:
        return rows
    return rows[_drawn(len(rows), most)]
