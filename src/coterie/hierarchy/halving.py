"""Rows that Lloyd's loop divides in two.

With two centres, a row's side is that of one plane. A step then costs less than the bounds would
that let `MemoryRows` skip it, and there is nothing to set up.
"""

import math

import numpy as np

from coterie.compute import simd
from coterie.compute.exact import load_wide
from coterie.compute.jit import inline, kernel
from coterie.compute.memory import require_memory
from coterie.compute.panels import aligned, coordinates
from coterie.compute.simd import LANES, Pointer, pointer
from coterie.compute.threads import Team, spans
from coterie.kmeans.rows.protocol import Step, variance_from

_CELLS_PER_TASK = 1 << 17
WEIGHT, ERROR = -2, -1  # a side's last two sums; the others are its offsets from its centre


class Halves:
    """One cluster of X at a time. X's squares must be in range, and its weights at most 1."""

    def __init__(self, X: np.ndarray, weights: np.ndarray, team: Team) -> None:
        self._X, self._all_weights, self._team = X, weights, team
        count = -(-len(X) // LANES)
        job, remedy = f"Bisecting {len(X):,} rows", "Use KMeans, which makes no copy of them."
        require_memory(X.nbytes + 48 * len(X), job, remedy)
        self._panels = aligned((count, X.shape[1], LANES), X.dtype.type)
        self._weights, self._sides = np.empty(count * LANES), np.empty(count, np.int64)

    def take(self, rows: np.ndarray) -> None:
        """Turn to the cluster of these rows."""
        self._rows, width = rows, self._X.shape[1]
        self._spans = spans(-(-len(rows) // LANES), 1 + _CELLS_PER_TASK // (LANES * width))
        self._parts = np.empty((len(self._spans), 2, width + 2))
        arguments = self._X, self._all_weights, rows, self._panels, self._weights
        self._team.map(lambda span: _gather(*arguments, *span), self._spans)
        self._means: np.ndarray | None = None

    def draw(self, by_distance: bool, rng: np.random.Generator) -> np.ndarray:
        """Two rows by weight, which differ if any do. `by_distance` is k-means++."""
        weights, (u, v) = self._weights[: len(self._rows)], rng.random(2)
        first = _drawn(weights, u)
        squares = self._squares_from(self._X[self._rows[first]].astype(np.float64))
        second = _drawn(weights * (squares if by_distance else squares > 0), v)
        return self._X[self._rows[[first, first if second < 0 else second]]].astype(np.float64)

    def step(self, centres: np.ndarray) -> Step:
        arguments, width = (self._panels, self._weights, centres, self._sides), centres.shape[1]

        def sweep(task: int) -> bool:
            scratch = np.empty((2 * LANES + 1) * width)
            return _sweep(*arguments, scratch, self._parts[task], *self._spans[task])

        tasks = len(self._spans)
        moved = sweep(0) if tasks == 1 else any(self._team.map(sweep, range(tasks)))
        self.sums, means = np.empty((2, width + 2)), np.empty((2, width))
        shift, gain, empty = _settle(self._parts, centres, self._panels, self.sums, means)
        # One more move sheds the rounding of the last, so that copies lie on their centre.
        self._rests: int = self._rests + 1 if centres is self._means and not moved else 0
        if self._rests > 1:
            means, shift, gain = centres, 0.0, 0.0
        self._means = means
        return Step(means, self.sums[:, WEIGHT], shift, gain, empty)

    def refill(self, step: Step) -> Step:
        full = int(step.weights.argmax())
        squares = self._squares_from(step.means[full]) * (self._weights[: len(self._rows)] > 0)
        if not squares.any():
            return step
        step.means[1 - full] = self._X[self._rows[squares.argmax()]]
        return step._replace(shift=math.inf, gain=math.inf)

    def error(self) -> float:
        return float(self.sums[0, ERROR] + self.sums[1, ERROR])

    def variance(self, step: Step) -> float:
        return variance_from(step, self.error(), 1.0)

    def divided(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows on each side in the last step."""
        ordered = np.empty(len(self._rows), np.int64)
        middle = _divide(self._rows, self._sides, ordered)
        return ordered[:middle], ordered[middle:][::-1].copy()

    def _squares_from(self, point: np.ndarray) -> np.ndarray:
        squares = np.empty(self._spans[-1][1] * LANES)
        _measure(self._panels, point, squares)
        return squares[: len(self._rows)]


@kernel
def _gather(
    X: np.ndarray,
    all_weights: np.ndarray,
    rows: np.ndarray,
    panels: np.ndarray,
    weights: np.ndarray,
    start: int,
    stop: int,
) -> None:
    width = X.shape[1]
    for at in range(start * LANES, stop * LANES):
        row = rows[at if at < len(rows) else 0]  # spare lanes repeat a row, at no weight
        source, target = pointer(X, row * width), coordinates(panels, at)
        for column in range(width):
            target[column * LANES] = source[column]
        weights[at] = all_weights[row] if at < len(rows) else 0.0


@kernel
def _measure(panels: np.ndarray, point: np.ndarray, squares: np.ndarray) -> None:
    for first in range(0, len(squares), LANES):
        panel, total = pointer(panels, first * len(point)), simd.splat(0.0)
        for column in range(len(point)):
            gap = load_wide(panel, column * LANES) - point[column]
            total = simd.multiply_add(gap, gap, total)
        simd.store(squares, first, total)


@kernel
def _drawn(shares: np.ndarray, draw: float) -> int:
    """A position with a chance that follows its share; -1 if all are 0."""
    total, last = 0.0, -1
    for share in shares:
        total += share
    left = total * draw
    for at in range(len(shares)):
        left -= shares[at]
        last = at if shares[at] > 0 else last
        if left < 0:
            break
    return last


@inline
def plane(first: Pointer, second: Pointer, width: int, normal: Pointer) -> float:
    """Set the normal, near length 1. A row is nearer `second` if (row - first) · normal > this."""
    size = half = 0.0
    for column in range(width):
        size = max(size, abs(second[column] - first[column]))
    scale = 2.0 ** min(-math.floor(math.log2(size or 1.0)), 1000)
    for column in range(width):
        normal[column] = (second[column] - first[column]) * scale
        half += normal[column] * (second[column] - first[column]) / 2
    return half


@kernel
def _sweep(
    panels: np.ndarray,
    weights: np.ndarray,
    centres: np.ndarray,
    sides: np.ndarray,
    scratch: np.ndarray,
    sums: np.ndarray,
    start: int,
    stop: int,
) -> bool:
    """Sum each side of these panels, and say whether any row changed sides."""
    width, zeros, moved = centres.shape[1], simd.splat(0.0), False
    first, second = pointer(centres, 0), pointer(centres, width)
    normal, offsets = pointer(scratch, 2 * width * LANES), pointer(scratch, 0)
    half = plane(first, second, width, normal)
    for at in range(2 * width):
        simd.store(offsets, at * LANES, zeros)
    near_weight = far_weight = near_error = far_error = zeros
    for index in range(start, stop):
        panel, along = pointer(panels, index * width * LANES), zeros
        for column in range(width):
            gap = load_wide(panel, column * LANES) - first[column]
            along = simd.fused(gap, normal[column], along)
        beyond, squares = along > half, zeros
        moved |= sides[index] != simd.bits(beyond)
        sides[index] = simd.bits(beyond)
        far = simd.where(beyond, simd.load(weights, index * LANES), 0.0)
        near = simd.load(weights, index * LANES) - far
        for column in range(width):
            own = simd.where(beyond, simd.splat(second[column]), first[column])
            gap, at = load_wide(panel, column * LANES) - own, 2 * column * LANES
            squares = simd.multiply_add(gap, gap, squares)
            simd.store(offsets, at, simd.multiply_add(gap, near, simd.load(offsets, at)))
            at += LANES
            simd.store(offsets, at, simd.multiply_add(gap, far, simd.load(offsets, at)))
        near_weight, near_error = near_weight + near, simd.multiply_add(squares, near, near_error)
        far_weight, far_error = far_weight + far, simd.multiply_add(squares, far, far_error)
    for at in range(2 * width):
        sums[at & 1, at >> 1] = simd.total(simd.load(offsets, at * LANES))
    sums[0, WEIGHT], sums[0, ERROR] = simd.total(near_weight), simd.total(near_error)
    sums[1, WEIGHT], sums[1, ERROR] = simd.total(far_weight), simd.total(far_error)
    return moved


@kernel
def _settle(
    parts: np.ndarray, centres: np.ndarray, like: np.ndarray, sums: np.ndarray, means: np.ndarray
) -> tuple[float, float, int]:
    """Add the parts, and set the means, rounded to the type of `like`."""
    shift, gain, empty = 0.0, 0.0, 0
    for side in range(2):
        for at in range(sums.shape[1]):
            sums[side, at] = 0.0
            for part in range(len(parts)):
                sums[side, at] += parts[part, side, at]
        weight = sums[side, WEIGHT]
        empty += weight == 0
        for column in range(centres.shape[1]):
            mean = centres[side, column] + sums[side, column] / (weight or 1.0)
            means[side, column] = like.dtype.type(mean)
            square = (means[side, column] - centres[side, column]) ** 2
            shift, gain = shift + square, gain + weight * square
    return shift, gain, empty


@kernel
def _divide(rows: np.ndarray, sides: np.ndarray, ordered: np.ndarray) -> int:
    """The first side goes in from the front, and the second from the back."""
    front, back = 0, len(rows) - 1
    for at in range(len(rows)):
        side = sides[at // LANES] >> (at % LANES) & 1
        ordered[front] = ordered[back] = rows[at]
        front, back = front + 1 - side, back - side
    return front
