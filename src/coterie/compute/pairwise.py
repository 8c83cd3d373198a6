"""Euclidean distances between all pairs, by direct differences, so that offsets cost no digits."""

import math

import numpy as np

from coterie.compute import simd
from coterie.compute.checks import read_only, require_finite
from coterie.compute.intrinsics import on_stack
from coterie.compute.jit import inline, kernel
from coterie.compute.simd import LANES, Pointer, Vector, pointer
from coterie.compute.threads import Team, spans

AT_ONCE = 3  # rows against one panel: in float64 their sums take twelve registers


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


def as_panels(points: np.ndarray) -> np.ndarray:
    """Points in panels of `LANES`, one to a lane: shape (panels, columns, LANES)."""
    padded = np.zeros((-(-len(points) // LANES) * LANES, points.shape[1]), points.dtype)
    padded[: len(points)] = points
    return padded.reshape(-1, LANES, points.shape[1]).transpose(0, 2, 1).copy()


@inline
def to_three_rows(panel: Pointer, X: np.ndarray, first: int) -> tuple[Vector, Vector, Vector]:
    """The distances from a panel to three consecutive rows. Past the end, `first` repeats."""
    columns = X.shape[1]
    a = pointer(X, first * columns)
    b = pointer(a, columns if first + 1 < len(X) else 0)
    c = pointer(a, 2 * columns if first + 2 < len(X) else 0)
    to_a = to_b = to_c = simd.splat(X.dtype.type(0))
    for column in range(columns):
        values = simd.load(panel, column * LANES)
        from_a, from_b, from_c = values - a[column], values - b[column], values - c[column]
        to_a = simd.multiply_add(from_a, from_a, to_a)
        to_b = simd.multiply_add(from_b, from_b, to_b)
        to_c = simd.multiply_add(from_c, from_c, to_c)
    return simd.sqrt(to_a), simd.sqrt(to_b), simd.sqrt(to_c)


def distance_matrix(X: np.ndarray, points: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
    """The distance from each row of X to each point, in X's dtype."""
    (rows, others), factor = in_safe_range(X, points.astype(X.dtype))
    panels = as_panels(others)
    distances = np.empty((len(X), len(points)), rows.dtype)
    size = max(1, 3_000_000 // (len(panels) * LANES * (X.shape[1] + 8))) * AT_ONCE
    with Team(n_jobs) as team:
        team.map(lambda span: _fill(rows, panels, distances, *span), spans(len(X), size))
    return distances if factor == 1 else (distances / factor).astype(X.dtype)


@inline
def _write(distances: np.ndarray, row: int, first: int, values: Vector, spare: Pointer) -> None:
    count = distances.shape[1] - first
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
    run = 16 * AT_ONCE  # these rows and one panel stay in the cache together
    for first_row in range(start, stop, run):
        for index in range(len(panels)):
            panel = pointer(panels, index * X.shape[1] * LANES)
            for row in range(
                first_row, first_row + run if first_row + run < stop else stop, AT_ONCE
            ):
                to_a, to_b, to_c = to_three_rows(panel, X, row)
                _write(distances, row, index * LANES, to_a, spare)
                _write(distances, row + 1, index * LANES, to_b, spare)
                _write(distances, row + 2, index * LANES, to_c, spare)
