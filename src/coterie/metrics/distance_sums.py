"""Each row's summed distance to the rows of each group, which is all that a silhouette needs.

Each `by_` function gives another, which takes a slice of the rows and returns those rows × groups.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from coterie.compute.checks import as_matrix, is_sparse, read_only, require_finite
from coterie.compute.jit import kernel, reduction
from coterie.compute.pairwise import in_safe_range
from coterie.compute.simd import Pointer, pointer
from coterie.compute.threads import Team, spans

Sums = Callable[[slice], np.ndarray]

_BAND = 384
# Below this share of the two squared lengths, a squared distance by products has lost digits.
_CLOSE = {4: 2.0**-5, 8: 2.0**-10}


def by_cosines(X: Any, codes: np.ndarray, sizes: np.ndarray, team: Team) -> Sums:
    """In linear time: a row's cosines with a group add up to its product with the group's sum."""
    from scipy import sparse

    if is_sparse(X):
        X = sparse.csr_array(X, dtype=np.float64)
        require_finite(np.append(X.data, 0)[None])
        squares = (X * X).sum(axis=1)
    else:
        (X,), _ = in_safe_range(X)
        squares = np.einsum("ij,ij->i", X, X, dtype=np.float64)
    scales = np.divide(1, np.sqrt(squares), out=np.zeros(len(codes)), where=squares > 0)
    totals = sparse.csc_array((scales, codes, np.arange(len(codes) + 1))) @ X
    totals = np.ascontiguousarray((totals.toarray() if is_sparse(totals) else totals).T)

    def sums_of(rows: slice) -> np.ndarray:
        sums = sizes - X[rows] @ totals * scales[rows, None]
        # A row of zeros is 1 from every other row, and 0 from itself.
        sums[np.arange(len(sums)), codes[rows]] -= squares[rows] == 0
        return np.where(sums > 1e-14 * sizes, sums, 0)

    return sums_of


def as_square(distances: Any) -> np.ndarray:
    if np.ndim(distances) == 1:
        from scipy.spatial.distance import squareform

        distances = squareform(distances)
    matrix = as_matrix(distances)
    if len(matrix) != matrix.shape[1] or not (np.abs(matrix.diagonal()) < 1e-5).all():
        raise ValueError("Precomputed distances must be condensed, or square with a zero diagonal.")
    return matrix


def by_matrix(matrix: np.ndarray, codes: np.ndarray, sizes: np.ndarray, team: Team) -> Sums:
    def sums_of(rows: slice) -> np.ndarray:
        sums = np.zeros((len(codes[rows]), len(sizes)))
        least = _add_rows(matrix[rows], codes, sums)
        if least < 0 or not np.isfinite(sums).all():
            raise ValueError("Precomputed distances must be finite and not negative.")
        return sums

    return sums_of


@kernel
def _add_rows(matrix: np.ndarray, codes: np.ndarray, sums: np.ndarray) -> float:
    least = 0.0
    for row in range(len(matrix)):
        distances, own = pointer(matrix, row * len(codes)), pointer(sums, row * sums.shape[1])
        for other in range(len(codes)):
            own[codes[other]] += distances[other]
            least = distances[other] if distances[other] < least else least
    return least


def by_products(X: np.ndarray, codes: np.ndarray, sizes: np.ndarray, team: Team) -> Sums:
    """Euclidean distances as |a|² − 2a·b + |b|², each pair once. Close pairs are measured anew."""
    (X,), _ = in_safe_range(X)
    order = np.argsort(codes, kind="stable")
    centred, groups = X[order], codes[order]
    centred -= X[:: len(X) // 500 + 1].mean(axis=0)
    lengths = np.einsum("ij,ij->i", centred, centred, dtype=np.float64)
    rows = X, order, read_only(groups), sizes.cumsum(), lengths, _CLOSE[X.itemsize]
    bands, sums = spans(len(X), _BAND), np.zeros((len(X), len(sizes)))

    def measure(band: int) -> np.ndarray:
        """Fills this band's sums over itself and later rows, and gives their sums over it."""
        start, stop = bands[band]
        back = np.zeros((groups[stop - 1] - groups[start] + 1, len(X)))
        for first, last in bands[band:]:
            products = centred[start:stop] @ centred[first:last].T
            _fold(*rows, start, first, products, np.empty(_BAND), sums, back)
        return back[:, stop:]

    earlier = np.zeros((len(sizes), len(X)))
    for wave in spans(len(bands), 8 * team.size):
        for band, back in enumerate(team.map(measure, range(*wave)), wave[0]):
            start, stop = bands[band]
            earlier[groups[start] : groups[start] + len(back), stop:] += back
    sums += earlier.T
    positions = order.argsort()
    return lambda rows: sums[positions[rows]]


@kernel
def _fold(
    X: np.ndarray,
    order: np.ndarray,
    groups: np.ndarray,
    ends: np.ndarray,
    lengths: np.ndarray,
    close: float,
    start: int,
    first: int,
    products: np.ndarray,
    squares: np.ndarray,
    sums: np.ndarray,
    back: np.ndarray,
) -> None:
    """Add one tile's distances, from rows `start` on to rows `first` on, to the sums of both."""
    count, others, square = products.shape[1], pointer(lengths, first), pointer(squares, 0)
    for row in range(start, start + len(products)):
        product, length, doubtful = pointer(products, (row - start) * count), lengths[row], 0
        for at in range(count):
            square[at] = length + others[at] - 2 * product[at]
            doubtful += square[at] < close * (length + others[at])
        for at in range(count if doubtful else 0):
            if square[at] < close * (length + others[at]):
                square[at] = _squared_gap(X, order[row], order[first + at])
        theirs, at = pointer(back, (groups[row] - groups[start]) * len(X) + first), 0
        while at < count:
            group = groups[first + at]
            end = ends[group] - first if ends[group] - first < count else count
            sums[row, group] += _add_roots(pointer(square, at), pointer(theirs, at), end - at)
            at = end


@reduction
def _squared_gap(X: np.ndarray, row: int, other: int) -> float:
    columns, total = X.shape[1], X.dtype.type(0)
    a, b = pointer(X, row * columns), pointer(X, other * columns)
    for column in range(columns):
        total += (a[column] - b[column]) * (a[column] - b[column])
    return total


@reduction
def _add_roots(squares: Pointer, sums: Pointer, count: int) -> float:
    total = 0.0
    for at in range(count):
        distance = math.sqrt(squares[at])
        sums[at] += distance
        total += distance
    return total
