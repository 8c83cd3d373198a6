"""Cosine distance: rows and centres of length 1 (Dhillon and Modha's spherical k-means, 2001).

There the nearest centre is the one at the least angle, so any `Rows` can do the assigning. Only
the move differs: a centre goes to the direction of its mean.
"""

from typing import Any

import numpy as np

from coterie.compute.checks import read_only
from coterie.compute.exact import squared_distance, to_unit_length, unit_rows
from coterie.compute.jit import kernel
from coterie.compute.simd import pointer
from coterie.compute.threads import Team, spans
from coterie.kmeans.rows.protocol import StartableRows, Step

ALL_BLANK = "Every row is all zeros, so none has a direction for cosine distance."
_CELLS_PER_TASK = 100_000


def on_sphere(centres: np.ndarray, dtype: Any = np.float64) -> np.ndarray:
    """The centres at length 1, rounded to `dtype`. One of length 0 takes the first axis."""
    directions, lengths = unit_rows(read_only(centres), Team(1))
    directions[lengths == 0, 0] = 1
    return directions.astype(dtype, copy=False).astype(np.float64, copy=False)


class SphereRows:
    def __init__(self, rows: StartableRows, dtype: Any, team: Team) -> None:
        self._rows, self._dtype, self._team = rows, dtype, team

    def step(self, centres: np.ndarray) -> Step:
        self._centres = centres
        return self._turned(self._rows.step(centres))

    def refill(self, step: Step) -> Step:
        return self._turned(self._rows.refill(self._flat))

    def error(self) -> float:
        return self._rows.error()

    def variance(self, step: Step) -> float:
        return self._rows.variance(self._flat)

    def _turned(self, flat: Step) -> Step:
        self._flat = flat
        (k, columns), single = flat.means.shape, np.dtype(self._dtype).itemsize == 4
        means, shifts, lengths = np.empty((k, columns)), np.empty(k), np.empty(k)
        arguments = flat.means, flat.weights, read_only(self._centres), np.zeros(columns), single
        pieces = spans(k, max(_CELLS_PER_TASK // columns, k // 8, 1))
        self._team.map(lambda span: _turn(*arguments, means, lengths, shifts, *span), pieces)
        shifts *= self._rows.scale**2
        gain = float((flat.weights * lengths * shifts).sum())
        return Step(means, flat.weights, float(shifts.sum()), gain, flat.empty)


@kernel
def _turn(
    flat_means: np.ndarray,
    weights: np.ndarray,
    centres: np.ndarray,
    origin: np.ndarray,
    single: bool,
    means: np.ndarray,
    lengths: np.ndarray,
    shifts: np.ndarray,
    first: int,
    stop: int,
) -> None:
    columns = means.shape[1]
    for label in range(first, stop):
        flat, mean = pointer(flat_means, label * columns), pointer(means, label * columns)
        lengths[label] = to_unit_length(flat, pointer(origin, 0), columns, mean)
        centre = pointer(centres, label * columns)
        for column in range(columns if single else 0):
            mean[column] = np.float32(mean[column])
        # Where rows cancel out, every direction is as good as the present one.
        for column in range(0 if lengths[label] and weights[label] else columns):
            mean[column] = centre[column]
        shifts[label] = squared_distance(mean, centre, columns, 1.0)


def without_blank_rows(
    weights: np.ndarray | None, lengths: np.ndarray
) -> tuple[np.ndarray | None, float]:
    """Weights that leave out the rows of zeros, and the weight left out.

    Such a row has no direction. It lies at distance 1 from every centre, and gets label 0.
    """
    if lengths.all():
        return weights, 0.0
    weights = np.ones(len(lengths)) if weights is None else weights
    if not weights[lengths > 0].any():
        raise ValueError(ALL_BLANK)
    return np.where(lengths > 0, weights, 0), float(weights[lengths == 0].sum())
