"""Condensed distances for the usual metrics that are not Euclidean, with SciPy's arithmetic."""

import numpy as np

from coterie.compute.checks import read_only
from coterie.compute.condensed import store_pairs
from coterie.compute.intrinsics import on_stack
from coterie.compute.jit import inline, kernel
from coterie.compute.panels import as_panels
from coterie.compute.progress import report
from coterie.compute.simd import LANES, Pointer, Vector, load, maximum, pointer, splat, where
from coterie.compute.threads import Team, spans

MEASURES = ("cityblock", "chebyshev", "hamming", "jaccard", "braycurtis", "canberra")
CITYBLOCK, CHEBYSHEV, HAMMING, JACCARD, BRAYCURTIS, CANBERRA = range(6)
_BAND = 48  # rows that share one pass over the others
_THREADED_WORK = 1 << 21


def as_measured(rows: np.ndarray, metric: str) -> tuple[np.ndarray, int]:
    """The rows as `to_panel` takes them, and the metric's code."""
    flags = metric == "jaccard"
    return read_only((rows != 0).astype(np.float64)) if flags else rows, MEASURES.index(metric)


def measure(rows: np.ndarray, metric: str, team: Team) -> np.ndarray:
    count, (rows, code) = len(rows), as_measured(rows, metric)
    panels, y = as_panels(rows), np.empty(count * (count - 1) // 2)

    def fill(span: tuple[int, int]) -> None:
        _fill(rows, panels, code, *span, y)
        report("Measuring distances", span[1], count)

    team.map(fill, spans(count, count if len(y) * rows.shape[1] < _THREADED_WORK else _BAND))
    return y


@kernel
def _fill(
    rows: np.ndarray, panels: np.ndarray, code: int, start: int, stop: int, y: np.ndarray
) -> None:
    (count, width), edge = rows.shape, on_stack(np.float64, LANES)
    for first in range(start & -LANES, count, LANES):
        panel = pointer(panels, first * width)
        for row in range(start, min(stop, first + LANES)):
            distances = to_panel(code, panel, pointer(rows, row * width), width)
            store_pairs(distances, row, first, count, edge, y)


@inline
def _size(values: Vector) -> Vector:
    return maximum(values, 0.0 - values)


@inline
def to_panel(code: int, panel: Pointer, row: Pointer, width: int) -> Vector:
    total = whole = splat(0.0)
    if code == CITYBLOCK:
        for column in range(width):
            total += _size(load(panel, column * LANES) - row[column])
    elif code == CHEBYSHEV:
        for column in range(width):
            total = maximum(total, _size(load(panel, column * LANES) - row[column]))
    elif code == HAMMING:
        for column in range(width):
            total += where(load(panel, column * LANES) == row[column], splat(0.0), 1.0)
        total /= np.float64(width)
    elif code == CANBERRA:
        for column in range(width):
            values = load(panel, column * LANES)
            whole = _size(values) + abs(row[column])
            total += _size(values - row[column]) / where(whole > 0.0, whole, 1.0)
    else:
        for column in range(width):
            values = load(panel, column * LANES)
            total, whole = total + _size(values - row[column]), whole + _size(values + row[column])
        # Among flags, twice the union is the number of ones plus the number that differ.
        total /= maximum((whole + total) / 2.0, 1.0) if code == JACCARD else whole
    return total
