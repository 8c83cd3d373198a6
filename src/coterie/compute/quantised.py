"""Rows as 16-bit integers, for a first look at distances.

A core multiplies int16 twice as fast as float32, and reads half the bytes. Each row is centred
and has its own step size, so its error is a known small share of its length, whatever the other
rows hold. That makes the result a filter with a guarantee: see `tiles.py`.

A row is stored as 32-bit words: its step and its squared length as float32, then pairs of int16.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from coterie.compute.checks import require_finite
from coterie.compute.intrinsics import reinterpret
from coterie.compute.jit import kernel, reduction
from coterie.compute.simd import Pointer, pointer
from coterie.compute.threads import Team, row_spans

HEADER = 2
STEPS = 32_000  # a row's length in steps: two rows' dot product then fits in int32
NEGLIGIBLE = 2.0**-40  # a shorter row is stored as zero, which keeps float32 from underflowing
LARGEST_VALUE = 1e290  # sums of larger values would overflow
_LONGEST = 2.0**50  # its square must fit in float32
_SAMPLE_ROWS = 127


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


def empty_words(rows: int, columns: int) -> np.ndarray:
    # The spare row is there because transposing reads past the end of the last.
    return np.empty((rows + 1, HEADER + (columns + 1) // 2), np.int32)


def relative_error(columns: int) -> float:
    """How far a quantised row can lie from the true one, as a share of its length."""
    return 0.505 * math.sqrt(columns) / STEPS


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
        exponent = min(-math.frexp(max(spread, farthest_other * 2.0**-30))[1], 950)
        frame = Frame(origin, 2.0**exponent, 2.0 ** min(exponent + 400, 1000))
        parts = team.map(lambda span: _quantise_rows(X, weights, *frame[:2], *span, words), pieces)
        squares = sum(part[0] for part in parts)
        longest = math.sqrt(max(part[1] for part in parts)) if squares >= 0 else math.inf
        return Quantised(frame, words, squares), longest

    # A sample nearly always gives a workable scale, which saves a pass over X.
    quantised, longest = attempt(spread)
    if 2.0**-20 < longest < min(_LONGEST, LARGEST_VALUE * quantised.frame.scale):
        return quantised
    _require_workable(X)
    extremes = np.stack([X.min(axis=0), X.max(axis=0)])
    return attempt(float(np.abs(extremes - origin).max()) * 2.0**-30)[0]


def _middle(X: np.ndarray) -> tuple[np.ndarray, float]:
    """The interquartile mean of a sample, which outliers cannot drag, and the sample's range."""
    columns = X[:: -(-len(X) // _SAMPLE_ROWS)].T.astype(np.float64, order="C")
    columns.sort()
    if not (columns[:, 0].min() >= -LARGEST_VALUE and columns[:, -1].max() <= LARGEST_VALUE):
        _require_workable(X)
    count = columns.shape[1]
    median = columns[:, count // 2]
    # Measured from the median, a constant column's mean is exact.
    inner = columns[:, count // 4 : count - count // 4] - median[:, None]
    return median + inner.sum(axis=1) / inner.shape[1], float(
        (columns[:, -1] - columns[:, 0]).max()
    )


def _require_workable(X: np.ndarray) -> None:
    require_finite(X)
    if (size := max(-float(X.min()), float(X.max()))) > LARGEST_VALUE:
        raise ValueError(f"X holds a value of size {size:.3g}; the limit is {LARGEST_VALUE:g}.")


@reduction
def quantise_row(
    row: Pointer, columns: int, origin: Pointer, scale: float, words: Pointer
) -> float:
    """Write one row's words, and return its squared length."""
    squared = 0.0
    for column in range(columns):
        value = (row[column] - origin[column]) * scale
        squared += value * value
    usable = NEGLIGIBLE**2 < squared < _LONGEST**2
    step = np.float32(math.sqrt(squared) * (1 / STEPS) if usable else 0.0)
    steps_per_unit = scale / step if usable else 0.0
    integers = reinterpret(pointer(words, HEADER), np.int16)
    integers[(columns - 1) | 1] = 0
    squared_steps = np.int32(0)
    for column in range(columns):
        steps = np.int32(np.rint((row[column] - origin[column]) * steps_per_unit))
        integers[column] = steps
        squared_steps = np.int32(squared_steps + steps * steps)
    header = reinterpret(words, np.float32)
    header[0] = step
    header[1] = np.float64(step) * step * squared_steps
    return squared


@kernel
def _quantise_rows(
    X: np.ndarray,
    weights: np.ndarray,
    origin: np.ndarray,
    scale: float,
    start: int,
    stop: int,
    words: np.ndarray,
) -> tuple[float, float]:
    columns = X.shape[1]
    squares = longest = 0.0
    for row in range(start, stop):
        target = pointer(words, row * words.shape[1])
        squared = quantise_row(
            pointer(X, row * columns), columns, pointer(origin, 0), scale, target
        )
        squares += squared * weights[row] if weights.size else squared
        longest = squared if squared > longest else longest
    return squares, longest
