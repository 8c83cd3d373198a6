"""What a tree is built from: Euclidean points, or a condensed matrix of distances.

Several metrics are Euclidean distance after a change of coordinates, and become points. Both
kinds are scaled by a power of two, which is exact, where their squares would leave float64.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from coterie.compute.checks import as_matrix, is_sparse, read_only, require_finite
from coterie.compute.condensed import condensed_distances
from coterie.compute.exact import unit_rows
from coterie.compute.jit import kernel
from coterie.compute.memory import require_memory
from coterie.compute.threads import Team, spans
from coterie.hierarchy.distances import (
    Distances,
    Metric,
    as_distances,
    measure_rows,
    safe_exponent,
    upper_triangle,
)

_EUCLIDEAN = ("euclidean", "euclid", "eu", "e", "l2", "minkowski", "mi", "m", "pnorm")
_SQUARED = ("sqeuclidean", "sqeuclid", "sqe")
_ANGULAR = {"cosine": False, "cos": False, "correlation": True, "co": True}  # centred first?
_STANDARDISED = ("seuclidean", "se", "s")
_SCIPY_NAMES = {"manhattan": "cityblock", "l1": "cityblock"}


@dataclass(slots=True)
class Points:
    rows: np.ndarray
    exponent: int = 0  # true distances are 2**exponent times those between the rows
    squared: float = 0.0  # if not 0, the dissimilarity is this multiple of the squared distance

    @property
    def count(self) -> int:
        return len(self.rows)

    def select(self, chosen: np.ndarray) -> "Points":
        return replace(self, rows=read_only(self.rows[chosen]))


def restore(joins: np.ndarray, source: Points | Distances, exponent: int = 0) -> None:
    """Turn heights into the caller's dissimilarities, in place, times a further 2**exponent."""
    exponent += source.exponent
    squared = source.squared if isinstance(source, Points) else 0
    if exponent or squared:
        heights = joins[:, 2]
        with np.errstate(over="ignore"):
            np.ldexp(heights, exponent, out=heights)
            heights *= heights * squared if squared else 1
        if np.isinf(heights).any():
            raise ValueError("The tree's heights are too large for float64. Scale the data down.")


def is_euclidean(metric: Metric) -> bool:
    return isinstance(metric, str) and metric.lower() in _EUCLIDEAN


def as_array(y: Any) -> np.ndarray:
    if type(y) is np.ndarray:
        return y
    if is_sparse(y):
        return as_matrix(y)  # which refuses it
    return np.asarray(y.to_numpy() if hasattr(y, "to_numpy") else y)  # frames do that far sooner


def prepare(y: Any, metric: Metric, team: Team) -> Points | Distances:
    """Check rows or condensed distances, and put them in the form that is cheapest to cluster."""
    if (y := as_array(y)).ndim == 1:
        return as_distances(_as_doubles(y[None])[0] if len(y) else np.empty(0), team)
    name = metric.lower() if isinstance(metric, str) else None
    if name == "precomputed":
        return as_distances(upper_triangle(as_matrix(y)), team)
    rows = as_rows(y)
    if name in _EUCLIDEAN:
        return _points(rows)
    require_finite(rows)
    if name in _SQUARED:
        return replace(_points(rows), squared=1.0)
    if name in _ANGULAR:
        return Points(directions(rows, _ANGULAR[name], team), squared=0.5)
    if name in _STANDARDISED:
        if not (ranges := np.ptp(rows, axis=0)).all():
            raise ValueError(f"Column {ranges.argmin()} is constant, so it cannot be standardised.")
        rows = (rows - rows[0]) / ranges  # so that the variance cannot overflow or vanish
        return _points(read_only(rows / rows.std(axis=0, ddof=1)))
    return as_distances(measure_rows(rows, scipy_metric(metric), team), team)


