"""One column's values, summed by segment in a single pass. A gap (NaN) counts for nothing."""

import numpy as np

from coterie.compute import simd
from coterie.compute.checks import EQUAL_WEIGHTS, read_only
from coterie.compute.jit import kernel
from coterie.compute.simd import LANES, pointer

_STRIPES = 4  # neighbouring rows add to different totals, so that none waits for the last


def segment_sums(
    values: np.ndarray,
    segments: np.ndarray,
    origins: np.ndarray,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """Three rows of weighted sums: of 1, of value less segment's origin, and of that squared."""
    totals = np.zeros((_STRIPES, len(origins), simd.SHORT))
    _sum(
        _plain(values, np.float64),
        _plain(segments, np.int32),
        _plain(origins, np.float64),
        EQUAL_WEIGHTS if weights is None else _plain(weights, np.float64),
        totals,
    )
    return totals.sum(axis=0).T[:3]


def count_above(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    counts, whole = np.zeros(len(edges), np.int64), len(values) & -LANES
    _count_above(_plain(values, np.float64), _plain(edges, np.float64), counts)
    return counts + (values[whole:, None] > edges).sum(axis=0)


def _plain(array: np.ndarray, dtype: type) -> np.ndarray:
    return read_only(np.ascontiguousarray(array, dtype))


@kernel
def _sum(
    values: np.ndarray,
    segments: np.ndarray,
    origins: np.ndarray,
    weights: np.ndarray,
    totals: np.ndarray,
) -> None:
    for row in range(len(values)):
        segment, weight = segments[row], weights[row] if weights.size else 1.0
        apart = values[row] - pointer(origins, segment)[0]
        if apart == apart:
            own = pointer(totals, ((row & (_STRIPES - 1)) * len(origins) + segment) * simd.SHORT)
            own[0] += weight
            own[1] += weight * apart
            own[2] += weight * apart * apart


@kernel
def _count_above(values: np.ndarray, edges: np.ndarray, counts: np.ndarray) -> None:
    """Among the values that fill whole vectors. A run of them stays in the cache for every edge."""
    whole, run = len(values) & -LANES, 128 * LANES
    for first in range(0, whole, run):
        for edge in range(len(edges)):
            above = simd.splat(0.0)
            for at in range(first, min(first + run, whole), LANES):
                above = above + simd.where(simd.load(values, at) > edges[edge], simd.splat(1.0), 0)
            counts[edge] += int(simd.total(above))
