"""Distances from sparse rows to dense centres.

The centres are transposed, so that one stored value meets `LANES` of them in one operation. That
gives |x|² − 2x·c + |c|², which cancels. Wherever its rounding could matter, the distance is taken
again by differences, with the centre's squares outside the row summed to about 32 digits.
"""

import math
from typing import NamedTuple

import numpy as np

from coterie.compute import simd
from coterie.compute.checks import read_only
from coterie.compute.exact import EXACT_BITS, add_product
from coterie.compute.jit import inline, kernel, subroutine
from coterie.compute.panels import aligned
from coterie.compute.simd import LANES, Pointer, pointer
from coterie.compute.sparse_rows import Sparse
from coterie.compute.threads import Team, spans

_COLUMNS_AT_ONCE = 128  # their part of the table stays in the cache while it is written


class Table(NamedTuple):
    centres: np.ndarray
    by_column: np.ndarray  # columns × centres padded to whole vectors, times `scale`
    squares: np.ndarray  # each centre's squared length at that scale; infinity for padding
    exact_squares: np.ndarray  # high and low parts, at `exact_scale`
    scale: float
    exact_scale: float
    rounding: float
    longest: float


def tabulate(X: Sparse, centres: np.ndarray, exact_scale: float, dtype: type, team: Team) -> Table:
    """The table of float64 centres, for the rows of X: with few rows, only of their columns."""
    (k, width), scale = centres.shape, exact_scale * 2.0**-EXACT_BITS
    by_column, centres = aligned((width, -(-k // LANES) * LANES), dtype), read_only(centres)
    few = 2 * len(X.columns) < width
    if few:
        _transpose_some(centres, scale, X.columns, by_column)
    pieces = spans(width, max(_COLUMNS_AT_ONCE, (400_000 if few else 100_000) // k, width // 16))
    parts = np.zeros((len(pieces), k, 2, LANES))
    arguments = centres, scale, exact_scale, by_column[:0] if few else by_column
    team.map(lambda i: _transpose(*arguments, parts[i], *pieces[i]), range(len(pieces)))
    exact = np.zeros((k, 2))
    squares: np.ndarray = np.full(by_column.shape[1], np.inf, dtype)
    _add_squares(parts, exact)
    squares[:k] = exact.sum(axis=1) * 4.0**-EXACT_BITS
    longest, rounding = math.sqrt(squares[:k].max()), float(np.finfo(by_column.dtype).eps)
    return Table(centres, by_column, squares, exact, scale, exact_scale, rounding, longest)


@kernel
def _transpose(
    centres: np.ndarray,
    scale: float,
    exact_scale: float,
    by_column: np.ndarray,
    squares: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Sum the squares of some columns, and write them to `by_column` unless that is empty."""
    (k, width), stride = centres.shape, by_column.shape[1]
    for first in range(start, stop, _COLUMNS_AT_ONCE):
        last = first + _COLUMNS_AT_ONCE if first + _COLUMNS_AT_ONCE < stop else stop
        written, whole = last if len(by_column) else first, last - (last - first) % LANES
        for column in range(first, written):
            simd.store(
                by_column, (column + 1) * stride - LANES, simd.splat(by_column.dtype.type(0))
            )
        for label in range(k):
            centre, target = pointer(centres, label * width), pointer(by_column, label)
            for column in range(first, written):
                target[column * stride] = centre[column] * scale
            own = pointer(squares, label * 2 * LANES)
            high, low = simd.load(own, 0), simd.load(own, LANES)
            for column in range(first, whole, LANES):
                values = simd.load(centre, column) * exact_scale
                high, low = add_product(high, low, values, values)
            simd.store(own, 0, high)
            simd.store(own, LANES, low)
            for column in range(whole, last):
                value = centre[column] * exact_scale
                own[0], own[LANES] = add_product(own[0], own[LANES], value, value)


@kernel
def _transpose_some(
    centres: np.ndarray, scale: float, columns: np.ndarray, by_column: np.ndarray
) -> None:
    for column in columns:
        for label in range(by_column.shape[1]):
            by_column[column, label] = centres[label, column] * scale if label < len(centres) else 0


@kernel
def _add_squares(parts: np.ndarray, exact: np.ndarray) -> None:
    for part in range(len(parts)):
        for label in range(len(exact)):
            for lane in range(LANES):
                low = exact[label, 1] + parts[part, label, 1, lane]
                total = add_product(exact[label, 0], low, parts[part, label, 0, lane], 1.0)
                exact[label, 0], exact[label, 1] = total


@subroutine
def exact_squared(X: Sparse, row: int, table: Table, label: int) -> float:
    """At the table's `exact_scale`."""
    centre, inside = pointer(table.centres, label * X.width), 0.0
    whole = high = table.exact_squares[label, 0]
    low = table.exact_squares[label, 1]
    for at in range(X.starts[row], X.starts[row + 1]):
        own = centre[pointer(X.columns, at)[0]] * table.exact_scale
        apart = pointer(X.values, at)[0] * table.exact_scale - own
        inside += apart * apart
        high, low = add_product(high, low, own, -own)
    return inside + (high + low if high + low > whole * 2.0**-95 else 0.0)


@inline
def _score(X: Sparse, row: int, table: Table, scores: Pointer) -> tuple[float, float, float]:
    """Write |c|² − 2x·c for each centre. Return the lowest, |x|², and a score's worst error."""
    stride, kind = table.by_column.shape[1], table.by_column.dtype.type
    count, scale = X.starts[row + 1] - X.starts[row], table.scale
    values, columns = pointer(X.values, X.starts[row]), pointer(X.columns, X.starts[row])
    lowest, squared = simd.splat(kind(np.inf)), 0.0
    for first in range(0, stride, 2 * LANES):
        a = b = simd.splat(kind(0))
        squared, second = 0.0, first + LANES if first + LANES < stride else first
        for at in range(count):
            value, line = values[at] * scale, pointer(table.by_column, columns[at] * stride)
            squared += value * value
            a = simd.multiply_add(simd.load(line, first), value, a)
            b = simd.multiply_add(simd.load(line, second), value, b)
        a = simd.multiply_add(a, -2, simd.load(table.squares, first))
        b = simd.multiply_add(b, -2, simd.load(table.squares, second))
        simd.store(scores, first, a)
        simd.store(scores, second, b)
        lowest = simd.minimum(lowest, simd.minimum(a, b))
    reach = (count + 4) * math.sqrt(squared) + 2 * table.longest
    # The last term is for products that underflow.
    doubt = table.rounding * table.longest * reach + (count + 4) * 2.0**-120
    return simd.smallest(lowest), squared, doubt


def nearest(X: Sparse, table: Table, team: Team) -> np.ndarray:
    """Each row's nearest centre; the lowest label, where several are equally near."""
    labels = np.empty(X.height, np.int32)
    team.map(
        lambda span: _label(X, table, np.empty_like(table.squares), labels, *span),
        X.row_spans(2 + len(table.squares) / 4),
    )
    return labels


@kernel
def _label(
    X: Sparse, table: Table, scores: np.ndarray, labels: np.ndarray, start: int, stop: int
) -> None:
    for row in range(start, stop):
        lowest, _, doubt = _score(X, row, table, pointer(scores, 0))
        winner, best = -1, -1.0
        for first in range(0, len(scores), LANES):
            rivals = simd.bits(simd.load(scores, first) <= lowest + 2 * doubt)
            while rivals:
                rival = first + simd.lowest_bit(rivals)
                rivals &= rivals - 1
                if winner < 0:
                    winner = rival
                    continue
                best = exact_squared(X, row, table, winner) if best < 0 else best
                squared = exact_squared(X, row, table, rival)
                if squared < best:
                    winner, best = rival, squared
        labels[row] = winner


def to_own_centres(X: Sparse, table: Table, labels: np.ndarray, team: Team) -> np.ndarray:
    """Each row's squared distance from its centre, at the table's `exact_scale`."""
    squares = np.empty(X.height)
    team.map(lambda span: _measure(X, table, labels, squares, *span), X.row_spans(12))
    return squares


@kernel
def _measure(
    X: Sparse, table: Table, labels: np.ndarray, squares: np.ndarray, start: int, stop: int
) -> None:
    for row in range(start, stop):
        squares[row] = exact_squared(X, row, table, labels[row])


def to_all_centres(X: Sparse, table: Table, team: Team, factor: float = 1.0) -> np.ndarray:
    """Distances at the table's `scale` times `factor`, each right to half its digits or more."""
    distances = np.empty((X.height, len(table.centres)), table.squares.dtype)
    team.map(
        lambda span: _fill(X, table, factor, np.empty_like(table.squares), distances, *span),
        X.row_spans(2 + len(table.squares) / 3),
    )
    return distances


@kernel
def _fill(
    X: Sparse,
    table: Table,
    factor: float,
    scores: np.ndarray,
    distances: np.ndarray,
    start: int,
    stop: int,
) -> None:
    k, trusted = distances.shape[1], 1 / math.sqrt(table.rounding)
    for row in range(start, stop):
        lowest, length, doubt = _score(X, row, table, pointer(scores, 0))
        own, score = pointer(distances, row * k), pointer(scores, 0)
        for label in range(k):
            own[label] = math.sqrt(abs(score[label] + length)) * factor
        for label in range(k if lowest + length < doubt * trusted else 0):
            if score[label] + length < doubt * trusted:
                exact = math.sqrt(exact_squared(X, row, table, label))
                own[label] = exact * 2.0**-EXACT_BITS * factor
