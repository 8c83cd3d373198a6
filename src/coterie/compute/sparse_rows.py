"""A SciPy sparse matrix as kernels take it."""

import math
from typing import Any, NamedTuple

import numpy as np

from coterie.compute.checks import float_type, not_finite, read_only
from coterie.compute.exact import to_unit_length
from coterie.compute.jit import kernel
from coterie.compute.quantised import require_workable
from coterie.compute.simd import pointer
from coterie.compute.threads import spans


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


def as_sparse(X: Any) -> Sparse:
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
    if count and not 0 <= columns.min() <= columns.max() < X.shape[1]:
        raise ValueError("The sparse matrix stores a value outside its columns.")
    if _repeats_a_cell(columns, starts, np.zeros(X.shape[1], np.int64)):
        X = X.copy()
        X.has_canonical_format = False
        X.sum_duplicates()
        return as_sparse(X)
    largest = float(np.maximum(-values.min(initial=0), values.max(initial=0)))
    if not math.isfinite(largest):
        at = int(np.isfinite(values).argmin())
        raise not_finite(values[at], int(starts.searchsorted(at, "right")) - 1, columns[at])
    require_workable(np.array([[largest]]))
    return Sparse(values, columns, starts, X.shape[1], largest)


@kernel
def _repeats_a_cell(columns: np.ndarray, starts: np.ndarray, last_rows: np.ndarray) -> bool:
    for row in range(len(starts) - 1):
        for at in range(starts[row], starts[row + 1]):
            last = pointer(last_rows, pointer(columns, at)[0])
            if last[0] == row + 1:
                return True
            last[0] = row + 1
    return False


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
