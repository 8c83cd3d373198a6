"""A pandas or Polars frame of numbers, or a Fortran array, turned into rows a few at a time.

Such tables lie in memory column by column. NumPy would copy the whole, slowly, to make rows of it.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from coterie.compute.checks import float_type, read_only, require_finite
from coterie.compute.intrinsics import at_address
from coterie.compute.jit import inline, kernel
from coterie.compute.simd import Pointer, pointer
from coterie.compute.threads import Team, row_spans, spans

Result = TypeVar("Result")

_PART_CELLS = 400_000
_TYPES = tuple(map(np.dtype, [np.float64, np.float32, np.int64, np.int32]))
_LONG_CELLS, _LONG_ROWS = 200_000, 4_000  # with fewer, one copy of the whole is quicker


class Columns:
    def __init__(self, columns: list[np.ndarray], dtype: type) -> None:
        self.shape, self.dtype = (len(columns[0]), len(columns)), np.dtype(dtype)
        self._columns = [
            np.require(own, own.dtype if own.dtype in _TYPES else dtype, ["C", "A"])
            for own in columns
        ]
        self._places = np.array([[c.ctypes.data, _TYPES.index(c.dtype)] for c in self._columns])

    def _rows(self, start: int, stop: int) -> np.ndarray:
        rows = np.empty((stop - start, self.shape[1]), self.dtype)
        _gather(self._places, start, rows)
        return read_only(rows)

    def each_part(self, task: Callable[[np.ndarray, slice], Result], team: Team) -> list[Result]:
        """`task(rows, where)` for parts that stay in the cache. A NaN is named by its own row."""
        try:
            pieces = spans(self.shape[0], max(256, _PART_CELLS // self.shape[1]))
            return team.map(lambda span: task(self._rows(*span), slice(*span)), pieces)
        except ValueError:
            require_finite(self.matrix(team))
            raise

    def matrix(self, team: Team) -> np.ndarray:
        X = np.empty(self.shape, self.dtype)
        team.map(lambda span: _gather(self._places, span[0], X[slice(*span)]), row_spans(*X.shape))
        return read_only(X)


def frame_numbers(X: Any) -> np.ndarray | Columns | None:
    """The values, with NaN for a null; None unless every column holds plain numbers or flags."""
    if 0 in X.shape:
        return None
    if X.shape[0] < _LONG_ROWS or X.shape[0] * X.shape[1] < _LONG_CELLS:
        whole = np.asarray(X) if isinstance(X, np.ndarray) else X.to_numpy()
        return whole if whole.dtype.kind in "fiub" else None
    if isinstance(X, np.ndarray):
        columns = list(X.T)
    else:
        own = (column for _, column in X.items()) if hasattr(X, "iloc") else X.get_columns()
        columns = [column.to_numpy() for column in own]
    if any(column.ndim != 1 or column.dtype.kind not in "fiub" for column in columns):
        return None
    if not columns[0].flags.contiguous and (whole := X.to_numpy()).flags.c_contiguous:
        return whole  # a frame around an array of rows
    return Columns(columns, float_type(np.result_type(*{column.dtype for column in columns})))


@inline
def _copy(source: Pointer, target: Pointer, count: int, stride: int) -> None:
    for row in range(count):
        target[row * stride] = source[row]


@kernel
def _gather(places: np.ndarray, start: int, rows: np.ndarray) -> None:
    width = rows.shape[1]
    # The processor fetches ahead in a few columns at once, or else along one long run.
    run = 24 if width <= 24 else 256
    for first in range(0, len(rows), run):
        count, at = min(run, len(rows) - first), start + first
        for column in range(width):
            address, target = places[column, 0], pointer(rows, first * width + column)
            if places[column, 1] == 0:
                _copy(pointer(at_address(address, np.float64), at), target, count, width)
            elif places[column, 1] == 1:
                _copy(pointer(at_address(address, np.float32), at), target, count, width)
            elif places[column, 1] == 2:
                _copy(pointer(at_address(address, np.int64), at), target, count, width)
            else:
                _copy(pointer(at_address(address, np.int32), at), target, count, width)
