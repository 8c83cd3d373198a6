"""Cosine distance: rows and centres of length 1 (Dhillon and Modha's spherical k-means, 2001).

There the nearest centre is the one at the least angle, so any `Rows` can do the assigning. Only
the move differs: a centre goes to the direction of its mean.
"""

from typing import Any

import numpy as np

from coterie.compute.checks import read_only
from coterie.compute.exact import unit_rows
from coterie.compute.threads import Team
from coterie.kmeans.rows.protocol import StartableRows, Step

ALL_BLANK = "Every row is all zeros, so none has a direction for cosine distance."


def on_sphere(centres: np.ndarray, dtype: Any = np.float64) -> np.ndarray:
    """The centres at length 1, rounded to `dtype`. One of length 0 takes the first axis."""
    directions, lengths = unit_rows(read_only(centres), Team(1))
    directions[lengths == 0, 0] = 1
    return directions.astype(dtype, copy=False).astype(np.float64, copy=False)


class SphereRows:
    def __init__(self, rows: StartableRows, dtype: Any) -> None:
        self._rows, self._dtype = rows, dtype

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
        means, lengths = unit_rows(read_only(flat.means), Team(1))
        means = means.astype(self._dtype, copy=False).astype(np.float64, copy=False)
        # Where rows cancel out, every direction is as good as the present one.
        stay = (lengths == 0) | (flat.weights == 0)
        means[stay] = self._centres[stay]
        apart = means - self._centres
        shifts = np.einsum("ij,ij->i", apart, apart) * self._rows.scale**2
        gain = float((flat.weights * lengths) @ shifts)
        return Step(means, flat.weights, float(shifts.sum()), gain, flat.empty)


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
