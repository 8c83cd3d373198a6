"""Rows as 16-bit integers, for a first look at distances.

A core multiplies int16 twice as fast as float32, and reads half the bytes. Each row is centred
and has its own step size, so its error is a known small share of its length, whatever the other
rows hold. That makes the result a filter with a guarantee: see `tiles.py`.

A row is stored as 32-bit words: its step and its squared length as float32, then pairs of int16.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from coterie.compute import simd
from coterie.compute.checks import require_finite
from coterie.compute.exact import load_wide, squared_distance
from coterie.compute.intrinsics import as_int16, on_stack, reinterpret
from coterie.compute.jit import inline, kernel
from coterie.compute.simd import LANES, SHORT, Pointer, Vector, pointer
from coterie.compute.threads import Team, row_spans

HEADER = 2
STEPS = 32_000  # a row's length in steps: two rows' dot product then fits in int32
NEGLIGIBLE = 2.0**-40  # a shorter row is stored as zero, which keeps float32 from underflowing
LARGEST_VALUE = 1e290  # sums of larger values would overflow
_LONGEST = 2.0**50  # its square must fit in float32
_SAMPLE_ROWS = 127
_BATCH = 32


class Frame(NamedTuple):
    """Quantised rows stand for (x - origin) * scale. Both factors are powers of two."""

    origin: np.ndarray
    scale: float
    # Exact differences are multiplied by this, so that their squares neither overflow nor vanish.
    exact_scale: float


@dataclass(frozen=True)
class Quantised:
    frame: Frame
    words: np.ndarray
    # The weighted sum of squared distances to the frame's origin, at the frame's scale.
    squares: float
    error: float  # the largest `relative_error` of any row


def empty_words(rows: int, columns: int) -> np.ndarray:
    # The spare row is there because transposing reads past the end of the last.
    return np.empty((rows + 1, HEADER + (columns + 1) // 2), np.int32)


@inline
def relative_error(squared_steps: float) -> float:
    """How far a quantised row can lie from the true one, as a share of its length."""
    return math.sqrt(squared_steps) / STEPS + 2.0**-22


def quantise(
    X: np.ndarray, weights: np.ndarray, others: np.ndarray | None, team: Team
) -> Quantised:
    """Quantise X in a frame that also holds `others`. NaN and infinity are refused.

    `weights` is empty for equal weights.
    """
    words = empty_words(*X.shape)
    pieces = row_spans(*X.shape)
    origin, spread = _middle(X)
    farthest_other = 0.0 if others is None else float(np.abs(others - origin).max())

    def attempt(spread: float) -> tuple[Quantised, float]:
        # High in float32's range, so that a few far rows leave the others room below them.
        exponent = min(30 - math.frexp(max(spread, farthest_other * 2.0**-10))[1], 950)
        frame = Frame(origin, 2.0**exponent, 2.0 ** min(exponent + 400, 1000))
        parts = team.map(lambda span: _quantise_rows(X, weights, *frame[:2], *span, words), pieces)
        squares = sum(part[0] for part in parts)
        longest = math.sqrt(max(part[1] for part in parts)) if squares >= 0 else math.inf
        error = max(part[2] for part in parts)
        return Quantised(frame, words, squares, error), longest

    # A sample nearly always gives a workable scale, which saves a pass over X.
    quantised, longest = attempt(spread)
    if 1 < longest < min(_LONGEST, LARGEST_VALUE * quantised.frame.scale):
        return quantised
    require_workable(X)
    extremes = np.stack([X.min(axis=0), X.max(axis=0)])
    return attempt(float(np.abs(extremes - origin).max()) * 2.0**-10)[0]


def _middle(X: np.ndarray) -> tuple[np.ndarray, float]:
    """The interquartile mean of a sample, which outliers cannot drag, and the sample's range."""
    columns = X[:: -(-len(X) // _SAMPLE_ROWS)].T.astype(np.float64, order="C")
    columns.sort()
    if not (columns[:, 0].min() >= -LARGEST_VALUE and columns[:, -1].max() <= LARGEST_VALUE):
        require_workable(X)
    count = columns.shape[1]
    median = columns[:, count // 2]
    # Measured from the median, a constant column's mean is exact.
    inner = columns[:, count // 4 : count - count // 4] - median[:, None]
    return median + inner.sum(axis=1) / inner.shape[1], float(
        (columns[:, -1] - columns[:, 0]).max()
    )


def require_workable(X: np.ndarray) -> None:
    require_finite(X)
    if (size := max(-float(X.min()), float(X.max()))) > LARGEST_VALUE:
        raise ValueError(f"X holds a value of size {size:.3g}; the limit is {LARGEST_VALUE:g}.")


@inline
def _centred(row: Pointer, origin: Pointer, at: int) -> Vector:
    return load_wide(row, at) - simd.load(origin, at)


@inline
def _centred_end(row: Pointer, origin: Pointer, at: int, columns: int) -> Vector:
    return simd.load_short(row, at, columns) - simd.load_short(origin, at, columns)


@inline
def quantise_row(
    row: Pointer, columns: int, origin: Pointer, scale: float, words: Pointer
) -> float:
    """Write one row's words, and return its squared error in steps, at most."""
    step, steps_per_unit = _step(squared_distance(row, origin, columns, scale), scale)
    return _write_words(row, columns, origin, step, steps_per_unit, words)


@inline
def _step(squared: float, scale: float) -> tuple[Any, Any]:
    usable = NEGLIGIBLE**2 < squared < _LONGEST**2
    step = np.sqrt(np.float32(squared)) * np.float32(1 / STEPS) if usable else np.float32(0)
    return step, scale * (np.float32(1) / step) if usable else 0.0


@inline
def _write_words(
    row: Pointer, columns: int, origin: Pointer, step: float, steps_per_unit: float, words: Pointer
) -> float:
    integers = reinterpret(pointer(words, HEADER), np.int16)
    whole = columns & -LANES
    squared_steps, lost = 0.0, (columns - whole) / 4
    if whole:
        squares = losses = simd.splat(0.0)
        for at in range(0, whole, LANES):
            values = _centred(row, origin, at) * steps_per_unit
            steps = simd.rounded(values)
            simd.store(integers, at, as_int16(steps))
            squares = simd.multiply_add(steps, steps, squares)
            losses = simd.multiply_add(values - steps, values - steps, losses)
        squared_steps, lost = simd.total(squares), lost + simd.total(losses)
    spare = on_stack(np.int32, SHORT)
    for at in range(whole, columns, SHORT):
        rest = simd.rounded(_centred_end(row, origin, at, columns) * steps_per_unit)
        simd.store(reinterpret(spare, np.int16), 0, as_int16(rest))
        words[HEADER + at // 2] = spare[0]
        if at + 2 < columns:
            words[HEADER + at // 2 + 1] = spare[1]
        squared_steps += simd.total(rest * rest)
    header = reinterpret(words, np.float32)
    header[0] = step
    header[1] = np.float64(step) * step * squared_steps
    return lost


@kernel
def _quantise_rows(
    X: np.ndarray,
    weights: np.ndarray,
    origin: np.ndarray,
    scale: float,
    start: int,
    stop: int,
    words: np.ndarray,
) -> tuple[float, float, float]:
    columns = X.shape[1]
    squares = longest = worst = 0.0
    steps, per_unit = on_stack(np.float32, _BATCH), on_stack(np.float64, _BATCH)
    # In two stages, the roots and divisions of short rows overlap instead of waiting in line.
    batch = _BATCH if columns <= 64 else 1
    for first in range(start, stop, batch):
        count = batch if first + batch < stop else stop - first
        for at in range(count):
            values = pointer(X, (first + at) * columns)
            squared = squared_distance(values, pointer(origin, 0), columns, scale)
            steps[at], per_unit[at] = _step(squared, scale)
            squares += squared * weights[first + at] if weights.size else squared
            longest = squared if squared > longest else longest
        for at in range(count):
            values, target = (
                pointer(X, (first + at) * columns),
                pointer(words, (first + at) * words.shape[1]),
            )
            lost = _write_words(
                values, columns, pointer(origin, 0), steps[at], per_unit[at], target
            )
            worst = lost if lost > worst else worst
    return squares, longest, relative_error(worst)
