"""Each row's nearest among a few points, in one pass with nothing kept.

Rows are centred, rounded to float32 and laid one to a lane. A score, |c|² − 2x·c, then errs by at
most g(|x|² + 2|c|²), with g the rounding of a sum over the columns. Each score is lowered by its
own point's share of that; and as |c|² ≤ 2|x|² + 2|x − c|², what doubt is left about the lowest
follows from the row alone. Points within that doubt are compared by float64 differences.
"""

import math
from typing import NamedTuple

import numpy as np

from coterie.compute import simd
from coterie.compute.checks import EQUAL_WEIGHTS, read_only
from coterie.compute.exact import squared_distance
from coterie.compute.intrinsics import cache_aligned, on_stack, reinterpret, transpose_rows
from coterie.compute.jit import inline, kernel
from coterie.compute.simd import LANES, Pointer, Vector, pointer
from coterie.compute.threads import Team, spans
from coterie.compute.tiles import winner_and_runner_up

UNSURE = -1
_AT_ONCE = 4  # points, whose sums fill eight registers
_FLOOR = 2.0**-100  # scores that differ by less may have underflowed
_CEILING = 2.0**120


class Targets(NamedTuple):
    points: np.ndarray
    origin: np.ndarray  # in the rows' dtype, and repeated so that a vector can start at any column
    scaled: np.ndarray  # for each point: its lowered |c|², and then −2c
    scale: float
    rounding: float


def cycles_per_direct_row(columns: int, points: int) -> float:
    return 8 + columns * 0.8 + points * (0.6 + columns / 16)