def all_distances(source: Points | Distances, team: Team) -> np.ndarray:
    """Condensed, and in proportion to the caller's dissimilarities."""
    if isinstance(source, Distances):
        return source.y
    condensed_distances(source.rows, team, y := np.empty(source.count * (source.count - 1) // 2))
    return read_only(np.square(y, out=y) if source.squared else y)


def _as_doubles(table: np.ndarray) -> np.ndarray:
    if table.dtype == np.float64 and table.ndim == 2 and table.size and table.flags.carray:
        return read_only(table)  # the full checks would take a twentieth of a small job
    table = as_matrix(table)
    if table.dtype.itemsize == 8:
        return table
    require_memory(8 * table.size, "Converting the input to float64", "Cluster a sample.")
    return read_only(table.astype(np.float64))


def scipy_metric(metric: Metric) -> Metric:
    if not isinstance(metric, str):
        return metric
    return "euclidean" if is_euclidean(metric) else _SCIPY_NAMES.get(metric.lower(), metric.lower())


def directions(rows: np.ndarray, centred: bool, team: Team) -> np.ndarray:
    """Unit vectors, between which half the squared distance is the cosine distance."""
    if centred:  # less its first value, a constant row is exactly 0
        rows = rows / 2 - rows[:, :1] / 2
        rows = read_only(rows - (rows / rows.shape[1]).sum(axis=1, keepdims=True))
    units, lengths = unit_rows(rows, team)
    if not lengths.all():
        fault, metric = ("constant", "correlation") if centred else ("all zeros", "cosine")
        raise ValueError(f"Row {lengths.argmin()} is {fault}, so it has no {metric} distance.")
    return read_only(units)


def as_rows(y: np.ndarray) -> np.ndarray:
    rows = _as_doubles(y)
    count, width = rows.shape
    if count < 2:
        raise ValueError("A tree needs at least 2 rows, and 1 sample was given.")
    if count == width and _looks_like_distances(rows):
        raise ValueError(
            "This looks like a square matrix of distances, not like rows. If it is, pass "
            "scipy.spatial.distance.squareform(y), or metric='precomputed'. If these really are "
            "rows, pass scipy.spatial.distance.pdist(y)."
        )
    return rows


def _looks_like_distances(square: np.ndarray) -> bool:
    top = square.max()
    if not square.any() or max(np.abs(square.diagonal()).max(), -square.min()) > 1e-7 * top:
        return False
    bands = (slice(*span) for span in spans(len(square), 64))
    return all(np.allclose(square[band], square.T[band], 1e-5, 0) for band in bands)


def _points(rows: np.ndarray) -> Points:
    origin = np.empty((2, rows.shape[1]))
    peak, shifted = _survey_columns(rows, origin)
    if not math.isfinite(peak):
        require_finite(rows)
    if shifted:
        rows = read_only(rows - origin[0])
    if exponent := safe_exponent(peak):
        rows = read_only(np.ldexp(rows, -exponent))
    return Points(rows, exponent)


@kernel
def _survey_columns(rows: np.ndarray, ends: np.ndarray) -> tuple[float, bool]:
    """Put an origin in ends[0]. Return the largest size about it, and whether it is not zero.

    Centres lose digits far from the origin. Subtraction is exact between numbers within a factor
    of two, so only columns that lie in so narrow a band are moved.
    """
    count, width = rows.shape
    for column in range(width):
        ends[0, column] = ends[1, column] = rows[0, column]
    faults = 0
    for row in range(count):
        for column in range(width):
            value, low, high = rows[row, column], ends[0, column], ends[1, column]
            ends[0, column] = value if value < low else low
            ends[1, column] = value if value > high else high
            faults += value - value != 0
    peak, shifted = 0.0, False
    for column in range(width):
        low, high = ends[0, column], ends[1, column]
        size = high if high > -low else -low
        narrow = high - low < size / 2
        ends[0, column] = low if narrow else 0.0
        size = high - low if narrow else size
        peak, shifted = size if size > peak else peak, shifted or narrow
    return np.nan if faults else peak, shifted
