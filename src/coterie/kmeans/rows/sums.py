"""Each cluster's mean, kept up to date from the rows that move.

The sums carry about 32 digits, so a mean is right to the last bit however many rows have come and
gone, even far ones. Rows are summed in order within stripes that depend on the shape of the job
alone, and then the stripes in order, so the thread count changes nothing.
"""

import math

import numpy as np

from coterie.compute import simd
from coterie.compute.exact import add_product, load_wide, quotient, squared_distance
from coterie.compute.intrinsics import prefetch
from coterie.compute.jit import inline, kernel
from coterie.compute.simd import LANES, SHORT, Pointer, pointer
from coterie.compute.threads import Team, spans
from coterie.kmeans.rows.protocol import Step
from coterie.kmeans.rows.state import BLOCK_ROWS, FRESH, ROW_BITS, State

_CELLS_PER_TASK = 200_000


def summarise(state: State) -> Step:
    return step_from(state.sums, state.centres, state.exact_scale, state.X.dtype.itemsize == 4)


def step_from(
    sums: np.ndarray, centres: np.ndarray, scale: float, single: bool, team: Team | None = None
) -> Step:
    """The step that the stripes' sums come to. `single` rounds the means to float32."""
    k = len(centres)
    means, weights = np.empty_like(centres), np.empty(k)

    def finish(span: tuple[int, int]) -> tuple[float, float, int]:
        totals = np.empty(sums.shape[2:])
        return _means(sums, totals, centres, scale, single, means, weights, *span)

    if team is None or centres.size < _CELLS_PER_TASK:
        return Step(means, weights, *finish((0, k)))
    pieces = spans(k, max(-(-_CELLS_PER_TASK // (2 * centres.shape[1])), k // 8))
    shift, gain, empty = map(sum, zip(*team.map(finish, pieces), strict=True))
    return Step(means, weights, shift, gain, empty)


@inline
def _add_row(high: Pointer, low: Pointer, row: Pointer, columns: int, weight: float) -> None:
    """Add a row to a cluster's sums; with a negative weight, take it out."""
    high[0], low[0] = add_product(high[0], low[0], 1.0, weight)
    high[1] += math.copysign(1.0, weight)
    high, low, whole = pointer(high, SHORT), pointer(low, SHORT), columns & -LANES
    for at in range(0, whole, LANES):
        values = load_wide(row, at)
        sums = add_product(simd.load(high, at), simd.load(low, at), values, weight)
        simd.store(high, at, sums[0])
        simd.store(low, at, sums[1])
    for at in range(whole, columns, SHORT):
        before = simd.load_short(high, at, at + SHORT), simd.load_short(low, at, at + SHORT)
        after = add_product(before[0], before[1], simd.load_short(row, at, columns), weight)
        simd.store(high, at, after[0])
        simd.store(low, at, after[1])


@inline
def _add(state: State, stripe: int, label: int, row: int, sign: float) -> None:
    (k, columns), width = state.centres.shape, state.sums.shape[3]
    high = pointer(state.sums, (stripe * k + label) * 2 * width)
    weight = sign * pointer(state.weights, row)[0] if state.weights.size else sign
    _add_row(high, pointer(high, width), pointer(state.X, row * columns), columns, weight)


@inline
def follow_moves(state: State, stripe: int, block: int, moves: Pointer, count: int) -> None:
    """Take in one block's moves; in the first round, all its rows."""
    block_rows, columns = state.bounds.shape[2], state.X.shape[1]
    start, labels = block * block_rows, pointer(state.labels, 0)
    if state.round[FRESH]:
        for row in range(
            start, start + block_rows if start + block_rows < len(state.X) else len(state.X)
        ):
            _add(state, stripe, labels[row], row, 1.0)
        return
    # The rows that moved are seldom in the cache, so they are fetched some way ahead.
    ahead, line = 1 + 256 // (columns + 8), 64 // state.X.itemsize
    for move in range(-ahead, count):
        if move + ahead < count:
            coming = pointer(state.X, (start + moves[move + ahead] % BLOCK_ROWS) * columns)
            for column in range(0, columns - 1 if columns < 256 else 256, line):
                prefetch(pointer(coming, column))
            prefetch(pointer(coming, columns - 1))
        if move >= 0:
            row = start + moves[move] % BLOCK_ROWS
            _add(state, stripe, labels[row], row, 1.0)
            _add(state, stripe, moves[move] >> ROW_BITS, row, -1.0)


@kernel
def force(state: State, rows: np.ndarray, label: int) -> None:
    """Move rows to a cluster that is not their nearest. Their bounds then say nothing."""
    for row in rows:
        _add(state, 0, state.labels[row], row, -1.0)
        _add(state, 0, label, row, 1.0)
        state.labels[row] = label
        block, offset = divmod(row, state.bounds.shape[2])
        for bound in range(state.bounds.shape[1]):
            state.bounds[block, bound, offset] = 0 if bound else np.inf


@kernel
def add_rows(
    X: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    centres: np.ndarray,
    scale: float,
    sums: np.ndarray,
) -> float:
    """Add the rows to one stripe of sums, and return their error."""
    columns, width, error = X.shape[1], sums.shape[2], 0.0
    for row in range(len(X)):
        values, high = pointer(X, row * columns), pointer(sums, labels[row] * 2 * width)
        weight = weights[row] if weights.size else 1.0
        _add_row(high, pointer(high, width), values, columns, weight)
        centre = pointer(centres, labels[row] * columns)
        error += squared_distance(values, centre, columns, scale) * weight
    return error


@inline
def _add_cluster(high: Pointer, low: Pointer, other: Pointer, width: int) -> None:
    for at in range(width):
        high[at], low[at] = add_product(high[at], low[at] + other[width + at], other[at], 1.0)


@kernel
def add_sums(total: np.ndarray, stripe: np.ndarray) -> None:
    width = total.shape[2]
    for at in range(0, total.size, 2 * width):
        _add_cluster(pointer(total, at), pointer(total, at + width), pointer(stripe, at), width)


@kernel
def _means(
    sums: np.ndarray,
    totals: np.ndarray,
    centres: np.ndarray,
    scale: float,
    single: bool,
    means: np.ndarray,
    weights: np.ndarray,
    first: int,
    stop: int,
) -> tuple[float, float, int]:
    k, columns = centres.shape
    width = totals.shape[1]
    shift, gain, empty = 0.0, 0.0, 0
    for label in range(first, stop):
        high = pointer(totals, 0) if len(sums) > 1 else pointer(sums, label * 2 * width)
        low = pointer(high, width)
        if len(sums) > 1:
            for at in range(2 * width):
                high[at] = 0.0
            for stripe in range(len(sums)):
                _add_cluster(high, low, pointer(sums, (stripe * k + label) * 2 * width), width)
        centre, mean = pointer(centres, label * columns), pointer(means, label * columns)
        weight_high, weight_low = high[0], low[0]
        occupied = high[1] > 0 and weight_high + weight_low > 0
        for column in range(columns):
            value = quotient(high[SHORT + column], low[SHORT + column], weight_high, weight_low)
            value = np.float64(np.float32(value)) if single else value
            mean[column] = value if occupied else centre[column]
        weights[label] = weight_high + weight_low if occupied else 0.0
        squared = squared_distance(mean, centre, columns, scale)
        shift += squared
        gain += squared * weights[label]
        empty += not occupied
    return shift, gain, empty
