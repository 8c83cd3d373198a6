"""Condensed distances, checked and in a safe range: given, copied from a square, or measured."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from coterie.compute.checks import read_only
from coterie.compute.condensed import row_start, row_starts
from coterie.compute.jit import kernel
from coterie.compute.memory import require_memory
from coterie.compute.progress import report
from coterie.compute.simd import (
    LANES,
    largest,
    load,
    maximum,
    minimum,
    pointer,
    smallest,
    splat,
    total,
)
from coterie.compute.threads import Team, spans
from coterie.hierarchy.measures import MEASURES, measure

Metric = str | Callable[[np.ndarray, np.ndarray], float]

_MAHALANOBIS = ("mahalanobis", "mahal", "mah")
_THREADED_ROWS = 400
_LINEAR_MEMORY = (
    "Rows with the euclidean, seuclidean, sqeuclidean, cosine or correlation metric need no "
    "matrix. Otherwise cluster a sample."
)


@dataclass(slots=True)
class Distances:
    y: np.ndarray
    count: int
    negative: bool
    exponent: int = 0

    def between(self, row: int, others: np.ndarray, starts: np.ndarray) -> np.ndarray:
        return self.y[starts[np.minimum(row, others)] + np.maximum(row, others)]

    def select(self, chosen: np.ndarray) -> "Distances":
        require_matrix(len(chosen), 4 * len(chosen) ** 2)
        starts, y = row_starts(self.count), np.empty(len(chosen) * (len(chosen) - 1) // 2)
        for at, start in enumerate(row_starts(len(chosen)).tolist()):
            y[start + at + 1 : start + len(chosen)] = self.y[starts[chosen[at]] + chosen[at + 1 :]]
        return replace(self, y=read_only(y), count=len(chosen))


def require_matrix(count: int, size: int) -> None:
    require_memory(size, f"Clustering a matrix of distances between {count:,} rows", _LINEAR_MEMORY)


def safe_exponent(peak: float) -> int:
    # Scaling to a large size leaves the most room for small differences.
    return 0 if peak == 0 or 1e-60 < peak < 1e120 else math.frexp(peak)[1] - 400


def upper_triangle(square: np.ndarray) -> np.ndarray:
    """As scikit-learn reads a matrix of distances."""
    count = len(square)
    if count != square.shape[1]:
        raise ValueError(f"Distance matrix should be square, got matrix of shape {square.shape}.")
    require_matrix(count, 4 * count * count)
    _copy_upper(square, y := np.empty(count * (count - 1) // 2))
    return y


@kernel
def _copy_upper(square: np.ndarray, y: np.ndarray) -> None:
    count = len(square)
    for row in range(count):
        source, target = pointer(square, row * count), pointer(y, row_start(row, count))
        for other in range(row + 1, count):
            target[other] = source[other]


def as_distances(y: np.ndarray, team: Team) -> Distances:
    count = (1 + math.isqrt(1 + 8 * len(y))) // 2
    if count < 2 or count * (count - 1) // 2 != len(y):
        raise ValueError(
            f"{len(y)} values are not the condensed distances of any number of rows, n(n − 1)/2. "
            "To cluster the values themselves, pass them as one column: y.reshape(-1, 1)."
        )
    y = read_only(y) if y.flags.writeable else y
    if len(y) < 1 << 22:
        low, high = _extent(y)
    else:
        ends = team.map(lambda span: _extent(y[span[0] : span[1]]), spans(len(y), 1 << 21))
        low, high = np.min(ends), np.max(ends)
    if not (math.isfinite(low) and math.isfinite(high)):
        at = int(np.argmin(np.isfinite(y)))
        starts = row_starts(count)
        row = int(np.searchsorted(starts + count, at, side="right"))
        raise ValueError(
            "The condensed distance matrix must contain only finite values, but the distance "
            f"between rows {row} and {at - starts[row]} is {y[at]}."
        )
    if exponent := safe_exponent(max(high, -low)):
        require_matrix(count, 8 * len(y))
        y = read_only(np.ldexp(y, -exponent))
    return Distances(y, count, low < 0, exponent)


@kernel
def _extent(y: np.ndarray) -> tuple[float, float]:
    """The smallest and largest value; both NaN if any value is not finite."""
    lows = highs = splat(y[0])
    zeros = splat(0.0)
    for at in range(0, len(y) - LANES + 1, LANES):
        values = load(y, at)
        lows, highs, zeros = minimum(values, lows), maximum(values, highs), zeros + values * 0.0
    for at in range(len(y) & -LANES, len(y)):
        lows, highs, zeros = minimum(y[at], lows), maximum(y[at], highs), zeros + y[at] * 0.0
    return smallest(lows) + total(zeros), largest(highs) + total(zeros)


def measure_rows(rows: np.ndarray, metric: Metric, team: Team) -> np.ndarray:
    count = len(rows)
    require_matrix(count, 8 * count * count)  # the distances, and as much again to merge them
    if metric in MEASURES:
        return measure(rows, str(metric), team)
    from scipy.spatial.distance import cdist, pdist

    if count < _THREADED_ROWS or not isinstance(metric, str) or metric in _MAHALANOBIS:
        return pdist(rows, metric)
    y, starts = np.empty(count * (count - 1) // 2), row_starts(count)

    def fill(span: tuple[int, int]) -> None:
        first, stop = span
        table = cdist(rows[first:stop], rows[first:], metric)
        for row in range(first, stop):
            y[starts[row] + row + 1 : starts[row] + count] = table[row - first, row - first + 1 :]
        report("Measuring distances", starts[stop - 1] + count, len(y))

    team.map(fill, spans(count, 32))
    return y