def as_targets(points: np.ndarray, dtype: np.dtype) -> Targets:
    """`points` are float64, and `dtype` is that of the rows."""
    (k, columns), limit = points.shape, 100 if dtype.itemsize == 4 else 700
    origin = np.empty(columns + LANES, dtype)
    scaled = np.zeros((-(-k // _AT_ONCE) * _AT_ONCE, 1 + columns), np.float32)
    # The median is not dragged away by a far point, as the mean would be.
    middle, rounding = np.sort(points[:: 1 + k // 16], axis=0), (columns + 8) * 1.02 * 2.0**-24
    scale = _centre(points, middle[len(middle) // 2], rounding, limit, origin, scaled)
    return Targets(points, origin, scaled, scale, rounding)


@kernel
def _centre(
    points: np.ndarray,
    middle: np.ndarray,
    rounding: float,
    limit: int,
    origin: np.ndarray,
    scaled: np.ndarray,
) -> float:
    (k, columns), reach = points.shape, 0.0
    for at in range(len(origin)):
        origin[at] = middle[at] if at < columns else origin[at - columns]
    for point in range(k):
        for column in range(columns):
            reach = max(reach, abs(points[point, column] - origin[column]))
    scale = 2.0 ** min(max(20 - math.floor(math.log2(reach or 1.0)), -limit), limit)
    for point in range(k):
        squared = 0.0
        for column in range(columns):
            value = (points[point, column] - origin[column]) * scale
            scaled[point, 1 + column], squared = -2 * value, squared + value * value
        scaled[point, 0] = squared * (1 - 2 * rounding) if squared < _CEILING else np.nan
    return scale


def label_rows(
    X: np.ndarray, targets: Targets, team: Team, weights: np.ndarray | None = None
) -> tuple[np.ndarray, float]:
    """Each row's nearest point, the first of equals; `UNSURE` where a value is out of range.

    With `weights`, which are empty if equal, also the weighted sum of squared distances to them.
    """
    (count, columns), k = X.shape, len(targets.points)
    if count < LANES:
        X = read_only(X.take(np.arange(LANES), axis=0, mode="clip"))
    labels, cycles = np.empty(len(X), np.int32), cycles_per_direct_row(columns, k)
    arguments = X, EQUAL_WEIGHTS if weights is None else weights, weights is not None, targets

    def label(span: tuple[int, int]) -> float:
        scratch = np.empty((2 * columns + len(targets.scaled) + 8) * LANES, np.float32)
        return _label(*arguments, scratch, labels, *span)

    size = min(max(count / 16, 1.5e5 / cycles), 1e8 / cycles)
    errors = team.map(label, spans(count, math.ceil(size / LANES) * LANES))
    return labels[:count], sum(errors)


@inline
def _fill_tile(
    values: Pointer, columns: int, targets: Targets, flat: Pointer, tile: Pointer
) -> None:
    column, step, lanes = 0, LANES % columns, on_stack(np.int32, LANES)
    for at in range(0, columns * LANES, LANES):
        centred = (simd.load(values, at) - simd.load(targets.origin, column)) * targets.scale
        simd.store(flat, at, simd.convert(centred, np.float32))
        column = column + step if column + step < columns else column + step - columns
    simd.store(lanes, 0, simd.lane_numbers())
    transpose_rows(reinterpret(flat, np.int32), columns, lanes, reinterpret(tile, np.int32))


@inline
def _score(tile: Pointer, columns: int, scaled: np.ndarray, scores: Pointer) -> Vector:
    """Write each point's scores, and return the rows' squared lengths."""
    width, even = columns + 1, simd.splat(np.float32(0))
    odd = simd.load(tile, 0) * simd.load(tile, 0) if columns % 2 else even
    for column in range(columns % 2, columns, 2):
        first, second = simd.load(tile, column * LANES), simd.load(tile, (column + 1) * LANES)
        even, odd = simd.multiply_add(first, first, even), simd.multiply_add(second, second, odd)
    for point in range(0, len(scaled), _AT_ONCE):
        four = pointer(scaled, point * width)
        a, b = simd.splat(four[0]), simd.splat(four[width])
        c, d = simd.splat(four[2 * width]), simd.splat(four[3 * width])
        for column in range(1, width):
            rows = simd.load(tile, (column - 1) * LANES)
            a = simd.multiply_add(rows, four[column], a)
            b = simd.multiply_add(rows, four[width + column], b)
            c = simd.multiply_add(rows, four[2 * width + column], c)
            d = simd.multiply_add(rows, four[3 * width + column], d)
        simd.store(scores, point * LANES, a)
        simd.store(scores, (point + 1) * LANES, b)
        simd.store(scores, (point + 2) * LANES, c)
        simd.store(scores, (point + 3) * LANES, d)
    return even + odd


@inline
def _settle(row: Pointer, targets: Targets, scores: Pointer, limit: float) -> int:
    (k, columns), winner, least = targets.points.shape, UNSURE, np.inf
    for point in range(k if limit < _CEILING else 0):
        if not scores[point * LANES] > limit:
            own = pointer(targets.points, point * columns)
            squared = squared_distance(row, own, columns, targets.scale * 2.0**300)
            if squared < least:
                winner, least = point, squared
    return winner


@kernel
def _label(
    X: np.ndarray,
    weights: np.ndarray,
    measure: bool,
    targets: Targets,
    scratch: np.ndarray,
    labels: np.ndarray,
    start: int,
    stop: int,
) -> float:
    (k, columns), error = targets.points.shape, 0.0
    flat = cache_aligned(pointer(scratch, 0))
    tile, scores = pointer(flat, (columns + 1) * LANES), pointer(flat, (2 * columns + 5) * LANES)
    winners, limits = on_stack(np.int32, LANES), on_stack(np.float32, LANES)
    for own_first in range(start, stop, LANES):
        first = own_first if own_first + LANES <= len(X) else len(X) - LANES
        _fill_tile(pointer(X, first * columns), columns, targets, flat, tile)
        length = _score(tile, columns, targets.scaled, scores)
        lowest, sound = simd.splat(np.float32(np.inf)), length < _CEILING
        for point in range(k):
            score = simd.load(scores, point * LANES)
            lowest, sound = simd.minimum(score, lowest), sound & (score == score)
        winner, runner_up = winner_and_runner_up(scores, k, lowest)
        doubt = simd.multiply_add(length, 20.0, lowest * 9.0) * targets.rounding + _FLOOR
        limit = simd.where(sound, lowest + doubt, np.inf)
        simd.store(winners, 0, winner)
        doubtful = ~simd.bits(runner_up > limit) & ((1 << LANES) - 1)
        simd.store(limits, 0, limit)
        while doubtful:
            lane = simd.lowest_bit(doubtful)
            doubtful &= doubtful - 1
            row = pointer(X, (first + lane) * columns)
            winners[lane] = _settle(row, targets, pointer(scores, lane), limits[lane])
        if first == own_first:
            simd.store(labels, first, simd.load(winners, 0))
        for at in range(own_first, stop if first < own_first else 0):
            labels[at] = winners[at - first]
        for at in range(own_first, min(first + LANES, stop) if measure else 0):
            point = pointer(targets.points, max(winners[at - first], 0) * columns)
            squared = squared_distance(pointer(X, at * columns), point, columns, 1.0)
            error += squared * weights[at] if weights.size else squared
    return error
