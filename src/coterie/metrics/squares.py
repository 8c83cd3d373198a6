"""Sums of squares, under the names that R's `kmeans` gives them."""

import math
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
from coterie.compute.jit import kernel, subroutine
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
    centres, withinss = np.empty((len(names), X.shape[1])), np.zeros(len(names))
    rows = X, EQUAL_WEIGHTS if weights is None else weights, read_only(codes)
    scratch = np.empty((2, *centres.shape))
    within, between = _split(*rows, size.astype(np.float64), centres, withinss, scratch)
    if not math.isfinite(within):
        require_finite(X)
    return SumsOfSquares(within + between, withinss, within, between, size, centres, names)


@kernel
def _split(
    X: np.ndarray,
    weights: np.ndarray,
    codes: np.ndarray,
    size: np.ndarray,
    centres: np.ndarray,
    withinss: np.ndarray,
    scratch: np.ndarray,
) -> tuple[float, float]:
    """The second pass measures from the first one's means, so that offsets cost no digits."""
    groups, columns = centres.shape
    offsets, squares = scratch[0], scratch[1]
    largest, total = 0, 0.0
    for group in range(groups):
        largest, total = group if size[group] > size[largest] else largest, total + size[group]
    for turn in range(2):
        for group in range(groups):
            for column in range(columns):
                moved = offsets[group, column] / (size[group] or 1)
                centres[group, column] = centres[group, column] + moved if turn else 0.0
                offsets[group, column] = squares[group, column] = 0.0
        _sum_deviations(X, weights, codes, centres, offsets, squares)

    within = between = 0.0
    for column in range(columns):
        origin, mean = centres[largest, column], 0.0
        for group in range(groups):
            residual = offsets[group, column] / (size[group] or 1)
            own = squares[group, column] - offsets[group, column] * residual
            withinss[group] += 0.0 if own < 0 else own
            offsets[group, column] = apart = centres[group, column] - origin + residual
            centres[group, column] += residual if size[group] else np.nan
            mean += apart * (size[group] / total)
        for group in range(groups):
            between += size[group] * (offsets[group, column] - mean) ** 2 if size[group] else 0.0
    for group in range(groups):
        within += withinss[group]
    return within, between


@subroutine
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
