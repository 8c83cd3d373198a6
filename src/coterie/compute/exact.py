"""Float64 arithmetic that loses nothing to offsets: direct differences and compensated sums."""

import numpy as np

from coterie.compute.intrinsics import fused_multiply_add
from coterie.compute.jit import inline, kernel, reduction
from coterie.compute.simd import Pointer, pointer
from coterie.compute.threads import Team, row_spans


@reduction
def squared_distance(row: Pointer, centre: Pointer, columns: int, scale: float) -> float:
    squared = 0.0
    for column in range(columns):
        difference = (row[column] - centre[column]) * scale
        squared += difference * difference
    return squared


def distances_to_own_centres(
    X: np.ndarray,
    weights: np.ndarray,
    centres: np.ndarray,
    labels: np.ndarray,
    scale: float,
    team: Team,
    out: np.ndarray | None = None,
) -> float:
    """The weighted sum of each row's squared distance to `centres[label]`; `out` gets each one."""
    arguments = X, weights, centres, labels, scale, np.empty(0) if out is None else out
    return sum(team.map(lambda span: _to_own_centres(*arguments, *span), row_spans(*X.shape)))


@kernel
def _to_own_centres(
    X: np.ndarray,
    weights: np.ndarray,
    centres: np.ndarray,
    labels: np.ndarray,
    scale: float,
    out: np.ndarray,
    start: int,
    stop: int,
) -> float:
    columns, total = X.shape[1], 0.0
    for row in range(start, stop):
        centre = pointer(centres, labels[row] * columns)
        squared = squared_distance(pointer(X, row * columns), centre, columns, scale)
        total += squared * weights[row] if weights.size else squared
        if out.size:
            out[row] = squared
    return total


@inline
def add_exactly(high: Pointer, low: Pointer, at: int, value: float, remainder: float) -> None:
    """Add value + remainder to a sum that is held as high + low, about 32 digits (Knuth)."""
    before = high[at]
    after = before + value
    taken = after - before
    high[at] = after
    low[at] += (before - (after - taken)) + (value - taken) + remainder


@inline
def add_product(high: Pointer, low: Pointer, at: int, value: float, weight: float) -> None:
    product = value * weight
    add_exactly(high, low, at, product, fused_multiply_add(value, weight, -product))


@inline
def quotient(high: float, low: float, divisor_high: float, divisor_low: float) -> float:
    """The ratio of two such sums. The mean of equal values comes out as that very value."""
    reciprocal = 1 / (divisor_high + divisor_low)
    estimate = (high + low) * reciprocal
    remainder = fused_multiply_add(-estimate, divisor_high, high) + (low - estimate * divisor_low)
    return estimate + remainder * reciprocal
