"""Sums of squares, under the names that R's `kmeans` gives them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from coterie.compute.checks import (
    EQUAL_WEIGHTS,
    as_codes,
    as_matrix,
    as_weights,
    read_only,
    require_finite,
)
from coterie.compute.jit import kernel
from coterie.compute.simd import pointer


@dataclass(frozen=True)
class SumsOfSquares:
    """Arrays have one entry for each distinct label, in sorted order."""

    totss: float
    withinss: np.ndarray
    tot_withinss: float
    betweenss: float
    size: np.ndarray  # rows, or their summed weight
    centers: np.ndarray
    labels: np.ndarray


def sums_of_squares(X: Any, labels: Any, weights: Any = None) -> SumsOfSquares:
    """Split the squared distances from the overall mean into parts within and between groups."""
    X = as_matrix(X)
    names, codes = as_codes(labels, len(X))
    weights = as_weights(weights, len(X))
    size = np.bincount(codes, weights, len(names))
    arguments = X, EQUAL_WEIGHTS if weights is None else weights, read_only(codes)
    divisors = np.where(size > 0, size, 1)[:, None]
    centres = np.zeros((len(names), X.shape[1]))
    # The second pass corrects the means, and the third measures from them, so offsets cost nothing.
    with np.errstate(invalid="ignore", over="ignore"):
        for _ in range(2):
            offsets, _squares = _deviations(*arguments, centres)
            centres += offsets / divisors
        if not np.isfinite(centres).all():
            require_finite(X)
        offsets, withinss = _deviations(*arguments, centres)
        residuals = offsets / divisors
        withinss = np.maximum(withinss - (offsets * residuals).sum(axis=1), 0)
        apart = centres - centres[size.argmax()] + residuals
        apart -= np.average(apart, axis=0, weights=size)
        betweenss = float((size * (apart**2).sum(axis=1))[size > 0].sum())
    centres[size == 0] = np.nan
    within = float(withinss.sum())
    return SumsOfSquares(within + betweenss, withinss, within, betweenss, size, centres, names)


def _deviations(
    X: np.ndarray, weights: np.ndarray, codes: np.ndarray, centres: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    offsets, squares = np.zeros_like(centres), np.zeros_like(centres)
    _sum_deviations(X, weights, codes, centres, offsets, squares)
    return offsets, squares.sum(axis=1)


@kernel
def _sum_deviations(
    X: np.ndarray,
    weights: np.ndarray,
    codes: np.ndarray,
    centres: np.ndarray,
    offsets: np.ndarray,
    squares: np.ndarray,
) -> None:
    columns = X.shape[1]
    for row in range(len(X)):
        weight = weights[row] if weights.size else 1.0
        values, at = pointer(X, row * columns), codes[row] * columns
        centre, offset, square = pointer(centres, at), pointer(offsets, at), pointer(squares, at)
        for column in range(columns):
            deviation = values[column] - centre[column]
            offset[column] += weight * deviation
            square[column] += weight * deviation * deviation
