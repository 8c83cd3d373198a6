"""A SciPy sparse matrix as kernels take it."""

import math
from typing import Any, NamedTuple

import numpy as np

from coterie.compute import simd
from coterie.compute.checks import float_type, not_finite, read_only
from coterie.compute.exact import to_unit_length
from coterie.compute.jit import kernel
from coterie.compute.quantised import LARGEST_VALUE, require_workable
from coterie.compute.simd import LANES, pointer
from coterie.compute.threads import Team, spans

_REPEATED, _OUTSIDE = 1, 2
_VALUES_TO_SHARE = 100_000


class Sparse(NamedTuple):
    """Compressed rows, in which no cell is stored twice. A row's columns may be in any order."""

    values: np.ndarray
    columns: np.ndarray
    starts: np.ndarray  # of each row, and then the end
    width: int
    largest: float

    @property
    def height(self) -> int:
        return len(self.starts) - 1

    def as_scipy(self) -> Any:
        from scipy.sparse import csr_array

        starts = self.starts.astype(np.int32) if self.starts[-1] < 2**31 else self.starts
        return csr_array((self.values, self.columns, starts), (self.height, self.width))

    def row_spans(self, cycles_per_value: float) -> list[tuple[int, int]]:
        """Spans for one pass. They follow the job alone, so sums repeat."""
        cycles = (len(self.values) + 10 * self.height) * cycles_per_value
        pieces = max(min(int(cycles / 3e5), 16), math.ceil(cycles / 1e8), 1)
        return spans(self.height, -(-self.height // pieces))


def as_sparse(X: Any, team: Team | None = None) -> Sparse:
    """The matrix's own arrays where they will do. NaN and infinity are refused."""
    if X.ndim != 2 or 0 in X.shape:
        raise ValueError(f"X must be a table of at least one row and column, not shape {X.shape}.")
    if X.dtype.kind == "c":
        raise ValueError("Complex data not supported.")
    if X.shape[1] >= 2**31:
        raise ValueError(f"X has {X.shape[1]:,} columns; the limit is {2**31 - 1:,}.")
    X = X.tocsr()
    count = X.indptr[-1]
    values = read_only(np.require(X.data[:count], float_type(X.dtype), ["C", "A"]))
    columns = read_only(np.require(X.indices[:count], np.int32, ["C", "A"]))
    starts = read_only(X.indptr.astype(np.int64))
    rows = Sparse(values, columns, starts, X.shape[1], 0.0)
    team = team or Team(1)
    pieces = spans(rows.height, -(-rows.height // (team.size if count > _VALUES_TO_SHARE else 1)))
    found = team.map(lambda span: _inspect(rows, np.zeros(rows.width, np.int32), *span), pieces)
    faults, largest = max(own[0] for own in found), max(own[1] for own in found)
    if faults == _OUTSIDE:
        raise ValueError("The sparse matrix stores a value outside its columns.")
    if faults == _REPEATED:
        X = X.copy()
        X.has_canonical_format = False
        X.sum_duplicates()
        return as_sparse(X, team)
    if not largest <= LARGEST_VALUE:
        if not np.isfinite(values[at := int(np.isfinite(values).argmin())]):
            raise not_finite(values[at], int(starts.searchsorted(at, "right")) - 1, columns[at])
        require_workable(np.array([[largest]]))
    return rows._replace(largest=largest)


@kernel
def _inspect(X: Sparse, last_rows: np.ndarray, start: int, stop: int) -> tuple[int, float]:
    """The worst fault in where values are stored, and the largest size: infinite for a NaN."""
    first, end, repeats = X.starts[start], X.starts[stop], False
    columns, values = pointer(X.columns, 0), pointer(X.values, 0)
    for row in range(start, stop):
        mark = np.int32(row - start + 1)
        for at in range(X.starts[row], X.starts[row + 1]):
            if np.uint32(columns[at]) >= X.width:
                return _OUTSIDE, 0.0
            last = pointer(last_rows, columns[at])
            repeats, last[0] = repeats | (last[0] == mark), mark
    sizes, whole = simd.splat(X.values.dtype.type(0)), end - (end - first) % LANES
    for at in range(first, whole, LANES):
        own = simd.load(values, at)
        sizes = simd.maximum(simd.where(own == own, simd.maximum(own, 0 - own), np.inf), sizes)
    largest = simd.largest(sizes) * 1.0
    for at in range(whole, end):
        largest = max(largest, abs(values[at]) if values[at] == values[at] else np.inf)
    return _REPEATED * repeats, largest


def unit_sparse_rows(X: Sparse) -> tuple[Sparse, np.ndarray]:
    """The rows at length 1, and the lengths that they had. Zeros stay zeros."""
    directions, lengths = np.empty_like(X.values), np.empty(X.height)
    _to_unit_rows(X, np.zeros(np.diff(X.starts).max()), directions, lengths)
    return X._replace(values=read_only(directions), largest=1.0), lengths


@kernel
def _to_unit_rows(
    X: Sparse, origin: np.ndarray, directions: np.ndarray, lengths: np.ndarray
) -> None:
    for row in range(len(lengths)):
        start, count = X.starts[row], X.starts[row + 1] - X.starts[row]
        values, direction = pointer(X.values, start), pointer(directions, start)
        lengths[row] = to_unit_length(values, pointer(origin, 0), count, direction)
