"""Float64 arithmetic that loses nothing to offsets: direct differences and compensated sums."""

import math
from typing import Any

import numpy as np

from coterie.compute import simd
from coterie.compute.checks import require_finite
from coterie.compute.jit import inline, kernel
from coterie.compute.simd import LANES, SHORT, Pointer, Vector, pointer
from coterie.compute.threads import Team, row_spans

EXACT_BITS = 400


def exact_scale_for(largest: float) -> float:
    """A power of two at which squares of values up to `largest` neither overflow nor vanish."""
    return 2.0 ** min(EXACT_BITS - math.frexp(largest)[1], 1000)


@inline
def load_wide(values: Pointer, at: int) -> Vector:
    return simd.convert(simd.load(values, at), np.float64)


@inline
def squared_distance(row: Pointer, centre: Pointer, columns: int, scale: float) -> float:
    squared, whole = 0.0, columns & -LANES
    if whole:
        sums = simd.splat(0.0)
        for at in range(0, whole, LANES):
            apart = (load_wide(row, at) - load_wide(centre, at)) * scale
            sums = simd.multiply_add(apart, apart, sums)
        squared = simd.total(sums)
    for at in range(whole, columns, SHORT):
        rest = (simd.load_short(row, at, columns) - simd.load_short(centre, at, columns)) * scale
        squared += simd.total(rest * rest)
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


def unit_rows(X: np.ndarray, team: Team) -> tuple[np.ndarray, np.ndarray]:
    """The rows at length 1, in X's dtype, and the lengths that they had. Zeros stay zeros."""
    directions, lengths = np.empty_like(X), np.empty(len(X))
    origin = np.zeros(X.shape[1])
    pieces = row_spans(*X.shape) if len(X) else []
    team.map(lambda span: _to_unit_rows(X, origin, directions, lengths, *span), pieces)
    if np.isnan(lengths.sum()):
        require_finite(X)
    return directions, lengths


@inline
def to_unit_length(row: Pointer, origin: Pointer, columns: int, direction: Pointer) -> float:
    """Returns the length, or NaN if a value is not finite. `origin` holds zeros."""
    scale, squared = 1.0, squared_distance(row, origin, columns, 1.0)
    if not 2.0**-900 < squared < 2.0**900:
        scale = 2.0**-600 if squared > 1 else 2.0**600
        squared = squared_distance(row, origin, columns, scale)
    length = math.sqrt(squared)
    factor = 1 / length if length > 0 else 0.0
    for column in range(columns):
        direction[column] = row[column] * scale * factor
    return length / scale if length < np.inf else np.nan


@kernel
def _to_unit_rows(
    X: np.ndarray,
    origin: np.ndarray,
    directions: np.ndarray,
    lengths: np.ndarray,
    start: int,
    stop: int,
) -> None:
    columns = X.shape[1]
    for row in range(start, stop):
        values, direction = pointer(X, row * columns), pointer(directions, row * columns)
        lengths[row] = to_unit_length(values, pointer(origin, 0), columns, direction)


@inline
def add_product(high: Any, low: Any, value: Any, weight: float) -> tuple[Any, Any]:
    """Add value * weight to a sum that is held as high + low, about 32 digits (Knuth's two-sum)."""
    after = high + value * weight
    minus_taken = high - after
    return after, low + ((high - (after + minus_taken)) + simd.fused(value, weight, minus_taken))


@inline
def quotient(high: float, low: float, divisor_high: float, divisor_low: float) -> float:
    """The ratio of two such sums. The mean of equal values comes out as that very value."""
    reciprocal = 1 / (divisor_high + divisor_low)
    estimate = (high + low) * reciprocal
    remainder = simd.fused(-estimate, divisor_high, high) + (low - estimate * divisor_low)
    return estimate + remainder * reciprocal
