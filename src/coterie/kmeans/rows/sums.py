"""Each cluster's mean, kept up to date from the rows that move.

The sums carry about 32 digits, so a mean is right to the last bit however many rows have come and
gone, even far ones. Rows are summed in order within stripes that depend on the shape of the job
alone, and then the stripes in order, so the thread count changes nothing.
"""

import numpy as np

from coterie.compute.exact import add_exactly, add_product, quotient, squared_distance
from coterie.compute.intrinsics import prefetch
from coterie.compute.jit import inline, kernel
from coterie.compute.simd import Pointer, pointer
from coterie.compute.threads import Team, spans
from coterie.kmeans.rows.assigner import Assigner
from coterie.kmeans.rows.assignment import BLOCK_ROWS, ROW_BITS
from coterie.kmeans.rows.protocol import Step

_MOST_STRIPES = 32
_CELLS_WORTH_THREADS = 50_000
_LOOK_AHEAD = 8


class ClusterSums:
    def __init__(self, X: np.ndarray, weights: np.ndarray, assigner: Assigner, k: int) -> None:
        rows, columns = X.shape
        self._X, self._weights, self._assigner = X, weights, assigner
        stripes = min(_MOST_STRIPES, rows // (64 * k), rows * (columns + 8) // 100_000) // 2 * 2
        self._stripes = spans(assigner.blocks, -(-assigner.blocks // max(stripes, 1)))
        # For each stripe and cluster, the high and low parts of: the columns, weight and count.
        self._sums = np.zeros((len(self._stripes), k, 2, columns + 2))
        self._totals = np.empty((2, columns + 2))
        self._everyone = True

    def follow_moves(self, moved: int, team: Team) -> None:
        """Take in the assigner's latest moves: all rows, the first time."""
        if self._everyone or moved * (self._X.shape[1] + 8) > _CELLS_WORTH_THREADS:
            team.map(self._follow, range(len(self._stripes)))
        elif moved:
            self._follow(0, len(self._stripes))
        self._everyone = False

    def start_again(self, team: Team) -> None:
        self._sums[...] = 0
        self._everyone = True
        self.follow_moves(0, team)

    def _follow(self, stripe: int, count: int = 1) -> None:
        assigner = self._assigner
        _follow_moves(
            *(self._X, self._weights, assigner.labels, assigner.moves, assigner.block_rows),
            *(self._sums, self._stripes[0][1], stripe, stripe + count, self._everyone),
        )

    def step(self, centres: np.ndarray, scale: float) -> Step:
        means, weights = np.empty_like(centres), np.empty(len(centres))
        single = self._X.dtype.itemsize == 4
        figures = _means(self._sums, self._totals, centres, scale, single, means, weights)
        return Step(means, weights, *figures)


@inline
def _add_row(sums: Pointer, row: Pointer, columns: int, weight: float, count: float) -> None:
    low = pointer(sums, columns + 2)
    for column in range(columns):
        add_product(sums, low, column, np.float64(row[column]), weight)
    add_exactly(sums, low, columns, weight, 0.0)
    sums[columns + 1] += count


@kernel
def _follow_moves(
    X: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    moves: np.ndarray,
    block_rows: int,
    sums: np.ndarray,
    stripe_blocks: int,
    first_stripe: int,
    stop_stripe: int,
    everyone: bool,
) -> None:
    columns, stride = X.shape[1], 2 * sums.shape[3]
    for block in range(first_stripe * stripe_blocks, stop_stripe * stripe_blocks):
        start = block * block_rows
        if start >= len(X):
            break
        stripe = pointer(sums, block // stripe_blocks * sums.shape[1] * stride)
        listed = pointer(moves, block * moves.shape[1] + 1)
        count = listed[-1]
        if everyone:
            count = block_rows if start + block_rows < len(X) else len(X) - start
        for move in range(count):
            row = start + (move if everyone else listed[move] % BLOCK_ROWS)
            values = pointer(X, row * columns)
            weight = weights[row] if weights.size else 1.0
            _add_row(pointer(stripe, labels[row] * stride), values, columns, weight, 1.0)
            if not everyone:
                if move + _LOOK_AHEAD < count:
                    prefetch(
                        pointer(X, (start + listed[move + _LOOK_AHEAD] % BLOCK_ROWS) * columns)
                    )
                left = pointer(stripe, (listed[move] >> ROW_BITS) * stride)
                _add_row(left, values, columns, -weight, -1.0)


@kernel
def _means(
    sums: np.ndarray,
    totals: np.ndarray,
    centres: np.ndarray,
    scale: float,
    single: bool,
    means: np.ndarray,
    weights: np.ndarray,
) -> tuple[float, float, int]:
    k, columns = centres.shape
    high, low = pointer(totals, 0), pointer(totals, columns + 2)
    shift, gain, empty = 0.0, 0.0, 0
    for label in range(k):
        for at in range(2 * (columns + 2)):
            high[at] = 0.0
        for stripe in range(len(sums)):
            part = pointer(sums, (stripe * k + label) * 2 * (columns + 2))
            for at in range(columns + 2):
                add_exactly(high, low, at, part[at], part[columns + 2 + at])
        centre, mean = pointer(centres, label * columns), pointer(means, label * columns)
        weight_high, weight_low = high[columns], low[columns]
        occupied = high[columns + 1] > 0 and weight_high + weight_low > 0
        for column in range(columns):
            value = quotient(high[column], low[column], weight_high, weight_low)
            value = np.float64(np.float32(value)) if single else value
            mean[column] = value if occupied else centre[column]
        weights[label] = weight_high + weight_low if occupied else 0.0
        squared = squared_distance(mean, centre, columns, scale)
        shift += squared
        gain += squared * weights[label]
        empty += not occupied
    return shift, gain, empty
