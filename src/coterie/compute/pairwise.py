"""Euclidean distances between all pairs, by direct differences, so that offsets cost no digits."""

import math

import numpy as np

from coterie.compute import simd
from coterie.compute.checks import read_only, require_finite
from coterie.compute.intrinsics import add_squared_gaps, on_stack
from coterie.compute.jit import inline, kernel
from coterie.compute.panels import as_panels
from coterie.compute.simd import LANES, Pointer, Vector, pointer
from coterie.compute.threads import Team, spans

AT_ONCE = 2  # rows against one panel: in float64, the sums of more would not fit in registers


def in_safe_range(*arrays: np.ndarray) -> tuple[list[np.ndarray], float]:
    """The arrays times a power of two, if their squares need that, and the factor."""
    sizes = [max(-float(array.min()), float(array.max())) for array in arrays]
    for array, size in zip(arrays, sizes, strict=True):
        if not math.isfinite(size):
            require_finite(array)
    exponent = math.frexp(max(sizes))[1]
    if abs(exponent) <= np.finfo(arrays[0].dtype).maxexp // 4:
        return list(arrays), 1.0
    factor = 2.0 ** min(400 - exponent, 1000)
    return [read_only(array.astype(np.float64) * factor) for array in arrays], factor


@inline
def to_two_rows(panel: Pointer, X: np.ndarray, first: int) -> tuple[Vector, Vector]:
    """The squared distances from a panel to a row and the next; at the end, to the last twice."""
    columns = X.shape[1]
    a = pointer(X, first * columns)
    b = pointer(a, columns if first + 1 < len(X) else 0)
    to_a = to_b = simd.splat(X.dtype.type(0))
    for column in range(columns):
        values = simd.load(panel, column * LANES)
        to_a, to_b = add_squared_gaps(to_a, to_b, values, a[column], b[column])
    return to_a, to_b


def distance_matrix(X: np.ndarray, points: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
    """The distance from each row of X to each point, in X's dtype."""
    (rows, others), factor = in_safe_range(X, read_only(points.astype(X.dtype)))
    panels = as_panels(others, others.dtype.type)
    distances = np.empty((len(X), len(points)), rows.dtype)
    size = max(1, 3_000_000 // (len(panels) * LANES * (X.shape[1] + 8))) * AT_ONCE
    with Team(n_jobs) as team:
        team.map(lambda span: _fill(rows, panels, distances, *span), spans(len(X), size))
    return distances if factor == 1 else (distances / factor).astype(X.dtype)


@inline
def _write(distances: np.ndarray, row: int, first: int, squared: Vector, spare: Pointer) -> None:
    values, count = simd.sqrt(squared), distances.shape[1] - first
    if row >= len(distances):
        return
    target = pointer(distances, row * distances.shape[1] + first)
    if count >= LANES:
        simd.store(target, 0, values)
    else:
        simd.store(spare, 0, values)
        for lane in range(count):
            target[lane] = spare[lane]


@kernel
def _fill(X: np.ndarray, panels: np.ndarray, distances: np.ndarray, start: int, stop: int) -> None:
    spare = on_stack(X.dtype.type, LANES)
    run = 24 * AT_ONCE  # these rows and one panel stay in the cache together
    for first_row in range(start, stop, run):
        for index in range(len(panels)):
            panel = pointer(panels, index * X.shape[1] * LANES)
            for row in range(
                first_row, first_row + run if first_row + run < stop else stop, AT_ONCE
            ):
                to_a, to_b = to_two_rows(panel, X, row)
                _write(distances, row, index * LANES, to_a, spare)
                _write(distances, row + 1, index * LANES, to_b, spare)
